//! AArch64's own intrinsics: those behind `arm_neon.h`, checksums, barriers and hints.
//!
//! Most are named after a row of the instruction table. A scalar is worked on as a vector's first lane.

use super::{Parts, Selector, word};
use crate::machine::{Class, Implicit};
use crate::shape::{Lanes, width};
use litkit_aarch64::{Inst, Op, Operand, Reg, RegSet, Size};
use litkit_ir::{self as ir, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::smallvec;
use std::sync::LazyLock;

/// A list must be in registers that follow each other, so it passes through these, from the first.
const LIST: u32 = 24;
const LIST_ADDRESS: Reg = Reg::x(8);

fn row(prefix: &str, name: &str) -> Option<Op> {
    static ROWS: LazyLock<FxHashMap<String, Op>> = LazyLock::new(|| {
        Op::ALL.iter().map(|&op| (format!("{op:?}").to_lowercase(), op)).collect()
    });
    ROWS.get(&format!("{prefix}{name}")).copied()
}

fn vector_row(name: &str) -> Option<Op> {
    Some(match name {
        "sqdmulls.scalar" => Op::VSqdmull,
        "vsli" => Op::VSli,
        "vsri" => Op::VSri,
        "vcvtfp2hf" => Op::VFcvtn,
        "vcvthf2fp" => Op::VFcvtl,
        "vcvtfp2fxs" => Op::VFcvtzsFixed,
        "vcvtfp2fxu" => Op::VFcvtzuFixed,
        "vcvtfxs2fp" => Op::VScvtfFixed,
        "vcvtfxu2fp" => Op::VUcvtfFixed,
        _ => row("v", name.trim_start_matches("scalar."))?,
    })
}

/// Splits `ld3lane` into its count and its ending.
fn counted<'a>(name: &'a str, stem: &str) -> Option<(usize, &'a str)> {
    let (count, ending) = name.strip_prefix(stem)?.split_at_checked(1)?;
    Some((count.parse().ok()?, ending))
}

