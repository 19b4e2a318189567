//! Garbage collection: roots, barriers, and statepoints with their results and relocations.

use super::Use;
use crate::calls::Site;
use crate::fault::Check;
use litkit_ir::{
    Attr, Attribute, FunctionType, Intrinsic::*, MemoryEffects, MemoryLocation, ModRef, Opcode,
    Type, Value,
};

/// The arguments of a statepoint before those of the call that it wraps.
const HEADER: usize = 5;

impl<'a> Use<'a> {
    pub(super) fn garbage_collection(self) -> Check {
        let body = self.body;
        match self.id {
            GcRelocate => return self.relocation(),
            Gcroot => self.root()?,
            _ => {}
        }
        self.holds(!self.strategy().is_empty(), "Enclosing function does not use GC.")?;
        match self.id {
            GcStatepoint => self.statepoint(),
            GcResult if !self.is_unreachable(self.arg(0)) => {
                let statepoint = require!(
                    body.call_of(self.arg(0), GcStatepoint),
                    "gc.result operand #1 must be from a statepoint",
                    self.site.inst,
                    self.arg(0)
                );
                self.holds(
                    self.wrapped(&statepoint).is_none_or(|callee| callee.result == self.result()),
                    "gc.result result type does not match wrapped callee",
                )
            }
            _ => Ok(()),
        }
    }

