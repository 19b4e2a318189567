//! The analyses that are known of one unit.

use crate::{Level, Preserved, Unit};
use std::any::{Any, TypeId};
use std::sync::Arc;

pub trait Analysis<L: Level>: Any + Send + Sync {
    /// For `require<>` and `invalidate<>`.
    const NAME: &'static str;
    /// For traces.
    const CLASS: &'static str;
    /// Whether it stays right as long as the blocks and their edges do.
    const NEEDS_ONLY_GRAPH: bool = false;

    /// Whether it stays right whatever the passes of smaller units do.
    const OUTLASTS_INNER_PASSES: bool = false;

    fn compute(unit: &mut L::Unit<'_>) -> Self;

    /// The analysis that it holds on to, and must be forgotten with.
    fn source(&self) -> Option<TypeId> {
        None
    }
}

/// In the order in which they were completed.
#[derive(Default, Clone)]
pub struct Cache(Vec<Entry>);

#[derive(Clone)]
struct Entry {
    id: TypeId,
    class: &'static str,
    needs_only_graph: bool,
    outlasts_inner_passes: bool,
    source: Option<TypeId>,
    result: Arc<dyn Any + Send + Sync>,
}

impl Cache {
    /// The result, if it is known.
    pub fn peek<A: Any + Send + Sync>(&self) -> Option<Arc<A>> {
        self.0.iter().find(|entry| entry.id == TypeId::of::<A>())?.result.clone().downcast().ok()
    }

    pub(crate) fn insert<L: Level, A: Analysis<L>>(&mut self, result: Arc<A>) {
        let id = TypeId::of::<A>();
        self.0.retain(|entry| entry.id != id);
        let source = result.source();
        self.0.push(Entry {
            id,
            source,
            class: A::CLASS,
            needs_only_graph: A::NEEDS_ONLY_GRAPH,
            outlasts_inner_passes: A::OUTLASTS_INNER_PASSES,
            result,
        });
    }

    /// Forgets a result without a word, since the caller will put a newer one in.
    pub(crate) fn release<A: Any>(&mut self) {
        self.0.retain(|entry| entry.id != TypeId::of::<A>());
    }

    /// Forgets what is not preserved, and returns those analyses' classes.
    pub(crate) fn invalidate(&mut self, preserved: &Preserved) -> Vec<&'static str> {
        let stale = self.0.extract_if(.., |entry| {
            let is_lost = |id| !preserved.keeps(id, entry.needs_only_graph);
            !(entry.outlasts_inner_passes && preserved.inner && preserved.means_changed())
                && (is_lost(entry.id) || entry.source.is_some_and(is_lost))
        });
        stale.map(|entry| entry.class).collect()
    }
}

/// The cached result, or else a new one.
pub(crate) fn get<L: Level, A: Analysis<L>>(unit: &mut L::Unit<'_>) -> Arc<A> {
    if let Some(known) = unit.cache().peek() {
        return known;
    }
    unit.log().trace_analysis("Running", A::CLASS, || unit.name());
    let started = unit.log().options().time.then(|| unit.log().start_timer());
    let result = Arc::new(A::compute(unit));
    started.inspect(|&timer| unit.log().stop_timer(timer, A::CLASS, true));
    unit.cache().insert::<L, A>(result.clone());
    result
}
