//! Variables, aliases and ifuncs, and what all globals have in common.

use super::{Printer, words_of};
use litkit_ir::{
    ConstantKind, Global, GlobalData, GlobalKind, Linkage, Sanitizers, Symbol, ThreadLocal,
    Variable, Visibility,
};

impl Printer<'_> {
    /// A global's definition or declaration. Only a function's ends with a newline.
    pub fn global(&mut self, global: Global) -> &mut Self {
        let data = &self.module[global];
        let (keyword, target) = match data.kind {
            GlobalKind::Function(_) => {
                return self.function_or_declaration(global, self.module.body(global));
            }
            GlobalKind::Variable(variable) => return self.variable(global, &variable),
            GlobalKind::Alias(target) => ("alias ", target),
            GlobalKind::IFunc(target) => ("ifunc ", target),
        };
        self.global_name(global).put(" = ").linkage(data).storage(data);
        self.put(keyword).ty(data.value_type).put(", ");
        match self.cx.constant(target) {
            ConstantKind::Expr(_) => self.constant(target),
            _ => self.typed_constant(target),
        };
        self.property(", partition ", data.partition).attachments(", ", data.attachments)
    }

    fn variable(&mut self, global: Global, variable: &Variable) -> &mut Self {
        let data = &self.module[global];
        let external = variable.initializer.is_none() && data.linkage == Linkage::External;
        self.global_name(global)
            .put(" = ")
            .put_if(external, "external ")
            .linkage(data)
            .storage(data);
        if let Some(space @ 1..) = self.cx.global_type(global).address_space() {
            self.address_space("", space).put(" ");
        }
        self.put_if(variable.externally_initialized, "externally_initialized ");
        self.put(if variable.constant { "constant " } else { "global " }).ty(data.value_type);
        if let Some(initializer) = variable.initializer {
            self.put(" ").constant(initializer);
        }
        self.property(", section ", data.section).property(", partition ", data.partition);
        self.property(", code_model ", variable.code_model);
        self.joined("", words_of(Sanitizers::WORDS, variable.sanitizers), |p, word| {
            p.put(", ").put(word)
        });
        let group = data.attrs().function(self.cx);
        self.comdat_and_align(", ", data).attachments(", ", data.attachments).group_reference(group)
    }

    /// Each word with a space after it.
    pub(super) fn linkage(&mut self, data: &GlobalData) -> &mut Self {
        let words = [
            (data.linkage != Linkage::External).then(|| data.linkage.name()),
            (data.dso_local && !data.is_implicitly_dso_local()).then_some("dso_local"),
            (data.visibility != Visibility::Default).then(|| data.visibility.name()),
            data.dll_storage.map(|storage| storage.name()),
        ];
        self.joined("", words.into_iter().flatten(), |p, word| p.put(word).put(" "))
    }

    fn storage(&mut self, data: &GlobalData) -> &mut Self {
        match data.thread_local {
            Some(ThreadLocal::GeneralDynamic) => self.put("thread_local "),
            Some(model) => self.put("thread_local(").put(model.name()).put(") "),
            None => self,
        };
        self.joined("", data.unnamed_addr, |p, unnamed| p.put(unnamed.name()).put(" "))
    }

    /// Nothing if the value is empty.
    pub(super) fn property(&mut self, key: &str, value: Symbol) -> &mut Self {
        let text = self.cx.text(value);
        if text.is_empty() { self } else { self.put(key).quoted(text) }
    }

    pub(super) fn comdat_and_align(&mut self, before: &str, data: &GlobalData) -> &mut Self {
        if let Some(comdat) = data.comdat {
            self.put(before).put("comdat");
            if comdat != data.name() {
                let name = self.cx.text(comdat);
                self.put("($").name(name).put(")");
            }
        }
        self.joined("", data.align, |p, align| p.put(before).put("align ").number(align.bytes()))
    }
}
