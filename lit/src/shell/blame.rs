//! Which command made a script fail, what it said, and how to see that again.

use super::parse::{Line, Simple, Word};
use super::transcript::Executed;
use crate::process::Environment;
use crate::text::{as_path, bytes_of, owned_bytes, shell_quote};
use bstr::{BString, ByteSlice, ByteVec};
use litkit_tool::signal_name;
use std::path::Path;

#[derive(Default)]
pub(crate) struct Blame {
    /// Such as "opt crashed: Segmentation fault (SIGSEGV, signal 11)".
    pub headline: String,
    pub command: BString,
    pub output: BString,
    pub is_crash: bool,
    /// Of the RUN line.
    pub line: Option<u32>,
    /// Whether a later command of its pipeline would hide its exit status.
    pub is_piped: bool,
    /// A line for the user's shell.
    pub rerun: BString,
}

/// A reader that stops early is the usual cause of `SIGPIPE`, and that is no crash.
pub(super) fn is_crash(status: i32) -> bool {
    status < 0 && status != -libc::SIGPIPE
}

/// The signal behind an exit status, if it is one by which a shell reports a crash.
pub(super) fn relayed_signal(status: i32) -> Option<i32> {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGSEGV, SIGTRAP};
    [SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGSEGV]
        .into_iter()
        .find(|s| 128 + s == status)
}

pub(super) fn headline(program: &[u8], status: i32) -> String {
    let name = as_path(program).file_name().unwrap_or_default().display();
    let Some(signal) = (status < 0).then_some(-status).or(relayed_signal(status)) else {
        return match status {
            0 => format!("{name} was expected to fail, but succeeded"),
            _ => format!("{name} failed with exit status {status}"),
        };
    };
    let symbol = signal_hook::low_level::signal_name(signal).map(|symbol| format!("{symbol}, "));
    format!(
        "{name} crashed: {} ({}signal {signal})",
        signal_name(signal),
        symbol.unwrap_or_default()
    )
}

impl Blame {
    /// `statuses` are those before any `not`. A crash counts even where the pipeline passes.
    pub(super) fn of(
        commands: &[Simple],
        executed: &[Executed],
        statuses: &[i32],
        has_failed: bool,
    ) -> Option<Blame> {
        let failed =
            || (0..commands.len()).filter(|&index| has_failed && executed[index].status != 0);
        let has_crashed =
            |&index: &usize| is_crash(statuses[index]) || relayed_signal(statuses[index]).is_some();
        let crashed = (0..commands.len()).find(has_crashed);
        let first = failed().find(|&index| statuses[index] != -libc::SIGPIPE).or(failed().next());
        let index = crashed.or(first)?;
        let command = spell(&commands[index]);
        let outline = super::outline(&command).swap_remove(0);
        let Executed { stdout, stderr, piped, files, .. } = &executed[index];
        let mut parts: Vec<_> = executed[..index].iter().map(|earlier| &earlier.stderr).collect();
        parts.extend([if piped.is_blank() || !stderr.is_blank() { stdout } else { piped }, stderr]);
        parts.extend(files.iter().map(|(_, contents)| contents));
        let mut output = BString::default();
        for part in parts.into_iter().filter(|part| !part.is_blank()) {
            output.push_str(part.text().trim_end_with(|c| c == '\n'));
            output.push(b'\n');
        }
        let program = outline.call().first().or(outline.words.first());
        let headline = match headline(program.map_or(b"", |word| &word.text), statuses[index]) {
            _ if outline.words.iter().any(|word| word.text == "--crash") && statuses[index] > 0 => {
                format!("{} was expected to crash, but did not", outline.program().as_bstr())
            }
            headline => headline,
        };
        let (is_crash, is_piped) = (crashed.is_some(), index + 1 < commands.len());
        Some(Blame { headline, command, output, is_crash, is_piped, ..Blame::default() })
    }
}

/// A command as any shell would read it.
fn spell(command: &Simple) -> BString {
    let word = |word: &Word| match (&word.glob, super::split_file_read(&word.text)) {
        (Some(glob), _) => {
            let quote = |part: &[u8]| if part.is_empty() { "".into() } else { shell_quote(part) };
            let is_wild = |byte: &u8| b"*?".contains(byte) && !glob.contains(&b'\\');
            let pieces = word.text.split_inclusive(is_wild).map(|piece| match piece.split_last() {
                Some((last, plain)) if is_wild(last) => {
                    [&quote(plain)[..], &[*last]].concat().into()
                }
                _ => quote(piece),
            });
            bstr::concat(pieces).into()
        }
        (_, Some((before, name, after))) => {
            let file = [b"\"$(cat ", &shell_quote(name)[..], b")\""].concat();
            bstr::concat([shell_quote(before), file.into(), shell_quote(after)]).into()
        }
        _ if word.text == "!" => word.text.clone(),
        _ => shell_quote(&word.text),
    };
    let mut text = BString::from(bstr::join(" ", command.words.iter().map(word)));
    for redirect in &command.redirects {
        let number = redirect.descriptor.map(|number| number.to_string()).unwrap_or_default();
        let target = word(&redirect.target);
        text.push_str(match (redirect.descriptor, redirect.operator) {
            (None, ">&" | "&>") => [b" > ", &target[..], b" 2>&1"].concat(),
            (_, ">&") => [format!(" {number}>&").as_bytes(), &target].concat(),
            (_, operator) => [format!(" {number}{operator} ").as_bytes(), &target].concat(),
        });
    }
    text
}

pub(super) fn spell_line(line: &Line) -> BString {
    let mut text = BString::default();
    for (index, pipeline) in line.pipelines.iter().enumerate() {
        if index > 0 {
            text.push_str(format!(" {} ", pipeline.after));
        }
        text.push_str(bstr::join(" | ", pipeline.commands.iter().map(spell)));
    }
    text
}

/// One line that runs `text` as the test did, and leaves the user's shell as it was.
pub(super) fn rerun(cwd: &Path, environment: &Environment, text: &[u8], pipefail: bool) -> BString {
    let setting = |(name, value): (&BString, &BString)| {
        let own = std::env::var_os(as_path(name)).map(owned_bytes).unwrap_or_default();
        // The run's own temporary folder is gone by then.
        let is_fleeting = [
            "TMPDIR",
            "TMP",
            "TEMP",
            "TEMPDIR",
            "LIT_CURRENT_TESTCASE",
            "LLVM_DISABLE_CRASH_REPORT",
        ];
        if *value == own && !own.is_empty() || is_fleeting.iter().any(|other| name == other) {
            return None;
        }
        let value = match value
            .strip_suffix(&own[..])
            .filter(|front| name == "PATH" && front.ends_with(b":"))
        {
            Some(front) => [&shell_quote(front)[..], b"\"$PATH\""].concat(),
            None => shell_quote(value).into(),
        };
        Some([b" ", &shell_quote(name)[..], b"=", &value].concat())
    };
    let mut line = BString::from([b"(cd ", &shell_quote(bytes_of(cwd))[..]].concat());
    let settings = bstr::concat(environment.iter().filter_map(setting));
    if !settings.is_empty() {
        line.push_str([b" && export", &settings[..]].concat());
    }
    line.push_str(if pipefail { " && set -o pipefail && " } else { " && " });
    line.push_str([text, b")"].concat());
    line
}
