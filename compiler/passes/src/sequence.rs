//! A list of passes that a tool fixes, for a level of its own, such as machine code.

use crate::manager::{Step, run_all};
use crate::pass::Role;
use crate::{Level, Pass, Run};

pub struct Sequence<L: Level>(Vec<Step<L>>);

impl<L: Level> Sequence<L> {
    /// The passes take no parameters.
    pub fn new<'p>(passes: impl IntoIterator<Item = &'p Pass<L>>) -> Self {
        Sequence(passes.into_iter().filter_map(|pass| pass.step(pass.name, &[]).ok()).collect())
    }

    /// For passes that are declared elsewhere: each one's name, class and work.
    pub fn of(passes: impl IntoIterator<Item = (&'static str, &'static str, Run<L>)>) -> Self {
        let step = |(name, class, run)| Step::new(name, class, Role::Required, run);
        Sequence(passes.into_iter().map(step).collect())
    }

    pub fn run(&self, unit: &mut L::Unit<'_>) {
        run_all(&self.0, unit);
    }
}
