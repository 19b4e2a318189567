//! The intrinsics of integer, fixed-point and floating-point arithmetic.

use super::Use;
use crate::fault::{Check, lossy};
use litkit_ir::{FpClass, Intrinsic::*, Opcode, Predicate};

const ROUNDING_MODES: [&str; 5] = [
    "round.tonearest",
    "round.tonearestaway",
    "round.downward",
    "round.upward",
    "round.towardzero",
];

impl Use<'_> {
    pub(super) fn number_rules(self) -> Check {
        let (cx, result, inst) = (self.body.cx, self.result(), self.site.inst);
        let bits = cx.scalar_bits(result).unwrap_or(0);
        match self.id {
            Bswap => {
                self.holds(bits.is_multiple_of(16), "bswap must be an even number of bytes")?
            }
            Scmp | Ucmp => {
                self.holds(bits >= 2, "result type must be at least 2 bits wide")?;
                self.holds(
                    result.is_vector() == self.ty(0).is_vector(),
                    "ucmp/scmp argument and result types must both be either vector or scalar \
                     types",
                )?;
                self.holds(
                    self.keeps_lanes(),
                    "return type and arguments must have the same number of elements",
                )?;
            }
            SmulFix | SmulFixSat | SdivFix | SdivFixSat => ensure!(
                self.number(2) < bits.into(),
                "the scale of s[mul|div]_fix[_sat] must be less than the width of the operands",
            ),
            UmulFix | UmulFixSat | UdivFix | UdivFixSat => ensure!(
                self.number(2) <= bits.into(),
                "the scale of u[mul|div]_fix[_sat] must be less than or equal to the width of the \
                 operands",
            ),
            Lrint | Llrint | Lround | Llround => {
                let name =
                    lossy(self.site.function.map_or(b"", |callee| self.body.module.name(callee)));
                ensure!(
                    result.is_vector() == self.ty(0).is_vector(),
                    format!("{name}: argument and result disagree on vector use"),
                    inst
                );
                ensure!(
                    self.keeps_lanes(),
                    format!("{name}: argument must be same length as result"),
                    inst
                );
            }
            IsFpclass | VpIsFpclass => ensure!(
                self.number(1) <= FpClass::all().bits().into(),
                format!("unsupported bits for llvm.{} test mask", self.id.name())
            ),
            FptruncRound => {
                let mode = require!(
                    self.text(1),
                    "invalid value for llvm.fptrunc.round metadata operand (the operand should be \
                     a string)",
                    self.arg(1)
                );
                self.holds(ROUNDING_MODES.contains(&mode), "unsupported rounding mode argument")?;
            }
            id if id.name().starts_with("experimental.constrained.") => self.constrained()?,
            _ => {}
        }
        Ok(())
    }

    /// Whether the result has as many lanes as the first argument.
    pub(super) fn keeps_lanes(self) -> bool {
        self.body.cx.vector_len(self.result()) == self.body.cx.vector_len(self.ty(0))
    }

    /// Whether the third argument names a predicate that compares.
    pub(super) fn has_predicate(self, opcode: Opcode) -> bool {
        let predicate = self.text(2).and_then(|word| Predicate::parse(opcode, word.as_bytes()));
        !matches!(predicate, None | Some(Predicate::True | Predicate::False))
    }

    /// The last argument says how exceptions behave, and one before it may say how to round.
    fn constrained(self) -> Check {
        let (cx, result, last) = (self.body.cx, self.result(), self.site.args.len() - 1);
        let compares = matches!(self.id, ConstrainedFcmp | ConstrainedFcmps);
        self.holds(
            !compares || self.has_predicate(Opcode::FCmp),
            "invalid predicate for constrained FP comparison intrinsic",
        )?;
        let [from, to] = [self.ty(0), result].map(|ty| cx.scalar_bits(ty));
        match self.id {
            ConstrainedLrint | ConstrainedLlrint | ConstrainedLround | ConstrainedLlround => {
                self.holds(
                    !result.is_vector() && !self.ty(0).is_vector(),
                    "Intrinsic does not support vectors",
                )?;
            }
            ConstrainedFptosi | ConstrainedFptoui | ConstrainedSitofp | ConstrainedUitofp
            | ConstrainedFptrunc | ConstrainedFpext => {
                self.holds(
                    result.is_vector() == self.ty(0).is_vector(),
                    "Intrinsic first argument and result disagree on vector use",
                )?;
                self.holds(
                    self.keeps_lanes(),
                    "Intrinsic first argument and result vector lengths must be equal",
                )?;
                self.holds(
                    self.id != ConstrainedFptrunc || from > to,
                    "Intrinsic first argument's type must be larger than result type",
                )?;
                self.holds(
                    self.id != ConstrainedFpext || from < to,
                    "Intrinsic first argument's type must be smaller than result type",
                )?;
            }
            _ => {}
        }
        self.holds(
            matches!(
                self.text(last),
                Some("fpexcept.ignore" | "fpexcept.maytrap" | "fpexcept.strict")
            ),
            "invalid exception behavior argument",
        )?;
        let rounds = !compares && self.ty(last - 1) == litkit_ir::Type::METADATA;
        let is_mode = |mode| mode == "round.dynamic" || ROUNDING_MODES.contains(&mode);
        self.holds(
            !rounds || self.text(last - 1).is_some_and(is_mode),
            "invalid rounding mode argument",
        )
    }
}
