//! All the states that an automaton can be in at one position of a text.

use super::program::{Program, State};

/// Which anchors may still be passed at a position, once a word anchor has been.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AfterWordAnchor {
    Any,
    WordAnchors,
    None,
}

pub(super) struct Threads<'a> {
    program: &'a Program,
    text: &'a [u8],
    after_word_anchor: AfterWordAnchor,
    /// The states that wait for a byte, each with the earliest start that leads to it, in the
    /// order of those starts.
    waiting: Vec<(usize, usize)>,
    previous: Vec<(usize, usize)>,
    /// The round in which a state was last reached, before and after a word anchor.
    reached: Vec<[usize; 2]>,
    round: usize,
    pending: Vec<(usize, bool)>,
}

impl<'a> Threads<'a> {
    pub(super) fn new(program: &'a Program, text: &'a [u8], after: AfterWordAnchor) -> Self {
        Threads {
            program,
            text,
            after_word_anchor: after,
            waiting: Vec::new(),
            previous: Vec::new(),
            reached: vec![[0; 2]; program.states.len()],
            round: 1,
            pending: Vec::new(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.waiting.is_empty()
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
        let mut after_word = false;
        loop {
            let reached = &mut self.reached[state][usize::from(after_word)];
            let next = match self.program.states[state] {
                _ if std::mem::replace(reached, self.round) == self.round => None,
                State::Byte(_) | State::Set(_) => {
                    self.waiting.push((state, start));
                    None
                }
                State::Anchor(anchor) => {
                    let allowed = match self.after_word_anchor {
                        AfterWordAnchor::Any => true,
                        AfterWordAnchor::WordAnchors => !after_word || anchor.is_about_words(),
                        AfterWordAnchor::None => !after_word,
                    };
                    after_word |= anchor.is_about_words();
                    (allowed && anchor.holds(self.text, at)).then_some(state + 1)
                }
                State::Fork(other) | State::Again { body: other, .. } => {
                    self.pending.push((other, after_word));
                    Some(state + 1)
                }
                State::Jump(target) => Some(target),
                State::Border(border) => at_border(border, start).then_some(state + 1),
                State::Loop(_) | State::Open(_) | State::Close(_) | State::Backref { .. } => {
                    Some(state + 1)
                }
            };
            let Some(next) = next.map(|next| (next, after_word)).or_else(|| self.pending.pop())
            else {
                return;
            };
            (state, after_word) = next;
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
