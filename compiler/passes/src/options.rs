//! What to show of a run, and what to leave out of it.

#[derive(Default)]
pub struct Options {
    pub trace: Option<Detail>,
    /// Trace as `-debug-pass=Executions` does.
    pub executions: bool,
    pub print_before: Selection,
    pub print_after: Selection,
    pub print_changed: Option<Changes>,
    /// The passes whose changes are printed.
    pub changed_by: Selection,
    /// The functions that are printed.
    pub functions: Selection,
    /// Print the whole module, whatever a pass ran on.
    pub module_scope: bool,
    /// Print the whole function for a loop.
    pub loop_function_scope: bool,
    /// Passes that may be skipped are, after this many.
    pub bisect_limit: Option<usize>,
    pub verifier: litkit_verify::Options,
    /// The alias analyses to use, unless that is all of them.
    pub alias_pipeline: Option<Vec<String>>,
    pub verify_each: bool,
    /// Compare the dominators and loops that a pass says it preserved with fresh ones.
    pub verify_analyses: bool,
    pub time: bool,
    pub statistics: bool,
    /// The topics of debug output.
    pub debug: Selection,
    /// What the names of `dot-cfg`'s files start with.
    pub dot_prefix: String,
    /// `dot-cfg` draws only functions with this in their name.
    pub dot_function: String,
    pub dot_probabilities: bool,
    pub remarks: crate::remarks::Policy,
    /// Each [`crate::Setting`] that was given, with its value.
    pub settings: Vec<(&'static str, i64)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    Passes,
    /// Also analyses.
    Analyses,
    /// Also managers and adaptors.
    Everything,
}

#[derive(Clone, Copy)]
pub struct Changes {
    /// Say nothing of passes that changed nothing.
    pub quiet: bool,
    pub as_diff: bool,
    pub in_color: bool,
}

/// Some names, or all.
#[derive(Default)]
pub enum Selection {
    #[default]
    Nothing,
    Only(Vec<String>),
    All,
}

impl Selection {
    pub(crate) fn has(&self, name: impl AsRef<[u8]>) -> bool {
        match self {
            Selection::Nothing => false,
            Selection::Only(names) => names.iter().any(|listed| listed.as_bytes() == name.as_ref()),
            Selection::All => true,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        matches!(self, Selection::Nothing)
    }
}
