//! A pipeline as a tree, and as the list of indented steps that people read.

use rustc_hash::FxHashMap;

/// A number for each distinct text, since a long trace repeats a few hundred names.
#[derive(Default)]
pub(super) struct Names {
    numbers: FxHashMap<Box<[u8]>, Name>,
    texts: Vec<Box<str>>,
}

pub(super) type Name = u32;

impl Names {
    pub(super) fn intern(&mut self, text: &[u8]) -> Name {
        self.numbers.get(text).copied().unwrap_or_else(|| {
            let name = self.texts.len() as Name;
            self.texts.push(String::from_utf8_lossy(text).into());
            self.numbers.insert(text.into(), name);
            name
        })
    }

    pub(super) fn text(&self, name: Name) -> &str {
        &self.texts[name as usize]
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Role {
    Pass,
    Analysis,
    /// Runs its children on each function, loop or the like.
    Group,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub name: Name,
    pub role: Role,
    pub children: Vec<Node>,
}

impl Node {
    pub(super) fn new(name: Name, role: Role) -> Node {
        Node { name, role, children: Vec::new() }
    }
}

/// Deeper nesting is refused.
pub(super) const MAX_DEPTH: usize = 200;

/// Builds a tree from nodes that each know their depth.
pub(super) fn nest(flat: impl IntoIterator<Item = (usize, Node)>) -> Vec<Node> {
    let mut roots: Vec<Node> = Vec::new();
    for (depth, node) in flat {
        let mut siblings = &mut roots;
        for _ in 0..depth.min(MAX_DEPTH) {
            let Some(last) = siblings.len().checked_sub(1) else { break };
            siblings = &mut siblings[last].children;
        }
        siblings.push(node);
    }
    roots
}

/// One line of a pipeline.
#[derive(Clone)]
pub(super) struct Step {
    pub name: String,
    pub role: Role,
    /// The steps that it is inside, from the outermost.
    pub parents: Vec<String>,
    /// Of the baseline; 0 in a trace.
    pub line: usize,
}

impl Step {
    /// The name without its `<parameters>`.
    pub(super) fn stem(&self) -> &str {
        self.name.split('<').next().unwrap_or_default()
    }
}

/// A group that is left with nothing to run is left out.
pub(super) fn steps(nodes: &[Node], names: &Names, has_analyses: bool) -> Vec<Step> {
    let mut list = Vec::new();
    for node in nodes.iter().filter(|node| has_analyses || node.role != Role::Analysis) {
        let (name, inside) = (names.text(node.name), steps(&node.children, names, has_analyses));
        if node.role != Role::Group || !inside.is_empty() {
            list.push(Step { name: name.into(), role: node.role, parents: Vec::new(), line: 0 });
        }
        list.extend(inside.into_iter().map(|mut step| {
            step.parents.insert(0, name.into());
            step
        }));
    }
    list
}

/// What a reader calls a step: `GVNPass`, or `InstCombinePass (2nd run)` if it has several.
pub(super) fn title(steps: &[Step], index: usize) -> String {
    let stem = steps[index].stem();
    let stem = if steps[index].role == Role::Analysis { &steps[index].name } else { stem };
    let runs = |part: &[Step]| part.iter().filter(|s| s.stem() == stem || s.name == stem).count();
    if runs(steps) == 1 {
        return stem.into();
    }
    let number = runs(&steps[..=index]);
    let ending = match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{stem} ({number}{ending} run)")
}
