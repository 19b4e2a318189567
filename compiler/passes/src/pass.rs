//! A pass, and what it says about its work.

use crate::Unit;
use std::any::TypeId;

/// A kind of unit that passes run on.
pub trait Level: 'static {
    type Unit<'a>: Unit;

    /// In a pipeline and its errors, such as `function`.
    const KEYWORD: &'static str;
    /// In the names of passes, such as `Function`.
    const TITLE: &'static str;
    /// What a trace calls a list of passes.
    const MANAGER: &'static str;
    /// What a trace puts after the analysis in the name of a `require<>`.
    const REQUIRED_OF: &'static str;
}

/// A pass with its parameters filled in.
pub type Run<L> = Box<dyn for<'a> Fn(&mut <L as Level>::Unit<'a>) -> Preserved + Send + Sync>;

/// A pass as it is registered.
pub struct Pass<L: Level> {
    pub(crate) name: &'static str,
    pub(crate) class: &'static str,
    pub(crate) role: Role,
    pub(crate) body: Body<L>,
}

pub(crate) enum Body<L: Level> {
    Plain(for<'a> fn(&mut L::Unit<'a>) -> Preserved),
    /// How its parameters are listed, and what makes the pass from them.
    Configured(&'static str, fn(&[&str]) -> Result<Run<L>, String>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// `optnone` and bisection skip it.
    Optional,
    Required,
    /// Required, and left alone by the printers of IR and by `-verify-each`.
    Inspector,
    /// The same for one that computes something for the passes after it.
    Analysis,
    /// The same for one that only runs other passes.
    Container,
}

impl Role {
    pub(crate) fn does_work(self) -> bool {
        matches!(self, Role::Optional | Role::Required)
    }
}

impl<L: Level> Pass<L> {
    /// `name` is for pipelines, and `class` for traces.
    pub const fn new(
        name: &'static str,
        class: &'static str,
        run: for<'a> fn(&mut L::Unit<'a>) -> Preserved,
    ) -> Self {
        Pass { name, class, role: Role::Optional, body: Body::Plain(run) }
    }

    /// A pass that is written `name<a;b=1>`. `make` gets those parameters, and says which is wrong.
    pub const fn with_parameters(
        name: &'static str,
        class: &'static str,
        parameters: &'static str,
        make: fn(&[&str]) -> Result<Run<L>, String>,
    ) -> Self {
        Pass { name, class, role: Role::Optional, body: Body::Configured(parameters, make) }
    }

    /// It also runs on `optnone` functions, and past a bisection's limit.
    pub const fn required(self) -> Self {
        self.in_role(Role::Required)
    }

    /// In a [`crate::Sequence`], it only looks at the unit.
    pub const fn inspector(self) -> Self {
        self.in_role(Role::Inspector)
    }

    /// In a [`crate::Sequence`], it leaves a result for later passes.
    pub const fn analysis(self) -> Self {
        self.in_role(Role::Analysis)
    }

    /// It only runs a [`crate::Sequence`] on each part of its unit.
    pub const fn container(self) -> Self {
        self.in_role(Role::Container)
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn class(&self) -> &'static str {
        self.class
    }

    /// Whether it may change its unit.
    pub fn does_work(&self) -> bool {
        self.role.does_work()
    }

    pub(crate) const fn in_role(mut self, role: Role) -> Self {
        self.role = role;
        self
    }
}

/// The analyses that are still right after a pass.
#[derive(Clone)]
pub struct Preserved {
    all: bool,
    graph: bool,
    /// With `all`, those that are not; otherwise those that are.
    exceptions: Vec<TypeId>,
    changed: bool,
    /// An adaptor has dealt with the analyses of the smaller units already.
    pub(crate) inner: bool,
}

impl Preserved {
    /// The pass has changed nothing.
    pub const ALL: Preserved =
        Preserved { all: true, graph: true, exceptions: Vec::new(), changed: false, inner: true };
    pub const NONE: Preserved =
        Preserved { all: false, graph: false, exceptions: Vec::new(), changed: true, inner: false };
    /// The blocks and their edges are as they were.
    pub const GRAPH: Preserved =
        Preserved { all: false, graph: true, exceptions: Vec::new(), changed: true, inner: false };

    /// This, if the pass has changed anything.
    pub fn if_changed(self, changed: bool) -> Preserved {
        if changed { self } else { Preserved::ALL }
    }

    /// The pass has kept this analysis up to date.
    pub fn and<A: 'static>(mut self) -> Preserved {
        self.exceptions.extend((!self.all).then_some(TypeId::of::<A>()));
        self
    }

    pub(crate) fn all_but(analysis: TypeId) -> Preserved {
        Preserved { exceptions: vec![analysis], ..Preserved::ALL }
    }

    /// For an adaptor, and for a pass that has itself invalidated the functions that it changed.
    pub fn after_inner_passes(changed: bool) -> Preserved {
        Preserved { inner: true, ..Preserved::NONE.if_changed(changed) }
    }

    pub fn means_changed(&self) -> bool {
        self.changed
    }

    /// What a list of passes returns: each has invalidated what it had to.
    pub(crate) fn settled(changed: bool) -> Preserved {
        Preserved { changed, ..Preserved::ALL }
    }

    pub(crate) fn keeps(&self, analysis: TypeId, needs_only_graph: bool) -> bool {
        let is_exception = self.exceptions.contains(&analysis);
        if self.all { !is_exception } else { is_exception || self.graph && needs_only_graph }
    }
}
