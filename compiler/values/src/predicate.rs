//! The algebra of predicates.

use crate::Int;
use litkit_ir::Predicate::{self, *};
use std::cmp::Ordering;

const EQUAL: u8 = 1;
const GREATER: u8 = 2;
const LESS: u8 = 4;
const UNORDERED: u8 = 8;

pub trait Comparison: Copy {
    /// The outcomes for which it holds: equal 1, greater 2, less 4, unordered 8.
    fn outcomes(self) -> u8;
    /// The predicate on integers for some outcomes, unless they are none or all.
    fn from_outcomes(outcomes: u8, signed: bool) -> Option<Predicate>;
    fn is_signed(self) -> bool;
    /// It holds exactly when this one does not.
    fn inverse(self) -> Predicate;
    /// The same comparison with its operands exchanged.
    fn swapped(self) -> Predicate;
    /// Whether `x` is negative when `x self constant` holds, if that is all that it tests.
    fn sign_test(self, constant: Int) -> Option<bool>;
    /// What this predicate says about another on the same operands.
    fn implies(self, other: Predicate) -> Option<bool>;

    fn is_equality(self) -> bool {
        matches!(self.outcomes(), EQUAL | 6)
    }

    fn is_unsigned(self) -> bool {
        !self.is_signed() && !self.is_equality()
    }

    fn accepts(self, ordering: Ordering) -> bool {
        self.outcomes() & [LESS, EQUAL, GREATER][(ordering as i8 + 1) as usize] != 0
    }

    fn accepts_equal(self) -> bool {
        self.outcomes() & EQUAL != 0
    }

    fn accepts_unordered(self) -> bool {
        self.outcomes() & UNORDERED != 0
    }

    /// `<` or `<=`.
    fn is_less(self) -> bool {
        self.outcomes() & (LESS | GREATER) == LESS
    }

    /// `>` or `>=`.
    fn is_greater(self) -> bool {
        self.outcomes() & (LESS | GREATER) == GREATER
    }

    /// For integers.
    fn with_sign(self, signed: bool) -> Predicate {
        Self::from_outcomes(self.outcomes(), signed).unwrap_or(Eq)
    }

    /// Exchanges `<` and `<=`, or `>` and `>=`, on integers.
    fn other_strictness(self) -> Predicate {
        Self::from_outcomes(self.outcomes() ^ EQUAL, self.is_signed()).unwrap_or(Eq)
    }

    /// Itself if `holds`, and otherwise its inverse.
    fn given(self, holds: bool) -> Predicate {
        if holds { self.inverse().inverse() } else { self.inverse() }
    }
}

impl Comparison for Predicate {
    #[inline]
    fn outcomes(self) -> u8 {
        match self {
            Eq => EQUAL,
            Ne => LESS | GREATER,
            Ugt | Sgt => GREATER,
            Uge | Sge => GREATER | EQUAL,
            Ult | Slt => LESS,
            Ule | Sle => LESS | EQUAL,
            float => float as u8,
        }
    }

    fn from_outcomes(outcomes: u8, signed: bool) -> Option<Predicate> {
        let table =
            if signed { [Eq, Sgt, Sge, Slt, Sle, Ne] } else { [Eq, Ugt, Uge, Ult, Ule, Ne] };
        table.get(usize::from(outcomes).checked_sub(1)?).copied()
    }

    #[inline]
    fn is_signed(self) -> bool {
        self >= Sgt
    }

    #[inline]
    fn inverse(self) -> Predicate {
        litkit_analysis::fold::inverse(self)
    }

    #[inline]
    fn swapped(self) -> Predicate {
        const SWAPPED: [Predicate; 26] = [
            False, Oeq, Olt, Ole, Ogt, Oge, One, Ord, Uno, Ueq, FUlt, FUle, FUgt, FUge, Une, True,
            Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge,
        ];
        SWAPPED[self as usize]
    }

    fn sign_test(self, constant: Int) -> Option<bool> {
        let is_test = match self {
            Slt | Sge => constant == 0,
            Sle | Sgt => constant == -1,
            Ugt | Ule => constant.is_signed_max(),
            Uge | Ult => constant.is_signed_min(),
            _ => false,
        };
        is_test.then_some(matches!(self, Slt | Sle | Ugt | Uge))
    }

    fn implies(self, other: Predicate) -> Option<bool> {
        let same_order =
            self.is_signed() == other.is_signed() || self.is_equality() || other.is_equality();
        match (self.outcomes(), other.outcomes()) {
            _ if !same_order => None,
            (own, others) if own & !others == 0 => Some(true),
            (own, others) if own & others == 0 => Some(false),
            _ => None,
        }
    }
}
