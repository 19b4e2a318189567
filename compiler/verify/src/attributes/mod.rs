//! Attributes of functions and calls: the list as a whole, and those of results and parameters.

mod function;
mod strings;

pub(crate) use strings::is_defined_string;

use crate::checker::Checker;
use crate::fault::{Check, lossy};
use litkit_ir::{
    Attr, Attr::*, AttrList, AttrSet, Attribute, FunctionType, Placement, TargetTypeUses, Type,
    Value,
};
use litkit_ir_text::{Numbering, Printer};

/// The function or call that has some attributes.
#[derive(Clone, Copy)]
pub(crate) struct Holder {
    pub(crate) value: Value,
    pub(crate) is_intrinsic: bool,
    pub(crate) is_asm: bool,
}

/// The attributes that one parameter at most may have, and what to say of a second.
const SINGULAR: [(Attr, &str); 6] = [
    (Nest, "More than one parameter has attribute nest!"),
    (Returned, "More than one parameter has attribute returned!"),
    (StructRet, "Cannot have multiple 'sret' parameters!"),
    (SwiftSelf, "Cannot have multiple 'swiftself' parameters!"),
    (SwiftAsync, "Cannot have multiple 'swiftasync' parameters!"),
    (SwiftError, "Cannot have multiple 'swifterror' parameters!"),
];

const EXCLUSIVE: [(Attr, Attr); 8] = [
    (InAlloca, ReadOnly),
    (StructRet, Returned),
    (ZeroExt, SignExt),
    (ReadNone, ReadOnly),
    (ReadNone, WriteOnly),
    (ReadOnly, WriteOnly),
    (Writable, ReadNone),
    (Writable, ReadOnly),
];

