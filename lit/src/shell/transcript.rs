//! The log of a script's commands, in lit's format.

use super::capture::Capture;
use super::parse::Word;
use crate::text::shell_quote;
use bstr::{BString, ByteSlice, ByteVec};
use std::path::PathBuf;

const RESET: &str = "\x1b[0m";
const BOX_WIDTH: usize = 30;

/// What one command did.
pub(super) struct Executed {
    pub stdout: Capture,
    pub stderr: Capture,
    /// A copy of what it sent down a pipe, if that was at hand or had its errors too.
    pub piped: Capture,
    /// Minus the signal's number, for a command that one ended.
    pub status: i32,
    /// The files that a failed command's pipeline wrote.
    pub files: Vec<(PathBuf, Capture)>,
}

impl Executed {
    pub(super) fn new(limit: usize) -> Self {
        let (stdout, stderr) = (Capture::new(limit), Capture::new(limit));
        Executed { stdout, stderr, piped: Capture::new(limit), status: 0, files: Vec::new() }
    }
}

pub(super) struct Transcript {
    pub out: BString,
    pub err: BString,
    /// Collects the commands' own output, and says nothing about them.
    pub is_raw: bool,
    pub has_timeout: bool,
}

impl Transcript {
    pub(super) fn line(&mut self, text: impl AsRef<[u8]>) {
        if !self.is_raw {
            self.out.push_str(text);
            self.out.push(b'\n');
        }
    }

    pub(super) fn command(&mut self, words: &[Word], executed: &Executed, timed_out: bool) {
        let Executed { stdout, stderr, status, files, .. } = executed;
        if self.is_raw || words[0].text == "@echo" && *status == 0 {
            self.out.extend(stdout.text());
            self.err.extend(stderr.text());
            return;
        }
        let bangs = words.iter().take_while(|word| word.text == "!").count();
        let quoted = bstr::join(" ", words[bangs..].iter().map(|word| shell_quote(&word.text)));
        self.line([b"# executed command: ", "! ".repeat(bangs).as_bytes(), &quoted].concat());
        for (path, contents) in files {
            self.boxed(&format!("redirected output from '{}'", path.display()), contents);
        }
        self.boxed("command stdout", stdout);
        self.boxed("command stderr", stderr);
        if stdout.is_blank() && stderr.is_blank() && (*status != 0 || self.has_timeout) {
            self.line("# note: command had no output on stdout or stderr");
        }
        if *status != 0 {
            self.line(format!("# error: command failed with exit status: {status}"));
        }
        if timed_out {
            self.line("# error: command reached timeout: True");
        }
    }

    fn boxed(&mut self, title: &str, capture: &Capture) {
        if capture.is_blank() {
            return;
        }
        self.line(format!("# {:-<BOX_WIDTH$}", format!(".---{title}")));
        let text = capture.text().to_str_lossy().replace("\r\n", "\n");
        let mut colour = "";
        for line in text.split_terminator(is_line_break) {
            self.out.push_str("# | ");
            self.out.push_str(colour);
            self.line(line);
            colour = last_colour(line).unwrap_or(colour);
            if [RESET, "\x1b[m"].contains(&colour) {
                colour = "";
            } else if !colour.is_empty() {
                self.out.push_str(RESET);
            }
        }
        let mut footer = String::from("`---");
        if capture.is_truncated() {
            self.line("# | ...");
            let Capture { limit, total, .. } = capture;
            footer += &format!(
                "data was truncated ({limit}/{total}) (change limit with -D output_limit=N)"
            );
        }
        self.line(format!("# {footer:-<BOX_WIDTH$}"));
    }
}

fn is_line_break(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn last_colour(line: &str) -> Option<&str> {
    line.rmatch_indices("\x1b[").find_map(|(start, _)| {
        let end = start + 2 + line[start + 2..].find(|c| !matches!(c, '0'..='9' | ';' | ':'))?;
        line[end..].starts_with('m').then(|| &line[start..=end])
    })
}
