//! Back-references in any expression: tries one way after another, first choices first.

use super::program::{Program, State};
use super::{Groups, Haystack, Pulse};
use std::ops::Range;

const UNSET: usize = usize::MAX;

enum Undo {
    /// A second choice: a state and a position.
    Resume(usize, usize),
    Start(usize, usize),
    End(usize, usize),
}

/// Whether the program matches exactly `range`. If so, `groups` has the first way that it does.
pub(super) fn matches(
    program: &Program,
    Haystack { text, exact }: Haystack,
    range: Range<usize>,
    groups: &mut Groups,
    pulse: &Pulse,
) -> bool {
    groups.fill(UNSET..UNSET);
    // Where the latest pass began, for each depth of loop; a pass that reads nothing is the last.
    // As in LLVM, going back does not restore it.
    let mut pass_start = Vec::new();
    let mut trail = vec![Undo::Resume(0, range.start)];
    while let Some(undo) = trail.pop().filter(|_| !pulse.stopped()) {
        let (mut state, mut at) = match undo {
            Undo::Resume(state, at) => (state, at),
            Undo::Start(group, old) => {
                groups[group].start = old;
                continue;
            }
            Undo::End(group, old) => {
                groups[group].end = old;
                continue;
            }
        };
        loop {
            let Some(&current) = program.states.get(state) else {
                if at == range.end {
                    return true;
                }
                break;
            };
            match current {
                State::Byte(_) | State::Set(_) => {
                    if at == range.end || !program.accepts(state, text[at]) {
                        break;
                    }
                    at += 1;
                }
                State::Anchor(anchor) if !anchor.holds_beside_backref(text, at) => break,
                State::Anchor(_) | State::Border(_) | State::Join => {}
                State::Fork(other) => trail.push(Undo::Resume(other, at)),
                State::Jump(target) => state = target - 1,
                State::Loop(depth) => {
                    pass_start.resize(pass_start.len().max(depth + 1), 0);
                    pass_start[depth] = at;
                }
                State::Again { depth, .. } if pass_start[depth] == at => {}
                State::Again { body, depth } => {
                    pass_start[depth] = at;
                    trail.push(Undo::Resume(state + 1, at));
                    state = body - 1;
                }
                State::Open(group) => {
                    trail.push(Undo::Start(group, std::mem::replace(&mut groups[group].start, at)));
                }
                State::Close(group) => {
                    trail.push(Undo::End(group, std::mem::replace(&mut groups[group].end, at)));
                }
                State::Backref { group, after } => {
                    let wanted = exact.get(groups[group].clone());
                    let Some(wanted) = wanted.filter(|text| exact[at..range.end].starts_with(text))
                    else {
                        break;
                    };
                    (state, at) = (after - 1, at + wanted.len());
                }
            }
            state += 1;
        }
    }
    false
}