    fn strategy(self) -> &'static [u8] {
        self.body.module[self.body.f.global()]
            .as_function()
            .map_or(b"", |header| self.body.cx.text(header.gc))
    }

    fn is_unreachable(self, token: Value) -> bool {
        token.as_constant().is_some_and(|token| self.body.cx.is_undef_or_poison(token))
    }

    fn root(self) -> Check {
        let slot = self
            .body
            .without_pointer_casts(self.arg(0))
            .as_inst()
            .and_then(|slot| self.body.f.op(slot).alloca());
        let slot = require!(slot, "llvm.gcroot parameter #1 must be an alloca.", self.site.inst);
        let description = require!(
            self.arg(1).as_constant(),
            "llvm.gcroot parameter #2 must be a constant.",
            self.site.inst
        );
        let is_described = slot.ty.is_ptr() || !self.body.cx.is_zero(description);
        self.holds(
            is_described,
            "llvm.gcroot parameter #1 must either be a pointer alloca, or argument #2 must be a \
             non-null constant.",
        )
    }

    /// The type of the function that a statepoint calls.
    fn wrapped(self, statepoint: &Site) -> Option<FunctionType<'static>> {
        match self.body.param_attribute(statepoint, 2, Attr::ElementType)? {
            Attribute::Type(_, ty) if ty.is_function() => Some(self.body.cx.signature(ty)),
            _ => None,
        }
    }

    fn statepoint(self) -> Check {
        let (body, cx, site) = (self.body, self.body.cx, self.site);
        let says = |condition: bool, rule: &str| {
            if condition { Ok(()) } else { self.holds(false, &format!("gc.statepoint {rule}")) }
        };
        let memory = site.call.attrs.function(cx).memory(cx);
        let is_barrier = memory.overall().writes()
            && memory.with(MemoryLocation::Argument, ModRef::None) != MemoryEffects::NONE;
        says(
            is_barrier,
            "must read and write all memory to preserve reordering restrictions required by \
             safepoint semantics",
        )?;
        says(self.signed(1) >= 0, "number of patchable bytes must be positive")?;
        says(
            body.param_has(site, 2, Attr::ElementType),
            "callee argument must have elementtype attribute",
        )?;
        let callee = require!(
            self.wrapped(site),
            "gc.statepoint callee elementtype must be function type",
            site.inst
        );
        says(self.signed(3) >= 0, "number of arguments to underlying call must be positive")?;
        let count = self.number(3) as usize;
        says(
            !callee.variadic || count >= callee.params.len(),
            "mismatch in number of vararg call args",
        )?;
        says(
            !callee.variadic || callee.result == Type::VOID,
            "doesn't support wrapping non-void vararg functions yet",
        )?;
        says(callee.variadic || count == callee.params.len(), "mismatch in number of call args")?;
        self.holds(self.number(4) < 4, "unknown flag used in gc.statepoint flags argument")?;
        for (index, &ty) in (HEADER..).zip(callee.params) {
            says(
                site.args.get(index).is_some_and(|&arg| body.f.ty(arg) == ty),
                "call argument does not match wrapped function type",
            )?;
            let returns_in_memory =
                callee.variadic && site.call.attrs.param(cx, index).has(cx, Attr::StructRet);
            self.holds(
                !returns_in_memory,
                "Attribute 'sret' cannot be used for vararg call arguments!",
            )?;
        }
        for (index, kind, bundle) in
            [(0, "transition", "transition bundle"), (1, "deoptimization", "deopt operands")]
        {
            let inline =
                site.args.get(HEADER + count + index).and_then(|&inline| cx.as_int(inline));
            says(
                inline.is_some(),
                &format!("number of {kind} arguments must be constant integer"),
            )?;
            says(
                inline.is_none_or(|inline| inline.is_zero()),
                &format!("w/inline {bundle} is deprecated"),
            )?;
        }
        says(site.args.len() == HEADER + count + 2, "too many arguments")?;
        for user in body.f.users(site.inst) {
            ensure!(
                body.f.opcode(user) == Opcode::Call,
                "illegal use of statepoint token",
                site.inst,
                user
            );
            let projects =
                body.call_of(user, GcResult).or_else(|| body.call_of(user, GcRelocate)).is_some();
            ensure!(
                projects,
                "gc.result or gc.relocate are the only value uses of a gc.statepoint",
                site.inst,
                user
            );
        }
        Ok(())
    }

    /// The statepoint that a relocation's token comes from, directly or through a landing pad.
    fn origin(self) -> Check<Option<Site<'a>>> {
        let (body, f, token) = (self.body, self.body.f, self.arg(0));
        let Some(pad) = f.as_opcode(token, Opcode::LandingPad).and_then(|pad| f.placed_in(pad))
        else {
            let statepoint = body.call_of(token, GcStatepoint);
            ensure!(
                statepoint.is_some() || self.is_unreachable(token),
                "gc relocate is incorrectly tied to the statepoint",
                self.site.inst,
                token
            );
            return Ok(statepoint);
        };
        let from =
            require!(f.single_predecessor(pad), "safepoints should have unique landingpads", pad);
        let statepoint = f.terminator(from).and_then(|invoke| body.call_of(invoke, GcStatepoint));
        Ok(Some(require!(statepoint, "gc relocate should be linked to a statepoint", from)))
    }

    fn relocation(self) -> Check {
        let (body, cx, result) = (self.body, self.body.cx, self.result());
        self.holds(
            cx.scalar(result).is_ptr(),
            "gc.relocate must return a pointer or a vector of pointers",
        )?;
        let Some(statepoint) = self.origin()? else { return Ok(()) };
        let live = body.bundle(statepoint.inst, "gc-live");
        let at = |index| live.unwrap_or(statepoint.args).get(self.number(index) as usize);
        self.holds(
            live.is_none() || at(1).is_some(),
            "gc.relocate: statepoint base index out of bounds",
        )?;
        let derived = body.f.ty(*require!(
            at(2),
            "gc.relocate: statepoint derived index out of bounds",
            self.site.inst
        ));
        let base = at(1).map_or(derived, |&base| body.f.ty(base));
        self.holds(
            cx.scalar(base).is_ptr() && cx.scalar(derived).is_ptr(),
            "gc.relocate: relocated value must be a pointer",
        )?;
        self.holds(
            result.is_vector() == derived.is_vector(),
            "gc.relocate: vector relocates to vector and pointer to pointer",
        )?;
        self.holds(
            cx.scalar(result) == cx.scalar(derived),
            "gc.relocate: relocating a pointer shouldn't change its address space",
        )?;
        // These collectors manage the pointers of one address space.
        if matches!(self.strategy(), b"statepoint-example" | b"coreclr") {
            self.holds(cx.scalar(result) == Type::ptr(1), "gc.relocate: must return gc pointer")?;
            self.holds(
                cx.scalar(base) == Type::ptr(1),
                "gc.relocate: relocated value must be a gc pointer",
            )?;
        }
        Ok(())
    }
}
