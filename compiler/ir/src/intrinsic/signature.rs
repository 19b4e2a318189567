//! The notation for an intrinsic's types, and matching a function type against it.
//!
//! | Notation | Means |
//! | --- | --- |
//! | `i32`, `f64`, `p0`, `v4f32`, `nxv2i1`, `void`, `token`, `md` | that type |
//! | `any`, `int`, `fp`, `vec`, `anyptr` | a type that the name spells out; `int` and `fp` allow vectors |
//! | `$N` | the same as the Nth such type, counted from 0 and from the result |
//! | `$N:i1` | `i1`, or as many of them as `$N` has lanes |
//! | `$N.lane`, `$N.int` | its element; its shape with integer lanes |
//! | `$N.wide`, `$N.narrow` | with lanes twice or half as wide |
//! | `$N/K`, `$N*K` | with a Kth of the lanes; with K times the lanes in the same bits |
//! | `ptrs$N` | a vector of as many pointers as `$N` has lanes, which the name spells out |
//! | `_` | a type that is not checked; [`Intrinsic::function_type`] cannot make it |
//! | `{a;b}` | a struct, as the result |
//! | `...` | further arguments |

use super::Intrinsic;
use crate::{Context, Type, TypeKind};
use smallvec::SmallVec;

pub(super) const SHORT_NAMES: &[(&str, Type)] = &[
    ("f16", Type::HALF),
    ("bf16", Type::BFLOAT),
    ("f32", Type::FLOAT),
    ("f64", Type::DOUBLE),
    ("f80", Type::X86_FP80),
    ("f128", Type::FP128),
    ("ppcf128", Type::PPC_FP128),
    ("x86amx", Type::X86_AMX),
    ("isVoid", Type::VOID),
    ("Metadata", Type::METADATA),
    ("void", Type::VOID),
    ("md", Type::METADATA),
    ("token", Type::TOKEN),
];

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum SignatureMismatch {
    Result,
    Parameter,
    /// One of the two takes further arguments and the other does not.
    Variadic,
}

type Types = SmallVec<[Type; 4]>;

fn is_overload(word: &str) -> bool {
    matches!(word, "any" | "int" | "fp" | "vec" | "anyptr") || word.starts_with("ptrs$")
}

fn type_word(slot: &str) -> &str {
    slot.split_once(' ').map_or(slot, |(word, _)| word)
}

/// The words of a result: one, or a struct's fields.
fn result_words(slot: &str) -> impl Iterator<Item = &str> {
    type_word(slot).trim_matches(['{', '}']).split(';')
}

impl Intrinsic {
    /// The notation of the result and of each fixed parameter, with their attributes.
    pub(super) fn slots(self) -> (&'static str, impl Iterator<Item = &'static str> + Clone) {
        let (result, params) =
            self.row().1.trim_end_matches(')').split_once('(').unwrap_or_default();
        (result, params.split(", ").filter(|slot| !matches!(*slot, "" | "...")))
    }

    fn is_variadic(self) -> bool {
        self.row().1.ends_with("...)")
    }

    /// Whether its name has a suffix of types.
    pub(crate) fn is_overloaded(self) -> bool {
        let (result, params) = self.slots();
        result_words(result).chain(params.map(type_word)).any(is_overload)
    }

    /// The types that the name of a function with type `ty` must spell out.
    pub fn overloads(self, cx: &Context, ty: Type) -> Result<Types, SignatureMismatch> {
        use SignatureMismatch as Mismatch;
        let actual = cx.signature(ty);
        let (result, params) = self.slots();
        let results = match cx.type_kind(actual.result) {
            _ if !result.starts_with('{') => std::slice::from_ref(&actual.result),
            TypeKind::Struct { fields, packed: false } if !actual.result.is_named_struct() => {
                fields
            }
            _ => return Err(Mismatch::Result),
        };
        if results.len() != result_words(result).count() {
            return Err(Mismatch::Result);
        }
        let pairs = || {
            let results =
                result_words(result).zip(results).map(|(word, &ty)| (word, ty, Mismatch::Result));
            let params = params.clone().map(type_word).zip(actual.params);
            results.chain(params.map(|(word, &ty)| (word, ty, Mismatch::Parameter)))
        };
        let overloads: Types =
            pairs().filter(|pair| is_overload(pair.0)).map(|pair| pair.1).collect();
        // A result that only follows a parameter is not to blame if that parameter is wrong.
        let follows = !result_words(result).any(is_overload) && result.contains('$');
        let misfits = pairs().filter(|&(word, ty, _)| !fits(cx, word, ty, &overloads));
        if let Some((.., mismatch)) =
            misfits.min_by_key(|pair| follows && pair.2 == Mismatch::Result)
        {
            return Err(mismatch);
        }
        match actual.params.len().cmp(&params.count()) {
            std::cmp::Ordering::Greater => Err(Mismatch::Parameter),
            std::cmp::Ordering::Equal if actual.variadic == self.is_variadic() => Ok(overloads),
            _ => Err(Mismatch::Variadic),
        }
    }

