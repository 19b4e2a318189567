//! Bracket expressions. A backslash means nothing special in them.

use super::byte_set::ByteSet;
use super::syntax::{Anchor, Error, Node};
use bstr::ByteSlice;

const UNCLOSED: Error = "brackets ([ ]) not balanced";
const BAD_CLASS: Error = "invalid character class";
const BAD_ELEMENT: Error = "invalid collating element";
const BAD_RANGE: Error = "invalid character range";

/// Parses what follows a `[`.
pub(super) fn parse(rest: &mut &[u8], ignore_case: bool) -> Result<Node, Error> {
    if eat(rest, b"[:<:]]") {
        return Ok(Node::Anchor(Anchor::WordStart));
    }
    if eat(rest, b"[:>:]]") {
        return Ok(Node::Anchor(Anchor::WordEnd));
    }
    let negated = eat(rest, b"^");
    let mut set = ByteSet::of([b']', b'-'].into_iter().find(|&first| eat(rest, &[first])));
    while !eat(rest, b"]") {
        set = set.union(term(rest)?);
    }
    let set = if ignore_case { set.with_lower_case() } else { set };
    Ok(Node::Set(if negated { set.negated() } else { set }))
}

fn eat(rest: &mut &[u8], token: &[u8]) -> bool {
    rest.strip_prefix(token).map(|after| *rest = after).is_some()
}

fn term(rest: &mut &[u8]) -> Result<ByteSet, Error> {
    match rest {
        [b'-', b']', ..] => Ok(ByteSet::of(rest.split_off_first().copied())),
        [b'-', ..] => Err(BAD_RANGE),
        [b'[', b':', after @ ..] => {
            *rest = after;
            class(rest)
        }
        [b'[', b'=', b'-' | b']', ..] => Err(BAD_ELEMENT),
        [b'[', b'=', after @ ..] => {
            *rest = after;
            Ok(ByteSet::of([element(rest, b"=]")?]))
        }
        _ => range(rest),
    }
}

fn class(rest: &mut &[u8]) -> Result<ByteSet, Error> {
    if rest.is_empty() {
        return Err(UNCLOSED);
    }
    let (name, after) = rest.split_at(rest.iter().take_while(|b| b.is_ascii_alphabetic()).count());
    let belongs: fn(&u8) -> bool = match name {
        b"alnum" => u8::is_ascii_alphanumeric,
        b"alpha" => u8::is_ascii_alphabetic,
        b"blank" => |byte| matches!(byte, b' ' | b'\t'),
        b"cntrl" => |byte| *byte != 0 && byte.is_ascii_control(),
        b"digit" => u8::is_ascii_digit,
        b"graph" => u8::is_ascii_graphic,
        b"lower" => u8::is_ascii_lowercase,
        b"print" => |byte| matches!(byte, b' '..=b'~'),
        b"punct" => u8::is_ascii_punctuation,
        b"space" => |byte| matches!(byte, b'\t'..=b'\r' | b' '),
        b"upper" => u8::is_ascii_uppercase,
        b"xdigit" => u8::is_ascii_hexdigit,
        _ => return Err(BAD_CLASS),
    };
    *rest = after.strip_prefix(b":]").ok_or(if after.is_empty() { UNCLOSED } else { BAD_CLASS })?;
    Ok(ByteSet::of((0..128).filter(belongs)))
}

/// One byte or `a-z`. As in LLVM, bytes from 128 up sort before the others.
fn range(rest: &mut &[u8]) -> Result<ByteSet, Error> {
    let first = endpoint(rest)?;
    let last = match rest {
        [b'-', next, ..] if *next != b']' => {
            *rest = &rest[1..];
            endpoint(rest)?
        }
        _ => first,
    };
    let bytes = first.cast_signed()..=last.cast_signed();
    if bytes.is_empty() { Err(BAD_RANGE) } else { Ok(ByteSet::of(bytes.map(i8::cast_unsigned))) }
}

fn endpoint(rest: &mut &[u8]) -> Result<u8, Error> {
    if eat(rest, b"[.") {
        element(rest, b".]")
    } else {
        rest.split_off_first().copied().ok_or(UNCLOSED)
    }
}

/// The inside of `[.x.]` or `[=x=]`: a byte, or the name of one.
fn element(rest: &mut &[u8], close: &[u8]) -> Result<u8, Error> {
    let (name, after) = rest.split_once_str(close).ok_or(UNCLOSED)?;
    *rest = after;
    if let [byte] = name {
        return Ok(*byte);
    }
    let mut named = NAMES.iter().flat_map(|(first, names)| names.split(' ').zip(*first..));
    let found = named.find(|(aliases, _)| aliases.split('/').any(|alias| alias.as_bytes() == name));
    found.map(|(_, byte)| byte).ok_or(BAD_ELEMENT)
}

/// The names of POSIX's portable characters: runs of consecutive bytes, with aliases after `/`.
const NAMES: [(u8, &str); 4] = [
    (
        0,
        "NUL SOH STX ETX EOT ENQ ACK BEL/alert BS/backspace HT/tab LF/newline VT/vertical-tab \
         FF/form-feed CR/carriage-return SO SI DLE DC1 DC2 DC3 DC4 NAK SYN ETB CAN EM SUB ESC \
         IS4/FS IS3/GS IS2/RS IS1/US space exclamation-mark quotation-mark number-sign \
         dollar-sign percent-sign ampersand apostrophe left-parenthesis right-parenthesis asterisk \
         plus-sign comma hyphen/hyphen-minus period/full-stop slash/solidus zero one two three \
         four five six seven eight nine colon semicolon less-than-sign equals-sign \
         greater-than-sign question-mark commercial-at",
    ),
    (b'[', "left-square-bracket backslash/reverse-solidus right-square-bracket"),
    (b'^', "circumflex/circumflex-accent underscore/low-line grave-accent"),
    (b'{', "left-brace/left-curly-bracket vertical-line right-brace/right-curly-bracket tilde DEL"),
];
