//! The table that tells a personality routine where each call of a function unwinds to.

use crate::frames::RELATIVE;
use crate::{Datum, Place, SymbolId};
use gimli::constants::{DW_EH_PE_indirect, DW_EH_PE_omit, DW_EH_PE_udata4};
use gimli::leb128::write::{Leb128, uleb128_size};

/// What a landing pad tests for, in order. None at all is a cleanup.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Action {
    Cleanup,
    /// A position in [`Table::types`].
    Catch(usize),
    /// A position in [`Table::filters`].
    Filter(usize),
}

/// A stretch of code whose calls may unwind.
pub struct Site<'a> {
    pub start: Place,
    pub end: Place,
    pub pad: Option<(Place, &'a [Action])>,
}

pub struct Table<'a> {
    pub function: SymbolId,
    /// In the order of their addresses.
    pub sites: Vec<Site<'a>>,
    /// A pointer to each type, or `None` for all types.
    pub types: Vec<Option<SymbolId>>,
    /// The types that each lets through.
    pub filters: &'a [Vec<usize>],
}

fn put(bytes: &mut Vec<u8>, number: Leb128) {
    bytes.extend_from_slice(number.bytes());
}

impl Table<'_> {
    /// Places have a fixed size, so that no offset in the table depends on the code.
    pub fn contents(&self) -> Vec<Datum> {
        let (mut filters, mut filter_offsets) = (Vec::new(), Vec::new());
        for filter in self.filters {
            filter_offsets.push(filters.len() as i64);
            filter.iter().for_each(|&ty| put(&mut filters, Leb128::unsigned(ty as u64 + 1)));
            filters.push(0);
        }

        let (mut actions, mut first_actions) = (Vec::new(), rustc_hash::FxHashMap::default());
        let mut add_chain = |chain: &[Action]| {
            let first = actions.len() as u64 + 1;
            for (position, action) in chain.iter().enumerate() {
                let selector = match *action {
                    Action::Cleanup => 0,
                    Action::Catch(ty) => ty as i64 + 1,
                    Action::Filter(filter) => -filter_offsets[filter] - 1,
                };
                put(&mut actions, Leb128::signed(selector));
                actions.push(u8::from(position + 1 < chain.len()));
            }
            if chain.is_empty() { 0 } else { first }
        };
        let (start, mut body) = (Place::Start(self.function), Vec::new());
        for site in &self.sites {
            let chain = site.pad.map_or(&[][..], |(_, chain)| chain);
            let action = *first_actions.entry(chain).or_insert_with(|| add_chain(chain));
            body.extend([
                Datum::distance(4, site.start, start),
                Datum::distance(4, site.end, site.start),
                site.pad.map_or(Datum::Int(4, 0), |(pad, _)| Datum::distance(4, pad, start)),
                Datum::Bytes(Leb128::unsigned(action).bytes().to_vec().into()),
            ]);
        }

        let types = self.types.iter().map(|pointer| {
            pointer.map_or(Datum::Int(4, 0), |pointer| {
                Datum::distance(4, Place::Symbol(pointer), Place::Here)
            })
        });
        let types = types.collect();
        Parts { pads_from: None, sites: body, actions, types, types_are_indirect: true, filters }
            .joined()
    }
}

/// A table whose actions have their numbers.
pub struct Parts {
    /// Four relative bytes for what landing pads are counted from, if not the function's start.
    pub pads_from: Option<Datum>,
    /// For each site its start, length and pad in four bytes each, and its action.
    pub sites: Vec<Datum>,
    pub actions: Vec<u8>,
    /// Each is four relative bytes.
    pub types: Vec<Datum>,
    pub types_are_indirect: bool,
    pub filters: Vec<u8>,
}

impl Parts {
    pub fn joined(self) -> Vec<Datum> {
        let Parts { pads_from, sites, mut actions, types, types_are_indirect, filters } = self;
        let sites_size: u64 = sites.iter().map(Datum::size).sum();
        let (opening, mut header) = match pads_from {
            Some(base) => (vec![Datum::Int(1, RELATIVE.0.into()), base], Vec::new()),
            None => (Vec::new(), vec![DW_EH_PE_omit.0]),
        };
        if types.is_empty() && filters.is_empty() {
            header.push(DW_EH_PE_omit.0);
        } else {
            header.push(RELATIVE.0 | if types_are_indirect { DW_EH_PE_indirect.0 } else { 0 });
            let before_types = 1 + uleb128_size(sites_size) + sites_size as usize + actions.len();
            // The offset is padded to five bytes, so that the padding before the types is known.
            let opened = opening.iter().map(Datum::size).sum::<u64>() as usize + header.len();
            let padding = (opened + 5 + before_types).wrapping_neg() % 4;
            actions.resize(actions.len() + padding, 0);
            let offset = before_types + padding + 4 * types.len();
            header.extend(
                (0..5).map(|byte| (offset >> (7 * byte)) as u8 & 0x7f | u8::from(byte < 4) << 7),
            );
        }
        header.push(DW_EH_PE_udata4.0);
        put(&mut header, Leb128::unsigned(sites_size));

        let bytes = |bytes: Vec<u8>| (!bytes.is_empty()).then(|| Datum::Bytes(bytes.into()));
        opening
            .into_iter()
            .chain(bytes(header))
            .chain(sites)
            .chain(bytes(actions))
            .chain(types.into_iter().rev())
            .chain(bytes(filters))
            .collect()
    }
}
