//! Removes stores that nothing reads, and stores of what is there already.

mod fate;
mod zeroed;

use crate::analyses::aliasing;
use crate::utils::erase::erase_with_operands;
use fate::{Fate, Write};
use litkit_analysis::Dominators;
use litkit_ir::{Function, Inst, Module, Opcode, Value};
use litkit_memory::dependence::any_between;
use litkit_memory::{Aliasing, Location, Transfer, allocations};
use litkit_passes::{FunctionPass, FunctionUnit, Preserved, Setting};
use litkit_values::{Int, Query};

pub(crate) const PASS: FunctionPass = FunctionPass::new("dse", "DSEPass", run);

const MERGING: Setting = Setting::switch(
    "enable-dse-partial-store-merging",
    "Fold a store of a constant into an earlier, wider one",
);
pub(crate) const SETTINGS: &[Setting] = &[MERGING];

/// A round is repeated only for an object whose address no longer escapes.
const MAX_ROUNDS: usize = 2;

fn run(unit: &mut FunctionUnit) -> Preserved {
    let dominators = unit.get::<Dominators>();
    let (aliasing, module, f) = (aliasing(unit), unit.module, &mut *unit.function);
    let is_candidate = |&inst: &Inst| {
        matches!(f.opcode(inst), Opcode::Store | Opcode::Call)
            && dominators.is_reachable(f.block_of(inst))
    };
    let candidates: Vec<_> = f.all_insts().filter(is_candidate).collect();
    let mut remover = Remover {
        module,
        f,
        aliasing,
        dominators: &dominators,
        merges: unit.log.switch(MERGING).unwrap_or(true),
        has_changed: false,
        has_hidden_object: false,
    };
    for _ in 0..MAX_ROUNDS {
        // A later write that goes may have been the last to read an earlier one.
        candidates.iter().rev().for_each(|&inst| while remover.reduce(inst).is_some() {});
        if !std::mem::take(&mut remover.has_hidden_object) {
            break;
        }
    }
    // Only now, since a store that changes nothing may be what makes an earlier one dead.
    candidates.iter().for_each(|&inst| _ = remover.remove_if_idle(inst));
    Preserved::GRAPH.if_changed(remover.has_changed)
}

struct Remover<'a> {
    module: &'a Module,
    f: &'a mut Function,
    aliasing: Aliasing,
    dominators: &'a Dominators,
    merges: bool,
    has_changed: bool,
    /// A store of the address of one of the function's own objects has gone.
    has_hidden_object: bool,
}

impl Remover<'_> {
    fn query(&self) -> Query<'_> {
        Query::new(self.module, self.f).with_dominators(self.dominators)
    }

    fn write(&self, inst: Inst) -> Option<Write> {
        self.f.placed_in(inst).and_then(|_| Write::removable(&self.query(), inst))
    }

    /// Removes or shortens a write by what comes after it. Returns `Some` if it has absorbed a
    /// later store, and may absorb more.
    fn reduce(&mut self, inst: Inst) -> Option<()> {
        let write = self.write(inst)?;
        match fate::follow(&self.query(), &self.aliasing, self.dominators, &write) {
            Fate::Dead => self.erase(inst),
            Fate::Read { needed, first_overwriter } if self.f.opcode(inst) == Opcode::Store => {
                let later = first_overwriter
                    .filter(|&later| self.merges && self.query().runs_before(inst, later))?;
                merge(self.module, self.f, &self.aliasing, inst, later, &needed)?;
                self.has_changed = true;
                return Some(());
            }
            Fate::Read { needed, .. } => {
                let first = needed.iter().map(|run| run.0).min()?;
                let end = needed.iter().map(|run| run.1).max()?;
                self.has_changed |= shorten(self.module, self.f, &write, first, end).is_some();
            }
        }
        None
    }

    fn remove_if_idle(&mut self, inst: Inst) -> Option<()> {
        let write = self.write(inst)?;
        if !is_redundant(&self.query(), &self.aliasing, inst, &write.place) {
            zeroed::allocate_zeroed(self.module, self.f, &self.aliasing, inst)?;
        }
        self.erase(inst);
        Some(())
    }

    fn erase(&mut self, inst: Inst) {
        let (q, value) = (self.query(), self.f.operand(inst, 0));
        if self.f.opcode(inst) == Opcode::Store
            && q.ty(value).is_ptr()
            && let object = q.underlying_object(value)
            && q.is_local_object(object)
        {
            self.aliasing.forget(object);
            self.has_hidden_object = true;
        }
        erase_with_operands(self.module, self.f, inst);
        self.has_changed = true;
    }
}

