//! The passes, in the order that they run. Each works on the whole program.

mod blocks;
mod branches;
mod functions;
mod placement;

pub(crate) use placement::{FUNCTION_ALIGN, Placement, STUB_SIZE};

use crate::{Program, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum BlockOrder {
    None,
    Reverse,
    Normal,
    ExtTsp,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FunctionOrder {
    None,
    ExecCount,
    Hfsort,
    Cdsort,
}

#[derive(Clone, Copy)]
pub struct Options {
    pub blocks: BlockOrder,
    pub functions: FunctionOrder,
    pub splits: bool,
    pub splits_all_cold: bool,
    /// Whether landing pads, and the blocks that throw to them, may be cold.
    pub splits_exceptions: bool,
}

pub struct Pass {
    pub name: &'static str,
    /// What traces call it.
    pub class: &'static str,
    pub is_wanted: fn(&Options) -> bool,
    pub run: fn(&mut Program, &Options) -> Result<()>,
}

impl Pass {
    const fn new(
        name: &'static str,
        class: &'static str,
        run: fn(&mut Program, &Options) -> Result<()>,
    ) -> Pass {
        Pass { name, class, is_wanted: |_| true, run }
    }

    const fn when(self, is_wanted: fn(&Options) -> bool) -> Pass {
        Pass { is_wanted, ..self }
    }
}

pub static PASSES: &[Pass] = &[
    Pass::new("normalize-cfg", "NormalizeCFG", branches::skip_empty_blocks),
    Pass::new("eliminate-unreachable", "EliminateUnreachableBlocks", blocks::remove_unreachable),
    Pass::new("reorder-blocks", "ReorderBasicBlocks", blocks::reorder)
        .when(|o| o.blocks != BlockOrder::None),
    Pass::new("split-functions", "SplitFunctions", blocks::split).when(|o| o.splits),
    Pass::new("fix-branches", "FixupBranches", branches::fix_all),
    Pass::new("reorder-functions", "ReorderFunctions", functions::reorder)
        .when(|o| o.functions != FunctionOrder::None),
    Pass::new("finalize-functions", "FinalizeFunctions", placement::place),
];
