//! Single facts about a pipeline, for those who do not care about its whole order.

use super::Finding;
use super::shape::{Role, Step, title};
use super::trace::Trace;

const FORMS: &str = "A before B, A directly after B, A runs N times, A never runs, \
                     A runs inside B, A is computed at most N times";

pub(super) struct Rule {
    text: String,
    line: Option<usize>,
    subject: Subject,
    claim: Claim,
}

enum Claim {
    Before(Subject),
    DirectlyAfter(Subject),
    Inside(Subject),
    Runs(usize),
    ComputedAtMost(usize),
}

/// A pass, or one run of it: `GVNPass`, `InstCombinePass (2nd run)`, `sroa (last run)`.
struct Subject {
    name: String,
    /// From 1; `usize::MAX` for the last.
    run: Option<usize>,
}

impl Subject {
    fn parse(text: &str) -> Subject {
        let run = |(name, word): (_, &str)| match word {
            "first" => Some((name, Some(1))),
            "last" => Some((name, Some(usize::MAX))),
            _ => Some((name, Some(word.trim_end_matches(char::is_alphabetic).parse().ok()?))),
        };
        let numbered = text.strip_suffix(" run)").and_then(|text| text.rsplit_once(" ("));
        let (name, run) = numbered.and_then(run).unwrap_or((text, None));
        let bare = |quote| name.strip_prefix(quote)?.strip_suffix(quote);
        Subject { name: bare('"').or(bare('\'')).unwrap_or(name).into(), run }
    }

    fn is(&self, name: &str) -> bool {
        name.strip_prefix(&self.name).is_some_and(|rest| rest.is_empty() || rest.starts_with('<'))
    }

    /// The steps that it names; never none.
    fn find(&self, steps: &[Step]) -> Result<Vec<usize>, String> {
        let all: Vec<_> = (0..steps.len()).filter(|&index| self.is(&steps[index].name)).collect();
        match self.run {
            _ if all.is_empty() => Err(self.absence(steps)),
            None => Ok(all),
            Some(usize::MAX) => Ok(all[all.len() - 1..].to_vec()),
            Some(run) if (1..=all.len()).contains(&run) => Ok(vec![all[run - 1]]),
            Some(_) => Err(format!("{} runs {}", self.name, times(all.len()))),
        }
    }

    fn absence(&self, steps: &[Step]) -> String {
        let hint = self.lookalike(steps, 2).map(|name| format!("; did you mean '{name}'?"));
        format!("{} never appears in the trace{}", self.name, hint.unwrap_or_default())
    }

    fn lookalike<'a>(&self, steps: &'a [Step], typos: usize) -> Option<&'a str> {
        let plain = |name: &str| {
            name.to_lowercase().replace(['-', '_', ' '], "").trim_end_matches("pass").to_owned()
        };
        let wanted = plain(&self.name);
        let distance = |step: &Step| strsim::osa_distance(&plain(step.stem()), &wanted);
        let nearest = steps.iter().min_by_key(|step| distance(step))?;
        (distance(nearest) <= typos).then(|| nearest.stem())
    }
}

fn times(count: usize) -> String {
    if count == 1 { "once".into() } else { format!("{count} times") }
}

fn count(text: &str) -> Option<usize> {
    match text {
        "once" => Some(1),
        "twice" => Some(2),
        _ => text.strip_suffix(" times").or(text.strip_suffix(" time"))?.parse().ok(),
    }
}

impl Rule {
    pub(super) fn parse(text: &str, line: Option<usize>) -> Result<Rule, String> {
        type Form = (&'static str, fn(&str) -> Option<Claim>);
        let forms: [Form; 6] = [
            (" never runs", |rest| rest.is_empty().then_some(Claim::Runs(0))),
            (" computed at most ", |rest| count(rest).map(Claim::ComputedAtMost)),
            (" directly after ", |rest| Some(Claim::DirectlyAfter(Subject::parse(rest)))),
            (" inside ", |rest| Some(Claim::Inside(Subject::parse(rest)))),
            (" before ", |rest| Some(Claim::Before(Subject::parse(rest)))),
            (" runs ", |rest| count(rest).map(Claim::Runs)),
        ];
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let is_unquoted = |at: &usize| text[..*at].matches('"').count().is_multiple_of(2);
        let read = |(words, claim): Form| {
            let at = text.match_indices(words).map(|(at, _)| at).find(is_unquoted)?;
            let subject = text[..at].trim_end_matches(" runs").trim_end_matches(" is");
            Some((Subject::parse(subject), claim(&text[at + words.len()..])?))
        };
        let (subject, claim) = (forms.into_iter().find_map(read))
            .ok_or(format!("'{text}' is no rule; the forms are: {FORMS}"))?;
        Ok(Rule { text, line, subject, claim })
    }

    pub(super) fn check(&self, trace: &Trace) -> Option<Finding> {
        let message = format!("rule '{}' does not hold: {}", self.text, self.test(trace).err()?);
        let pass = Some(self.subject.name.clone());
        Some(Finding { kind: "rule", pass, line: self.line, message })
    }

    fn test(&self, trace: &Trace) -> Result<(), String> {
        let (steps, subject) = (&trace.steps(true), &self.subject);
        let name = &subject.name;
        let demand = |holds: bool, otherwise: String| holds.then_some(()).ok_or(otherwise);
        match &self.claim {
            Claim::Runs(0) => match (subject.find(steps), subject.lookalike(steps, 0)) {
                (Ok(runs), _) => Err(format!("it runs {}", times(runs.len()))),
                (_, Some(other)) if other != name => Err(format!("it runs, as '{other}'")),
                _ => Ok(()),
            },
            Claim::Runs(wanted) => {
                let runs = subject.find(steps)?.len();
                demand(runs == *wanted, format!("it runs {}", times(runs)))
            }
            Claim::ComputedAtMost(most) => match trace.times_computed(|name| subject.is(name)) {
                0 => Err(subject.absence(steps)),
                runs => demand(runs <= *most, format!("it is computed {}", times(runs))),
            },
            Claim::Before(other) => {
                let (first, second) = (subject.find(steps)?[0], other.find(steps)?[0]);
                demand(first < second, format!("{} runs first", title(steps, second)))
            }
            Claim::Inside(other) => {
                let (runs, outers) = (subject.find(steps)?, other.find(steps)?);
                let is_inside = |run: usize, outer: usize| {
                    let is_deeper = |step: &Step| step.parents.len() > steps[outer].parents.len();
                    outer < run && steps[outer + 1..=run].iter().all(is_deeper)
                };
                let stray = runs.iter().find(|&&run| !outers.iter().any(|&o| is_inside(run, o)));
                stray.map_or(Ok(()), |&run| Err(format!("{} runs outside it", title(steps, run))))
            }
            Claim::DirectlyAfter(other) => {
                let (runs, leaders) = (subject.find(steps)?, other.find(steps)?);
                let counts = |i: &usize| steps[*i].role == Role::Pass || leaders.contains(i);
                let previous = |run: usize| (0..run).rfind(counts);
                let follows = |run: &&usize| previous(**run).is_some_and(|i| leaders.contains(&i));
                // Either pass may have more runs than the other, elsewhere.
                if runs.iter().filter(follows).count() == runs.len().min(leaders.len()) {
                    return Ok(());
                }
                let run = runs.iter().find(|run| !follows(run)).map_or(runs[0], |run| *run);
                let place = previous(run).map(|index| format!("after {}", title(steps, index)));
                Err(format!("{} runs {}", title(steps, run), place.unwrap_or("first".into())))
            }
        }
    }
}
