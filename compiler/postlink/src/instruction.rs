//! What a rewriter must know of a word: whether it depends on where it is, and where control goes.

use litkit_aarch64::{Cond, Inst, Op, Reg};

pub(crate) const PAGE: u64 = 4096;

#[derive(Clone, Copy)]
pub(crate) struct Instruction {
    pub word: u32,
    pub kind: Kind,
    /// Its row, unless it is plain, data or unknown.
    pub op: Op,
    /// It is an `adr` after a `nop`, which the linker has made of `adrp` and `add`.
    pub was_pair: bool,
    /// The address that it refers to, for the kinds that have one.
    pub target: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Kind {
    /// It does the same at any address, whether or not the table has a row for it.
    Plain,
    Nop,
    Data,
    Call,
    IndirectCall,
    Jump,
    /// A conditional jump.
    Branch,
    IndirectJump,
    Return,
    Trap,
    /// `adr`
    Address,
    /// `adrp` of something that does not move.
    Page,
    /// `adrp` and `add` of the two parts of an address in code.
    CodePage,
    CodeLow,
    /// A load from a nearby address.
    Literal,
    /// It may branch or depend on its address, and the table has no row for it.
    Unknown,
}

pub(crate) fn page(address: u64) -> u64 {
    address & !(PAGE - 1)
}

/// The word of an instruction that is made here, and so is known to have one.
pub(crate) fn word(inst: Inst) -> u32 {
    inst.encode().expect("the operands fit the instruction")
}

/// The rows of the encoding class that a word is in, or `None` if nothing in that class matters.
fn candidates(word: u32) -> Option<&'static [(Op, Kind)]> {
    use Kind::{Address, Branch, Call, IndirectCall, IndirectJump, Jump, Literal, Page, Return};
    use Op::*;
    Some(match (word >> 24) as u8 {
        top if top & 0x1f == 0x10 => &[(Adrp, Page), (Adr, Address)],
        top if top & 0x3b == 0x18 => &[
            (LdrLiteralX, Literal),
            (LdrLiteralW, Literal),
            (LdrLiteralSigned, Literal),
            (LdrLiteralD, Literal),
            (LdrLiteralS, Literal),
            (LdrLiteralQ, Literal),
        ],
        top if top & 0x7c == 0x14 => &[(Bl, Call), (B, Jump)],
        top if top & 0x7e == 0x34 => &[(Cbnz, Branch), (Cbz, Branch)],
        top if top & 0x7e == 0x36 => &[(Tbnz, Branch), (Tbz, Branch)],
        0x54 => &[(BCond, Branch)],
        0xd4 | 0xd5 | 0x00 => return None,
        0xd6 => &[
            (Ret, Return),
            (Blr, IndirectCall),
            (Br, IndirectJump),
            (Retaa, Return),
            (Retab, Return),
        ],
        // The other branches, and the authentication of a return address by where it was signed.
        top if top & 0x1c == 0x14 || word >> 23 == 0x1e7 => &[],
        _ => return None,
    })
}

impl Instruction {
    pub(crate) fn data(word: u32) -> Self {
        Instruction { word, kind: Kind::Data, op: Op::Udf, was_pair: false, target: 0 }
    }

    pub(crate) fn decode(word: u32, address: u64) -> Self {
        let simple = |kind| Instruction { kind, ..Instruction::data(word) };
        let Some(rows) = candidates(word) else {
            let is = |op: Op| op.decode(word).is_some();
            return simple(match word >> 24 {
                0xd5 if is(Op::Nop) => Kind::Nop,
                0xd4 | 0x00 if is(Op::Brk) || is(Op::Hlt) || is(Op::Udf) => Kind::Trap,
                _ => Kind::Plain,
            });
        };
        let found = rows.iter().find_map(|&(op, kind)| {
            let target = match kind {
                Kind::Return | Kind::IndirectCall | Kind::IndirectJump => {
                    op.decode(word).map(|_| 0)?
                }
                Kind::Page => page(address).wrapping_add_signed(op.distance(word)?),
                _ => address.wrapping_add_signed(op.distance(word)?),
            };
            // Its longer form would need the register to hold an address.
            if matches!(kind, Kind::Address | Kind::Literal) && word & 31 == 31 {
                return None;
            }
            let is_always = op == Op::BCond && word & 0xe == Cond::Al as u32;
            Some(Instruction { op, target, ..simple(if is_always { Kind::Jump } else { kind }) })
        });
        found.unwrap_or(simple(Kind::Unknown))
    }

    /// With its operands, and zero for a distance.
    pub(crate) fn inst(&self) -> Option<Inst> {
        match self.kind {
            Kind::Data | Kind::Unknown => None,
            Kind::Plain | Kind::Nop | Kind::Trap => litkit_aarch64::decode(self.word),
            _ => self.op.decode(self.op.with_distance(self.word, 0).unwrap_or(self.word)),
        }
    }

    /// Its first operand.
    pub(crate) fn register(&self) -> Reg {
        self.inst().and_then(|inst| inst.reg(0)).unwrap_or(Reg::ZR)
    }

    pub(crate) fn is_call(&self) -> bool {
        matches!(self.kind, Kind::Call | Kind::IndirectCall)
    }

    pub(crate) fn is_padding(&self) -> bool {
        matches!(self.kind, Kind::Nop | Kind::Trap)
    }

    pub(crate) fn ends_block(&self) -> bool {
        matches!(self.kind, Kind::Jump | Kind::Branch | Kind::IndirectJump | Kind::Return)
    }

    /// Whether an indirect call may land on it.
    pub(crate) fn is_landing(&self) -> bool {
        let landings = [Op::BtiC, Op::BtiJ, Op::BtiJc, Op::Paciasp, Op::Pacibsp];
        landings.iter().any(|op| op.decode(self.word).is_some())
    }
}
