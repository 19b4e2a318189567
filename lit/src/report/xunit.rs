//! The xUnit report.

use super::{Contents, Record};
use crate::outcome::{EXCLUDED, Outcome, SKIPPED, UNSUPPORTED};
use bstr::ByteSlice;
use std::io::{self, Write};

pub(super) fn write(contents: &Contents, file: &mut dyn Write) -> io::Result<()> {
    writeln!(file, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>")?;
    writeln!(file, "<testsuites time=\"{:.2}\">", contents.results.elapsed)?;
    let mut records = contents.records.clone();
    records.sort_by_key(|record| (&record.test.suite.name, record.test.suite.config));
    for suite in records.chunk_by(|a, b| a.test.suite.config == b.test.suite.config) {
        let name = suite[0].test.suite.name.replace('.', "-");
        let outcomes = || suite.iter().map(|record| &record.outcome);
        writeln!(
            file,
            "<testsuite name={} tests=\"{}\" failures=\"{}\" skipped=\"{}\" time=\"{:.2}\">",
            attribute(&name),
            suite.len(),
            outcomes().filter(|outcome| outcome.code.is_failure).count(),
            outcomes().filter_map(reason_to_skip).count(),
            outcomes().filter_map(|outcome| outcome.elapsed).fold(0.0, |sum, time| sum + time),
        )?;
        suite.iter().try_for_each(|record| write_test(record, &name, file))?;
        writeln!(file, "</testsuite>")?;
    }
    writeln!(file, "</testsuites>")
}

fn write_test(
    Record { test, outcome }: &Record,
    suite: &str,
    file: &mut dyn Write,
) -> io::Result<()> {
    let path = crate::text::one_line(&test.path);
    let (folder, name) = path.rsplit_once('/').unwrap_or((suite, &path));
    let (class, name) =
        (attribute(&format!("{suite}.{}", folder.replace('.', "_"))), attribute(name));
    write!(
        file,
        "<testcase classname={class} name={name} time=\"{:.2}\"",
        outcome.elapsed.unwrap_or(0.0)
    )?;
    if outcome.code.is_failure {
        let output = legal(&outcome.output.to_str_lossy()).replace("]]>", "]]]]><![CDATA[>");
        writeln!(file, ">\n  <failure><![CDATA[{output}]]></failure>\n</testcase>")
    } else if let Some(reason) = reason_to_skip(outcome) {
        writeln!(file, ">\n  <skipped message={}/>\n</testcase>", attribute(&reason))
    } else {
        writeln!(file, "/>")
    }
}

fn reason_to_skip(outcome: &Outcome) -> Option<String> {
    Some(match &outcome.missing {
        _ if outcome.code == EXCLUDED => "Test not selected (--filter, --max-tests)".into(),
        _ if outcome.code == SKIPPED => "User interrupt".into(),
        _ if outcome.code != UNSUPPORTED => return None,
        Some(features) => format!("Missing required feature(s): {features}"),
        None => "Unsupported configuration".into(),
    })
}

/// Without the characters that XML 1.0 cannot hold, even escaped.
fn legal(text: &str) -> String {
    text.replace(|c| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}'), "")
}

fn attribute(text: &str) -> String {
    let text = legal(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("\"{}\"", text.replace('"', "&quot;"))
}
