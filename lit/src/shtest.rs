//! The life of a test that is made of RUN lines.

use crate::cli::{Failures, Level};
use crate::config::Config;
use crate::discovery::Test;
use crate::outcome::{
    FAIL, FIXED, FLAKYPASS, Outcome, PASS, SKIPPED, TIMEOUT, UNRESOLVED, UNSUPPORTED, XPASS,
};
use crate::script::paths::Paths;
use crate::script::substitute::Substituter;
use crate::script::{self, Command, Script, Step};
use crate::session::Session;
use crate::shell::{self, Finished, Setup};
use crate::stop::Watch;
use crate::temporaries::Refusal;
use crate::text::{as_path, bytes_of, os_error, owned_bytes, shell_quote};
use crate::update::expected;
use crate::{failure, files, lint, process};
use bstr::{BString, ByteSlice, ByteVec};
use std::path::Path;

const TEST_NAME_VARIABLE: &str = "LIT_CURRENT_TESTCASE";
const OUTPUT_LIMIT: usize = 10 << 10;
/// For output that is not cut for each command: an external shell's, or what Python asks for.
pub(crate) const WHOLE_OUTPUT_LIMIT: usize = 1 << 20;

/// One script's surroundings.
pub(crate) struct Execution<'a> {
    pub session: &'a Session,
    pub config: &'a Config,
    pub name: &'a str,
    pub paths: &'a Paths,
    pub cwd: &'a Path,
    pub external: bool,
    pub is_raw: bool,
    /// Find the command to blame, however failures are shown.
    pub explains: bool,
}

pub(crate) fn paths(source: &Path, exec_path: &Path) -> Paths {
    let folder = exec_path.with_file_name("Output");
    let temp_base = owned_bytes(folder.join(exec_path.file_name().unwrap_or_default()));
    Paths { source: owned_bytes(source), temp_dir: owned_bytes(folder), temp_base }
}

pub(crate) fn read_source(path: &Path) -> Result<Vec<u8>, script::Error> {
    let unreadable = |error| format!("Cannot read the test: {}", os_error(&error, path));
    files::read(path).map_err(|error| script::Error { message: unreadable(error), line: None })
}

pub(crate) fn execute(test: &Test, config: &Config, session: &Session) -> Outcome {
    if config.unsupported {
        return Outcome::new(UNSUPPORTED, "Test is unsupported");
    }
    let source = match read_source(&test.file()) {
        Ok(source) => source,
        Err(error) => return error.into(),
    };
    let mut outcome = execute_source(test, &source, config, session);
    let options = &session.options;
    if options.lint || config.lint && !options.no_lint && !options.no_execute {
        outcome = linted(outcome, test, &source, config, session);
    }
    outcome.is_shown |= outcome.code.is_failure && is_brief(config, session);
    outcome
}

pub(crate) fn linted(
    outcome: Outcome,
    test: &Test,
    source: &[u8],
    config: &Config,
    session: &Session,
) -> Outcome {
    lint::enforce(outcome, &lint::check(test, source, config, session), test, session)
}

fn is_brief(config: &Config, session: &Session) -> bool {
    session.options.failures.unwrap_or(config.failures) == Failures::Brief
}

fn execute_source(test: &Test, source: &[u8], config: &Config, session: &Session) -> Outcome {
    let file = test.file();
    let script = match Script::parse(source, config.format.preamble.is_empty()) {
        Ok(script) => script,
        Err(error) => return error.into(),
    };
    execute_script(test, &file, source, &script, config, session).unwrap_or_else(|error| {
        let place = error.line.map(|line| format!(":{line}")).unwrap_or_default();
        let (message, file) = (error.message, file.display());
        let output = format!(
            "Exception during script execution:\nValueError: {message}\nin {file}{place}\n"
        );
        Outcome::new(UNRESOLVED, output).at_line(error.line)
    })
}

fn execute_script(
    test: &Test,
    file: &Path,
    source: &[u8],
    script: &Script,
    config: &Config,
    session: &Session,
) -> Result<Outcome, script::Error> {
    let unplaced = |message| script::Error { message, line: None };
    if let Some(refusal) = script.conditions.refusal(test.marks, config).map_err(unplaced)? {
        return Ok(refusal);
    }
    let expects_failure =
        script.conditions.expects_failure(test.marks, &config.features).map_err(unplaced)?;
    let has_expectations = expects_failure && source.contains_str(failure::EXPECTATION);
    let expectations = if has_expectations { failure::expectations(source) } else { Vec::new() };
    let mut outcome = Outcome::new(PASS, "");
    if !session.options.no_execute {
        let exec_path = test.exec_path();
        let (paths, cwd) = (&paths(file, &exec_path), exec_path.parent().unwrap_or(&exec_path));
        let commands = commands(script, config, paths)?;
        let (name, external) = (&test.name, config.format.external);
        let execution = Execution {
            session,
            config,
            name,
            paths,
            cwd,
            external,
            is_raw: false,
            explains: has_expectations,
        };
        let retries = script.retries.or(config.retries).or(session.options.max_retries_per_test);
        outcome = execution.run_with_retries(&commands, retries.unwrap_or(0), !expects_failure);
    }
    if expects_failure && outcome.code == PASS {
        outcome.code = XPASS;
    } else if expects_failure && outcome.code == FAIL {
        outcome = failure::expect(outcome, &expectations);
    }
    Ok(outcome)
}

