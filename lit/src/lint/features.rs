//! A feature that no config has is simply false, so a misspelt one turns a test off for good.

use crate::config::Config;
use crate::script::Script;
use crate::script::directives::Keywords;
use litkit_tool::lint::{Finding, typos};

/// Features of other machines and builds, which a config has only there.
const COMMON: &str = "asserts shell true false native zlib zstd asan msan tsan ubsan lsan dfsan hwasan \
    rtsan tysan nsan valgrind vg_leak long_tests expensive_checks default_triple object-emission \
    thread_support plugins libxml2 curl httplib host-byteorder-little-endian host-byteorder-big-endian";
const SYSTEMS: &str = "linux darwin windows freebsd netbsd openbsd aix solaris zos cygwin haiku";
const PROCESSORS: &str = "x86 x86_64 aarch64 arm riscv64 powerpc64 powerpc64le s390x loongarch64";
const BACK_ENDS: &str = "aarch64 amdgpu arc arm avr bpf csky directx hexagon lanai loongarch m68k mips \
    msp430 nvptx powerpc riscv sparc spirv systemz ve webassembly x86 xcore xtensa";

fn known(config: &Config) -> impl Iterator<Item = String> {
    let each = |list: &'static str, form: &'static str| {
        list.split_whitespace().map(move |n| form.replace('*', n))
    };
    let own = config.features.iter().chain(&config.declared_features).cloned();
    let others = [
        (COMMON, "*"),
        (SYSTEMS, "system-*"),
        (PROCESSORS, "target-*"),
        (BACK_ENDS, "*-registered-target"),
    ];
    own.chain(others.into_iter().flat_map(move |(list, form)| each(list, form)))
}

pub(super) fn is_known(name: &str, config: &Config) -> bool {
    config.features.contains(name) || known(config).any(|known| known == name)
}

pub(super) fn check(source: &[u8], script: &Script, config: &Config, findings: &mut Vec<Finding>) {
    let mut unknown: Vec<_> = script.conditions.used_features().collect();
    unknown.sort_unstable();
    unknown.dedup();
    unknown.retain(|name| !name.contains("{{") && !is_known(name, config));
    for name in unknown {
        // `avx2` is no slip for `avx`, nor `python2` for `python3`.
        let letters = |word: &str| word.replace(|c: char| c.is_ascii_digit() || c == '.', "");
        let distance = |known: &str| match typos(name, known) {
            _ if known.strip_prefix("system-") == Some(name) => Some(1),
            0 => Some(0),
            _ if letters(name) == letters(known) || name.len().min(known.len()) < 3 => None,
            _ if name.strip_prefix("no").is_some_and(|rest| rest == known) => None,
            slips => (slips <= name.len().max(known.len()) / 9 + 1 && slips <= 2).then_some(slips),
        };
        let mut near: Vec<_> = known(config).filter_map(|k| Some((distance(&k)?, k))).collect();
        near.sort();
        near.dedup();
        let Some((slips, meant)) = near.first() else { continue };
        let is_sure =
            near.get(1).is_none_or(|second| second.0 > *slips) && (*slips == 0 || name.len() > 4);
        let keywords = Keywords::standard();
        let is_condition =
            |keyword| ["REQUIRES:", "UNSUPPORTED:", "XFAIL:"].contains(&keywords.name(keyword));
        for line in keywords
            .scan(&source[..super::keywords::end(source)])
            .filter(|l| is_condition(l.keyword))
        {
            let offset = super::place(source, line.number as usize, name.as_bytes());
            if source[offset..].starts_with(name.as_bytes()) {
                let cause = format!("no config has the feature '{name}', so it is always false");
                let fix = is_sure.then(|| (offset..offset + name.len(), meant.clone()));
                findings.push(
                    Finding::new("feature", offset, cause, format!("did you mean '{meant}'?"))
                        .with_fix(fix),
                );
            }
        }
    }
}
