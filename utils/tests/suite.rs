//! The lit suite in `test/`, as one named test for each file.

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use std::process::{Command, ExitCode};

const SUITE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../test");

/// What `litkit lit` prints, as an error unless it succeeds.
fn lit(args: &[&str]) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_litkit"));
    // Variables such as LIT_FILTER would select tests a second time.
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"LIT_") || name == "GITHUB_STEP_SUMMARY" {
            command.env_remove(name);
        }
    }
    let output = command.arg("lit").args(args).output().map_err(|error| error.to_string())?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(text) } else { Err(text) }
}

fn run(path: &str) -> Result<Completion, Failed> {
    let log = lit(&["-a", "--skip-test-time-recording", &format!("{SUITE}/{path}")])?;
    let mut from_verdict = log.lines().skip_while(|line| !line.starts_with("UNSUPPORTED: "));
    Ok(from_verdict.nth(1).map_or(Completion::Completed, Completion::ignored_with))
}

fn main() -> ExitCode {
    let listing = lit(&["--show-tests", SUITE]).unwrap_or_else(|log| panic!("{log}"));
    let paths = listing.lines().filter_map(|line| Some(line.split_once(" :: ")?.1.to_owned()));
    let trials = paths.map(|path| Trial::ignorable_test(path.clone(), move || run(&path)));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
