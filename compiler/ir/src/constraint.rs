//! The constraint strings of inline assembly.

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ConstraintRole {
    Input,
    /// `=`
    Output,
    /// `~`
    Clobber,
    /// `!`
    Label,
}

#[derive(Clone, Debug)]
pub struct Constraint<'a> {
    pub role: ConstraintRole,
    /// `*`
    pub indirect: bool,
    /// `&`
    pub early_clobber: bool,
    /// The choices, of all alternatives: `r`, `Upa`, `{x0}`, or the number of an output.
    pub codes: Vec<&'a [u8]>,
}

impl<'a> Constraint<'a> {
    /// `None` if the string is malformed.
    pub fn parse_all(text: &'a [u8]) -> Option<Vec<Constraint<'a>>> {
        let mut all: Vec<Constraint> = Vec::new();
        let mut tied = Vec::new();
        for piece in text.split(|&byte| byte == b',').filter(|_| !text.is_empty()) {
            let constraint = Constraint::parse(piece)?;
            if let Some(output) = constraint.tied_output() {
                let is_output = all.get(output)?.role == ConstraintRole::Output;
                let is_free = !tied.contains(&output) || piece.contains(&b'|');
                (is_output && is_free && constraint.role == ConstraintRole::Input).then_some(())?;
                tied.push(output);
            }
            all.push(constraint);
        }
        Some(all)
    }

    fn parse(text: &'a [u8]) -> Option<Constraint<'a>> {
        let (role, text) = match text {
            [b'~', rest @ ..] => (ConstraintRole::Clobber, rest.starts_with(b"{").then_some(rest)?),
            [b'=', rest @ ..] => (ConstraintRole::Output, rest),
            [b'!', rest @ ..] => (ConstraintRole::Label, rest),
            _ => (ConstraintRole::Input, text),
        };
        let (indirect, text) = text.strip_prefix(b"*").map_or((false, text), |rest| (true, rest));
        let (modifiers, mut rest) =
            text.split_at(text.iter().position(|byte| !b"&%".contains(byte))?);
        let early_clobber = modifiers.contains(&b'&');
        let repeated = !matches!(modifiers, [] | [_] | b"&%" | b"%&");
        if repeated || early_clobber && role != ConstraintRole::Output || b"#*".contains(&rest[0]) {
            return None;
        }
        let mut codes = Vec::new();
        while let Some(&first) = rest.first() {
            let (skipped, len) = match first {
                b'{' => (0, rest.iter().position(|&byte| byte == b'}')? + 1),
                b'0'..=b'9' => (0, rest.iter().take_while(|byte| byte.is_ascii_digit()).count()),
                b'|' => (1, 0),
                b'^' => (1, 2),
                b'@' => (2, char::from(*rest.get(1)?).to_digit(10)? as usize),
                _ => (0, 1),
            };
            codes.extend(Some(rest.get(skipped..skipped + len)?).filter(|code| !code.is_empty()));
            rest = &rest[skipped + len..];
        }
        Some(Constraint { role, indirect, early_clobber, codes })
    }

    /// The constraint whose register an input must share.
    pub fn tied_output(&self) -> Option<usize> {
        self.codes.iter().find_map(|code| str::from_utf8(code).ok()?.parse().ok())
    }

    /// Whether the call has an argument for it.
    pub fn has_argument(&self) -> bool {
        self.role == ConstraintRole::Input || self.role == ConstraintRole::Output && self.indirect
    }
}
