//! `-print-changed`

use super::print::{is_printed, text_of};
use super::{Memo, Observer, announce, does_work};
use crate::manager::Label;
use crate::units::{print_module, printed_functions};
use crate::{Changes, Unit};
use litkit_ir::{Function, Module};
use litkit_ir_text::{Numbering, Printer};
use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Change, ChangeTag, TextDiff};
use std::sync::Once;

pub(super) struct PrintChanges {
    style: Changes,
    started: Once,
}

/// Things with names, in their order.
type Named<T> = Vec<(Vec<u8>, T)>;

/// For a diff, the text of each block of each function; otherwise one text in all.
type Snapshot = Named<Named<Vec<u8>>>;

impl PrintChanges {
    pub(super) fn new(style: Changes) -> Self {
        PrintChanges { style, started: Once::new() }
    }

    fn snapshot(&self, unit: &dyn Unit) -> Snapshot {
        if !self.style.as_diff {
            let text = Some(text_of(unit)).filter(|text| !text.is_empty());
            return text.into_iter().map(|text| (Vec::new(), vec![(Vec::new(), text)])).collect();
        }
        let module = unit.module();
        let functions = printed_functions(unit)
            .filter_map(|(global, body)| Some((module.name(global).into(), blocks(module, body?))));
        functions.collect()
    }

    fn write_diff(
        &self,
        before: &Snapshot,
        after: &Snapshot,
        has_headings: bool,
        out: &mut Vec<u8>,
    ) {
        for (name, old, new) in paired(before, after) {
            if has_headings {
                out.extend([b"\n*** IR for function ", name, b" ***\n"].concat());
            }
            for (_, old, new) in paired(old, new) {
                // Every block starts with an empty line, which is no news.
                let [old, new] = [old, new].map(|text| if text.is_empty() { b"\n" } else { text });
                TextDiff::from_lines(old, new)
                    .iter_all_changes()
                    .for_each(|change| self.write_line(&change, out));
            }
        }
        out.push(b'\n');
    }

    fn write_line(&self, change: &Change<&[u8]>, out: &mut Vec<u8>) {
        let line = change.value().strip_suffix(b"\n").unwrap_or(change.value());
        let (opening, closing) = match (change.tag(), self.style.in_color) {
            (ChangeTag::Equal, _) => (" ", "\n"),
            (ChangeTag::Delete, false) => ("-", "\n"),
            (ChangeTag::Insert, false) => ("+", "\n"),
            (ChangeTag::Delete, true) => ("\x1b[31m-", "\x1b[0m\n"),
            (ChangeTag::Insert, true) => ("\x1b[32m+", "\x1b[0m\n"),
        };
        out.extend([opening.as_bytes(), line, closing.as_bytes()].concat());
    }
}

/// Blocks without a name are told apart by their count.
fn blocks(module: &Module, f: &Function) -> Named<Vec<u8>> {
    let numbering = Numbering::of_function(module, f);
    let mut printer = Printer::new(&numbering);
    printer.enter(f);
    let mut unnamed = (0..).map(|count| format!("\0{count}").into_bytes());
    let named = |block| {
        let name = if f.name(block).is_empty() {
            unnamed.next().unwrap_or_default()
        } else {
            f.name(block).into()
        };
        (name, std::mem::take(&mut printer.block(block).out))
    };
    f.blocks().map(named).collect()
}

/// Each name with its old and its new content, in the new order. What is gone stands where it stood.
fn paired<'a, T>(
    before: &'a [(Vec<u8>, Vec<T>)],
    after: &'a [(Vec<u8>, Vec<T>)],
) -> Vec<(&'a [u8], &'a [T], &'a [T])> {
    let old_places: FxHashMap<_, _> = before.iter().map(|(name, _)| name).zip(0..).collect();
    let kept: FxHashSet<_> = after.iter().map(|(name, _)| name).collect();
    let mut gone = before.iter().zip(0..).filter(|((name, _), _)| !kept.contains(name)).peekable();
    let (mut pairs, mut added) = (Vec::new(), Vec::new());
    for entry in after.iter().map(Some).chain([None]) {
        let place = entry.map_or(Some(before.len()), |(name, _)| old_places.get(name).copied());
        if let Some(place) = place {
            while let Some(((name, old), _)) = gone.next_if(|&(_, old_place)| old_place < place) {
                pairs.push((&name[..], &old[..], &[][..]));
            }
        }
        added.extend(entry.map(|(name, new)| {
            (&name[..], place.map_or(&[][..], |place| &before[place].1), &new[..])
        }));
        if place.is_some() {
            pairs.append(&mut added);
        }
    }
    pairs
}

impl Observer for PrintChanges {
    fn before(&self, pass: &Label, unit: &dyn Unit) -> Memo {
        // The first step of all is one of the module, on the main thread.
        self.started.call_once(|| {
            if !self.style.quiet {
                let mut text = b"*** IR Dump At Start ***\n".to_vec();
                print_module(unit, &mut text);
                unit.log().write(|out| out.extend(text));
            }
        });
        let is_watched = does_work(pass)
            && unit.log().options().changed_by.has(pass.name())
            && (unit.body().is_none() || is_printed(unit));
        is_watched.then(|| Box::new(self.snapshot(unit)) as _)
    }

    fn after(&self, pass: &Label, unit: &mut dyn Unit, memo: Memo) {
        const AFTER: &str = "*** IR Dump After ";
        let remark = |opening, closing| {
            if !self.style.quiet {
                announce(unit, opening, &pass.class, closing);
            }
        };
        let Some(before) = memo.and_then(|memo| memo.downcast::<Snapshot>().ok()) else {
            return if does_work(pass) {
                remark(AFTER, " filtered out ***")
            } else {
                remark("*** IR Pass ", " ignored ***")
            };
        };
        let after = self.snapshot(unit);
        if after == *before {
            return remark(AFTER, " omitted because no change ***");
        }
        let is_gone = after.is_empty();
        announce(unit, if is_gone { "*** IR Deleted After " } else { AFTER }, &pass.class, " ***");
        unit.log().write(|out| match self.style.as_diff {
            true => self.write_diff(&before, &after, unit.body().is_none(), out),
            false => after
                .into_iter()
                .flat_map(|(_, texts)| texts)
                .for_each(|(_, text)| out.extend(text)),
        });
    }
}
