//! POSIX extended regular expressions, in the dialect that LLVM accepts.
//!
//! A backslash before a digit is a back-reference; before anything else it only quotes, so `\d` is
//! the letter d. An expression or alternative that can only be empty is an error.

use super::bracket;
use super::byte_set::ByteSet;

/// How deep parentheses may nest, in a regular or a numeric expression.
pub(crate) const MAX_NESTING: usize = 200;
/// How many states one `{{…}}` may have once its counted repetitions are written out.
pub(super) const MAX_SIZE: usize = 200_000;
const MAX_COUNT: usize = 255;
pub(super) const UNBOUNDED: usize = usize::MAX;

/// The cause of an invalid expression, in LLVM's words where it has them.
pub(crate) type Error = &'static str;
const BAD_COUNT: Error = "invalid repetition count(s)";
const BAD_OPERAND: Error = "repetition-operator operand invalid";
const BAD_PARENTHESES: Error = "parentheses not balanced";
const TOO_DEEP: Error = "parentheses nest more than 200 deep";
pub(super) const TOO_LARGE: Error = "more than 200000 states once repetitions are written out";

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Anchor {
    LineStart,
    LineEnd,
    WordStart,
    WordEnd,
}

impl Anchor {
    /// The edges of the searched range count as the edges of a line.
    #[inline]
    pub(super) fn holds(self, text: &[u8], at: usize) -> bool {
        let (before, after) = (text[..at].last(), text.get(at));
        let in_word =
            |byte: Option<&u8>| byte.is_some_and(|&b| b.is_ascii_alphanumeric() || b == b'_');
        match self {
            Anchor::LineStart => matches!(before, None | Some(b'\n')),
            Anchor::LineEnd => matches!(after, None | Some(b'\n')),
            Anchor::WordStart => !in_word(before) && in_word(after),
            Anchor::WordEnd => in_word(before) && !in_word(after),
        }
    }

    /// In a pattern with a back-reference, LLVM sees no line after a final newline.
    pub(super) fn holds_beside_backref(self, text: &[u8], at: usize) -> bool {
        self.holds(text, at) && !(self == Anchor::LineStart && at == text.len() && at > 0)
    }

    pub(super) fn is_about_words(self) -> bool {
        matches!(self, Anchor::WordStart | Anchor::WordEnd)
    }
}

#[derive(Clone, Debug)]
pub(super) enum Node {
    Byte(u8),
    Set(ByteSet),
    Anchor(Anchor),
    /// Groups are numbered from 1, by their opening parenthesis.
    Group(usize, Vec<Node>),
    Either(Vec<Vec<Node>>),
    Repeat {
        node: Box<Node>,
        min: usize,
        max: usize,
    },
    Backref(usize),
}

#[derive(Default)]
pub(super) struct Regex {
    pub nodes: Vec<Node>,
    pub groups: usize,
    pub has_backrefs: bool,
    /// How many `^` and `$` are written.
    pub carets: usize,
    pub dollars: usize,
    /// The number of states in LLVM's automaton, which ours does not exceed by much.
    pub size: usize,
    /// The groups that a back-reference can name, with their sizes.
    pub referable: [Option<(Vec<Node>, usize)>; 10],
}

/// With `ignore_case`, the result is for matching text that has been put in lower case.
pub(super) fn parse(source: &[u8], ignore_case: bool) -> Result<Regex, Error> {
    let may_refer = source.windows(2).any(|pair| matches!(pair, [b'\\', b'1'..=b'9']));
    let mut parser = Parser { rest: source, ignore_case, may_refer, regex: Regex::default() };
    (parser.regex.nodes, parser.regex.size) = parser.alternatives(0)?;
    Ok(parser.regex)
}

struct Parser<'a> {
    rest: &'a [u8],
    ignore_case: bool,
    may_refer: bool,
    regex: Regex,
}

