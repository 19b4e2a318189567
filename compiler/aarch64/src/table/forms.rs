//! The lists of operands, and the sets of sizes, that rows share.

use super::Form;
use crate::Size;
use crate::field::Field::{self, *};
use crate::field::Style::{self, *};
use crate::field::View::{self, *};
use crate::size::{Coding, Sizes};

const fn reg(view: View, at: u8, reads: bool, writes: bool) -> Field {
    Field::Reg { at, view, reads, writes }
}

/// The result.
const fn d(view: View) -> Field {
    reg(view, 0, false, true)
}

/// A result that is also read.
const fn dd(view: View) -> Field {
    reg(view, 0, true, true)
}

/// A source in the place of the result.
const fn t(view: View) -> Field {
    reg(view, 0, true, false)
}

const fn n(view: View) -> Field {
    reg(view, 5, true, false)
}

const fn a(view: View) -> Field {
    reg(view, 10, true, false)
}

const fn m(view: View) -> Field {
    reg(view, 16, true, false)
}

const fn number(at: u8, bits: u8, style: Style) -> Field {
    Unsigned { at, bits, style }
}

const R: View = General;
const V: View = Vector;
const F: View = Scalar;
const BASE: Field = n(Base);
const MOVING_BASE: Field = reg(Base, 5, true, true);
const CONDITION: Field = number(12, 4, Cond);
const FLAGS: Field = number(0, 4, Decimal);
const STATUS: Field = reg(W, 16, false, true);
const CAS_ORDERING: Field = Ordering { acquire: 22, release: 15 };

macro_rules! forms {
    ($($name:ident $text:literal [$($field:expr),*];)*) => {
        $(pub(super) const $name: Form = Form::new($text, &[$($field),*]);)*
    };
}

