//! The general matcher: any expression, in time proportional to the text, back-references aside.

use super::byte_set::ByteSet;
use super::program::{Program, State};
use super::syntax::{self, Node, Regex};
use super::threads::Threads;
use super::{Groups, Pulse};
use std::ops::{Range, RangeInclusive};
use std::sync::OnceLock;

pub(super) struct General {
    pub regex: Regex,
    pub program: Program,
    backward: OnceLock<Program>,
    pub first_bytes: ByteSet,
    has_anchors: bool,
    /// The joins that the start leads to without a byte. When the text so far has led only to
    /// these, LLVM starts afresh: `(a*|b)c` finds only the `c` of `bc`.
    forgetful_joins: Vec<usize>,
}

impl General {
    /// `None` for an invalid expression, which matches nothing.
    pub(super) fn new(source: &[u8], ignore_case: bool) -> Option<General> {
        syntax::parse(source, ignore_case).ok().map(General::compile)
    }

    /// A matcher for one node, unless the node is several steps or depends on what is around it.
    pub(super) fn for_step(node: &Node) -> Option<General> {
        let general = General::compile(Regex { nodes: vec![node.clone()], ..Regex::default() });
        let is_alone = !general.has_anchors && !general.is_forgetful();
        (is_alone && general.program.steps.len() == 1).then_some(general)
    }

    fn compile(regex: Regex) -> General {
        let program = Program::forward(&regex);
        let is_join = |state: &usize| matches!(program.states[*state], State::Join);
        General {
            first_bytes: first_bytes(&program),
            has_anchors: program.states.iter().any(|state| matches!(state, State::Anchor(_))),
            forgetful_joins: opening_states(&program, false).into_iter().filter(is_join).collect(),
            backward: OnceLock::new(),
            regex,
            program,
        }
    }

    /// Whether text in front of a match can change where the match starts.
    pub(super) fn is_forgetful(&self) -> bool {
        !self.forgetful_joins.is_empty()
    }

    pub(super) fn threads<'a>(&'a self, text: &'a [u8]) -> Threads<'a> {
        Threads::new(&self.program, text, &self.regex)
    }

    /// The leftmost and then longest match, with each back-reference taken for a copy of its group.
    /// It tries at least the given starts. The error is the first start that it has not tried.
    pub(super) fn search(
        &self,
        threads: &mut Threads,
        text: &[u8],
        starts: RangeInclusive<usize>,
        pulse: &Pulse,
    ) -> Result<Range<usize>, usize> {
        let goal = self.program.steps.len();
        let (mut at, last) = starts.into_inner();
        let mut best: Option<Range<usize>> = None;
        let arrive = |best: &mut Option<Range<usize>>, border, start, at| {
            if border == goal && best.as_ref().is_none_or(|best| start <= best.start) {
                *best = Some(start..at);
            }
            border != goal
        };
        threads.clear();
        while !pulse.stopped() {
            if let Some(best) = &best {
                threads.drop_starts_after(best.start);
                if threads.is_empty() {
                    break;
                }
            } else {
                if threads.is_empty() {
                    let window = &text[at.min(last)..last];
                    at +=
                        window.iter().take_while(|&&byte| !self.first_bytes.contains(byte)).count();
                    if at > last {
                        return Err(at);
                    }
                    threads.clear();
                }
                if text.get(at).is_none_or(|&byte| self.first_bytes.contains(byte)) {
                    threads
                        .add(0, at, at, &mut |border, start| arrive(&mut best, border, start, at));
                }
            }
            let Some(&byte) = text.get(at) else { break };
            at += 1;
            if best.is_none()
                && self.is_forgetful()
                && threads.successors(byte).all(|state| self.forgetful_joins.contains(&state))
            {
                threads.clear();
            }
            threads.advance(byte, at, &mut |border, start| arrive(&mut best, border, start, at));
        }
        best.ok_or(text.len() + 1)
    }

