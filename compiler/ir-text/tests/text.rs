//! Properties of reading and printing, on the project's own test files and on generated text.

use litkit_ir::NESTING_LIMIT;
use litkit_ir_text::{Annotations, ReadError, ReadOptions, print_module, read};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use std::fmt::Write;
use std::path::Path;
use std::sync::LazyLock;

fn reprint(text: &str) -> Result<String, ReadError> {
    let module = read(text.as_bytes(), b"test", &ReadOptions::default())?;
    let mut out = Vec::new();
    print_module(&module, Annotations::default(), &mut out).unwrap();
    Ok(String::from_utf8_lossy(&out).into_owned())
}

/// Each valid test file, without its comments, as words and punctuation.
static SAMPLES: LazyLock<Vec<Vec<String>>> = LazyLock::new(|| {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../test");
    let files = ["Feature", "Assembler"]
        .into_iter()
        .flat_map(|folder| tests.join(folder).read_dir().unwrap());
    let mut texts: Vec<_> =
        files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    texts.retain(|text| reprint(text).is_ok());
    texts.sort();
    let words = |text: &String| {
        let lines = text.split_inclusive('\n').filter(|line| !line.starts_with(';'));
        lines
            .flat_map(|line| line.split_inclusive([' ', ',', '(', ')']))
            .map(str::to_owned)
            .collect()
    };
    texts.iter().map(words).collect()
});

fn mutant() -> impl Strategy<Value = String> {
    let edits = prop::collection::vec((any::<Index>(), any::<Index>(), 0..4), 1..3);
    (select(&SAMPLES[..]), edits).prop_map(|(mut words, edits)| {
        for (at, from, how) in edits {
            let (at, other) = (at.index(words.len()), from.get(&words).clone());
            match how {
                0 => words[at].clear(),
                1 => words[at].push_str(&other),
                2 => words[at] = other,
                _ => words.truncate(at + 1),
            }
        }
        words.concat()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_text_is_refused_or_printed_for_good(text in mutant()) {
        match reprint(&text) {
            Err(error) => prop_assert!(error.offset <= text.len()),
            Ok(printed) => {
                // The first printing may order predecessors as no text would.
                let settled = reprint(&printed).unwrap();
                prop_assert_eq!(reprint(&settled).unwrap(), settled);
            }
        }
    }
}

#[test]
fn nesting_is_limited() {
    let nest = |open: &str, core: &str, close: &str, depth| {
        open.repeat(depth) + core + &close.repeat(depth)
    };
    let chain = |line: &dyn Fn(usize) -> String, depth| (0..depth).map(line).collect::<String>();
    let texts = |depth: usize| {
        [
            format!("@g = external global {}", nest("[1 x ", "i8", "]", depth)),
            format!("@g = global ptr {}", nest("getelementptr (i8, ptr ", "@g", ", i8 1)", depth)),
            format!("!0 = {}\n!n = !{{!0}}", nest("!{", "", "}", depth)),
            format!("!0 = {}\n!n = !{{!0}}", nest("!DINamespace(scope: ", "null", ")", depth)),
            chain(&|n| format!("%s{n} = type {{ %s{} }}\n", n + 1), depth)
                + &format!("%s{depth} = type {{}}"),
            "%a0 = type i8\n".to_owned()
                + &chain(&|n| format!("%a{} = type target(\"t\", %a{n})\n", n + 1), depth),
        ]
    };
    for text in texts(NESTING_LIMIT as usize - 2) {
        reprint(&text).unwrap();
    }
    for text in texts(20_000) {
        assert!(reprint(&text).unwrap_err().message.contains("levels deep"));
    }
}

#[test]
fn a_long_chain_of_nodes_is_not_nesting() {
    let chain: String = (0..100_000).map(|n| format!("!{n} = !{{!{}}}\n", n + 1)).collect();
    let printed = reprint(&format!("!n = !{{!0}}\n{chain}!100000 = !{{}}")).unwrap();
    assert!(printed.ends_with("!99999 = !{!100000}\n!100000 = !{}\n"));
}

/// Large enough to be read and printed in pieces, with much that crosses from piece to piece.
fn large_module(last_line: &str) -> String {
    const FUNCTIONS: usize = 6000;
    let mut text =
        "%pair = type { i8, i8 }\n@0 = global ptr blockaddress(@f5000, %end)\n".to_owned();
    for n in 0..FUNCTIONS {
        let (callee, kind) = (n * 7919 % FUNCTIONS, n % 1500 / 500);
        let body = format!(
            "  %x = alloca %pair, !kind{kind} !{callee}\n  call void @f{callee}() #0\n  br label %end\nend:\n  store i8 0, ptr @0\n  ret void"
        );
        writeln!(text, "define void @f{n}() {{\n{body}\n}}").unwrap();
    }
    for n in 0..FUNCTIONS {
        writeln!(text, "!{n} = !{{i32 {}, ptr @f{}}}", n % 3000, n % 1000).unwrap();
    }
    text + "attributes #0 = { cold }\n" + last_line
}

#[test]
fn threads_change_nothing() {
    let endings =
        ["", "declare void @f3()", "@g = global ptr @missing", "@1 = global i8 0", "!7 = !{}"];
    for text in endings.map(large_module) {
        let on = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| reprint(&text).map_err(|error| (error.offset, error.message)))
        };
        assert_eq!(on(1), on(4));
    }
}
