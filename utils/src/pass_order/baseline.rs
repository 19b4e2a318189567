//! The baseline's file: a few settings, rules, and then the pipeline as indented lines.

use super::rules::Rule;
use super::shape::{MAX_DEPTH, Role, Step};
use super::trace::Format;
use similar::{Algorithm, DiffTag};

const VERSION: u32 = 1;
const ANALYSIS: &str = "analysis: ";

#[derive(Default)]
pub(super) struct Baseline {
    pub text: String,
    pub format: Option<Format>,
    pub has_analyses: bool,
    pub rules: Vec<Rule>,
    /// None in a file that has only rules.
    pub pipeline: Option<Vec<Step>>,
}

fn is_comment(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with('#')
}

fn setting(line: &str) -> (&str, &str) {
    line.split_once(':').map_or(("", line), |(key, value)| (key.trim(), value.trim()))
}

impl Baseline {
    /// The error has its line.
    pub(super) fn parse(text: String) -> Result<Baseline, (usize, String)> {
        let mut baseline = Baseline::default();
        let mut open: Vec<(usize, String)> = Vec::new();
        let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
        for (line, number) in lines.filter(|(line, _)| !is_comment(line)) {
            let Some(steps) = baseline.pipeline.as_mut().filter(|_| setting(line).0 != "rule")
            else {
                baseline.set(line, number).map_err(|why| (number, why))?;
                continue;
            };
            let indent = line.replace('\t', "        ").len() - line.trim_start().len();
            open.retain(|(outer, _)| *outer < indent);
            if open.len() >= MAX_DEPTH {
                return Err((number, format!("the pipeline nests more than {MAX_DEPTH} deep")));
            }
            let (name, role) = match line.trim().strip_prefix(ANALYSIS) {
                Some(name) => (name, Role::Analysis),
                None => (line.trim(), Role::Pass),
            };
            let (name, role) = name.strip_suffix(':').map_or((name, role), |n| (n, Role::Group));
            let parents = open.iter().map(|(_, name)| name.clone()).collect();
            steps.push(Step { name: name.into(), role, parents, line: number });
            open.push((indent, name.into()));
        }
        Ok(Baseline { text, ..baseline })
    }

    fn set(&mut self, line: &str, number: usize) -> Result<(), String> {
        match setting(line) {
            ("version", value) if value == VERSION.to_string() => {}
            ("version", value) => {
                return Err(format!(
                    "this litkit reads baselines of version {VERSION}, not {value}"
                ));
            }
            ("trace", value) => {
                let format = Format::ALL.into_iter().find(|format| format.flag() == value);
                self.format = Some(format.ok_or(format!("'{value}' is no kind of trace"))?);
            }
            ("analyses", value @ ("yes" | "no")) => self.has_analyses = value == "yes",
            ("rule", value) => self.rules.push(Rule::parse(value, Some(number))?),
            ("pipeline", "") => self.pipeline = Some(Vec::new()),
            _ => {
                let known = "'version: 1', 'trace: FLAG', 'analyses: yes', 'rule: RULE'";
                return Err(format!("expected {known} or 'pipeline:', not '{}'", line.trim()));
            }
        }
        Ok(())
    }

    pub(super) fn steps(&self, has_analyses: bool) -> Option<Vec<Step>> {
        let mut steps = self.pipeline.clone()?;
        steps.retain(|step| has_analyses || step.role != Role::Analysis);
        let has_child = |index: usize| {
            let inside = |step: &&Step| step.parents.len() > steps[index].parents.len();
            steps[index + 1..].iter().take_while(inside).any(|step| step.role != Role::Group)
        };
        let kept = (0..steps.len()).filter(|&i| steps[i].role != Role::Group || has_child(i));
        Some(kept.map(|index| steps[index].clone()).collect())
    }

    /// The file with another pipeline. A comment or rule stays above the pass that it was above.
    pub(super) fn updated(&self, format: Format, has_analyses: bool, steps: &[Step]) -> String {
        let old: Vec<_> = self.text.trim_start_matches('\u{feff}').lines().collect();
        let start = old.iter().position(|line| setting(line) == ("pipeline", ""));
        let (head, body) = start.map_or((&old[..], &[][..]), |at| (&old[..at], &old[at + 1..]));
        let is_setting = |line: &&str| ["version", "trace", "analyses"].contains(&setting(line).0);
        let first = head.iter().position(is_setting).unwrap_or(head.len());
        let mut lines: Vec<String> = head[..first].iter().map(|&line| line.into()).collect();
        if head.is_empty() {
            lines.push(
                "# The order of passes, for `litkit pass-order`; --update rewrites it.".into(),
            );
        }
        lines.extend([format!("version: {VERSION}"), format!("trace: {}", format.flag())]);
        lines.extend(has_analyses.then(|| "analyses: yes".into()));
        lines.extend(head[first..].iter().filter(|line| !is_setting(line)).map(|&l| l.into()));
        lines.push("pipeline:".into());

        let written: Vec<_> = steps.iter().map(line).collect();
        let new: Vec<_> = written.iter().map(String::as_str).collect();
        let is_own = |line: &&&str| is_comment(line) || setting(line).0 == "rule";
        for edit in similar::capture_diff_slices(Algorithm::Myers, body, &new) {
            if edit.tag() != DiffTag::Equal {
                lines.extend(body[edit.old_range()].iter().filter(is_own).map(|&l| l.into()));
            }
            lines.extend_from_slice(&written[edit.new_range()]);
        }
        let ending = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        lines.join(ending) + ending
    }
}

fn line(step: &Step) -> String {
    let indent = "  ".repeat(step.parents.len() + 1);
    match step.role {
        Role::Pass => format!("{indent}{}", step.name),
        Role::Analysis => format!("{indent}{ANALYSIS}{}", step.name),
        Role::Group => format!("{indent}{}:", step.name),
    }
}
