//! Guesses which line each directive of a failing block was meant for: the pairing that needs
//! the cheapest edits, found a window of directives at a time.

use super::walk::{Walk, is_ordered, is_tight};
use crate::checks::{CheckFile, Directive, Kind, Part};
use crate::matcher::Piece;
use crate::run::dag::Taken;
use crate::variables::Variable;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::BuildHasher;
use std::ops::Range;

const WINDOW: usize = 256;
/// The end of a window is planned again with the next, which sees what follows it.
const TRUSTED: usize = 192;
/// Each of these lines is considered; of those further on, only a few that match.
const NEAR_LINES: usize = 1024;
const FAR_MATCHES: usize = 3;

type Cost = u32;
const NEVER: Cost = Cost::MAX / 2;
/// To open a gap before a `CHECK-NEXT`, and for each of its lines: a short one, and a long one.
const GAPS: [(Cost, Cost); 2] = [(400, 40), (1000, 1)];
/// For a pattern that differs from its line: at least, and more for having no word in common.
const REWORD: (Cost, Cost) = (300, 1200);
/// For a directive with no line: in a chain of `CHECK-NEXT`s, and alone.
const DROP: (Cost, Cost) = (1600, 1000);

/// For each later directive that would not find the value that this one gives its variable.
const DISAPPOINT: Cost = 700;

/// A row's line, and where it matches there.
type Place = Option<(usize, Option<usize>)>;

/// A bit for each word of a text, and one for having a number at all.
fn words(text: &[u8]) -> u128 {
    let upper = text.to_ascii_uppercase();
    let words = upper.split(|byte| byte.is_ascii_punctuation() || byte.is_ascii_whitespace());
    let bits = |word: &[u8]| {
        let place = FxBuildHasher.hash_one(word.strip_prefix(b"TMP").unwrap_or(word)) >> 8;
        2 << (place % 127) | u128::from(word[0].is_ascii_digit())
    };
    words.filter(|word| !word.is_empty()).map(bits).fold(0, |all, bits| all | bits)
}

/// The words of a pattern. In generated checks, a variable's name is that of its value.
#[derive(Clone, Copy, Default)]
struct Wanted {
    text: u128,
    names: u128,
}

impl Wanted {
    fn of(directives: &[&Directive], checks: &CheckFile) -> Wanted {
        let mut wanted = Wanted::default();
        for directive in directives {
            let words = |span| words(checks.spanned(directive, span));
            for part in checks.parts(directive) {
                match part {
                    Part::Text(span) => wanted.text |= words(*span),
                    Part::Use(_, name) => wanted.names |= words(*name),
                    Part::Define(at) => wanted.names |= words(checks.definitions[*at].name),
                    _ => {}
                }
            }
        }
        wanted
    }

    /// In hundredths. That the line has more words counts for less than that it lacks some.
    fn distance(self, line: u128) -> Cost {
        let own = self.text | self.names & line;
        let (shared, own) = ((own & line).count_ones(), own.count_ones());
        let more = line.count_ones() - shared;
        100 - 400 * shared / (4 * own + more.min(2 * own)).max(1)
    }
}

/// The directives that one line is to match.
struct Row<'a> {
    index: usize,
    directives: Vec<&'a Directive>,
}

#[derive(Clone, Copy)]
struct Hit {
    start: usize,
    lines: (usize, usize),
}

pub(super) struct Plan<'a> {
    pub passes: bool,
    rows: Vec<Row<'a>>,
    /// The block defines these, so they may have any value.
    unsettled: FxHashSet<Variable>,
    /// From the row `first` on.
    places: Vec<Place>,
    first: usize,
}

#[derive(Default)]
pub(super) struct Guess {
    pub line: Option<usize>,
    /// Where a later directive matches.
    pub limit: Option<usize>,
    /// How many directives from this one on have no line.
    pub unplaced: usize,
}

