//! A function's header: its type, calling convention, arguments and attachments.

use crate::attributes::Holder;
use crate::body::Body;
use crate::checker::Checker;
use crate::fault::{Check, Subject, lossy};
use crate::metadata::Locations;
use litkit_ir::{
    Attr, CallingConv, Function, FunctionHeader, Global, Intrinsic, MdKind, Node, NodeKind, Type,
};

impl Checker<'_> {
    pub(crate) fn function(&self, global: Global, body: Option<&Function>) {
        let Some(header) = self.module[global].as_function() else { return };
        self.current_function.set(Some(global));
        if let Some(block) =
            body.and_then(|f| f.blocks().find(|&block| f.terminator(block).is_none()))
        {
            let name = lossy(self.module.name(global));
            return self.report(Err(fault!(
                format!("Basic Block in function '{name}' does not have terminator!"),
                block
            )));
        }
        let body = body.filter(|f| f.last_block().is_some()).map(|f| Body::new(self, f));
        self.report(self.global(global));
        self.report(self.header(global, header, body.as_ref()));
        body.inspect(Body::blocks);
    }

    fn header(&self, global: Global, header: &FunctionHeader, body: Option<&Body>) -> Check {
        let data = &self.module[global];
        self.header_attributes(global)?;
        if let Some(body) =
            body.filter(|_| data.attrs().function(self.cx).has(self.cx, Attr::Naked))
        {
            let used = body.f.args().find(|&arg| body.f.is_used(arg));
            ensure!(used.is_none(), "cannot use argument of naked function", used);
        }
        self.calling_convention(global, header.convention)?;
        self.parameters(global, body)?;
        self.report(data.attachments.items(self.cx).iter().try_for_each(
            |&(kind, node)| match kind {
                MdKind::PROF => self.entry_count(node),
                MdKind::KCFI_TYPE => self.kcfi_type(node),
                _ => Ok(()),
            },
        ));
        data.operands().for_each(|operand| self.report(self.constant(operand)));
        body.map_or_else(|| self.declaration(global, header), |body| self.definition(body))?;
        let user = self.shared.references().and_then(|all| all.improper_users.get(&global));
        ensure!(user.is_none(), "Invalid user of intrinsic instruction!", user.cloned());
        if data.intrinsic() == Some(Intrinsic::GcGetPointerBase) {
            let signature = self.cx.signature(data.value_type);
            ensure!(
                signature.params == [signature.result],
                "gc.get.pointer.base operand and result must be of the same type",
                global
            );
        }
        body.map_or(Ok(()), Body::locations_belong_here)
    }

    fn header_attributes(&self, global: Global) -> Check {
        let (cx, data) = (self.cx, &self.module[global]);
        let (attrs, signature) = (data.attrs(), cx.signature(data.value_type));
        let key = (attrs, data.value_type, self.is_reserved(global));
        if self.known.headers.borrow().contains(&key) {
            return Ok(());
        }
        ensure!(
            !self.returns_in_memory(global) || signature.result == Type::VOID,
            "Invalid struct return type!",
            global
        );
        ensure!(
            attrs.params(cx).len() <= signature.params.len(),
            "Attribute after last parameter!",
            global
        );
        let holder = Holder { value: global.into(), is_intrinsic: key.2, is_asm: false };
        let is_sound = self.holds(|| self.attribute_list(attrs, signature, holder));
        let (own, says) = (attrs.function(cx), |name: &str| {
            format!("Attribute '{name}' can only be applied to a callsite.")
        });
        ensure!(!own.has(cx, Attr::Builtin), says("builtin"), global);
        ensure!(
            !attrs.sets(cx).iter().any(|set| set.has(cx, Attr::ElementType)),
            says("elementtype"),
            global
        );
        ensure!(own.string(cx, "aarch64_zt0_undef").is_none(), says("aarch64_zt0_undef"));
        // Whether `jumptable` is right depends on more than the key.
        if is_sound && !own.has(cx, Attr::JumpTable) {
            self.known.headers.borrow_mut().insert(key);
        }
        Ok(())
    }

    fn returns_in_memory(&self, function: Global) -> bool {
        self.module[function]
            .attrs()
            .params(self.cx)
            .iter()
            .take(2)
            .any(|set| set.has(self.cx, Attr::StructRet))
    }

    fn calling_convention(&self, global: Global, convention: CallingConv) -> Check {
        use CallingConv as Cc;
        let (cx, data) = (self.cx, &self.module[global]);
        let (first, signature) = (data.attrs().param(cx, 0), cx.signature(data.value_type));
        let says = |rule: &str| format!("Calling convention {rule}");
        match convention {
            Cc::X86_INTR => {
                ensure!(
                    signature.params.is_empty() || first.has(cx, Attr::ByVal),
                    says("parameter requires byval"),
                    global
                );
                return Ok(());
            }
            Cc::AMDGPU_KERNEL
            | Cc::SPIR_KERNEL
            | Cc::AMDGPU_CS_CHAIN
            | Cc::AMDGPU_CS_CHAIN_PRESERVE => {
                ensure!(signature.result == Type::VOID, says("requires void return type"), global);
                self.gpu_parameters(global, convention)?;
            }
            Cc::AMDGPU_VS | Cc::AMDGPU_HS | Cc::AMDGPU_GS | Cc::AMDGPU_PS | Cc::AMDGPU_CS => {
                self.gpu_parameters(global, convention)?
            }
            Cc::AMDGPU_GFX_WHOLE_WAVE => {
                ensure!(
                    signature.params.first() == Some(&Type::I1),
                    says("requires first argument to be i1"),
                    global
                );
                ensure!(
                    !first.has(cx, Attr::InReg),
                    says("requires first argument to not be inreg"),
                    global
                );
            }
            Cc::FAST | Cc::COLD | Cc::INTEL_OCL_BI | Cc::PTX_KERNEL | Cc::PTX_DEVICE => {}
            _ => return Ok(()),
        }
        ensure!(
            !signature.variadic,
            says("does not support varargs or perfect forwarding!"),
            global
        );
        Ok(())
    }

    /// A GPU's entry points get nothing on the stack.
    fn gpu_parameters(&self, global: Global, convention: CallingConv) -> Check {
        let (cx, data) = (self.cx, &self.module[global]);
        ensure!(!self.returns_in_memory(global), "Calling convention does not allow sret", global);
        let stack = Type::ptr(self.module.layout.alloca_address_space);
        let params = data.attrs().params(cx).iter().zip(cx.signature(data.value_type).params);
        for (set, &ty) in params.filter(|_| convention != CallingConv::SPIR_KERNEL) {
            for kind in [Attr::ByVal, Attr::Preallocated, Attr::InAlloca] {
                ensure!(
                    !set.has(cx, kind),
                    format!("Calling convention disallows {}", kind.name()),
                    global
                );
            }
            ensure!(
                !set.has(cx, Attr::ByRef) || ty != stack,
                "Calling convention disallows stack byref",
                global
            );
        }
        Ok(())
    }

    fn parameters(&self, global: Global, body: Option<&Body>) -> Check {
        let (cx, data) = (self.cx, &self.module[global]);
        let (signature, is_intrinsic) = (cx.signature(data.value_type), self.is_reserved(global));
        let reserved_type = |ty: Type| match ty {
            _ if is_intrinsic => None,
            Type::METADATA | Type::X86_AMX => ty.keyword(),
            _ => self.is_token_like(ty).then_some("token"),
        };
        let mut args = body.into_iter().flat_map(|body| body.f.args());
        for (index, &ty) in signature.params.iter().enumerate() {
            let arg = args.next();
            if let Some(name) = reserved_type(ty) {
                let shown = arg.map_or(Subject::Parameter(ty, index), Subject::from);
                return Err(fault!(
                    format!("Function takes {name} but isn't an intrinsic"),
                    shown,
                    global
                ));
            }
            if let Some((body, arg)) =
                body.zip(arg).filter(|_| data.attrs().param(cx, index).has(cx, Attr::SwiftError))
            {
                self.report(body.swift_error_uses(arg.into()));
            }
        }
        let name = reserved_type(signature.result);
        name.map_or(Ok(()), |name| {
            Err(fault!(format!("Function returns a {name} but isn't an intrinsic"), global))
        })
    }

    fn kcfi_type(&self, node: Node) -> Check {
        let id = self.cx.node(node).operand(0);
        ensure!(self.cx.node(node).len() == 1, "!kcfi_type must have exactly one operand", node);
        ensure!(!id.is_null(), "!kcfi_type operand must not be null", node);
        ensure!(id.as_constant().is_some(), "expected a constant operand for !kcfi_type", node);
        let id =
            require!(self.as_int(id), "expected a constant integer operand for !kcfi_type", node);
        ensure!(id.bits() == 32, "expected a 32-bit integer constant operand for !kcfi_type", node);
        Ok(())
    }

    fn declaration(&self, global: Global, header: &FunctionHeader) -> Check {
        for &(kind, node) in self.module[global].attachments.items(self.cx) {
            ensure_debug!(
                kind != MdKind::DBG || !self.cx.node(node).distinct,
                "function declaration may only have a unique !dbg attachment",
                global
            );
            ensure!(
                kind != MdKind::PROF,
                "function declaration may not have a !prof attachment",
                global
            );
            self.walk(node, Locations::Allowed);
        }
        ensure!(
            header.personality.is_none(),
            "Function declaration shouldn't have a personality routine",
            global
        );
        Ok(())
    }

    fn definition(&self, body: &Body) -> Check {
        let (f, global, entry) = (body.f, body.f.global(), body.f.entry());
        ensure!(!self.is_reserved(global), "llvm intrinsics cannot be defined!", global);
        ensure!(
            f.predecessors(entry).next().is_none(),
            "Entry block to function must not have predecessors!",
            entry
        );
        ensure!(
            !f.is_address_taken(entry),
            "blockaddress may not be used with the entry block!",
            entry
        );
        let mut previous = None;
        for &(kind, node) in self.module[global].attachments.items(self.cx) {
            let is_first = previous.replace(kind) != Some(kind);
            let single = || {
                format!(
                    "function must have a single !{} attachment",
                    lossy(self.cx.md_kind_name(kind))
                )
            };
            if kind == MdKind::DBG {
                ensure_debug!(is_first, single(), global, node);
                self.own_subprogram(global, node)?;
            }
            ensure!(
                is_first || !matches!(kind, MdKind::PROF | MdKind::KCFI_TYPE),
                single(),
                global,
                node
            );
            self.walk(
                node,
                if kind == MdKind::DBG { Locations::Allowed } else { Locations::Forbidden },
            );
        }
        Ok(())
    }

    fn own_subprogram(&self, global: Global, node: Node) -> Check {
        let content = self.cx.node(node);
        ensure_debug!(
            content.kind == NodeKind::Subprogram,
            "function !dbg attachment must be a subprogram",
            global,
            node
        );
        ensure_debug!(
            content.distinct,
            "function definition may only have a distinct !dbg attachment",
            global
        );
        let is_own = self.shared.is_one_function() || self.shared.claims.claim(node, global);
        ensure_debug!(is_own, "DISubprogram attached to more than one function", node, global);
        Ok(())
    }

    pub(crate) fn subprogram_of_function(&self, function: Global) -> Option<Node> {
        let node = self.module[function].attachments.get(self.cx, MdKind::DBG);
        node.filter(|&node| self.cx.node(node).kind == NodeKind::Subprogram)
    }

    pub(crate) fn deoptimize_conventions(&self) -> Check {
        let convention = |global| self.module[global].as_function().map(|header| header.convention);
        let mut all = self
            .module
            .functions()
            .iter()
            .copied()
            .filter(|&each| self.module[each].intrinsic() == Some(Intrinsic::Deoptimize));
        let first = all.next();
        let other = all.find(|&other| convention(other) != first.and_then(convention));
        ensure!(
            other.is_none(),
            "All llvm.experimental.deoptimize declarations must have the same calling convention",
            first,
            other
        );
        Ok(())
    }
}
