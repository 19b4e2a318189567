//! The metadata of inlined code: where it was inlined, what it does not alias, how often it runs.

use super::attributes::function_attrs;
use super::body::Inlining;
use crate::function_attrs::{captures_of, may_escape};
use crate::utils::calls::call_intrinsic;
use crate::utils::scopes::{ScopeCopies, append_to_list, self_referring};
use litkit_analysis::effects::{argument_has, may_read_memory, may_write_memory};
use litkit_ir::{
    Arg, Attr, Context, EntityRef, Field, Function, Inst, Intrinsic, MdKind, MemoryLocation,
    Metadata, ModRef, Module, Node, NodeKind, Opcode, Position, Record, Value,
};
use litkit_values::Query;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// Malformed metadata may have cycles; no real chain of inlined calls is this long.
const MAX_CHAIN: usize = 10_000;

/// A copy of a node with other values in some fields.
fn edited(
    cx: &'static Context,
    node: Node,
    is_distinct: bool,
    fields: &[(Field, Metadata)],
) -> Node {
    let node = cx.node(node);
    let mut row: SmallVec<[Metadata; 8]> = node.operands().collect();
    for &(field, value) in fields {
        node.kind
            .slot(field)
            .and_then(|slot| row.get_mut(slot))
            .into_iter()
            .for_each(|old| *old = value);
    }
    if is_distinct { cx.distinct_node(node.kind, &row) } else { cx.uniqued_node(node.kind, &row) }
}

/// Puts one more call at the end of chains of `inlinedAt`.
struct Relocator {
    cx: &'static Context,
    call: Node,
    /// The new form of each link, of each loop's id and of each `DIAssignID`.
    copies: FxHashMap<Node, Node>,
    locations: FxHashMap<Node, Node>,
}

impl Relocator {
    fn location(&mut self, location: Node) -> Node {
        if let Some(&known) = self.locations.get(&location) {
            return known;
        }
        let (cx, outer) = (self.cx, |&link: &Node| self.cx.node(link).node(Field::InlinedAt));
        let links = std::iter::successors(outer(&location), outer).take(MAX_CHAIN);
        let new: SmallVec<[Node; 4]> =
            links.take_while(|link| !self.copies.contains_key(link)).collect();
        let mut last = outer(new.last().unwrap_or(&location))
            .and_then(|known| self.copies.get(&known).copied())
            .unwrap_or(self.call);
        for &link in new.iter().rev() {
            last = edited(cx, link, true, &[(Field::InlinedAt, last.into())]);
            self.copies.insert(link, last);
        }
        *self.locations.entry(location).or_insert(edited(
            cx,
            location,
            false,
            &[(Field::InlinedAt, last.into())],
        ))
    }

    fn loop_id(&mut self, id: Node) -> Node {
        if let Some(&known) = self.copies.get(&id) {
            return known;
        }
        let cx = self.cx;
        let relocated = |hint: Metadata| {
            let location = hint.as_node().filter(|&node| cx.node(node).kind == NodeKind::Location);
            location.map_or(hint, |location| self.location(location).into())
        };
        let hints: Vec<_> = cx.node(id).operands().skip(1).map(relocated).collect();
        *self.copies.entry(id).or_insert(self_referring(cx, &hints))
    }

    fn assignment(&mut self, id: Node) -> Node {
        *self.copies.entry(id).or_insert_with(|| edited(self.cx, id, true, &[]))
    }
}

