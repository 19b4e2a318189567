//! `update-checks`: replaces a file's checks by ones made from the output.

use super::ir::Scope;
use super::layout::{Layout, Old, UNUSED_NOTE};
use super::pattern::{Check, directive, render};
use super::share::{self, Prefixes};
use super::style::{self, Globals, OWN_NOTE, Style};
use super::{Document, Reading, asm, ir, names, repair, text};
use bstr::{BString, ByteSlice};
use filecheck::{Fit, Kind};
use rustc_hash::FxHashSet;

/// What a block of checks is about.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key<'a> {
    Variables,
    Function(&'a [u8]),
    Attributes,
    Metadata,
}

enum Output<'a> {
    /// The blocks in the order of the output, and whether a bare comment line ends each.
    Blocks(Vec<(Key<'a>, Vec<Check>)>, bool),
    Lines(Vec<Check>),
    /// Its checks stay, and are only repaired.
    ByHand,
}

struct Generator<'a> {
    document: &'a Document<'a>,
    style: &'a Style,
    prefixes: &'a Prefixes,
    names: &'a [BString],
    layout: Layout<'a>,
    /// The functions whose checks stay.
    kept: FxHashSet<&'a [u8]>,
    /// For each call: the variables that have a value, and whether it has a check.
    calls: Vec<(FxHashSet<String>, bool)>,
    used: FxHashSet<&'a BString>,
    warnings: &'a mut Vec<String>,
}

pub(super) fn generate(document: &Document, warnings: &mut Vec<String>) -> Result<Vec<u8>, String> {
    let style = &Style::of(document.text)?;
    if !style.is_known {
        warnings.push(
            "its note names a script whose style litkit lacks, so its checks were only repaired"
                .into(),
        );
        return repair::repair(document);
    }
    document.readings.iter().try_for_each(|reading| heed_exclusions(reading, document.text))?;
    let prefixes = &Prefixes::of(document.readings);
    let names = &prefixes.names();
    let mut layout = Layout::new(document, names);
    layout.remove_unused_list();
    let mut kept = layout.disabled.clone();
    kept.extend(layout.old.iter().filter(|old| old.is_by_hand).filter_map(|old| old.owner));
    let is_unchosen =
        |name: &&[u8]| style.only_function.as_ref().is_some_and(|only| !only.is_match(name));
    kept.extend(layout.functions.keys().copied().filter(is_unchosen));
    let calls = document.readings.iter().map(|_| Default::default()).collect();
    let used = FxHashSet::default();
    let text = &Generator { document, style, prefixes, names, layout, kept, calls, used, warnings }
        .write()?;
    let passes = |text| document.readings.iter().all(|reading| reading.passes(text));
    if passes(text) {
        return Ok(text.clone());
    } else if passes(document.text) {
        return Err("its hand-written checks pass as they are, and would not among new ones".into());
    }
    // What was written by hand stays, and may need a repair.
    repair::repair(&Document { text, ..*document })
}

/// New checks would take in the very text that a `CHECK-NOT` is there to catch.
fn heed_exclusions(reading: &Reading, text: &[u8]) -> Result<(), String> {
    let Some((checks, input)) = reading.prepare(text).filter(|_| !reading.passes(text)) else {
        return Ok(());
    };
    let entries = checks.align(&input, &|| false).entries;
    // `--implicit-check-not={{.}}` only asks for the checks to cover everything.
    let is_specific = |pattern: &[u8]| pattern.iter().any(u8::is_ascii_alphanumeric);
    let fired = entries.iter().find(|e| {
        matches!(e.fit, Fit::Forbidden { .. }) && (e.line.is_some() || is_specific(e.pattern))
    });
    fired.map_or(Ok(()), |entry| Err(repair::refusal(entry)))
}

