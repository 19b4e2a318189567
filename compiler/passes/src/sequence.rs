//! A list of passes that a tool fixes, for a level of its own, such as machine code.

use crate::manager::{Step, run_all};
use crate::{Level, Pass};

pub struct Sequence<L: Level>(Vec<Step<L>>);

impl<L: Level> Sequence<L> {
    /// The passes take no parameters.
    pub fn new<'p>(passes: impl IntoIterator<Item = &'p Pass<L>>) -> Self {
        Sequence(passes.into_iter().filter_map(|pass| pass.step(pass.name, &[]).ok()).collect())
    }

    pub fn run(&self, unit: &mut L::Unit<'_>) {
        run_all(&self.0, unit);
    }
}
