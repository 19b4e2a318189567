//! Calls of intrinsics: the declaration against the table, then what each asks of its arguments.

mod frames;
mod numbers;
mod statepoints;
mod targets;
mod vectors;

use crate::attributes::is_defined_string;
use crate::body::Body;
use crate::calls::Site;
use crate::checker::Checker;
use crate::fault::{Check, lossy};
use litkit_ir::{
    Attr, Attribute, Constant, Global, Intrinsic, Intrinsic::*, Opcode, SignatureMismatch, Type,
    Value,
};
use rustc_hash::FxHashMap;

/// A call of an intrinsic, whose arguments have the types that the table gives.
#[derive(Clone, Copy)]
struct Use<'a> {
    body: &'a Body<'a>,
    site: &'a Site<'a>,
    id: Intrinsic,
}

impl Checker<'_> {
    pub(crate) fn may_be_invoked(&self, function: Global) -> bool {
        matches!(self.module.name(function), b"llvm.wasm.throw" | b"llvm.wasm.rethrow")
            || self.module[function].intrinsic().is_some_and(|id| {
                matches!(
                    id,
                    Donothing
                        | FakeUse
                        | Patchpoint
                        | PatchpointVoid
                        | GcStatepoint
                        | CoroResume
                        | CoroDestroy
                ) || id.name().starts_with("seh.")
                    || id.name().starts_with("coro.await.suspend.")
            })
    }

    /// Whether an intrinsic is lowered to a call of a run-time library.
    pub(crate) fn becomes_call(&self, function: Global) -> bool {
        self.module
            .name(function)
            .strip_prefix(b"llvm.objc.")
            .is_some_and(|rest| !rest.starts_with(b"clang.") && !rest.starts_with(b"arc."))
    }
}

impl Body<'_> {
    pub(crate) fn intrinsic_declaration(&self, site: &Site) -> Check {
        let Some((function, id)) = site.function.zip(self.intrinsic_of(site)) else {
            return Ok(());
        };
        ensure!(
            self.module[function].is_declaration(),
            "Intrinsic functions should never be defined!",
            function
        );
        let message = match id.overloads(self.cx, site.call.ty) {
            Ok(_) if matches!(id, Target(_)) => return Ok(()),
            Ok(overloads) => {
                let expected = id.mangled_name(self.cx, &overloads);
                // Unnamed structs add a number.
                if let Some([] | [b'.', ..]) =
                    self.module.name(function).strip_prefix(&expected[..])
                {
                    return Ok(());
                }
                &format!(
                    "Intrinsic name not mangled correctly for type arguments! Should be: {}",
                    lossy(&expected)
                )
            }
            Err(SignatureMismatch::Result) => "Intrinsic has incorrect return type!",
            Err(SignatureMismatch::Parameter) => "Intrinsic has incorrect argument type!",
            Err(SignatureMismatch::Variadic) if site.signature.variadic => {
                "Intrinsic was not defined with variable arguments!"
            }
            Err(SignatureMismatch::Variadic) => "Callsite was not defined with variable arguments!",
        };
        Err(fault!(message, function))
    }

    pub(crate) fn intrinsic_call(&self, site: &Site) -> Check {
        let Some(function) = site.function else { return Ok(()) };
        let Some(id) = self.module[function].intrinsic() else {
            return self.target_intrinsic(site, function);
        };
        for &arg in site.args {
            match self.f.ty(arg) {
                Type::METADATA => self.report(self.metadata_operand(arg)),
                Type::X86_AMX => ensure!(
                    arg.as_constant().is_none(),
                    "const x86_amx is not allowed in argument!"
                ),
                _ => {}
            }
        }
        match id {
            Target(_) => self.target_intrinsic(site, function)?,
            _ => Use { body: self, site, id }.rules()?,
        }
        let needs_token =
            self.becomes_call(function) && self.is_in_funclet(self.f.block_of(site.inst));
        ensure!(
            !needs_token || self.bundle(site.inst, "funclet").is_some(),
            "Missing funclet token on intrinsic call",
            site.inst
        );
        Ok(())
    }

    pub(crate) fn declared_scopes(&self) -> Check {
        let mut by_scope = FxHashMap::<_, Vec<_>>::default();
        for &inst in self.scope_declarations.borrow().iter() {
            let list = require!(
                self.f.operand(inst, 0).as_node(),
                "!id.scope.list must point to an MDNode",
                inst
            );
            ensure!(
                self.cx.node(list).len() == 1,
                "!id.scope.list must point to a list with a single scope",
                inst
            );
            self.scope_list(list);
            if self.shared.options.scope_declaration_dominance {
                let others = by_scope.entry(self.cx.node(list).operand(0)).or_default();
                let dominates = |a, b| {
                    self.dominators().value_dominates_use(self.f, a, self.f.operand_use(b, 0))
                };
                let first = others.iter().find_map(|&other| {
                    [(other, inst), (inst, other)].into_iter().find(|&(a, b)| dominates(a, b))
                });
                ensure!(
                    first.is_none(),
                    "llvm.experimental.noalias.scope.decl dominates another one with the same \
                     scope",
                    first.map(|pair| pair.0)
                );
                others.push(inst);
            }
        }
        Ok(())
    }
}

