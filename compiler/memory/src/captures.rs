//! Where the address of a function's own object becomes known to others.

use litkit_analysis::Cfg;
use litkit_analysis::effects::{attribute_lists, call_has, may_write_memory};
use litkit_ir::{
    Attr, Block, CaptureParts, Function, Inst, Intrinsic, Opcode, SecondaryMap, Type, Use, Value,
};
use litkit_values::{Kind, Query};
use smallvec::{SmallVec, smallvec};
use std::sync::OnceLock;

/// How many uses of a pointer are looked at before it is taken to escape at once.
const MAX_USES: usize = 200;

pub(crate) type Escapes = SmallVec<[Inst; 2]>;

/// The instructions that may let others access an object through a copy of its address. A `ret` is
/// among them. `None` if there are too many uses to tell.
pub(crate) fn escapes(q: &Query, object: Value) -> Option<Escapes> {
    let mut copies: SmallVec<[Value; 16]> = smallvec![object];
    let (mut found, mut next, mut budget) = (Escapes::new(), 0, MAX_USES);
    while let Some(&pointer) = copies.get(next) {
        for operand in q.f.uses(pointer) {
            budget = budget.checked_sub(1)?;
            let user = q.f.user(operand);
            let (escapes, is_copied) = effect_of(q, user, operand);
            found.extend(escapes.then_some(user));
            let is_new = q.f.opcode(user) == Opcode::GetElementPtr
                || is_copied && !copies.contains(&user.into());
            copies.extend((is_copied && is_new).then_some(user.into()));
        }
        next += 1;
    }
    Some(found)
}

/// Whether a use lets the pointer escape, and whether its result may be the pointer.
fn effect_of(q: &Query, user: Inst, operand: Use) -> (bool, bool) {
    use Opcode::*;
    let (f, index) = (q.f, q.f.operand_index(operand));
    let is_volatile = || f.op(user).access().is_some_and(|access| access.volatile);
    match f.opcode(user) {
        Load | AtomicRmw | CmpXchg => (index != 0 || is_volatile(), false),
        Store => (index == 0 || is_volatile(), false),
        GetElementPtr | BitCast | AddrSpaceCast | Phi | Select => (!f.ty(user).is_ptr(), true),
        ICmp | VaArg => (false, false),
        Call | Invoke => match q.term(user.into()).kind {
            Kind::Call(
                Intrinsic::LaunderInvariantGroup
                | Intrinsic::StripInvariantGroup
                | Intrinsic::Ptrmask,
            ) => (false, true),
            Kind::Call(Intrinsic::Assume) => (false, false),
            _ if index + 1 == f.operands(user).len() => (false, false),
            _ if index >= f.call_args(user).len() => {
                (!f.bundles(user).all(|(tag, _)| tag == b"deopt"), false)
            }
            _ if f.ty(user) == Type::VOID
                && !may_write_memory(q.module, f, user)
                && call_has(q.module, f, user, Attr::NoUnwind) =>
            {
                (false, false)
            }
            _ => {
                let sets = attribute_lists(q.module, f, user).map(|list| list.param(q.cx, index));
                let [own, callee] = sets.map(|set| set.captures(q.cx));
                let gives_access = |parts: CaptureParts| parts.intersects(CaptureParts::PROVENANCE);
                let is_copy = sets.iter().any(|set| set.has(q.cx, Attr::ByVal));
                (
                    !is_copy && gives_access(own.other & callee.other | own.result & callee.result),
                    false,
                )
            }
        },
        _ => (true, false),
    }
}

/// The order of one function's blocks. It is worked out for the first question that needs it.
#[derive(Default)]
pub struct BlockOrder(OnceLock<Order>);

impl BlockOrder {
    pub(crate) fn of(&self, f: &Function) -> &Order {
        self.0.get_or_init(|| Order::new(f))
    }
}

/// A cheap bound on which blocks can run after which.
pub(crate) struct Order {
    /// The place of each block's strongly connected component, later ones lower, and whether that
    /// has a cycle. 0 for a block that is new or cannot be reached.
    places: SecondaryMap<Block, (u32, bool)>,
}

impl Order {
    fn new(f: &Function) -> Order {
        // Kosaraju: in reverse postorder, what leads to a block and has no place yet is its component.
        let order = litkit_graph::reverse_postorder(&Cfg(f));
        let mut places: SecondaryMap<Block, (u32, bool)> = SecondaryMap::new();
        order.iter().for_each(|&block| places[block].0 = u32::MAX);
        let mut pending = Vec::new();
        for (index, &first) in order.iter().enumerate() {
            if places[first].0 != u32::MAX {
                continue;
            }
            let place = (order.len() - index) as u32;
            places[first].0 = place;
            pending.push(first);
            while let Some(block) = pending.pop() {
                for from in f.predecessors(block) {
                    pending.extend((places[from].0 == u32::MAX).then_some(from));
                    if places[from].0 == u32::MAX || places[from].0 == place {
                        places[from] = (place, true);
                    }
                }
            }
        }
        Order { places }
    }

    pub(crate) fn is_in_cycle(&self, block: Block) -> bool {
        self.places[block].0 == 0 || self.places[block].1
    }

    /// Whether `later` may run after `first` has.
    pub(crate) fn may_follow(&self, f: &Function, first: Inst, later: Inst) -> bool {
        let (Some(from), Some(to)) = (f.placed_in(first), f.placed_in(later)) else { return true };
        match from == to {
            true => self.is_in_cycle(from) || f.comes_before(first, later),
            false => self.places[from].0 == 0 || self.places[from].0 >= self.places[to].0,
        }
    }
}
