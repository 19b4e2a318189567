//! All the states that an automaton can be in at one position of a text.

use super::program::{Program, State};
use super::syntax::{Anchor, Regex};

/// Stands for the number of anchors passed at a position, once one of them is a word anchor.
const AFTER_WORD: usize = usize::MAX;
/// LLVM runs an expression up to this size on a machine word, and passes one anchor in each round.
const SMALL_EXPRESSION: usize = 62;

/// Whether one more anchor can be passed at a position. LLVM takes line anchors before word
/// anchors, so `[[:>:]]$` never matches. In a small expression it passes one word anchor, and as
/// many line anchors as are written, though a repetition or a back-reference may need more.
fn may_pass(regex: &Regex, anchor: Anchor, passed: usize, text: &[u8], at: usize) -> bool {
    let is_small = regex.size <= SMALL_EXPRESSION;
    let written = |anchor: Anchor, count| if anchor.holds(text, at) { count } else { 0 };
    match (anchor.is_about_words(), passed == AFTER_WORD) {
        (true, after_word) => !(after_word && is_small),
        (false, true) => false,
        (false, false) => {
            passed == 0
                || !is_small
                || passed
                    < written(Anchor::LineStart, regex.carets)
                        + written(Anchor::LineEnd, regex.dollars)
        }
    }
}

pub(super) struct Threads<'a> {
    program: &'a Program,
    text: &'a [u8],
    regex: &'a Regex,
    /// The states that wait for a byte, each with the earliest start that leads to it, in the
    /// order of those starts.
    waiting: Vec<(usize, usize)>,
    previous: Vec<(usize, usize)>,
    /// The round in which a state was last reached, and the fewest anchors on a way to it.
    reached: Vec<(usize, usize)>,
    round: usize,
    pending: Vec<(usize, usize)>,
}

impl<'a> Threads<'a> {
    pub(super) fn new(program: &'a Program, text: &'a [u8], regex: &'a Regex) -> Self {
        Threads {
            program,
            text,
            regex,
            waiting: Vec::new(),
            previous: Vec::new(),
            reached: vec![(0, 0); program.states.len()],
            round: 1,
            pending: Vec::new(),
        }
    }

    /// A measure of the work done so far.
    pub(super) fn rounds(&self) -> usize {
        self.round
    }

    pub(super) fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// The states that a byte leads to directly.
    pub(super) fn successors(&self, byte: u8) -> impl Iterator<Item = usize> {
        let states = self.waiting.iter().map(|&(state, _)| state);
        states.filter(move |&state| self.program.accepts(state, byte)).map(|state| state + 1)
    }

    pub(super) fn clear(&mut self) {
        self.waiting.clear();
        self.round += 1;
    }

    pub(super) fn drop_starts_after(&mut self, start: usize) {
        self.waiting.truncate(self.waiting.partition_point(|thread| thread.1 <= start));
    }

    /// Adds a state and all that it leads to without a byte. `at_border` is told each border that
    /// is reached, and the thread's start, and says whether to go past it.
    #[inline]
    pub(super) fn add(
        &mut self,
        mut state: usize,
        start: usize,
        at: usize,
        at_border: &mut impl FnMut(usize, usize) -> bool,
    ) {
        let mut passed = 0;
        loop {
            let (round, fewest) = self.reached[state];
            let is_first = round != self.round;
            let is_new = is_first || passed < fewest;
            if is_new {
                self.reached[state] = (self.round, passed);
            }
            let next = match self.program.states[state] {
                _ if !is_new => None,
                State::Byte(_) | State::Set(_) => {
                    if is_first {
                        self.waiting.push((state, start));
                    }
                    None
                }
                State::Anchor(anchor) => {
                    let passes = anchor.holds(self.text, at)
                        && (self.program.is_backward
                            || may_pass(self.regex, anchor, passed, self.text, at));
                    passed =
                        if anchor.is_about_words() { AFTER_WORD } else { passed.saturating_add(1) };
                    passes.then_some(state + 1)
                }
                State::Fork(other) | State::Again { body: other, .. } => {
                    self.pending.push((other, passed));
                    Some(state + 1)
                }
                State::Jump(target) => Some(target),
                State::Border(border) => at_border(border, start).then_some(state + 1),
                _ => Some(state + 1),
            };
            let Some(next) = next.map(|next| (next, passed)).or_else(|| self.pending.pop()) else {
                return;
            };
            (state, passed) = next;
        }
    }

    /// Reads a byte, and so arrives at the position `at`.
    #[inline]
    pub(super) fn advance(
        &mut self,
        byte: u8,
        at: usize,
        at_border: &mut impl FnMut(usize, usize) -> bool,
    ) {
        std::mem::swap(&mut self.waiting, &mut self.previous);
        self.clear();
        for index in 0..self.previous.len() {
            let (state, start) = self.previous[index];
            if self.program.accepts(state, byte) {
                self.add(state + 1, start, at, at_border);
            }
        }
    }
}
