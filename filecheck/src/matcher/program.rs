//! A regular expression as the states of an automaton, for the general matcher.

use super::byte_set::ByteSet;
use super::syntax::{Anchor, Node, Regex, UNBOUNDED};
use std::ops::Range;

/// Each state leads to the next one, unless it says otherwise.
#[derive(Clone, Copy, Debug)]
pub(super) enum State {
    Byte(u8),
    /// An index into the program's `sets`.
    Set(usize),
    Anchor(Anchor),
    /// Leads to the next state, or as second choice to another.
    Fork(usize),
    Jump(usize),
    /// Where alternatives meet again.
    Join,
    /// The start of a loop, at a depth among loops.
    Loop(usize),
    /// The end of a loop: leads back to its body, or as second choice to the next state.
    Again {
        body: usize,
        depth: usize,
    },
    Open(usize),
    Close(usize),
    /// Followed up to `after` by a copy of the group, which matches at least what this can.
    Backref {
        group: usize,
        after: usize,
    },
    /// The border in front of a step, by its number.
    Border(usize),
}

#[derive(Default)]
pub(super) struct Program {
    pub states: Vec<State>,
    pub sets: Vec<ByteSet>,
    pub is_backward: bool,
    /// The states of each step of the top level; borders stand around them. The captures follow
    /// from giving each step in turn as much as the later ones can spare. Parentheses are steps of
    /// their own, not one step with what they hold, and `x{1,3}` is the steps `x?`, `x?` and `x`.
    pub steps: Vec<Range<usize>>,
}

impl Program {
    pub(super) fn forward(regex: &Regex) -> Program {
        Compiler { regex, program: Program::default(), depth: 0 }.compile()
    }

    /// Matches the reversed text. Its borders have the numbers of the forward program's.
    pub(super) fn backward(regex: &Regex) -> Program {
        let program = Program { is_backward: true, ..Program::default() };
        Compiler { regex, program, depth: 0 }.compile()
    }

    #[inline]
    pub(super) fn accepts(&self, state: usize, byte: u8) -> bool {
        match self.states[state] {
            State::Byte(wanted) => byte == wanted,
            State::Set(set) => self.sets[set].contains(byte),
            _ => false,
        }
    }
}

/// A node as the steps that it is written out to.
#[derive(Clone, Copy)]
enum Unit<'a> {
    Plain(State),
    Set(ByteSet),
    Backref(usize),
    Either(&'a [Vec<Node>]),
    /// `(x{1,max})?`
    Optional(&'a Node, usize),
    /// `x+`
    Loop(&'a Node),
}

fn flatten<'a>(node: &'a Node, units: &mut Vec<Unit<'a>>) {
    match node {
        Node::Byte(byte) => units.push(Unit::Plain(State::Byte(*byte))),
        Node::Set(set) => units.push(Unit::Set(*set)),
        Node::Anchor(anchor) => units.push(Unit::Plain(State::Anchor(*anchor))),
        Node::Backref(group) => units.push(Unit::Backref(*group)),
        Node::Either(branches) => units.push(Unit::Either(branches)),
        Node::Group(group, nodes) => {
            units.push(Unit::Plain(State::Open(*group)));
            nodes.iter().for_each(|node| flatten(node, units));
            units.push(Unit::Plain(State::Close(*group)));
        }
        Node::Repeat { node, min, max } => flatten_repeat(node, *min, *max, units),
    }
}

fn flatten_repeat<'a>(node: &'a Node, min: usize, max: usize, units: &mut Vec<Unit<'a>>) {
    if min == 0 {
        return units.push(Unit::Optional(node, max));
    }
    (1..min).for_each(|_| flatten(node, units));
    if max == UNBOUNDED {
        return units.push(Unit::Loop(node));
    }
    units.extend((min..max).map(|_| Unit::Optional(node, 1)));
    flatten(node, units);
}

struct Compiler<'a> {
    regex: &'a Regex,
    program: Program,
    depth: usize,
}

impl<'a> Compiler<'a> {
    fn compile(mut self) -> Program {
        let units = self.units(&self.regex.nodes);
        let border = |passed, backward| if backward { units.len() - passed } else { passed };
        for (index, unit) in units.iter().enumerate() {
            let first = self.push(State::Border(border(index, self.program.is_backward))) + 1;
            self.unit(*unit);
            self.program.steps.push(first..self.program.states.len());
        }
        self.push(State::Border(border(units.len(), self.program.is_backward)));
        self.program
    }

    fn units(&self, nodes: &'a [Node]) -> Vec<Unit<'a>> {
        let mut units = Vec::new();
        nodes.iter().for_each(|node| flatten(node, &mut units));
        if self.program.is_backward {
            units.reverse();
        }
        units
    }

    fn sequence(&mut self, nodes: &'a [Node]) {
        self.units(nodes).into_iter().for_each(|unit| self.unit(unit));
    }

    fn push(&mut self, state: State) -> usize {
        self.program.states.push(state);
        self.program.states.len() - 1
    }

    /// Emits a state that points past what `body` emits.
    fn skipping(&mut self, state: impl Fn(usize) -> State, body: impl FnOnce(&mut Self)) {
        let at = self.push(state(0));
        body(self);
        // Keeps the end of the body apart from a join that may follow.
        self.push(State::Jump(self.program.states.len() + 1));
        self.program.states[at] = state(self.program.states.len());
    }

    fn unit(&mut self, unit: Unit<'a>) {
        match unit {
            Unit::Plain(state) => _ = self.push(state),
            Unit::Set(set) => {
                self.push(State::Set(self.program.sets.len()));
                self.program.sets.push(set);
            }
            Unit::Backref(group) => {
                let copy = self.regex.referable[group].as_ref().map_or(&[][..], |(nodes, _)| nodes);
                self.skipping(|after| State::Backref { group, after }, |this| this.sequence(copy));
            }
            Unit::Either(branches) => self.either(branches),
            Unit::Optional(node, max) => self.skipping(State::Fork, |this| {
                let mut units = Vec::new();
                flatten_repeat(node, 1, max, &mut units);
                if this.program.is_backward {
                    units.reverse();
                }
                units.into_iter().for_each(|unit| this.unit(unit));
            }),
            Unit::Loop(node) => {
                let depth = self.depth;
                let body = self.push(State::Loop(depth)) + 1;
                self.depth += 1;
                self.sequence(std::slice::from_ref(node));
                self.depth = depth;
                self.push(State::Again { body, depth });
            }
        }
    }

    fn either(&mut self, branches: &'a [Vec<Node>]) {
        let Some((last, others)) = branches.split_last() else { return };
        let mut jumps = Vec::new();
        for branch in others {
            self.skipping(State::Fork, |this| {
                this.sequence(branch);
                jumps.push(this.push(State::Jump(0)));
            });
        }
        self.sequence(last);
        let join = self.push(State::Join);
        for jump in jumps {
            self.program.states[jump] = State::Jump(join);
        }
    }
}