impl Parser<'_> {
    fn next(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.rest.first() == Some(&byte) && self.next().is_some()
    }

    fn alternatives(&mut self, depth: usize) -> Result<(Vec<Node>, usize), Error> {
        let (first, mut size) = self.sequence(depth)?;
        if !self.rest.starts_with(b"|") {
            return Ok((first, size));
        }
        let mut branches = vec![first];
        while self.eat(b'|') {
            let (branch, more) = self.sequence(depth)?;
            branches.push(branch);
            size = size.saturating_add(more);
        }
        let size = size.saturating_add(2 * branches.len());
        Ok((vec![Node::Either(branches)], size))
    }

    fn sequence(&mut self, depth: usize) -> Result<(Vec<Node>, usize), Error> {
        let (mut nodes, mut total) = (Vec::new(), 0usize);
        while let [byte, rest @ ..] = self.rest
            && *byte != b'|'
            && !(*byte == b')' && depth > 0)
        {
            if self.at_repetition() {
                return Err(BAD_OPERAND);
            }
            self.rest = rest;
            let (atom, size) = self.atom(*byte, depth)?;
            let (node, size) = self.repeated(atom, size)?;
            nodes.extend((size > 0).then_some(node));
            total = total.saturating_add(size);
        }
        if nodes.is_empty() { Err("empty (sub)expression") } else { Ok((nodes, total)) }
    }

    fn atom(&mut self, first: u8, depth: usize) -> Result<(Node, usize), Error> {
        let node = match first {
            b'(' => return self.group(depth + 1),
            b')' => return Err(BAD_PARENTHESES),
            b'^' => Node::Anchor(Anchor::LineStart),
            b'$' => Node::Anchor(Anchor::LineEnd),
            b'.' => Node::Set(ByteSet::NOT_NEWLINE),
            b'[' => bracket::parse(&mut self.rest, self.ignore_case)?,
            b'\\' => match self.next().ok_or("trailing backslash (\\)")? {
                digit @ b'1'..=b'9' => return self.backref(usize::from(digit - b'0')),
                byte => self.byte(byte),
            },
            byte => self.byte(byte),
        };
        self.regex.carets += usize::from(first == b'^');
        self.regex.dollars += usize::from(first == b'$');
        Ok((node, 1))
    }

    fn byte(&self, byte: u8) -> Node {
        Node::Byte(if self.ignore_case { byte.to_ascii_lowercase() } else { byte })
    }

    fn group(&mut self, depth: usize) -> Result<(Node, usize), Error> {
        if depth > MAX_NESTING + 1 {
            return Err(TOO_DEEP);
        }
        self.regex.groups += 1;
        let number = self.regex.groups;
        let (nodes, size) = match self.rest {
            [] | [b')', ..] => (Vec::new(), 0),
            _ => self.alternatives(depth)?,
        };
        if !self.eat(b')') {
            return Err(BAD_PARENTHESES);
        }
        if let Some(slot) = self.regex.referable.get_mut(number).filter(|_| self.may_refer) {
            *slot = Some((nodes.clone(), size));
        }
        Ok((Node::Group(number, nodes), size.saturating_add(2)))
    }

    fn backref(&mut self, group: usize) -> Result<(Node, usize), Error> {
        let (_, size) =
            self.regex.referable[group].as_ref().ok_or("invalid backreference number")?;
        self.regex.has_backrefs = true;
        Ok((Node::Backref(group), size.saturating_add(2)))
    }

    fn at_repetition(&self) -> bool {
        matches!(self.rest, [b'*' | b'+' | b'?', ..] | [b'{', b'0'..=b'9', ..])
    }

    fn repeated(&mut self, node: Node, size: usize) -> Result<(Node, usize), Error> {
        if !self.at_repetition() {
            return Ok((node, size));
        }
        if matches!(node, Node::Anchor(Anchor::LineStart)) {
            return Err(BAD_OPERAND);
        }
        let (min, max) = match self.next() {
            Some(b'*') => (0, UNBOUNDED),
            Some(b'+') => (1, UNBOUNDED),
            Some(b'?') => (0, 1),
            _ => self.counts()?,
        };
        let (copies, overhead) = match max {
            UNBOUNDED => (min.max(1), if min == 0 { 4 } else { 2 }),
            _ => (max, 4 * (max - min)),
        };
        let size = size.saturating_mul(copies).saturating_add(overhead);
        Ok((Node::Repeat { node: Box::new(node), min, max }, size))
    }

    /// The inside of `{m}`, `{m,}` or `{m,n}`.
    fn counts(&mut self) -> Result<(usize, usize), Error> {
        let min = self.count()?;
        let max = match self.eat(b',') {
            true if self.rest.first().is_some_and(u8::is_ascii_digit) => self.count()?,
            true => UNBOUNDED,
            false => min,
        };
        if min <= max && self.eat(b'}') {
            Ok((min, max))
        } else if min > max || self.rest.contains(&b'}') {
            Err(BAD_COUNT)
        } else {
            Err("braces not balanced")
        }
    }

    fn count(&mut self) -> Result<usize, Error> {
        let mut count = 0;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest {
            self.rest = rest;
            count = count * 10 + usize::from(digit - b'0');
            if count > MAX_COUNT {
                return Err(BAD_COUNT);
            }
        }
        Ok(count)
    }
}

/// Appends an expression that matches exactly `text`.
pub(super) fn escape(text: &[u8], source: &mut Vec<u8>) {
    for &byte in text {
        if b"()^$|*+?.[]\\{}\0".contains(&byte) {
            source.push(b'\\');
        }
        source.push(byte);
    }
}
