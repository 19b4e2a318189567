//! The runner's stages, as `lit.TestRunner` and `lit.BooleanExpression` call them.

use super::channel::{decode, encode};
use crate::config::Config;
use crate::expression::{self, Features};
use crate::script::directives::{Keywords, Kind};
use crate::script::paths::{self, Paths};
use crate::script::substitute::{Substituter, Substitution};
use crate::script::{Command, Conditions, Marks, Step};
use crate::session::Session;
use crate::shell::{self, Finished, Setup};
use crate::shtest::{self, Execution};
use crate::temporaries::Refusal;
use crate::text::as_path;
use bstr::BString;
use serde::Deserialize;

#[derive(Deserialize)]
struct Script {
    commands: Vec<Command>,
    config: Config,
    name: String,
    paths: Paths,
    cwd: BString,
    external: bool,
    is_raw: bool,
}

impl Script {
    fn execution<'a>(&'a self, session: &'a Session) -> Execution<'a> {
        let Script { config, name, paths, cwd, external, is_raw, .. } = self;
        Execution {
            session,
            config,
            name,
            paths,
            cwd: as_path(cwd),
            external: *external,
            is_raw: *is_raw,
            explains: false,
        }
    }
}

pub(super) struct Callbacks<'a> {
    session: &'a Session,
    /// The temporary files of the test that is being run.
    claim: Option<std::fs::File>,
    /// How long Python may take, and when that is over.
    seconds: f64,
    pub watch: crate::stop::Watch<'a>,
}

impl<'a> Callbacks<'a> {
    pub(super) fn new(session: &'a Session, seconds: f64) -> Self {
        Callbacks { session, claim: None, seconds, watch: session.stop.watch(seconds) }
    }

    pub(super) fn answer(&mut self, name: &str, json: &[u8]) -> Result<Vec<u8>, String> {
        let session = self.session;
        Ok(match name {
            "evaluate" => {
                let (text, features): (String, Features) = decode(json)?;
                encode(&expression::evaluate(&text, &features)?)
            }
            "operands" => {
                encode(&expression::operands(&decode::<(String,)>(json)?.0).collect::<Vec<_>>())
            }
            "scan" => {
                let (path, names): (BString, Vec<String>) = decode(json)?;
                let source = shtest::read_source(as_path(&path)).map_err(|error| error.message)?;
                let keywords =
                    Keywords::new(names.into_iter().map(|name| (name, Kind::Custom)).collect());
                let lines = keywords
                    .scan(&source)
                    .map(|l| (l.number, keywords.name(l.keyword), BString::from(l.text)));
                encode(&lines.collect::<Vec<_>>())
            }
            "parse" => {
                let (path, more, needs_command): (BString, _, bool) = decode(json)?;
                let keywords = Keywords::with(more);
                let items = shtest::read_source(as_path(&path))
                    .and_then(|text| keywords.read(&text, needs_command));
                let items = items.map_err(|error| error.message)?;
                encode(
                    &items
                        .iter()
                        .map(|(keyword, item)| (keywords.name(*keyword), item))
                        .collect::<Vec<_>>(),
                )
            }
            "refusal" => {
                let (conditions, marks, config): (Conditions, Marks, Config) = decode(json)?;
                encode(&conditions.refusal(marks, &config)?)
            }
            "builtins" => {
                let (paths,): (Paths,) = decode(json)?;
                let all = paths::builtins()
                    .into_iter()
                    .map(|(name, builtin)| (name, builtin.value(&paths)));
                encode(&all.collect::<Vec<_>>())
            }
            "substitute" => {
                let (steps, given, features, limit): (Vec<Step>, Vec<Substitution>, Features, _) =
                    decode(json)?;
                encode(
                    &Substituter::new(&given, &features, limit)
                        .commands(&steps)
                        .map_err(|error| error.message)?,
                )
            }
            "claim" => {
                let (script, attempts): (Script, u32) = decode(json)?;
                let is_first = self.claim.take().is_none();
                self.claim =
                    script.execution(session).claim(&script.commands).map_err(|refusal| {
                        match refusal {
                            Refusal::Problem(message) => message,
                            Refusal::Expired => "the run was stopped".into(),
                        }
                    })?;
                // Each attempt has the whole timeout, and the wait for another run is no part of it.
                if is_first {
                    self.watch = session.stop.watch(self.seconds * f64::from(attempts));
                }
                encode(&())
            }
            "kill" => {
                let pid = rustix::process::Pid::from_raw(decode::<(i32,)>(json)?.0.max(0));
                crate::process::kill_descendants(pid.ok_or("that is no process")?);
                encode(&())
            }
            "run" => {
                let (script,): (Script,) = decode(json)?;
                let timeout = session.timeout(&script.config);
                encode(&(
                    script.execution(session).run(&script.commands, session.stop.watch(timeout)),
                    timeout,
                ))
            }
            "program" => {
                let (text, cwd, environment, seconds): (BString, BString, _, f64) = decode(json)?;
                let setup = Setup {
                    tools: &session.tools,
                    watch: session.stop.watch(seconds),
                    cwd: as_path(&cwd).to_owned(),
                    environment,
                    pipefail: true,
                    output_limit: session
                        .settings()
                        .output_limit
                        .unwrap_or(shtest::WHOLE_OUTPUT_LIMIT),
                    has_timeout: seconds > 0.0,
                    is_raw: true,
                    style: shell::Style::default(),
                };
                encode(&shell::run(&[Command { label: None, text }], setup))
            }
            "judge" => {
                let (finished, config, source): (Finished, Config, BString) = decode(json)?;
                encode(&shtest::judge(finished, session.timeout(&config), &source))
            }
            _ => return Err(format!("the runner has no function '{name}'")),
        })
    }
}
