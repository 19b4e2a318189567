//! Tells the differences between two pipelines as moves, insertions and removals.

use super::Finding;
use super::shape::{Role, Step, title};
use similar::{Algorithm, DiffOp};

pub(super) fn differences(old: &[Step], new: &[Step]) -> Vec<Finding> {
    let only = |steps: &[Step], is_wanted: &dyn Fn(&Step) -> bool| {
        steps.iter().filter(|step| is_wanted(step)).cloned().collect::<Vec<_>>()
    };
    // A pass takes its analyses and groups with it, so they are told only if no pass differs.
    let views: [&dyn Fn(&Step) -> bool; 3] =
        [&|step| step.role == Role::Pass, &|step| step.role != Role::Analysis, &|_| true];
    let findings = views.into_iter().map(|view| compare(&only(old, view), &only(new, view)));
    findings.into_iter().find(|findings| !findings.is_empty()).unwrap_or_default()
}

fn nesting(step: &Step) -> Vec<&str> {
    step.parents.iter().map(|name| name.split('<').next().unwrap_or_default()).collect()
}

/// For each old step, the new one that it has stayed as.
fn pair(old: &[Step], new: &[Step]) -> Vec<Option<usize>> {
    fn keys(steps: &[Step]) -> Vec<(&str, Vec<&str>)> {
        steps.iter().map(|step| (step.stem(), nesting(step))).collect()
    }
    let (old_keys, new_keys) = (keys(old), keys(new));
    let mut stayed = vec![None; old.len()];
    for edit in similar::capture_diff_slices(Algorithm::Myers, &old_keys, &new_keys) {
        if let DiffOp::Equal { .. } = edit {
            edit.old_range().zip(edit.new_range()).for_each(|(from, to)| stayed[from] = Some(to));
        }
    }
    // Of two neighbours that swapped, the one that now comes first is the one that moved.
    for from in 1..old.len() {
        if let (None, Some(to)) = (stayed[from - 1], stayed[from])
            && new_keys.get(to + 1) == Some(&old_keys[from - 1])
            && !stayed.contains(&Some(to + 1))
        {
            (stayed[from - 1], stayed[from]) = (Some(to + 1), None);
        }
    }
    stayed
}

fn compare(old: &[Step], new: &[Step]) -> Vec<Finding> {
    let stayed = pair(old, new);
    let mut origins = vec![None; new.len()];
    stayed
        .iter()
        .enumerate()
        .for_each(|(from, to)| to.iter().for_each(|&to| origins[to] = Some(from)));
    let mut gone: Vec<_> = (0..old.len()).filter(|&from| stayed[from].is_none()).collect();
    let mut findings = Vec::new();
    let mut add = |kind, step: &Step, line, message| {
        findings.push(Finding { kind, pass: Some(step.stem().into()), line, message });
    };
    for (to, step) in new.iter().enumerate() {
        if let Some(from) = origins[to] {
            if old[from].name != step.name {
                let message = format!("{} {}", title(new, to), parameters(&old[from], step));
                add("changed", step, Some(old[from].line), message);
            }
            continue;
        }
        let name = title(new, to);
        let previous = (0..to).rfind(|&other| origins[other].is_some());
        let next = (to..new.len()).find(|&other| origins[other].is_some());
        let here = previous.and_then(|other| origins[other]).map_or(0, |from| from + 1);
        let beside = |word, other: Option<usize>| Some(format!("{word} {}", title(new, other?)));
        let same = (0..gone.len()).filter(|&index| old[gone[index]].stem() == step.stem());
        let Some(index) = same.min_by_key(|&index| gone[index].abs_diff(here)) else {
            let place = beside("after", to.checked_sub(1)).or(beside("before", next));
            let line = old.get(here).or(old.last()).map(|step| step.line);
            let message = format!("{name} inserted {}", place.unwrap_or("at the start".into()));
            add("inserted", step, line, message + &within(step));
            continue;
        };
        let from = gone.remove(index);
        let passed = &stayed[from.min(here)..from.max(here)];
        let mut message = match passed.iter().any(Option::is_some) {
            true if from > here => beside("moved before", next),
            true => beside("moved after", previous),
            false => None,
        }
        .unwrap_or("moved".into());
        if nesting(&old[from]) != nesting(step) {
            message += &format!(" from {} to {}", place(&old[from]), place(step));
        }
        if old[from].name != step.name {
            message += &format!(", and {}", parameters(&old[from], step));
        }
        add("moved", step, Some(old[from].line), format!("{} {message}", title(old, from)));
    }
    for from in gone {
        let after =
            from.checked_sub(1).map(|other| format!("; it ran after {}", title(old, other)));
        let message = format!("{} removed{}", title(old, from), after.unwrap_or_default());
        add("removed", &old[from], Some(old[from].line), message + &within(&old[from]));
    }
    findings.sort_by_key(|finding| finding.line);
    findings
}

fn place(step: &Step) -> String {
    if step.parents.is_empty() { "the top level".into() } else { nesting(step).join(" > ") }
}

fn within(step: &Step) -> String {
    if step.parents.is_empty() { String::new() } else { format!(", in {}", place(step)) }
}

fn parameters(old: &Step, new: &Step) -> String {
    let only_in = |one: &Step, other: &Step| {
        let list = |step: &Step| {
            let all = step.name[step.stem().len()..].split(['<', '>', ';']);
            all.filter(|word| !word.is_empty()).map(String::from).collect::<Vec<_>>()
        };
        let (mut one, other) = (list(one), list(other));
        one.retain(|word| !other.contains(word));
        one.join(";")
    };
    format!("changed its parameters from <{}> to <{}>", only_in(old, new), only_in(new, old))
}