impl<'a> Plan<'a> {
    pub(super) fn new(block: &'a [Directive], checks: &CheckFile, passes: bool) -> Self {
        let (mut rows, mut unsettled) = (Vec::<Row>::new(), FxHashSet::default());
        for (index, directive) in block.iter().enumerate().filter(|_| !passes) {
            unsettled.extend(checks.parts(directive).iter().filter_map(|part| match part {
                Part::Define(at) => Some(checks.definitions[*at].variable),
                _ => None,
            }));
            match directive.kind {
                Kind::Same => {
                    rows.last_mut().into_iter().for_each(|r| r.directives.push(directive))
                }
                Kind::EndOfFile => {}
                _ if is_ordered(directive) => rows.push(Row { index, directives: vec![directive] }),
                _ => {}
            }
        }
        Plan { passes, rows, unsettled, places: Vec::new(), first: 0 }
    }

    pub(super) fn guess(&mut self, index: usize, walk: &mut Walk, end: usize) -> Guess {
        let Ok(row) = self.rows.binary_search_by_key(&index, |row| row.index) else {
            return Guess::default();
        };
        let is_last_window = self.first + self.places.len() == self.rows.len();
        if self.places.is_empty() || !is_last_window && row >= self.first + TRUSTED {
            self.first = row;
            let rows = &self.rows[row..self.rows.len().min(row + WINDOW)];
            let free = walk.free_lines(end);
            let hits = self.hits(rows, walk, &free, end);
            self.places = place(rows, &hits, &[], walk, &free);
            let users = users(rows, &self.places, walk);
            if users.iter().any(|users| !users.is_empty()) {
                self.places = place(rows, &hits, &users, walk, &free);
            }
        }
        let (own, later) = (self.places[row - self.first], &self.places[row - self.first + 1..]);
        // A directive that differs from its line has that line to itself.
        let start = |&(line, start): &(usize, Option<usize>)| start.unwrap_or(walk.starts[line]);
        let matches = own.is_some_and(|(_, start)| start.is_some());
        let mut limits = later.iter().flatten().filter(|(_, start)| !matches || start.is_some());
        Guess {
            line: own.map(|(line, _)| line),
            limit: limits.next().map(start),
            unplaced: 1 + later.iter().take_while(|place| place.is_none()).count(),
        }
    }

    /// The first match of a row, with any text for the variables whose values are not known yet.
    fn hit(&self, row: &Row, walk: &mut Walk, mut range: Range<usize>) -> Option<Hit> {
        let checks = walk.run.checks;
        let find = |directive: &Directive, walk: &mut Walk, range: Range<usize>| {
            let (run, anything) = (&mut walk.run, Piece::Regex(&walk.anything));
            let piece = |part: &Part| match part {
                Part::Use(variable, _) if !self.unsettled.contains(variable) => {
                    run.string(*variable).map_or(anything, Piece::Literal)
                }
                _ => checks.fixed_piece(directive, part).unwrap_or(anything),
            };
            let pieces: Vec<_> = checks.parts(directive).iter().map(piece).collect();
            let is_possible = range.start <= range.end && !run.pulse.stopped();
            is_possible.then(|| run.searcher.find(&pieces, range))?
        };
        loop {
            let head = row.directives[0];
            let found = find(head, walk, range.clone())?;
            let start = found.start + usize::from(head.kind == Kind::Empty);
            let repeat = |at, _| Some(find(head, walk, at..range.end)?.end);
            let end = (1..head.kind.count()).try_fold(found.end, repeat).unwrap_or(found.end);
            let lines = (walk.line_of(start), walk.line_of(end.max(start)));
            let line_end = walk.line(lines.1).end;
            let same = |at, same: &&Directive| Some(find(same, walk, at..line_end)?.end);
            if row.directives[1..].iter().try_fold(end, same).is_some() {
                return Some(Hit { start, lines });
            }
            range.start = *walk.starts.get(lines.0 + 1)?;
        }
    }

