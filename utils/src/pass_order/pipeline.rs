//! `-print-pipeline-passes`: `globalopt,function(sroa<modify-cfg>,loop(licm))`

use super::shape::{self, MAX_DEPTH, Names, Node, Role};

const GROUPS: [&str; 6] = ["module", "cgscc", "function", "loop", "loop-mssa", "machine-function"];

/// Any word is a pipeline by its syntax, so this one must also have what real ones have.
pub(super) fn is_one(line: &[u8]) -> bool {
    if !line.first().is_some_and(u8::is_ascii_alphabetic) || line.contains(&b' ') {
        return false;
    }
    let mut names = Names::default();
    let nodes = parse(line, &mut names).unwrap_or_default();
    let is_telling = |node: &Node| {
        let stem = names.text(node.name).split('<').next().unwrap_or_default();
        match node.role {
            Role::Group => GROUPS.contains(&stem),
            _ => nodes.len() > 1 && ["verify", "print", "BitcodeWriterPass"].contains(&stem),
        }
    };
    nodes.iter().any(is_telling)
}

pub(super) fn parse(text: &[u8], names: &mut Names) -> Option<Vec<Node>> {
    let (mut flat, mut start, mut depth, mut brackets) = (Vec::new(), 0, 0usize, 0usize);
    for (at, &byte) in text.iter().chain(b",").enumerate() {
        match byte {
            b'<' => brackets += 1,
            b'>' => brackets = brackets.checked_sub(1)?,
            b',' | b'(' | b')' if brackets == 0 => {
                let name = &text[std::mem::replace(&mut start, at + 1)..at];
                let name = name.strip_suffix(b"<>").unwrap_or(name);
                let role = match byte {
                    b'(' => Role::Group,
                    _ if name.starts_with(b"require<") => Role::Analysis,
                    _ if name.starts_with(b"invalidate<") => Role::Analysis,
                    _ => Role::Pass,
                };
                if !name.is_empty() {
                    flat.push((depth, Node::new(names.intern(name), role)));
                }
                depth =
                    (depth + usize::from(byte == b'(')).checked_sub(usize::from(byte == b')'))?;
            }
            _ if brackets > 0 || byte.is_ascii_alphanumeric() || b"-_.:".contains(&byte) => {}
            _ => return None,
        }
        (depth <= MAX_DEPTH).then_some(())?;
    }
    (depth == 0 && brackets == 0).then(|| shape::nest(flat))
}
