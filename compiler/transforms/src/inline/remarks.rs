//! Saying what was inlined, and why the rest was not.

use litkit_ir::{Field, Global, Module, Node, NodeKind};
use litkit_passes::Log;
use litkit_passes::remarks::{Kind, Remark, function_location, function_name, location};
use std::iter::successors;

pub(super) const TOPIC: &str = "inline";

#[derive(Clone, Copy)]
pub(super) enum Decision {
    Always,
    Never(&'static str),
    Weighed { cost: i64, threshold: i64 },
}

impl Decision {
    pub(super) fn inlines(self) -> bool {
        match self {
            Decision::Weighed { cost, threshold } => cost < threshold.max(1),
            other => matches!(other, Decision::Always),
        }
    }

    fn explain(self, remark: Remark) -> Remark {
        match self {
            Decision::Always => {
                remark.text("(cost=always)").text(": ").value("Reason", "always inline attribute")
            }
            Decision::Never(reason) => {
                remark.text("(cost=never)").text(": ").value("Reason", reason)
            }
            Decision::Weighed { cost, threshold } => remark
                .text("(cost=")
                .value("Cost", cost)
                .text(", threshold=")
                .value("Threshold", threshold)
                .text(")"),
        }
    }
}

/// A call that remarks are about. It may be gone by the time that they are made.
pub(super) struct Subject {
    pub caller: Global,
    pub callee: Global,
    pub location: Option<Node>,
    pub hotness: Option<u64>,
}

impl Subject {
    /// The remark starts with the two functions, and with `words` before, between and after them.
    fn say(
        &self,
        module: &Module,
        log: &Log,
        kind: Kind,
        name: &'static str,
        words: [&str; 3],
        rest: impl FnOnce(Remark) -> Remark,
    ) {
        log.remark(kind, TOPIC, name, |remark| {
            let with = |remark: Remark, key, function| {
                remark.entity(
                    key,
                    function_name(module, function),
                    function_location(module, function),
                )
            };
            let remark =
                remark.in_function(function_name(module, self.caller)).with_hotness(self.hotness);
            let remark = remark.at(location(module.cx, self.location));
            let remark = if words[0].is_empty() { remark } else { remark.text(words[0]) };
            rest(
                with(with(remark, "Callee", self.callee).text(words[1]), "Caller", self.caller)
                    .text(words[2]),
            )
        });
    }

    pub(super) fn undefined(&self, module: &Module, log: &Log) {
        let words = ["", " will not be inlined into ", " because its definition is unavailable"];
        self.say(module, log, Kind::Missed, "NoDefinition", words, Remark::verbose);
    }

    pub(super) fn declined(&self, module: &Module, log: &Log, decision: Decision) {
        let (name, why) = match decision {
            Decision::Never(_) => ("NeverInline", "' because it should never be inlined "),
            _ => ("TooCostly", "' because too costly to inline "),
        };
        self.say(module, log, Kind::Missed, name, ["'", "' not inlined into '", why], |remark| {
            decision.explain(remark)
        });
    }

    pub(super) fn failed(&self, module: &Module, log: &Log, reason: &str, is_mandatory: bool) {
        let between =
            if is_mandatory { "' is not AlwaysInline into '" } else { "' is not inlined into '" };
        let words = ["'", between, "': "];
        self.say(module, log, Kind::Missed, "NotInlined", words, |remark| {
            remark.value("Reason", reason)
        });
    }

    /// Without a decision, only attributes were looked at.
    pub(super) fn inlined(&self, module: &Module, log: &Log, decision: Option<Decision>) {
        let name = if matches!(decision, Some(Decision::Weighed { .. })) {
            "Inlined"
        } else {
            "AlwaysInline"
        };
        self.say(module, log, Kind::Passed, name, ["'", "' inlined into '", "'"], |remark| {
            let remark = match decision {
                Some(decision) => decision.explain(remark.text(" with ")),
                None => remark.text(": always inline attribute"),
            };
            self.with_call_stack(module, remark)
        });
    }

    /// Each line is counted from the start of its function.
    fn with_call_stack(&self, module: &Module, mut remark: Remark) -> Remark {
        const MAX_CHAIN: usize = 10_000;
        let cx = module.cx;
        let chain = |first, field| {
            successors(first, move |&node| cx.node(node).node(field))
                .take(MAX_CHAIN)
                .map(|node| cx.node(node))
        };
        for (index, frame) in chain(self.location, Field::InlinedAt).enumerate() {
            let mut scopes = chain(frame.node(Field::Scope), Field::Scope);
            let Some(function) = scopes.find(|scope| scope.kind == NodeKind::Subprogram) else {
                continue;
            };
            let name = Some(function.string(Field::LinkageName)).filter(|name| !name.is_empty());
            remark = remark
                .text(if index == 0 { " at callsite " } else { " @ " })
                .text(name.unwrap_or(function.string(Field::Name)))
                .text(":")
                .value(
                    "Line",
                    frame.number(Field::Line).wrapping_sub(function.number(Field::Line)) as u32,
                )
                .text(":")
                .value("Column", frame.number(Field::Column));
        }
        if self.location.is_some() { remark.text(";") } else { remark }
    }
}
