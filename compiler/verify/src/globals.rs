//! Variables, aliases, ifuncs and comdats, and what all globals have in common.

use crate::attachments::RangeUse;
use crate::checker::Checker;
use crate::fault::{Check, lossy};
use crate::metadata::Locations;
use litkit_ir::{
    Constant, ConstantKind, DllStorage, Global, GlobalData, GlobalKind, Linkage, MdKind, Node,
    NodeKind, TargetTypeUses, Type, TypeKind, Variable, Visibility,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// For each alias that has been followed, what is wrong with where it leads.
type AliasVerdicts = FxHashMap<Global, Option<&'static str>>;

const WRONG_TYPE: &str = "wrong type for intrinsic global variable";

impl Checker<'_> {
    /// Everything but the functions, which must have been checked.
    pub(crate) fn module_level(&self) {
        self.current_function.set(None);
        self.report(self.recovered_frames());
        let mut verdicts = AliasVerdicts::default();
        for global in self.module.globals() {
            self.report(match &self.module[global].kind {
                GlobalKind::Variable(variable) => self.variable(global, variable),
                GlobalKind::Alias(target) => self.alias(global, *target, &mut verdicts),
                GlobalKind::IFunc(resolver) => self.ifunc(global, *resolver),
                GlobalKind::Function(_) => Ok(()),
            });
        }
        self.module.named_metadata.iter().for_each(|named| self.report(self.named_metadata(named)));
        self.comdats();
        self.module_flags();
        self.well_known_lists();
        self.report(self.compile_units_are_listed());
        self.report(self.deoptimize_conventions());
    }

    pub(crate) fn global(&self, global: Global) -> Check {
        let data = &self.module[global];
        let is_external = matches!(data.linkage, Linkage::External | Linkage::ExternWeak);
        ensure!(
            !data.is_declaration() || is_external,
            "Global is external, but doesn't have external or weak linkage!",
            global
        );
        self.global_attachments(global)?;
        if data.linkage == Linkage::Appending {
            ensure!(
                data.as_variable().is_some(),
                "Only global variables can have appending linkage!",
                global
            );
            ensure!(
                data.value_type.is_array(),
                "Only global arrays can have appending linkage!",
                global
            );
        }
        ensure!(
            data.comdat.is_none() || is_emitted(data),
            "Declaration may not be in a Comdat!",
            global
        );
        if data.dll_storage == Some(DllStorage::Export) {
            ensure!(
                data.visibility != Visibility::Hidden,
                "dllexport GlobalValue must have default or protected visibility",
                global
            );
        } else if data.dll_storage == Some(DllStorage::Import) {
            ensure!(
                data.visibility == Visibility::Default,
                "dllimport GlobalValue must have default visibility",
                global
            );
            ensure!(
                !data.is_dso_local(),
                "GlobalValue with DLLImport Storage is dso_local!",
                global
            );
            ensure!(!is_emitted(data), "Global is marked as dllimport, but not external", global);
        }

        Ok(())
    }

    fn global_attachments(&self, global: Global) -> Check {
        let (cx, data) = (self.cx, &self.module[global]);
        if let Some(node) = data.attachments.get(cx, MdKind::ASSOCIATED) {
            self.link_to_global(
                global,
                node,
                "associated",
                "global values should not associate to themselves",
            )?;
        }
        if let Some(range) = data.attachments.get(cx, MdKind::ABSOLUTE_SYMBOL) {
            let space = cx.global_type(global).address_space().unwrap_or(0);
            let ty = Type::int(self.module.layout.pointer_bits(space));
            self.report(self.ranges(global.into(), range, ty, RangeUse::AbsoluteSymbol));
        }
        for &(_, node) in
            data.attachments.items(cx).iter().filter(|item| item.0 == MdKind::IMPLICIT_REF)
        {
            ensure!(
                !data.is_declaration(),
                "ref metadata must not be placed on a declaration",
                global
            );
            self.link_to_global(global, node, "ref", "values should not reference themselves")?;
        }
        Ok(())
    }

    /// An attachment that names one other global.
    fn link_to_global(&self, global: Global, node: Node, what: &str, itself: &str) -> Check {
        let (content, says) = (self.cx.node(node), |rule: &str| format!("{what} {rule}"));
        ensure!(content.len() == 1, says("metadata must have one operand"), global, node);
        ensure!(
            !content.operand(0).is_null() || what == "ref",
            says("metadata must have a global value"),
            global,
            node
        );
        let target = require!(
            content.operand(0).as_constant(),
            says("metadata must be ValueAsMetadata"),
            global,
            node
        );
        ensure!(
            self.cx.constant_type(target).is_ptr(),
            says("value must be pointer typed"),
            global,
            node
        );
        ensure!(self.without_casts_and_aliases(target) != global.into(), itself, global, node);
        Ok(())
    }

    fn variable(&self, global: Global, variable: &Variable) -> Check {
        let (cx, data, name) = (self.cx, &self.module[global], self.module.name(global));
        let ty = data.value_type;
        if let Some(initializer) = variable.initializer {
            ensure!(
                cx.constant_type(initializer) == ty,
                "Global variable initializer type does not match global variable type!",
                global
            );
            ensure!(cx.is_sized(ty), "Global variable initializer must be sized", global);
            self.report(self.constant(initializer));
            if data.linkage == Linkage::Common {
                ensure!(
                    cx.is_zero(initializer),
                    "'common' global must have a zero initializer!",
                    global
                );
                ensure!(!variable.constant, "'common' global may not be marked constant!", global);
                ensure!(data.comdat.is_none(), "'common' global may not be in a Comdat!", global);
            }
        }
        match name {
            b"llvm.global_ctors" | b"llvm.global_dtors" => self.constructor_list(global)?,
            b"llvm.used" | b"llvm.compiler.used" => self.used_list(global, variable)?,
            _ => {}
        }
        for &(_, node) in data.attachments.items(cx).iter().filter(|item| item.0 == MdKind::DBG) {
            ensure_debug!(
                cx.node(node).kind == NodeKind::GlobalVariableExpression,
                "!dbg attachment of global variable must be a DIGlobalVariableExpression"
            );
            self.report(self.debug_node(node, cx.node(node)));
        }
        ensure!(!cx.is_scalable(ty), "Globals cannot contain scalable types", global);
        ensure!(
            self.target_types_allow(ty, TargetTypeUses::GLOBAL),
            format!("Global @{} has illegal target extension type", lossy(name)),
            ty
        );
        self.global(global)
    }

    /// The type of the elements of a list that the linker appends to, if it is an array.
    fn list_element(&self, global: Global) -> Check<Option<Type>> {
        let data = &self.module[global];
        ensure!(
            data.is_declaration() || data.linkage == Linkage::Appending,
            "invalid linkage for intrinsic global variable",
            global
        );
        let user = self.shared.references().and_then(|found| found.improper_users.get(&global));
        ensure!(user.is_none(), "invalid uses of intrinsic global variable", global);
        Ok(self.cx.element_type(data.value_type, 0).filter(|_| data.value_type.is_array()))
    }

    fn constructor_list(&self, global: Global) -> Check {
        let Some(element) = self.list_element(global)? else { return Ok(()) };
        let code = Type::ptr(self.module.layout.program_address_space);
        match self.cx.type_kind(element) {
            TypeKind::Struct { fields: &[Type::I32, function], .. } if function == code => {
                Err(fault!(
                    "the third field of the element type is mandatory, specify ptr null to \
                     migrate from the obsoleted 2-field form"
                ))
            }
            TypeKind::Struct { fields: &[Type::I32, function, key], .. }
                if function == code && key.is_ptr() =>
            {
                Ok(())
            }
            _ => Err(fault!(WRONG_TYPE, global)),
        }
    }

    fn used_list(&self, global: Global, variable: &Variable) -> Check {
        let Some(element) = self.list_element(global)? else { return Ok(()) };
        ensure!(element.is_ptr(), WRONG_TYPE, global);
        let Some(initializer) = variable.initializer else { return Ok(()) };
        let ConstantKind::Aggregate(members) = self.cx.constant(initializer) else {
            return Err(fault!("wrong initializer for intrinsic global variable", initializer));
        };
        let list = lossy(self.module.name(global));
        for member in members.iter().map(|&member| self.without_casts(member)) {
            let named = member
                .as_global()
                .filter(|&global| !matches!(self.module[global].kind, GlobalKind::IFunc(_)));
            let named = require!(named, format!("invalid {list} member"), member);
            ensure!(
                !self.module.name(named).is_empty(),
                format!("members of {list} must be named"),
                member
            );
        }
        Ok(())
    }

    fn alias(&self, alias: Global, target: Constant, verdicts: &mut AliasVerdicts) -> Check {
        let linkage = self.module[alias].linkage;
        ensure!(
            may_be_indirect(linkage) || linkage == Linkage::AvailableExternally,
            "Alias should have private, internal, linkonce, weak, linkonce_odr, weak_odr, \
             external, or available_externally linkage!",
            alias
        );
        ensure!(
            self.cx.global_type(alias) == self.cx.constant_type(target),
            "Alias and aliasee types should match!",
            alias
        );
        let is_address =
            matches!(self.cx.constant(target), ConstantKind::Global(_) | ConstantKind::Expr(_));
        ensure!(is_address, "Aliasee should be either GlobalValue or ConstantExpr", alias);
        if let Some(message) = self.follow_alias(alias, target, verdicts) {
            self.report(Err(fault!(message, alias)));
        }
        self.report(self.constant(target));
        self.global(alias)
    }

    /// Each alias is followed once, however many lead to it.
    fn follow_alias(
        &self,
        alias: Global,
        target: Constant,
        verdicts: &mut AliasVerdicts,
    ) -> Option<&'static str> {
        let is_elsewhere = |global| self.module[global].linkage == Linkage::AvailableExternally;
        let (mut stack, mut followed, mut verdict) =
            (vec![target], FxHashSet::from_iter([alias]), None);
        while let Some(constant) = stack.pop().filter(|_| verdict.is_none()) {
            if is_elsewhere(alias) && !constant.as_global().is_some_and(is_elsewhere) {
                return Some(
                    "available_externally alias must point to available_externally global value",
                );
            }
            let Some(global) = constant.as_global() else {
                stack.extend(self.cx.constant_operands(constant));
                continue;
            };
            let data = &self.module[global];
            verdict = match data.kind {
                _ if !is_elsewhere(alias) && !is_emitted(data) => {
                    Some("Alias must point to a definition")
                }
                GlobalKind::Alias(_) if followed.contains(&global) => {
                    Some("Aliases cannot form a cycle")
                }
                GlobalKind::Alias(_) if data.linkage.is_interposable() => {
                    Some("Alias cannot point to an interposable alias")
                }
                GlobalKind::Alias(next) => verdicts.get(&global).copied().unwrap_or_else(|| {
                    followed.insert(global);
                    stack.push(next);
                    None
                }),
                _ => None,
            };
        }
        verdicts.extend(followed.into_iter().map(|global| (global, verdict)));
        verdict
    }

    fn ifunc(&self, ifunc: Global, resolver: Constant) -> Check {
        let (cx, data) = (self.cx, &self.module[ifunc]);
        self.report(self.global(ifunc));
        for &(kind, node) in data.attachments.items(cx) {
            ensure_debug!(kind != MdKind::DBG, "an ifunc may not have a !dbg attachment", ifunc);
            ensure!(kind != MdKind::PROF, "an ifunc may not have a !prof attachment", ifunc);
            self.walk(node, Locations::Forbidden);
        }
        ensure!(
            may_be_indirect(data.linkage),
            "IFunc should have private, internal, linkonce, weak, linkonce_odr, weak_odr, or \
             external linkage!",
            ifunc
        );
        let function = self.as_function(self.without_casts_and_aliases(resolver));
        let function =
            &self.module[require!(function, "IFunc must have a Function resolver", ifunc)];
        ensure!(is_emitted(function), "IFunc resolver must be a definition", ifunc);
        ensure!(
            cx.signature(function.value_type).result.is_ptr(),
            "IFunc resolver must return a pointer",
            ifunc
        );
        ensure!(
            cx.constant_type(resolver) == cx.global_type(ifunc),
            "IFunc resolver has incorrect type",
            ifunc
        );
        Ok(())
    }

    /// COFF has no symbol for a private global, so none can lead a comdat.
    fn comdats(&self) {
        let is_coff = self.module.triple.is_coff();
        for global in self.module.globals().take_while(|_| is_coff) {
            let data = &self.module[global];
            if data.linkage == Linkage::Private && self.module.comdats.contains_key(&data.name()) {
                self.report(Err(fault!("comdat global value has private linkage", global)));
            }
        }
    }
}

/// Whether the linker sees a definition of it in this module.
fn is_emitted(data: &GlobalData) -> bool {
    !data.is_declaration() && data.linkage != Linkage::AvailableExternally
}

/// Whether both an alias and an ifunc may have this linkage.
fn may_be_indirect(linkage: Linkage) -> bool {
    use Linkage::*;
    !matches!(linkage, Common | Appending | ExternWeak | AvailableExternally)
}
