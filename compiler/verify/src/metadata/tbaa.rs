//! Type-based alias tags. A tag names a base type, an access type and an offset, and following
//! the offset down the base type's fields must lead to the access type.

use crate::checker::Checker;
use crate::fault::Check;
use litkit_ir::{ApInt, Inst, Node, Opcode};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub(crate) struct TbaaCache {
    sound_tags: FxHashSet<Node>,
    scalars: FxHashMap<Node, bool>,
    /// The width of a type's offsets, or 0 if it has no fields; `None` if it is malformed.
    widths: FxHashMap<(Node, bool), Option<u32>>,
}

#[derive(Clone, Copy)]
struct Tag {
    holder: Option<Inst>,
    node: Node,
    /// The newer format, in which types and accesses have sizes.
    is_sized: bool,
}

impl Tag {
    /// Where a type's first field is, and how many operands each field has.
    fn field_layout(self) -> (usize, usize) {
        if self.is_sized { (3, 3) } else { (1, 2) }
    }
}

impl Checker<'_> {
    pub(crate) fn access_tag(&self, holder: Option<(Inst, Opcode)>, node: Node) -> Check {
        use Opcode::*;
        let accesses = holder.is_none_or(|(_, opcode)| {
            matches!(opcode, Load | Store | Call | VaArg | AtomicRmw | CmpXchg)
        });
        if accesses && self.known.tbaa.borrow().sound_tags.contains(&node) {
            return Ok(());
        }
        let (holder, content) = (holder.map(|holder| holder.0), self.cx.node(node));
        ensure!(!content.is_empty(), "TBAA metadata cannot have 0 operands", holder, node);
        ensure!(accesses, "This instruction shall not have a TBAA access tag!", holder);
        let base = content.operand(0).as_node().filter(|_| content.len() >= 3);
        let base = require!(
            base,
            "Old-style TBAA is no longer allowed, use struct-path TBAA instead",
            holder
        );
        let is_sized = self
            .as_node(content.operand(1))
            .is_some_and(|ty| ty.len() >= 3 && ty.operand(0).as_node().is_some());
        if is_sized {
            ensure!(
                matches!(content.len(), 4 | 5),
                "Access tag metadata must have either 4 or 5 operands",
                holder,
                node
            );
            ensure!(
                self.as_int(content.operand(3)).is_some(),
                "Access size field must be a constant",
                holder,
                node
            );
        } else {
            ensure!(
                content.len() < 5,
                "Struct tag metadata must have either 3 or 4 operands",
                holder,
                node
            );
        }
        if let Some(flag) = content.operands().nth(3 + usize::from(is_sized)) {
            let flag = require!(
                self.as_int(flag),
                "Immutability tag on struct tag metadata must be a constant",
                holder,
                node
            );
            ensure!(
                flag.active_bits() <= 1,
                "Immutability part of the struct tag metadata must be either 0 or 1",
                holder,
                node
            );
        }
        let message = "Malformed struct tag metadata: base and access-type should be non-null and \
                       point to Metadata nodes";
        let access = require!(content.operand(1).as_node(), message, holder, node, base);
        ensure!(
            is_sized || self.is_scalar_type(access),
            "Access type node must be a valid scalar type",
            holder,
            node,
            access
        );
        let offset = require!(
            self.as_int(content.operand(2)),
            "Offset must be constant integer",
            holder,
            node
        );
        if self.holds(|| self.access_path(Tag { holder, node, is_sized }, base, access, offset)) {
            self.known.tbaa.borrow_mut().sound_tags.insert(node);
        }
        Ok(())
    }

    fn access_path(&self, tag: Tag, base: Node, access: Node, mut offset: ApInt) -> Check {
        let Tag { holder, node, .. } = tag;
        let (mut next, mut path) = (Some(base), FxHashSet::default());
        while let Some(ty) = next.filter(|&ty| !self.is_root_type(ty)) {
            ensure!(path.insert(ty), "Cycle detected in struct path", holder, node);
            let Some(width) = self.offset_width(tag, ty) else { return Ok(()) };
            let is_scalar = ty == access || self.is_scalar_type(ty);
            ensure!(
                !is_scalar || offset.is_zero(),
                "Offset not zero at the point of scalar access",
                holder,
                node,
                offset.to_i64()
            );
            let fits = width == offset.bits() || width == 0 && (offset.is_zero() || tag.is_sized);
            ensure!(
                fits,
                "Access bit-width not the same as description bit-width",
                holder,
                node,
                width,
                offset.bits()
            );
            next = if tag.is_sized && ty == access {
                None
            } else {
                self.field_at(tag, ty, &mut offset)
            };
        }
        ensure!(path.contains(&access), "Did not see access type in access path!", holder, node);
        Ok(())
    }

    /// The type of the field that holds `offset`, which becomes an offset into that field.
    fn field_at(&self, tag: Tag, ty: Node, offset: &mut ApInt) -> Option<Node> {
        let (content, (first, step)) = (self.cx.node(ty), tag.field_layout());
        if content.len() < first + step {
            return content.operand(usize::from(content.len() == 2)).as_node();
        }
        let fields = (first..content.len())
            .step_by(step)
            .filter_map(|at| Some((at, self.as_int(content.operand(at + 1))?)));
        let Some((at, start)) =
            fields.take_while(|(_, start)| start.cmp_unsigned(offset).is_le()).last()
        else {
            self.report(Err(fault!(
                "Could not find TBAA parent in struct type node",
                tag.holder,
                ty,
                offset.to_i64()
            )));
            return None;
        };
        *offset = offset.sub(&start);
        content.operand(at).as_node()
    }

    fn offset_width(&self, tag: Tag, ty: Node) -> Option<u32> {
        if self.cx.node(ty).len() == 2 {
            return self.is_scalar_type(ty).then_some(0);
        }
        *self.known.tbaa.borrow_mut().widths.entry((ty, tag.is_sized)).or_insert_with(|| {
            let mut last = None;
            self.holds(|| self.struct_type(tag, ty, &mut last))
                .then(|| last.map_or(0, |offset| offset.bits()))
        })
    }

    fn struct_type(&self, tag: Tag, ty: Node, last: &mut Option<ApInt>) -> Check {
        let (content, (first, step)) = (self.cx.node(ty), tag.field_layout());
        if tag.is_sized {
            ensure!(
                content.len().is_multiple_of(3),
                "Access tag nodes must have the number of operands that is a multiple of 3!",
                ty
            );
            ensure!(
                self.as_int(content.operand(1)).is_some(),
                "Type size nodes must be constants!",
                tag.holder,
                ty
            );
        } else {
            ensure!(
                content.len() % 2 == 1,
                "Struct tag nodes must have an odd number of operands!",
                ty
            );
            ensure!(
                content.operand(0).as_string().is_some(),
                "Struct tag nodes have a string as their first operand",
                ty
            );
        }
        (first..content.len())
            .step_by(step)
            .for_each(|at| self.report(self.struct_field(tag, ty, at, last)));
        Ok(())
    }

    fn struct_field(&self, tag: Tag, ty: Node, at: usize, last: &mut Option<ApInt>) -> Check {
        let (content, holder) = (self.cx.node(ty), tag.holder);
        ensure!(
            content.operand(at).as_node().is_some(),
            "Incorrect field entry in struct type node!",
            holder,
            ty
        );
        let offset = require!(
            self.as_int(content.operand(at + 1)),
            "Offset entries must be constants!",
            holder,
            ty
        );
        let is_alike = last.as_ref().is_none_or(|last| last.bits() == offset.bits());
        ensure!(
            is_alike,
            "Bitwidth between the offsets and struct type entries must match",
            holder,
            ty
        );
        ensure!(
            last.replace(offset.clone()).is_none_or(|last| last.cmp_unsigned(&offset).is_le()),
            "Offsets must be increasing!",
            holder,
            ty
        );
        ensure!(
            !tag.is_sized || self.as_int(content.operand(at + 2)).is_some(),
            "Member size entries must be constants!",
            holder,
            ty
        );
        Ok(())
    }

    fn is_root_type(&self, ty: Node) -> bool {
        self.cx.node(ty).len() < 2
    }

    /// A name, a parent that is a scalar type or a root, and perhaps an offset of zero.
    fn is_scalar_type(&self, start: Node) -> bool {
        let scalars = &mut self.known.tbaa.borrow_mut().scalars;
        let (mut ty, mut chain) = (start, Vec::new());
        let verdict = loop {
            if let Some(&known) = scalars.get(&ty) {
                break known;
            }
            // A chain that comes back to this type finds it malformed.
            scalars.insert(ty, false);
            chain.push(ty);
            let content = self.cx.node(ty);
            let has_form = content.len() == 2
                || content.len() == 3
                    && self.as_int(content.operand(2)).is_some_and(|offset| offset.is_zero());
            match content
                .operand(1)
                .as_node()
                .filter(|_| has_form && content.operand(0).as_string().is_some())
            {
                Some(parent) if !self.is_root_type(parent) => ty = parent,
                parent => break parent.is_some(),
            }
        };
        scalars.extend(chain.into_iter().map(|ty| (ty, verdict)));
        verdict
    }
}
