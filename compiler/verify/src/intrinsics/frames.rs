//! The intrinsics that deal in stack frames and control flow.

use super::Use;
use crate::checker::Checker;
use crate::fault::Check;
use litkit_ir::{Attr, ConstantKind, Inst, Intrinsic::*, Opcode, Type, Value};

impl Checker<'_> {
    pub(crate) fn recovered_frames(&self) -> Check {
        let gathered = self.shared.gathered();
        let escaped = |function| gathered.escaped.get(function).map_or(0, |&count| count as u64);
        let short = gathered.recovered.iter().find(|(function, index)| *index >= escaped(function));
        ensure!(
            short.is_none(),
            "all indices passed to llvm.localrecover must be less than the number of arguments \
             passed to llvm.localescape in the parent function",
            short.map(|found| found.0)
        );
        Ok(())
    }
}

impl Use<'_> {
    pub(super) fn frame_rules(self) -> Check {
        let (body, f, cx) = (self.body, self.body.f, self.body.cx);
        match self.id {
            VaStart => ensure!(
                cx.signature(f.function_type()).variadic,
                "va_start called in a non-varargs function"
            ),
            GetDynamicAreaOffset => self.holds(
                self.result()
                    == Type::int(
                        body.module.layout.pointer_bits(body.module.layout.alloca_address_space),
                    ),
                "get_dynamic_area_offset result type must be scalar integer matching alloca \
                 address space width",
            )?,
            Localescape => self.escape()?,
            Localrecover => {
                let function = self
                    .constant(0)
                    .and_then(|function| body.as_function(function))
                    .filter(|&function| !body.module[function].is_declaration());
                let function = require!(
                    function,
                    "llvm.localrecover first argument must be function defined in this module",
                    self.site.inst
                );
                body.shared.gathered().recovered.push((function, self.number(2)));
            }
            EhExceptioncode | EhExceptionpointer => self.holds(
                f.as_opcode(self.arg(0), Opcode::CatchPad).is_some(),
                "eh.exceptionpointer argument must be a catchpad",
            )?,
            CallbrLandingpad => self.branch_landing()?,
            CoroId => self.coroutine_info()?,
            CallPreallocatedSetup => self.preallocation()?,
            CallPreallocatedArg | CallPreallocatedTeardown => {
                let is_token = body.call_of(self.arg(0), CallPreallocatedSetup).is_some();
                ensure!(
                    is_token,
                    format!(
                        "llvm.{} token argument must be a llvm.call.preallocated.setup",
                        self.id.name()
                    )
                );
                let has_type = self.id == CallPreallocatedTeardown
                    || body.call_has(self.site, Attr::Preallocated);
                ensure!(
                    has_type,
                    "llvm.call.preallocated.arg must be called with a \"preallocated\" call site \
                     attribute"
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn escape(self) -> Check {
        let (body, f) = (self.body, self.body.f);
        self.holds(
            f.block_of(self.site.inst) == f.entry(),
            "llvm.localescape used outside of entry block",
        )?;
        self.holds(
            !body.escapes_frame.get(),
            "multiple calls to llvm.localescape in one function",
        )?;
        let is_static = |slot: Inst| {
            f.op(slot).alloca().is_some_and(|alloca| !alloca.inalloca)
                && f.placed_in(slot) == Some(f.entry())
                && body.cx.as_int(f.operand(slot, 0)).is_some()
        };
        let is_valid = |&arg: &Value| {
            arg.as_constant().is_some_and(|arg| body.cx.constant(arg) == ConstantKind::Zero)
                || body.without_pointer_casts(arg).as_inst().is_some_and(is_static)
        };
        self.holds(
            self.site.args.iter().all(is_valid),
            "llvm.localescape only accepts static allocas",
        )?;
        body.escapes_frame.set(true);
        body.shared.gathered().escaped.insert(f.global(), self.site.args.len());
        Ok(())
    }

    fn branch_landing(self) -> Check {
        let (f, inst) = (self.body.f, self.site.inst);
        let branch = require!(
            f.as_opcode(self.arg(0), Opcode::CallBr),
            "intrinstic requires callbr operand",
            inst
        );
        let (block, mut predecessors) = (f.block_of(inst), f.predecessors(f.block_of(inst)));
        let only = predecessors.next().filter(|&first| predecessors.all(|other| other == first));
        let only = require!(only, "Intrinsic in block must have 1 unique predecessor", inst);
        self.holds(
            f.terminator(only).is_some_and(|last| f.opcode(last) == Opcode::CallBr),
            "Intrinsic must have corresponding callbr in predecessor",
        )?;
        let is_indirect = f.targets(branch).skip(1).any(|target| target == block);
        self.holds(
            is_indirect,
            "Intrinsic's corresponding callbr must have intrinsic's parent basic block in \
             indirect destination list",
        )?;
        self.holds(f.prev_inst(inst).is_none(), "No other instructions may proceed intrinsic")
    }

    fn coroutine_info(self) -> Check {
        let (body, info) = (self.body, self.constant(3));
        if info.is_some_and(|info| body.cx.is_zero(info)) {
            return Ok(());
        }
        let variable = info
            .and_then(|info| body.module[info.as_global()?].as_variable())
            .filter(|variable| variable.constant);
        let initializer = require!(
            variable.and_then(|variable| variable.initializer),
            "info argument of llvm.coro.id must refer to an initialized constant"
        );
        let is_table = matches!(body.cx.constant(initializer), ConstantKind::Aggregate(_));
        ensure!(
            is_table,
            "info argument of llvm.coro.id must refer to either a struct or an array"
        );
        Ok(())
    }

    /// The token goes to the intrinsics that take it, and to one call's bundle.
    fn preallocation(self) -> Check {
        const SETUP: &str = "llvm.call.preallocated.setup";
        let (body, setup, count) = (self.body, self.site.inst, self.number(0));
        let mut has_call = false;
        for user in body.f.users(setup) {
            let site = require!(body.site(user), format!("Uses of {SETUP} must be calls"));
            match body.intrinsic_of(&site) {
                Some(CallPreallocatedTeardown) => {}
                Some(CallPreallocatedArg) => {
                    let index = require!(
                        site.args.get(1).and_then(|&index| body.cx.as_i64(index)),
                        "llvm.call.preallocated.alloc arg index must be a constant"
                    );
                    let is_in_range = u64::try_from(index).is_ok_and(|index| index < count);
                    ensure!(
                        is_in_range,
                        format!(
                            "llvm.call.preallocated.alloc arg index must be between 0 and \
                             corresponding {SETUP}'s argument count"
                        )
                    );
                }
                _ => {
                    ensure!(
                        !std::mem::replace(&mut has_call, true),
                        format!("Can have at most one call corresponding to a {SETUP}")
                    );
                    let marked = (0..site.args.len())
                        .filter(|&index| body.param_has(&site, index, Attr::Preallocated))
                        .count();
                    ensure!(
                        marked != 0,
                        "cannot use preallocated intrinsics on a call without preallocated \
                         arguments"
                    );
                    ensure!(
                        marked as u64 == count,
                        format!(
                            "{SETUP} arg size must be equal to number of preallocated arguments \
                             at call site"
                        ),
                        setup,
                        user
                    );
                    let bundle = require!(
                        body.bundle(user, "preallocated"),
                        format!(
                            "Use of {SETUP} outside intrinsics must be in \"preallocated\" \
                             operand bundle"
                        )
                    );
                    ensure!(
                        bundle.first() == Some(&setup.into()),
                        format!("preallocated bundle must have token from corresponding {SETUP}")
                    );
                }
            }
        }
        Ok(())
    }
}