impl<'a> Generator<'a> {
    fn write(mut self) -> Result<Vec<u8>, String> {
        let mut outputs: Vec<_> =
            self.document.readings.iter().map(|reading| self.output(reading)).collect();
        // A call that shares a prefix with one that is left alone is left alone too.
        let is_by_hand = |outputs: &[Output], call: usize| matches!(outputs[call], Output::ByHand);
        while let Some((_, calls)) = self.prefixes.0.iter().find(|(_, calls)| {
            (1..calls.len())
                .contains(&calls.iter().filter(|&&call| is_by_hand(&outputs, call)).count())
        }) {
            calls.iter().for_each(|&call| outputs[call] = Output::ByHand);
        }
        let first_line = self.remove_old(&outputs);
        self.write_blocks(&outputs);
        self.write_lines(&outputs, first_line)?;
        for old in self.layout.old.iter().filter(|old| !self.layout.removed.contains(&old.line)) {
            let (prefix, calls) =
                self.prefixes.0.iter().find(|(name, _)| *name == old.prefix).expect("one of them");
            self.used.insert(prefix);
            calls.iter().for_each(|&call| self.calls[call].1 = true);
        }
        if let Some(call) = self
            .calls
            .iter()
            .position(|(_, has_checks)| !has_checks)
            .filter(|_| !self.style.is_llvm)
        {
            return Err(self.conflict(call, "its output"));
        }
        let is_needed = |call: &usize| !self.document.readings[*call].options.allow_unused_prefixes;
        let unused = self
            .prefixes
            .0
            .iter()
            .filter(|(name, calls)| !self.used.contains(name) && calls.iter().any(is_needed));
        let mut unused: Vec<_> = unused
            .map(|(name, _)| self.layout.comment(&[name, &b": {{.*}}"[..]].concat()))
            .collect();
        unused.sort_by_key(|line| line.split_str(":").next().map(<[u8]>::to_vec));
        if !unused.is_empty() && self.style.lists_unused {
            let note =
                [&self.layout.comment(b"")[..], &self.layout.comment(UNUSED_NOTE.as_bytes())]
                    .concat();
            let last = self.layout.lines.len();
            let has_blocks = outputs.iter().any(|output| matches!(output, Output::Blocks(..)));
            let place = if has_blocks && !self.layout.functions.is_empty() {
                last
            } else {
                self.layout.end()
            };
            self.layout.add(place, [note.into()].into_iter().chain(unused));
        }
        let is_written = outputs.iter().any(|output| !matches!(output, Output::ByHand));
        if style::note(self.document.text).is_none() && self.document.is_test && is_written {
            self.layout.add_note(OWN_NOTE);
        }
        let is_strict =
            self.document.readings.iter().any(|reading| reading.options.strict_whitespace);
        Ok(self.layout.finish(self.style, is_strict))
    }

    fn conflict(&self, call: usize, what: &str) -> String {
        let line = self.document.readings[call].line;
        format!(
            "RUN line {line} shares each of its prefixes with one that differs in {what}; give it its own with --check-prefixes"
        )
    }

