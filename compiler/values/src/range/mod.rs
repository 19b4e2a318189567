//! Intervals of integers, which may wrap around.

mod arithmetic;

use crate::{Comparison, Int, Known};
use litkit_ir::{Context, Node, Predicate};

/// The numbers from `first` up to `last`, both included.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Range {
    first: Int,
    last: Int,
    is_empty: bool,
}

impl From<Int> for Range {
    fn from(value: Int) -> Range {
        Range { first: value, last: value, is_empty: false }
    }
}

/// As a set.
impl Range {
    pub fn new(first: Int, last: Int) -> Range {
        if last + 1 == first {
            Range::full(first.bits())
        } else {
            Range { first, last, is_empty: false }
        }
    }

    pub fn full(bits: u32) -> Range {
        Range { first: Int::zero(bits), last: Int::ones(bits), is_empty: false }
    }

    pub fn empty(bits: u32) -> Range {
        Range { is_empty: true, ..Range::full(bits) }
    }

    /// The intervals of a `!range` node.
    pub fn listed(cx: &'static Context, node: Node) -> impl Iterator<Item = Range> {
        let node = cx.node(node);
        let bound = move |index| Int::from_ap(&cx.as_int(node.operand(index).as_constant()?)?);
        (0..node.len() / 2)
            .filter_map(move |pair| Some(Range::new(bound(2 * pair)?, bound(2 * pair + 1)? - 1)))
    }

    pub fn bits(self) -> u32 {
        self.first.bits()
    }

    pub fn first(self) -> Int {
        self.first
    }

    pub fn last(self) -> Int {
        self.last
    }

    /// One less than how many it has, unless it is empty.
    pub fn span(self) -> u128 {
        (self.last - self.first).unsigned()
    }

    pub fn is_empty(self) -> bool {
        self.is_empty
    }

    pub fn is_full(self) -> bool {
        !self.is_empty && self.last + 1 == self.first
    }

    pub fn single(self) -> Option<Int> {
        (self.first == self.last).then_some(self.first)
    }

    pub fn contains(self, value: Int) -> bool {
        !self.is_empty && (value - self.first).unsigned() <= self.span()
    }

    pub fn covers(self, other: Range) -> bool {
        other.intersect(self.inverse()).is_empty
    }

    fn wraps(self, signed: bool) -> bool {
        self.last.is_less(self.first, signed)
    }

    pub fn min(self, signed: bool) -> Int {
        if self.wraps(signed) { Int::extreme(self.bits(), signed, false) } else { self.first }
    }

    pub fn max(self, signed: bool) -> Int {
        if self.wraps(signed) { Int::extreme(self.bits(), signed, true) } else { self.last }
    }

    pub fn is_non_negative(self) -> bool {
        !self.min(true).is_negative()
    }

    pub fn is_negative(self) -> bool {
        self.max(true).is_negative()
    }

    pub fn inverse(self) -> Range {
        match () {
            _ if self.is_empty => Range::full(self.bits()),
            _ if self.is_full() => Range::empty(self.bits()),
            _ => Range::new(self.last + 1, self.first - 1),
        }
    }

    pub fn offset(self, by: Int) -> Range {
        if self.is_empty { self } else { Range::new(self.first + by, self.last + by) }
    }

    /// The intersection, which may fall in two.
    fn common(self, other: Range) -> (Range, Option<Range>) {
        if self.is_empty || other.is_full() {
            return (self, None);
        }
        if other.is_empty || self.is_full() {
            return (other, None);
        }
        let from = |start: Int| {
            let nearer = (self.last - start).lesser(other.last - start, false);
            Range::new(start, start + nearer)
        };
        match (other.contains(self.first), self.contains(other.first)) {
            (true, true) if self.first != other.first => {
                (from(self.first), Some(from(other.first)))
            }
            (true, _) => (from(self.first), None),
            (_, true) => (from(other.first), None),
            _ => (Range::empty(self.bits()), None),
        }
    }

    pub fn exact_intersection(self, other: Range) -> Option<Range> {
        let (one, another) = self.common(other);
        another.is_none().then_some(one)
    }

    pub fn exact_union(self, other: Range) -> Option<Range> {
        self.inverse().exact_intersection(other.inverse()).map(Range::inverse)
    }

    /// The smallest range that has the intersection.
    pub fn intersect(self, other: Range) -> Range {
        self.exact_intersection(other).unwrap_or(if self.span() < other.span() {
            self
        } else {
            other
        })
    }

    /// The smallest range that has both.
    pub fn union(self, other: Range) -> Range {
        match self.inverse().common(other.inverse()) {
            (gap, Some(other_gap)) if other_gap.span() > gap.span() => other_gap.inverse(),
            (gap, _) => gap.inverse(),
        }
    }

    pub fn known(self) -> Known {
        let (least, most) = (self.min(false), self.max(false));
        let common = Int::high(self.bits(), (least ^ most).leading_zeros());
        Known::from(least).map(|mask| mask & common)
    }
}

/// Comparisons.
impl Range {
    /// The numbers `x` for which `x predicate y` holds for some `y` of `other`.
    pub fn allowed(predicate: Predicate, other: impl Into<Range>) -> Range {
        let other = other.into();
        let (bits, signed) = (other.bits(), predicate.is_signed());
        let [least, most] = [false, true].map(|greatest| Int::extreme(bits, signed, greatest));
        match (predicate.is_less(), predicate.accepts_equal()) {
            _ if other.is_empty || predicate == Predicate::Eq => other,
            _ if predicate == Predicate::Ne => {
                other.single().map_or(Range::full(bits), |_| other.inverse())
            }
            (true, true) => Range::new(least, other.max(signed)),
            (true, false) => Range::new(other.max(signed), most).inverse(),
            (false, true) => Range::new(other.min(signed), most),
            (false, false) => Range::new(least, other.min(signed)).inverse(),
        }
    }

    /// The result of a comparison, if it is the same for all their numbers.
    pub fn compare(self, predicate: Predicate, other: Range) -> Option<bool> {
        let never = |predicate| self.intersect(Range::allowed(predicate, other)).is_empty;
        match () {
            _ if self.is_empty || other.is_empty => None,
            _ if never(predicate) => Some(false),
            _ => never(predicate.inverse()).then_some(true),
        }
    }

    /// `x` is in the range exactly when `x + offset predicate constant`: those three, the offset
    /// last. It must be neither empty nor full.
    pub fn as_comparison(self) -> (Predicate, Int, Int) {
        let (first, end, zero) = (self.first, self.last + 1, Int::zero(self.bits()));
        match () {
            _ if first == self.last => (Predicate::Eq, first, zero),
            _ if end + 1 == first => (Predicate::Ne, end, zero),
            _ if first.is_signed_min() => (Predicate::Slt, end, zero),
            _ if first == 0 => (Predicate::Ult, end, zero),
            _ if end.is_signed_min() => (Predicate::Sgt, first - 1, zero),
            _ if end == 0 => (Predicate::Ugt, first - 1, zero),
            _ => (Predicate::Ult, end - first, -first),
        }
    }
}