forms! {
    NONE "" [];
    ADD_IMM "$0, $1, $2" [d(GeneralOrSp), n(GeneralOrSp), Arithmetic];
    ADDS_IMM "$0, $1, $2" [d(R), n(GeneralOrSp), Arithmetic];
    ADD_REG "$0, $1, $2$3" [d(R), n(R), m(R), Shift { rotates: false }];
    ADD_EXT "$0, $1, $2$3" [d(GeneralOrSp), n(GeneralOrSp), m(Extended), Extend];
    ADDS_EXT "$0, $1, $2$3" [d(R), n(GeneralOrSp), m(Extended), Extend];
    AND_IMM "$0, $1, $2" [d(GeneralOrSp), n(R), Logical];
    ANDS_IMM "$0, $1, $2" [d(R), n(R), Logical];
    AND_REG "$0, $1, $2$3" [d(R), n(R), m(R), Shift { rotates: true }];
    MOVE_HALF "$0, $1$2" [d(R), number(5, 16, Decimal), HalfShift];
    KEEP_HALF "$0, $1$2" [dd(R), number(5, 16, Decimal), HalfShift];
    ADR "$0, $1" [d(X), Split { scale: 0 }];
    ADRP "$0, $1" [d(X), Split { scale: 12 }];
    BIT_FIELD "$0, $1, $2, $3" [d(R), n(R), BitNumber { at: 16 }, BitNumber { at: 10 }];
    BIT_INSERT "$0, $1, $2, $3" [dd(R), n(R), BitNumber { at: 16 }, BitNumber { at: 10 }];
    EXTRACT "$0, $1, $2, $3" [d(R), n(R), m(R), BitNumber { at: 10 }];
    R2 "$0, $1" [d(R), n(R)];
    R3 "$0, $1, $2" [d(R), n(R), m(R)];
    R4 "$0, $1, $2, $3" [d(R), n(R), m(R), a(R)];
    R4_LONG "$0, $1, $2, $3" [d(X), n(W), m(W), a(X)];
    CHECKSUM "$0, $1, $2" [d(W), n(W), m(R)];
    SELECT "$0, $1, $2, $3" [d(R), n(R), m(R), CONDITION];
    COMPARE_IF "$0, $1, $2, $3" [n(R), m(R), FLAGS, CONDITION];
    COMPARE_IMM_IF "$0, $1, $2, $3" [n(R), number(16, 5, Decimal), FLAGS, CONDITION];

    LITERAL "$0, $1" [d(R), Target { at: 5, bits: 19 }];
    LITERAL_FP "$0, $1" [d(F), Target { at: 5, bits: 19 }];
    JUMP "$0" [Target { at: 0, bits: 26 }];
    JUMP_IF "$1" [number(0, 4, Cond), Target { at: 5, bits: 19 }];
    JUMP_IF_ZERO "$0, $1" [t(R), Target { at: 5, bits: 19 }];
    JUMP_IF_BIT "$0, $1, $2" [t(R), TestedBit, Target { at: 5, bits: 14 }];
    JUMP_TO "$0" [n(X)];
    TRAP "$0" [number(5, 16, Hexadecimal)];
    UNDEFINED "$0" [number(0, 16, Decimal)];
    HINT "$0" [number(5, 7, Decimal)];
    BARRIER "$0" [number(8, 4, Barrier)];
    READ_SYSTEM "$0, $1" [d(X), number(5, 15, SystemRegister)];
    WRITE_SYSTEM "$0, $1" [number(5, 15, SystemRegister), t(X)];

    PREFETCH "$0, [$1$2]" [number(0, 5, Prefetch), BASE, ScaledOffset];
    LOAD_BASE "$0, [$1]" [d(R), BASE];
    STORE_BASE "$0, [$1]" [t(R), BASE];
    STORE_EXCLUSIVE "$0, $1, [$2]" [STATUS, t(R), BASE];
    LOAD_EXCLUSIVE_PAIR "$0, $1, [$2]" [d(R), reg(R, 10, false, true), BASE];
    STORE_EXCLUSIVE_PAIR "$0, $1, $2, [$3]" [STATUS, t(R), a(R), BASE];
    ATOMIC "$1, $0, [$2]" [d(R), m(R), BASE, Ordering { acquire: 23, release: 22 }];
    CAS "$0, $1, [$2]" [reg(R, 16, true, true), t(R), BASE, CAS_ORDERING];
    CAS_PAIR "$0, $1, [$2]" [reg(EvenPair, 16, true, true), t(EvenPair), BASE, CAS_ORDERING];

    F2 "$0, $1" [d(F), n(F)];
    F3 "$0, $1, $2" [d(F), n(F), m(F)];
    F4 "$0, $1, $2, $3" [d(F), n(F), m(F), a(F)];
    F_COMPARE "$0, $1" [n(F), m(F)];
    F_COMPARE_ZERO "$0, #0.0" [n(F)];
    F_COMPARE_IF "$0, $1, $2, $3" [n(F), m(F), FLAGS, CONDITION];
    F_SELECT "$0, $1, $2, $3" [d(F), n(F), m(F), CONDITION];
    F_IMM "$0, $1" [d(F), number(13, 8, Float)];
    F_TO_H "$0, $1" [d(Fixed(Size::H)), n(F)];
    F_TO_S "$0, $1" [d(Fixed(Size::S)), n(F)];
    F_TO_D "$0, $1" [d(Fixed(Size::D)), n(F)];
    F_TO_R "$0, $1" [d(R), n(F)];
    F_TO_W "$0, $1" [d(W), n(F)];
    F_TO_X "$0, $1" [d(X), n(F)];
    R_TO_F "$0, $1" [d(F), n(R)];
    W_TO_F "$0, $1" [d(F), n(W)];
    X_TO_F "$0, $1" [d(F), n(X)];

    V2 "$0, $1" [d(V), n(V)];
    V2_INTO "$0, $1" [dd(V), n(V)];
    V3 "$0, $1, $2" [d(V), n(V), m(V)];
    V3_INTO "$0, $1, $2" [dd(V), n(V), m(V)];
    V_ZERO "$0, $1, #0" [d(V), n(V)];
    V_NARROW "$0, $1" [d(V), n(WideVector)];
    V_WIDEN "$0, $1" [d(WideVector), n(V)];
    V_PAIRWISE "$0, $1" [d(Pairwise), n(V)];
    V_ACROSS "$0, $1" [d(F), n(V)];
    V_ACROSS_LONG "$0, $1" [d(WideScalar), n(V)];
    V_LONG "$0, $1, $2" [d(WideVector), n(V), m(V)];
    V_LONG_INTO "$0, $1, $2" [dd(WideVector), n(V), m(V)];
    V_HIGH "$0, $1, $2" [d(V), n(WideVector), m(WideVector)];
    V_CARRYLESS "$0, $1, $2" [d(Sole(Q)), n(Sole(D)), m(Sole(D))];
    SHA1 "$0, $1, $2" [dd(Fixed(Q)), n(F), m(V)];
    SHA256 "$0, $1, $2" [dd(Fixed(Q)), n(Fixed(Q)), m(V)];
    V_WIDE "$0, $1, $2" [d(WideVector), n(WideVector), m(V)];
    V_LEFT "$0, $1, $2" [d(V), n(V), LeftShift];
    V_LEFT_INTO "$0, $1, $2" [dd(V), n(V), LeftShift];
    V_LEFT_LONG "$0, $1, $2" [d(WideVector), n(V), LeftShift];
    V_RIGHT "$0, $1, $2" [d(V), n(V), RightShift];
    V_RIGHT_INTO "$0, $1, $2" [dd(V), n(V), RightShift];
    V_RIGHT_NARROW "$0, $1, $2" [d(V), n(WideVector), RightShift];
    V_FROM_LANE "$0, $1[$2]" [d(V), n(Element), Lane];
    V_FROM_R "$0, $1" [d(V), n(R), Lane];
    R_FROM_LANE "$0, $1[$2]" [d(R), n(Element), Lane];
    W_FROM_LANE "$0, $1[$2]" [d(W), n(Element), Lane];
    F_FROM_LANE "$0, $1[$2]" [d(F), n(Element), Lane];
    LANE_FROM_R "$0[$2], $1" [dd(Element), n(R), Lane];
    LANE_FROM_LANE "$0[$2], $1[$3]" [dd(Element), n(Element), Lane, SourceLane];
    V_EXTRACT "$0, $1, $2, $3" [d(V), n(V), m(V), ByteIndex];
    V_TABLE "$0, $1, $2" [d(V), n(Table), m(V)];
    V_TABLE_INTO "$0, $1, $2" [dd(V), n(Table), m(V)];
    V_BYTE "$0, $1" [d(V), VectorByte(Decimal)];
    V_SHIFTED_BYTE "$0, $1$2" [d(V), VectorByte(Decimal), ByteShift];
    V_BYTE_MASK "$0, $1" [d(V), VectorByte(ByteMask)];
    V_FLOAT "$0, $1" [d(V), VectorByte(Float)];

    DEFINE "$0" [d(X)];
    DEFINE_AS "$0, $1" [d(X), Any];
    DEFINE_FP_AS "$0, $1" [d(F), Any];
    CONSTANT "$0, $1, $2, $3" [d(R), Any, Any, Any];
    CALL "$0" [n(X)];
    NUMBERED "$0" [Any];
    TABLE_JUMP "$0, $1, $2" [n(X), m(X), Any];
}

