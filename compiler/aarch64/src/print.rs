//! An instruction as LLVM writes it.

use crate::aliases::{ALIASES, Piece, WITH_ZERO, pieces, size_suffix};
use crate::field::{Field, Style, View};
use crate::immediate::{byte_mask_value, float_bits, logical_value};
use crate::operand::SYSTEM_REGISTERS;
use crate::{Cond, Extend, Inst, Op, Operand, OperandKind, Reg, Shift, Size, system_register};
use std::io::Write;

/// Appends a label, an address or a slot.
pub type Names<'a> = &'a dyn Fn(Operand, &mut Vec<u8>);

pub(crate) const BARRIERS: [&str; 16] = [
    "#0", "oshld", "oshst", "osh", "#4", "nshld", "nshst", "nsh", "#8", "ishld", "ishst", "ish",
    "#12", "ld", "st", "sy",
];
pub(crate) const ORDERINGS: [&str; 4] = ["", "a", "l", "al"];

impl Inst {
    /// The mnemonic, a tab and the operands.
    pub fn print(&self, names: Names, out: &mut Vec<u8>) {
        let mut printer = Printer { inst: self, names, out };
        let is_zero = |&position: &usize| self.reg(position) == Some(Reg::ZR);
        if let Some((_, _, text)) =
            WITH_ZERO.iter().find(|(op, zeros, _)| *op == self.op && zeros.iter().all(is_zero))
        {
            return printer.template(text, None);
        }
        let mut aliases = ALIASES.iter().filter(|alias| alias.op == self.op);
        if let Some((text, shown)) =
            aliases.find_map(|alias| Some((alias.text, (alias.shown)(self)?)))
        {
            return printer.template(text, Some(shown));
        }
        let row = self.op.row();
        for piece in pieces(row.mnemonic, false) {
            match piece {
                Piece::Literal(byte) if let Some(suffix) = size_suffix(byte, self.size) => {
                    printer.text(suffix)
                }
                piece => printer.piece(piece, [0, 0]),
            }
        }
        if !row.form.text.is_empty() {
            printer.text("\t");
            printer.template(row.form.text, None);
        }
    }

    /// How the operand at a position is written, if it is a register: its letter, and the
    /// number (0 for one element) and the size of its lanes.
    pub(crate) fn spelling(&self, view: View) -> (u8, Option<(u32, Size)>) {
        let size = self.size;
        let vector =
            |size: Size| (b'v', Some((if size.is_vector() { size.lanes() } else { 0 }, size)));
        let general = |is_x| (if is_x { b'x' } else { b'w' }, None);
        match view {
            View::General | View::GeneralOrSp | View::EvenPair => general(size.lane() == Size::X),
            View::W => general(false),
            View::X | View::Base => general(true),
            View::Extended => {
                let is_whole = self.number(3).is_some_and(|extend| extend >> 3 & 3 == 3);
                general(is_whole && (size == Size::X || self.op.addressing().is_some()))
            }
            View::Scalar => (size.letter(), None),
            View::WideScalar => (size.doubled().letter(), None),
            View::Fixed(size) => (size.letter(), None),
            View::Vector | View::List(_) => vector(size),
            View::WideVector => vector(size.doubled().vector(true)),
            View::Pairwise => vector(size.doubled().vector(size.is_full())),
            View::Sole(size) => (b'v', Some((1, size))),
            View::Element => vector(size.lane()),
            View::Table => vector(Size::B16),
        }
    }
}

/// `pldl1keep` and the like.
pub(crate) fn prefetch_name(number: i32) -> Option<String> {
    let kind = ["pld", "pli", "pst"].get(number as usize >> 3)?;
    let level = ["l1", "l2", "l3"].get(number as usize >> 1 & 3)?;
    Some([kind, level, ["keep", "strm"][number as usize & 1]].concat())
}

struct Printer<'a> {
    inst: &'a Inst,
    names: Names<'a>,
    out: &'a mut Vec<u8>,
}

