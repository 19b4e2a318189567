//! Finds the lines of a check file that look like checks and check nothing, or something else.

mod lookalikes;
mod patterns;

use crate::Options;
use crate::parse::inspect;
use bstr::{BString, ByteSlice};
use litkit_tool::lint::Finding;

/// Who reads a check file.
pub struct Readers<'a> {
    pub calls: &'a [Options],
    /// Says whether a call that is not among them may have a prefix.
    pub is_read_elsewhere: &'a dyn Fn(&str) -> bool,
    /// Whether other tests may read the file, with any prefixes.
    pub is_shared: bool,
    /// What opens a comment in the file, if that is known.
    pub comment_sign: Option<&'a [u8]>,
}

#[derive(Default)]
pub struct Report {
    pub findings: Vec<Finding>,
    /// The prefixes that have no directive, each with its call.
    pub unused: Vec<(usize, BString)>,
    /// The offsets of the real directives, in order.
    pub directives: Vec<usize>,
}

pub fn check(text: &[u8], readers: &Readers) -> Report {
    let mut report = Report::default();
    for (call, options) in readers.calls.iter().enumerate() {
        if readers.calls[..call].contains(options) {
            continue;
        }
        let (written, prefixes) = (inspect::directives(text, options), options.checking_prefixes());
        for directive in &written {
            patterns::check(text, directive, prefixes[directive.prefix], &mut report.findings);
        }
        report.directives.extend(written.iter().map(|directive| directive.start));
        let is_used: Vec<_> =
            (0..prefixes.len()).map(|p| written.iter().any(|d| d.prefix == p)).collect();
        let unused = options.unused_prefixes(&is_used).into_iter();
        report.unused.extend(unused.map(|prefix| (call, prefix.into())));
    }
    report.directives.sort_unstable();
    lookalikes::check(text, readers, &report.directives, &mut report.findings);
    report.findings.sort_by_key(|finding| finding.offset);
    report.findings.dedup_by_key(|finding| (finding.offset, finding.rule));
    report
}

/// A directive on a line of a check file.
pub struct Line {
    /// Where the prefix starts.
    pub start: usize,
    pub pattern: std::ops::Range<usize>,
    pub prefix: BString,
    pub kind: crate::Kind,
}

/// The directives as they were written, whether or not their patterns can be used.
pub fn directives(text: &[u8], options: &Options) -> Vec<Line> {
    let prefixes = options.checking_prefixes();
    let line = |written: inspect::Written| Line {
        start: written.start,
        pattern: written.pattern,
        prefix: prefixes[written.prefix].as_bstr().into(),
        kind: written.kind,
    };
    inspect::directives(text, options).into_iter().map(line).collect()
}
