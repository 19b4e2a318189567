//! The data structures, against simple models of them.

use litkit_ir::{
    ApInt, Block, Context, EntityRef, Function, Global, Inst, Intrinsic, Op, Opcode, Position,
    Record, RecordKind, Type, Value, float,
};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

fn function() -> (Function, Block) {
    let cx = Context::new();
    let mut f =
        Function::new(cx, Global::new(0), cx.function_type(Type::VOID, &[Type::I32], false));
    let entry = f.add_block("entry", None);
    (f, entry)
}

fn freeze(f: &mut Function, at: Position) -> Inst {
    let arg = f.args().next().unwrap();
    f.builder(at).add(Op::new(Opcode::Freeze, Type::I32), &[arg.into()])
}

/// A block of phis, and what each one's operands should be.
struct Model(Vec<(Inst, Vec<(Value, Block)>)>);

impl Model {
    fn edit(&mut self, f: &mut Function, how: u8, a: Index, b: Index) {
        let (at, other) = (a.index(self.0.len()), b.get(&self.0).0);
        let (inst, operands) = &mut self.0[at];
        let (inst, poison) = (*inst, f.cx.poison(Type::I32).into());
        match how {
            0 | 1 => {
                let new = f.builder(Position::Before(inst)).phi(Type::I32);
                self.0.insert(at, (new, Vec::new()));
            }
            2 | 3 => {
                operands.push((other.into(), f.create_block()));
                f.add_incoming(inst, other, operands.last().unwrap().1);
            }
            4 if !operands.is_empty() => {
                f.remove_operand(inst, b.index(operands.len()));
                operands.remove(b.index(operands.len()));
            }
            9 if !operands.is_empty() => {
                f.remove_incoming(inst, b.index(operands.len()));
                operands.swap_remove(b.index(operands.len()));
            }
            5 if operands.len() > 1 => {
                f.swap_operands(inst, 0, 1);
                (operands[0].0, operands[1].0) = (operands[1].0, operands[0].0);
            }
            6 => {
                f.replace_all_uses(inst, other);
                self.replace(inst, other.into());
            }
            7 if inst != other => {
                f.erase(inst);
                self.0.remove(at);
                self.replace(inst, poison);
            }
            8 if inst != other => {
                f.insert(inst, Position::After(other));
                let moved = self.0.remove(at);
                self.0.insert(self.0.iter().position(|entry| entry.0 == other).unwrap() + 1, moved);
            }
            _ => {}
        }
    }

    fn replace(&mut self, old: Inst, new: Value) {
        let operands = self.0.iter_mut().flat_map(|entry| &mut entry.1);
        operands.filter(|operand| operand.0 == old.into()).for_each(|operand| operand.0 = new);
    }

