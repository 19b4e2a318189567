//! Text about a program, in the forms that BOLT prints.

mod dot;
mod listing;
mod loops;
mod statistics;

pub use statistics::Statistics;

use crate::Program;
use crate::function::{BlockId, ENTRY, Function};
use cranelift_entity::{EntityRef, SecondaryMap};

/// Says by one of its names whether a function is shown.
pub type Filter<'a> = &'a dyn Fn(&str) -> bool;

/// A function with the names of its blocks.
struct Shown<'p> {
    program: &'p Program<'p>,
    f: &'p Function,
    number: usize,
    labels: SecondaryMap<BlockId, String>,
}

impl<'p> Shown<'p> {
    /// A block is named for how it was reached when it was read: as a landing pad, by a branch, or
    /// only by falling through.
    fn new(program: &'p Program, f: &'p Function, number: usize) -> Self {
        let mut is_target = vec![false; f.code.len()];
        let branches = f
            .code
            .iter()
            .filter(|inst| inst.ends_block())
            .filter_map(|inst| f.index_of(inst.target));
        let cases = f.tables.iter().flat_map(|table| table.targets.iter().flatten().copied());
        branches
            .chain(cases)
            .chain(f.entries.iter().copied())
            .for_each(|index| is_target[index as usize] = true);
        let (mut labels, mut counts) = (SecondaryMap::new(), [0; 4]);
        labels[ENTRY] = format!(".LBB0{number}");
        for (id, block) in f.blocks.iter().skip(1) {
            let kind = match () {
                () if id.index() >= f.blocks_read => 0,
                () if block.is_pad => 1,
                () => 3 - usize::from(is_target[block.start as usize]),
            };
            labels[id] = format!("{}{}", [".LStub", ".LLP", ".Ltmp", ".LFT"][kind], counts[kind]);
            counts[kind] += 1;
        }
        Shown { program, f, number, labels }
    }

    fn list(&self, blocks: impl IntoIterator<Item = BlockId>) -> String {
        blocks.into_iter().map(|block| &self.labels[block][..]).collect::<Vec<_>>().join(", ")
    }
}

impl Program<'_> {
    fn shown(&self, filter: Filter) -> impl Iterator<Item = Shown<'_>> {
        let is_shown =
            |f: &Function| !f.layout.is_empty() && f.names.iter().any(|name| filter(name));
        let chosen: Vec<_> =
            self.functions.named().enumerate().filter(|(_, f)| is_shown(f)).collect();
        chosen.into_iter().map(|(number, f)| Shown::new(self, f, number))
    }

    /// The blocks and instructions of functions, after the stage with that name.
    pub fn listing(&self, stage: &str, filter: Filter) -> String {
        let (names, mut out) = (listing::Names::new(self), String::new());
        self.shown(filter).for_each(|shown| shown.listing(stage, &names, &mut out));
        out
    }

    pub fn loops(&self, filter: Filter) -> String {
        self.shown(filter).map(|shown| shown.loops()).collect()
    }

    /// Each function's name, and its graph for Graphviz.
    pub fn pictures(&self, filter: Filter) -> Vec<(String, String)> {
        self.shown(filter).map(|shown| (shown.f.name().into(), shown.picture())).collect()
    }
}
