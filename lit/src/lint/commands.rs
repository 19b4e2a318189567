//! RUN lines: substitutions that do not exist, and syntax that the internal shell lacks.

use super::Subject;
use crate::authoring::Call;
use crate::config::Config;
use crate::script::paths::{self, Paths};
use crate::script::{Command, Error, Marks, Script, Step};
use crate::shell::{self, Outline, outline};
use crate::shtest;
use bstr::ByteSlice;
use litkit_tool::lint::{Finding, typos};
use std::path::Path;

/// Programs whose arguments are a language in which `%` and `$` mean something.
const INTERPRETERS: [&str; 15] = [
    "sh", "bash", "awk", "sed", "perl", "grep", "egrep", "printf", "date", "stat", "find", "time",
    "tr", "git", "xargs",
];

pub(super) fn check(
    script: &Script,
    config: &Config,
    paths: &Paths,
    cwd: &Path,
    subject: &mut Subject,
    findings: &mut Vec<Finding>,
) -> Result<(), Error> {
    let has_branches = subject.source.contains_str("%if ");
    // A Python config may define a substitution only along with the feature that a test requires.
    let is_runnable = || {
        !config.unsupported
            && matches!(script.conditions.refusal(Marks::default(), config), Ok(None))
    };
    let knows_all = !config.is_improvised && (config.python.is_none() || is_runnable());
    for assumed in
        [None, Some(true), Some(false)].into_iter().take(if has_branches { 3 } else { 1 })
    {
        let preamble = shtest::preamble(config);
        let steps = || preamble.iter().chain(&script.steps);
        let substituter = || shtest::substituter(config).assuming(assumed);
        let commands = match substituter().with_builtins(paths).commands(steps()) {
            Ok(commands) => commands,
            Err(_) if !knows_all || assumed.is_some() => {
                subject.unclear.push(subject.source.into());
                continue;
            }
            Err(error) => return Err(error),
        };
        for command in &commands {
            let line = command.line().unwrap_or(1) as usize;
            let outlines = outline(&command.text);
            if !config.format.external && !config.is_improvised {
                findings.extend(lacking(command, &outlines, subject));
            }
            for outline in outlines {
                if outline.is_file_check() {
                    let options =
                        config.environment.get(&b"FILECHECK_OPTS"[..]).cloned().unwrap_or_default();
                    let (args, cwd, is_verdict) =
                        (outline.args(), cwd.to_owned(), outline.is_verdict());
                    subject.calls.push(Call {
                        line,
                        args,
                        cwd,
                        options,
                        is_verdict,
                        ..Call::default()
                    });
                } else if may_check(&outline, paths) {
                    subject.unclear.push(command.text.clone());
                }
            }
        }
        if knows_all && (assumed.is_none() || config.python.is_none()) {
            let is_plain = |step: &&Step| matches!(step, Step::Run(run) if suspects(&run.text).next().is_none());
            if steps().all(|step| is_plain(&step)) {
                continue;
            }
            for command in substituter().keeping_marks().commands(steps())? {
                substitutions(&command, config, subject, findings);
            }
        }
    }
    Ok(())
}

/// A wrapper, a script or an unknown substitution may be a FileCheck too.
fn may_check(outline: &Outline, paths: &Paths) -> bool {
    let program = outline.program().to_ascii_lowercase();
    let names_test = || outline.words.iter().any(|word| word.text.contains_str(&paths.source));
    let says_so = |word: &&shell::Placed| {
        let last = word.text.rsplit_str("/").next().unwrap_or_default();
        word.text.contains_str("FileCheck ")
            || last.starts_with(b"FileCheck")
            || word.text.contains_str("-check-prefix")
    };
    outline.words.iter().any(|word| says_so(&word))
        || (program.contains_str("check") || program.starts_with(b"%"))
            && outline.before == "|"
            && names_test()
}

fn is_interpreter(outline: &Outline) -> bool {
    let program = outline.program();
    INTERPRETERS.iter().any(|name| program == name.as_bytes())
        || program.starts_with(b"python")
        || outline.is_file_check()
        || outline.words.iter().any(|word| word.text == "sh" || word.text == "bash")
}

fn lacking(command: &Command, outlines: &[Outline], subject: &Subject) -> Option<Finding> {
    let line = command.line().unwrap_or(1) as usize;
    let finding = |word: &[u8], cause, help: &str| {
        Finding::new("shell", subject.place(line, word), cause, help)
    };
    for outline in outlines {
        for (operator, target) in &outline.redirects {
            let (cause, help) = match (operator.as_str(), target.text.as_slice()) {
                (_, [b'(', ..]) => continue,
                (">&", b"2") | ("1>&", b"2") => {
                    ("has no >&2".into(), "put the command in sh -c '...'")
                }
                ("<" | ">" | ">>" | "2>" | "2>>" | "&>" | ">&", _) | ("2>&", b"1") => continue,
                ("<<", _) => {
                    ("has no here-documents (<<)".into(), "use split-file, or echo and a pipe")
                }
                _ => (format!("has no {operator}"), "it has <, >, >>, 2>, 2>>, 2>&1 and &>"),
            };
            return Some(finding(operator.as_bytes(), format!("the internal shell {cause}"), help));
        }
        for word in outline.all_words() {
            let Some((syntax, way_out)) = word.lacking else { continue };
            let written = &command.text[word.span.clone()];
            let is_dollar = written.contains(&b'$') || written.contains(&b'`');
            let is_passed_on =
                is_interpreter(outline) && (written.contains(&b'"') || outline.is_file_check());
            let is_meant =
                is_passed_on && outline.program() != b"printf" || written.contains_str("$ORIGIN");
            if !(is_dollar && is_meant) {
                return Some(finding(
                    written,
                    format!("the internal shell has no {syntax}"),
                    way_out,
                ));
            }
        }
    }
    let error = shell::syntax_error(&command.text)?;
    let (cause, help) =
        error.split_once("; ").unwrap_or((&error, "lit cannot run the line like this"));
    Some(finding(b"", cause.into(), help))
}