impl Printer<'_> {
    fn text(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    fn number(&mut self, prefix: &str, number: impl itoa::Integer) {
        self.text(prefix);
        self.text(itoa::Buffer::new().format(number));
    }

    fn formatted(&mut self, text: std::fmt::Arguments) {
        // Writing to memory cannot fail.
        let _ = self.out.write_fmt(text);
    }

    fn template(&mut self, text: &str, shown: Option<[i64; 2]>) {
        pieces(text, shown.is_some())
            .for_each(|piece| self.piece(piece, shown.unwrap_or_default()));
    }

    fn piece(&mut self, piece: Piece, shown: [i64; 2]) {
        match piece {
            Piece::Literal(byte) => self.out.push(byte),
            Piece::Operand(at) => {
                self.operand(self.inst.op.row().form.fields[at], self.inst.operands[at])
            }
            Piece::Narrow(at) => {
                self.inst.reg(at).into_iter().for_each(|reg| self.register(reg, View::W))
            }
            Piece::Number(at) => self.number("#", shown[at]),
            Piece::Cond(at) => self.text(Cond::NAMES[shown[at] as usize]),
        }
    }

    fn operand(&mut self, field: Field, operand: Operand) {
        match (field, operand.kind()) {
            (Field::Reg { view, .. }, OperandKind::Reg(reg)) => self.registers(reg, view),
            (_, OperandKind::Number(number)) => self.immediate(field, number),
            _ => {
                self.text(if field == Field::ScaledOffset { ", " } else { "" });
                (self.names)(operand, self.out);
            }
        }
    }

    fn registers(&mut self, first: Reg, view: View) {
        let (count, opening, closing) = match view {
            View::List(count) => (count.into(), "{ ", " }"),
            View::Table => (1, "{ ", " }"),
            View::EvenPair => (2, "", ""),
            _ => return self.register(first, view),
        };
        self.text(opening);
        self.register(first, view);
        for number in (1..count).map(|step| (first.number() + step) % 32) {
            self.text(", ");
            self.register(if first.is_vector() { Reg::v(number) } else { Reg::x(number) }, view);
        }
        self.text(closing);
    }

    fn register(&mut self, reg: Reg, view: View) {
        let view = if reg.is_vector() && !view.is_vector() { View::Scalar } else { view };
        let (letter, lanes) = self.inst.spelling(view);
        match reg.virtual_index() {
            Some(index) => self.number("%", index),
            None if reg == Reg::SP || reg == Reg::ZR => self.text(&reg.name(Some(letter.into()))),
            None => {
                self.out.push(letter);
                self.number("", reg.number());
            }
        }
        if let Some((count, size)) = lanes {
            if count > 0 {
                self.number(".", count)
            } else {
                self.text(".")
            }
            self.out.push(size.letter());
        }
    }

    fn modifier(&mut self, name: &str, amount: i32) {
        self.text(", ");
        self.text(name);
        if amount != 0 {
            self.number(" #", amount);
        }
    }

    fn immediate(&mut self, field: Field, number: i32) {
        use Field::*;
        let inst = self.inst;
        match field {
            Unsigned { style, .. } | VectorByte(style) => self.styled(style, number),
            Arithmetic if number > 0xfff && number & 0xfff == 0 => {
                self.number("#", number >> 12);
                self.modifier("lsl", 12);
            }
            Logical => self.formatted(format_args!(
                "#{:#x}",
                logical_value(number as u32, inst.size).unwrap_or(0)
            )),
            HalfShift | ByteShift | Shift { .. } if number == 0 => {}
            HalfShift | ByteShift => self.modifier("lsl", number),
            Shift { .. } => {
                self.modifier(self::Shift::NAMES[number as usize >> 6 & 3], 0);
                self.number(" #", number & 63);
            }
            Extend | IndexExtend => self.extension(field, number),
            ScaledOffset | UnscaledOffset | PairOffset => {
                let base = 1 + usize::from(field == PairOffset);
                if number != 0 || inst.op.writes(base) {
                    self.number(", #", number);
                }
            }
            Ordering { .. } => self.text(ORDERINGS[number as usize & 3]),
            Lane | SourceLane => self.number("", number),
            _ => self.number("#", number),
        }
    }

    /// The extension that changes nothing is written as a shift in an address, and beside `sp`.
    fn extension(&mut self, field: Field, number: i32) {
        let (kind, amount, inst) = (number as usize >> 3 & 7, number & 7, self.inst);
        let is_address = field == Field::IndexExtend;
        let whole = if is_address || inst.size == Size::X { Extend::Uxtx } else { Extend::Uxtw };
        let has_sp = (0..2).any(|at| inst.reg(at) == Some(Reg::SP));
        match kind == whole as usize && (is_address || has_sp) {
            true if amount == 0 => {}
            true => self.modifier("lsl", amount),
            false => self.modifier(Extend::NAMES[kind], amount),
        }
    }

    fn styled(&mut self, style: Style, number: i32) {
        let bits = number as u32;
        match style {
            Style::Hexadecimal if number != 0 => self.formatted(format_args!("#{number:#x}")),
            Style::Cond => self.text(Cond::NAMES[number as usize & 15]),
            Style::Float => {
                self.formatted(format_args!("#{:.8}", f64::from_bits(float_bits(bits, Size::D))))
            }
            Style::ByteMask if number == 0 => self.text("#0000000000000000"),
            Style::ByteMask => self.formatted(format_args!("#{:#016x}", byte_mask_value(bits))),
            Style::Barrier => self.text(BARRIERS[number as usize & 15]),
            Style::Prefetch if let Some(name) = prefetch_name(number) => self.text(&name),
            Style::SystemRegister => {
                let is_writable =
                    |name: &str| self.inst.op == Op::Mrs || !name.starts_with(['C', 'D', 'M']);
                let mut names = SYSTEM_REGISTERS.iter().map(|row| row.0);
                match names.find(|name| system_register(name) == Some(bits) && is_writable(name)) {
                    Some(name) => self.text(name),
                    None => {
                        let [op0, op1, n, m] =
                            [2 + (bits >> 14), bits >> 11 & 7, bits >> 7 & 15, bits >> 3 & 15];
                        self.formatted(format_args!("S{op0}_{op1}_C{n}_C{m}_{}", bits & 7));
                    }
                }
            }
            _ => self.number("#", number),
        }
    }
}
