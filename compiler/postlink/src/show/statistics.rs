//! `-dyno-stats`: what the profiled run would execute with the present layout.

use crate::Program;
use crate::function::{Exit, Function};
use crate::instruction::Kind;
use cranelift_entity::SecondaryMap;
use litkit_aarch64::Effects;

#[derive(Default)]
pub struct Statistics {
    /// Forward and backward.
    conditional: [u128; 2],
    taken: [u128; 2],
    jumps: u128,
    calls: u128,
    indirect_calls: u128,
    linkage_calls: u128,
    instructions: u128,
    loads: u128,
    stores: u128,
    table_jumps: u128,
    unknown_jumps: u128,
}

impl Statistics {
    pub fn of(program: &Program) -> Statistics {
        let mut statistics = Statistics::default();
        program
            .functions
            .named()
            .filter(|f| f.profile.is_some())
            .for_each(|f| statistics.add(program, f));
        statistics
    }

    fn add(&mut self, program: &Program, f: &Function) {
        let is_linkage = |target| {
            program
                .functions
                .at(target)
                .is_some_and(|f| program.elf.sections[f.section].name == b".plt")
        };
        let mut positions = SecondaryMap::new();
        f.layout.iter().enumerate().for_each(|(position, &block)| positions[block] = position);
        for &id in f.layout.iter().filter(|&&id| f.blocks[id].count > 0) {
            let (block, count) = (&f.blocks[id], u128::from(f.blocks[id].count));
            let when = |holds: bool| if holds { count } else { 0 };
            for inst in &f.code[block.body()] {
                let has = |effects| inst.inst().is_some_and(|inst| inst.has(effects));
                self.instructions += when(inst.kind != Kind::Nop || f.places.is_empty());
                self.loads += when(has(Effects::LOADS));
                self.stores += when(has(Effects::STORES));
                self.calls += when(inst.is_call());
                self.indirect_calls += when(inst.kind == Kind::IndirectCall);
                self.linkage_calls += when(inst.kind == Kind::Call && is_linkage(inst.target));
            }
            match block.exit {
                Exit::Branch(_) => {
                    let [taken, other] =
                        [0, 1].map(|position| u128::from(block.successors[position].count));
                    let direction = usize::from(positions[block.successors[0].to] <= positions[id]);
                    self.conditional[direction] += taken + other;
                    self.taken[direction] += taken;
                    self.instructions += count;
                }
                Exit::Table(_) => self.table_jumps += count,
                Exit::Leave(target) => {
                    self.calls += count;
                    self.linkage_calls += when(is_linkage(target));
                    self.instructions += count;
                }
                Exit::Stop if f.code[block.last() as usize].kind == Kind::IndirectJump => {
                    self.calls += when(f.moves());
                    self.indirect_calls += when(f.moves());
                    self.unknown_jumps += when(!f.moves());
                }
                _ => {}
            }
            if let Some(edge) = block.onward().filter(|_| block.jumps) {
                self.jumps += u128::from(edge.count);
                self.instructions += u128::from(edge.count);
            }
        }
    }

    fn rows(&self) -> [(u128, &'static str); 18] {
        let (conditional, taken) =
            (self.conditional[0] + self.conditional[1], self.taken[0] + self.taken[1]);
        [
            (self.conditional[0], "executed forward branches"),
            (self.taken[0], "taken forward branches"),
            (self.conditional[1], "executed backward branches"),
            (self.taken[1], "taken backward branches"),
            (self.jumps, "executed unconditional branches"),
            (self.calls, "all function calls"),
            (self.indirect_calls, "indirect calls"),
            (self.linkage_calls, "PLT calls"),
            (self.instructions, "executed instructions"),
            (self.loads, "executed load instructions"),
            (self.stores, "executed store instructions"),
            (self.table_jumps, "taken jump table branches"),
            (self.unknown_jumps, "taken unknown indirect branches"),
            (conditional + self.jumps, "total branches"),
            (taken + self.jumps, "taken branches"),
            (conditional - taken, "non-taken conditional branches"),
            (taken, "taken conditional branches"),
            (conditional, "all conditional branches"),
        ]
    }

    /// These figures, and then the later ones with how they have changed.
    pub fn compared_with(&self, later: &Statistics) -> String {
        let mut out = String::from(
            "BOLT-INFO: program-wide dynostats after all optimizations before SCTC and FOP:\n\n",
        );
        self.rows().iter().for_each(|(count, name)| put!(&mut out, "{count:20} : {name}\n"));
        out += "\n";
        for ((old, _), (new, name)) in self.rows().into_iter().zip(later.rows()) {
            match 100.0 * (new as f64 - old as f64) / old.max(1) as f64 {
                _ if old == new => put!(&mut out, "{new:20} : {name} (=)\n"),
                change => put!(&mut out, "{new:20} : {name} ({change:+.1}%)\n"),
            }
        }
        out + "\n"
    }
}
