//! Debug records, and the `DIAssignID`s that tie them to stores.

use crate::body::Body;
use crate::fault::{Check, Subject, foreign};
use crate::metadata::Locations;
use litkit_ir::dwarf::op;
use litkit_ir::{
    Attr, DebugRecord, EntityRef, Field, Inst, Metadata, Node, NodeKind, NodeRef, Opcode, Record,
    RecordKind, Value,
};

const ARTIFICIAL: u64 = 1 << 6;

/// A record, and the block that it is in.
#[derive(Clone, Copy)]
struct Place {
    record: DebugRecord,
    block: litkit_ir::Block,
}

impl Body<'_> {
    pub(crate) fn records(&self, inst: Inst) -> Check {
        ensure_debug!(
            self.f.opcode(inst) != Opcode::Phi,
            "PHI Node must not have any attached DbgRecords",
            inst
        );
        for &record in self.f.records(inst) {
            let (content, place) =
                (self.f.record(record), Place { record, block: self.f.block_of(inst) });
            self.of_kind(content.location, NodeKind::Location)
                .inspect(|&(location, _)| self.walk(location, Locations::Allowed));
            if content.kind == RecordKind::Label {
                self.report(self.label(place, content));
                continue;
            }
            self.report(self.variable_record(place, content));
            if let Some((_, expression)) = self
                .of_kind(content.expression, NodeKind::Expression)
                .filter(|found| !found.1.is_empty())
            {
                self.report(self.record_expression(record, content, expression));
            }
        }
        Ok(())
    }

    fn of_kind(&self, node: Option<Node>, kind: NodeKind) -> Option<(Node, NodeRef)> {
        node.map(|node| (node, self.cx.node(node))).filter(|found| found.1.kind == kind)
    }

    /// A fault in a record: it shows the record, the culprit and where they are.
    #[cold]
    fn bad_record<T>(&self, message: &str, place: Place, culprit: impl Into<Subject>) -> Check<T> {
        Err(fault!(message, place.record, culprit.into(), place.block, self.f.global())
            .of_debug_info())
    }

    /// One of a record's nodes, which is checked in turn.
    fn part(
        &self,
        place: Place,
        node: Option<Node>,
        kind: NodeKind,
        message: &str,
    ) -> Check<NodeRef> {
        let Some((node, content)) = self.of_kind(node, kind) else {
            return self.bad_record(message, place, node);
        };
        if kind != NodeKind::Location {
            self.walk(node, Locations::Forbidden);
        }
        Ok(content)
    }

    /// Values, or an empty tuple where they have been lost.
    fn record_value(&self, place: Place, value: Option<Value>, message: &str) -> Check {
        let is_lost =
            || value.and_then(Value::as_node).is_some_and(|node| self.cx.node(node).is_empty());
        match value.filter(|value| value.as_wrapped().is_some()) {
            Some(wrapped) => self.metadata_operand(wrapped),
            None if is_lost() => Ok(()),
            None => self.bad_record(message, place, value),
        }
    }

    fn single_value(&self, content: &Record) -> Option<Value> {
        let wrapped =
            content.value?.as_wrapped().filter(|&wrapped| !self.f.is_arg_list(wrapped))?;
        self.f.wrapped_values(wrapped).first().copied()
    }

    fn variable_record(&self, place: Place, content: &Record) -> Check {
        self.record_value(place, content.value, "invalid #dbg record address/value")?;
        let ty = self.single_value(content).map(|value| self.f.ty(value));
        if content.kind == RecordKind::Declare && ty.is_some_and(|ty| !ty.is_ptr() && !ty.is_int())
        {
            return self.bad_record(
                "location of #dbg_declare must be a pointer or int",
                place,
                content.value,
            );
        }
        let variable = self.part(
            place,
            content.variable.into(),
            NodeKind::LocalVariable,
            "invalid #dbg record variable",
        )?;
        self.part(
            place,
            content.expression,
            NodeKind::Expression,
            "invalid #dbg record expression",
        )?;
        if content.kind == RecordKind::Assign {
            self.assignment(place, content)?;
        }
        let (ty, function) = (variable.get(Field::Type), self.f.global());
        ensure_debug!(
            ty.is_null() || self.kind_of(ty).is_some_and(NodeKind::is_type),
            "invalid type ref",
            content.variable,
            ty,
            place.block,
            function
        );
        let location = self.part(
            place,
            content.location,
            NodeKind::Location,
            "invalid #dbg record DILocation",
        )?;
        self.same_subprogram(
            place,
            content,
            "mismatched subprogram between #dbg record variable and DILocation",
        )?;
        let number = variable.number(Field::Arg);
        if number != 0 && self.subprogram.is_some() && location.get(Field::InlinedAt).is_null() {
            let earlier = self.argument_variables.borrow_mut().insert(number, content.variable);
            ensure_debug!(
                earlier.is_none_or(|earlier| earlier == content.variable),
                "conflicting debug info for argument",
                place.record,
                earlier,
                content.variable
            );
        }
        Ok(())
    }

    fn same_subprogram(
        &self,
        Place { record, block }: Place,
        content: &Record,
        message: &str,
    ) -> Check {
        let scopes = [content.variable.into(), content.location]
            .map(|node| node.map_or(Metadata::NULL, |node| self.cx.node(node).get(Field::Scope)));
        if scopes[0] != scopes[1]
            && let [Some(ours), Some(theirs)] = scopes.map(|scope| self.subprogram_of(scope))
        {
            let place = || Subject::Several(vec![block.into(), self.f.global().into()]);
            let again = (content.kind != RecordKind::Label).then(place);
            ensure_debug!(
                ours == theirs,
                message,
                record,
                place(),
                content.variable,
                ours,
                content.location,
                theirs,
                again
            );
        }
        Ok(())
    }

    fn label(&self, place: Place, content: &Record) -> Check {
        self.part(
            place,
            content.variable.into(),
            NodeKind::Label,
            "invalid #dbg_label intrinsic variable",
        )?;
        ensure_debug!(
            content.location.is_some(),
            "#dbg_label record requires a !dbg attachment",
            place.record,
            place.block,
            self.f.global()
        );
        self.same_subprogram(
            place,
            content,
            "mismatched subprogram between #dbg_label label and !dbg attachment",
        )
    }

    fn record_expression(
        &self,
        record: DebugRecord,
        content: &Record,
        expression: NodeRef,
    ) -> Check {
        let Some((variable, about)) =
            self.of_kind(content.variable.into(), NodeKind::LocalVariable)
        else {
            return Ok(());
        };
        if about.number(Field::Flags) & ARTIFICIAL == 0 {
            self.report(self.fragment(variable, expression, record.into()));
        }
        let elements: smallvec::SmallVec<[u64; 8]> = expression.elements().collect();
        if matches!(elements[..], [op::ENTRY_VALUE, ..] | [op::ARG, 0, op::ENTRY_VALUE, ..])
            && op::is_valid(&elements)
        {
            let is_async = |arg: litkit_ir::Arg| {
                self.module[self.f.global()]
                    .attrs()
                    .param(self.cx, arg.index())
                    .has(self.cx, Attr::SwiftAsync)
            };
            let is_allowed = |value: Value| {
                value.as_arg().is_some_and(is_async)
                    || value.as_constant().is_some_and(|value| self.cx.is_undef_or_poison(value))
            };
            ensure_debug!(
                self.single_value(content).is_some_and(is_allowed),
                "Entry values are only allowed in MIR unless they target a swiftasync Argument",
                record
            );
        }
        Ok(())
    }

    fn assignment(&self, place: Place, content: &Record) -> Check {
        self.part(place, content.assign_id, NodeKind::AssignId, "invalid #dbg_assign DIAssignID")?;
        if content
            .address
            .and_then(Value::as_wrapped)
            .is_some_and(|address| self.f.is_arg_list(address))
        {
            return self.bad_record("invalid #dbg_assign address", place, content.address);
        }
        self.record_value(place, content.address, "invalid #dbg_assign address")?;
        self.part(
            place,
            content.address_expression,
            NodeKind::Expression,
            "invalid #dbg_assign address expression",
        )?;
        let stores = content.assign_id.and_then(|id| self.claim_assignment(id)?.assigning.get(&id));
        let other = stores
            .into_iter()
            .flatten()
            .find(|store| store.0 != self.f.global())
            .map(|&(function, store)| foreign(function, store));
        ensure_debug!(
            other.is_none(),
            "inst not in same function as #dbg_assign",
            other,
            place.record,
            place.block,
            self.f.global()
        );
        Ok(())
    }

    /// Gives the references, when explaining; screening only notices a second function.
    fn claim_assignment(&self, id: Node) -> Option<&crate::references::References> {
        if !self.shared.is_one_function() && !self.shared.claims.claim(id, self.f.global()) {
            self.shared.suspect();
        }
        self.shared.references()
    }

    pub(crate) fn assignment_id(&self, inst: Inst, id: Node) -> Check {
        let is_intrinsic =
            self.f.direct_callee(inst).is_some_and(|callee| self.is_reserved(callee));
        let assigns = is_intrinsic || matches!(self.f.opcode(inst), Opcode::Alloca | Opcode::Store);
        ensure_debug!(assigns, "!DIAssignID attached to unexpected instruction kind", inst, id);
        let Some(references) = self.claim_assignment(id) else { return Ok(()) };
        let call = references.passed_to.get(&id).map(|&(function, call)| foreign(function, call));
        ensure_debug!(
            call.is_none(),
            "!DIAssignID should only be used by llvm.dbg.assign intrinsics",
            id,
            call
        );
        let other = references
            .assignments
            .get(&id)
            .into_iter()
            .flatten()
            .find(|record| record.0 != self.f.global());
        ensure_debug!(
            other.is_none(),
            "DVRAssign not in same function as inst",
            other.map(|&(function, record)| foreign(function, record)),
            inst
        );
        Ok(())
    }

    /// An operand of type `metadata`.
    pub(crate) fn metadata_operand(&self, operand: Value) -> Check {
        if let Some(node) = operand.as_node() {
            if self.cx.node(node).kind == NodeKind::AssignId {
                self.shared.suspect();
            }
            self.walk(node, Locations::Forbidden);
        }
        let values = operand.as_wrapped().map_or(&[][..], |wrapped| self.f.wrapped_values(wrapped));
        let is_placed =
            |value: &Value| value.as_inst().is_none_or(|inst| self.f.placed_in(inst).is_some());
        ensure!(
            values.iter().all(is_placed),
            "function-local metadata not in basic block",
            operand
        );
        Ok(())
    }
}
