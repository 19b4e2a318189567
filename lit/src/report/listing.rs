//! `--show-suites`, `--show-tests` and `--show-used-features`.

use crate::discovery::Catalog;
use crate::script::{Script, paths};
use crate::session::Session;
use crate::shtest;
use std::collections::{BTreeMap, BTreeSet};

pub(crate) fn print(catalog: &mut Catalog, session: &Session) {
    let (options, out) = (&session.options, &session.out);
    if options.show_suites {
        out.hold(suites(catalog));
    }
    if options.show_tests {
        let mut names: Vec<_> = catalog.tests.iter().map(|test| test.name.as_str()).collect();
        names.sort_unstable();
        out.hold("-- Available Tests --\n");
        names.into_iter().for_each(|name| out.hold(["  ", name, "\n"].concat()));
    }
    if !options.show_suites && !options.show_tests {
        let mut features = BTreeSet::new();
        for test in &catalog.tests {
            let script =
                shtest::read_source(&test.file()).and_then(|source| Script::parse(&source, false));
            features.extend(
                script
                    .iter()
                    .flat_map(|script| script.conditions.used_features())
                    .map(String::from),
            );
        }
        out.hold(Vec::from_iter(features).join(" ") + "\n");
    }
    // To free each test would take as long as to find it did.
    std::mem::forget(std::mem::take(&mut catalog.tests));
}

fn suites(catalog: &Catalog) -> String {
    let mut suites = BTreeMap::new();
    for test in &catalog.tests {
        suites.entry((&test.suite.name, test.suite.config)).or_insert((&test.suite, 0)).1 += 1;
    }
    let mut text = String::from("-- Test Suites --\n");
    for (suite, count) in suites.into_values() {
        let config = &catalog.configs[suite.config];
        let features: Vec<_> = config.features.iter().map(String::as_str).collect();
        let mut substitutions: Vec<_> = config
            .substitutions
            .iter()
            .map(|s| (&s.pattern.source, paths::unprotect(&s.replacement)))
            .collect();
        substitutions.sort();
        let substitutions: Vec<_> =
            substitutions.iter().map(|(old, new)| format!("{old} => {new}")).collect();
        text += &format!(
            "  {} - {count} tests\n    Source Root: {}\n    Exec Root  : {}\n    Available Features: {}\n    \
             Available Substitutions: {}\n",
            suite.name,
            suite.source_root.display(),
            suite.exec_root.display(),
            features.join(" "),
            substitutions.join(&format!("\n{:29}", "")),
        );
    }
    text
}