    /// For each row, its matches in the order of their lines.
    fn hits(
        &self,
        rows: &[Row],
        walk: &mut Walk,
        free: &Range<usize>,
        end: usize,
    ) -> Vec<Vec<Hit>> {
        let near_end = free.end.min(free.start + NEAR_LINES);
        // Where a run would have come to.
        let mut reached = free.start;
        let mut all = Vec::new();
        for row in rows {
            let mut hits: Vec<Hit> = Vec::new();
            let head = row.directives[0];
            let mut scan = |mut line: usize, until: usize, most: usize| {
                let until = walk.starts.get(until).map_or(end, |&start| start.min(end));
                for _ in 0..most {
                    let Some(&from) = walk.starts.get(line) else { break };
                    let from = from.saturating_sub((head.kind == Kind::Empty).into());
                    let Some(hit) = self.hit(row, walk, from..until) else { break };
                    hits.push(hit);
                    line = hit.lines.0.max(line) + 1;
                }
            };
            scan(free.start, near_end, NEAR_LINES);
            let far_end = if is_tight(head) { reached + NEAR_LINES } else { free.end };
            scan(reached.max(near_end), far_end.min(free.end), FAR_MATCHES);
            hits.retain(|hit| hit.lines.1 < free.end);
            let next = hits.iter().find(|hit| hit.lines.0 >= reached);
            reached = next.map_or(reached, |hit| hit.lines.1 + 1);
            all.push(hits);
        }
        all
    }
}

/// For each row that starts by defining a variable: the words of a few lines that match its uses.
fn users<'a>(rows: &[Row], places: &[Place], walk: &Walk<'a, '_>) -> Vec<Vec<Vec<&'a [u8]>>> {
    let checks = walk.run.checks;
    let of = |(number, row): (usize, &Row)| {
        let [Part::Open(_), _, Part::Define(at), ..] = checks.parts(row.directives[0]) else {
            return Vec::new();
        };
        let variable = checks.definitions[*at].variable;
        let is_use = |part: &Part| matches!(part, Part::Use(used, _) if *used == variable);
        let later = rows.iter().zip(places).skip(number + 1);
        let using = later.filter(|(row, _)| checks.parts(row.directives[0]).iter().any(is_use));
        let lines = using.filter_map(|(_, place)| place.filter(|(_, start)| start.is_some()));
        lines.take(2).map(|(line, _)| operands(walk, line).collect()).collect()
    };
    rows.iter().enumerate().map(of).collect()
}

fn operands<'a>(walk: &Walk<'a, '_>, line: usize) -> impl Iterator<Item = &'a [u8]> + use<'a> {
    walk.run.input[walk.line(line)]
        .split(|byte| b" ,:()[]".contains(byte))
        .filter(|word| !word.is_empty())
}

