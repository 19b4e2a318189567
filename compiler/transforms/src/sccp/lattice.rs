//! What the solver believes about a value. It only ever grows.

use litkit_ir::{Constant, Type};
use litkit_values::{Query, Range};

#[derive(Clone, Copy, PartialEq, Default)]
pub(super) enum State {
    /// Nothing has reached it, or only poison.
    #[default]
    Unknown,
    Undef,
    Constant(Constant),
    /// An integer, and whether it may be `undef` instead.
    Range(Range, bool),
    /// A pointer that is not null.
    NonNull,
    Anything,
}

impl State {
    pub(super) fn of_constant(q: &Query, constant: Constant) -> State {
        match () {
            _ if q.cx.is_poison(constant) => State::Unknown,
            _ if q.cx.is_undef_or_poison(constant) => State::Undef,
            _ => q
                .int(constant.into())
                .map_or(State::Constant(constant), |int| State::Range(int.into(), false)),
        }
    }

    pub(super) fn of_range(range: Range) -> State {
        match () {
            _ if range.is_empty() => State::Unknown,
            _ if range.is_full() => State::Anything,
            _ => State::Range(range, false),
        }
    }

    pub(super) fn constant(self, q: &Query, ty: Type) -> Option<Constant> {
        match self {
            State::Constant(constant) => Some(constant),
            State::Range(range, _) => Some(q.folder().int(ty, range.single()?)),
            _ => None,
        }
    }

    /// The values that an integer of this width can have. Each use of an `undef` may differ, so
    /// one that may be `undef` is narrowed only where that replaces it.
    pub(super) fn range(self, q: &Query, bits: u32) -> Range {
        match self {
            State::Range(range, may_be_undef) if !may_be_undef || range.single().is_some() => range,
            State::Constant(lanes) => q.range(lanes.into()),
            _ => Range::full(bits),
        }
    }

    pub(super) fn is_non_null(self, q: &Query) -> bool {
        match self {
            State::Constant(constant) => {
                q.ty(constant.into()).is_ptr() && q.is_non_zero(constant.into())
            }
            _ => self == State::NonNull,
        }
    }

    pub(super) fn join(self, other: State, q: &Query) -> State {
        use State::*;
        match (self, other) {
            _ if self == other => self,
            (Unknown, state) | (state, Unknown) => state,
            (Undef, Range(range, _)) | (Range(range, _), Undef) => Range(range, true),
            (Undef, Constant(constant)) | (Constant(constant), Undef) => Constant(constant),
            (Range(a, x), Range(b, y)) => Some(a.union(b))
                .filter(|both| !both.is_full())
                .map_or(Anything, |both| Range(both, x || y)),
            (Constant(lanes), other) | (other, Constant(lanes))
                if q.is_int(lanes.into()) && q.is_immediate(lanes.into()) && other != Anything =>
            {
                let bits = q.bits(lanes.into());
                State::of_range(q.range(lanes.into()).union(other.range(q, bits)))
            }
            _ if self.is_non_null(q) && other.is_non_null(q) => NonNull,
            _ => Anything,
        }
    }
}
