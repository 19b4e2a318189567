//! Every form of every instruction, with seeded operands, against itself and against `llvm-mc`.

use litkit_aarch64::{Effects, Inst, Op, Operand, Reg, Size, decode, immediate, parse};
use std::io::Write;
use std::process::{Command, Stdio};

struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0
    }

    fn below(&mut self, bound: u64) -> u64 {
        (self.next() >> 8) % bound
    }

    fn operand(&mut self, op: Op, size: Size, position: usize) -> Operand {
        match op.is_vector_operand(position) {
            Some(true) => Reg::v(self.below(32) as u32).into(),
            Some(false) => [Reg::ZR, Reg::SP, Reg::x(self.below(31) as u32)]
                [self.below(9).min(2) as usize]
                .into(),
            None => loop {
                let bits = self.below(14);
                let number =
                    (self.below(1 << bits) as i64) << [0, 0, 2, 4, 12][self.below(5) as usize];
                let number = if self.below(4) == 0 { -number } else { number };
                if op.takes(size, position, number) {
                    break number.into();
                }
            },
        }
    }
}

/// The architecture leaves some repetitions of a register undefined.
fn is_predictable(inst: &Inst) -> bool {
    let mut regs: Vec<_> = inst.regs().map(|(_, reg)| reg).collect();
    regs.sort();
    !inst.has(Effects::LOADS | Effects::STORES) || regs.windows(2).all(|pair| pair[0] != pair[1])
}

/// Each as its word and its text.
fn samples() -> Vec<(u32, String)> {
    let (mut random, mut samples) = (Random(0x9e37_79b9_7f4a_7c15), Vec::new());
    for &op in Op::ALL.iter().filter(|op| !op.effects().contains(Effects::PSEUDO)) {
        for size in op.sizes() {
            let candidates = std::iter::repeat_with(|| {
                let mut inst = Inst::new(op, size, ());
                // `dup` from a general register has a lane only to say its size.
                for position in 0..op.operand_count() - usize::from(op == Op::VDup) {
                    inst.operands[position] = random.operand(op, size, position);
                }
                inst
            });
            for inst in
                candidates.filter(|inst| inst.encode().is_some() && is_predictable(inst)).take(12)
            {
                let mut text = Vec::new();
                inst.print(&|_, _| {}, &mut text);
                samples.push((inst.encode().unwrap(), String::from_utf8(text).unwrap()));
            }
        }
    }
    samples
}

/// Bit patterns have several encodings, of which an assembler picks one.
fn canonical(word: u32) -> u32 {
    let mut inst = decode(word).unwrap_or_else(|| panic!("{word:08x} does not decode"));
    if matches!(inst.op, Op::AndImm | Op::AndsImm | Op::OrrImm | Op::EorImm) {
        let value = immediate::logical_value(inst.number(2).unwrap() as u32, inst.size).unwrap();
        inst.operands[2] = immediate::logical(value, inst.size).unwrap().into();
    }
    inst.encode().unwrap()
}

#[test]
fn decoding_and_parsing_invert_encoding_and_printing() {
    for (word, text) in samples() {
        assert_eq!(
            parse(&text, &mut |_, _| None).and_then(|inst| inst.encode()),
            Some(canonical(word)),
            "{text}"
        );
    }
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn llvm_encodes_the_same() {
    let samples = samples();
    let mut assembler = Command::new("llvm-mc-22")
        .args(["-triple=aarch64", "-mattr=+all", "-show-encoding"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let text: String = samples.iter().map(|(_, text)| format!("{text}\n")).collect();
    assembler.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = assembler.wait_with_output().unwrap();
    assert!(output.status.success());
    let output = String::from_utf8(output.stdout).unwrap();
    let encodings: Vec<_> =
        output.lines().filter_map(|line| line.split_once("encoding: ")).collect();
    assert_eq!(encodings.len(), samples.len());
    for ((word, text), (_, encoding)) in samples.iter().zip(encodings) {
        let [a, b, c, d] = canonical(*word).to_le_bytes();
        assert_eq!(format!("[{a:#04x},{b:#04x},{c:#04x},{d:#04x}]"), encoding, "{text}");
    }
}

#[test]
fn loading_a_constant_gives_it() {
    let mut random = Random(7);
    for _ in 0..20_000 {
        let halves = [0, 0xffff, 0x00ff, random.below(1 << 16)];
        let value = (0..4).fold(0, |value, _| value << 16 | halves[random.below(4) as usize]);
        let loaded = immediate::load(Reg::x(0), value).iter().fold(0, |held, inst| {
            let number = |at| inst.number(at).unwrap() as u64;
            let result = match inst.op {
                Op::Movz => number(1) << number(2),
                Op::Movn => !(number(1) << number(2)),
                Op::Movk => held & !(0xffff << number(2)) | number(1) << number(2),
                _ => immediate::logical_value(number(2) as u32, inst.size).unwrap(),
            };
            result & immediate::mask(inst.size.bits())
        });
        assert_eq!(loaded, value);
    }
}

#[test]
fn an_instruction_is_small() {
    assert_eq!(size_of::<Inst>(), 24);
}
