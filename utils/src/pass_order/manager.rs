//! `-debug-pass-manager`, which names each pass's unit but does not show the nesting.
//!
//! The nesting is recovered from the units: what runs on functions between two module passes is
//! one `function` group, and likewise for `cgscc` and `loop`.

use super::fold::{Variants, add_analysis};
use super::shape::{Name, Names, Node, Role};
use super::trace::Tables;
use bstr::ByteSlice;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Module,
    Cycle,
    Function,
    Loop,
}

#[derive(Clone, Copy)]
struct Event {
    pass: Name,
    level: Level,
    /// The function; for a cycle of calls, the list of its functions.
    owner: Name,
    unit: Name,
    /// How many analyses the trace had computed before it.
    analyses: u32,
}

#[derive(Default)]
pub(super) struct Reader {
    events: Vec<Event>,
    analyses: Vec<Name>,
    last_unit: Vec<u8>,
    /// For each pass, the one that followed it last time: nearly always the next one again.
    successors: Vec<Name>,
}

/// Splits `Pass on unit`.
fn split(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let at = memchr::memchr_iter(b' ', text).find(|&at| text[at..].starts_with(b" on "))?;
    Some((&text[..at], &text[at + 4..]))
}

impl Reader {
    pub(super) fn line(&mut self, line: &[u8], tables: &mut Tables) -> bool {
        let line = line.trim_ascii_start();
        if let Some(rest) = line.strip_prefix(b"Running pass: ") {
            return self.pass(rest, tables).is_some();
        }
        let Some(rest) = line.strip_prefix(b"Running analysis: ") else {
            return line.starts_with(b"Invalidating analysis: ");
        };
        if let Some((name, unit)) = tables.wants_analyses.then(|| split(rest)).flatten() {
            let (name, unit) = (tables.names.intern(name), tables.units.intern(unit));
            *tables.computed.entry((name, unit)).or_default() += 1;
            self.analyses.push(name);
        }
        true
    }

    fn pass(&mut self, text: &[u8], tables: &mut Tables) -> Option<()> {
        let last = self.events.last().copied();
        let guess = last.and_then(|last| {
            let next = *self.successors.get(last.pass as usize)?;
            let rest = text.strip_prefix(tables.names.text(next).as_bytes())?;
            Some((next, rest.strip_prefix(b" on ")?))
        });
        let (pass, unit) = match guess {
            Some(known) => known,
            None => split(text).map(|(name, unit)| (tables.names.intern(name), unit))?,
        };
        if text.starts_with(b"PassManager<") {
            return Some(());
        }
        if let Some(last) = last.filter(|_| guess.is_none()) {
            self.successors.resize(self.successors.len().max(last.pass as usize + 1), pass);
            self.successors[last.pass as usize] = pass;
        }
        let has_size = [&b" instructions)"[..], b" instruction)", b" nodes)", b" node)"];
        let unit = match has_size.iter().find_map(|ending| unit.strip_suffix(*ending)) {
            Some(rest) => &rest[..rest.iter().rposition(|&byte| byte == b' ').unwrap_or(0)],
            None => unit,
        };
        let analyses = self.analyses.len() as u32;
        if let Some(last) = last.filter(|_| unit == self.last_unit) {
            self.events.push(Event { pass, analyses, ..last });
            return Some(());
        }
        unit.clone_into(&mut self.last_unit);
        let (level, owner) = match unit {
            b"[module]" => (Level::Module, unit),
            [b'(', members @ .., b')'] => (Level::Cycle, members),
            _ => {
                match unit.strip_prefix(b"loop ").and_then(|u| u.split_once_str(" in function ")) {
                    Some((_, function)) => (Level::Loop, function),
                    None => (Level::Function, unit),
                }
            }
        };
        let (owner, unit) = (tables.units.intern(owner), tables.units.intern(unit));
        self.events.push(Event { pass, level, owner, unit, analyses });
        Some(())
    }

    pub(super) fn finish(self, tables: &mut Tables) -> Vec<Node> {
        let [cgscc, function, each_loop] =
            ["cgscc", "function", "loop"].map(|name| tables.names.intern(name.as_bytes()));
        let mut members = FxHashMap::default();
        for event in self.events.iter().filter(|event| event.level == Level::Cycle) {
            members.entry(event.owner).or_insert_with(|| {
                let list = tables.units.text(event.owner).to_owned();
                let names =
                    list.split(", ").enumerate().filter(|&(at, name)| at == 0 || name != "...");
                names.map(|(_, name)| tables.units.intern(name.as_bytes())).collect()
            });
        }
        let builder = Builder {
            reader: &self,
            names: &tables.names,
            units: &tables.units,
            members,
            cgscc,
            function,
            each_loop,
        };
        let all: Vec<_> = (0..self.events.len() as u32).collect();
        let mut nodes = Vec::new();
        for run in builder.runs(&all, Level::Module) {
            match builder.event(run[0]).level {
                Level::Module => nodes.extend(run.iter().map(|&index| builder.leaf(index))),
                _ => builder.below_module(run, &mut nodes),
            }
        }
        tidy(nodes, &tables.names)
    }
}