fn place(
    rows: &[Row],
    hits: &[Vec<Hit>],
    users: &[Vec<Vec<&[u8]>>],
    walk: &Walk,
    free: &Range<usize>,
) -> Vec<Place> {
    let around =
        |hit: &Hit| [hit.lines.0.saturating_sub(2)..hit.lines.0 + 1, hit.lines.1..hit.lines.1 + 3];
    let far = hits.iter().flatten().filter(|hit| hit.lines.1 + 3 > free.start + NEAR_LINES);
    let mut lines: Vec<_> = far.flat_map(around).flatten().collect();
    lines.extend(free.clone().take(NEAR_LINES));
    lines.retain(|line| free.contains(line));
    lines.sort_unstable();
    lines.dedup();
    let line_words =
        |&line: &usize| (!walk.is_blank(line)).then(|| words(&walk.run.input[walk.line(line)]));
    let words: Vec<_> = lines.iter().map(line_words).collect();

    // `costs[n]` is the least for the rows so far, if they end with the nth of the lines.
    let mut costs = vec![NEVER; lines.len() + 1];
    costs[0] = 0;
    let mut moves = Vec::new();
    for (number, (row, hits)) in rows.iter().zip(hits).enumerate() {
        let (tight, own) =
            (is_tight(row.directives[0]), Wanted::of(&row.directives, walk.run.checks));
        let is_chained = tight || rows.get(number + 1).is_some_and(|r| is_tight(r.directives[0]));
        let users = users.get(number).map_or(&[][..], |users| users);
        let drop = if is_chained { DROP.0 } else { DROP.1 } + DISAPPOINT * users.len() as Cost;
        let mut next: Vec<_> = costs.iter().map(|cost| NEVER.min(cost + drop)).collect();
        // Where each state came from, and the line that it took.
        let mut from: Vec<_> = (0..costs.len() as u32).map(|state| (state, None)).collect();
        let mut hits = hits.iter().peekable();
        let gaps = if tight { GAPS } else { [(0, 0); 2] };
        let mut skipping = [(NEVER, 0); 2];
        for (column, &line) in lines.iter().enumerate() {
            let skipped = line - column.checked_sub(1).map_or(free.start, |c| lines[c] + 1);
            let mut best = (if skipped == 0 { costs[column] } else { NEVER }, column);
            for ((cost, state), (opening, each)) in skipping.iter_mut().zip(gaps) {
                (*cost, *state) = (*cost, *state).min((costs[column] + opening, column));
                *cost = NEVER.min(*cost + each * skipped.min(1 << 20) as Cost);
                best = best.min((*cost, *state));
                *cost += each;
            }
            let distance = words[column].map(|words| own.distance(words));
            let (state, cost) = match hits.next_if(|hit| hit.lines.0 == line) {
                Some(hit) if tight => (hit.lines.1, distance.unwrap_or(0)),
                Some(hit) => {
                    // A search takes its first match, so to pass one is a gap too.
                    skipping.iter_mut().for_each(|(cost, _)| *cost += GAPS[0].0);
                    (hit.lines.1, 0)
                }
                None => (line, distance.map_or(NEVER, |d| REWORD.0 + REWORD.1 * d / 100)),
            };
            let lacks_it = |words: &&Vec<&[u8]>| {
                !operands(walk, line).next().is_some_and(|value| words.contains(&value))
            };
            let cost = cost + DISAPPOINT * users.iter().filter(lacks_it).count() as Cost;
            let state = if state == line { column } else { lines.partition_point(|&l| l < state) };
            if best.0.saturating_add(cost) < next[state + 1] {
                (next[state + 1], from[state + 1]) =
                    (best.0 + cost, (best.1 as u32, Some(column as u32)));
            }
        }
        costs = next;
        moves.push(from);
    }

    let mut state = (0..costs.len()).min_by_key(|&state| costs[state]).unwrap_or(0);
    let mut places = vec![None; rows.len()];
    for (number, from) in moves.iter().enumerate().rev() {
        let line = from[state].1.map(|column| lines[column as usize]);
        let start = |line| hits[number].iter().find(|hit| hit.lines.0 == line).map(|h| h.start);
        places[number] = line.map(|line| (line, start(line)));
        state = from[state].0 as usize;
    }
    places
}

/// The one line that is most like a pattern, and like enough, among those that are not claimed.
pub(super) fn most_alike(
    walk: &Walk,
    directive: &Directive,
    lines: Range<usize>,
    claimed: &Taken,
) -> Option<usize> {
    let own = Wanted::of(&[directive], walk.run.checks);
    let lines =
        lines.take(16 * NEAR_LINES).filter(|&l| claimed.first_overlap(&walk.line(l)).is_none());
    let text = |line| &walk.run.input[walk.line(line)];
    let mut ranked: Vec<_> = lines.map(|l| (own.distance(words(text(l))), l)).collect();
    ranked.retain(|(distance, _)| REWORD.0 + REWORD.1 * distance / 100 <= DROP.1 + 100);
    ranked.sort_unstable();
    match ranked[..] {
        [best, second, ..] if best.0 == second.0 && text(best.1) != text(second.1) => None,
        _ => ranked.first().map(|&(_, line)| line),
    }
}
