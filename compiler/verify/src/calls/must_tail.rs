//! `musttail`: the caller's frame must be able to become the callee's.

use crate::body::Body;
use crate::fault::Check;
use litkit_ir::{Attr, Attr::*, AttrList, AttrSet, CallingConv, Inst, Opcode, TailKind, Value};

impl Body<'_> {
    pub(crate) fn must_tail(&self, inst: Inst) -> Check {
        let Some(call) =
            self.f.op(inst).call().filter(|call| call.tail == Some(TailKind::MustTail))
        else {
            return Ok(());
        };
        let (cx, data) = (self.cx, &self.module[self.f.global()]);
        let (caller, callee) = (cx.signature(data.value_type), cx.signature(call.ty));
        let mismatched =
            |what: &str| format!("cannot guarantee tail call due to mismatched {what}");
        ensure!(
            self.inline_asm_of(inst).is_none(),
            "cannot use musttail call with inline asm",
            inst
        );
        ensure!(caller.variadic == callee.variadic, mismatched("varargs"), inst);
        ensure!(caller.result == callee.result, mismatched("return types"), inst);
        ensure!(
            data.as_function().map(|header| header.convention) == Some(call.convention),
            mismatched("calling conv"),
            inst
        );
        self.result_is_returned(inst)?;
        if let (CallingConv::TAIL | CallingConv::SWIFTTAIL, Some(name)) =
            (call.convention, call.convention.name())
        {
            self.movable_arguments(data.attrs(), name, "caller");
            self.movable_arguments(call.attrs, name, "callee");
            ensure!(
                !caller.variadic,
                format!("cannot guarantee {name} tail call for varargs function")
            );
            return Ok(());
        }
        if !self.f.direct_callee(inst).is_some_and(|callee| self.is_reserved(callee)) {
            ensure!(
                caller.params.len() == callee.params.len(),
                mismatched("parameter counts"),
                inst
            );
            ensure!(caller.params == callee.params, mismatched("parameter types"), inst);
        }
        for index in 0..caller.params.len() {
            let [ours, theirs] =
                [data.attrs(), call.attrs].map(|list| self.abi_part(list.param(cx, index)));
            ensure!(
                ours == theirs,
                mismatched("ABI impacting function attributes"),
                inst,
                self.f.operands(inst).get(index).copied()
            );
        }
        Ok(())
    }

    fn result_is_returned(&self, call: Inst) -> Check {
        let cast = self.is_followed_by(call, Opcode::BitCast);
        ensure!(
            cast.is_none_or(|cast| self.f.operands(cast) == [call.into()]),
            "bitcast following musttail call must use the call",
            cast
        );
        let last = cast.unwrap_or(call);
        let ret = require!(
            self.is_followed_by(last, Opcode::Ret),
            "musttail call must precede a ret with an optional bitcast",
            call
        );
        let is_result = |&value: &Value| {
            value == last.into()
                || value.as_constant().is_some_and(|value| self.cx.is_undef_or_poison(value))
        };
        ensure!(
            self.f.operands(ret).iter().all(is_result),
            "musttail call result must be returned",
            ret
        );
        Ok(())
    }

    /// The tail conventions move arguments about, which these ways of passing them forbid.
    fn movable_arguments(&self, attrs: AttrList, convention: &str, side: &str) {
        for set in attrs.params(self.cx) {
            let mut forbidden = [InAlloca, InReg, SwiftError, Preallocated, ByRef].into_iter();
            if let Some(name) = forbidden.find(|&kind| set.has(self.cx, kind)).map(Attr::name) {
                self.report(Err(fault!(format!(
                    "{name} attribute not allowed in {convention} musttail {side}"
                ))));
            }
        }
    }

    /// The attributes that decide how an argument is passed.
    fn abi_part(&self, set: AttrSet) -> AttrSet {
        set.filter(self.cx, |item| match item.kind() {
            Some(StructRet | ByVal | InAlloca | InReg | AlignStack | Preallocated | ByRef) => true,
            Some(SwiftSelf | SwiftAsync | SwiftError) => true,
            Some(Align) => set.has(self.cx, ByVal) || set.has(self.cx, ByRef),
            _ => false,
        })
    }
}
