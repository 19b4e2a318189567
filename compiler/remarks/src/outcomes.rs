//! Reading from a YAML file of remarks what was inlined, unrolled and vectorised where.

use crate::documents::{self, Damage, Document};
use std::collections::BTreeMap;

const PASSES: [&str; 3] = ["inline", "loop-unroll", "loop-vectorize"];
const UNROLLED: usize = 1;
const VECTORISED: usize = 2;
const ARGUMENTS: [&str; 3] = ["UnrollCount", "VectorizationFactor", "InterleaveCount"];

/// What became of the code at one place.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Outcome {
    /// Of each of `PASSES`.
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

/// The outcomes for each source file, by its name.
pub fn read_outcomes(yaml: &str) -> Result<BTreeMap<String, FileOutcomes>, Damage> {
    let mut files = BTreeMap::<_, FileOutcomes>::new();
    for found in documents::read(yaml, &ARGUMENTS, Found::of)? {
        let lines = &mut files.entry(found.file).or_default().0;
        let columns = lines.entry(found.line).or_default().entry(found.function).or_default();
        let untried = Outcome { width: 1, interleaving: 1, unrolling: 1, ..Outcome::default() };
        let (outcome, new) = (columns.entry(found.column).or_insert(untried), found.outcome);
        outcome.stages = std::array::from_fn(|mark| outcome.stages[mark].max(new.stages[mark]));
        if new.is_done(UNROLLED) {
            outcome.unrolling = new.unrolling;
        } else if new.is_done(VECTORISED) {
            *outcome = Outcome { stages: outcome.stages, unrolling: outcome.unrolling, ..new };
        }
    }
    Ok(files)
}

/// What one remark says.
struct Found {
    file: String,
    function: String,
    line: usize,
    column: usize,
    outcome: Outcome,
}

impl Found {
    fn of(remark: &Document) -> Result<Option<Found>, String> {
        const KINDS: &[&str] =
            &["Passed", "Missed", "Analysis", "AnalysisFPCommute", "AnalysisAliasing", "Failure"];
        if !KINDS.contains(&remark.kind.as_str()) {
            return Err("expected a remark tag".into());
        }
        let require = |key| remark.get(key).ok_or_else(|| format!("the remark has no '{key}'"));
        let position = |key| require(key)?.parse().map_err(|_| format!("'{key}' is not a number"));
        let (pass, _, function) = (require("Pass")?, require("Name")?, require("Function")?);
        let mark = PASSES.iter().position(|&name| name == pass);
        let Some((mark, file)) = mark.zip(remark.get("DebugLoc.File")) else { return Ok(None) };
        let count = |text: Option<&str>| text.and_then(|text| text.parse().ok()).unwrap_or(1);
        let factor = remark.get("Args.VectorizationFactor");
        let scaled = factor.and_then(|factor| factor.strip_prefix("vscale x "));
        let mut outcome = Outcome {
            stages: Default::default(),
            is_scalable: scaled.is_some(),
            width: count(scaled.or(factor)),
            interleaving: count(remark.get("Args.InterleaveCount")),
            unrolling: count(remark.get("Args.UnrollCount")),
        };
        outcome.stages[mark] = if remark.kind == "Passed" { Stage::Done } else { Stage::Tried };
        let (line, column) = (position("DebugLoc.Line")?, position("DebugLoc.Column")?);
        Ok(Some(Found { file: file.into(), function: function.into(), line, column, outcome }))
    }
}
