//! Instructions that allocate, address, read and write memory.

use crate::body::Body;
use crate::fault::Check;
use litkit_ir::{
    Access, AtomicOrdering::*, Attr, Inst, Opcode, RmwOp, SyncScope, TargetTypeUses, Type, Value,
};

impl Body<'_> {
    fn access(&self, inst: Inst) -> Access {
        self.f.op(inst).access().unwrap_or_default()
    }

    pub(crate) fn load(&self, inst: Inst, address: Value) -> Check {
        let (access, ty) = (self.access(inst), self.f.op(inst).ty);
        ensure!(self.f.ty(address).is_ptr(), "Load operand must be a pointer.", inst);
        ensure!(self.cx.is_sized(ty), "loading unsized types is not allowed", inst);
        ensure!(
            !matches!(access.ordering, Release | AcqRel),
            "Load cannot have Release ordering",
            inst
        );
        self.atomicity(inst, &access, ty)
    }

    pub(crate) fn store(&self, inst: Inst, value: Value, address: Value) -> Check {
        let (access, ty) = (self.access(inst), self.f.ty(value));
        ensure!(self.f.ty(address).is_ptr(), "Store operand must be a pointer.", inst);
        ensure!(self.cx.is_sized(ty), "storing unsized types is not allowed", inst);
        ensure!(
            !matches!(access.ordering, Acquire | AcqRel),
            "Store cannot have Acquire ordering",
            inst
        );
        self.atomicity(inst, &access, ty)
    }

    #[inline]
    fn atomicity(&self, inst: Inst, access: &Access, ty: Type) -> Check {
        let name = || self.f.opcode(inst).name();
        if !access.is_atomic() {
            ensure!(
                access.scope == SyncScope::default(),
                format!("Non-atomic {} cannot have SynchronizationScope specified", name()),
                inst
            );
            return Ok(());
        }
        let lane = self.cx.scalar(ty);
        ensure!(
            lane.is_int() || lane.is_ptr() || lane.is_float(),
            format!(
                "atomic {} operand must have integer, pointer, floating point, or vector type!",
                name()
            ),
            ty,
            inst
        );
        self.atomic_size(inst, ty)
    }

    fn atomic_size(&self, inst: Inst, ty: Type) -> Check {
        let bits = self.module.layout.size_in_bits(ty).min;
        ensure!(bits >= 8, "atomic memory access' size must be byte-sized", ty, inst);
        ensure!(
            bits.is_power_of_two(),
            "atomic memory access' operand must have a power-of-two size",
            ty,
            inst
        );
        Ok(())
    }

    pub(crate) fn fence(&self, inst: Inst) -> Check {
        ensure!(
            self.access(inst).ordering >= Acquire,
            "fence instructions may only have acquire, release, acq_rel, or seq_cst ordering.",
            inst
        );
        Ok(())
    }

    pub(crate) fn compare_exchange(
        &self,
        inst: Inst,
        address: Value,
        old: Value,
        new: Value,
    ) -> Check {
        let ty = self.f.ty(old);
        ensure!(
            self.f.ty(address).is_ptr() && self.f.ty(new) == ty,
            "Invalid cmpxchg operands!",
            inst
        );
        ensure!(
            ty.is_int() || ty.is_ptr(),
            "cmpxchg operand must have integer or pointer type",
            ty,
            inst
        );
        self.atomic_size(inst, ty)
    }

    pub(crate) fn read_modify_write(&self, inst: Inst, address: Value, value: Value) -> Check {
        let (access, ty) = (self.access(inst), self.f.ty(value));
        ensure!(access.ordering > Unordered, "atomicrmw instructions cannot be unordered.", inst);
        ensure!(self.f.ty(address).is_ptr(), "atomicrmw operand must be a pointer", inst);
        let (fits, wanted) = match access.operation {
            RmwOp::Xchg => {
                (ty.is_int() || ty.is_float() || ty.is_ptr(), "integer or floating point")
            }
            operation if operation.is_float() => (
                self.cx.scalar(ty).is_float() && !self.cx.is_scalable(ty),
                "floating-point or fixed vector of floating-point",
            ),
            _ => (ty.is_int(), "integer"),
        };
        ensure!(
            fits,
            format!("atomicrmw {} operand must have {wanted} type!", access.operation.name()),
            inst,
            ty
        );
        self.atomic_size(inst, ty)
    }

    pub(crate) fn alloca(&self, inst: Inst, count: Value) -> Check {
        let op = self.f.op(inst);
        let alloca = require!(
            op.alloca().filter(|alloca| self.cx.is_sized(alloca.ty)),
            "Cannot allocate unsized type",
            inst
        );
        ensure!(
            self.target_types_allow(alloca.ty, TargetTypeUses::LOCAL),
            "Alloca has illegal target extension type",
            inst
        );
        ensure!(self.f.ty(count).is_int(), "Alloca array size must have integer type", inst);
        if alloca.swifterror {
            ensure!(alloca.ty.is_ptr(), "swifterror alloca must have pointer type", inst);
            ensure!(
                self.cx.as_u64(count) == Some(1),
                "swifterror alloca must not be array allocation",
                inst
            );
            self.report(self.swift_error_uses(inst.into()));
        }
        let triple = &self.module.triple.0;
        let is_amdgpu = triple.starts_with("amdgcn") || triple.starts_with("r600");
        ensure!(
            !is_amdgpu || op.ty == Type::ptr(5),
            "alloca on amdgpu must be in addrspace(5)",
            inst
        );
        Ok(())
    }

    /// A `swifterror` slot lives in a register, so its address must go nowhere.
    pub(crate) fn swift_error_uses(&self, slot: Value) -> Check {
        let f = self.f;
        for user in f.users(slot) {
            match f.opcode(user) {
                Opcode::Store => ensure!(
                    f.operands(user).get(1) == Some(&slot),
                    "swifterror value should be the second operand when used by stores",
                    slot,
                    user
                ),
                Opcode::Call | Opcode::Invoke => self.report(self.swift_error_argument(slot, user)),
                other => ensure!(
                    other == Opcode::Load,
                    "swifterror value can only be loaded and stored from, or as a swifterror \
                     argument!",
                    slot,
                    user
                ),
            }
        }
        Ok(())
    }

    fn swift_error_argument(&self, slot: Value, call: Inst) -> Check {
        let Some(site) = self.site(call) else { return Ok(()) };
        let is_marked = |index: usize| {
            site.args[index] != slot || self.param_has(&site, index, Attr::SwiftError)
        };
        ensure!(
            (0..site.args.len()).all(is_marked),
            "swifterror value when used in a callsite should be marked with swifterror attribute",
            slot,
            call
        );
        Ok(())
    }

    pub(crate) fn element_pointer(&self, inst: Inst, base: Value, indices: &[Value]) -> Check {
        let (cx, f, op) = (self.cx, self.f, self.f.op(inst));
        let pointer = cx.scalar(f.ty(base));
        ensure!(pointer.is_ptr(), "GEP base pointer is not a vector or a vector of pointers", inst);
        let source = require!(
            op.source_type().filter(|&source| cx.is_sized(source)),
            "GEP into unsized type!",
            inst
        );
        let fits = |ty| cx.vector_len(ty).is_none_or(|len| Some(len) == cx.vector_len(op.ty));
        ensure!(fits(f.ty(base)), "Vector GEP result width doesn't match operand's", inst);
        for ty in indices.iter().map(|&index| f.ty(index)) {
            ensure!(cx.scalar(ty).is_int(), "GEP indexes must be integers", inst);
            ensure!(fits(ty), "Invalid GEP index vector width", inst);
        }
        let step = |ty: Type, index: &Value| {
            let field = || cx.as_u64(cx.splat_lane(index.as_constant()?)?);
            cx.element_type(ty, if ty.is_struct() { field()? } else { 0 })
        };
        ensure!(
            indices.iter().skip(1).try_fold(source, step).is_some(),
            "Invalid indices for GEP pointer type!",
            inst
        );
        ensure!(cx.scalar(op.ty) == pointer, "GEP address space doesn't match type", inst);
        Ok(())
    }
}