/// The script's commands, with every substitution made.
pub(crate) fn commands(
    script: &Script,
    config: &Config,
    paths: &Paths,
) -> Result<Vec<Command>, script::Error> {
    substituter(config).with_builtins(paths).commands(preamble(config).iter().chain(&script.steps))
}

pub(crate) fn preamble(config: &Config) -> Vec<Step> {
    let step = |text: &BString| {
        Step::Run(Command {
            label: Some("preamble command line".into()),
            text: [b" ", &text[..]].concat().into(),
        })
    };
    config.format.preamble.iter().map(step).collect()
}

/// Makes the config's substitutions, but not yet lit's own.
pub(crate) fn substituter(config: &Config) -> Substituter<'_> {
    let given = config.format.extra_substitutions.iter().chain(&config.substitutions);
    Substituter::new(given, &config.features, config.recursion_limit)
}

impl Execution<'_> {
    fn run_with_retries(&self, commands: &[Command], retries: u32, may_update: bool) -> Outcome {
        let _claim = match self.claim(commands) {
            Ok(claim) => claim,
            Err(Refusal::Expired) => return Outcome::new(SKIPPED, ""),
            Err(Refusal::Problem(message)) => return Outcome::new(UNRESOLVED, message),
        };
        let (timeout, max_attempts) =
            (self.session.timeout(self.config), retries.saturating_add(1));
        let options = &self.session.options;
        let copies_actual =
            may_update && options.update_tests && !options.dry_run && self.config.python.is_some();
        let (mut attempts, mut updates) = (1, Vec::new());
        loop {
            let mut finished = self.run(commands, self.session.stop.watch(timeout));
            let blame = finished.blame.take();
            let mut outcome = judge(finished, timeout, &self.paths.source);
            if outcome.code == FAIL && copies_actual {
                let update = expected::copy_actual(
                    &outcome.output,
                    self.cwd,
                    &self.paths.temp_base,
                    self.session,
                );
                updates.extend(update.map(|update| (attempts, update)));
            }
            if let Some(blame) = blame.filter(|_| outcome.code == FAIL) {
                self.explain(&mut outcome, &blame);
            }
            if outcome.code != FAIL || attempts == max_attempts {
                let retried = if updates.is_empty() { FLAKYPASS } else { FIXED };
                let code =
                    if outcome.code == PASS && attempts > 1 { retried } else { outcome.code };
                return Outcome { code, attempts, max_attempts, updates, ..outcome };
            }
            attempts += 1;
        }
    }

    fn explain(&self, outcome: &mut Outcome, blame: &shell::Blame) {
        let Execution { session, config, paths, .. } = *self;
        outcome.evidence = Some([blame.headline.as_bytes(), b"\n", &blame.output].concat().into());
        if is_brief(config, session) {
            let place =
                format!("{}:{}", session.shown(as_path(&paths.source)), blame.line.unwrap_or(1));
            let brief = failure::brief(blame, &place);
            let shows_all = session.options.test_output == Level::All;
            outcome.output =
                [if shows_all { &outcome.output[..] } else { b"" }, &brief].concat().into();
            outcome.line = failed_check(&blame.output, &paths.source).or(blame.line);
        }
    }

    pub(crate) fn claim(&self, commands: &[Command]) -> Result<Option<std::fs::File>, Refusal> {
        let is_nested =
            std::env::var_os(TEST_NAME_VARIABLE).is_some_and(|outer| outer == self.name);
        let source_folder = bytes_of(as_path(&self.paths.source).parent().unwrap_or(self.cwd));
        let names_folder = |command: &Command| {
            command.text.contains_str(&self.paths.temp_dir)
                || command.text.replace(source_folder, "").contains_str("Output")
        };
        // A test that leaves the folder alone needs no turn with it, and runs in a read-only tree.
        if !self.external && !commands.iter().any(names_folder) {
            let made = std::fs::create_dir(as_path(&self.paths.temp_dir));
            if !made.is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound) {
                return Ok(None);
            }
        }
        self.session
            .temporaries
            .claim(self.paths, is_nested, self.session.stop.watch(0.0))
            .map(Some)
    }

    /// One attempt.
    pub(crate) fn run(&self, commands: &[Command], watch: Watch) -> Finished {
        let Execution { session, config, .. } = *self;
        let is_covered = config.per_test_coverage || session.settings().per_test_coverage;
        let covered = is_covered.then(|| self.with_coverage(commands));
        let commands = covered.as_deref().unwrap_or(commands);
        let mut environment = config.environment.clone();
        environment.extend(session.scratch_variables());
        environment.insert(TEST_NAME_VARIABLE.into(), self.name.into());
        let usual_limit = if self.external { WHOLE_OUTPUT_LIMIT } else { OUTPUT_LIMIT };
        let output_limit = session.settings().output_limit.unwrap_or(usual_limit);
        let diffs = is_brief(config, session) && !self.is_raw;
        let setup = Setup {
            tools: &session.tools,
            watch,
            cwd: self.cwd.to_owned(),
            environment,
            pipefail: config.pipefail,
            output_limit: if self.is_raw {
                output_limit.max(4 * WHOLE_OUTPUT_LIMIT)
            } else {
                output_limit
            },
            has_timeout: session.timeout(config) > 0.0,
            is_raw: self.is_raw,
            style: shell::Style { explains: diffs || self.explains, diffs },
        };
        let finished = if self.external {
            let script = [&self.paths.temp_base[..], b".script"].concat();
            shell::external::run(commands, setup, &self.launcher(), as_path(&script))
                .unwrap_or_else(|why| Finished {
                    err: (why + "\n").into(),
                    status: 127,
                    is_unresolved: true,
                    ..Finished::default()
                })
        } else {
            shell::run(commands, setup)
        };
        if finished.timed_out {
            let name = format!("{TEST_NAME_VARIABLE}={}", self.name).into();
            session.kill_strays(Some(name));
        }
        finished
    }

    fn launcher(&self) -> Vec<BString> {
        let options = &self.session.options;
        let folders =
            options.path.iter().map(owned_bytes).chain(["/bin".into(), process::own_search_path()]);
        let bash = process::which(b"bash", &bstr::join(":", folders));
        let shell = bash.map_or("/bin/sh".into(), |(path, _)| owned_bytes(path));
        options.valgrind_command().into_iter().map(BString::from).chain([shell]).collect()
    }

    fn with_coverage(&self, commands: &[Command]) -> Vec<Command> {
        let test = self.name.rsplit(" :: ").next().unwrap_or_default().replace('/', "_");
        let cover = |(index, command): (usize, &Command)| {
            let profile = shell_quote(format!("{test}-%p-%m{index}.profraw").as_bytes());
            let separator = if command.text.trim_ascii().is_empty() { "" } else { "; " };
            let text =
                [b"export LLVM_PROFILE_FILE=", &profile[..], separator.as_bytes(), &command.text];
            Command { label: command.label.clone(), text: text.concat().into() }
        };
        commands.iter().enumerate().map(cover).collect()
    }
}

