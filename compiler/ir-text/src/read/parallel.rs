//! Reading a large module on several threads.
//!
//! After a head that all must know, the text is cut at lines that look like the start of an
//! entity, and each piece has a [`Reader`] of its own. A cut in the wrong place makes a piece fail.
//! Any failure, and anything whose meaning depends on what came before, gives up; the caller then
//! reads the text in one piece, so results and errors never depend on threads.

use super::lexer::{Lexer, Token};
use super::{Findings, Reader};
use memchr::{memchr_iter, memmem};
use rayon::prelude::*;

/// A smaller text is read faster than threads are started.
pub(super) const WORTHWHILE_SIZE: usize = 256 << 10;
const PIECES_PER_THREAD: usize = 6;

pub(super) fn read_in_pieces<'a>(mut head: Reader<'a>, source: &'a [u8]) -> Option<Findings> {
    let shared_end = end_of_shared_globals(source);
    let is_shared = |lex: &Lexer| {
        lex.start < shared_end
            || matches!(lex.token, Token::Local | Token::NumberedLocal)
            || lex.at_word("module")
    };
    while is_shared(&head.lex) {
        head.entity().ok()?;
    }
    head.check_types().ok()?;
    let extent = |reader: &Reader| {
        (reader.types.len(), reader.found.numbered_globals.len(), reader.next_global_number)
    };
    let read_piece = |bounds: &[usize]| {
        let lex = Lexer::new(&source[..bounds[1]], bounds[0]);
        let mut reader = Reader::new(lex, head.module, head.nodes, head.options);
        (reader.types, reader.next_global_number) = (head.types.clone(), head.next_global_number);
        reader.found.numbered_globals = head.found.numbered_globals.clone();
        reader.found.block_addresses = head.found.block_addresses.clone();
        reader.entities().ok()?;
        (extent(&reader) == extent(&head)).then_some(reader.found)
    };
    let pieces: Vec<Findings> = cuts(source, head.lex.start)
        .par_windows(2)
        .with_max_len(1)
        .map(read_piece)
        .collect::<Option<_>>()?;
    pieces.into_iter().try_fold(head.found, join)
}

/// Variables that have numbers or hold labels must be known to every piece. If there are any, this
/// is where the first function starts.
fn end_of_shared_globals(source: &[u8]) -> usize {
    let globals = &source[..memmem::find(source, b"\ndefine ").unwrap_or(0)];
    let is_there = |text: &str| memmem::find(globals, text.as_bytes()).is_some();
    if is_there("\n@0 = ") || is_there("blockaddress(") { globals.len() } else { 0 }
}

/// The offsets at which pieces start, and the end.
fn cuts(source: &[u8], start: usize) -> Vec<usize> {
    let size = source.len() / (PIECES_PER_THREAD * rayon::current_num_threads());
    let starts_entity = |&line: &usize| match &source[line..] {
        [b'!', b'0'..=b'9', ..] | [b'@', ..] => true,
        text => text.starts_with(b"define ") || text.starts_with(b"declare "),
    };
    let next_cut = |&previous: &usize| {
        let from = previous + size.max(WORTHWHILE_SIZE / 8);
        memchr_iter(b'\n', source.get(from..)?)
            .map(|newline| from + newline + 1)
            .find(starts_entity)
    };
    std::iter::successors(Some(start), next_cut).chain([source.len()]).collect()
}

fn join(mut all: Findings, next: Findings) -> Option<Findings> {
    if !next.promised_blocks.is_empty() || next.orders_global_uses {
        return None;
    }
    // Kinds of attachment print in the order in which they were first read.
    for kind in next.custom_kinds {
        if all.custom_kinds.last().is_none_or(|&last| last < kind) {
            all.custom_kinds.push(kind);
        }
        all.custom_kinds.binary_search(&kind).ok()?;
    }
    for definition in next.definitions {
        all.defined.insert(definition.global, all.definitions.len()).is_none().then_some(())?;
        if definition.body.is_some() {
            all.block_addresses.remove(&definition.global);
        }
        all.definitions.push(definition);
    }
    let all_new = next
        .comdats
        .into_iter()
        .all(|(name, selection)| all.comdats.insert(name, selection).is_none())
        && next.groups.into_iter().all(|(number, set)| all.groups.insert(number, set).is_none());
    all.global_uses.extend(next.global_uses);
    all.dso_local_equivalents.extend(next.dso_local_equivalents);
    all.comdat_uses.extend(next.comdat_uses);
    all.asm.extend(next.asm);
    all.named_metadata.extend(next.named_metadata);
    all.attachments.extend(next.attachments);
    all.duplicates.extend(next.duplicates);
    all.identified_types.extend(next.identified_types);
    all.members.extend(next.members);
    all.has_records |= next.has_records;
    all.has_debug_intrinsics |= next.has_debug_intrinsics;
    (all_new && !(all.has_records && all.has_debug_intrinsics)).then_some(all)
}
