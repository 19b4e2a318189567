//! Writes the exception table of one part of a function.

use super::code::Origin;
use super::file::Added;
use crate::function::Function;
use gimli::leb128::write::Leb128;
use litkit_emit::exceptions::Parts;
use litkit_emit::{Address, Datum, Place};

/// The distance from the datum to an address.
fn relative(address: u64) -> Datum {
    let to = Address { place: Place::Here, offset: address as i64 };
    Datum::Address { size: 4, to, from: Some(Place::Here), shift: 0 }
}

/// Appends the table, if the function has one, and returns its address.
pub(super) fn write(f: &Function, part: usize, origins: &[Origin], out: &mut Added) -> Option<u64> {
    let old = f.exceptions.as_ref()?;
    // The pads of both parts are counted from the hot one. A pad at zero would mean none.
    let mut pads = old.sites.iter().filter_map(|site| site.pad);
    let start = f.placed[0].start;
    let base = if pads.any(|pad| f.places[pad as usize] == start) { start - 4 } else { start };
    let handler = |origin: &Origin| {
        let site = old.covering(origin.index..origin.index + 1).next()?;
        Some((site.pad.map_or(0, |pad| f.places[pad as usize].wrapping_sub(base)), site.action))
    };
    let handlers: Vec<_> = origins.iter().map(handler).collect();
    let (mut sites, mut offset) = (Vec::new(), 0);
    for run in handlers.chunk_by(|a, b| a == b) {
        let length = 4 * run.len() as u64;
        if let Some((pad, action)) = run[0] {
            sites.extend([offset, length, pad].map(|number| Datum::Int(4, number)));
            sites.push(Datum::Bytes(Leb128::unsigned(action).bytes().to_vec().into()));
        }
        offset += length;
    }
    let parts = Parts {
        pads_from: (base != f.placed[part].start).then(|| relative(base)),
        sites,
        actions: old.actions.clone(),
        types: old
            .types
            .iter()
            .map(|&ty| if ty == 0 { Datum::Int(4, 0) } else { relative(ty) })
            .collect(),
        types_are_indirect: old.types_are_indirect,
        filters: old.filters.clone(),
    };
    let address = out.end();
    for datum in parts.joined() {
        let (size, value) = match datum {
            Datum::Bytes(bytes) => {
                out.bytes.extend_from_slice(&bytes);
                continue;
            }
            Datum::Zeros(count) => (count as u8, 0),
            Datum::Int(size, value) => (size, value),
            Datum::Address { size, to, .. } => (size, (to.offset as u64).wrapping_sub(out.end())),
        };
        out.bytes.extend_from_slice(&value.to_le_bytes()[..size.into()]);
    }
    out.bytes.resize(out.bytes.len().next_multiple_of(4), 0);
    Some(address)
}