/// The verdict on one attempt, and its log.
pub(crate) fn judge(finished: Finished, timeout: f64, source: &[u8]) -> Outcome {
    let code = match finished {
        Finished { is_unresolved: true, .. } => UNRESOLVED,
        Finished { timed_out: true, .. } => TIMEOUT,
        Finished { status: 0, .. } => PASS,
        _ => FAIL,
    };
    let mut output = BString::from(format!("Exit Code: {}\n", finished.status));
    if finished.timed_out {
        output.push_str(format!("Timeout: Reached timeout of {timeout} seconds\n"));
    }
    output.push(b'\n');
    for (stream, text) in [("stdout", &finished.out), ("stderr", &finished.err)] {
        if !text.is_empty() {
            output.push_str(format!("Command Output ({stream}):\n--\n"));
            output.push_str(text);
            output.push_str("\n--\n");
        }
    }
    let line = (code == FAIL).then(|| failed_check(&output, source)).flatten().or(finished.line);
    Outcome::new(code, output).at_line(line)
}

/// The line of the test that the last command's first error names, as FileCheck's do.
fn failed_check(output: &[u8], source: &[u8]) -> Option<u32> {
    let last = output.rsplit_str("# executed command: ").next()?;
    last.lines().find_map(|line| {
        let place = line.split_once_str(": error: ")?.0.split_once_str(source)?.1;
        place.split_str(":").nth(1)?.to_str().ok()?.parse().ok()
    })
}