impl Selector<'_> {
    pub(super) fn target_intrinsic(&mut self, inst: ir::Inst, name: &str) -> Parts {
        let (args, ty) = (self.f.call_args(inst), self.f.op(inst).ty);
        let own = name.strip_prefix("aarch64.").unwrap_or_default();
        let parts = match own.split_once('.') {
            Some(("neon" | "sisd" | "crypto", name)) => self.neon(name, args, ty),
            _ => self.system(own, args),
        };
        parts.unwrap_or_else(|| {
            self.refuse(format!("the intrinsic llvm.{name}"));
            self.new_parts(ty)
        })
    }

    fn system(&mut self, name: &str, args: &[Value]) -> Option<Parts> {
        match name {
            "hint" | "dmb" | "dsb" => {
                let amount = self.number(args[0])?;
                self.put(
                    row("", name).filter(|op| op.takes(Size::X, 0, amount))?,
                    Size::X,
                    (amount,),
                )
            }
            "isb" | "clrex" => self.put(row("", name)?, Size::X, ()),
            _ if name.starts_with("crc32") => {
                return Some(smallvec![self.applied(
                    row("", name)?,
                    word(self.bits(args[1])),
                    args
                )]);
            }
            _ => return None,
        }
        Some(Parts::new())
    }

    fn neon(&mut self, name: &str, args: &[Value], ty: Type) -> Option<Parts> {
        if let Some((count, ending)) = counted(name, "ld") {
            let ir::TypeKind::Struct { fields: [member, ..], .. } = self.cx.type_kind(ty) else {
                return None;
            };
            let lanes = self.one_register(*member)?;
            return self.load_list(count, ending, lanes, args);
        }
        let source = self.one_register(self.f.ty(*args.first()?))?;
        if let Some((count, ending)) = counted(name, "st") {
            return self.store_list(count, ending, source, args).map(|()| Parts::new());
        }
        let result = self.one_register(ty)?;
        let reg = match name.split_once(".lane") {
            _ if name.starts_with("tb") => self.table_lookup(name.starts_with("tbx"), result, args),
            _ if let Some(name) = name.strip_suffix('v') => {
                return Some(smallvec![self.across(name, source, args[0], ty)?]);
            }
            Some((name, _)) => {
                let (op, lane, size) = (vector_row(name)?, self.number(args[2])?, source.size());
                (op.has_size(size) && Op::VDupLane.takes(size, 2, lane)).then_some(())?;
                let (one, other) = (self.in_vector(args[0]), self.in_vector(args[1]));
                let factor = self.make(Op::VDupLane, size, (other, lane));
                self.make(op, size, (one, factor))
            }
            None => self.single(vector_row(name)?, source, result, args)?,
        };
        Some(smallvec![self.out_of_vector(reg, result.lane, ty)])
    }

    fn one_register(&self, ty: Type) -> Option<Lanes> {
        let is_scalar =
            (ty.is_float() || ty.int_bits().is_some()) && matches!(width(ty), 16 | 32 | 64);
        let vector = Lanes::of(self.cx, ty)
            .filter(|lanes| matches!(lanes.bytes(), 8 | 16) && self.cx.scalar(ty) != Type::I1);
        vector.or(is_scalar.then(|| Lanes { lane: Size::of_bits(width(ty)), len: 1 }))
    }

    fn in_vector(&mut self, value: Value) -> Reg {
        let reg = self.parts(value)[0];
        match self.f.ty(value).int_bits() {
            Some(bits) => self.make(Op::FmovFromGeneral, word(bits), (reg,)),
            None => reg,
        }
    }

    fn out_of_vector(&mut self, reg: Reg, lane: Size, ty: Type) -> Reg {
        match ty.int_bits() {
            Some(_) => self.general_lane(lane, reg, 0),
            None if ty.is_float() && self.out.class(reg) != Class::Float => {
                self.copy_of(reg, Class::Float)
            }
            None => reg,
        }
    }

    /// An intrinsic that is one instruction, with its operands in their order.
    fn single(&mut self, op: Op, source: Lanes, result: Lanes, args: &[Value]) -> Option<Reg> {
        let narrower = if result.lane.bits() < source.lane.bits() { result } else { source };
        let size = match op {
            Op::VPmull64 => Size::D,
            _ if result.lane == source.lane || op.resizes() => narrower.size(),
            _ => return None,
        };
        let size = [size, size.lane()].into_iter().find(|&size| op.has_size(size))?;
        let first = usize::from(!op.reads(0));
        (args.len() + first == op.operand_count()).then_some(())?;
        let mut operands = [Operand::default(); 5];
        for (at, &arg) in (first..).zip(args) {
            operands[at] = match op.is_vector_operand(at) {
                Some(_) => self.one_register(self.f.ty(arg)).map(|_| self.in_vector(arg))?.into(),
                None => {
                    let amount = self.cx.as_u64(arg).or_else(|| self.defined_lanes_number(arg));
                    amount.filter(|&amount| op.takes(size, at, amount as i64))?.into()
                }
            };
        }
        let [initial, sources @ ..] = operands;
        Some(match initial.as_reg().filter(|_| op.reads(0)) {
            Some(initial) => self.update(result.class(), initial, op, size, sources),
            None => self.make_in(result.class(), op, size, sources),
        })
    }

    /// The one number in those lanes of a constant that are not undefined.
    fn defined_lanes_number(&self, value: Value) -> Option<u64> {
        let constant = value.as_constant()?;
        let lanes = (0..self.cx.element_count(self.f.ty(value))?)
            .filter_map(|at| self.cx.element(constant, at));
        let mut numbers = lanes
            .filter(|&lane| !self.cx.is_undef_or_poison(lane))
            .map(|lane| self.cx.as_u64(lane));
        numbers.next()?.filter(|&first| numbers.all(|other| other == Some(first)))
    }

    /// A sum or an extreme of the lanes. An integer is returned in at least 32 bits.
    fn across(&mut self, name: &str, lanes: Lanes, value: Value, ty: Type) -> Option<Reg> {
        let stem = if matches!(name, "sadd" | "uadd") { "add" } else { name };
        let (size, is_long) = (lanes.size(), name.ends_with('l'));
        let fitting =
            |ending: &str| row("v", &format!("{stem}{ending}")).filter(|op| op.has_size(size));
        let mut reg = self.in_vector(value);
        match fitting("v") {
            Some(op) => reg = self.make(op, size, (reg,)),
            None if is_long => reg = self.make(fitting("p")?, size, (reg,)),
            None => {
                for _ in 0..lanes.len.ilog2() {
                    reg = self.make(fitting("p")?, size, (reg, reg));
                }
            }
        }
        let lane = if is_long { size.doubled() } else { size.lane() };
        let scalar = self.out_of_vector(reg, lane, ty);
        Some(if ty.is_float() {
            scalar
        } else {
            self.extend(scalar, lane.bits(), name.starts_with('s'), Size::X)
        })
    }

    /// One table at a time: `tbx` leaves a lane whose index is beyond its 16 bytes.
    fn table_lookup(&mut self, has_default: bool, lanes: Lanes, args: &[Value]) -> Reg {
        let regs: Parts = args.iter().map(|&arg| self.in_vector(arg)).collect();
        let (size, tables) = (lanes.size(), &regs[usize::from(has_default)..regs.len() - 1]);
        let (mut indices, mut result) = (regs[regs.len() - 1], has_default.then_some(regs[0]));
        for (at, &table) in tables.iter().enumerate() {
            if at > 0 {
                let step = self.make(Op::MoviBytes, size, (16,));
                indices = self.make(Op::VSub, size, (indices, step));
            }
            result = Some(match result {
                None => self.make(Op::VTbl, size, (table, indices)),
                Some(so_far) => {
                    self.update(lanes.class(), so_far, Op::VTbx, size, (table, indices))
                }
            });
        }
        result.expect("there is a table")
    }

    fn load_list(
        &mut self,
        count: usize,
        ending: &str,
        lanes: Lanes,
        args: &[Value],
    ) -> Option<Parts> {
        let (base, class) = (self.reg(*args.last()?), lanes.class());
        let load = |this: &mut Self, class: Class, size: Size, at: usize| {
            this.make_in(class, Op::LdrFp, size, (base, at as u32 * size.bytes()))
        };
        Some(match ending {
            "" if lanes.len > 1 => {
                let list = (LIST..).take(count).map(Reg::v);
                let results = list.clone().collect();
                self.interleaved(
                    row("ld", &count.to_string())?,
                    lanes,
                    base,
                    Implicit { results, writes: results, ..Implicit::default() },
                );
                list.map(|reg| self.copy_of(reg, class)).collect()
            }
            "lane" => {
                let lane =
                    self.number(args[count]).filter(|lane| (0..lanes.len.into()).contains(lane))?;
                (0..count)
                    .map(|at| {
                        let (vector, scalar) =
                            (self.in_vector(args[at]), load(self, Class::Float, lanes.lane, at));
                        self.with_lane(lanes, vector, lane as u32, scalar)
                    })
                    .collect()
            }
            "r" => (0..count)
                .map(|at| {
                    let scalar = load(self, Class::Float, lanes.lane, at);
                    self.make(Op::VDupLane, lanes.size(), (scalar, 0))
                })
                .collect(),
            _ => {
                let count = counted(ending, "x").map_or(count, |(count, _)| count);
                (0..count)
                    .map(|at| load(self, class, Size::of_bits(8 * lanes.bytes()), at))
                    .collect()
            }
        })
    }

    fn store_list(
        &mut self,
        count: usize,
        ending: &str,
        lanes: Lanes,
        args: &[Value],
    ) -> Option<()> {
        let count = counted(ending, "x").map_or(count, |(count, _)| count);
        let (base, mut size) = (self.reg(*args.last()?), Size::of_bits(8 * lanes.bytes()));
        let mut regs: Parts = args[..count].iter().map(|&arg| self.in_vector(arg)).collect();
        if ending.is_empty() && lanes.len > 1 {
            let list = (LIST..).take(count).map(Reg::v);
            list.clone().zip(regs).for_each(|(to, from)| self.copy_to(to, from));
            self.interleaved(
                row("st", &count.to_string())?,
                lanes,
                base,
                Implicit { reads: list.collect(), ..Implicit::default() },
            );
            return Some(());
        }
        if ending == "lane" {
            let lane =
                self.number(args[count]).filter(|lane| (0..lanes.len.into()).contains(lane))?;
            size = lanes.lane;
            regs = regs.iter().map(|&reg| self.make(Op::MovFromLane, size, (reg, lane))).collect();
        }
        (0..).zip(regs).for_each(|(at, reg): (u32, _)| {
            self.put(Op::StrFp, size, (reg, base, at * size.bytes()))
        });
        Some(())
    }

    fn interleaved(&mut self, op: Op, lanes: Lanes, base: Reg, mut implicit: Implicit) {
        self.copy_to(LIST_ADDRESS, base);
        implicit.reads |= RegSet::of(LIST_ADDRESS);
        self.bundle(vec![Inst::new(op, lanes.size(), (Reg::v(LIST), LIST_ADDRESS))], implicit);
    }
}
