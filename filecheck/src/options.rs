//! The settings of a check, named as FileCheck's flags are.

use bstr::BString;

#[derive(Clone, Default, PartialEq, Debug)]
pub struct Options {
    /// `CHECK` when empty.
    pub check_prefixes: Vec<BString>,
    /// `COM` and `RUN` when empty.
    pub comment_prefixes: Vec<BString>,
    /// Each is `NAME=TEXT` or `#FORMAT,NAME=EXPRESSION`.
    pub defines: Vec<BString>,
    pub implicit_check_not: Vec<BString>,
    pub match_full_lines: bool,
    pub strict_whitespace: bool,
    pub ignore_case: bool,
    pub enable_var_scope: bool,
    pub allow_unused_prefixes: bool,
    pub allow_deprecated_dag_overlap: bool,
    pub verbosity: Verbosity,
}

/// Which events an outcome records.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Verbosity {
    #[default]
    Failures,
    /// Also the matches that were expected.
    Matches,
    /// Also `CHECK-NOT`s that held, and discarded `CHECK-DAG` matches.
    Everything,
}

impl Options {
    pub fn checking_prefixes(&self) -> Vec<&[u8]> {
        or_default(&self.check_prefixes, &["CHECK"])
    }

    pub(crate) fn commenting_prefixes(&self) -> Vec<&[u8]> {
        or_default(&self.comment_prefixes, &["COM", "RUN"])
    }

    /// The prefixes without a directive, if that is an error.
    pub(crate) fn unused_prefixes(&self, is_used: &[bool]) -> Vec<&[u8]> {
        let is_allowed = self.allow_unused_prefixes && is_used.contains(&true)
            || self.check_prefixes.is_empty() && !self.implicit_check_not.is_empty();
        let prefixes = self.checking_prefixes().into_iter().zip(is_used);
        prefixes.filter(|(_, used)| !**used && !is_allowed).map(|(name, _)| name).collect()
    }

    /// Says what is wrong with the definitions or the prefixes, in lines that are ready to print.
    pub fn validate(&self) -> Result<(), BString> {
        let complaints: Vec<u8> =
            self.defines.iter().filter_map(malformed_define).flatten().collect();
        if !complaints.is_empty() {
            return Err(complaints.into());
        }
        let mut taken = Vec::new();
        if self.check_prefixes.is_empty() {
            taken.extend(self.checking_prefixes());
        }
        if self.comment_prefixes.is_empty() {
            taken.extend(self.commenting_prefixes());
        }
        for (kind, prefixes) in
            [("check", &self.check_prefixes), ("comment", &self.comment_prefixes)]
        {
            for prefix in prefixes {
                let rule = if prefix.is_empty() {
                    return Err(message!(
                        "error: supplied ",
                        kind,
                        " prefix must not be the empty string\n"
                    ));
                } else if !prefix.iter().copied().all(is_word_byte) {
                    "start with a letter and contain only alphanumeric characters, hyphens, and underscores"
                } else if taken.contains(&&prefix[..]) {
                    "be unique among check and comment prefixes"
                } else {
                    taken.push(prefix);
                    continue;
                };
                return Err(message!(
                    "error: supplied ",
                    kind,
                    " prefix must ",
                    rule,
                    ": '",
                    prefix,
                    "'\n"
                ));
            }
        }
        Ok(())
    }
}

/// Whether a byte can be part of a prefix.
pub(crate) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_'
}

fn or_default<'a>(given: &'a [BString], default: &[&'static str]) -> Vec<&'a [u8]> {
    match given {
        [] => default.iter().map(|prefix| prefix.as_bytes()).collect(),
        _ => given.iter().map(|prefix| &prefix[..]).collect(),
    }
}

fn malformed_define(define: &BString) -> Option<Vec<u8>> {
    let missing = match define.iter().position(|&byte| byte == b'=') {
        None => "equal sign",
        Some(0) => "variable name",
        Some(_) => return None,
    };
    Some(message!("Missing ", missing, " in command-line definition '-D", define, "'\n").into())
}
