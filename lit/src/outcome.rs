//! What became of a test.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Mutex;

#[derive(PartialEq, Eq, Debug)]
pub(crate) struct Verdict {
    pub name: &'static str,
    /// Its name in the summary.
    pub label: &'static str,
    pub is_failure: bool,
}

pub(crate) type Code = &'static Verdict;

macro_rules! codes {
    ($($name:ident $label:literal $is_failure:literal,)*) => {
        $(pub(crate) const $name: Code =
            &Verdict { name: stringify!($name), label: $label, is_failure: $is_failure };)*
        /// lit's own codes, in the order of the summary.
        pub(crate) const STANDARD: &[Code] = &[$($name),*];
    };
}

codes! {
    EXCLUDED "Excluded" false,
    SKIPPED "Skipped" false,
    UNSUPPORTED "Unsupported" false,
    PASS "Passed" false,
    FLAKYPASS "Passed With Retry" false,
    FIXED "Passed After Update" false,
    XFAIL "Expectedly Failed" false,
    UNRESOLVED "Unresolved" true,
    TIMEOUT "Timed Out" true,
    FAIL "Failed" true,
    XPASS "Unexpectedly Passed" true,
}

/// The codes that configs define, in the order of their definition.
static CUSTOM: Mutex<Vec<Code>> = Mutex::new(Vec::new());

pub(crate) fn all_codes() -> Vec<Code> {
    [STANDARD, &CUSTOM.lock().unwrap()].concat()
}

/// The code of that name, which is defined if it is new.
pub(crate) fn code_named(name: &str, label: &str, is_failure: bool) -> Code {
    let mut custom = CUSTOM.lock().unwrap();
    if let Some(code) = STANDARD.iter().chain(&*custom).find(|code| code.name == name) {
        return code;
    }
    let (name, label) = (name.to_owned().leak(), label.to_owned().leak());
    let code = Box::leak(Box::new(Verdict { name, label, is_failure }));
    custom.push(code);
    code
}

impl Serialize for Verdict {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.name, self.label, self.is_failure).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Code {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (name, label, is_failure) = <(String, String, bool)>::deserialize(deserializer)?;
        Ok(code_named(&name, &label, is_failure))
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Metric {
    pub text: String,
    pub value: serde_json::Value,
}

#[derive(Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Outcome {
    pub code: Code,
    pub output: bstr::BString,
    /// In seconds; none for a test that did not run.
    pub elapsed: Option<f64>,
    /// In seconds since 1970.
    pub start: f64,
    pub worker: u32,
    pub attempts: u32,
    pub max_attempts: u32,
    /// What an updater has said after an attempt, with that attempt's number.
    pub updates: Vec<(u32, String)>,
    /// The line of the test's file that failed.
    pub line: Option<u32>,
    /// The requirements that an unsupported test lacks.
    pub missing: Option<Box<str>>,
    pub metrics: BTreeMap<String, Metric>,
    /// Measurements within the test, by name.
    pub micro: Vec<(String, Outcome)>,
    /// The tests that this one ran as a batch, and that the summary lists in its place.
    pub parts: Option<Vec<Part>>,
    /// What the command that failed said, and how it ended.
    #[serde(skip)]
    pub evidence: Option<bstr::BString>,
    /// Its output is short, and is shown without `-v`.
    #[serde(skip)]
    pub is_shown: bool,
    /// It failed in a way that no change to its checks may hide.
    #[serde(skip)]
    pub is_beyond_repair: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Part {
    pub path: bstr::BString,
    pub outcome: Outcome,
}

impl Default for Outcome {
    fn default() -> Self {
        Outcome::new(SKIPPED, "")
    }
}

impl Outcome {
    pub(crate) fn new(code: Code, output: impl Into<bstr::BString>) -> Self {
        Outcome {
            code,
            output: output.into(),
            elapsed: None,
            start: 0.0,
            worker: 0,
            attempts: 1,
            max_attempts: 1,
            updates: Vec::new(),
            line: None,
            missing: None,
            metrics: BTreeMap::new(),
            micro: Vec::new(),
            parts: None,
            evidence: None,
            is_shown: false,
            is_beyond_repair: false,
        }
    }

    pub(crate) fn at_line(self, line: Option<u32>) -> Self {
        Outcome { line, ..self }
    }

    pub(crate) fn ran(&self) -> bool {
        self.code != EXCLUDED && self.code != SKIPPED
    }
}