    /// Its type, given the types that it is overloaded on, which must fit.
    pub fn function_type(self, cx: &Context, overloads: &[Type]) -> Type {
        let mut unused = overloads.iter().copied();
        let mut resolve = |word: &str| {
            let ty = if is_overload(word) { unused.next() } else { evaluate(cx, word, overloads) };
            ty.expect("types that fit the intrinsic")
        };
        let (result, params) = self.slots();
        let fields: Types = result_words(result).map(&mut resolve).collect();
        let result =
            if result.starts_with('{') { cx.struct_type(&fields, false) } else { fields[0] };
        cx.function_type(
            result,
            &params.map(type_word).map(resolve).collect::<Types>(),
            self.is_variadic(),
        )
    }
}

fn fits(cx: &Context, word: &str, ty: Type, overloads: &[Type]) -> bool {
    match word {
        "any" | "_" => true,
        "int" => cx.scalar(ty).is_int(),
        "fp" => cx.scalar(ty).is_float(),
        "vec" => ty.is_vector(),
        "anyptr" => ty.is_ptr(),
        _ => match word.strip_prefix("ptrs") {
            Some(like) => {
                let lanes = evaluate(cx, like, overloads).and_then(|like| cx.vector_len(like));
                lanes.is_some() && cx.vector_len(ty) == lanes && cx.scalar(ty).is_ptr()
            }
            None => evaluate(cx, word, overloads) == Some(ty),
        },
    }
}

fn evaluate(cx: &Context, word: &str, overloads: &[Type]) -> Option<Type> {
    let Some(reference) = word.strip_prefix('$') else { return concrete(cx, word) };
    let (index, change) = reference.split_at(1);
    let base = *overloads.get(index.parse::<usize>().ok()?)?;
    let lane = cx.scalar(base);
    let resized = |bits: u32| match (lane.is_int(), bits) {
        (true, 1..=Type::MAX_INT_BITS) => Some(Type::int(bits)),
        _ => [Type::HALF, Type::FLOAT, Type::DOUBLE]
            .into_iter()
            .find(|ty| ty.float_bits() == Some(bits)),
    };
    match change.split_at(change.len().min(1)) {
        ("", _) => Some(base),
        (":", scalar) => Some(cx.with_scalar(base, concrete(cx, scalar)?)),
        (".", "lane") => base.is_vector().then_some(lane),
        (".", "int") => Some(cx.with_scalar(base, Type::int(cx.scalar_bits(base)?))),
        (".", "wide") => Some(cx.with_scalar(base, resized(cx.scalar_bits(base)? * 2)?)),
        (".", "narrow") => Some(cx.with_scalar(base, resized(cx.scalar_bits(base)? / 2)?)),
        (operator, factor) => {
            let ((len, scalable), factor) = (cx.vector_len(base)?, factor.parse::<u32>().ok()?);
            let (lane, len) = match operator {
                "/" => (lane, Some(len / factor).filter(|_| len % factor == 0)),
                _ => (resized(cx.scalar_bits(base)? / factor)?, len.checked_mul(factor)),
            };
            Some(cx.vector_type(lane, len?, scalable))
        }
    }
}

fn concrete(cx: &Context, word: &str) -> Option<Type> {
    if let Some(row) = SHORT_NAMES.iter().find(|row| row.0 == word) {
        return Some(row.1);
    }
    if word == "svcount" {
        return Some(cx.target_type(cx.symbol("aarch64.svcount"), &[], &[]));
    }
    let (letters, rest) = word.split_at(word.find(|c: char| c.is_ascii_digit())?);
    let (digits, lane) =
        rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    let number = digits.parse().ok()?;
    match letters {
        "i" => Some(Type::int(number)),
        "p" => Some(Type::ptr(number)),
        _ => Some(cx.vector_type(concrete(cx, lane)?, number, letters == "nxv")),
    }
}
