//! Reading a large module on several threads.
//!
//! After the type definitions, the text is cut at lines that look like the start of an entity, and
//! each piece has a [`Reader`] of its own. A cut in the wrong place makes a piece fail. Any
//! failure, and anything whose meaning depends on what came before, gives up; the caller then
//! reads the text in one piece, so results and errors never depend on threads.

use super::lexer::{Lexer, Token};
use super::{Findings, Reader};
use memchr::memchr_iter;
use rayon::prelude::*;

/// A smaller text is read faster than threads are started.
pub(super) const WORTHWHILE_SIZE: usize = 256 << 10;
const PIECES_PER_THREAD: usize = 6;

pub(super) fn read_in_pieces<'a>(mut head: Reader<'a>, source: &'a [u8]) -> Option<Findings> {
    while matches!(head.lex.token, Token::Local | Token::NumberedLocal)
        || head.lex.at_word("module")
    {
        head.entity().ok()?;
    }
    head.check_types().ok()?;
    let read_piece = |bounds: &[usize]| {
        let lex = Lexer::new(&source[..bounds[1]], bounds[0]);
        let mut reader = Reader::new(lex, head.module, head.nodes, head.options);
        reader.types = head.types.clone();
        reader.entities().ok()?;
        (reader.types.len() == head.types.len()).then_some(reader.found)
    };
    let pieces: Vec<Findings> = cuts(source, head.lex.start)
        .par_windows(2)
        .with_max_len(1)
        .map(read_piece)
        .collect::<Option<_>>()?;
    pieces.into_iter().try_fold(head.found, join)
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
    if !next.numbered_globals.is_empty()
        || !next.promised_blocks.is_empty()
        || next.orders_global_uses
    {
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
