//! Runs a script in `bash`, or else `sh`.

use super::blame::{self, Blame};
use super::capture::Capture;
use super::job::{Job, Sink};
use super::{Finished, Setup, outline, spliced};
use crate::process::{self, Environment};
use crate::script::Command;
use crate::text::{as_path, bytes_of, os_error, shell_quote};
use bstr::{BString, ByteSlice, ByteVec};
use litkit_tool::Stream;
use std::path::Path;
use std::process::Stdio;

/// `launcher` is the shell, after whatever it runs under.
pub(crate) fn run(
    commands: &[Command],
    setup: Setup,
    launcher: &[BString],
    script_path: &Path,
) -> Result<Finished, String> {
    let is_bash = launcher.last().is_some_and(|shell| shell.ends_with(b"bash"));
    let copy = script_path.with_extension("piped");
    let explains = setup.style.explains && is_bash;
    let traced = |text: &[u8]| if explains { traced(text, &setup, &copy) } else { text.into() };
    let script = script(commands, setup.pipefail && is_bash, &traced);
    std::fs::write(script_path, script).map_err(|error| os_error(&error, script_path))?;
    let environment = with_builtins(&setup)?;
    let mut command = process::command(as_path(&launcher[0]), &setup.cwd, &environment);
    command.args(launcher[1..].iter().map(|arg| as_path(arg))).arg(script_path);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child =
        process::spawn(&mut command).map_err(|e| os_error(&e, as_path(&launcher[0])))?;

    let mut job = Job::new(1, setup.output_limit, setup.watch);
    job.add_flow(Vec::new(), child.stdout.take().map(Into::into), Sink::Capture(0, Stream::Stdout));
    job.add_flow(Vec::new(), child.stderr.take().map(Into::into), Sink::Capture(0, Stream::Stderr));
    job.add_child(0, child);
    let timed_out = job.finish().is_err();
    job.kill();
    job.survivors.into_iter().for_each(process::kill_group);

    let shell = &job.commands[0];
    let (out, err) = (shell.stdout.text().into(), BString::from(shell.stderr.text()));
    let announced = |command: &&Command| {
        command.label.as_ref().is_some_and(|label| err.contains_str(format!("# {label}\n")))
    };
    let last = commands.iter().rfind(announced);
    let blame = last
        .filter(|_| explains)
        .and_then(|last| explain(last, &traced(&last.text), &err, &setup, &copy));
    let line = last.and_then(Command::line);
    Ok(Finished {
        out,
        err,
        status: shell.status,
        timed_out,
        is_unresolved: false,
        line,
        blame: blame.map(Box::new),
    })
}

const STATUSES: &str = "# exit statuses:";

/// A line that keeps what [`explain`] needs: what goes into FileCheck behind `2>&1`, and how each
/// command of its last pipeline ends, if the line fails or one of them crashes.
fn traced(text: &[u8], setup: &Setup, copy: &Path) -> BString {
    let search_path = setup.environment.get(&b"PATH"[..]).map_or(&[][..], |path| path);
    let is_ours = || {
        process::which(b"FileCheck", search_path)
            .is_none_or(|(_, file)| setup.tools.is_binary(&file))
    };
    let (outlines, mut edits) = (outline(text), Vec::new());
    for (index, outline) in
        outlines.iter().enumerate().filter(|(_, o)| o.is_file_check() && o.is_verdict())
    {
        let (start, name) = (outline.words[0].span.start, &outline.call()[0]);
        if setup.style.diffs && name.text == "FileCheck" && is_ours() {
            edits.push((name.span.end..name.span.end, " --diff".into()));
        }
        if outline.before == "|"
            && outlines[index - 1].redirects.iter().any(|(sign, _)| sign == "2>&")
        {
            edits.push((
                start..start,
                [b"tee ", &shell_quote(bytes_of(copy))[..], b" | "].concat().into(),
            ));
        }
    }
    let end = format!(
        "; {{ litkit_status=$? litkit_all=\"${{PIPESTATUS[*]}}\"; set +x; }} 2>/dev/null; \
         case \"$litkit_status $litkit_all\" in [1-9]*|*13[2-79]*) echo \"{STATUSES} $litkit_all\" >&2;; esac; \
         [ $litkit_status = 0 ] || exit $litkit_status; set -x"
    );
    [&spliced(text, edits)[..], end.as_bytes()].concat().into()
}