/// The five forms of a load or store, in the order of `Addressing`.
macro_rules! accesses {
    ($($name:ident $data:expr;)*) => {$(
        pub(super) const $name: [Form; 5] = [
            Form::new("$0, [$1$2]", &[$data, BASE, ScaledOffset]),
            Form::new("$0, [$1$2]", &[$data, BASE, UnscaledOffset]),
            Form::new("$0, [$1, $2$3]", &[$data, BASE, m(Extended), IndexExtend]),
            Form::new("$0, [$1$2]!", &[$data, MOVING_BASE, UnscaledOffset]),
            Form::new("$0, [$1]$2", &[$data, MOVING_BASE, UnscaledOffset]),
        ];
    )*};
}

accesses! { LOAD d(R); LOAD_W d(W); LOAD_X d(X); STORE t(R); LOAD_FP d(F); STORE_FP t(F); }

/// With an offset, and with a base that moves before and after.
macro_rules! pairs {
    ($($name:ident $view:ident $stores:literal;)*) => {$(
        pub(super) const $name: [Form; 3] = {
            const ONE: Field = reg($view, 0, $stores, !$stores);
            const TWO: Field = reg($view, 10, $stores, !$stores);
            [
                Form::new("$0, $1, [$2$3]", &[ONE, TWO, BASE, PairOffset]),
                Form::new("$0, $1, [$2$3]!", &[ONE, TWO, MOVING_BASE, PairOffset]),
                Form::new("$0, $1, [$2]$3", &[ONE, TWO, MOVING_BASE, PairOffset]),
            ]
        };
    )*};
}

