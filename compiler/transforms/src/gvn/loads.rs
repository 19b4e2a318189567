//! Loads whose bytes are known from earlier accesses, on all paths or all but one.

use super::Numbering;
use super::forward::materialize;
use crate::utils::ensure;
use crate::utils::expressions::Expression;
use crate::utils::terminators::end_of;
use litkit_analysis::effects::always_continues;
use litkit_ir::{Attachments, Attr, Block, Flags, Inst, MdKind, Op, Opcode, Position, Type, Value};
use litkit_memory::Location;
use litkit_memory::dependence::{Found, Search, Source};
use litkit_values::metadata;
use smallvec::SmallVec;

/// The steps and the blocks that one load may search.
const BUDGET: u32 = 600;
const MAX_BLOCKS: usize = 64;

/// A block that the search has entered from its end.
struct Visit {
    block: Block,
    /// The load's address as it is there, if that could be found.
    place: Option<Location>,
    found: Found,
    /// Whether the bytes are known at its end, on every path.
    is_available: bool,
    /// The load's value at its end, once that has been made.
    value: Option<Value>,
}

struct Region {
    load: Inst,
    visits: Vec<Visit>,
    phis: SmallVec<[Inst; 4]>,
}

impl Region {
    fn find(&self, block: Block) -> Option<usize> {
        self.visits.iter().position(|visit| visit.block == block)
    }

    fn is_available(&self, block: Block) -> bool {
        self.find(block).is_some_and(|index| self.visits[index].is_available)
    }
}