    fn output(&mut self, reading: &'a Reading) -> Output<'a> {
        let (style, folders, input) = (self.style, self.document.folders, &reading.input[..]);
        let has_source = !self.layout.functions.is_empty();
        let is_wanted = |name: &[u8]| {
            let is_in_source = self.layout.functions.contains_key(name) || !has_source;
            !self.kept.contains(name) && (is_in_source || style.includes_generated)
        };
        let (mut blocks, mut is_ended) = (Vec::new(), true);
        let mut has_functions = false;
        if ir::is_ir(input) {
            let mut scope = Scope::new(input, style, &reading.options, self.names, folders);
            has_functions = input.lines().any(|line| line.starts_with(b"define "));
            let mode = if has_functions || style.is_llvm { style.globals } else { Globals::All };
            let only_if_all = if mode == Globals::All { mode } else { Globals::None };
            blocks.push((Key::Variables, scope.globals(input, "@", only_if_all)));
            blocks.extend(
                scope
                    .functions(input, &is_wanted)
                    .into_iter()
                    .map(|(name, checks)| (Key::Function(name), checks)),
            );
            blocks.push((
                Key::Attributes,
                scope.globals(input, "attributes ", if style.is_llvm { only_if_all } else { mode }),
            ));
            blocks.push((Key::Metadata, scope.globals(input, "!", mode)));
        } else {
            let mut functions = asm::functions(input);
            is_ended = functions.is_empty();
            if is_ended {
                functions = asm::analyses(input);
            }
            has_functions |= !functions.is_empty();
            let wanted = functions.iter().filter(|function| is_wanted(function.name));
            blocks.extend(wanted.map(|function| {
                (Key::Function(function.name), function.checks(reading, style, folders))
            }));
        }
        blocks.retain(|(_, checks)| !checks.is_empty());
        let keys: FxHashSet<_> = blocks.iter().map(|(key, _)| key).collect();
        // A function that is printed twice, as by -print-after-all, has no one block.
        if keys.len() == blocks.len()
            && (!blocks.is_empty() || has_functions && !self.kept.is_empty())
        {
            return Output::Blocks(blocks, is_ended);
        }
        let prefixes = reading.options.checking_prefixes();
        let mut own = self.layout.old.iter().filter(|old| prefixes.contains(&&old.prefix[..]));
        match own.any(|old| old.is_by_hand || style.is_llvm) || input.trim_ascii().is_empty() {
            true => Output::ByHand,
            false => Output::Lines(text::checks(input, &reading.options, folders)),
        }
    }

    /// Returns the place of the first check that was for plain lines.
    fn remove_old(&mut self, outputs: &[Output]) -> Option<usize> {
        let layout = &mut self.layout;
        let (fence, bare) = (layout.fence(), layout.comment(b""));
        let has_note = style::note(self.document.text).is_some();
        let (mut first_line, mut is_fenced, mut last) = (None, false, None);
        for Old { line, prefix, kind, pattern, is_by_hand, owner, is_labelled } in &layout.old {
            let follows = last.replace(*line).is_some_and(|last| last + 1 == *line);
            is_fenced = is_fenced && follows || *line > 0 && layout.is(line - 1, &fence);
            let call = self
                .prefixes
                .0
                .iter()
                .find(|(name, _)| name == prefix)
                .map_or(0, |(_, calls)| calls[0]);
            let is_global = ["@", "!", "%", "attributes ", "declare ", "target "]
                .iter()
                .any(|start| pattern.starts_with_str(start));
            let is_replaced = match (&outputs[call], owner) {
                _ if *is_by_hand || *kind == Kind::Not => false,
                (Output::ByHand, _) => false,
                (Output::Lines(_), _) => {
                    first_line.get_or_insert(*line);
                    true
                }
                (_, Some(function)) => !self.kept.contains(function),
                _ if is_fenced => !self.style.is_llvm || self.style.globals != Globals::None,
                _ if *is_labelled => self.style.includes_generated || layout.functions.is_empty(),
                _ => pattern.starts_with(b"Function Attrs:") || !has_note && !is_global,
            };
            if is_replaced {
                layout.removed.insert(*line);
                let is_end = matches!(outputs[call], Output::Blocks(_, true))
                    || layout.old.iter().any(|old| old.line == line + 2);
                if layout.is(line + 1, &bare)
                    && is_end
                    && !bare.is_empty()
                    && matches!(outputs[call], Output::Blocks(..))
                {
                    layout.removed.insert(line + 1);
                }
            }
        }
        let is_check = |line: usize| {
            !layout.removed.contains(&line)
                && layout.old.binary_search_by_key(&line, |old| old.line).is_ok()
        };
        let is_spent = |&line: &usize| {
            layout.is(line, &fence) && !is_check(line + 1) && !(line > 0 && is_check(line - 1))
        };
        let spent: Vec<_> = (0..layout.lines.len()).filter(is_spent).collect();
        if fence.len() > 1 && outputs.iter().any(|output| matches!(output, Output::Blocks(..))) {
            layout.removed.extend(spent);
        }
        first_line
    }

    fn spell(&mut self, check: &Check, (prefix, calls): &'a (BString, share::Calls)) -> BString {
        // A variable counts as defined only if it is for every call.
        let variables = check.variables().map(|(name, _)| name);
        let is_known =
            |name: &&String| calls.iter().all(|&call| self.calls[call].0.contains(*name));
        let mut defined = variables.filter(is_known).cloned().collect();
        let pattern = render(&check.tokens, &mut defined, self.names);
        for &call in calls {
            self.calls[call].0.extend(defined.iter().cloned());
            self.calls[call].1 = true;
        }
        self.used.insert(prefix);
        let is_alone =
            check.kind == Kind::Plain { count: 1 } && pattern.starts_with(b"Function Attrs:");
        let line =
            directive(prefix, check.kind, &pattern, &self.document.readings[calls[0]].options);
        self.layout.comment(&if is_alone {
            [prefix, &b": "[..], &pattern].concat().into()
        } else {
            line
        })
    }

    fn write_blocks(&mut self, outputs: &[Output<'a>]) {
        let lists = || {
            outputs.iter().enumerate().filter_map(|(call, output)| match output {
                Output::Blocks(blocks, is_ended) => Some((call, blocks, *is_ended)),
                _ => None,
            })
        };
        let mut keys: Vec<Key> = Vec::new();
        for (_, blocks, _) in lists() {
            let mut place = 0;
            for (key, _) in blocks {
                let known =
                    keys[place..].iter().position(|other| other == key).map(|at| place + at);
                place = known
                    .or_else(|| keys.iter().position(|other| other == key))
                    .unwrap_or_else(|| {
                        keys.insert(place, *key);
                        place
                    })
                    + 1;
            }
        }
        keys.sort_by_key(|key| match key {
            Key::Variables => 0,
            Key::Function(_) => 1,
            Key::Attributes => 2,
            Key::Metadata => 3,
        });
        let indexed: Vec<(usize, rustc_hash::FxHashMap<_, _>)> = lists()
            .map(|(call, blocks, _)| {
                (call, blocks.iter().map(|(key, checks)| (*key, checks)).collect())
            })
            .collect();
        let is_ended = lists().any(|(.., is_ended)| is_ended);
        let mut replaced = rustc_hash::FxHashMap::default();
        for old in self.layout.old.iter().filter(|old| self.layout.removed.contains(&old.line)) {
            let Some(function) = old.owner else { continue };
            let (_, patterns) =
                replaced.entry(Key::Function(function)).or_insert((old.line, Vec::new()));
            patterns.push((old.prefix.clone(), old.pattern));
        }
        let (mut place, mut was_fenced) = (0, false);
        for (index, key) in keys.iter().enumerate() {
            let groups = share::agreeing(
                indexed.iter().filter_map(|(call, blocks)| Some((*call, *blocks.get(key)?))),
            );
            let mut chosen = Vec::new();
            for (checks, calls) in &groups {
                let cover = self.prefixes.cover(calls);
                if let Some(&call) =
                    calls.iter().find(|call| !cover.iter().any(|(_, own)| own.contains(call)))
                {
                    let what = if let Key::Function(name) = key {
                        format!("'{}'", name.as_bstr())
                    } else {
                        "its globals".into()
                    };
                    self.warnings
                        .push(format!("{}, or that goes unchecked", self.conflict(call, &what)));
                }
                chosen.extend(cover.into_iter().map(|prefix| (prefix, *checks)));
            }
            chosen.sort_by_key(|((_, calls), _)| calls[0]);
            let is_fenced = !matches!(key, Key::Function(_));
            let last_place = std::mem::replace(&mut place, 0);
            place = self.place(&keys[index..], last_place);
            was_fenced &= place == last_place;
            let (fence, bare) = (self.layout.fence(), self.layout.comment(b""));
            let (first_old, old) = replaced.remove(key).unwrap_or_default();
            // Comments that open a function stay above its checks.
            let is_comment = |line: &&[u8]| line.trim_ascii_start().starts_with(&bare);
            if !old.is_empty()
                && first_old > place
                && self.layout.lines[place..first_old].iter().all(is_comment)
            {
                place = first_old;
            }
            let mut lines = Vec::new();
            for (number, (prefix, checks)) in chosen.iter().enumerate() {
                // Where a prefix is new to the function, any other's names are the familiar ones.
                let model = old
                    .iter()
                    .map(|(prefix, _)| prefix)
                    .find(|other| **other == prefix.0)
                    .or(old.first().map(|(other, _)| other));
                let patterns: Vec<_> = old
                    .iter()
                    .filter(|(other, _)| Some(other) == model)
                    .map(|(_, pattern)| *pattern)
                    .collect();
                let checks = &names::inherit(checks, &patterns);
                if is_fenced && !was_fenced {
                    lines.push(fence.clone());
                }
                // Each block defines its own values anew.
                for (name, _) in
                    checks.iter().flat_map(Check::variables).filter(|(_, is_global)| !is_global)
                {
                    for &call in &prefix.1 {
                        self.calls[call].0.remove(name);
                    }
                }
                lines.extend(checks.iter().map(|check| match is_fenced {
                    true => self.spell(check, prefix).replacen(":       ", ": ", 1).into(),
                    false => self.spell(check, prefix),
                }));
                was_fenced = is_fenced;
                if is_fenced {
                    lines.push(fence.clone());
                } else if (is_ended || number + 1 < chosen.len()) && !bare.is_empty() {
                    lines.push(bare.clone());
                }
            }
            if is_ended
                && old.is_empty()
                && !is_fenced
                && !lines.is_empty()
                && self.layout.is(place, &bare)
                && !bare.is_empty()
            {
                self.layout.removed.insert(place);
            }
            self.layout.add(place, lines);
        }
    }

    /// The line before which the first of these blocks goes; never before `earliest`.
    fn place(&self, keys: &[Key], earliest: usize) -> usize {
        let layout = &self.layout;
        let end = if layout.functions.is_empty() { layout.end() } else { layout.lines.len() };
        let start = |key: &Key| match key {
            Key::Function(name) if layout.functions.is_empty() => layout.find_definition(name),
            Key::Function(name) => layout.functions.get(name).copied(),
            _ => None,
        };
        let next = || keys.iter().filter_map(start).find(|&line| line >= earliest && line < end);
        match start(&keys[0]).filter(|&line| line >= earliest && line < end) {
            Some(line) => line + usize::from(!layout.functions.is_empty()),
            None if keys[0] == Key::Variables => {
                layout.functions.values().copied().min().or(next()).unwrap_or(end)
            }
            None => next().unwrap_or(end),
        }
    }

    fn write_lines(&mut self, outputs: &[Output], first_line: Option<usize>) -> Result<(), String> {
        let lists = outputs.iter().enumerate().filter_map(|(call, output)| match output {
            Output::Lines(checks) => Some((call, checks.clone())),
            _ => None,
        });
        let mut lines = Vec::new();
        for (check, calls) in share::interleave(lists.collect(), self.prefixes) {
            let cover = self.prefixes.cover(&calls);
            if let Some(&call) =
                calls.iter().find(|call| !cover.iter().any(|(_, own)| own.contains(call)))
            {
                return Err(self.conflict(call, "its output"));
            }
            lines.extend(cover.into_iter().map(|prefix| self.spell(&check, prefix)));
        }
        let place = first_line.unwrap_or(self.layout.end());
        if first_line.is_none() && !lines.is_empty() && place > 0 && !self.layout.is(place - 1, b"")
        {
            lines.insert(0, BString::default());
        }
        self.layout.add(place, lines);
        Ok(())
    }
}
