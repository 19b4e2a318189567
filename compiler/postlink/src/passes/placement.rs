//! Gives the new code its addresses: two segments above all that the program had.
//!
//! ```text
//! executable: hot parts and whole functions | cold parts | stubs for far calls
//! read-only:  program headers | jump tables | exception and unwind tables
//! ```

use super::{Options, branches};
use crate::elf::{Elf, LE, Segment};
use crate::function::Function;
use crate::instruction::PAGE;
use crate::write::code::{CALL_REACH, far_targets, length};
use crate::{Program, Result};
use std::ops::Range;

pub(crate) const FUNCTION_ALIGN: u64 = 64;
pub(crate) const STUB_SIZE: u64 = 12;
/// The unwind table has offsets of 32 bits between the new segments and the old.
const LARGEST_SPAN: u64 = (2 << 30) - (256 << 20);
const ADR_REACH: u64 = 1 << 20;

#[derive(Default)]
pub(crate) struct Placement {
    /// An address in the new segments less its offset in the file. It is that of the first segment,
    /// since older kernels find the program headers by it.
    pub bias: u64,
    pub align: u64,
    pub hot: Range<u64>,
    pub cold: Range<u64>,
    /// The addresses that are out of a call's reach. Their stubs follow the cold code in this order.
    pub far: Vec<u64>,
    pub headers: Range<u64>,
    /// Whether `adr` cannot reach the jump tables.
    pub tables_are_far: bool,
}

impl Placement {
    fn above(elf: &Elf) -> Result<Placement> {
        let most = |of: &dyn Fn(&Segment) -> u64| elf.loads().map(of).max().unwrap_or(0);
        let first = elf.loads().next().map_or((0, 0), |s| (s.p_vaddr.get(LE), s.p_offset.get(LE)));
        let align = most(&|s| s.p_align.get(LE)).max(PAGE);
        let bias =
            first.0.checked_sub(first.1).filter(|bias| align.is_power_of_two() && bias % PAGE == 0);
        let bias = bias.ok_or_else(|| crate::elf::damaged("the first segment is misaligned"))?;
        let end = most(&|s| {
            (s.p_vaddr.get(LE) + s.p_memsz.get(LE))
                .max(bias + s.p_offset.get(LE) + s.p_filesz.get(LE))
        });
        let start = bias + (end - bias).next_multiple_of(align);
        if start - bias > LARGEST_SPAN {
            return Err("its segments span more than 1.75 GiB, so new code above them could not reach them all".into());
        }
        Ok(Placement { bias, align, hot: start..start, ..Placement::default() })
    }

    pub(crate) fn code_end(&self) -> u64 {
        self.cold.end + STUB_SIZE * self.far.len() as u64
    }
}

/// A pointer to a function may be expected to have the low bits that it had.
fn alignment(f: &Function, elf: &Elf) -> u64 {
    let of_section = elf.sections[f.section].header.sh_addralign.get(LE);
    if f.is_address_taken {
        1 << (f.address | of_section | PAGE).trailing_zeros().max(2)
    } else {
        4
    }
}

/// Finds the size of each block's body, and the places of its instructions within it.
fn measure(f: &mut Function, tables_are_far: bool) {
    f.places = (0..f.code.len() as u32).map(|index| f.address_of(index)).collect();
    for &id in &f.layout {
        let (block, mut size) = (&f.blocks[id], 0);
        for index in block.start..block.end {
            f.places[index as usize] = size;
            size += if index < block.body_end {
                4 * length(f, block, index, tables_are_far)
            } else {
                0
            };
        }
        f.blocks[id].body_size = size;
    }
}

fn place_part(f: &mut Function, part: usize, start: u64) -> u64 {
    let (hot, cold) = f.layout.split_at(f.layout.len() - f.cold_blocks);
    let mut address = start;
    for &id in [hot, cold][part] {
        f.blocks[id].address = address;
        address = f.blocks[id].new_end();
    }
    f.placed[part] = start..address;
    address
}

/// Gives the blocks addresses at which every conditional branch reaches its target.
fn place_blocks(program: &mut Program, placement: &mut Placement) {
    // Stubs push other branches out of reach, unless the first round has left room for them.
    let mut has_margin = true;
    loop {
        let mut address = placement.hot.start;
        for &number in &program.order {
            let f = &mut program.functions.all[number];
            address = place_part(f, 0, address.next_multiple_of(alignment(f, &program.elf)));
        }
        placement.hot.end = address;
        for &number in &program.order {
            address = place_part(&mut program.functions.all[number], 1, address);
        }
        placement.cold = placement.hot.end..address;
        let mut changed = false;
        program.functions.moving().for_each(|f| changed |= branches::add_stubs(f, has_margin));
        if !changed {
            break;
        }
        has_margin = false;
    }
    for f in program.functions.moving() {
        for block in f.layout.iter().map(|&id| &f.blocks[id]) {
            f.places[block.start as usize..block.end as usize]
                .iter_mut()
                .for_each(|place| *place += block.address);
        }
    }
}

pub(super) fn place(program: &mut Program, _: &Options) -> Result<()> {
    let mut placement = Placement::above(&program.elf)?;
    loop {
        program.functions.moving().for_each(|f| measure(f, placement.tables_are_far));
        place_blocks(program, &mut placement);
        placement.far = far_targets(program, placement.hot.start..placement.cold.end);
        if placement.code_end() - placement.hot.start >= CALL_REACH {
            return Err(
                "it has more than 128 MiB of code to rewrite, which is not supported".into()
            );
        }
        let start = placement.bias
            + (placement.code_end() - placement.bias).next_multiple_of(placement.align);
        // Two segments are added, and perhaps one for the unwind table's header.
        placement.headers =
            start..start + (size_of::<Segment>() * (program.elf.segments.len() + 3)) as u64;

        let tables = program.functions.moving().flat_map(|f| &f.tables);
        let tables_end =
            placement.headers.end + tables.map(|table| 4 * table.targets.len() as u64).sum::<u64>();
        if placement.tables_are_far || tables_end - placement.hot.start < ADR_REACH {
            program.placement = placement;
            return Ok(());
        }
        placement.tables_are_far = true;
    }
}
