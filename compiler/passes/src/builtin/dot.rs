//! `dot-cfg`: a function as a Graphviz file, in which hotter blocks are redder.

use crate::{FunctionUnit, Preserved, Unit};
use bstr::{BString, ByteSlice};
use litkit_analysis::{BlockFrequencies, BranchProbabilities};
use litkit_graph::Probability;
use litkit_ir::{Block, EntityRef, Function, Opcode};
use litkit_ir_text::{Numbering, Printer};

pub(super) fn with_instructions(unit: &mut FunctionUnit) -> Preserved {
    draw(unit, true)
}

pub(super) fn with_labels(unit: &mut FunctionUnit) -> Preserved {
    draw(unit, false)
}

fn draw(unit: &mut FunctionUnit, with_instructions: bool) -> Preserved {
    let (options, name) = (unit.log.options(), unit.name());
    if !name.contains_str(&options.dot_function) {
        return Preserved::ALL;
    }
    let (frequencies, probabilities) =
        (unit.get::<BlockFrequencies>(), unit.get::<BranchProbabilities>());
    let f = &*unit.function;
    let numbering = Numbering::of_function(unit.module, f);
    let mut printer = Printer::new(&numbering);
    printer.enter(f);
    let logarithm = |block| (frequencies.integer(block).max(1) as f64).log2();
    let (coldest, hottest) = f
        .blocks()
        .map(logarithm)
        .fold((f64::MAX, 0.0f64), |(low, high), x| (low.min(x), high.max(x)));

    let (title, mut dot) = (escaped(&name), Vec::new());
    put!(
        &mut dot,
        "digraph \"CFG for '{title}' function\" {{\n\tlabel=\"CFG for '{title}' function\";\n\n"
    );
    for block in f.blocks() {
        let (node, ports) = (block.index(), ports(f, block, &mut printer));
        let cool =
            (255.0 - 150.0 * (logarithm(block) - coldest) / (hottest - coldest).max(1.0)) as u8;
        let label = label(f, block, with_instructions, &ports, &mut printer);
        put!(
            &mut dot,
            "\tNode{node:#x} [shape=record, style=filled, fillcolor=\"#ff{cool:02x}{cool:02x}\", "
        );
        put!(&mut dot, "fontname=\"Courier\",label=\"{{{label}}}\"];\n");
        for (index, (to, share)) in
            f.successors(block).zip(probabilities.of_edges(f, block)).enumerate()
        {
            let port = if ports.is_empty() { String::new() } else { format!(":s{index}") };
            put!(&mut dot, "\tNode{node:#x}{port} -> Node{:#x}", to.index());
            if options.dot_probabilities {
                let share = f64::from(share.raw()) / f64::from(Probability::ONE.raw());
                put!(&mut dot, "[label=\"{:.2}%\" penwidth={:.2}]", 100.0 * share, 1.0 + share);
            }
            put!(&mut dot, ";\n");
        }
    }
    put!(&mut dot, "}}\n");

    // A function's name must not choose the folder.
    let file = BString::from(
        [options.dot_prefix.as_bytes(), b".", &name.replace("/", "_"), b".dot"].concat(),
    );
    unit.log.write(|out| put!(out, "Writing '{file}'...\n"));
    unit.log.records.borrow_mut().files.push((file, dot));
    Preserved::ALL
}

/// What the printer has, ready to stand in a label.
fn take(printer: &mut Printer) -> String {
    escaped(&std::mem::take(&mut printer.out))
}

fn label(
    f: &Function,
    block: Block,
    with_instructions: bool,
    ports: &[String],
    printer: &mut Printer,
) -> String {
    let mut label = take(printer.operand(block.into()));
    if with_instructions || !f.name(block).is_empty() {
        label.remove(0);
    }
    if with_instructions {
        label += ":\\l|";
        f.insts(block).for_each(|inst| label += &(take(printer.inst(inst)) + "\\l"));
    }
    let ports: Vec<_> =
        ports.iter().enumerate().map(|(index, port)| format!("<s{index}>{port}")).collect();
    if ports.is_empty() { label } else { format!("{label}|{{{}}}", ports.join("|")) }
}

/// What each edge of a conditional branch or a switch stands for.
fn ports(f: &Function, block: Block, printer: &mut Printer) -> Vec<String> {
    match f.terminator(block).map(|inst| (inst, f.opcode(inst), f.operands(inst).len())) {
        Some((_, Opcode::Br, 3)) => vec!["T".into(), "F".into()],
        Some((switch, Opcode::Switch, _)) => {
            let cases = f.switch_cases(switch).map(|(case, _)| take(printer.operand(case.into())));
            ["def".into()].into_iter().chain(cases).collect()
        }
        _ => Vec::new(),
    }
}

fn escaped(text: &[u8]) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '\n' => escaped += "\\l",
            '\\' | '"' | '{' | '}' | '<' | '>' | '|' => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    escaped
}
