//! Arm's branch protection, which module flags once asked for and function attributes now do. A
//! flag is 1 in the old scheme, and 2 once the functions have their attributes.

use litkit_ir::{AttrSet, Attribute, Context, Metadata, Module, Type};

const SWITCHES: [&str; 3] =
    ["branch-target-enforcement", "branch-protection-pauth-lr", "guarded-control-stack"];
const SIGN: &str = "sign-return-address";
const SIGN_ALL: &str = "sign-return-address-all";
const SIGN_WITH_B_KEY: &str = "sign-return-address-with-bkey";
const MIN: i64 = 8;

pub(super) fn upgrade(module: &mut Module) {
    let cx = module.cx;
    let is_arm =
        ["aarch64", "arm", "thumb"].iter().any(|arch| module.triple.arch().starts_with(arch));
    let value =
        |key: &str| module.flag(key).and_then(|flag| cx.as_u64(flag.as_constant()?)).unwrap_or(0);
    let keys = SWITCHES.into_iter().chain([SIGN, SIGN_ALL, SIGN_WITH_B_KEY]);
    if !is_arm || keys.clone().any(|key| value(key) == 2) {
        return;
    }
    let on: Vec<&str> = keys.filter(|key| value(key) == 1).collect();
    for function in module
        .functions()
        .iter()
        .map(|&global| &module[global])
        .filter(|data| !data.is_declaration())
    {
        let attrs = function.attrs();
        let upgraded = upgrade_set(cx, attrs.function(cx), &on);
        if upgraded != attrs.function(cx) {
            function.set_attrs(attrs.with_function(cx, upgraded));
        }
    }
    let int = |value| Metadata::from(cx.int(Type::I32, value));
    let lists = module
        .named_metadata
        .iter_mut()
        .filter(|named| cx.text(named.name) == b"llvm.module.flags");
    for flag in lists.flat_map(|named| &mut named.nodes) {
        let key = cx.node(*flag).operand(1);
        if on.iter().any(|name| cx.as_text(key) == Some(name.as_bytes())) {
            *flag = cx.tuple(&[int(MIN), key, int(2)]);
        }
    }
}

fn upgrade_set(cx: &Context, mut set: AttrSet, on: &[&str]) -> AttrSet {
    let attribute = |key: &str, value: &str| [Attribute::String(cx.symbol(key), cx.symbol(value))];
    if on.contains(&SIGN) {
        let scope = if on.contains(&SIGN_ALL) { "all" } else { "non-leaf" };
        let key = if on.contains(&SIGN_WITH_B_KEY) { "b_key" } else { "a_key" };
        for (name, value) in [(SIGN, scope), ("sign-return-address-key", key)] {
            if set.string(cx, name).is_none() {
                set = set.with(cx, attribute(name, value));
            }
        }
    }
    for name in SWITCHES {
        let key = || cx.symbol(name);
        let is_other =
            |item: &Attribute| !matches!(*item, Attribute::String(own, _) if own == key());
        set = match set.string(cx, name) {
            Some(b"false") => set.filter(cx, is_other),
            Some(b"true") => set.with(cx, attribute(name, "")),
            None if on.contains(&name) => set.with(cx, attribute(name, "")),
            _ => set,
        };
    }
    set
}
