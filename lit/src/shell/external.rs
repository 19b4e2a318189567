//! Runs a script in `bash`, or else `sh`.

use super::job::{Job, Sink};
use super::{Finished, Setup};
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
    let script = script(commands, setup.pipefail && is_bash);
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
    let line = commands.iter().rfind(announced).and_then(Command::line);
    Ok(Finished { out, err, status: shell.status, timed_out, is_unresolved: false, line })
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

fn script(commands: &[Command], pipefail: bool) -> Vec<u8> {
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
        [QUIET.as_bytes(), b" && echo ", &shown, announce.as_bytes(), &text, b"; }"].concat()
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