pairs! { LOAD_PAIR R false; LOAD_PAIR_X X false; STORE_PAIR R true; LOAD_PAIR_FP F false; STORE_PAIR_FP F true; }

macro_rules! lists {
    ($($name:ident $role:ident;)*) => {$(
        pub(super) const $name: [Form; 4] = [
            Form::new("$0, [$1]", &[$role(List(1)), BASE]),
            Form::new("$0, [$1]", &[$role(List(2)), BASE]),
            Form::new("$0, [$1]", &[$role(List(3)), BASE]),
            Form::new("$0, [$1]", &[$role(List(4)), BASE]),
        ];
    )*};
}

lists! { LOAD_LIST d; STORE_LIST t; }

const B: Size = Size::B;
const H: Size = Size::H;
const S: Size = Size::S;
const D: Size = Size::D;
const Q: Size = Size::Q;
const B8: Size = B.vector(false);
const B16: Size = B.vector(true);
const H4: Size = H.vector(false);
const H8: Size = H.vector(true);
const S2: Size = S.vector(false);
const S4: Size = S.vector(true);
const D2: Size = D.vector(true);

macro_rules! sizes {
    ($($name:ident $coding:ident $(($detail:expr))? [$($size:ident)*];)*) => {
        $(pub(super) const $name: Sizes = Sizes::new(Coding::$coding $(($detail))?, &[$($size),*]);)*
    };
}

sizes! {
    ONLY_X Implied [D];
    ONLY_W Implied [S];
    ONLY_Q Implied [Q];
    ONLY_16B Implied [B16];
    ONLY_2S Implied [S2];
    ONLY_4S Implied [S4];
    ONLY_2D Implied [D2];
    W_OR_X Implied [S D];
    SCALARS Implied [B H S D Q];
    ELEMENTS Implied [B H S D];
    NARROW_ELEMENTS Implied [B H];
    TO_GENERAL LaneToGeneral [B H S D];
    WIDTH Width [S D];
    WIDTH_N WidthTwice [S D];
    FLOAT FloatType [H S D];
    NOT_H FloatType [S D];
    NOT_S FloatType [H D];
    NOT_D FloatType [H S];
    ACCESS Access [B H S D];
    ACCESS_BH Access [B H];
    ACCESS_BHW Access [B H S];
    ACCESS_FP Access [B H S D Q];
    PAIR_FP FloatPair [S D Q];
    BYTES Length [B8 B16];
    WORDS Length [S2 S4];
    HALVES_WORDS Length [H4 H8 S2 S4];
    ANY_LANES Length [B8 B16 H4 H8 S2 S4 D2];
    WIDE_LANES Length [S2 S4 D2];
    LONG_SHIFT Length [B8 B16 H4 H8 S2 S4];
    NARROW_SHIFT Length [B8 H4 S2];
    LANES Lanes(22) [B8 B16 H4 H8 S2 S4 D2];
    BHS Lanes(22) [B8 B16 H4 H8 S2 S4];
    BH Lanes(22) [B8 B16 H4 H8];
    HS Lanes(22) [H4 H8 S2 S4];
    NARROW Lanes(22) [B8 H4 S2];
    ACROSS Lanes(22) [B8 B16 H4 H8 S4];
    LIST Lanes(10) [B8 B16 H4 H8 S2 S4 D2];
    FLOATS FloatLanes(D) [S2 S4 D2];
    LONG_FLOATS FloatLanes(S) [H4 H8 S2 S4];
    NARROW_FLOATS FloatLanes(S) [H4 S2];
}