impl Inlining<'_> {
    pub(super) fn relocate(&mut self) {
        let (cx, Some(site)) = (self.f.cx, self.f.location(self.call)) else { return };
        let (blocks, f) = (self.new_blocks(), &mut *self.f);
        let plain = [(Field::AtomGroup, Metadata::NULL), (Field::AtomRank, Metadata::NULL)];
        let mut relocator = Relocator {
            cx,
            call: edited(cx, site, true, &plain),
            copies: FxHashMap::default(),
            locations: FxHashMap::default(),
        };
        let is_described =
            self.module[self.callee.global()].attachments.get(cx, MdKind::DBG).is_some();
        let is_flat =
            function_attrs(self.module, f.global()).string(cx, "no-inline-line-tables").is_some();
        for inst in blocks.into_iter().flat_map(|block| f.insts(block)).collect::<Vec<_>>() {
            match f.location(inst) {
                Some(own) if !is_flat => f.set_location(inst, Some(relocator.location(own))),
                _ if is_described && !is_flat || super::frame::has_fixed_size(f, inst) => {}
                _ => f.set_location(inst, Some(edited(cx, site, false, &plain))),
            }
            f.attachment(inst, MdKind::LOOP)
                .inspect(|&id| f.set_attachment(inst, MdKind::LOOP, Some(relocator.loop_id(id))));
            let id = f.attachment(inst, MdKind::DI_ASSIGN_ID);
            id.inspect(|&id| {
                f.set_attachment(inst, MdKind::DI_ASSIGN_ID, Some(relocator.assignment(id)))
            });
            if is_flat {
                f.erase_records(inst);
            }
            for record in SmallVec::<[_; 4]>::from_slice(f.records(inst)) {
                let old = *f.record(record);
                let (location, assign_id) = (
                    old.location.map(|own| relocator.location(own)),
                    old.assign_id.map(|id| relocator.assignment(id)),
                );
                f.set_record(record, Record { location, assign_id, ..old });
            }
        }
    }

    /// What the callee's scopes say holds within one call of it, so each copy needs its own.
    pub(super) fn renew_alias_scopes(&mut self) {
        let mut copies = ScopeCopies::of_all();
        self.pairs.iter().for_each(|&(_, copy)| copies.apply(self.module, self.f, copy));
    }

    /// What the call says of its accesses holds for each of those that take its place.
    pub(super) fn pass_on_metadata(&mut self) {
        for kind in [
            MdKind::MEM_PARALLEL_LOOP_ACCESS,
            MdKind::ACCESS_GROUP,
            MdKind::ALIAS_SCOPE,
            MdKind::NOALIAS,
        ] {
            let Some(list) = self.f.attachment(self.call, kind) else { continue };
            for &(_, copy) in &self.pairs {
                if touches_memory(self.module, self.f, copy) {
                    append_to_list(self.f, copy, kind, list);
                }
            }
        }
    }

    /// Keeps what `noalias` parameters promise, as one scope for each.
    pub(super) fn add_alias_scopes(&mut self) {
        let (module, callee, cx) = (self.module, self.callee, self.f.cx);
        let is_restricted = |arg: &Arg| {
            callee.is_used(*arg)
                && argument_has(module, self.f, self.call, arg.index(), Attr::NoAlias)
        };
        let args: Vec<_> = callee.args().filter(is_restricted).collect();
        if args.is_empty() {
            return;
        }
        let name = module.name(callee.global());
        let domain = self_referring(cx, &[cx.symbol(name).into()]);
        let mut scopes = Vec::new();
        for arg in args {
            let label = match callee.name(arg) {
                [] => [name, format!(": argument {}", arg.index()).as_bytes()].concat(),
                own => [name, b": %", own].concat(),
            };
            let scope = self_referring(cx, &[domain.into(), cx.symbol(label).into()]);
            let list = [cx.tuple(&[scope.into()]).into()];
            call_intrinsic(
                module,
                self.f,
                Position::Before(self.call),
                Intrinsic::NoaliasScopeDecl,
                &[],
                &list,
            );
            scopes.push((Value::from(arg), Metadata::from(scope), may_escape(module, callee, arg)));
        }
        for &(original, copy) in
            self.pairs.iter().filter(|pair| touches_memory(module, callee, pair.0))
        {
            let Some((objects, reaches_further)) = accessed_objects(module, callee, original)
            else {
                continue;
            };
            let is_own = |object: &Value| scopes.iter().any(|scope| scope.0 == *object);
            // What is loaded or returned by a call can be a parameter only once that has escaped.
            let is_opaque = reaches_further
                || objects
                    .iter()
                    .any(|o| o.as_inst().is_some_and(|i| callee.opcode(i) != Opcode::Alloca));
            let mut add = |kind, wanted: &dyn Fn(Value, bool) -> bool| {
                let list: Vec<_> = scopes
                    .iter()
                    .filter(|scope| wanted(scope.0, scope.2))
                    .map(|scope| scope.1)
                    .collect();
                if !list.is_empty() {
                    append_to_list(self.f, copy, kind, cx.tuple(&list));
                }
            };
            add(MdKind::NOALIAS, &|arg, escapes| !(objects.contains(&arg) || is_opaque && escapes));
            add(MdKind::ALIAS_SCOPE, &|arg, _| {
                !reaches_further && objects.iter().all(is_own) && objects.contains(&arg)
            });
        }
    }
}