/// Each `%name` and `%{name}` that is not one of lit's own, with its offset.
fn suspects(text: &[u8]) -> impl Iterator<Item = (usize, &str)> {
    memchr::memchr_iter(b'%', text).filter_map(|at| {
        let rest = &text[at + 1..];
        let length = match rest.strip_prefix(b"{") {
            Some(inner) => {
                inner.iter().position(|b| b"} \t".contains(b)).filter(|&n| inner[n] == b'}')? + 2
            }
            None => rest.iter().take_while(|b| b.is_ascii_alphanumeric() || **b == b'_').count(),
        };
        let name = text[at..=at + length].to_str().ok()?;
        let is_builtin = match name.as_bytes() {
            [_] | [_, b'0'..=b'9', ..] | [_, b's' | b'S' | b'p' | b't' | b'T'] => true,
            [_, b's' | b'S' | b'p' | b't' | b'T', next, ..] => !next.is_ascii_alphabetic(),
            [_, b'{', ..] => {
                name.starts_with("%{readfile:") || paths::builtins().iter().any(|b| b.0 == name)
            }
            _ => name.starts_with("%basename_t"),
        };
        (!is_builtin).then_some((at, name))
    })
}

fn substitutions(
    command: &Command,
    config: &Config,
    subject: &Subject,
    findings: &mut Vec<Finding>,
) {
    let (line, outlines) = (command.line().unwrap_or(1) as usize, outline(&command.text));
    for (at, name) in suspects(&command.text) {
        let owner =
            outlines.iter().find_map(|o| Some((o, o.all_words().find(|w| w.span.contains(&at))?)));
        let Some((outline, word)) = owner else { continue };
        let before = &command.text[word.span.start..at];
        let given = config.substitutions.iter().flat_map(|s| names_in(&s.pattern.source));
        let defined =
            subject.source.lines().filter(|l| l.contains_str("DEFINE:")).flat_map(names_in);
        let own = paths::builtins().into_iter().map(|(name, _)| name).filter(|name| name.len() > 3);
        let mut near: Vec<_> =
            given.chain(defined).chain(own).map(|known| (typos(name, &known), known)).collect();
        near.retain(|(slips, known)| known != name && *slips <= (name.len() - 1) / 4);
        near.sort();
        near.dedup();
        let is_program = outline.call().first().is_some_and(|first| first.span.start == at);
        let is_text = before.contains(&b'"') || before.contains(&b'\'') || before.ends_with(b"\\");
        let is_meant = match name.as_bytes()[1] {
            _ if is_program => true,
            b'{' => !outline.program().starts_with(b"curl"),
            _ if is_text || is_interpreter(outline) && !outline.is_file_check() => {
                !near.is_empty() && name.len() > 4
            }
            // `%tout` is a common way to name a second temporary file.
            b't' | b'T' => !near.is_empty(),
            _ if outline.is_file_check() => {
                before.is_empty() && !is_pattern(outline, at) || !near.is_empty()
            }
            _ => name.len() > 2 || before.is_empty(),
        };
        if !is_meant {
            continue;
        }
        let effect = match name.as_bytes()[1] {
            b's' | b'S' | b'p' | b't' | b'T' => {
                format!("it is read as {} and '{}'", &name[..2], &name[2..])
            }
            _ => "it is passed on as it is".into(),
        };
        let help = match near.first() {
            Some((_, known)) => format!("did you mean '{known}'?"),
            None => "define it in the suite's config, or write %% for a percent sign".into(),
        };
        let offset = subject.place(line, name.as_bytes());
        let is_sure = near.len() == 1 && subject.source[offset..].starts_with(name.as_bytes());
        let fix =
            near.pop().filter(|_| is_sure).map(|(_, known)| (offset..offset + name.len(), known));
        let cause = format!("'{name}' is no substitution, so {effect}");
        findings.push(Finding::new("substitution", offset, cause, help).with_fix(fix));
    }
}

fn is_pattern(outline: &Outline, at: usize) -> bool {
    let previous = outline.words.iter().rfind(|word| word.span.end <= at);
    previous.is_some_and(|word| word.text.ends_with(b"-implicit-check-not"))
}

/// The first `%name` in a substitution's pattern or definition.
fn names_in(pattern: &[u8]) -> Option<String> {
    let plain = pattern.replace("\\b", " ").replace("\\", "");
    suspects(&plain).next().map(|(_, name)| name.into())
}
