//! Function headers, blocks and debug records.

use super::Printer;
use litkit_ir::{
    Block, CallingConv, DebugRecord, EntityRef, Function, Global, Intrinsic, MdKind, Metadata,
    Value,
};

/// Where the comment after a label starts.
const COMMENT_COLUMN: usize = 50;

impl<'a> Printer<'a> {
    /// A definition, whether or not its body is in the module.
    pub fn function(&mut self, function: &'a Function) -> &mut Self {
        self.function_or_declaration(function.global(), Some(function))
    }

    pub(super) fn function_or_declaration(
        &mut self,
        global: Global,
        body: Option<&'a Function>,
    ) -> &mut Self {
        let (cx, data) = (self.cx, &self.module[global]);
        let header = data.as_function().copied().unwrap_or_default();
        let (attrs, signature) = (data.attrs(), cx.signature(data.value_type));
        let keywords = attrs.function(cx).items(cx).iter().filter(|item| item.kind().is_some());
        if keywords.clone().next().is_some() {
            self.put("; Function Attrs: ")
                .joined(" ", keywords.copied(), Self::attribute)
                .put("\n");
        }
        self.put_if(
            data.intrinsic().is_none() && Intrinsic::is_unknown(self.module.name(global)),
            "; Unknown intrinsic\n",
        );
        match body {
            Some(body) => self.put("define ").enter(body),
            None => _ = self.put("declare").attachments(" ", data.attachments).put(" "),
        }
        self.linkage(data).calling_convention("", header.convention, " ");
        let result_attrs = attrs.result(cx);
        self.attribute_set(result_attrs).put_if(!result_attrs.is_empty(), " ");
        self.ty(signature.result).put(" ").global_name(global).put("(");
        self.joined(", ", signature.params.iter().enumerate(), |p, (index, &ty)| {
            p.ty(ty).spaced_attributes(attrs.param(cx, index));
            if body.is_some() { p.put(" ").operand(litkit_ir::Arg::new(index).into()) } else { p }
        });
        self.ellipsis(signature.variadic, !signature.params.is_empty()).put(")");
        self.joined("", data.unnamed_addr, |p, unnamed| p.put(" ").put(unnamed.name()));
        self.code_address_space(cx.global_type(global)).group_reference(attrs.function(cx));
        self.property(" section ", data.section).property(" partition ", data.partition);
        self.comdat_and_align(" ", data).property(" gc ", header.gc);
        let extras = [
            (" prefix ", header.prefix),
            (" prologue ", header.prologue),
            (" personality ", header.personality),
        ];
        for (keyword, constant) in extras {
            self.joined("", constant, |p, constant| p.put(keyword).typed_constant(constant));
        }
        let profile = data.attachments.get(cx, MdKind::PROF).filter(|_| self.annotations.profiles);
        self.joined("", profile, |p, profile| p.put(" ").node_definition(profile));
        let Some(body) = body else { return self.put("\n") };
        self.attachments(" ", data.attachments)
            .put(" {")
            .joined("", body.blocks(), Self::block)
            .put("}\n")
    }

    /// The address space of a function or callee, unless the default is certain.
    pub(super) fn code_address_space(&mut self, ty: litkit_ir::Type) -> &mut Self {
        match (ty.address_space().unwrap_or(0), self.module.layout.program_address_space) {
            (0, 0) => self,
            (space, _) => self.address_space(" ", space),
        }
    }

    /// Nothing for the C convention.
    pub(super) fn calling_convention(
        &mut self,
        before: &str,
        convention: CallingConv,
        after: &str,
    ) -> &mut Self {
        if convention == CallingConv::C {
            return self;
        }
        self.put(before);
        match (convention.name(), convention.riscv_vls_bits()) {
            (Some(name), _) => self.put(name).put_if(name.starts_with("avr_"), " "),
            (_, Some(bits)) => self.put("riscv_vls_cc(").number(bits).put(")"),
            _ => self.put("cc").number(convention.0),
        };
        self.put(after)
    }

    /// A block of the entered function, starting with a newline.
    pub fn block(&mut self, block: Block) -> &mut Self {
        let f = self.body();
        let is_entry = block == f.entry();
        if !is_entry || !f.name(block).is_empty() {
            let line_start = self.put("\n").out.len();
            let number = self.locals.blocks.get(block.index()).copied().flatten();
            self.reference("", f.name(block), number).put(":");
            if !is_entry {
                self.out.resize((line_start + COMMENT_COLUMN).max(self.out.len() + 1), b' ');
                let mut predecessors = f.predecessors(block).map(Value::from).peekable();
                self.put(if predecessors.peek().is_some() {
                    "; preds = "
                } else {
                    "; No predecessors!"
                });
                self.joined(", ", predecessors, Self::operand);
            }
        }
        self.put("\n").comment_on(block.into());
        for inst in f.insts(block) {
            self.comment_on(inst.into());
            for &record in f.records(inst) {
                self.put("    ").record(record).put("\n");
            }
            self.inst(inst).put("\n");
        }
        self
    }

    fn comment_on(&mut self, value: Value) {
        if let Some(comment) = self.comment {
            comment(self, value);
        }
    }

    /// A debug record of the entered function, without indentation or newline.
    pub fn record(&mut self, record: DebugRecord) -> &mut Self {
        let record = self.body().record(record);
        let fields = [
            record.value,
            Some(record.variable.into()),
            record.expression.map(Value::from),
            record.assign_id.map(Value::from),
            record.address,
            record.address_expression.map(Value::from),
        ];
        self.put("#dbg_").put(record.kind.name()).put("(");
        self.joined(", ", fields.into_iter().flatten(), Self::operand);
        self.put(", ").metadata(Metadata::from(record.location)).put(")")
    }
}
