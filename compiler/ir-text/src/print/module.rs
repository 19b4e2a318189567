//! Printing a whole module, in pieces that are made in parallel and written in order.

use super::{Annotations, Numbering, PARALLEL_LINES, Printer};
use litkit_ir::{Global, Module, Node, Selection};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use std::io::{self, Write};

/// About how many lines a piece has.
const PIECE_LINES: usize = 2000;
/// How many pieces are held in memory at a time, for each thread.
const PIECES_PER_THREAD: usize = 8;

#[derive(Clone, Copy)]
enum Piece<'a> {
    Head,
    Globals(&'a [Global]),
    Functions(&'a [Global]),
    GroupsAndNamedMetadata,
    Nodes(&'a [Node]),
    BlankLine,
}

pub fn print_module(
    module: &Module,
    annotations: Annotations,
    out: &mut dyn Write,
) -> io::Result<()> {
    let numbering = Numbering::of_module(module, &[]);
    let pieces = pieces(&numbering);
    let new_printer = || Printer { annotations, ..Printer::new(&numbering) };
    if pieces.len() < PARALLEL_LINES / PIECE_LINES {
        let mut printer = new_printer();
        pieces.into_iter().for_each(|piece| printer.piece(piece));
        return out.write_all(&printer.out);
    }
    let window = PIECES_PER_THREAD * rayon::current_num_threads();
    let printers = || (0..window).map(|_| new_printer()).collect::<Vec<_>>();
    let (mut filling, mut full) = (printers(), printers());
    // One window is written while the next is made. The last, empty one only drains.
    for batch in pieces.chunks(window).chain([&[][..]]) {
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| {
                filling
                    .par_iter_mut()
                    .zip(batch)
                    .for_each(|(printer, &piece)| printer.piece(piece));
            });
            full.iter_mut().try_for_each(|printer| out.write_all(printer.out.drain(..).as_slice()))
        })?;
        std::mem::swap(&mut filling, &mut full);
    }
    Ok(())
}

fn pieces<'a>(numbering: &'a Numbering) -> Vec<Piece<'a>> {
    let module = numbering.module;
    let mut pieces = vec![Piece::Head];
    for globals in [module.variables(), module.aliases(), module.ifuncs()] {
        pieces.extend((!globals.is_empty()).then_some(Piece::BlankLine));
        pieces.extend(globals.chunks(PIECE_LINES).map(Piece::Globals));
    }
    let mut lines = 0;
    let is_full = |&function: &Global| {
        lines += module.body(function).map_or(0, |body| body.inst_bound()) + 3;
        lines >= PIECE_LINES && std::mem::take(&mut lines) > 0
    };
    pieces.extend(module.functions().split_inclusive(is_full).map(Piece::Functions));
    pieces.push(Piece::GroupsAndNamedMetadata);
    pieces.extend((!numbering.nodes.is_empty()).then_some(Piece::BlankLine));
    pieces.extend(numbering.nodes.chunks(PIECE_LINES).map(Piece::Nodes));
    pieces
}

impl<'a> Printer<'a> {
    /// The whole module, on this thread. `taken` are bodies that are out of it.
    pub fn whole_module(&mut self, taken: &[&'a litkit_ir::Function]) -> &mut Self {
        for piece in pieces(self.numbering) {
            let Piece::Functions(functions) = piece else {
                self.piece(piece);
                continue;
            };
            for &global in functions {
                match taken.iter().find(|body| body.global() == global) {
                    Some(body) => self.put("\n").function(body),
                    None => self.put("\n").global(global),
                };
            }
        }
        self
    }

    fn piece(&mut self, piece: Piece) {
        match piece {
            Piece::Head => self.head(),
            Piece::Globals(globals) => {
                self.joined("", globals, |p, &global| p.global(global).put("\n"))
            }
            Piece::Functions(globals) => {
                self.joined("", globals, |p, &global| p.put("\n").global(global))
            }
            Piece::GroupsAndNamedMetadata => self.groups_and_named_metadata(),
            Piece::Nodes(nodes) => {
                self.joined("", nodes, |p, &node| p.node_definition(node).put("\n"))
            }
            Piece::BlankLine => self.put("\n"),
        };
    }

    fn head(&mut self) -> &mut Self {
        let module = self.module;
        if !module.id.is_empty() && !module.id.contains(&b'\n') {
            self.out.extend([b"; ModuleID = '", &module.id[..], b"'\n"].concat());
        }
        let settings = [
            ("source_filename = ", &module.source_filename[..]),
            ("target datalayout = ", module.layout.text().as_bytes()),
            ("target triple = ", module.triple.0.as_bytes()),
        ];
        for (key, value) in settings.into_iter().filter(|(_, value)| !value.is_empty()) {
            self.put(key).quoted(value).put("\n");
        }
        self.put_if(!module.asm.is_empty(), "\n");
        for line in module.asm.split_inclusive(|&byte| byte == b'\n') {
            self.put("module asm ").quoted(line.strip_suffix(b"\n").unwrap_or(line)).put("\n");
        }
        let structs = &self.numbering.structs;
        self.put_if(!structs.is_empty(), "\n");
        self.joined("", structs, |p, &ty| p.ty(ty).put(" = type ").type_body(ty).put("\n"));

        let mut seen = FxHashSet::default();
        let members = module.functions().iter().chain(module.variables());
        let comdats = members.filter_map(|&global| module[global].comdat);
        self.joined("", comdats.filter(|&name| seen.insert(name)), |p, name| {
            p.put("\n").comdat(name)
        })
    }

    /// A comdat's line, with its newline.
    pub fn comdat(&mut self, name: litkit_ir::Symbol) -> &mut Self {
        let selection = self.module.comdats.get(&name).copied().unwrap_or(Selection::Any);
        let name = self.cx.text(name);
        self.put("$").name(name).put(" = comdat ").put(selection.name()).put("\n")
    }

    fn groups_and_named_metadata(&mut self) -> &mut Self {
        let (groups, lists) = (&self.numbering.groups, &self.module.named_metadata);
        self.put_if(!groups.is_empty(), "\n");
        for (number, &set) in groups.iter().enumerate() {
            self.put("attributes #").number(number).put(" = { ").attribute_group(set).put(" }\n");
        }
        self.put_if(!lists.is_empty(), "\n").joined("", lists, Self::named_metadata)
    }
}
