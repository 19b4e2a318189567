//! `print<…>` for the analyses of a function, in LLVM's formats.

use crate::{FunctionUnit, Preserved, Unit};
use litkit_analysis::loop_hints::is_marked_parallel;
use litkit_analysis::{
    BlockFrequencies, BranchProbabilities, Cfg, Dominators, Loops, PostDominators, profile,
};
use litkit_graph::{DominatorTree, Loop, Probability};
use litkit_ir::{Block, Function, Module};
use litkit_ir_text::{Numbering, Printer};

/// An edge that is taken more often than this is marked.
const HOT: Probability = Probability::new(4, 5);

/// Logs a heading with the function's name in it, and then what `body` prints.
fn report(
    unit: &FunctionUnit,
    heading: [&str; 2],
    body: impl FnOnce(&mut Printer, &Function),
) -> Preserved {
    let numbering = Numbering::empty(unit.module);
    let mut printer = Printer::new(&numbering);
    printer.enter(unit.function);
    printer.out.extend([heading[0].as_bytes(), &unit.name(), heading[1].as_bytes()].concat());
    body(&mut printer, unit.function);
    unit.log.write(|out| out.append(&mut printer.out));
    Preserved::ALL
}

pub(super) fn function(unit: &mut FunctionUnit) -> Preserved {
    let mut text = Vec::new();
    unit.print(&mut text);
    if !text.is_empty() {
        unit.log.write(|out| out.extend([b"\n", &text[..]].concat()));
    }
    Preserved::ALL
}

pub(super) fn dominators(unit: &mut FunctionUnit) -> Preserved {
    let tree = unit.get::<Dominators>();
    report(unit, ["DominatorTree for function: ", "\n"], |printer, f| {
        print_tree(printer, &tree, false, &[f.entry()]);
    })
}

pub(super) fn post_dominators(unit: &mut FunctionUnit) -> Preserved {
    let tree = unit.get::<PostDominators>();
    report(unit, ["PostDominatorTree for function: ", "\n"], |printer, f| {
        print_tree(printer, &tree, true, &DominatorTree::exits(&Cfg(f)));
    })
}

/// LLVM shows numbers that it computes on demand; in a new tree they are not set.
fn print_tree(printer: &mut Printer, tree: &DominatorTree<Block>, is_post: bool, roots: &[Block]) {
    let post = if is_post { "Post" } else { "" };
    put!(&mut printer.out, "{}{}\n", "=".repeat(29), "-".repeat(32));
    put!(&mut printer.out, "Inorder {post}Dominator Tree: DFSNumbers invalid: 0 slow queries.\n");
    let exit = is_post.then_some((0, None));
    let blocks = tree
        .preorder()
        .map(|block| (tree.depth(block).unwrap_or(0) as usize + usize::from(is_post), Some(block)));
    for (depth, block) in exit.into_iter().chain(blocks) {
        put!(&mut printer.out, "{}[{}] ", "  ".repeat(depth + 1), depth + 1);
        match block {
            Some(block) => _ = printer.operand(block.into()),
            None => put!(&mut printer.out, " <<exit node>>"),
        }
        put!(&mut printer.out, " {{{0},{0}}} [{depth}]\n", u32::MAX);
    }
    put!(&mut printer.out, "Roots: ");
    roots.iter().for_each(|&root| printer.operand(root.into()).out.push(b' '));
    printer.out.push(b'\n');
}

pub(super) fn loops(unit: &mut FunctionUnit) -> Preserved {
    let loops = unit.get::<Loops>();
    report(unit, ["Loop info for function '", "':\n"], |printer, f| {
        let mut pending: Vec<_> = loops.roots().iter().rev().copied().collect();
        while let Some(next) = pending.pop() {
            print_loop(printer, unit.module, f, &loops, next);
            pending.extend(loops.children(next).iter().rev());
        }
    })
}

fn print_loop(printer: &mut Printer, module: &Module, f: &Function, loops: &Loops, of: Loop) {
    let (depth, header) = (loops.depth(of), loops.header(of));
    let parallel = if is_marked_parallel(module, f, loops, of) { "Parallel " } else { "" };
    put!(
        &mut printer.out,
        "{}{parallel}Loop at depth {depth} containing: ",
        "    ".repeat(depth - 1)
    );
    for &block in loops.nodes(of) {
        printer.out.extend((block != header).then_some(b','));
        printer.operand(block.into());
        let marks = [
            ("<header>", block == header),
            ("<latch>", f.successors(block).any(|to| to == header)),
            ("<exiting>", f.successors(block).any(|to| !loops.contains(of, to))),
        ];
        marks
            .iter()
            .filter(|(_, holds)| *holds)
            .for_each(|(mark, _)| printer.out.extend(mark.as_bytes()));
    }
    printer.out.push(b'\n');
}

pub(super) fn probabilities(unit: &mut FunctionUnit) -> Preserved {
    let probabilities = unit.get::<BranchProbabilities>();
    let heading = [
        "Printing analysis 'Branch Probability Analysis' for function '",
        "':\n---- Branch Probabilities ----\n",
    ];
    report(unit, heading, |printer, f| {
        for from in f.blocks() {
            let totals = probabilities.of_targets(f, from);
            for to in f.successors(from) {
                printer.out.extend(b"  edge ");
                printer.operand(from.into()).out.extend(b" -> ");
                let hot = if totals[&to] > HOT { " [HOT edge]" } else { "" };
                put!(&mut printer.operand(to.into()).out, " probability is {}{hot}\n", totals[&to]);
            }
        }
    })
}

pub(super) fn frequencies(unit: &mut FunctionUnit) -> Preserved {
    let (frequencies, name) = (unit.get::<BlockFrequencies>(), unit.name());
    report(
        unit,
        ["Printing analysis results of BFI for function '", "':\n"],
        |Printer { out, .. }, f| {
            out.extend([b"block-frequency-info: ", &name[..], b"\n"].concat());
            for block in f.blocks() {
                out.extend([b" - ", f.name(block)].concat());
                put!(
                    out,
                    ": float = {}, int = {}",
                    frequencies.relative(block),
                    frequencies.integer(block)
                );
                frequencies.count(block).inspect(|count| put!(out, ", count = {count}"));
                profile::header_weight(f, block)
                    .inspect(|weight| put!(out, ", irr_loop_header_weight = {weight}"));
                out.push(b'\n');
            }
            out.push(b'\n');
        },
    )
}