impl Numbering<'_> {
    pub(super) fn load(&mut self, load: Inst, block: Block) -> Option<()> {
        let q = self.query();
        let (place, mut search) =
            (Location::of(&q, load)?, Search::new(&q, &self.aliasing, load, BUDGET)?);
        let value = match search.scan(&q, &place, self.f.prev_inst(load)) {
            Found::Unknown => return None,
            Found::Source(source) => materialize(self.module, self.f, source, load, load),
            Found::Nothing => {
                ensure(
                    !q.function_has(Attr::SanitizeAddress)
                        && !q.function_has(Attr::SanitizeHwAddress),
                )?;
                let mut region = self.search_predecessors(&mut search, load, block, &place)?;
                self.complete(&mut region, block)?;
                let value = self.value_on_entry(&mut region, block, None);
                self.f.replace_all_uses(load, value);
                self.tidy_phis(&region, value)
            }
        };
        self.replace(load, value);
        Some(())
    }

    /// The value that an address, or a part of one, has at the end of a predecessor of a block.
    fn translate(&self, value: Value, block: Block, from: Block, depth: u32) -> Option<Value> {
        let Some(inst) = value.as_inst().filter(|&inst| self.f.block_of(inst) == block) else {
            return Some(value);
        };
        let opcode = self.f.opcode(inst);
        if opcode == Opcode::Phi {
            return self.f.incoming_value(inst, from);
        }
        ensure(
            depth > 0
                && (opcode.is_cast() || matches!(opcode, Opcode::GetElementPtr | Opcode::Add)),
        )?;
        let operands: SmallVec<[Value; 4]> = self
            .f
            .operands(inst)
            .iter()
            .map(|&operand| self.translate(operand, block, from, depth - 1))
            .collect::<Option<_>>()?;
        let (q, key) = (self.query(), Expression::with_operands(&self.query(), inst, &operands));
        let is_there = |&other: &Inst| {
            self.f.opcode(other) == opcode
                && self.f.placed_in(other).is_some_and(|home| {
                    self.dominators.is_reachable(home) && self.dominators.dominates(home, from)
                })
                && Expression::of(&q, other) == key
        };
        let existing = || {
            operands
                .iter()
                .rev()
                .flat_map(|&operand| self.f.users(operand).take(12))
                .find(is_there)
                .map(Value::from)
        };
        q.shallow()
            .simplify_op(&self.f.op(inst).with_flags(Flags::empty()), &operands)
            .or_else(existing)
    }

    fn place_from(&self, place: &Location, block: Block, from: Block) -> Option<Location> {
        let place = &if self.dominators.dominates(block, from) {
            place.without_scopes(self.f.cx)
        } else {
            *place
        };
        let base = self.translate(place.base, block, from, 3)?;
        if base == place.base
            && place.base.as_inst().is_none_or(|inst| self.f.block_of(inst) != block)
        {
            return Some(*place);
        }
        let moved = Location::new(&self.query(), base, place.size, place.tags);
        Some(Location { offset: moved.offset.wrapping_add(place.offset), ..moved })
    }

    /// Searches back from the start of a block, on each path as far as something is found.
    fn search_predecessors(
        &self,
        search: &mut Search,
        load: Inst,
        block: Block,
        place: &Location,
    ) -> Option<Region> {
        let (q, f) = (self.query(), &*self.f);
        let mut region = Region { load, visits: Vec::new(), phis: SmallVec::new() };
        let (mut start, mut next) = (Some((block, *place)), 0);
        loop {
            if let Some((to, place)) = start.take() {
                for from in f.predecessors(to) {
                    let place = self.place_from(&place, to, from);
                    if let Some(index) = region.find(from) {
                        // Two paths that need different addresses in one block.
                        ensure(region.visits[index].place == place)?;
                        continue;
                    }
                    ensure(region.visits.len() < 2 * MAX_BLOCKS)?;
                    let is_dead = self.dead.contains(from) || !self.dominators.is_reachable(from);
                    let found = match place.map(|place| search.scan(&q, &place, f.last_inst(from)))
                    {
                        _ if is_dead => Found::Source(Source::Constant(f.cx.poison(f.ty(load)))),
                        Some(Found::Nothing)
                            if from == f.entry() || region.visits.len() > MAX_BLOCKS =>
                        {
                            Found::Unknown
                        }
                        found => found.unwrap_or(Found::Unknown),
                    };
                    region.visits.push(Visit {
                        block: from,
                        place,
                        found,
                        is_available: found != Found::Unknown,
                        value: None,
                    });
                }
            }
            let Some(visit) = region.visits.get(next) else { break };
            start = visit
                .place
                .filter(|_| visit.found == Found::Nothing)
                .map(|place| (visit.block, place));
            next += 1;
        }
        ensure(region.visits.iter().any(|visit| matches!(visit.found, Found::Source(_))))?;
        let mut lacking: Vec<_> = region
            .visits
            .iter()
            .filter(|visit| !visit.is_available)
            .map(|visit| visit.block)
            .collect();
        while let Some(block) = lacking.pop() {
            for to in f.successors(block).take(4 * MAX_BLOCKS) {
                if let Some(visit) = region
                    .find(to)
                    .map(|index| &mut region.visits[index])
                    .filter(|visit| visit.is_available && visit.found == Found::Nothing)
                {
                    visit.is_available = false;
                    lacking.push(to);
                }
            }
            ensure(f.successors(block).nth(4 * MAX_BLOCKS).is_none())?;
        }
        Some(region)
    }

    /// Makes the value available on every path, if a copy of the load on one edge does that.
    fn complete(&mut self, region: &mut Region, block: Block) -> Option<()> {
        let (q, f, load) = (self.query(), &*self.f, region.load);
        // The paths part at the nearest block that has several predecessors, if the load follows that for sure.
        let (mut join, mut may_have_left) = (block, self.may_have_left);
        if f.predecessors(block).all(|from| region.is_available(from)) {
            return Some(());
        }
        while let Some(from) = f.single_predecessor(join) {
            ensure(
                from != block
                    && region.visits[region.find(from)?].found == Found::Nothing
                    && f.successors(from).nth(1).is_none(),
            )?;
            may_have_left |= !f.insts(from).all(|inst| always_continues(self.module, f, inst));
            join = from;
        }
        let lacking: SmallVec<[Block; 2]> =
            f.predecessors(join).filter(|&from| !region.is_available(from)).take(2).collect();
        let [from] = lacking[..] else { return None };
        ensure(self.parameters.load_pre && !f.opcode(f.first_non_phi(join)?).is_eh_pad())?;
        let (index, end) = (region.find(from)?, end_of(f, from));
        let place = region.visits[index].place.filter(|place| place.base != end.into())?;
        ensure(
            !may_have_left
                || q.at(end).is_safe_to_speculate(load)
                    && place.base == q.base_and_offset(f.operand(load, 0)).0,
        )?;
        let tags = f.attachments(load).items(f.cx).iter().copied().filter(|&(kind, _)| {
            matches!(kind, MdKind::INVARIANT_LOAD | MdKind::INVARIANT_GROUP | MdKind::RANGE)
                || metadata::describes_access(kind) && kind != MdKind::ACCESS_GROUP
        });
        let (tags, offset) =
            (Attachments::new(f.cx, tags), f.cx.int(q.index_type(f.ty(place.base)), place.offset));
        let original = self.translate(f.operand(load, 0), join, from, 3).filter(|_| {
            join == block
                || f.operand(load, 0).as_inst().is_none_or(|pointer| {
                    self.dominators.strictly_dominates(f.block_of(pointer), join)
                })
        });
        ensure(self.has_room(from, join))?;
        let pointer = original.unwrap_or_else(|| match place.offset {
            0 => place.base,
            _ => self
                .f
                .builder(Position::Before(end))
                .address(Type::I8, Flags::empty(), &[place.base, offset.into()])
                .into(),
        });
        let copy = self.f.duplicate(load);
        self.f.set_operand(copy, 0, pointer);
        self.f.set_attachments(copy, tags);
        self.f.insert(copy, Position::Before(end));
        self.f.set_name(copy, self.f.derived_name(load, ".pre"));
        region.visits[index].value = Some(copy.into());
        Some(())
    }

    /// `own` is the block's visit, if its end has the same value.
    fn value_on_entry(&mut self, region: &mut Region, block: Block, own: Option<usize>) -> Value {
        if let Some(from) = self.f.single_predecessor(block) {
            return self.value_at_end(region, from);
        }
        let phi = self.f.create(Op::new(Opcode::Phi, self.f.ty(region.load)), &[]);
        let sources: SmallVec<[Block; 4]> = self.f.phis(block).next().map_or_else(
            || self.f.predecessors(block).collect(),
            |first| self.f.incoming_blocks(first).into(),
        );
        self.f.insert(phi, Position::Start(block));
        region.phis.push(phi);
        own.into_iter().for_each(|index| region.visits[index].value = Some(phi.into()));
        for from in sources {
            let value = self.value_at_end(region, from);
            self.f.add_incoming(phi, value, from);
        }
        phi.into()
    }

    fn value_at_end(&mut self, region: &mut Region, block: Block) -> Value {
        let index = region.find(block).expect("the search has been to every predecessor");
        let value = match (region.visits[index].value, region.visits[index].found) {
            (Some(value), _) => value,
            (_, Found::Source(source)) => {
                materialize(self.module, self.f, source, region.load, end_of(self.f, block))
            }
            _ => self.value_on_entry(region, block, Some(index)),
        };
        region.visits[index].value = Some(value);
        value
    }

    /// Erases the new phis that have only one value, and returns what `result` has become.
    fn tidy_phis(&mut self, region: &Region, mut result: Value) -> Value {
        let mut phis = region.phis.clone();
        let only_value = |f: &litkit_ir::Function, phi: Inst| {
            let mut others = f.operands(phi).iter().copied().filter(|&input| input != phi.into());
            others.next().filter(|&first| others.all(|other| other == first))
        };
        while let Some((index, value)) = phis
            .iter()
            .enumerate()
            .rev()
            .find_map(|(index, &phi)| Some((index, only_value(self.f, phi)?)))
        {
            let phi = phis.remove(index);
            self.f.replace_all_uses(phi, value);
            self.f.erase(phi);
            result = if result == phi.into() { value } else { result };
        }
        let name = self.f.derived_name(region.load, "");
        self.f.clear_name(region.load);
        for phi in phis {
            self.f.set_name(phi, &name);
            self.f.set_location(phi, self.f.location(region.load).filter(|_| result == phi.into()));
        }
        result
    }
}
