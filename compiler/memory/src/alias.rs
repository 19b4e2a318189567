//! Whether two locations overlap.

use crate::captures::{BlockOrder, Escapes, Order, escapes};
use crate::{Location, Size, linear};
use litkit_ir::{
    Attachments, Block, EntitySet, Global, Inst, MdKind, Metadata, Node, Opcode, Value,
};
use litkit_values::{Kind, Query, tbaa};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::cell::RefCell;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Alias {
    No,
    May,
    /// The second starts this many bytes after the first, and is not known to lie apart from it.
    At(i64),
}

/// The kinds of reasoning that `-aa-pipeline` can name.
#[derive(Clone)]
pub struct Methods {
    pub basic: bool,
    pub types: bool,
    pub scopes: bool,
    /// The variables whose address is never stored, passed or returned, if those are known.
    pub hidden: Option<Arc<EntitySet<Global>>>,
    pub order: Arc<BlockOrder>,
}

/// Answers for one function. It remembers where objects escape, so it serves a pass that adds no
/// new way for a pointer to do so, and no new path between blocks.
pub struct Aliasing {
    pub(crate) methods: Methods,
    escapes: RefCell<FxHashMap<Value, Option<Escapes>>>,
    types: RefCell<FxHashMap<(Node, Node), bool>>,
}

type Objects = SmallVec<[Value; 4]>;

impl Aliasing {
    pub fn new(methods: Methods) -> Aliasing {
        Aliasing { methods, escapes: RefCell::default(), types: RefCell::default() }
    }

    pub fn alias(&self, q: &Query, a: &Location, b: &Location) -> Alias {
        let by_address = match () {
            _ if a.base == b.base
                && a.offset == b.offset
                && a.size != Size::Anywhere
                && b.size != Size::Anywhere =>
            {
                Alias::At(0)
            }
            _ if self.is_hidden_from(q, a, b) || self.is_hidden_from(q, b, a) => Alias::No,
            _ if !self.methods.basic => Alias::May,
            _ if a.base == b.base => linear::at_distance(
                a.size,
                b.size,
                q.wrap_offset(q.ty(a.base), b.offset.wrapping_sub(a.offset)),
            ),
            _ if a.object == b.object => linear::compare(q, a, b).unwrap_or(Alias::May),
            _ if self.tags_differ(q, a.tags, b.tags) || self.are_in_different_objects(q, a, b) => {
                Alias::No
            }
            _ => return self.by_choices(q, a, b),
        };
        let is_empty = a.size == Size::Exact(0) || b.size == Size::Exact(0);
        if is_empty || by_address == Alias::May && self.tags_differ(q, a.tags, b.tags) {
            Alias::No
        } else {
            by_address
        }
    }

    pub fn may_alias(&self, q: &Query, a: &Location, b: &Location) -> bool {
        self.alias(q, a, b) != Alias::No
    }

    /// Whether the metadata of two accesses says that they are apart.
    pub(crate) fn tags_differ(&self, q: &Query, a: Attachments, b: Attachments) -> bool {
        if a == Attachments::EMPTY || b == Attachments::EMPTY {
            return false;
        }
        let both = |first, second| a.get(q.cx, first).zip(b.get(q.cx, second));
        let types_differ = |(a, b)| {
            a != b
                && !*self
                    .types
                    .borrow_mut()
                    .entry((a, b))
                    .or_insert_with(|| tbaa::may_alias(q.cx, a, b))
        };
        self.methods.types && both(MdKind::TBAA, MdKind::TBAA).is_some_and(types_differ)
            || self.methods.scopes
                && (both(MdKind::ALIAS_SCOPE, MdKind::NOALIAS)
                    .is_some_and(|(scopes, excluded)| excludes(q, scopes, excluded))
                    || both(MdKind::NOALIAS, MdKind::ALIAS_SCOPE)
                        .is_some_and(|(excluded, scopes)| excludes(q, scopes, excluded)))
    }

    /// A pointer that was passed, loaded or returned is not to a variable whose address never is.
    #[inline]
    fn is_hidden_from(&self, q: &Query, variable: &Location, other: &Location) -> bool {
        let Some(hidden) = &self.methods.hidden else { return false };
        let source = q.term(other.object);
        // Passes may put its address in a constant table, to look up which variable is accessed.
        let is_no_table = |memory: Value| {
            let variable = memory.as_global().and_then(|global| q.module[global].as_variable());
            memory.as_arg().is_some() || variable.is_some_and(|variable| !variable.constant)
        };
        variable.object.as_global().is_some_and(|global| hidden.contains(global))
            && match source.kind {
                Kind::Op(Opcode::Load) => is_no_table(q.underlying_object(source.args[0])),
                Kind::Op(Opcode::Call | Opcode::Invoke) => true,
                _ => other.object.as_arg().is_some(),
            }
    }