/// Works on lists of indices into the events.
struct Builder<'a> {
    reader: &'a Reader,
    names: &'a Names,
    units: &'a Names,
    /// The functions of each cycle.
    members: FxHashMap<Name, Vec<Name>>,
    cgscc: Name,
    function: Name,
    each_loop: Name,
}

/// The sequences of the cycles of calls that one `cgscc` group has visited.
#[derive(Default)]
struct Cycles {
    sequences: Vec<Vec<Node>>,
    /// For each function: its sequence, and the cycle that it was last seen in.
    places: FxHashMap<Name, (usize, Name)>,
}

impl Builder<'_> {
    fn event(&self, index: u32) -> Event {
        self.reader.events[index as usize]
    }

    /// Alternately the events at a level, and those between them.
    fn runs<'e>(&self, events: &'e [u32], level: Level) -> impl Iterator<Item = &'e [u32]> {
        events.chunk_by(move |&a, &b| {
            (self.event(a).level == level) == (self.event(b).level == level)
        })
    }

    fn leaf(&self, index: u32) -> Node {
        let Reader { events, analyses, .. } = self.reader;
        let event = self.event(index);
        let end = events.get(index as usize + 1).map_or(analyses.len(), |e| e.analyses as usize);
        let mut node = Node::new(event.pass, Role::Pass);
        for &name in &analyses[event.analyses as usize..end] {
            add_analysis(&mut node, Node::new(name, Role::Analysis), self.names);
        }
        node
    }

    fn group(&self, name: Name, variants: Variants) -> Option<Node> {
        let children = variants.fold(self.names);
        (!children.is_empty()).then_some(Node { name, role: Role::Group, children })
    }

    fn functions(&self, events: &[u32]) -> Option<Node> {
        let mut by_function: FxHashMap<Name, Vec<&[u32]>> = FxHashMap::default();
        for run in events.chunk_by(|&a, &b| self.event(a).owner == self.event(b).owner) {
            by_function.entry(self.event(run[0]).owner).or_default().push(run);
        }
        let mut variants = Variants::default();
        for runs in by_function.into_values() {
            let mut sequence = Vec::with_capacity(runs[0].len());
            for run in runs.into_iter().flat_map(|run| self.runs(run, Level::Loop)) {
                match self.event(run[0]).level {
                    Level::Loop => sequence.extend(self.loops(run)),
                    _ => sequence.extend(run.iter().map(|&index| self.leaf(index))),
                }
            }
            variants.add(sequence);
        }
        self.group(self.function, variants)
    }

    fn loops(&self, events: &[u32]) -> Option<Node> {
        // A loop is named after its header, which rotation replaces.
        let is_same_loop = |&a: &u32, &b: &u32| {
            let (a, b) = (self.event(a), self.event(b));
            a.unit == b.unit || a.pass != b.pass && self.names.text(a.pass) == "LoopRotatePass"
        };
        let mut variants = Variants::default();
        for run in events.chunk_by(is_same_loop) {
            let is_anonymous = self.units.text(self.event(run[0]).unit).contains("<unnamed loop>");
            variants.add_visits(run.iter().map(|&index| self.leaf(index)).collect(), is_anonymous);
        }
        self.group(self.each_loop, variants)
    }

    /// Passes on functions are inside a `cgscc` group if they keep to the cycle at hand.
    fn below_module(&self, events: &[u32], nodes: &mut Vec<Node>) {
        let runs: Vec<_> = self.runs(events, Level::Cycle).collect();
        let mut cycles = Cycles::default();
        let is_in = |cycle: Option<Name>, index: u32| {
            // The middle of a long list is left out.
            cycle.is_some_and(|cycle| {
                self.members[&cycle].contains(&self.event(index).owner)
                    || self.members[&cycle].len() > 2 && self.units.text(cycle).contains(", ..., ")
            })
        };
        // How many function passes came between the last two cycles, for each of their functions.
        let mut usual_tail = 0;
        let mut has_had_head = false;
        for (place, &run) in runs.iter().enumerate() {
            if self.event(run[0]).level == Level::Cycle {
                let has_two = self.event(run[0]).owner != self.event(run[run.len() - 1]).owner;
                usual_tail = if has_two { 0 } else { usual_tail };
                run.iter().for_each(|&index| self.add_cycle_pass(index, &mut cycles));
                continue;
            }
            let last = place.checked_sub(1).and_then(|place| runs[place].last());
            let last = last.map(|&index| self.event(index).owner);
            let next = runs.get(place + 1).map(|run| self.event(run[0]).owner);
            let is_new = |cycle: &Name| !cycles.places.contains_key(&self.members[cycle][0]);
            let is_head = has_had_head && usual_tail == 0 && run.iter().all(|&i| is_in(next, i));
            let (tail, head) =
                run.split_at(run.iter().take_while(|&&i| !is_head && is_in(last, i)).count());
            // At the start, only a later cycle's head shows that this one's is no group of its own.
            let has_heads = || {
                let later = runs.get(place + 2).zip(runs.get(place + 3));
                later.is_some_and(|(run, cycle)| {
                    let cycle = Some(self.event(cycle[0]).owner);
                    cycle != next && run.last().is_some_and(|&index| is_in(cycle, index))
                })
            };
            let upcoming = next.filter(|next| has_had_head || is_new(next));
            let upcoming = upcoming.filter(|_| last.is_some() || has_heads());
            let is_pass = |index: &&u32| self.event(**index).level == Level::Function;
            if head.iter().all(|&index| is_in(upcoming, index)) {
                if let Some(last) = last.filter(|&last| Some(last) != next) {
                    usual_tail = tail.iter().filter(is_pass).count() / self.members[&last].len();
                }
                self.add_to_cycle(last, self.functions(tail), &mut cycles);
                has_had_head |= !head.is_empty();
                self.add_to_cycle(upcoming, self.functions(head), &mut cycles);
                continue;
            }
            let size = last.map_or(0, |last| self.members[&last].len());
            let beyond = tail.iter().filter(is_pass).nth(usual_tail * size);
            let (tail, rest) = run.split_at(beyond.map_or(tail.len(), |i| (i - run[0]) as usize));
            self.add_to_cycle(last, self.functions(tail), &mut cycles);
            nodes.extend(self.cycles(std::mem::take(&mut cycles)));
            nodes.extend(self.functions(rest));
            (usual_tail, has_had_head) = (0, false);
        }
        nodes.extend(self.cycles(cycles));
    }

    fn add_cycle_pass(&self, index: u32, cycles: &mut Cycles) {
        let Event { pass, owner, .. } = self.event(index);
        let members = &self.members[&owner];
        // A cycle that has split or grown carries on, unless the pipeline starts over on it.
        if let Some(&(sequence, old)) = members.iter().find_map(|name| cycles.places.get(name))
            && old != owner
        {
            let starts_over = cycles.sequences[sequence][0].name == pass;
            for &name in members {
                match starts_over {
                    true => cycles.places.remove(&name),
                    false => cycles.places.insert(name, (sequence, owner)),
                };
            }
        }
        self.add_to_cycle(Some(owner), Some(self.leaf(index)), cycles);
    }

    fn add_to_cycle(&self, cycle: Option<Name>, node: Option<Node>, cycles: &mut Cycles) {
        let Some((cycle, node)) = cycle.zip(node) else { return };
        let members = &self.members[&cycle];
        if !cycles.places.contains_key(&members[0]) {
            let place = (cycles.sequences.len(), cycle);
            cycles.places.extend(members.iter().map(|&name| (name, place)));
            cycles.sequences.push(Vec::new());
        }
        cycles.sequences[cycles.places[&members[0]].0].push(node);
    }

    fn cycles(&self, cycles: Cycles) -> Option<Node> {
        // This pass is announced once, and then repeats those after it.
        let is_repeater = |node: &Node| self.names.text(node.name) == "DevirtSCCRepeatedPass";
        let (mut repeaters, mut variants) = (Variants::default(), Variants::default());
        for mut sequence in cycles.sequences {
            if is_repeater(&sequence[0]) {
                while let Some(start) = sequence.iter().rposition(is_repeater) {
                    variants.add_visits(sequence.split_off(start + 1), false);
                    repeaters.add(sequence.split_off(start));
                }
            }
            variants.add_visits(sequence, false);
        }
        let mut children = repeaters.fold(self.names);
        children.extend(variants.fold(self.names));
        (!children.is_empty()).then_some(Node { name: self.cgscc, role: Role::Group, children })
    }
}

/// Drops the adaptors that only a verbose trace has, and marks the passes that stand for analyses.
fn tidy(nodes: Vec<Node>, names: &Names) -> Vec<Node> {
    let mut kept: Vec<Node> = Vec::new();
    for mut node in nodes {
        let text = names.text(node.name);
        if text.starts_with("RequireAnalysisPass<") || text.starts_with("InvalidateAnalysisPass<") {
            node.role = Role::Analysis;
        }
        match kept.last_mut() {
            _ if text.ends_with("PassAdaptor") || text.ends_with("PassManager") => {}
            Some(last) if node.role == Role::Group && last.name == node.name => {
                last.children.append(&mut node.children);
            }
            _ => kept.push(node),
        }
    }
    let inside = |node: Node| Node { children: tidy(node.children, names), ..node };
    kept.into_iter().map(inside).collect()
}
