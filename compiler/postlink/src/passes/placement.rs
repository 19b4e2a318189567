//! Gives the new code its addresses: two segments above all that the program had.
//!
//! ```text
//! executable: hot parts and whole functions | cold parts | stubs for far calls
//! read-only:  program headers | jump tables | exception and unwind tables
//! ```

use super::{Options, branches};
use crate::elf::{Elf, LE, Segment};
use crate::function::{Exit, Function};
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

fn place_part(f: &mut Function, part: usize, start: u64, tables_are_far: bool) -> u64 {
    let mut address = start;
    let first = if part == 0 { 0 } else { f.parts()[0].len() };
    for position in first..first + f.parts()[part].len() {
        let id = f.layout[position];
        let (block, block_start) = (&f.blocks[id], address);
        for index in block.start..block.end {
            f.places[index as usize] = address;
            address += if index < block.body_end {
                4 * length(f, block, index, tables_are_far)
            } else {
                0
            };
        }
        address += 4
            * (u64::from(matches!(block.exit, Exit::Branch(_) | Exit::Leave(_)))
                + u64::from(block.jumps));
        (f.blocks[id].address, f.blocks[id].size) = (block_start, address - block_start);
    }
    f.placed[part] = start..address;
    address
}

pub(super) fn place(program: &mut Program, _: &Options) -> Result<()> {
    let mut placement = Placement::above(&program.elf)?;
    for f in program.functions.moving() {
        f.places = (0..f.code.len() as u32).map(|index| f.address_of(index)).collect();
    }
    let mut has_margin = true;
    loop {
        let mut address = placement.hot.start;
        for &number in &program.order {
            let f = &mut program.functions.all[number];
            let start = address.next_multiple_of(alignment(f, &program.elf));
            address = place_part(f, 0, start, placement.tables_are_far);
        }
        placement.hot.end = address;
        for &number in &program.order {
            address = place_part(
                &mut program.functions.all[number],
                1,
                address,
                placement.tables_are_far,
            );
        }
        placement.cold = placement.hot.end..address;
        // Stubs push other branches out of reach, unless the first round has left room for them.
        let mut changed = false;
        program.functions.moving().for_each(|f| changed |= branches::add_stubs(f, has_margin));
        has_margin = false;
        if changed && address - placement.hot.start < CALL_REACH {
            continue;
        }
        placement.far = far_targets(program, placement.hot.start..address);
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
