//! Profiles: `!prof`, `!memprof` and `!callsite`.

use crate::body::Body;
use crate::checker::Checker;
use crate::fault::Check;
use litkit_ir::{Inst, Node, NodeKind, Opcode};

const TOO_SHORT: &str = "!prof annotations should have no less than 2 operands";
const NO_SECOND: &str = "second operand should not be null";

impl Checker<'_> {
    pub(crate) fn entry_count(&self, node: Node) -> Check {
        let content = self.cx.node(node);
        ensure!(content.len() >= 2, TOO_SHORT, node);
        match self.profile_name(node)? {
            b"unknown" => return self.unknown_profile(node),
            b"function_entry_count" | b"synthetic_function_entry_count" => {}
            _ => {
                return Err(fault!(
                    "first operand should be 'function_entry_count' or \
                     'synthetic_function_entry_count'",
                    node
                ));
            }
        }
        ensure!(!content.operand(1).is_null(), NO_SECOND, node);
        ensure!(
            content.operand(1).as_constant().is_some(),
            "expected integer argument to function_entry_count",
            node
        );
        Ok(())
    }

    fn profile_name(&self, node: Node) -> Check<&'static [u8]> {
        let first = self.cx.node(node).operand(0);
        ensure!(!first.is_null(), "first operand should not be null", node);
        Ok(require!(
            self.cx.as_text(first),
            "expected string with name of the !prof annotation",
            node
        ))
    }

    /// It names the pass that could not tell.
    fn unknown_profile(&self, node: Node) -> Check {
        let content = self.cx.node(node);
        ensure!(
            content.len() == 2,
            "'unknown' !prof should have a single additional operand",
            node
        );
        let pass = require!(
            self.cx.as_text(content.operand(1)),
            "'unknown' !prof should have an additional operand of type string"
        );
        ensure!(!pass.is_empty(), "the 'unknown' !prof operand should not be an empty string");
        Ok(())
    }

    pub(crate) fn call_stack(&self, node: Node) -> Check {
        ensure!(
            !self.cx.node(node).is_empty(),
            "call stack metadata should have at least 1 operand",
            node
        );
        let other = self.cx.node(node).operands().find(|&frame| self.as_int(frame).is_none());
        ensure!(other.is_none(), "call stack metadata operand should be constant integer", other);
        Ok(())
    }
}

impl Body<'_> {
    pub(crate) fn profile(&self, inst: Inst, node: Node) -> Check {
        let (content, opcode) = (self.cx.node(node), self.f.opcode(inst));
        ensure!(!content.is_empty(), "!prof annotations should have at least 1 operand", node);
        let outcomes = match opcode {
            Opcode::Br | Opcode::Switch | Opcode::IndirectBr | Opcode::CallBr | Opcode::Invoke => {
                self.f.targets(inst).count()
            }
            Opcode::Call => 1,
            Opcode::Select => 2,
            _ => 0,
        };
        let name = self.profile_name(node)?;
        if name == b"unknown" {
            ensure!(
                outcomes != 0,
                "'unknown' !prof should only appear on instructions on which 'branch_weights' \
                 would",
                node
            );
            return self.unknown_profile(node);
        }
        ensure!(content.len() >= 2, TOO_SHORT, node);
        match name {
            b"branch_weights" => self.branch_weights(opcode, outcomes, node),
            b"VP" => self.value_profile(opcode, node),
            _ => Err(fault!("expected either branch_weights or VP profile name", node)),
        }
    }

    fn branch_weights(&self, opcode: Opcode, outcomes: usize, node: Node) -> Check {
        let content = self.cx.node(node);
        let has_origin = content.len() > 2 && content.operand(1).as_string().is_some();
        let weights = content.operands().skip(1 + usize::from(has_origin));
        if outcomes == 0 {
            self.report(Err(fault!(
                "!prof branch_weights are not allowed for this instruction",
                node
            )));
        }
        match opcode {
            Opcode::Invoke => ensure!(
                matches!(weights.len(), 1 | 2),
                "Wrong number of InvokeInst branch_weights operands",
                node
            ),
            _ => ensure!(weights.len() == outcomes, "Wrong number of operands", node),
        }
        for weight in weights {
            ensure!(!weight.is_null(), NO_SECOND, node);
            ensure!(
                self.as_int(weight).is_some(),
                "!prof brunch_weights operand is not a const int"
            );
        }
        Ok(())
    }

    /// A kind, a total, and pairs of a value and its count.
    fn value_profile(&self, opcode: Opcode, node: Node) -> Check {
        const VTABLE_TARGETS: u64 = 2;
        let content = self.cx.node(node);
        ensure!(content.len() >= 5, "invalid value profiling metadata", node);
        let kind =
            require!(self.as_int(content.operand(1)), "VP !prof missing kind argument", node)
                .to_u64();
        ensure!(matches!(kind, Some(..=VTABLE_TARGETS)), "Invalid VP !prof kind", node);
        ensure!(
            content.len() % 2 == 1,
            "VP !prof should have an even number of arguments after 'VP'",
            node
        );
        ensure!(
            kind == Some(VTABLE_TARGETS) || opcode.is_call(),
            "VP !prof indirect call or memop size expected to be applied to CallBase instructions \
             only",
            node
        );
        Ok(())
    }

    pub(crate) fn allocation_profile(&self, inst: Inst, node: Node) -> Check {
        ensure!(
            self.f.opcode(inst).is_call(),
            "!memprof metadata should only exist on calls",
            inst
        );
        ensure!(
            !self.cx.node(node).is_empty(),
            "!memprof annotations should have at least 1 metadata operand (MemInfoBlock)",
            node
        );
        for block in self.cx.node(node).operands() {
            let content = self
                .as_node(block)
                .filter(|content| content.kind == NodeKind::Tuple && content.len() >= 2);
            let content = require!(
                content,
                "Each !memprof MemInfoBlock should have at least 2 operands",
                block
            );
            let says = |rule: &str| format!("!memprof MemInfoBlock {rule}");
            ensure!(!content.operand(0).is_null(), says("first operand should not be null"), block);
            self.report(self.call_stack(require!(
                content.operand(0).as_node(),
                says("first operand should be an MDNode"),
                block
            )));
            ensure!(
                content.operand(1).as_string().is_some(),
                says("second operand should be an MDString"),
                block
            );
            for size in content.operands().skip(2) {
                let not_all = |what: &str| {
                    format!("Not all !memprof MemInfoBlock operands 2 to N are MDNode{what}")
                };
                let pair = require!(self.as_node(size), not_all(""), block);
                ensure!(pair.len() == 2, not_all(" with 2 operands"), block);
                ensure!(
                    pair.operands().all(|part| self.as_int(part).is_some()),
                    not_all(" with ConstantInt operands"),
                    block
                );
            }
        }
        Ok(())
    }
}
