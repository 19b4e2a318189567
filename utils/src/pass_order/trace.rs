//! Picks the lines of a trace out of a compiler's output.

use super::shape::{self, Name, Names, Node, Role, Step};
use super::{legacy, manager, pipeline};
use bstr::ByteSlice;
use litkit_tool::source::without_bom;
use litkit_tool::{Host, describe};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Manager,
    Executions,
    Structure,
    Pipeline,
}

impl Format {
    pub(super) const ALL: [Format; 4] =
        [Format::Manager, Format::Executions, Format::Structure, Format::Pipeline];

    pub(super) fn flag(self) -> &'static str {
        match self {
            Format::Manager => "-debug-pass-manager",
            Format::Executions => "-debug-pass=Executions",
            Format::Structure => "-debug-pass=Structure",
            Format::Pipeline => "-print-pipeline-passes",
        }
    }
}

pub(super) struct Trace {
    pub format: Format,
    nodes: Vec<Node>,
    names: Names,
    /// How often each analysis ran on each unit.
    computed: Tally,
}

pub(super) type Tally = FxHashMap<(Name, Name), usize>;

/// What all the formats' readers write to.
#[derive(Default)]
pub(super) struct Tables {
    pub names: Names,
    pub units: Names,
    pub computed: Tally,
    pub wants_analyses: bool,
}

#[derive(Default)]
struct Reader {
    tables: Tables,
    manager: manager::Reader,
    executions: legacy::Executions,
    structure: legacy::Structure,
    pipeline: Vec<u8>,
    /// The first line that is no part of a trace: often the compiler's error.
    other: Option<String>,
    crash: Option<String>,
}

impl Reader {
    fn line(&mut self, line: &[u8]) {
        let line = without_bom(line).trim_ascii_end();
        if self.manager.line(line, &mut self.tables)
            || self.executions.line(line, &mut self.tables)
            || self.structure.line(line, &mut self.tables)
            || line.is_empty()
        {
            return;
        }
        let excerpt = || line.chars().filter(|c| !c.is_control()).take(200).collect();
        let signs = ["LLVM ERROR:", "PLEASE submit a bug report", "Stack dump:"];
        if signs.iter().any(|sign| line.starts_with_str(sign)) {
            self.crash.get_or_insert_with(excerpt);
        } else if line.len() > self.pipeline.len() && pipeline::is_one(line) {
            self.pipeline = line.to_vec();
        } else {
            self.other.get_or_insert_with(excerpt);
        }
    }
}

impl Trace {
    pub(super) fn read(host: &mut dyn Host, wants_analyses: bool) -> Result<Trace, String> {
        let mut reader =
            Reader { tables: Tables { wants_analyses, ..Tables::default() }, ..Reader::default() };
        let mut unfinished = Vec::new();
        let mut take = |piece: &[u8]| {
            let mut start = 0;
            for end in memchr::memchr_iter(b'\n', piece) {
                if unfinished.is_empty() {
                    reader.line(&piece[start..end]);
                } else {
                    unfinished.extend(&piece[start..end]);
                    reader.line(&std::mem::take(&mut unfinished));
                }
                start = end + 1;
            }
            unfinished.extend(&piece[start..]);
        };
        host.scan_stdin(&mut take)
            .map_err(|error| format!("cannot read the trace: {}", describe(&error)))?;
        reader.line(&unfinished);

        let Reader { mut tables, manager, executions, structure, pipeline, other, crash } = reader;
        if let Some(line) = crash {
            return Err(format!("the compiler stopped before the end of its trace: {line}"));
        }
        // Executions come after a listing of the structure.
        let found = [
            (Format::Manager, manager.finish(&mut tables)),
            (Format::Executions, executions.finish(&tables)),
            (Format::Structure, structure.finish()),
            (Format::Pipeline, pipeline::parse(&pipeline, &mut tables.names).unwrap_or_default()),
        ];
        let Some((format, nodes)) = found.into_iter().find(|(_, nodes)| !nodes.is_empty()) else {
            let flags = Format::ALL.map(Format::flag).join(", ");
            let problem = other.map_or("the trace is empty".into(), |line| {
                format!("the input is no trace of passes; it starts with '{line}'")
            });
            return Err(format!("{problem}; give the compiler one of {flags}, and add 2>&1"));
        };
        Ok(Trace { format, nodes, names: tables.names, computed: tables.computed })
    }

    pub(super) fn steps(&self, has_analyses: bool) -> Vec<Step> {
        shape::steps(&self.nodes, &self.names, has_analyses)
    }

    /// The most often that an analysis ran on one function, loop or module.
    pub(super) fn times_computed(&self, is_named: impl Fn(&str) -> bool) -> usize {
        let counts = self.computed.iter().filter(|((name, _), _)| is_named(self.names.text(*name)));
        let is_it = |step: &&Step| step.role != Role::Group && is_named(&step.name);
        let listed = || self.steps(true).iter().filter(is_it).count();
        counts.map(|(_, count)| *count).max().unwrap_or_else(listed)
    }
}