    /// The ends of the ways to match from the start of `within`, in order, with each
    /// back-reference taken for a copy of its group.
    pub(super) fn ends(
        &self,
        threads: &mut Threads,
        text: &[u8],
        within: Range<usize>,
    ) -> Vec<usize> {
        reach(threads, text, 0, self.program.steps.len(), within)
    }

    /// Finds the top-level groups of a match that has no back-references.
    pub(super) fn divide(&self, text: &[u8], found: Range<usize>, groups: &mut Groups) {
        let finishing = self.borders_that_finish(text, found.clone());
        let mut threads = self.threads(text);
        groups.resize(self.regex.groups + 1, 0..0);
        let (mut at, goal) = (found.start, self.program.steps.len());
        for (index, step) in self.program.steps.iter().enumerate() {
            match self.program.states[step.start] {
                State::Byte(_) | State::Set(_) => at += 1,
                State::Anchor(_) => {}
                State::Open(group) => groups[group].start = at,
                State::Close(group) => groups[group].end = at,
                _ => {
                    let ends = reach(&mut threads, text, step.start, index + 1, at..found.end);
                    let finishes = |&end: &usize| {
                        // Only a forward run knows which anchors can be passed together.
                        finishing[index + 1].binary_search_by(|known| end.cmp(known)).is_ok()
                            && (!self.has_anchors
                                || reach(&mut threads, text, step.end, goal, end..found.end).last()
                                    == Some(&found.end))
                    };
                    at = ends.into_iter().rfind(finishes).unwrap_or(at);
                }
            }
        }
    }

    /// For each border, the positions from which the rest matches up to the end, latest first.
    fn borders_that_finish(&self, text: &[u8], found: Range<usize>) -> Vec<Vec<usize>> {
        let backward = self.backward.get_or_init(|| Program::backward(&self.regex));
        let mut threads = Threads::new(backward, text, &self.regex);
        let mut positions = vec![Vec::new(); self.program.steps.len() + 1];
        let mut note = |border: usize, at| {
            positions[border].push(at);
            border != 0
        };
        threads.add(0, 0, found.end, &mut |border, _| note(border, found.end));
        for at in found.rev() {
            threads.advance(text[at], at, &mut |border, _| note(border, at));
        }
        positions
    }
}

/// The positions at which a border is reached, from a state at the start of `within`.
fn reach(
    threads: &mut Threads,
    text: &[u8],
    state: usize,
    goal: usize,
    within: Range<usize>,
) -> Vec<usize> {
    let mut ends = Vec::new();
    let mut arrive = |border, at| {
        ends.extend((border == goal).then_some(at));
        border != goal
    };
    threads.clear();
    threads.add(state, 0, within.start, &mut |border, _| arrive(border, within.start));
    for at in within {
        if threads.is_empty() {
            break;
        }
        threads.advance(text[at], at + 1, &mut |border, _| arrive(border, at + 1));
    }
    ends
}

/// The states that the start leads to without a byte.
fn opening_states(program: &Program, past_anchors: bool) -> Vec<usize> {
    let mut reached = vec![false; program.states.len()];
    let mut pending = vec![0];
    while let Some(state) = pending.pop() {
        match program.states.get(state) {
            None => {}
            Some(_) if std::mem::replace(&mut reached[state], true) => {}
            Some(State::Byte(_) | State::Set(_)) => {}
            Some(State::Anchor(_)) if !past_anchors => {}
            Some(&State::Jump(target)) => pending.push(target),
            Some(&State::Fork(other)) => pending.extend([other, state + 1]),
            Some(_) => pending.push(state + 1),
        }
    }
    (0..reached.len()).filter(|&state| reached[state]).collect()
}

/// The bytes at which a match can start.
fn first_bytes(program: &Program) -> ByteSet {
    let bytes =
        opening_states(program, true).into_iter().map(|state| match program.states[state] {
            State::Byte(byte) => ByteSet::of([byte]),
            State::Set(set) => program.sets[set],
            _ if state + 1 == program.states.len() => ByteSet::ALL,
            _ => ByteSet::default(),
        });
    bytes.fold(ByteSet::default(), ByteSet::union)
}
