//! A source file with a margin that shows what was inlined, unrolled and vectorised.

use crate::outcomes::{Columns, FileOutcomes, Outcome, Stage};
use bstr::ByteSlice;
use std::collections::BTreeMap;
use std::io::Write;

#[derive(Clone, Copy)]
pub struct Style {
    /// Letters without their numbers.
    pub is_succinct: bool,
    pub demangles: bool,
}

struct Margin {
    style: Style,
    line_digits: usize,
    /// Which of the three marks the file has at all.
    shown: [bool; 3],
    /// Of the unroll count, the vector width and the interleave count.
    digits: [usize; 3],
}

fn numbers(outcome: &Outcome) -> [String; 3] {
    let scale = if outcome.is_scalable { "Nx" } else { "" };
    [
        outcome.unrolling.to_string(),
        format!("{scale}{}", outcome.width),
        outcome.interleaving.to_string(),
    ]
}

impl FileOutcomes {
    pub fn annotate(&self, source: &[u8], style: Style, out: &mut Vec<u8>) {
        let outcomes = || self.0.values().flat_map(BTreeMap::values).flat_map(Columns::values);
        let margin = Margin {
            style,
            line_digits: source.lines().count().max(1).to_string().len(),
            shown: [0, 1, 2].map(|mark| outcomes().any(|outcome| outcome.is_done(mark))),
            digits: [0, 1, 2]
                .map(|at| outcomes().map(|outcome| numbers(outcome)[at].len()).max().unwrap_or(1)),
        };
        for (number, line) in (1..).zip(source.lines()) {
            // Functions that fared alike share one copy of the line.
            let mut groups = BTreeMap::<_, Vec<_>>::new();
            for (function, columns) in self.0.get(&number).into_iter().flatten() {
                groups.entry(columns).or_default().push(function.as_str());
            }
            let is_changed = groups
                .keys()
                .flat_map(|columns| columns.values())
                .any(|outcome| (0..3).any(|mark| outcome.is_done(mark)));
            if groups.len() < 2 || !is_changed {
                margin.line(number, line, groups.keys().next().unwrap_or(&&Columns::new()), out);
                continue;
            }
            out.extend(b" [[\n");
            for (columns, functions) in groups {
                let names: Vec<_> = functions.iter().map(|name| style.spell(name)).collect();
                let _ = writeln!(out, "  > {}:", names.join(", "));
                margin.line(number, line, columns, out);
            }
            out.extend(b" ]]\n");
        }
    }
}

impl Style {
    fn spell(self, name: &str) -> String {
        let symbol = cpp_demangle::Symbol::new(name)
            .ok()
            .filter(|_| self.demangles && name.starts_with("_Z"));
        symbol.and_then(|symbol| symbol.demangle().ok()).unwrap_or_else(|| name.into())
    }
}

impl Margin {
    /// A mark that could belong to several places of the line gets a line of its own, with a caret.
    fn line(&self, number: usize, text: &[u8], columns: &Columns, out: &mut Vec<u8>) {
        let is_shared = [0, 1, 2]
            .map(|mark| columns.values().filter(|o| o.stages[mark] != Stage::Untried).count() > 1);
        let sole = |mark: usize| {
            columns.values().find(|outcome| outcome.is_done(mark) && !is_shared[mark])
        };
        let _ = write!(out, "{number:0$} {1} | ", self.line_digits, self.marks(sole));
        out.extend([text, b"\n"].concat());
        for (&column, outcome) in columns {
            let own = |mark: usize| {
                Some(outcome).filter(|outcome| outcome.is_done(mark) && is_shared[mark])
            };
            if (0..3).any(|mark| own(mark).is_some()) {
                let (blank, indent) = (
                    " ".repeat(self.line_digits),
                    " ".repeat(column.saturating_sub(1).min(text.len())),
                );
                let _ = writeln!(out, "{blank} {} | {indent}^", self.marks(own));
            }
        }
    }

    fn marks<'a>(&self, outcome_for: impl Fn(usize) -> Option<&'a Outcome>) -> String {
        let [unroll_digits, width_digits, interleave_digits] = self.digits;
        let text = |mark: usize, outcome: &Outcome| match (mark, numbers(outcome)) {
            (1, [count, ..]) if !self.style.is_succinct => format!("U{count:unroll_digits$}"),
            (2, [_, width, interleaving]) if !self.style.is_succinct => {
                format!(
                    "V{:1$}",
                    format!("{width},{interleaving}"),
                    width_digits + interleave_digits + 1
                )
            }
            _ => ["I", "U", "V"][mark].into(),
        };
        let cell = |mark| match outcome_for(mark) {
            Some(outcome) => text(mark, outcome),
            None => " ".repeat(text(mark, &Outcome::default()).len()),
        };
        (0..3).filter(|&mark| self.shown[mark]).map(cell).collect()
    }
}