/// Whether a write leaves its bytes as they are.
fn is_redundant(q: &Query, aliasing: &Aliasing, inst: Inst, place: &Location) -> bool {
    let f = q.f;
    let value = match Transfer::of(q, inst) {
        Some(transfer) if transfer.is_set() => transfer.source,
        None if f.op(inst).access().is_some_and(|access| !access.is_atomic()) => f.operand(inst, 0),
        _ => return false,
    };
    let is_same_write =
        |other: Inst| f.op(other) == f.op(inst) && f.operands(other) == f.operands(inst);
    let fills_with_zero = |other| {
        Transfer::of(q, other).is_some_and(|set| {
            set.is_set()
                && q.is_null(set.source)
                && Location::of_argument(q, other, 0).contains(place).is_some()
        })
    };
    let is_loaded = |&load: &Inst| {
        f.opcode(inst) == Opcode::Store
            && Location::of(q, load)
                .is_some_and(|from| (from.base, from.offset) == (place.base, place.offset))
    };
    let is_zeroed = |&object: &Inst| {
        q.is_null(value)
            && allocations::initial_value(q, object, q.ty(value))
                .is_some_and(|initial| initial == q.cx.zero(q.ty(value)))
    };
    let earlier = || {
        let mut others = f.users(place.base).take(16).chain(f.users(f.operand(inst, 1)).take(8));
        others.find(|&other| {
            other != inst
                && (is_same_write(other) || q.is_null(value) && fills_with_zero(other))
                && q.runs_before(other, inst)
        })
    };
    let origin = f
        .as_opcode(value, Opcode::Load)
        .filter(is_loaded)
        .or_else(|| place.object.as_inst().filter(is_zeroed))
        .or_else(earlier);
    origin.is_some_and(|origin| {
        !any_between(q, origin, inst, 100, |other| aliasing.may_write(q, other, place))
    })
}

/// Cuts a `memset` or a `memcpy` down to the bytes from `first` up to `end`, as far as it stays aligned.
fn shorten(module: &Module, f: &mut Function, write: &Write, first: u64, end: u64) -> Option<()> {
    let (cx, inst, q) = (f.cx, write.inst, Query::new(module, f));
    // The alignment of atomic elements is at least their size, so none is cut.
    let transfer = Transfer::of(&q, inst).or_else(|| Transfer::of_elements(&q, inst))?;
    let (size, attrs) = (cx.as_u64(transfer.length)?, f.op(inst).call()?.attrs);
    let align = attrs.param(cx, 0).align(cx).unwrap_or_default();
    let (first, end) = (
        if transfer.is_set() { first & !(align.bytes() - 1) } else { 0 },
        align.round(end).min(size),
    );
    if end - first == size || f.attachment(inst, litkit_ir::MdKind::DI_ASSIGN_ID).is_some() {
        return None;
    }
    f.set_operand(inst, 2, cx.int(f.ty(transfer.length), (end - first) as i64));
    if first > 0 {
        let offset = cx.int(f.ty(transfer.length), first as i64).into();
        let target = f.builder(litkit_ir::Position::Before(inst)).address(
            litkit_ir::Type::I8,
            litkit_ir::Flags::INBOUNDS,
            &[transfer.target, offset],
        );
        f.set_operand(inst, 0, target);
        f.op_mut(inst).call_mut()?.attrs = attrs.with_param(
            cx,
            0,
            attrs
                .param(cx, 0)
                .without(cx, litkit_ir::Attr::Dereferenceable)
                .without(cx, litkit_ir::Attr::DereferenceableOrNull),
        );
    }
    f.set_attachment(inst, litkit_ir::MdKind::TBAA_STRUCT, None);
    Some(())
}

/// Folds a store of a constant into an earlier one of a wider constant, if nothing between them
/// touches that.
fn merge(
    module: &Module,
    f: &mut Function,
    aliasing: &Aliasing,
    wide: Inst,
    narrow: Inst,
    needed: &[(u64, u64)],
) -> Option<()> {
    let q = Query::new(module, f);
    let stored = |inst: Inst| {
        let is_plain = f.opcode(inst) == Opcode::Store
            && f.op(inst).access().is_some_and(|access| !access.volatile && !access.is_atomic());
        let value: Value =
            *f.operands(inst).first().filter(|&&value| is_plain && f.ty(value).is_int())?;
        Some((q.int(value).filter(|int| int.bits() % 8 == 0)?, Location::of(&q, inst)?))
    };
    let ((whole, outer), (part, inner)) = (stored(wide)?, stored(narrow)?);
    let first = outer.contains(&inner)?;
    let (start, end) = (8 * first as u32, first + inner.size.bytes()?);
    let interferes = |other| {
        aliasing.access(&q, other, &inner)
            || !litkit_analysis::effects::always_continues(module, f, other)
    };
    // On a path that avoids the later store, the old bytes must be of no use.
    if needed.iter().any(|run| run.0 < end && first < run.1)
        || any_between(&q, wide, narrow, 50, interferes)
    {
        return None;
    }
    let shift = if module.layout.big_endian { whole.bits() - part.bits() - start } else { start };
    let merged = q.constant(
        litkit_ir::Type::I1,
        whole & !Int::low(whole.bits(), part.bits()).shl(shift)
            | part.zext(whole.bits()).shl(shift),
    );
    let tags = litkit_values::metadata::combined(&q, wide, narrow, true);
    f.set_operand(wide, 0, merged);
    f.set_attachments(wide, tags);
    erase_with_operands(module, f, narrow);
    Some(())
}
