//! `!llvm.module.flags`: each is a way to merge it, a key and a value.

use crate::checker::Checker;
use crate::fault::Check;
use litkit_ir::{Metadata, Node};
use rustc_hash::FxHashMap;

const REQUIRE: u64 = 3;
const APPEND: u64 = 5;
const APPEND_UNIQUE: u64 = 6;
const MAX: u64 = 7;
const MIN: u64 = 8;

#[derive(Default)]
struct Flags {
    values: FxHashMap<Metadata, Metadata>,
    /// A key, and the value that it must have.
    required: Vec<(Metadata, Metadata)>,
}

impl Checker<'_> {
    pub(crate) fn module_flags(&self) {
        let mut flags = Flags::default();
        self.module
            .named_nodes("llvm.module.flags")
            .iter()
            .for_each(|&flag| self.report(self.module_flag(flag, &mut flags)));
        let has = |key: &str| self.module.flag(key).and_then(|value| self.as_int(value)).is_some();
        if has("aarch64-elf-pauthabi-platform") != has("aarch64-elf-pauthabi-version") {
            self.report(Err(fault!(
                "either both or no 'aarch64-elf-pauthabi-platform' and \
                 'aarch64-elf-pauthabi-version' module flags must be present"
            )));
        }
        for (key, wanted) in flags.required {
            match flags.values.get(&key) {
                None => self.report(Err(fault!(
                    "invalid requirement on flag, flag is not present in module",
                    key
                ))),
                Some(&value) if value != wanted => self.report(Err(fault!(
                    "invalid requirement on flag, flag does not have the required value",
                    key
                ))),
                Some(_) => {}
            }
        }
    }

    fn module_flag(&self, flag: Node, flags: &mut Flags) -> Check {
        let content = self.cx.node(flag);
        ensure!(content.len() == 3, "incorrect number of operands in module flag", flag);
        let [first, key, value] = [0, 1, 2].map(|index| content.operand(index));
        let behaviour = require!(
            self.as_int(first),
            "invalid behavior operand in module flag (expected constant integer)",
            first
        );
        let behaviour = behaviour.to_u64().filter(|number| (1..=MIN).contains(number));
        let behaviour = require!(
            behaviour,
            "invalid behavior operand in module flag (unexpected constant)",
            first
        );
        let name = require!(
            self.cx.as_text(key),
            "invalid ID operand in module flag (expected metadata string)",
            key
        );
        let (int, list) = (self.as_int(value), self.as_node(value));
        let expected =
            |kind: &str, what: &str| format!("invalid value for {kind} module flag ({what})");
        match behaviour {
            MIN => ensure!(
                int.as_ref().is_some_and(|int| !int.is_negative()),
                expected("'min'", "expected constant non-negative integer"),
                value
            ),
            MAX => ensure!(int.is_some(), expected("'max'", "expected constant integer"), value),
            APPEND | APPEND_UNIQUE => ensure!(
                list.is_some(),
                expected("'append'-type", "expected a metadata node"),
                value
            ),
            REQUIRE => {
                let pair = require!(
                    list.filter(|pair| pair.len() == 2),
                    expected("'require'", "expected metadata pair"),
                    value
                );
                ensure!(
                    pair.operand(0).as_string().is_some(),
                    expected("'require'", "first value operand should be a string"),
                    pair.operand(0)
                );
                flags.required.push((pair.operand(0), pair.operand(1)));
            }
            _ => {}
        }
        if behaviour != REQUIRE {
            ensure!(
                !flags.values.contains_key(&key),
                "module flag identifiers must be unique (or of 'require' type)",
                key
            );
            flags.values.insert(key, value);
        }
        match name {
            b"wchar_size" => {
                ensure!(int.is_some(), "wchar_size metadata requires constant integer argument")
            }
            b"SemanticInterposition" => ensure!(
                int.is_some(),
                "SemanticInterposition metadata requires constant integer argument"
            ),
            b"Linker Options" => ensure!(
                !self.module.named_nodes("llvm.linker.options").is_empty(),
                "'Linker Options' named metadata no longer supported"
            ),
            b"CG Profile" => list
                .iter()
                .flat_map(|list| list.operands())
                .for_each(|edge| self.report(self.profiled_edge(edge))),
            _ => {}
        }
        Ok(())
    }

    /// A caller, a callee and a count.
    fn profiled_edge(&self, edge: Metadata) -> Check {
        let triple = require!(
            self.as_node(edge).filter(|triple| triple.len() == 3),
            "expected a MDNode triple",
            edge
        );
        for end in triple.operands().take(2) {
            if !end.is_null() && end.as_constant().and_then(|end| self.as_function(end)).is_none() {
                self.report(Err(fault!("expected a Function or null", end)));
            }
        }
        let count = triple.operand(2);
        ensure!(
            count.as_constant().is_some_and(|count| self.cx.constant_type(count).is_int()),
            "expected an integer constant",
            count
        );
        Ok(())
    }
}
