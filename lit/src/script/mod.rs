//! From a test's file to the commands that it runs.

mod conditional;
pub(crate) mod directives;
pub(crate) mod paths;
pub(crate) mod substitute;

use crate::config::Config;
use crate::expression::{self, Features};
use crate::outcome::{EXCLUDED, Outcome, UNRESOLVED, UNSUPPORTED};
use bstr::BString;
use directives::{Item, Keywords};
use serde::{Deserialize, Serialize};

/// A command line, and the words that name it in a transcript: `RUN: at line 3`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Command {
    pub label: Option<String>,
    pub text: BString,
}

impl Command {
    pub(crate) fn line(&self) -> Option<u32> {
        self.label.as_ref()?.rsplit_once("at line ")?.1.parse().ok()
    }
}

/// A `DEFINE:` or `REDEFINE:`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Definition {
    pub keyword: String,
    pub is_new: bool,
    pub lines: (u32, u32),
    pub name: String,
    pub value: BString,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Step {
    Run(Command),
    Define(Definition),
}

/// Why a test cannot be run.
pub(crate) struct Error {
    pub message: String,
    pub line: Option<u32>,
}

impl Error {
    fn at(line: u32, message: String) -> Self {
        Error { message, line: Some(line) }
    }
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        Outcome::new(UNRESOLVED, error.message).at_line(error.line)
    }
}

/// What a test says about itself.
#[derive(Default)]
pub(crate) struct Script {
    pub steps: Vec<Step>,
    pub conditions: Conditions,
    pub retries: Option<u32>,
}

impl Script {
    pub(crate) fn parse(source: &[u8], needs_command: bool) -> Result<Script, Error> {
        let keywords = Keywords::standard();
        let mut script = Script::default();
        for (keyword, item) in keywords.read(source, needs_command)? {
            let conditions = &mut script.conditions;
            match (keywords.name(keyword), item) {
                (_, Item::Step(step)) => script.steps.push(step),
                (_, Item::Integer(count)) => script.retries = Some(count.try_into().unwrap_or(0)),
                ("XFAIL:", Item::Word(word)) => conditions.xfails.push(word),
                ("REQUIRES:", Item::Word(word)) => conditions.requires.push(word),
                ("UNSUPPORTED:", Item::Word(word)) => conditions.unsupported.push(word),
                _ => {}
            }
        }
        Ok(script)
    }
}

/// What the command line says about one test.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Marks {
    pub xfail: bool,
    pub xfail_not: bool,
    pub exclude_xfail: bool,
    pub unsupported: bool,
    pub unsupported_not: bool,
}

#[derive(Default, Deserialize)]
pub(crate) struct Conditions {
    pub xfails: Vec<String>,
    pub requires: Vec<String>,
    pub unsupported: Vec<String>,
}

impl Conditions {
    pub(crate) fn expects_failure(
        &self,
        marks: Marks,
        features: &Features,
    ) -> Result<bool, String> {
        if marks.xfail_not {
            return Ok(false);
        }
        let always = marks.xfail || self.xfails.iter().any(|item| item == "*");
        Ok(always || !select(&self.xfails, true, features, "XFAIL")?.is_empty())
    }

    /// The outcome of a test that is not to be run under `config`.
    pub(crate) fn refusal(&self, marks: Marks, config: &Config) -> Result<Option<Outcome>, String> {
        let features = &config.features;
        if marks.exclude_xfail && self.expects_failure(marks, features)? {
            return Ok(Some(Outcome::new(EXCLUDED, "excluding XFAIL tests")));
        }
        let refuse = |why: &str, items: Vec<&str>| {
            Ok(Some(Outcome::new(UNSUPPORTED, why.to_owned() + &items.join(", "))))
        };
        let missing = select(&self.requires, false, features, "REQUIRES")?;
        if !missing.is_empty() {
            let missing = missing.join(", ");
            let why = format!("Test requires the following unavailable features: {missing}");
            return Ok(Some(Outcome {
                missing: Some(missing.into()),
                ..Outcome::new(UNSUPPORTED, why)
            }));
        }
        let mut present = select(&self.unsupported, true, features, "UNSUPPORTED")?;
        if marks.unsupported {
            present.insert(0, "lit-unsupported-marker");
        }
        if !present.is_empty() && !marks.unsupported_not {
            return refuse(
                "Test does not support the following features and/or targets: ",
                present,
            );
        }
        let limit = &config.limit_to_features;
        if !limit.is_empty()
            && select(&self.requires, false, &(features - limit), "REQUIRES")?.is_empty()
        {
            let why = "Test does not require any of the features specified in limit_to_features: ";
            return refuse(why, limit.iter().map(String::as_str).collect());
        }
        Ok(None)
    }

    pub(crate) fn used_features(&self) -> impl Iterator<Item = &str> {
        let all = self.xfails.iter().chain(&self.requires).chain(&self.unsupported);
        all.flat_map(|item| expression::operands(item))
    }
}

/// The expressions that have the value `wanted`.
fn select<'a>(
    expressions: &'a [String],
    wanted: bool,
    features: &Features,
    list: &str,
) -> Result<Vec<&'a str>, String> {
    let mut selected = Vec::new();
    for item in expressions {
        let value = expression::evaluate(item, features);
        if value.map_err(|error| format!("Error in {list} list:\n{error}"))? == wanted {
            selected.push(item.as_str());
        }
    }
    Ok(selected)
}