impl Use<'_> {
    fn arg(self, index: usize) -> Value {
        self.site.args[index]
    }

    fn ty(self, index: usize) -> Type {
        self.body.f.ty(self.arg(index))
    }

    fn result(self) -> Type {
        self.site.signature.result
    }

    /// An `immarg`; 0 if it is not one, which has been reported.
    fn number(self, index: usize) -> u64 {
        self.body.cx.as_u64(self.arg(index)).unwrap_or(0)
    }

    fn signed(self, index: usize) -> i64 {
        self.body.cx.as_i64(self.arg(index)).unwrap_or(0)
    }

    fn text(self, index: usize) -> Option<&'static str> {
        let litkit_ir::ValueKind::Metadata(metadata) = self.arg(index).kind() else { return None };
        Some(str::from_utf8(self.body.cx.as_text(metadata)?).unwrap_or_default())
    }

    fn holds(self, condition: bool, message: &str) -> Check {
        ensure!(condition, message, self.site.inst);
        Ok(())
    }

    fn constant(self, index: usize) -> Option<Constant> {
        self.body.without_pointer_casts(self.arg(index)).as_constant()
    }

    fn is_alloca(self, value: Value) -> bool {
        self.body.f.as_opcode(value, Opcode::Alloca).is_some()
    }

    fn rules(self) -> Check {
        let (body, cx) = (self.body, self.body.cx);
        match self.id {
            LifetimeStart | LifetimeEnd => self.holds(
                self.is_alloca(self.arg(0))
                    || self.arg(0).as_constant().is_some_and(|slot| cx.is_poison(slot)),
                "llvm.lifetime.start/end can only be used on alloca or poison",
            ),
            Assume => self.assumptions(),
            NoaliasScopeDecl => {
                body.scope_declarations.borrow_mut().push(self.site.inst);
                Ok(())
            }
            MemcpyElementUnorderedAtomic
            | MemmoveElementUnorderedAtomic
            | MemsetElementUnorderedAtomic => self.atomic_elements(),
            MemsetPattern => self
                .holds(cx.is_sized(self.ty(1)), "unsized types cannot be used as memset patterns"),
            Prefetch => {
                self.holds(self.number(1) < 2, "rw argument to llvm.prefetch must be 0-1")?;
                self.holds(self.number(2) < 4, "locality argument to llvm.prefetch must be 0-3")?;
                self.holds(self.number(3) < 2, "cache type argument to llvm.prefetch must be 0-1")
            }
            RelocNone => self.holds(
                self.text(0).is_some(),
                "llvm.reloc.none argument must be a metadata string",
            ),
            PreserveArrayAccessIndex | PreserveStructAccessIndex => {
                body.needs_element_type(self.site, 0)
            }
            InitTrampoline => self.holds(
                self.constant(1).and_then(|code| body.as_function(code)).is_some(),
                "llvm.init_trampoline parameter #2 must resolve to a function.",
            ),
            Stackprotector => self.holds(
                self.is_alloca(body.without_pointer_casts(self.arg(1))),
                "llvm.stackprotector parameter #2 must resolve to an alloca.",
            ),
            ThreadlocalAddress => {
                let global = require!(
                    self.arg(0).as_global(),
                    "llvm.threadlocal.address first argument must be a GlobalValue"
                );
                ensure!(
                    body.module[global].thread_local.is_some(),
                    "llvm.threadlocal.address operand isThreadLocal() must be true"
                );
                Ok(())
            }
            ThreadPointer => self.holds(
                self.result() == Type::ptr(body.module.layout.globals_address_space),
                "llvm.thread.pointer intrinsic return type must be for the globals address space",
            ),
            Ptrmask => self.pointer_mask(),
            Gcroot | Gcread | Gcwrite | GcStatepoint | GcResult | GcRelocate => {
                self.garbage_collection()
            }
            Guard | Deoptimize => self.deoptimization(),
            _ => self
                .frame_rules()
                .and_then(|()| self.number_rules())
                .and_then(|()| self.vector_rules()),
        }
    }

    fn assumptions(self) -> Check {
        let (f, cx) = (self.body.f, self.body.cx);
        for (tag, operands) in f.bundles(self.site.inst) {
            self.holds(
                self.arg(0) == Constant::TRUE.into(),
                "assume with operand bundles must have i1 true condition",
            )?;
            let is = |index: usize, test: fn(Type) -> bool| {
                operands.get(index).is_none_or(|&operand| test(f.ty(operand)))
            };
            match (tag, Attr::from_name(tag)) {
                (b"ignore", _) => {}
                (b"separate_storage", _) => {
                    self.holds(
                        operands.len() == 2,
                        "separate_storage assumptions should have 2 arguments",
                    )?;
                    self.holds(
                        is(0, Type::is_ptr) && is(1, Type::is_ptr),
                        "arguments to separate_storage assumptions should be pointers",
                    )?;
                }
                (_, None) => self.holds(
                    is_defined_string(tag) || tag == b"nocapture",
                    "tags must be valid attribute names",
                )?,
                (_, Some(kind @ (Attr::Align | Attr::Dereferenceable))) => {
                    self.holds(
                        kind != Attr::Align || matches!(operands.len(), 2 | 3),
                        "alignment assumptions should have 2 or 3 arguments",
                    )?;
                    self.holds(
                        kind == Attr::Align || operands.len() == 2,
                        "dereferenceable assumptions should have 2 arguments",
                    )?;
                    self.holds(is(0, Type::is_ptr), "first argument should be a pointer")?;
                    self.holds(is(1, Type::is_int), "second argument should be an integer")?;
                    self.holds(
                        is(2, Type::is_int),
                        "third argument should be an integer if present",
                    )?;
                }
                (_, Some(kind)) => {
                    self.holds(operands.len() <= 2, "too many arguments")?;
                    if kind.shape() == litkit_ir::AttrShape::Int {
                        self.holds(operands.len() == 2, "this attribute should have 2 arguments")?;
                        self.holds(
                            cx.as_int(operands[1]).is_some(),
                            "the second argument should be a constant integral value",
                        )?;
                    } else if kind.placement().contains(litkit_ir::Placement::PARAM) {
                        self.holds(operands.len() == 1, "this attribute should have one argument")?;
                    } else {
                        self.holds(operands.is_empty(), "this attribute has no argument")?;
                    }
                }
            }
        }
        Ok(())
    }

    fn atomic_elements(self) -> Check {
        let size = self.number(3);
        self.holds(
            size.is_power_of_two(),
            "element size of the element-wise atomic memory intrinsic must be a power of 2",
        )?;
        let is_aligned = |index| matches!(self.body.param_attribute(self.site, index, Attr::Align), Some(Attribute::Int(_, bytes)) if bytes >= size);
        self.holds(is_aligned(0), "incorrect alignment of the destination argument")?;
        self.holds(
            self.id == MemsetElementUnorderedAtomic || is_aligned(1),
            "incorrect alignment of the source argument",
        )
    }

    fn pointer_mask(self) -> Check {
        let (cx, pointer, mask) = (self.body.cx, self.ty(0), self.ty(1));
        let says = |rule: &str| format!("llvm.ptrmask intrinsic {rule}");
        let inst = self.site.inst;
        ensure!(
            cx.scalar(pointer).is_ptr(),
            says("first argument must be pointer or vector of pointers"),
            inst
        );
        ensure!(
            pointer.is_vector() == mask.is_vector(),
            says("arguments must be both scalars or both vectors"),
            inst
        );
        ensure!(
            cx.vector_len(pointer) == cx.vector_len(mask),
            says("arguments must have the same number of elements"),
            inst
        );
        ensure!(
            self.body.is_address_width(pointer, mask),
            says("second argument bitwidth must match pointer index type size of first argument"),
            inst
        );
        Ok(())
    }

    fn deoptimization(self) -> Check {
        let (body, f, inst) = (self.body, self.body.f, self.site.inst);
        let says = |rule: &str| format!("{} {rule}", self.id.name().replace('.', "_"));
        ensure!(f.opcode(inst) == Opcode::Call, says("cannot be invoked"), inst);
        ensure!(
            body.bundles_tagged(inst, "deopt").count() == 1,
            says("must have exactly one \"deopt\" operand bundle")
        );
        if self.id == Deoptimize {
            ensure!(
                self.result() == f.return_type(),
                says("return type must match caller return type")
            );
            let ret = require!(
                body.is_followed_by(inst, Opcode::Ret),
                "calls to experimental_deoptimize must be followed by a return"
            );
            ensure!(
                f.operands(ret).iter().all(|&value| value == inst.into()),
                "calls to experimental_deoptimize must be followed by a return of the value \
                 computed by experimental_deoptimize"
            );
        }
        Ok(())
    }
}
