//! Checks for any output: line by line, with what changes from run to run left open.

use super::pattern::{Check, Token, chain, push_text};
use bstr::{BString, ByteSlice};
use filecheck::Options;

pub(super) fn checks(output: &[u8], options: &Options, folders: &[BString]) -> Vec<Check> {
    let is_exact = options.strict_whitespace && options.match_full_lines;
    let line = |line: &[u8]| {
        let text = if is_exact { line } else { line.trim_end_with(|c| c == ' ' || c == '\t') };
        (line.is_empty() || !text.is_empty()).then(|| tokens(text, folders))
    };
    chain(output.lines().map(line), false)
}

/// Text with its paths and addresses generalised.
pub(super) fn tokens(text: &[u8], folders: &[BString]) -> Vec<Token> {
    let (mut tokens, mut at) = (Vec::new(), 0);
    while at < text.len() {
        let starts_word = at == 0 || !text[at - 1].is_ascii_alphanumeric() && text[at - 1] != b'.';
        let open = match text[at..] {
            [b'/', ..] => folder(&text[at..], folders, starts_word).map(|length| (0, length, ".*")),
            [b'0', b'x', ..] if starts_word => {
                address(&text[at + 2..]).map(|n| (2, n, "[0-9a-f]+"))
            }
            _ => None,
        };
        let (kept, length, regex) = open.unwrap_or((1, 0, ""));
        push_text(&mut tokens, &text[at..at + kept]);
        tokens.extend(open.map(|_| Token::Regex(regex)));
        at += kept + length;
    }
    tokens
}

/// How much of a path says where the test is or runs, which is all but the file's name.
pub(super) fn folder(text: &[u8], folders: &[BString], starts_word: bool) -> Option<usize> {
    let is_name =
        |byte: &&u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"/._-+~".contains(byte);
    let is_start = |folder: &&BString| {
        let after = text.strip_prefix(&folder[..]).filter(|_| folder.len() > 1);
        after.is_some_and(|after| after.first().is_none_or(|byte| *byte == b'/' || !is_name(&byte)))
    };
    let known = folders.iter().filter(is_start).max_by_key(|folder| folder.len());
    let start = known.map_or(0, |folder| folder.len());
    let path = &text[..start + text[start..].iter().take_while(is_name).count()];
    let parent = path.rfind_byte(b'/')?;
    match known {
        // The names of the run's temporary files are random.
        Some(folder) if folder.contains_str("/lit-tmp-") => Some(path.len()),
        Some(_) => Some(parent.max(start)),
        None if !starts_word
            || parent == 0
            || path.starts_with(b"/dev/")
            || path.starts_with(b"//") =>
        {
            None
        }
        None => {
            let top = &path[..1 + path[1..].find_byte(b'/')?];
            top.to_path().ok()?.is_dir().then_some(parent)
        }
    }
}

/// The length of hexadecimal digits that look like an address, and not like a mask or a constant.
fn address(text: &[u8]) -> Option<usize> {
    let word = &text[..text.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count()];
    let digits = word.trim_start_with(|c| c == '0');
    let kinds = b"0123456789abcdef".iter().filter(|digit| digits.contains(digit)).count();
    let is_aligned = digits.last().is_some_and(|last| b"048c".contains(last));
    let is_address = match digits.len() {
        _ if !word.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')) => false,
        12 => kinds > 2,
        9.. => kinds > 3,
        7.. => kinds > 3 && is_aligned,
        _ => false,
    };
    is_address.then_some(word.len())
}
