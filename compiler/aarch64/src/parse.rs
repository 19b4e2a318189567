//! From a line of assembly to an instruction: each spelling of each row is tried in turn.

use crate::aliases::{ALIASES, Piece, WITH_ZERO, pieces, size_suffix};
use crate::field::{Field, Style, View};
use crate::print::{BARRIERS, ORDERINGS, prefetch_name};
use crate::{
    Addressing, Cond, Extend, Inst, Op, Operand, Part, Reg, Shift, Size, immediate, system_register,
};

/// Gives the operand for a label or a symbol, perhaps with an offset.
type Resolve<'a> = &'a mut dyn FnMut(&str, Part) -> Option<Operand>;

/// `None` if it is not an instruction of the table, with operands that fit.
pub fn parse(line: &str, resolve: Resolve) -> Option<Inst> {
    let line = line.trim();
    let initial = line.bytes().next()?.to_ascii_lowercase();
    let mut attempt =
        |op: Op, mnemonic: &str, text: &str, finish: &dyn Fn(Inst, [i64; 2]) -> Option<Inst>| {
            let is_alias = mnemonic.is_empty();
            let first = if is_alias { text } else { mnemonic };
            op.sizes().filter(|_| first.as_bytes()[0] == initial).find_map(|size| {
                let mut parser = Parser {
                    rest: line,
                    inst: Inst::new(op, size, ()),
                    shown: [0, 0],
                    index: None,
                    resolve,
                };
                if !is_alias {
                    parser.mnemonic(mnemonic)?;
                }
                pieces(text, is_alias).try_for_each(|piece| parser.piece(piece))?;
                let is_index_right = parser
                    .index
                    .is_none_or(|letter| letter == parser.inst.spelling(View::Extended).0);
                let inst = finish(parser.inst, parser.shown)
                    .filter(|_| parser.rest.trim().is_empty() && is_index_right)?;
                [inst, negated(inst)].into_iter().find(|inst| inst.encode().is_some())
            })
        };
    for &op in Op::ALL {
        // `ldr` also stands for `ldur`.
        let spelled = match op.addressing() {
            Some((scaled, Addressing::Unscaled)) => &[op, scaled][..],
            _ => &[op],
        };
        let mut found = spelled.iter().filter_map(|like| {
            attempt(op, like.row().mnemonic, op.row().form.text, &|inst, _| Some(inst))
        });
        if let Some(inst) = found.next() {
            return Some(inst);
        }
    }
    let with_zero = WITH_ZERO.iter().find_map(|&(op, zeros, text)| {
        attempt(op, "", text, &|mut inst, _| {
            zeros.iter().for_each(|&at| inst.operands[at] = Reg::ZR.into());
            Some(inst)
        })
    });
    with_zero.or_else(|| {
        ALIASES.iter().find_map(|alias| attempt(alias.op, "", alias.text, &alias.meant))
    })
}

/// Adding a negative number is subtracting.
fn negated(inst: Inst) -> Inst {
    let op = match inst.op {
        Op::AddImm => Op::SubImm,
        Op::SubImm => Op::AddImm,
        Op::AddsImm => Op::SubsImm,
        Op::SubsImm => Op::AddsImm,
        _ => return inst,
    };
    let [to, from, ..] = inst.operands;
    inst.number(2)
        .filter(|&number| (-0x100_0000..0).contains(&number))
        .map_or(inst, |number| Inst::new(op, inst.size, (to, from, -number)))
}

struct Parser<'a> {
    rest: &'a str,
    inst: Inst,
    shown: [i64; 2],
    /// The letter of a register that is extended.
    index: Option<u8>,
    resolve: Resolve<'a>,
}

impl<'a> Parser<'a> {
    fn exactly(&mut self, text: &str) -> Option<()> {
        let (start, rest) = self.rest.split_at_checked(text.len())?;
        start.eq_ignore_ascii_case(text).then(|| self.rest = rest)
    }

    fn eat(&mut self, text: &str) -> Option<()> {
        self.rest = self.rest.trim_start();
        self.exactly(text)
    }