fn explain(
    command: &Command,
    traced: &[u8],
    err: &[u8],
    setup: &Setup,
    copy: &Path,
) -> Option<Blame> {
    let (said, statuses) = err.rsplit_once_str(STATUSES)?;
    let said = said.rsplit_str(&format!("# {}\n", command.label.as_ref()?)).next()?;
    let statuses: Vec<i32> =
        statuses.lines().next()?.to_str().ok()?.split_whitespace().flat_map(str::parse).collect();
    let crashed = statuses.iter().position(|&status| blame::relayed_signal(status).is_some());
    let failed = statuses.iter().position(|&status| status != 0 && setup.pipefail);
    let index = crashed.or(failed).unwrap_or(statuses.len().checked_sub(1)?);
    let is_trace = |line: &[u8]| {
        let gutter = line.split_once_str(" | ").map(|(gutter, _)| gutter);
        line.starts_with(b"+")
            && !gutter.is_some_and(|gutter| gutter.iter().all(|b| b"+ 0123456789".contains(b)))
    };
    // bash traces each command as it starts it, so the last pipeline is the last of these lines.
    let started: Vec<_> = said.lines().filter(|line| is_trace(line)).collect();
    let is_started = |program: &[u8]| {
        started.iter().rev().take(statuses.len()).any(|line| line.contains_str(program))
    };
    let outlines = outline(traced);
    let mut pipelines = outlines.chunk_by(|_, next| next.before == "|");
    let pipeline = pipelines
        .find(|all| all.len() == statuses.len() && all.iter().all(|one| is_started(one.program())));
    let culprit = pipeline.map(|pipeline| &pipeline[index]);
    let mut output = bstr::concat(said.lines_with_terminator().filter(|line| !is_trace(line)));
    let is_copied =
        pipeline.and_then(|all| all.get(index + 1)).is_some_and(|next| next.program() == b"tee");
    if let Some(file) = is_copied.then(|| crate::files::open(copy).ok()).flatten() {
        output = Capture::of_file(&file, setup.output_limit.min(10 << 10)).text();
    }
    output.extend(output.last().filter(|&&byte| byte != b'\n').map(|_| b'\n'));
    let text = command.text.trim_ascii();
    let shown = culprit.and_then(|one| {
        Some(&traced[one.words.first()?.span.start..one.all_words().map(|w| w.span.end).max()?])
    });
    let is_piped = index + 1 < statuses.len();
    Some(Blame {
        headline: blame::headline(
            culprit.map_or(b"the line", |one| one.program()),
            statuses[index],
        ),
        command: shown.unwrap_or(text).into(),
        output: output.into(),
        is_crash: crashed.is_some(),
        line: command.line(),
        is_piped,
        rerun: blame::rerun(
            &setup.cwd,
            &setup.environment,
            &with_file_reads(text),
            setup.pipefail && is_piped,
        ),
    })
}

/// The tools that the internal shell has without a `PATH` come last on this one's.
fn with_builtins(setup: &Setup) -> Result<Environment, String> {
    let mut environment = setup.environment.clone();
    if let Some(search_path) = environment.get_mut(&b"PATH"[..]) {
        search_path.push(b':');
        search_path.push_str(bytes_of(&setup.tools.builtins_folder()?));
    }
    Ok(environment)
}

fn script(commands: &[Command], pipefail: bool, traced: &dyn Fn(&[u8]) -> BString) -> Vec<u8> {
    const QUIET: &str = "{ set +x; } 2>/dev/null";
    const LOUD: &str = "{ set -x; } 2>/dev/null";
    let steps = commands.iter().map(|Command { label, text }| {
        let text = with_file_reads(text);
        let Some(label) = label else { return text };
        let label = shell_quote(label.as_bytes());
        if text.trim_ascii().is_empty() {
            return format!(
                "{QUIET} && echo {label} has no command after substitutions >&2 && {LOUD}"
            )
            .into();
        }
        let shown = shell_quote(text.trim_ascii_start());
        let announce = format!(" \\# {label} >&2 && {LOUD} && {{ ");
        [QUIET.as_bytes(), b" && echo ", &shown, announce.as_bytes(), &traced(&text), b"; }"]
            .concat()
    });
    let start = if pipefail { "set -o pipefail;set -x;{ " } else { "set -x;{ " };
    [start.as_bytes(), &bstr::join("; } &&\n{ ", steps), b"; }\n"].concat()
}

fn with_file_reads(mut text: &[u8]) -> Vec<u8> {
    let (mut result, mut checks) = (Vec::new(), Vec::new());
    while let Some((before, name, after)) = super::split_file_read(text) {
        result.extend([before, b"$(cat ", name, b")"].concat());
        checks.extend([b" && test -e ", name].concat());
        text = after;
    }
    [&result, text, &checks].concat()
}
