//! `litkit update-checks`

use super::{Case, Goal};
use crate::Toolbox;
use crate::authoring::{self, Suites};
use crate::discovery::{Catalog, Test};
use crate::script::Marks;
use crate::session::{self, Exit, Session};
use std::ffi::OsString;

/// The lines of a failure that are shown.
const MAX_REPORT: usize = 20;

#[derive(clap::Parser)]
#[command(
    name = "update-checks",
    bin_name = "litkit update-checks",
    about = "Run tests' RUN lines, and write their checks from the output",
    after_help = "Example:\n  litkit update-checks test/loops.ll"
)]
struct Flags {
    #[command(flatten)]
    suites: Suites,
    /// Only print the changes as a diff, and exit with 1 if there are any
    #[arg(long, visible_alias = "check", alias = "diff")]
    dry_run: bool,
}

pub fn update_command() -> clap::Command {
    <Flags as clap::CommandFactory>::command()
}

pub fn update_checks(args: &[OsString], toolbox: Toolbox) -> u8 {
    let run = |Flags { suites, dry_run }| {
        session::with(suites.options(), toolbox, "update-checks", |session| {
            update_all(session, dry_run)
        })
    };
    authoring::parse(args).and_then(run).unwrap_or_else(|code| code)
}

fn update_all(session: &Session, is_dry: bool) -> Result<u8, Exit> {
    let Catalog { configs, tests, python: _python } = session.sorted_catalog(true)?;
    // Says whether the test is as it should be now.
    let update = |test: &Test| {
        let (config, name) = (&configs[test.config], session.shown(&test.file()));
        let case = Case::new(test, config, session)?;
        let conditions = case.own_script()?.conditions;
        let is_refused =
            config.unsupported || conditions.refusal(Marks::default(), config)?.is_some();
        if is_refused || conditions.expects_failure(Marks::default(), &config.features)? {
            let why = if is_refused { "unsupported here" } else { "expected to fail" };
            session.log.raw(&format!("{name}: warning: left as it is, since it is {why}"));
            return Ok(true);
        }
        let draft = (session.tools.author().update)(&case, Goal::Generate)?;
        draft.warnings.iter().for_each(|text| session.log.raw(&format!("{name}: warning: {text}")));
        if draft.changes().next().is_none() {
            return Ok(true);
        }
        draft.spares(&case, &tests, &configs)?;
        if is_dry {
            session.out.write(draft.diff(session));
        } else {
            draft.keep(&case)?;
            session.out.write(format!("Updated {name}\n"));
        }
        Ok::<_, String>(!is_dry)
    };
    let results = session.map(&tests, |test| {
        update(test).unwrap_or_else(|why| {
            let name = session.shown(&test.file());
            let lines: Vec<_> = why.trim_end().lines().take(MAX_REPORT).collect();
            session.log.raw(&format!("{name}: error: not updated: {}", lines.join("\n")));
            false
        })
    });
    Ok(if session.log.errors() > 0 { 2 } else { results.contains(&false).into() })
}