    /// A `select` of pointers is apart from what both of its arms are.
    fn by_choices(&self, q: &Query, a: &Location, b: &Location) -> Alias {
        let is_apart = |chosen: &Location, other: &Location| {
            let Some(select) = q.f.as_opcode(chosen.base, Opcode::Select) else { return false };
            q.f.operands(select)[1..].iter().all(|&arm| {
                let arm = Location::new(q, arm, chosen.size, chosen.tags);
                q.f.as_opcode(arm.base, Opcode::Select).is_none()
                    && !self.may_alias(
                        q,
                        &Location { offset: arm.offset.wrapping_add(chosen.offset), ..arm },
                        other,
                    )
            })
        };
        if is_apart(a, b) || is_apart(b, a) { Alias::No } else { Alias::May }
    }

    fn are_in_different_objects(&self, q: &Query, a: &Location, b: &Location) -> bool {
        let (these, those) = (objects(q, a.object), objects(q, b.object));
        // What a phi takes from an earlier iteration may have been read after an escape.
        let is_direct = these[..] == [a.object] && those[..] == [b.object];
        these.iter().all(|&x| {
            those.iter().all(|&y| {
                x != y
                    && (self.is_out_of_reach(q, x, y, b.size, is_direct)
                        || self.is_out_of_reach(q, y, x, a.size, is_direct))
            })
        })
    }

    /// Whether an access of this size through what is derived from `other` cannot touch `object`.
    fn is_out_of_reach(
        &self,
        q: &Query,
        object: Value,
        other: Value,
        size: Size,
        is_direct: bool,
    ) -> bool {
        if !q.is_identified_object(object) {
            return q.is_undef(object) || q.is_null(object) && !q.null_is_valid(q.ty(object));
        }
        let is_local = object.as_global().is_none();
        let comes_from_outside = || match q.term(other).kind {
            Kind::Op(Opcode::Load | Opcode::IntToPtr | Opcode::ExtractValue) => true,
            Kind::Op(Opcode::Call | Opcode::Invoke) => q.forwarded_pointer(other).is_none(),
            _ => false,
        };
        q.is_identified_object(other)
            || is_local && (other.as_arg().is_some() || other.as_constant().is_some())
            || is_local
                && comes_from_outside()
                && !self.has_escaped(q, object, other.as_inst().filter(|_| is_direct))
            || size
                .bytes()
                .zip(q.object_size(object))
                .is_some_and(|(accessed, size)| q.declared_align(object).round(size) < accessed)
    }

    /// Whether others may know the address of one of the function's own objects by the end of an
    /// instruction, or else at any time before the function returns.
    pub fn has_escaped(&self, q: &Query, object: Value, by: Option<Inst>) -> bool {
        self.any_escape(q, object, |escape| {
            q.f.opcode(escape) != Opcode::Ret
                && by.is_none_or(|by| by == escape || self.order(q).may_follow(q.f, escape, by))
        })
    }

    /// Whether others, the caller included, may ever know its address.
    pub fn ever_escapes(&self, q: &Query, object: Value) -> bool {
        self.any_escape(q, object, |_| true)
    }

    fn any_escape(&self, q: &Query, object: Value, counts: impl Fn(Inst) -> bool) -> bool {
        let mut known = self.escapes.borrow_mut();
        let found = known.entry(object).or_insert_with(|| escapes(q, object));
        found.as_ref().is_none_or(|found| found.iter().any(|&escape| counts(escape)))
    }

    /// After an object has been given the uses of another.
    pub fn forget(&self, object: Value) {
        self.escapes.borrow_mut().remove(&object);
    }

    fn order(&self, q: &Query) -> &Order {
        self.methods.order.of(q.f)
    }

    pub fn is_in_cycle(&self, q: &Query, block: Block) -> bool {
        self.order(q).is_in_cycle(block)
    }
}

/// The objects that a phi or a `select` may be derived from; itself if there are many.
pub(crate) fn objects(q: &Query, first: Value) -> Objects {
    let (mut seen, mut found, mut next): (SmallVec<[Value; 8]>, _, _) =
        (smallvec![first], Objects::new(), 0);
    while let Some(&value) = seen.get(next) {
        next += 1;
        let sources = match value.as_inst().map(|inst| (q.f.opcode(inst), q.f.operands(inst))) {
            Some((Opcode::Phi, sources) | (Opcode::Select, [_, sources @ ..])) => sources,
            _ => {
                found.push(value);
                continue;
            }
        };
        if seen.len() + sources.len() > 8 {
            return smallvec![first];
        }
        for source in sources.iter().map(|&source| q.underlying_object(source)) {
            seen.extend((!seen.contains(&source)).then_some(source));
        }
    }
    found
}

/// Whether, in some domain, all of an access's scopes are among those that another is apart from.
fn excludes(q: &Query, scopes: Node, excluded: Node) -> bool {
    let (scopes, excluded) = (q.cx.node(scopes), q.cx.node(excluded));
    let domain = |scope: Metadata| scope.as_node().map(|scope| q.cx.node(scope).operand(1));
    let is_excluded = |scope| excluded.operands().any(|other| other == scope);
    scopes.operands().any(|one| {
        is_excluded(one)
            && scopes.operands().all(|scope| domain(scope) != domain(one) || is_excluded(scope))
    })
}
