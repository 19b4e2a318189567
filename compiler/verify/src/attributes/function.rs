//! The keyword attributes of a function or a call itself.

use crate::checker::Checker;
use crate::fault::Check;
use litkit_ir::{
    AllocKind, Attr, AttrList, AttrSet, FunctionType, MemoryLocation, Placement, UnnamedAddr, Value,
};

impl Checker<'_> {
    pub(super) fn function_attributes(
        &self,
        attrs: AttrList,
        signature: FunctionType,
        holder: Value,
    ) -> Check {
        use Attr::*;
        let (cx, set) = (self.cx, attrs.function(self.cx));
        if set.is_empty() {
            return Ok(());
        }
        let has = |kind| set.has(cx, kind);
        // Many lists share a set, and going through its strings is most of the work.
        let is_known = self.known.plain_strings.borrow().contains(&set);
        let faults = self.fault_count();
        if !is_known {
            self.boolean_strings(set);
        }
        self.placement(set, Placement::FUNCTION, "functions!", holder)?;
        self.exclusive(set, &[(NoInline, AlwaysInline)], holder)?;
        ensure!(!has(OptNone) || has(NoInline), "Attribute 'optnone' requires 'noinline'!", holder);
        let pairs = [
            (OptSize, OptNone),
            (MinSize, OptNone),
            (OptDebug, OptNone),
            (SanitizeRealtime, SanitizeRealtimeBlocking),
            (OptSize, OptDebug),
            (MinSize, OptDebug),
        ];
        self.exclusive(set, &pairs, holder)?;
        ensure!(
            set.memory(cx).get(MemoryLocation::Argument).writes()
                || !attrs.params(cx).iter().any(|param| param.has(cx, Writable)),
            "Attribute writable and memory without argmem: write are incompatible!",
            holder
        );
        if let Some(function) = holder.as_global().filter(|_| has(JumpTable)) {
            ensure!(
                self.module[function].unnamed_addr == Some(UnnamedAddr::Global),
                "Attribute 'jumptable' requires 'unnamed_addr'",
                holder
            );
        }
        set.int(cx, AllocSize)
            .map_or(Ok(()), |packed| allocation_size(packed, signature, holder))?;
        set.int(cx, Attr::AllocKind).inspect(|&bits| self.allocation_kind(bits));
        set.int(cx, VScaleRange).inspect(|&packed| self.vscale_range(packed, holder));
        if !is_known {
            self.streaming_modes(set, holder)?;
            self.zeroed_variant(set, signature)?;
            self.string_values(set, signature, holder)?;
            let about_signature =
                ["alloc-variant-zeroed", "vector-function-abi-variant", "modular-format"];
            if self.fault_count() == faults
                && about_signature.iter().all(|key| set.string(cx, key).is_none())
            {
                self.known.plain_strings.borrow_mut().insert(set);
            }
        }
        Ok(())
    }

    fn allocation_kind(&self, bits: u64) {
        let kind = AllocKind::from_bits_truncate(bits as u8);
        let action = kind & (AllocKind::ALLOC | AllocKind::REALLOC | AllocKind::FREE);
        self.expect(
            action.bits().is_power_of_two(),
            "'allockind()' requires exactly one of alloc, realloc, and free",
            None,
        );
        self.expect(
            action != AllocKind::FREE || kind == action,
            "'allockind(\"free\")' doesn't allow uninitialized, zeroed, or aligned modifiers.",
            None,
        );
        self.expect(
            !kind.contains(AllocKind::ZEROED | AllocKind::UNINITIALIZED),
            "'allockind()' can't be both zeroed and uninitialized",
            None,
        );
    }

    fn zeroed_variant(&self, set: AttrSet, signature: FunctionType) -> Check {
        let cx = self.cx;
        let Some(name) = set.string(cx, "alloc-variant-zeroed") else { return Ok(()) };
        let says = |rule: &str| format!("'alloc-variant-zeroed' must {rule}");
        ensure!(!name.is_empty(), says("not be empty"));
        let variant = self.module.find(name).map(|variant| &self.module[variant]);
        let Some(variant) = variant.filter(|data| data.as_function().is_some()) else {
            return Ok(());
        };
        let (theirs, family) = (variant.attrs().function(cx), set.string(cx, "alloc-family"));
        ensure!(
            family.is_none() || family == theirs.string(cx, "alloc-family"),
            says("name a function belonging to the same 'alloc-family'")
        );
        let kind =
            AllocKind::from_bits_truncate(theirs.int(cx, Attr::AllocKind).unwrap_or(0) as u8);
        ensure!(
            kind.contains(AllocKind::ZEROED),
            says("name a function with 'allockind(\"zeroed\")'")
        );
        ensure!(
            cx.signature(variant.value_type) == signature,
            says("name a function with the same signature")
        );
        Ok(())
    }

    fn vscale_range(&self, packed: u64, holder: Value) {
        let (min, max, holder) = ((packed >> 32) as u32, packed as u32, Some(holder));
        self.expect(min != 0, "'vscale_range' minimum must be greater than 0", holder);
        self.expect(
            min == 0 || min.is_power_of_two(),
            "'vscale_range' minimum must be power-of-two value",
            holder,
        );
        self.expect(
            max == 0 || min <= max,
            "'vscale_range' minimum cannot be greater than maximum",
            holder,
        );
        self.expect(
            max == 0 || min > max || max.is_power_of_two(),
            "'vscale_range' maximum must be power-of-two value",
            holder,
        );
    }

    /// A rule that no later one depends on.
    pub(super) fn expect(&self, holds: bool, message: &str, holder: Option<Value>) {
        if !holds {
            self.report(Err(fault!(message, holder)));
        }
    }
}

fn allocation_size(packed: u64, signature: FunctionType, holder: Value) -> Check {
    let count = Some(("number of elements", packed as u32)).filter(|count| count.1 != u32::MAX);
    for (name, index) in [("element size", (packed >> 32) as u32)].into_iter().chain(count) {
        let says = |rule: &str| format!("'allocsize' {name} argument {rule}");
        let ty = require!(signature.params.get(index as usize), says("is out of bounds"), holder);
        ensure!(ty.is_int(), says("must refer to an integer parameter"), holder);
    }
    Ok(())
}
