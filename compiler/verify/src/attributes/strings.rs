//! The string attributes whose values have a fixed form.

use crate::checker::Checker;
use crate::fault::{Check, lossy};
use litkit_ir::{AttrSet, Attribute, FunctionType, Type, Value};

const BOOLEANS: &[&str] = &[
    "allow_direct_access_in_hot_patch_function",
    "less-precise-fpmad",
    "loader-replaceable",
    "marked_for_windows_hot_patching",
    "no-infs-fp-math",
    "no-inline-line-tables",
    "no-jump-tables",
    "no-nans-fp-math",
    "no-signed-zeros-fp-math",
    "profile-sample-accurate",
    "use-sample-profile",
];
const SWITCH: &[&str] = &["", "true", "false"];

impl Checker<'_> {
    pub(super) fn boolean_strings(&self, set: AttrSet) {
        for &item in set.items(self.cx) {
            if let Attribute::String(key, value) = item
                && is_among(self.cx.text(key), BOOLEANS)
                && !is_among(self.cx.text(value), SWITCH)
            {
                self.report(Err(fault!(invalid_value(
                    &lossy(self.cx.text(key)),
                    self.cx.text(value)
                ))));
            }
        }
    }

    /// AArch64's scalable matrix extension: one way at most to treat each part of its state.
    pub(super) fn streaming_modes(&self, set: AttrSet, holder: Value) -> Check {
        const AGNOSTIC: &str = "aarch64_za_state_agnostic";
        let has = |key: &str| set.string(self.cx, key).is_some();
        ensure!(
            !has("aarch64_pstate_sm_enabled") || !has("aarch64_pstate_sm_compatible"),
            "Attributes 'aarch64_pstate_sm_enabled and aarch64_pstate_sm_compatible' are \
             incompatible!",
            holder
        );
        for state in ["za", "zt0"] {
            let keys = ["new", "in", "out", "inout", "preserves"]
                .map(|way| ["aarch64", way, state].join("_"));
            let count = keys.iter().filter(|key| has(key)).count() + usize::from(has(AGNOSTIC));
            ensure!(
                count <= 1,
                format!(
                    "Attributes '{}' and '{AGNOSTIC}' are mutually exclusive",
                    keys.join("', '")
                ),
                holder
            );
        }
        Ok(())
    }

    pub(super) fn string_values(
        &self,
        set: AttrSet,
        signature: FunctionType,
        holder: Value,
    ) -> Check {
        let get = |key: &str| set.string(self.cx, key);
        let complain = |message: String| self.report(Err(fault!(message, holder)));
        let must_satisfy = |key: &str, is_valid: &dyn Fn(&[u8]) -> bool| {
            get(key)
                .filter(|value| !is_valid(value))
                .inspect(|value| complain(invalid_value(key, value)));
        };
        let one_of = |key: &str, words: &[&str]| must_satisfy(key, &|value| is_among(value, words));
        let unsigned = |key: &str| {
            if let Some(value) = get(key).filter(|value| parse_unsigned(value).is_none()) {
                complain(format!("\"{key}\" takes an unsigned integer: {}", lossy(value)));
            }
        };
        one_of("frame-pointer", &["all", "non-leaf", "non-leaf-no-reserve", "none", "reserved"]);
        unsigned("patchable-function-prefix");
        unsigned("patchable-function-entry");
        ensure!(
            get("patchable-function-entry-section") != Some(b""),
            "\"patchable-function-entry-section\" must not be empty"
        );
        unsigned("warn-stack-size");
        one_of("sign-return-address", &["none", "all", "non-leaf"]);
        one_of("sign-return-address-key", &["a_key", "b_key"]);
        let has_use =
            get("sign-return-address-key").is_none() || get("sign-return-address").is_some();
        self.expect(
            has_use,
            "'sign-return-address-key' present without `sign-return-address`",
            None,
        );
        one_of("branch-target-enforcement", SWITCH);
        one_of("branch-protection-pauth-lr", SWITCH);
        one_of("guarded-control-stack", SWITCH);
        if let Some(name) = get("vector-function-abi-variant")
            .filter(|name| self.is_vector_variant(name, signature) != Some(true))
        {
            complain(format!("invalid name for a VFABI variant: {}", lossy(name)));
        }
        must_satisfy("denormal-fp-math", &is_denormal_mode);
        must_satisfy("denormal-fp-math-f32", &is_denormal_mode);
        get("modular-format").map_or(Ok(()), |value| modular_format(value, signature, holder))?;
        get("target-features").map_or(Ok(()), |value| target_features(value, holder))
    }

    /// `_ZGV`, the instruction set, the mask, the lanes, a letter for each parameter, `_`, the
    /// scalar function, and perhaps the vector function in brackets.
    fn is_vector_variant(&self, name: &[u8], signature: FunctionType) -> Option<bool> {
        let rest = str::from_utf8(name).ok()?.strip_prefix("_ZGV")?;
        let (isa, rest) = rest.split_at_checked(if rest.starts_with("_LLVM_") { 6 } else { 1 })?;
        let rest = rest.strip_prefix(['M', 'N'])?;
        let (lanes, rest) =
            if rest.starts_with('x') { rest.split_at(1) } else { split_digits(rest) };
        let (mut letters, names) = rest.split_once('_')?;
        let mut widened = Vec::from_iter(Some(signature.result).filter(|&ty| ty != Type::VOID));
        for &ty in signature.params {
            widened.extend(letters.starts_with('v').then_some(ty));
            letters = skip_parameter(letters)?;
        }
        let is_named = match names.split_once('(') {
            Some((scalar, vector)) => {
                !scalar.is_empty() && vector.len() > 1 && vector.ends_with(')')
            }
            None => !names.is_empty() && isa != "_LLVM_",
        };
        let has_size = |ty: &Type| {
            ty.is_ptr()
                || ty.is_struct()
                || matches!(ty.int_bits().or(ty.float_bits()), Some(8 | 16 | 32 | 64))
        };
        let has_lanes = match lanes {
            "x" => matches!(isa, "s" | "r") && !widened.is_empty() && widened.iter().all(has_size),
            _ => lanes.parse::<u32>().ok()? != 0,
        };
        Some(is_named && has_lanes && letters.is_empty() && !signature.params.is_empty())
    }
}

