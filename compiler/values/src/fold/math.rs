//! Mathematical functions of constants, as intrinsics and as calls of the C library.

use super::Folder;
use crate::{Float, Int};
use litkit_ir::{Constant, FpClass, Intrinsic, Intrinsic::*, Opcode, Type};
use rustc_apfloat::Round as Mode;

pub(super) fn is_math(id: Intrinsic) -> bool {
    matches!(
        id,
        Fabs | Copysign
            | Canonicalize
            | Fma
            | Fmuladd
            | Ldexp
            | Powi
            | IsFpclass
            | FptosiSat
            | FptouiSat
    ) || matches!(id, Floor | Ceil | Trunc | Rint | Nearbyint | Round | Roundeven)
        || matches!(id, Minnum | Maxnum | Minimum | Maximum | Minimumnum | Maximumnum)
        || matches!(id, Sqrt | Pow | Exp | Exp2 | Exp10 | Log | Log2 | Log10)
        || matches!(id, Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh)
}

/// The functions whose result IEEE 754 lays down, by their names in C or as intrinsics.
fn exact(name: &str, args: &[Float]) -> Option<Float> {
    Some(match (name, args) {
        ("fabs", &[x]) => x.with_sign(false),
        ("copysign", &[x, sign]) => x.with_sign(sign.is_negative()),
        ("floor", &[x]) => x.round(Mode::TowardNegative),
        ("ceil", &[x]) => x.round(Mode::TowardPositive),
        ("trunc", &[x]) => x.round(Mode::TowardZero),
        ("round", &[x]) => x.round(Mode::NearestTiesToAway),
        ("rint" | "nearbyint" | "roundeven", &[x]) => x.round(Mode::NearestTiesToEven),
        ("fmod", &[x, y]) => Some(x.binary(Opcode::FRem, y)).filter(|result| !result.is_nan())?,
        ("remainder", &[x, y]) => Some(x.remainder(y)).filter(|result| !result.is_nan())?,
        ("minimum" | "maximum", &[x, y]) if x.is_nan() || y.is_nan() => {
            if x.is_nan() { x } else { y }.quieted()
        }
        (
            "fmin" | "fmax" | "minnum" | "maxnum" | "minimum" | "maximum" | "minimumnum"
            | "maximumnum",
            &[x, y],
        ) => match x.order(y) {
            None => if x.is_nan() { y } else { x }.quieted(),
            Some(order) => {
                let is_less = order.then(y.is_negative().cmp(&x.is_negative())).is_lt();
                if is_less == name.contains("min") { x } else { y }
            }
        },
        _ => return None,
    })
}

/// The other functions, by the host's library. `None` where a call would report an error.
fn approximate(name: &str, args: &[Float]) -> Option<Float> {
    let ty = args.first().map(|arg| arg.ty).filter(|&ty| litkit_ir::float::fits_double(ty))?;
    let x = args[0].to_f64();
    let result = match (name, args.get(1).map(|y| y.to_f64())) {
        ("pow", Some(y)) => x.powf(y),
        ("atan2", Some(y)) if x != 0.0 || y != 0.0 => x.atan2(y),
        (_, Some(_)) => return None,
        ("sqrt", _) => x.sqrt(),
        ("exp", _) => x.exp(),
        ("exp2", _) => x.exp2(),
        ("exp10", _) => 10f64.powf(x),
        ("log", _) => x.ln(),
        ("log2", _) => x.log2(),
        ("log10", _) => x.log10(),
        ("log1p", _) => x.ln_1p(),
        ("sin", _) => x.sin(),
        ("cos", _) => x.cos(),
        ("tan", _) => x.tan(),
        ("asin", _) => x.asin(),
        ("acos", _) => x.acos(),
        ("atan", _) => x.atan(),
        ("sinh", _) => x.sinh(),
        ("cosh", _) => x.cosh(),
        ("tanh", _) => x.tanh(),
        _ => return None,
    };
    let rounded = Float::of(ty, result);
    let is_exact_zero = result == 0.0 && (x == 0.0 || x == 1.0);
    (args.iter().all(|arg| !arg.is_nan() && !arg.is_infinite())
        && (rounded.is_normal() || is_exact_zero))
        .then_some(rounded)
}

impl Folder<'_> {
    fn math(&self, name: &str, ty: Type, args: &[Constant]) -> Option<Constant> {
        let args: Vec<_> = args
            .iter()
            .map(|&arg| self.as_float(arg).filter(|arg| arg.ty == ty))
            .collect::<Option<_>>()?;
        exact(name, &args).or_else(|| approximate(name, &args)).map(|result| self.float(result))
    }

    /// A call of the C library's function with this name.
    pub fn library_call(&self, name: &[u8], ty: Type, args: &[Constant]) -> Option<Constant> {
        let name = match (str::from_utf8(name).ok()?, ty) {
            (name, Type::DOUBLE) => name,
            (name, Type::FLOAT) => name.strip_suffix('f')?,
            (name, _) => name.strip_suffix('l')?,
        };
        self.math(name, ty, args).filter(|_| !name.starts_with('m') && name != "exp10")
    }

    pub(super) fn math_intrinsic(
        &self,
        id: Intrinsic,
        ty: Type,
        args: &[Constant],
    ) -> Option<Constant> {
        let cx = self.cx;
        if self.is_undef(args[0]) && matches!(id, Canonicalize | FptosiSat | FptouiSat | Cos) {
            return Some(cx.zero(ty));
        }
        let arg = |index: usize| self.as_float(args[index]);
        let result = match id {
            IsFpclass => {
                return Some(Constant::bool(
                    arg(0)?
                        .class()
                        .intersects(FpClass::from_bits_truncate(cx.as_u64(args[1])? as u16)),
                ));
            }
            FptosiSat | FptouiSat => {
                return Some(
                    self.int(
                        ty,
                        arg(0)?
                            .to_int(
                                ty.int_bits().filter(|&bits| bits <= Int::MAX_BITS)?,
                                id == FptosiSat,
                            )
                            .0,
                    ),
                );
            }
            Canonicalize => self.flushed(
                self.float_operand(args[0])
                    .filter(|x| !x.is_nan() && (x.ty != Type::X86_FP80 || x.is_zero()))?,
                false,
            )?,
            Fma | Fmuladd => arg(0)?.mul_add(arg(1)?, arg(2)?),
            Ldexp => arg(0)?.scale(cx.as_i64(args[1])?.clamp(-100_000, 100_000) as i32),
            Powi if litkit_ir::float::fits_double(ty) => {
                Float::of(ty, arg(0)?.to_f64().powf(cx.as_i64(args[1])? as f64))
            }
            _ => return self.math(id.name(), ty, args),
        };
        Some(self.float(result))
    }
}
