//! Reading from a YAML file of remarks what was inlined, unrolled and vectorised where.

use saphyr_parser::{Event, Parser};
use std::collections::BTreeMap;

/// What became of the code at one place.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Outcome {
    /// Of inlining, unrolling and vectorising.
    pub stages: [Stage; 3],
    pub is_scalable: bool,
    pub width: u64,
    pub interleaving: u64,
    pub unrolling: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    #[default]
    Untried,
    Tried,
    Done,
}

impl Outcome {
    pub(crate) fn is_done(&self, mark: usize) -> bool {
        self.stages[mark] == Stage::Done
    }
}

/// By column.
pub(crate) type Columns = BTreeMap<usize, Outcome>;

/// The outcomes in one source file, by line and then by function.
#[derive(Default)]
pub struct FileOutcomes(pub(crate) BTreeMap<usize, BTreeMap<String, Columns>>);

/// Why a file is not one of remarks.
pub struct Damage {
    pub line: usize,
    pub cause: String,
}

/// The scalars of one remark, each under the keys that lead to it, joined by dots.
#[derive(Default)]
struct Document {
    kind: String,
    fields: Vec<(String, String)>,
}

/// The outcomes for each source file, by its name.
pub fn read_outcomes(yaml: &str) -> Result<BTreeMap<String, FileOutcomes>, Damage> {
    let (mut files, mut document) = (BTreeMap::new(), Document::default());
    // For each open collection: whether it is a mapping, and the key that awaits its value.
    let mut path: Vec<(bool, Option<String>)> = Vec::new();
    let mut start = 1;
    for event in Parser::new_from_str(yaml) {
        let (event, span) = event
            .map_err(|error| Damage { line: error.marker().line(), cause: error.info().into() })?;
        let damage = |line, cause: &str| Damage { line, cause: cause.into() };
        let mut is_value_complete = false;
        match event {
            Event::MappingStart(_, tag, ..) => {
                if path.is_empty() {
                    (start, document.kind) =
                        (span.start.line(), tag.map_or(String::new(), |tag| tag.suffix.clone()));
                }
                path.push((true, None));
            }
            Event::SequenceStart(..) | Event::Scalar(..) if path.is_empty() => {
                return Err(damage(span.start.line(), "document root is not of mapping type"));
            }
            Event::SequenceStart(..) => path.push((false, None)),
            Event::MappingEnd | Event::SequenceEnd => is_value_complete = path.pop().is_some(),
            Event::Scalar(text, ..) => match path.last_mut() {
                Some((true, key @ None)) => *key = Some(text.into()),
                _ => {
                    let keys: Vec<_> = path.iter().filter_map(|(_, key)| key.as_deref()).collect();
                    document.fields.push((keys.join("."), text.into()));
                    is_value_complete = true;
                }
            },
            Event::DocumentEnd => {
                std::mem::take(&mut document)
                    .add_to(&mut files)
                    .map_err(|cause| damage(start, &cause))?;
            }
            _ => {}
        }
        if let Some((_, key)) = path.last_mut().filter(|_| is_value_complete) {
            *key = None;
        }
    }
    Ok(files)
}

impl Document {
    fn get(&self, key: &str) -> Option<&str> {
        self.fields.iter().find(|(other, _)| other == key).map(|(_, value)| value.as_str())
    }

    fn require(&self, key: &str) -> Result<&str, String> {
        self.get(key).ok_or_else(|| format!("the remark has no '{key}'"))
    }

    fn position(&self, key: &str) -> Result<usize, String> {
        self.require(key)?.parse().map_err(|_| format!("'{key}' is not a number"))
    }

    fn add_to(self, files: &mut BTreeMap<String, FileOutcomes>) -> Result<(), String> {
        const KINDS: &[&str] =
            &["Passed", "Missed", "Analysis", "AnalysisFPCommute", "AnalysisAliasing", "Failure"];
        if !KINDS.contains(&self.kind.as_str()) {
            return Err("expected a remark tag".into());
        }
        let (pass, _, function) =
            (self.require("Pass")?, self.require("Name")?, self.require("Function")?);
        let index =
            ["inline", "loop-unroll", "loop-vectorize"].iter().position(|&name| name == pass);
        let Some((index, file)) = index.zip(self.get("DebugLoc.File")) else { return Ok(()) };
        let (line, column) = (self.position("DebugLoc.Line")?, self.position("DebugLoc.Column")?);
        let functions = files.entry(file.into()).or_default().0.entry(line).or_default();
        let outcome = functions
            .entry(function.into())
            .or_default()
            .entry(column)
            .or_insert(Outcome { width: 1, interleaving: 1, unrolling: 1, ..Outcome::default() });
        let stage = if self.kind == "Passed" { Stage::Done } else { Stage::Tried };
        outcome.stages[index] = outcome.stages[index].max(stage);
        let count = |text: Option<&str>| text.and_then(|text| text.parse().ok()).unwrap_or(1);
        let factor = self.get("Args.VectorizationFactor");
        let scaled = factor.and_then(|factor| factor.strip_prefix("vscale x "));
        if self.kind == "Passed" && pass == "loop-unroll" {
            outcome.unrolling = count(self.get("Args.UnrollCount"));
        } else if self.kind == "Passed" && pass == "loop-vectorize" {
            (outcome.is_scalable, outcome.width) = (scaled.is_some(), count(scaled.or(factor)));
            outcome.interleaving = count(self.get("Args.InterleaveCount"));
        }
        Ok(())
    }
}