    fn check(&self, f: &Function) {
        assert!(f.all_insts().eq(self.0.iter().map(|entry| entry.0)));
        assert!(self.0.is_sorted_by(|a, b| f.comes_before(a.0, b.0)));
        for (inst, operands) in &self.0 {
            assert!(f.incoming(*inst).eq(operands.iter().copied()));
            let all = self.0.iter().flat_map(|entry| &entry.1);
            assert_eq!(
                f.uses(*inst).count(),
                all.filter(|operand| operand.0 == (*inst).into()).count()
            );
            assert!(
                f.uses(*inst)
                    .all(|at| f.operand(f.user(at), f.operand_index(at)) == (*inst).into())
            );
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn edits_keep_order_and_use_lists(edits in prop::collection::vec((0..10u8, any::<Index>(), any::<Index>()), 0..120)) {
        let (mut f, entry) = function();
        let mut model = Model(vec![(f.builder(Position::End(entry)).phi(Type::I32), Vec::new())]);
        for (how, a, b) in edits {
            model.edit(&mut f, how, a, b);
            model.check(&f);
        }
    }

    #[test]
    fn integers_wrap_as_the_machine_does(bits in select(vec![1, 7, 32, 64, 65, 128]), a: i128, b: i128, shift in 0..128u32) {
        let wrap = |value: i128| value << (128 - bits) >> (128 - bits);
        let int = |value: i128| ApInt::from_u128(bits, value as u128);
        let (a, b, x, y) = (wrap(a), wrap(b), int(a), int(b));
        assert_eq!(x.to_signed(), a.into());
        assert_eq!([x.add(&y), x.sub(&y), x.mul(&y)], [a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b)].map(int));
        assert_eq!([x.sdiv(&y), x.srem(&y)], [a.checked_div(b), a.checked_rem(b)].map(|result| result.map(int)));
        assert_eq!([x.shl(shift), x.ashr(shift), x.not()], [a << shift, a >> shift, !a].map(int));
        assert_eq!(x.cmp_signed(&y), a.cmp(&b));
        let cx = Context::new();
        assert_eq!(cx.as_int(cx.ap_int(Type::int(bits), &x)), Some(x));
    }

    #[test]
    fn floats_widen_and_narrow(value: f32) {
        let double = float::widen(Type::FLOAT, value.to_bits().into());
        assert_eq!(double, f64::from(value).to_bits());
        assert_eq!(float::narrow_exactly(Type::FLOAT, double), Some(value.to_bits().into()));
        assert_eq!(float::narrow_exactly(Type::FLOAT, double + 1), None);
    }
}

#[test]
fn order_survives_many_insertions_at_one_place() {
    let (mut f, entry) = function();
    let (first, last) =
        (freeze(&mut f, Position::End(entry)), freeze(&mut f, Position::End(entry)));
    for position in
        [Position::Start(entry), Position::After(first), Position::Before(last)].repeat(20_000)
    {
        freeze(&mut f, position);
    }
    assert!(f.all_insts().is_sorted_by(|&a, &b| f.comes_before(a, b)));
}

#[test]
fn taken_names_get_numbers_from_one_counter() {
    let (mut f, entry) = function();
    let insts = ["x", "x", "entry", "x1"].map(|name| {
        let inst = freeze(&mut f, Position::End(entry));
        f.set_name(inst, name);
        inst
    });
    assert_eq!(insts.map(|inst| f.name(inst)), [&b"x"[..], b"x1", b"entry2", b"x13"]);
    f.erase(insts[0]);
    f.set_name(insts[2], "x");
    f.take_name(insts[1], insts[2]);
    assert_eq!((f.find_name(b"x"), f.find_name(b"x1")), (Some(insts[1].into()), None));
}

#[test]
fn debug_records_keep_their_place_and_follow_their_value() {
    let (mut f, entry) = function();
    let [a, b, c] = [(); 3].map(|()| freeze(&mut f, Position::End(entry)));
    let content =
        Record { value: Some(f.wrap(a)), ..Record::new(RecordKind::Value, f.cx.tuple(&[]), None) };
    let record = f.insert_record(content, Position::Before(b));
    assert!(!f.is_used(a));

    let early = freeze(&mut f, Position::BeforeRecords(b));
    assert_eq!(f.record_owner(record), Some(b));
    let late = freeze(&mut f, Position::Before(b));
    assert_eq!(f.record_owner(record), Some(late));
    f.insert(late, Position::Start(entry));
    f.erase(b);
    assert_eq!(f.records(c), [record]);

    f.replace_all_uses(a, early);
    assert!(f.records_using(early).eq([record]));
    f.erase(early);
    let wrapped = content.value.and_then(Value::as_wrapped).unwrap();
    assert_eq!(f.wrapped_values(wrapped), [f.cx.poison(Type::I32).into()]);
}

#[test]
fn splitting_a_block_mends_phis() {
    let (mut f, entry) = function();
    let next = f.add_block("next", None);
    let value = freeze(&mut f, Position::End(entry));
    f.builder(Position::End(entry)).jump(next);
    let phi = f.builder(Position::End(next)).phi(Type::I32);
    f.add_incoming(phi, value, entry);

    let tail = f.split_block(Position::Before(value), "tail");
    assert!(f.blocks().eq([entry, tail, next]));
    assert!(f.successors(entry).eq([tail]) && f.predecessors(next).eq([tail]));
    assert_eq!((f.block_of(value), f.incoming_blocks(phi)), (tail, &[tail][..]));
}

#[test]
fn an_intrinsic_is_made_from_its_overloads() {
    let cx = Context::new();
    let lanes = cx.vector_type(Type::I8, 4, false);
    let (id, flags) = (Intrinsic::SaddWithOverflow, cx.with_scalar(lanes, Type::I1));
    let ty = id.function_type(cx, &[lanes]);
    assert_eq!(ty, cx.function_type(cx.struct_type(&[lanes, flags], false), &[lanes; 2], false));
    assert_eq!(id.overloads(cx, ty).unwrap()[..], [lanes]);
    assert_eq!(id.mangled_name(cx, &[lanes]), b"llvm.sadd.with.overflow.v4i8");
}