    fn run(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let text = self.rest.trim_start();
        let word;
        (word, self.rest) = text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()));
        word
    }

    fn word(&mut self) -> String {
        self.run(|c| c.is_ascii_alphanumeric() || c == '_').to_ascii_lowercase()
    }

    /// Goes back if `read` fails.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let before = self.rest;
        let result = read(self);
        self.rest = if result.is_some() { self.rest } else { before };
        result
    }

    fn ends_word(&self) -> Option<()> {
        self.rest.chars().next().is_none_or(char::is_whitespace).then_some(())
    }

    fn mnemonic(&mut self, mnemonic: &str) -> Option<()> {
        for piece in pieces(mnemonic, false) {
            match piece {
                Piece::Literal(byte) if let Some(suffix) = size_suffix(byte, self.inst.size) => {
                    self.exactly(suffix)?
                }
                Piece::Literal(b' ') => self.eat("")?,
                Piece::Literal(byte) => self.exactly(char::from(byte).encode_utf8(&mut [0; 4]))?,
                piece => self.piece(piece)?,
            }
        }
        self.ends_word()
    }

    fn piece(&mut self, piece: Piece) -> Option<()> {
        match piece {
            Piece::Literal(b'\t') => self.ends_word()?,
            Piece::Literal(b' ') => {}
            Piece::Literal(byte) => self.eat(char::from(byte).encode_utf8(&mut [0; 4]))?,
            Piece::Operand(at) => {
                self.inst.operands[at] = self.operand(self.inst.op.row().form.fields[at])?
            }
            Piece::Narrow(at) => self.inst.operands[at] = self.register(View::W)?.into(),
            Piece::Number(at) => self.shown[at] = self.integer()?,
            Piece::Cond(at) => self.shown[at] = Cond::from_name(&self.word())? as i64,
        }
        Some(())
    }

    fn integer(&mut self) -> Option<i64> {
        self.eat("#");
        let is_negative = self.eat("-").is_some();
        let word = self.word();
        let magnitude = match word.as_bytes() {
            [b'0', b'x', ..] => u64::from_str_radix(&word[2..], 16),
            [b'0', b'b', ..] => u64::from_str_radix(&word[2..], 2),
            [b'0', ..] => u64::from_str_radix(&word, 8),
            _ => word.parse(),
        };
        magnitude.ok().map(|value| if is_negative { value.wrapping_neg() } else { value } as i64)
    }

    fn register(&mut self, view: View) -> Option<Reg> {
        let (reg, letter) = Reg::from_name(&self.word())?;
        let (expected, lanes) = self.inst.spelling(view);
        if let Some((count, size)) = lanes {
            let count = if count > 0 { count.to_string() } else { String::new() };
            self.exactly(&format!(".{count}{}", char::from(size.letter())))?;
        }
        if view == View::Extended {
            self.index = Some(letter as u8);
        }
        (view == View::Extended || letter as u8 == expected).then_some(reg)
    }

    fn registers(&mut self, view: View) -> Option<Reg> {
        let (count, opening, closing) = match view {
            View::List(count) => (count.into(), "{", "}"),
            View::Table => (1, "{", "}"),
            View::EvenPair => (2, "", ""),
            _ => (1, "", ""),
        };
        self.eat(opening)?;
        let first = self.register(view)?;
        for step in 1..count {
            self.eat(",")?;
            self.register(view).filter(|next| next.number() == (first.number() + step) % 32)?;
        }
        self.eat(closing).map(|()| first)
    }

    /// `, NAME #AMOUNT`, as the position of the name and the amount.
    fn modifier(&mut self, names: &[&str]) -> Option<(i64, i64)> {
        self.attempt(|parser| {
            parser.eat(",")?;
            let word = parser.word();
            let kind = names.iter().position(|&name| name == word)?;
            Some((kind as i64, parser.attempt(Self::integer).unwrap_or(0)))
                .filter(|(_, amount)| (0..64).contains(amount))
        })
    }

    fn left_shift(&mut self) -> i64 {
        self.modifier(&["lsl"]).map_or(0, |(_, amount)| amount)
    }

    fn symbol(&mut self, field: Field) -> Option<Operand> {
        self.eat("#");
        let mut prefixed = Part::ALL.into_iter().filter(|part| !part.prefix().is_empty());
        let part = match (prefixed.find(|part| self.eat(part.prefix()).is_some()), field) {
            (Some(part), _) => part,
            (None, Field::Split { scale: 12 }) => Part::Page,
            (None, Field::Split { .. } | Field::Target { .. }) => Part::Whole,
            _ => return None,
        };
        let name = self.run(|c| c != ',' && c != ']').trim_end();
        (self.resolve)(name, part)
    }

    fn operand(&mut self, field: Field) -> Option<Operand> {
        use Field::*;
        let size = self.inst.size;
        let number = match field {
            Reg { view, .. } => return self.registers(view).map(Operand::from),
            Any => return None,
            Unsigned { style, .. } | VectorByte(style) => self.styled(style)?,
            ScaledOffset | UnscaledOffset | PairOffset if self.eat(",").is_none() => 0,
            Target { .. } | Split { .. } | Arithmetic | ScaledOffset => {
                match self.attempt(Self::integer) {
                    Some(number) if field == Arithmetic => {
                        number.checked_mul(1 << self.left_shift())?
                    }
                    Some(number) => number,
                    None => return self.symbol(field),
                }
            }
            Logical => immediate::logical(self.integer()? as u64, size)?.into(),
            HalfShift | ByteShift => self.left_shift(),
            Shift { .. } => {
                self.modifier(&self::Shift::NAMES).map_or(0, |(kind, amount)| kind << 6 | amount)
            }
            Extend | IndexExtend => {
                let whole = if field == Extend && size == Size::W {
                    self::Extend::Uxtw
                } else {
                    self::Extend::Uxtx
                };
                let (kind, amount) = self
                    .modifier(&self::Extend::NAMES)
                    .unwrap_or_else(|| (whole as i64, self.left_shift()));
                (amount < 8).then_some(kind << 3 | amount)?
            }
            Ordering { .. } => {
                (0..4).rev().find(|&at| self.exactly(ORDERINGS[at]).is_some())? as i64
            }
            _ => self.integer()?,
        };
        Operand::holds(number).then(|| number.into())
    }

    fn styled(&mut self, style: Style) -> Option<i64> {
        match style {
            Style::Float => {
                self.eat("#");
                let number: f64 = self.run(|c| c != ',').trim().parse().ok()?;
                immediate::float(number.to_bits(), Size::D).map(i64::from)
            }
            Style::ByteMask => immediate::byte_mask(self.integer()? as u64).map(i64::from),
            Style::Cond => Cond::from_name(&self.word()).map(|cond| cond as i64),
            Style::SystemRegister => system_register(&self.word()).map(i64::from),
            _ if let Some(number) = self.attempt(Self::integer) => Some(number),
            Style::Barrier => {
                let word = self.word();
                BARRIERS.iter().position(|&name| name == word).map(|at| at as i64)
            }
            Style::Prefetch => {
                let word = Some(self.word());
                (0..32).find(|&number| prefetch_name(number) == word).map(i64::from)
            }
            Style::Decimal | Style::Hexadecimal => None,
        }
    }
}