fn touches_memory(module: &Module, f: &Function, inst: Inst) -> bool {
    may_read_memory(module, f, inst) || may_write_memory(module, f, inst)
}

/// The objects that an access's pointers lead into, and whether it may reach others too. `None` if
/// they cannot be told, or it reaches nothing that the program can.
fn accessed_objects(
    module: &Module,
    f: &Function,
    inst: Inst,
) -> Option<(SmallVec<[Value; 4]>, bool)> {
    const MAX_STEPS: usize = 32;
    let (cx, query, mut reaches_further) = (f.cx, Query::new(module, f), false);
    let mut pending: SmallVec<[Value; 4]> = match f.op(inst).call() {
        Some(call) => {
            let declared = f.direct_callee(inst).map(|callee| function_attrs(module, callee));
            let effects =
                call.attrs.function(cx).memory(cx) & declared.unwrap_or_default().memory(cx);
            let beyond = |location| effects.with(location, ModRef::None).overall() != ModRef::None;
            reaches_further = beyond(MemoryLocation::Argument) || f.bundles(inst).next().is_some();
            beyond(MemoryLocation::Inaccessible).then_some(())?;
            f.call_args(inst).iter().copied().filter(|&arg| cx.scalar(f.ty(arg)).is_ptr()).collect()
        }
        None => [*f.operands(inst).get(usize::from(f.opcode(inst) == Opcode::Store))?]
            .into_iter()
            .collect(),
    };
    let (mut objects, mut seen) = (SmallVec::new(), FxHashSet::default());
    while let Some(object) = pending.pop().map(|pointer| query.underlying_object(pointer)) {
        match object.as_inst().map(|inst| (f.opcode(inst), f.operands(inst))) {
            _ if !seen.insert(object) => {}
            _ if seen.len() > MAX_STEPS || !f.ty(object).is_ptr() => return None,
            Some((Opcode::Phi, arms) | (Opcode::Select, [_, arms @ ..])) => {
                pending.extend_from_slice(arms)
            }
            None if object
                .as_constant()
                .is_some_and(|c| cx.is_zero(c) || cx.is_undef_or_poison(c)) => {}
            Some((Opcode::Call | Opcode::Invoke, _))
                if object.as_inst().is_some_and(|call| returns_argument(module, f, call)) =>
            {
                return None;
            }
            None
            | Some((
                Opcode::Alloca | Opcode::Load | Opcode::Call | Opcode::Invoke | Opcode::IntToPtr,
                _,
            )) => objects.push(object),
            _ => return None,
        }
    }
    Some((objects, reaches_further))
}

/// Whether a call may return a pointer that it is given, without that counting as an escape.
fn returns_argument(module: &Module, f: &Function, call: Inst) -> bool {
    let returns = |index| captures_of(module, f, call, index).is_none_or(|c| c.result != c.other);
    module.called_intrinsic(f, call).is_some() || (0..f.call_args(call).len()).any(returns)
}
