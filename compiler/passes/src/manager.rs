//! Runs a list of passes on a unit, for any level, and tells the observers.

use crate::pass::{Role, Run};
use crate::{Level, Preserved, Unit};
use smallvec::SmallVec;

/// A pass in a pipeline.
pub(crate) struct Step<L: Level> {
    pub label: Label,
    pub run: Run<L>,
}

pub(crate) struct Label {
    /// As a pipeline has it, with its parameters and inner passes.
    pub text: String,
    pub class: String,
    pub role: Role,
}

impl Label {
    /// What flags call it.
    pub(crate) fn name(&self) -> &str {
        match self.text.split_once('<') {
            Some((stem, _)) if !matches!(stem, "print" | "verify" | "require" | "invalidate") => {
                stem
            }
            _ => &self.text,
        }
    }
}

impl<L: Level> Step<L> {
    pub(crate) fn new(
        text: impl Into<String>,
        class: impl Into<String>,
        role: Role,
        run: impl for<'a> Fn(&mut L::Unit<'a>) -> Preserved + Send + Sync + 'static,
    ) -> Self {
        Step { label: Label { text: text.into(), class: class.into(), role }, run: Box::new(run) }
    }

    /// One step that runs several.
    pub(crate) fn manager(steps: Vec<Step<L>>) -> Self {
        Step::new(text_of(&steps), L::MANAGER, Role::Container, move |unit| {
            Preserved::settled(run_all(&steps, unit))
        })
    }

    /// The same, but the others run only if the first has changed something.
    pub(crate) fn if_changed(steps: Vec<Step<L>>) -> Self {
        Step::new(
            format!("if-changed({})", text_of(&steps)),
            L::MANAGER,
            Role::Container,
            move |unit| {
                let changed = run_all(&steps[..1], unit);
                run_all(steps.iter().skip(1).filter(|_| changed), unit);
                Preserved::settled(changed)
            },
        )
    }

    /// Returns whether the IR has changed.
    pub(crate) fn apply(&self, unit: &mut L::Unit<'_>) -> bool {
        if unit.log().has_failed() || unit.is_gone() {
            return false;
        }
        let (label, session) = (&self.label, unit.log().session);
        let observers = || session.observers.iter();
        // Each is asked even after a refusal: a bisection counts the passes that `optnone` skips.
        if label.role == Role::Optional
            && observers().filter(|observer| !observer.allows(label, unit)).count() > 0
        {
            observers().for_each(|observer| observer.skipped(label, unit));
            return false;
        }
        let memos: SmallVec<[_; 4]> =
            observers().map(|observer| observer.before(label, unit)).collect();
        let preserved = (self.run)(unit);
        unit.invalidate(&preserved);
        for (observer, memo) in observers().zip(memos).rev() {
            if !unit.log().has_failed() {
                observer.after(label, unit, memo);
            }
        }
        unit.flush();
        preserved.means_changed()
    }
}

/// Returns whether the IR has changed.
pub(crate) fn run_all<'s, L: Level>(
    steps: impl IntoIterator<Item = &'s Step<L>>,
    unit: &mut L::Unit<'_>,
) -> bool {
    steps.into_iter().fold(false, |changed, step| changed | step.apply(unit))
}

pub(crate) fn text_of<'s, L: Level>(steps: impl IntoIterator<Item = &'s Step<L>>) -> String {
    steps.into_iter().map(|step| step.label.text.as_str()).collect::<Vec<_>>().join(",")
}
