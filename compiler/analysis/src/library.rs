//! The functions of the C and C++ libraries, whose meaning is known from their names.

use crate::effects::call_has;
use litkit_ir::{
    Attr, Attribute, ConstantKind, Function, Global, Inst, Module, Type, Value, float,
};

/// Each also exists with `f` and with `l` after it.
const MATH: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf exp exp10 \
    exp2 expm1 fabs fdim floor fmax fmin fmod frexp hypot ilogb ldexp log log10 log1p log2 logb modf \
    nearbyint pow remainder remquo rint round roundeven scalbln scalbn sin sincos sinh sqrt tan tanh \
    tgamma trunc";

/// By the number of their parameters.
const OTHERS: [&str; 5] = [
    "abort getchar",
    "abs atexit atof atoi atol atoll exit fclose feof ferror fflush ffs ffsl ffsll fgetc free ftell \
     getc getenv isascii isdigit labs llabs malloc perror printf putchar puts remove scanf strdup \
     strlen toascii valloc wcslen __cxa_guard_abort __cxa_guard_acquire __cxa_guard_release",
    "aligned_alloc bzero calloc fopen fprintf fputc fputs fscanf memalign open putc realloc rename \
     sprintf sscanf stpcpy strcasecmp strcat strchr strcmp strcoll strcpy strcspn strndup strnlen \
     strpbrk strrchr strspn strstr strtod strtof strtok strtold ungetc vprintf",
    "bcmp bcopy fgets fseek memchr memcmp memcpy memmove mempcpy memrchr memset posix_memalign read \
     snprintf stpncpy strncasecmp strncat strncmp strncpy strtol strtoll strtoul strtoull vfprintf \
     vsprintf write __cxa_atexit __cxa_throw",
    "fread fwrite memccpy qsort vsnprintf",
];

/// C++'s `operator new` and `operator new[]`, but not the forms that are given a place.
pub fn is_operator_new(name: &[u8]) -> bool {
    let [b'_', b'Z', b'n', b'w' | b'a', b'j' | b'm', rest @ ..] = name else { return false };
    is_standard_overload(rest)
}

/// C++'s `operator delete` and `operator delete[]`, with or without a size.
pub fn is_operator_delete(name: &[u8]) -> bool {
    let [b'_', b'Z', b'd', b'l' | b'a', b'P', b'v', rest @ ..] = name else { return false };
    is_standard_overload(rest.strip_prefix(b"m").or(rest.strip_prefix(b"j")).unwrap_or(rest))
}

fn is_standard_overload(parameters: &[u8]) -> bool {
    let rest = parameters.strip_prefix(b"St11align_val_t").unwrap_or(parameters);
    rest.is_empty() || rest == b"RKSt9nothrow_t"
}

/// Whether an optimisation may come to call a function of this name.
pub fn is_library_function(module: &Module, global: Global) -> bool {
    let name = module.name(global);
    let lists = |list: &str, name: &[u8]| list.split(' ').any(|known| known.as_bytes() == name);
    let parameters = module.cx.signature(module[global].value_type).params;
    let is_math = || {
        parameters.first().is_some_and(|first| first.is_float())
            && (lists(MATH, name)
                || lists(MATH, &name[..name.len() - 1]) && matches!(name, [.., b'f' | b'l']))
    };
    let could_be_c = (1..20).contains(&name.len()) && !name.iter().any(u8::is_ascii_uppercase);
    is_operator_new(name)
        || is_operator_delete(name)
        || could_be_c
            && (is_math() || OTHERS.get(parameters.len()).is_some_and(|list| lists(list, name)))
}

/// The name of the function that a call calls, unless it may not be taken for the library's.
pub fn builtin_callee(module: &Module, f: &Function, call: Inst) -> Option<&'static [u8]> {
    let callee = f.direct_callee(call).filter(|&callee| module[callee].as_function().is_some())?;
    let (name, caller) = (module.name(callee), module[f.global()].attrs().function(f.cx));
    let bans = |attribute: &Attribute| {
        let Attribute::String(key, _) = *attribute else { return false };
        f.cx.text(key)
            .strip_prefix(b"no-builtin")
            .is_some_and(|rest| rest == b"s" || rest.strip_prefix(b"-") == Some(name))
    };
    let is_builtin = f.op(call).call()?.ty == module[callee].value_type
        && (call_has(module, f, call, Attr::Builtin)
            || !call_has(module, f, call, Attr::NoBuiltin))
        && !caller.items(f.cx).iter().any(bans);
    is_builtin.then_some(name)
}

/// Whether a call of a mathematical function has constant arguments for which it cannot set `errno`.
pub(crate) fn is_errorless_math(f: &Function, call: Inst, name: &[u8]) -> bool {
    let ty = f.ty(call);
    let number = |value: &Value| match f.cx.constant(value.as_constant()?) {
        ConstantKind::Float(bits) if f.ty(*value) == ty => {
            Some(f64::from_bits(float::widen(ty, bits as u64)))
        }
        _ => None,
    };
    let (stem, largest, smallest) = match ty {
        Type::DOUBLE => (Some(name), f64::MAX, f64::MIN_POSITIVE),
        Type::FLOAT => (name.strip_suffix(b"f"), f32::MAX.into(), f32::MIN_POSITIVE.into()),
        _ => return false,
    };
    let in_range = |result: f64| (smallest..=largest).contains(&result.abs());
    let arguments: Option<Vec<_>> = f.call_args(call).iter().map(number).collect();
    match (stem.unwrap_or_default(), &arguments.unwrap_or_default()[..]) {
        (b"log" | b"log2" | b"log10", &[x]) => x.is_nan() || x > 0.0,
        (b"sqrt", &[x]) => x.is_nan() || x >= 0.0,
        (b"sin" | b"cos" | b"tan", &[x]) => !x.is_infinite(),
        (b"asin" | b"acos", &[x]) => x.is_nan() || x.abs() <= 1.0,
        (b"atan", [_]) => true,
        (b"atan2", &[y, x]) => y == 0.0 || in_range(y.atan2(x)),
        (b"exp", &[x]) => in_range(x.exp()),
        (b"exp2", &[x]) => in_range(x.exp2()),
        (b"sinh" | b"cosh", &[x]) => in_range(x.cosh()),
        (b"pow", &[x, y]) => in_range(x.powf(y)) || y == 1.0,
        (b"fmod" | b"remainder", &[x, y]) => x.is_nan() || y.is_nan() || x.is_finite() && y != 0.0,
        _ => false,
    }
}
