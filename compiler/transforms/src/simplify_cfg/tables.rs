//! A switch that only picks constants for phis becomes a formula, or a look-up in a table.

use super::results::Results;
use super::{Applied, Simplifier};
use crate::utils::cost::is_native;
use crate::utils::emit::Emitter;
use crate::utils::ensure;
use crate::utils::phis::{phis_of, remove_edge};
use crate::utils::terminators::is_only_unreachable;
use litkit_ir::{
    Access, Block, Constant, Detail, Flags, GlobalData, GlobalKind, Inst, Linkage, Op, Opcode,
    Position, Predicate, Type, UnnamedAddr, Value, Variable,
};

const MIN_CASES: usize = 3;
const MIN_DENSITY_PERCENT: u128 = 40;

impl Simplifier<'_> {
    pub(super) fn switch_to_table(&mut self, block: Block, switch: Inst) -> Applied {
        let (module, f, value) = (self.module, &*self.f, self.f.operand(switch, 0));
        let attrs = module[f.global()].attrs().function(f.cx);
        ensure(
            attrs.string(f.cx, "no-jump-tables") != Some(b"true") && f.ty(value).int_bits()? <= 64,
        )?;
        ensure(!module.layout.native_ints.is_empty())?;
        let Results { join, cases, default } = self.results_of(block, switch)?;
        let fallback = f.targets(switch).next()?;
        let is_checked = !is_only_unreachable(f, fallback);
        let (least, greatest) =
            (cases.iter().map(|c| c.0.signed()).min()?, cases.iter().map(|c| c.0.signed()).max()?);
        let size = (greatest - least + 1) as u128;
        let has_holes = size > cases.len() as u128;
        ensure(
            cases.len() >= MIN_CASES && cases.len() as u128 * 100 >= size * MIN_DENSITY_PERCENT,
        )?;
        ensure(!has_holes || default.is_some() || !is_checked)?;
        let phis = phis_of(f, join);
        let is_element = |ty: Type| {
            ty.is_ptr()
                || ty.is_float()
                || is_native(module, ty)
                || matches!(ty.int_bits(), Some(1 | 8 | 16))
        };
        ensure(phis.iter().all(|&phi| is_element(f.ty(phi))))?;

        let (ty, f) = (self.f.ty(value), &mut *self.f);
        let is_checked = is_checked && size >> ty.int_bits()? == 0;
        let lookup = f.add_block("switch.lookup", Some(join));
        let mut out = Emitter::before(module, f, switch);
        let index = if least == 0 {
            value
        } else {
            out.binary(Opcode::Sub, value, out.int(ty, least as i64), "switch.tableidx")
        };
        let mut edges: Vec<_> = out.f.targets(switch).collect();
        if is_checked {
            let is_inside = out.compare(Predicate::Ult, index, out.int(ty, size as i64), "");
            out.f.builder(Position::Before(switch)).branch(is_inside, lookup, edges.remove(0));
        } else {
            out.f.builder(Position::Before(switch)).jump(lookup);
        }
        out.position = Position::End(lookup);
        for (column, &phi) in phis.iter().enumerate() {
            let filler = default.as_ref().map_or(cases[0].1[column], |row| row[column]);
            let mut entries = vec![filler; size as usize];
            cases
                .iter()
                .for_each(|(case, row)| entries[(case.signed() - least) as usize] = row[column]);
            let result = look_up(&mut out, &entries, index);
            out.f.add_incoming(phi, result, lookup);
        }
        out.inst(Op::new(Opcode::Br, Type::VOID), &[join.into()], "");
        edges.into_iter().for_each(|target| remove_edge(f, block, target));
        f.erase(switch);
        Some(())
    }
}

fn look_up(out: &mut Emitter, entries: &[Value], index: Value) -> Value {
    let (cx, ty) = (out.f.cx, out.f.ty(entries[0]));
    if entries.iter().all(|&entry| entry == entries[0]) {
        return entries[0];
    }
    let numbers: Option<Vec<i64>> = entries.iter().map(|&entry| cx.as_i64(entry)).collect();
    if let Some((numbers, bits)) = numbers.zip(ty.int_bits().filter(|&bits| bits <= 64)) {
        let step = |pair: &[i64]| cx.int(ty, pair[1].wrapping_sub(pair[0]));
        if numbers.windows(2).all(|pair| step(pair) == step(&numbers)) {
            let index = out.resize(index, ty, false, "switch.idx.cast");
            let is_scaled = step(&numbers) != cx.int(ty, 1);
            let scaled = if is_scaled {
                out.binary(Opcode::Mul, index, step(&numbers).into(), "switch.idx.mult")
            } else {
                index
            };
            return if numbers[0] == 0 {
                scaled
            } else {
                out.binary(Opcode::Add, scaled, entries[0], "switch.offset")
            };
        }
        let widest = out.module.layout.native_ints.iter().copied().max().unwrap_or(0).min(64);
        if entries.len() as u64 * u64::from(bits) <= widest.into() {
            let word = Type::int(entries.len() as u32 * bits);
            let packed = numbers
                .iter()
                .rev()
                .fold(0, |all, &number| all << bits | number & ((1 << bits) - 1));
            let index = out.resize(index, word, false, "switch.cast");
            let shift = out.flagged(
                Opcode::Mul,
                Flags::NUW | Flags::NSW,
                index,
                out.int(word, bits.into()),
                "switch.shiftamt",
            );
            let shifted =
                out.binary(Opcode::LShr, out.int(word, packed), shift, "switch.downshift");
            return out.cast(Opcode::Trunc, shifted, ty, "switch.masked");
        }
    }
    let (layout, array) = (&out.module.layout, cx.array_type(ty, entries.len() as u64));
    let elements: Vec<Constant> = entries.iter().filter_map(|entry| entry.as_constant()).collect();
    let variable = Variable {
        initializer: Some(cx.aggregate(array, &elements)),
        constant: true,
        ..Variable::default()
    };
    let mut data = GlobalData::new(GlobalKind::Variable(variable), array);
    let align = layout.preferred_align(ty);
    (data.linkage, data.unnamed_addr, data.align) =
        (Linkage::Private, Some(UnnamedAddr::Global), Some(align));
    let table = out.module.add_for(out.f, "switch.table", data);
    let index = out.resize(
        index,
        Type::int(layout.index_bits(layout.globals_address_space)),
        false,
        "switch.tableidx.zext",
    );
    let address = out.address(
        array,
        Flags::INBOUNDS,
        &[table.into(), out.int(out.f.ty(index), 0), index],
        "switch.gep",
    );
    out.inst(
        Op::new(Opcode::Load, ty).with(Detail::Access(Access::plain(align))),
        &[address],
        "switch.load",
    )
    .into()
}
