//! Which files a test depends on, going by its commands, and so which tests a change affects.

use super::{read_paths, write_paths};
use crate::config::Config;
use crate::discovery::{Catalog, Test};
use crate::script::Script;
use crate::session::{Exit, Session};
use crate::shell::outline;
use crate::text::{as_path, normalize, owned_bytes};
use crate::{files, shtest};
use bstr::{BString, ByteSlice};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// A larger file is not searched for the names of others.
const MAX_TEXT: u64 = 1 << 20;
const CONFIGS: [&str; 8] =
    ["toml", "site.cfg.py", "site.cfg", "cfg.py", "cfg", "local.toml", "local.cfg.py", "local.cfg"];

/// The files and folders that a test reads, which need not exist, and the files that it writes.
fn dependencies(
    test: &Test,
    config: &Config,
    session: &Session,
) -> (BTreeSet<PathBuf>, Vec<PathBuf>) {
    let (file, exec_path) = (test.file(), test.exec_path());
    let (paths, cwd) = (shtest::paths(&file, &exec_path), exec_path.with_file_name(""));
    let script = shtest::read_source(&file).and_then(|source| Script::parse(&source, false));
    let commands =
        script.and_then(|script| shtest::commands(&script, config, &paths)).unwrap_or_default();
    let search_path = config.environment.get(&b"PATH"[..]).cloned().unwrap_or_default();
    let (mut found, mut outputs) = (BTreeSet::new(), Vec::new());
    let mut lines: Vec<BString> = commands.into_iter().map(|command| command.text).collect();
    while let Some(line) = lines.pop() {
        for outline in outline(&line) {
            outputs.extend(outline.outputs().iter().map(|name| normalize(&cwd, as_path(name))));
            if let Some(program) = outline.call().first().filter(|word| !word.text.contains(&b'/'))
            {
                // A tool that appears earlier on the PATH would take over.
                for candidate in search_path
                    .split_str(":")
                    .map(|f| cwd.join(as_path(f)).join(as_path(&program.text)))
                {
                    let is_there = candidate.is_file();
                    found.insert(candidate);
                    if is_there {
                        break;
                    }
                }
            }
            for word in outline.all_words() {
                let after = |sign| word.text.split_once_str(sign).map(|(_, value)| value);
                let attached = word
                    .text
                    .find_byte(b'/')
                    .filter(|_| word.text.starts_with(b"-"))
                    .map(|at| &word.text[at..]);
                for name in
                    [Some(&word.text[..]), after("="), after("@"), attached].into_iter().flatten()
                {
                    let path = normalize(&cwd, as_path(name));
                    // `%S` and `/` are no inputs, or every change would affect the test.
                    let is_input = name.starts_with(b"/")
                        && path.starts_with(&test.suite.source_root)
                        || path.exists();
                    let is_input = is_input && !(file.starts_with(&path) || cwd.starts_with(&path));
                    let is_system =
                        ["/dev", "/proc", "/sys"].iter().any(|top| path.starts_with(top))
                            || path.parent() == Some(Path::new("/"));
                    found.extend((is_input && !is_system).then_some(path));
                }
                // As in `sh -c 'tool input'`.
                lines.extend(
                    (word.text.contains(&b' ') && word.text.len() < line.len())
                        .then(|| word.text.clone()),
                );
            }
        }
    }
    found.retain(|path| !path.starts_with(as_path(&paths.temp_dir)) && !outputs.contains(path));
    found.extend([file, session.tools.binary.clone()]);
    found.extend(configs(test, session));
    (found, outputs)
}

/// The configs that can govern a test.
fn configs(test: &Test, session: &Session) -> Vec<PathBuf> {
    let (suite, prefix) = (&test.suite, &session.options.config_prefix);
    let file = test.file();
    let folders =
        file.ancestors().skip(1).take_while(|folder| folder.starts_with(&suite.source_root));
    let folders = folders.chain([&*suite.config_folder]);
    folders
        .flat_map(|folder| CONFIGS.map(|ending| folder.join(format!("{prefix}.{ending}"))))
        .collect()
}

/// The changed files, and the watched ones that name one of them, as `#include` does.
fn with_includers(
    changed: &BTreeSet<PathBuf>,
    watched: &BTreeSet<PathBuf>,
    tests: &BTreeSet<PathBuf>,
) -> BTreeSet<PathBuf> {
    let is_small = |path: &&PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_TEXT)
    };
    let (mut all, mut names) = (changed.clone(), Vec::new());
    names.extend(changed.difference(tests).filter_map(|p| p.file_name()).map(owned_bytes));
    if names.is_empty() {
        return all;
    }
    let files = super::snapshot(watched);
    let mut texts: FxHashMap<_, _> =
        files.keys().filter(is_small).filter_map(|p| Some((p, files::read(p).ok()?))).collect();
    texts.retain(|_, text| !text.contains(&0));
    while let Some(name) = names.pop() {
        let is_name = |byte: Option<&u8>| {
            byte.is_some_and(|b| b.is_ascii_alphanumeric() || b"._-".contains(b))
        };
        let has_name = |text: &[u8]| {
            text.find_iter(&name)
                .any(|at| !is_name(text[..at].last()) && !is_name(text.get(at + name.len())))
        };
        for (path, _) in texts.extract_if(|_, text| has_name(text)) {
            all.insert(path.clone());
            names.extend(path.file_name().filter(|_| !tests.contains(path)).map(owned_bytes));
        }
    }
    all
}

/// Leaves the tests that this round is to run, and tells the watcher what to watch.
pub(crate) fn narrow(catalog: &mut Catalog, list: &Path, session: &Session) -> Result<(), Exit> {
    let failure = |error| session.log.fatal(&crate::text::os_error(&error, list));
    let mut changed = read_paths(list).map_err(failure)?;
    let Catalog { configs: all, tests, .. } = catalog;
    let (needs, outputs): (Vec<_>, Vec<_>) = session
        .map(tests, |test| dependencies(test, &all[test.config], session))
        .into_iter()
        .unzip();
    session.check_signal()?;
    let mut watched: BTreeSet<_> = needs.iter().flatten().cloned().collect();
    watched.extend(tests.iter().map(|test| test.file().with_file_name("")));
    write_paths(list, &watched).map_err(failure)?;
    if changed.is_empty() {
        return Ok(());
    }
    for output in outputs.iter().flatten().filter(|output| !watched.contains(*output)) {
        changed.remove(output);
    }
    let files = tests.iter().map(Test::file).collect();
    let touched = with_includers(&changed, &watched, &files);
    let reached: BTreeSet<_> = touched.iter().flat_map(|path| path.ancestors()).collect();
    let mut needs = needs.iter();
    tests.retain(|test| {
        let (needs, file) = (needs.next().expect("one for each"), test.file());
        // A test that names a changed file may mean another of that name, which it is known to use.
        let is_namesake = |path: &PathBuf| {
            needs.iter().any(|own| own != path && own.file_name() == path.file_name())
        };
        let is_mistaken = !changed.contains(&file) && changed.iter().all(is_namesake);
        needs.iter().any(|path| reached.contains(path.as_path()) && !(is_mistaken && *path == file))
    });
    if !tests.is_empty() {
        let names: Vec<_> = changed.iter().take(3).map(|path| session.shown(path)).collect();
        let more = if changed.len() > 3 {
            format!(" and {} more", changed.len() - 3)
        } else {
            String::new()
        };
        session.out.write(format!("\n-- Changed: {}{more} --\n", names.join(", ")));
    }
    Ok(())
}
