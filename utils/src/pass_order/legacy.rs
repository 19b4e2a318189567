//! `-debug-pass=Structure` and `=Executions`, which show nesting by indentation.

use super::fold::Variants;
use super::shape::{self, MAX_DEPTH, Name, Node, Role};
use super::trace::Tables;
use bstr::ByteSlice;

/// These traces do not mark their analyses, so they are known by their names.
fn role(name: &[u8]) -> Role {
    const ANALYSES: [&str; 19] = [
        "Analysis",
        "Information",
        "Construction",
        "Remark Emitter",
        "Advisor",
        "Assumption Cache Tracker",
        "Bundle Machine CFG Edges",
        "Create Garbage Collector Module Metadata",
        "Demanded bits analysis",
        "Induction Variable Users",
        "Live Register Matrix",
        "Machine Trace Metrics",
        "Memory SSA",
        "Phi Values",
        "Profile summary info",
        "Slot index numbering",
        "Target Pass Configuration",
        "Virtual Register Map",
        "Dominance Frontier",
    ];
    const PASSES: [&str; 2] = ["Stack Frame Layout Analysis", "StackMap Liveness Analysis"];
    if name.ends_with(b"Pass Manager") {
        Role::Group
    } else if ANALYSES.iter().any(|word| name.contains_str(word))
        && !PASSES.iter().any(|pass| name == pass.as_bytes())
    {
        Role::Analysis
    } else {
        Role::Pass
    }
}

#[derive(Default)]
pub(super) struct Structure {
    flat: Vec<(usize, Node)>,
    /// The indentation of the last line, once a listing has begun.
    indent: Option<usize>,
}

impl Structure {
    pub(super) fn line(&mut self, line: &[u8], tables: &mut Tables) -> bool {
        let name = line.trim_ascii_start();
        let indent = line.len() - name.len();
        if line.starts_with(b"Pass Arguments:") {
            self.indent = Some(0);
            return true;
        }
        let is_top = indent == 2 && name.ends_with(b"Pass Manager");
        let Some(last) = self.indent.or(is_top.then_some(0)) else { return false };
        let is_in_place = match indent {
            0 => last == 0 && role(name) == Role::Analysis,
            2 => is_top,
            _ => last > 0 && indent.is_multiple_of(2) && indent <= last + 2,
        };
        // The compiler's own output may follow the listing.
        let is_name = name.first().is_some_and(u8::is_ascii_alphabetic)
            && line.find_byteset(b"%=;\t{}@\"").is_none()
            && !name.contains_str(": ");
        if is_in_place && is_name {
            self.indent = Some(indent);
            let node = Node::new(tables.names.intern(name), role(name));
            self.flat.push(((indent / 2).saturating_sub(1), node));
        }
        is_in_place && is_name
    }

    pub(super) fn finish(self) -> Vec<Node> {
        shape::nest(self.flat)
    }
}

/// A pass that is running, and what has run inside it.
struct Open {
    indent: usize,
    node: Node,
    unit: Name,
    done: Variants,
}

#[derive(Default)]
pub(super) struct Executions {
    stack: Vec<Open>,
    roots: Vec<Node>,
    /// By name.
    roles: Vec<Option<Role>>,
}

impl Executions {
    /// `[2027-01-04 13:19:13.716] 0x55f7e82b5f50   Executing Pass 'Name' on Function 'f'...`
    pub(super) fn line(&mut self, line: &[u8], tables: &mut Tables) -> bool {
        if !line.ends_with(b"'...") {
            return false;
        }
        let Some(quote) = memchr::memchr(b'\'', line) else { return false };
        let Some(before) = line[..quote].strip_suffix(b"Executing Pass ") else {
            return line[..quote].ends_with(b"Pass ") || line[..quote].ends_with(b"Modification ");
        };
        let rest = &line[quote + 1..];
        let end = memchr::memchr_iter(b'\'', rest).find(|&at| rest[at..].starts_with(b"' on "));
        let Some(end) = end else { return false };
        let indent = before.len() - before.trim_ascii_end().len();
        let (name, unit) = (tables.names.intern(&rest[..end]), tables.units.intern(&rest[end..]));
        self.roles.resize(self.roles.len().max(name as usize + 1), None);
        let role = *self.roles[name as usize].get_or_insert_with(|| role(&rest[..end]));
        if role == Role::Analysis && tables.wants_analyses {
            *tables.computed.entry((name, unit)).or_default() += 1;
        }
        self.close(indent, tables);
        if let Some(parent) = self.stack.last_mut()
            && std::mem::replace(&mut parent.unit, unit) != unit
        {
            parent.end_unit(tables);
        }
        if self.stack.len() < MAX_DEPTH {
            let (node, done) = (Node::new(name, role), Variants::default());
            self.stack.push(Open { indent, node, unit, done });
        }
        true
    }

    fn close(&mut self, indent: usize, tables: &Tables) {
        while let Some(mut open) = self.stack.pop_if(|open| open.indent >= indent) {
            if !open.node.children.is_empty() {
                open.end_unit(tables);
                open.node.children = open.done.fold(&tables.names);
            }
            let parent = self.stack.last_mut().map(|parent| &mut parent.node.children);
            parent.unwrap_or(&mut self.roots).push(open.node);
        }
    }

    pub(super) fn finish(mut self, tables: &Tables) -> Vec<Node> {
        self.close(0, tables);
        self.roots
    }
}

impl Open {
    fn end_unit(&mut self, tables: &Tables) {
        let sequence = std::mem::take(&mut self.node.children);
        match tables.names.text(self.node.name) {
            _ if sequence.is_empty() => {}
            "Function Pass Manager" => self.done.add(sequence),
            _ => self.done.add_visits(sequence, true),
        }
    }
}