/// What follows one parameter of a vector variant: vector, uniform or linear, with its step and
/// its alignment.
fn skip_parameter(text: &str) -> Option<&str> {
    let rest = match text.strip_prefix(['l', 'R', 'L', 'U']) {
        Some(rest) if rest.starts_with('s') => {
            Some(split_digits(&rest[1..])).filter(|(position, _)| !position.is_empty())?.1
        }
        Some(rest) => split_digits(rest.strip_prefix('n').unwrap_or(rest)).1,
        None => text.strip_prefix(['v', 'u'])?,
    };
    let Some((alignment, rest)) = rest.strip_prefix('a').map(split_digits) else {
        return Some(rest);
    };
    alignment.parse::<u64>().ok()?.is_power_of_two().then_some(rest)
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

fn modular_format(value: &[u8], signature: FunctionType, holder: Value) -> Check {
    let parts: Vec<_> = value.split(|&byte| byte == b',').collect();
    let says = |rule: &str| format!("modular-format attribute {rule}");
    ensure!(parts.len() >= 5, says("requires at least 5 arguments"), holder);
    let first =
        require!(parse_unsigned(parts[2]), says("first arg index is not an integer"), holder);
    ensure!(
        first as usize <= signature.params.len() + usize::from(signature.variadic),
        says("first arg index is out of bounds"),
        holder
    );
    Ok(())
}

fn target_features(value: &[u8], holder: Value) -> Check {
    for feature in value.split(|&byte| byte == b',').filter(|_| !value.is_empty()) {
        ensure!(
            !feature.is_empty(),
            "target-features attribute should not contain an empty string"
        );
        ensure!(
            matches!(feature[0], b'+' | b'-'),
            format!("target feature '{}' must start with a '+' or '-'", lossy(feature)),
            holder
        );
    }
    Ok(())
}

/// How results are treated and, after a comma, how inputs are.
fn is_denormal_mode(value: &[u8]) -> bool {
    value
        .splitn(2, |&byte| byte == b',')
        .all(|mode| is_among(mode, &["", "ieee", "preserve-sign", "positive-zero", "dynamic"]))
}

fn parse_unsigned(value: &[u8]) -> Option<u32> {
    str::from_utf8(value).ok().filter(|digits| !digits.starts_with('+'))?.parse().ok()
}

/// Whether LLVM itself defines a string attribute with this key.
pub(crate) fn is_defined_string(key: &[u8]) -> bool {
    is_among(key, BOOLEANS) || is_among(key, &["denormal-fp-math", "denormal-fp-math-f32"])
}

fn is_among(text: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| word.as_bytes() == text)
}

fn invalid_value(key: &str, value: &[u8]) -> String {
    format!("invalid value for '{key}' attribute: {}", lossy(value))
}