impl Checker<'_> {
    pub(crate) fn attribute_list(
        &self,
        attrs: AttrList,
        signature: FunctionType,
        holder: Holder,
    ) -> Check {
        let (cx, value) = (self.cx, holder.value);
        self.placement(attrs.result(cx), Placement::RESULT, "function return values", value)?;
        self.report(self.value_attributes(attrs.result(cx), signature.result, value));
        let mut seen = [false; SINGULAR.len()];
        for (index, (&set, &ty)) in attrs.params(cx).iter().zip(signature.params).enumerate() {
            let has = |kind| set.has(cx, kind);
            if !holder.is_intrinsic {
                ensure!(!has(ImmArg), "immarg attribute only applies to intrinsics", value);
                ensure!(
                    holder.is_asm || !has(ElementType),
                    "Attribute 'elementtype' can only be applied to intrinsics and inline asm.",
                    value
                );
            }
            self.report(self.value_attributes(set, ty, value));
            for (&(kind, message), seen) in SINGULAR.iter().zip(&mut seen) {
                ensure!(!has(kind) || !std::mem::replace(seen, true), message, value);
            }
            if has(Returned) {
                self.may_be_returned(ty, signature.result, value)?;
            }
            ensure!(
                !has(StructRet) || index < 2,
                "Attribute 'sret' is not on first or second parameter!",
                value
            );
            ensure!(
                !has(InAlloca) || index + 1 == signature.params.len(),
                "inalloca isn't on the last parameter!",
                value
            );
        }
        self.function_attributes(attrs, signature, value)
    }

    pub(crate) fn may_be_returned(&self, ty: Type, result: Type, holder: Value) -> Check {
        let size = |ty: Type| match ty {
            Type::X86_AMX => Some((Some(8192), false)),
            _ => Some((self.cx.primitive_bits(ty), self.cx.vector_len(ty)?.1)),
        };
        ensure!(
            ty == result || size(ty).is_some() && size(ty) == size(result),
            "Incompatible argument and return types for 'returned' attribute",
            holder
        );
        Ok(())
    }

    fn placement(&self, set: AttrSet, place: Placement, name: &str, holder: Value) -> Check {
        for &item in set.items(self.cx) {
            let applies = item.kind().is_none_or(|kind| kind.placement().contains(place));
            ensure!(
                applies,
                format!("Attribute '{}' does not apply to {name}", self.spell(item)),
                holder
            );
        }
        Ok(())
    }

    fn spell(&self, attribute: Attribute) -> String {
        let numbering = Numbering::empty(self.module);
        lossy(&Printer::new(&numbering).attribute(attribute).out).into_owned()
    }

    fn exclusive(&self, set: AttrSet, pairs: &[(Attr, Attr)], holder: Value) -> Check {
        let Some(&(a, b)) =
            pairs.iter().find(|pair| set.has(self.cx, pair.0) && set.has(self.cx, pair.1))
        else {
            return Ok(());
        };
        let quote = if a == Writable { "" } else { "'" };
        Err(fault!(
            format!("Attributes {quote}{} and {}{quote} are incompatible!", a.name(), b.name()),
            holder
        ))
    }

    /// The attributes of a result or an argument whose type is `ty`.
    pub(crate) fn value_attributes(&self, set: AttrSet, ty: Type, holder: Value) -> Check {
        if set.is_empty() {
            return Ok(());
        }
        let cx = self.cx;
        let has = |kind| set.has(cx, kind);
        self.boolean_strings(set);
        self.placement(set, Placement::PARAM, "parameters", holder)?;
        let is_alone = set.items(cx).len() == 1 + usize::from(has(Range));
        ensure!(
            !has(ImmArg) || is_alone,
            "Attribute 'immarg' is incompatible with other attributes except the 'range' attribute",
            holder
        );
        let ways = [ByVal, InAlloca, Preallocated, Nest, ByRef]
            .into_iter()
            .filter(|&kind| has(kind))
            .count();
        ensure!(
            ways + usize::from(has(StructRet) || has(InReg)) <= 1,
            "Attributes 'byval', 'inalloca', 'preallocated', 'inreg', 'nest', 'byref', and 'sret' \
             are incompatible!",
            holder
        );
        self.exclusive(set, &EXCLUSIVE, holder)?;
        for &item in set.items(cx) {
            ensure!(
                self.suits(item, ty),
                format!("Attribute '{}' applied to incompatible type!", self.spell(item)),
                holder
            );
        }
        let mut pointees = [ByVal, ByRef, InAlloca, Preallocated]
            .into_iter()
            .filter_map(|kind| Some((kind, set.ty(cx, kind)?)));
        pointees.try_for_each(|(kind, ty)| self.pointee(kind, ty, holder))
    }

    fn pointee(&self, kind: Attr, ty: Type, holder: Value) -> Check {
        let name = kind.name();
        ensure!(
            self.cx.is_sized(ty),
            format!("Attribute '{name}' does not support unsized types!"),
            holder
        );
        ensure!(
            kind != ByVal || self.target_types_allow(ty, TargetTypeUses::LOCAL),
            "'byval' argument has illegal target extension type",
            holder
        );
        ensure!(
            self.module.layout.alloc_size(ty).min < 1 << 32,
            format!("huge '{name}' arguments are unsupported"),
            holder
        );
        Ok(())
    }

    fn suits(&self, attribute: Attribute, ty: Type) -> bool {
        if let Attribute::Range(low, _) = attribute {
            return self.cx.scalar(ty) == self.cx.constant_type(low);
        }
        attribute.kind().is_none_or(|kind| match kind {
            AllocAlign | SignExt | ZeroExt => ty.is_int(),
            NoAlias
            | NonNull
            | ReadNone
            | ReadOnly
            | Dereferenceable
            | DereferenceableOrNull
            | Writable
            | DeadOnUnwind
            | DeadOnReturn
            | Initializes
            | Captures
            | Nest
            | SwiftError
            | Preallocated
            | InAlloca
            | ByVal
            | StructRet
            | ByRef
            | ElementType
            | AllocPtr => ty.is_ptr(),
            Align => self.cx.scalar(ty).is_ptr(),
            NoFpClass => self.cx.takes_fast_math(ty),
            NoUndef => ty != Type::VOID,
            _ => true,
        })
    }
}
