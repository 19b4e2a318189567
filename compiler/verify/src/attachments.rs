//! The metadata attached to instructions.

use crate::body::Body;
use crate::checker::Checker;
use crate::fault::Check;
use crate::metadata::Locations;
use litkit_ir::{
    Align, ApInt, Attachments, CaptureParts, ConstantKind, Inst, MdKind, Metadata, Node, NodeKind,
    NodeRef, Opcode, Type, Value,
};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RangeUse {
    Values,
    AbsoluteSymbol,
    AddressSpaces,
}

impl Body<'_> {
    #[inline]
    pub(crate) fn attachments(&self, inst: Inst) -> Check {
        let all = self.f.attachments(inst);
        let items = if all == Attachments::EMPTY { &[] } else { all.items(self.cx) };
        for &(kind, node) in items {
            self.attachment(inst, kind, node)?;
        }
        if let Some(location) = self.f.location(inst) {
            self.instruction_location(inst, location)?;
        }
        for &(kind, node) in items {
            self.walk(
                node,
                if kind == MdKind::LOOP { Locations::Allowed } else { Locations::Forbidden },
            );
        }
        Ok(())
    }

    fn attachment(&self, inst: Inst, kind: MdKind, node: Node) -> Check {
        use Opcode::*;
        let (cx, op) = (self.cx, self.f.op(inst));
        let (opcode, content) = (op.opcode, || cx.node(node));
        match kind {
            MdKind::TBAA => self.report(self.access_tag(Some((inst, opcode)), node)),
            MdKind::FPMATH => self.accuracy(inst, content())?,
            MdKind::RANGE => {
                ensure!(
                    matches!(opcode, Load | Call | Invoke),
                    "Ranges are only for loads, calls and invokes!",
                    inst
                );
                self.report(self.ranges(inst.into(), node, op.ty, RangeUse::Values));
            }
            MdKind::NOALIAS_ADDRSPACE => {
                ensure!(
                    matches!(opcode, Load | Store | AtomicRmw | CmpXchg | Call),
                    "noalias.addrspace are only for memory operations!",
                    inst
                );
                self.report(self.ranges(inst.into(), node, Type::I32, RangeUse::AddressSpaces));
            }
            MdKind::INVARIANT_GROUP => ensure!(
                matches!(opcode, Load | Store),
                "invariant.group metadata is only for loads and stores",
                inst
            ),
            MdKind::NONNULL
            | MdKind::NOFREE
            | MdKind::ALIGN
            | MdKind::DEREFERENCEABLE
            | MdKind::DEREFERENCEABLE_OR_NULL => self.pointer_fact(inst, kind, content())?,
            MdKind::ALIAS_SCOPE | MdKind::NOALIAS => self.scope_list(node),
            MdKind::ACCESS_GROUP => self.report(self.access_groups(node)),
            MdKind::PROF => self.report(self.profile(inst, node)),
            MdKind::MEMPROF => self.report(self.allocation_profile(inst, node)),
            MdKind::CALLSITE => {
                ensure!(opcode.is_call(), "!callsite metadata should only exist on calls", inst);
                self.report(self.call_stack(node));
            }
            MdKind::CALLEE_TYPE => self.report(self.callee_types(inst, content())),
            MdKind::DI_ASSIGN_ID => self.report(self.assignment_id(inst, node)),
            MdKind::MMRA => self.report(self.relaxation_tags(inst, node)),
            MdKind::ANNOTATION => self.report(self.annotations(content())),
            MdKind::CAPTURES => self.report(self.captures(inst, content())),
            MdKind::ALLOC_TOKEN => {
                ensure!(opcode.is_call(), "!alloc_token should only exist on calls", inst);
                ensure!(content().len() == 2, "!alloc_token must have 2 operands", node);
                ensure!(content().operand(0).as_string().is_some(), "expected string", node);
                ensure!(
                    self.as_int(content().operand(1)).is_some(),
                    "expected integer constant",
                    node
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn accuracy(&self, inst: Inst, content: NodeRef) -> Check {
        let cx = self.cx;
        ensure!(
            cx.scalar(self.f.op(inst).ty).is_float(),
            "fpmath requires a floating point result!",
            inst
        );
        ensure!(content.len() == 1, "fpmath takes one operand!", inst);
        let value = content
            .operand(0)
            .as_constant()
            .map(|value| (cx.constant_type(value), cx.constant(value)));
        let Some((ty, ConstantKind::Float(bits))) = value else {
            return Err(fault!("invalid fpmath accuracy!", inst));
        };
        ensure!(ty == Type::FLOAT, "fpmath accuracy must have float type", inst);
        let ulps = f32::from_bits(bits as u32);
        ensure!(ulps.is_finite() && ulps > 0.0, "fpmath accuracy not a positive number!", inst);
        Ok(())
    }

    /// What is known of the pointer that an instruction gives.
    fn pointer_fact(&self, inst: Inst, kind: MdKind, content: NodeRef) -> Check {
        const LOADS: &str = "load instructions, use attributes for calls or invokes";
        let op = self.f.op(inst);
        let (name, applies, opcodes, allowed): (_, _, &[_], _) = match kind {
            MdKind::NONNULL => ("nonnull", "applies", &[Opcode::Load], LOADS),
            MdKind::ALIGN => ("align", "applies", &[Opcode::Load], LOADS),
            MdKind::NOFREE => ("nofree", "applies", &[Opcode::IntToPtr], "inttoptr instruction"),
            _ => (
                "dereferenceable, dereferenceable_or_null",
                "apply",
                &[Opcode::Load, Opcode::IntToPtr],
                "load and inttoptr instructions, use attributes for calls or invokes",
            ),
        };
        ensure!(op.ty.is_ptr(), format!("{name} {applies} only to pointer types"), inst);
        ensure!(opcodes.contains(&op.opcode), format!("{name} {applies} only to {allowed}"), inst);
        if matches!(kind, MdKind::NONNULL | MdKind::NOFREE) {
            ensure!(content.is_empty(), format!("{name} metadata must be empty"), inst);
            return Ok(());
        }
        ensure!(
            content.len() == 1,
            format!("{name} {} one operand!", if kind == MdKind::ALIGN { "takes" } else { "take" }),
            inst
        );
        let value = self
            .as_int(content.operand(0))
            .filter(|value| value.bits() == 64)
            .and_then(|value| value.to_u64());
        let value = require!(value, format!("{name} metadata value must be an i64!"), inst);
        if kind == MdKind::ALIGN {
            let align =
                require!(Align::new(value), "align metadata value must be a power of 2!", inst);
            ensure!(
                align <= Align::MAX,
                "alignment is larger that implementation defined limit",
                inst
            );
        }
        Ok(())
    }

    fn access_groups(&self, node: Node) -> Check {
        let is_group = |content: NodeRef| content.is_empty() && content.distinct;
        for operand in self.cx.node(node).operands() {
            let group =
                require!(self.as_node(operand), "Access scope list must consist of MDNodes", node);
            ensure!(is_group(group), "Access scope list contains invalid access scope", node);
        }
        Ok(())
    }

    fn callee_types(&self, inst: Inst, list: NodeRef) -> Check {
        ensure!(
            self.f.opcode(inst).is_call(),
            "!callee_type metadata should only exist on calls",
            inst
        );
        for operand in list.operands() {
            let ty = require!(
                self.as_node(operand),
                "The callee_type metadata must be a list of type metadata nodes",
                operand
            );
            ensure!(
                ty.len() == 2,
                "Well-formed generalized type metadata must contain exactly two operands",
                operand
            );
            ensure!(
                self.as_int(ty.operand(0)).is_some_and(|offset| offset.is_zero()),
                "The first operand of type metadata for functions must be zero",
                operand
            );
            let is_general =
                self.cx.as_text(ty.operand(1)).is_some_and(|id| id.ends_with(b".generalized"));
            ensure!(
                is_general,
                "Only generalized type metadata can be part of the callee_type metadata list",
                operand
            );
        }
        Ok(())
    }

    fn relaxation_tags(&self, inst: Inst, node: Node) -> Check {
        use Opcode::*;
        let touches_memory = match self.site(inst) {
            Some(site) => {
                [Some(site.call.attrs), site.function.map(|callee| self.module[callee].attrs())]
                    .into_iter()
                    .flatten()
                    .all(|attrs| {
                        attrs.function(self.cx).memory(self.cx) != litkit_ir::MemoryEffects::NONE
                    })
            }
            None => matches!(self.f.opcode(inst), Load | Store | CmpXchg | AtomicRmw | Fence),
        };
        ensure!(
            touches_memory,
            "!mmra metadata attached to unexpected instruction kind",
            inst,
            node
        );
        let is_tag =
            |tag: Metadata| self.as_node(tag).is_some_and(|tag| tag.len() == 2 && is_strings(tag));
        if !is_tag(node.into()) {
            ensure!(
                self.cx.node(node).kind == NodeKind::Tuple,
                "!mmra expected to be a metadata tuple",
                inst,
                node
            );
            let other = self.cx.node(node).operands().find(|&operand| !is_tag(operand));
            ensure!(
                other.is_none(),
                "!mmra metadata tuple operand is not an MMRA tag",
                inst,
                other
            );
        }
        Ok(())
    }

    fn annotations(&self, list: NodeRef) -> Check {
        ensure!(list.kind == NodeKind::Tuple, "annotation must be a tuple");
        ensure!(!list.is_empty(), "annotation must have at least one operand");
        let is_valid = |item: Metadata| {
            item.as_string().is_some() || self.as_node(item).is_some_and(is_strings)
        };
        ensure!(list.operands().all(is_valid), "operands must be a string or a tuple of strings");
        Ok(())
    }

    fn captures(&self, inst: Inst, list: NodeRef) -> Check {
        let says = |rule: &str| format!("!captures metadata {rule}");
        ensure!(
            self.f.opcode(inst) == Opcode::Store,
            says("can only be applied to store instructions"),
            inst
        );
        ensure!(
            self.f.ty(self.f.operand(inst, 0)).is_ptr(),
            says("can only be applied to store with value operand of pointer type"),
            inst
        );
        ensure!(!list.is_empty(), says("cannot be empty"), inst);
        for operand in list.operands() {
            let word = require!(self.cx.as_text(operand), says("must be a list of strings"), inst);
            ensure!(
                CaptureParts::WORDS.iter().any(|known| known.0.as_bytes() == word),
                "invalid entry in !captures metadata",
                inst,
                operand
            );
        }
        Ok(())
    }
}

fn is_strings(node: NodeRef) -> bool {
    node.kind == NodeKind::Tuple && node.operands().all(|operand| operand.as_string().is_some())
}

/// From the first number up to the second, wrapping; everything if they are equal.
type Interval = (ApInt, ApInt);

impl Checker<'_> {
    pub(crate) fn ranges(&self, holder: Value, node: Node, ty: Type, usage: RangeUse) -> Check {
        let content = self.cx.node(node);
        ensure!(content.len().is_multiple_of(2), "Unfinished range!", node);
        ensure!(!content.is_empty(), "It should have at least one range!", node);
        let mut all: Vec<Interval> = Vec::new();
        for index in (0..content.len()).step_by(2) {
            let low = require!(
                self.as_int(content.operand(index)),
                "The lower limit must be an integer!"
            );
            let high = require!(
                self.as_int(content.operand(index + 1)),
                "The upper limit must be an integer!"
            );
            ensure!(low.bits() == high.bits(), "Range pair types must match!", holder);
            let message = if usage == RangeUse::AddressSpaces {
                "noalias.addrspace type must be i32!"
            } else {
                "Range types must match instruction type!"
            };
            ensure!(Type::int(low.bits()) == self.cx.scalar(ty), message, holder);
            ensure!(
                low != high || low.is_zero() || low.is_all_ones(),
                "The upper and lower limits cannot be the same value",
                holder
            );
            ensure!(
                low != high || low.is_all_ones() && usage == RangeUse::AbsoluteSymbol,
                "Range must not be empty!",
                node
            );
            let interval = (low, high);
            all.last().map_or(Ok(()), |last| are_apart(last, &interval, node))?;
            all.push(interval);
        }
        if let [first, _, .., last] = &all[..] { are_apart(first, last, node) } else { Ok(()) }
    }
}

fn are_apart(a: &Interval, b: &Interval, node: Node) -> Check {
    let holds = |(low, high): &Interval, value: &ApInt| {
        low == high || value.sub(low).cmp_unsigned(&high.sub(low)).is_lt()
    };
    ensure!(!holds(a, &b.0) && !holds(b, &a.0), "Intervals are overlapping", node);
    ensure!(a.0.cmp_signed(&b.0).is_lt(), "Intervals are not in order", node);
    ensure!(a.1 != b.0 && b.1 != a.0, "Intervals are contiguous", node);
    Ok(())
}
