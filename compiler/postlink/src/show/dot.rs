//! `-dump-dot-all`

use super::Shown;
use crate::function::Exit;

impl Shown<'_> {
    pub(super) fn picture(&self) -> String {
        let (f, labels) = (self.f, &self.labels);
        let mut out =
            format!("digraph \"{}\" {{\n", f.name().replace('\\', "\\\\").replace('"', "\\\""));
        out += "node [fontname=courier, shape=box, style=filled, fillcolor=white]\n";
        for (position, &id) in f.layout.iter().enumerate() {
            let (block, label) = (&f.blocks[id], &labels[id]);
            put!(
                &mut out,
                "\"{label}\" [label=\"{label}\\n(C:{},O:{},L:{position})\"",
                block.count,
                4 * block.start
            );
            out += if block.is_entry { ", penwidth=2" } else { "" };
            out += if position >= f.parts()[0].len() { ", fillcolor=lightblue]\n" } else { "]\n" };
            for (number, edge) in block.successors.iter().enumerate() {
                let kind = match block.exit {
                    Exit::Branch(_) if number == 0 => "TB",
                    Exit::Branch(_) => "FB",
                    Exit::Table(_) => "JT",
                    _ if block.jumps => "B",
                    _ => "FT",
                };
                let (to, count, mispredicted) = (&labels[edge.to], edge.count, edge.mispredicted);
                put!(
                    &mut out,
                    "\"{label}\" -> \"{to}\" [label=\"{kind}\\n(C:{count},M:{mispredicted})\"]\n"
                );
            }
            for &pad in &block.pads {
                put!(
                    &mut out,
                    "\"{label}\" -> \"{}\" [constraint=false, style=dashed]\n",
                    labels[pad]
                );
            }
        }
        out + "}\n"
    }
}
