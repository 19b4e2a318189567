//! From the paths on the command line to suites, configs and tests.

use crate::config::{Config, Suite, native};
use crate::python::{self, Interpreter};
use crate::script::Marks;
use crate::session::{Exit, Session};
use crate::text::{as_path, bytes_of, normalize, one_line, os_error, owned_bytes, repr};
use bstr::{BString, ByteSlice};
use rustc_hash::FxHashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, Default)]
pub(crate) struct Test {
    pub suite: Arc<Suite>,
    /// An index into the run's configs.
    pub config: usize,
    /// From the suite's root.
    pub path: BString,
    /// `suite :: path`, on one line.
    pub name: String,
    pub marks: Marks,
    /// The seconds that its last run took, negative if it failed.
    pub last_time: Option<f64>,
    pub group: Option<Box<str>>,
    /// If a Python format found it: its number there, and its file.
    pub python: Option<Box<(usize, BString)>>,
}

impl Test {
    pub(crate) fn new(suite: &Arc<Suite>, config: usize, path: BString) -> Self {
        let name = [&suite.name, " :: ", &one_line(&path)].concat();
        let (marks, last_time, group, python) = Default::default();
        Test { suite: suite.clone(), config, path, name, marks, last_time, group, python }
    }

    pub(crate) fn file(&self) -> PathBuf {
        match &self.python {
            Some(found) => as_path(&found.1).to_owned(),
            None => self.suite.source_root.join(as_path(&self.path)),
        }
    }

    pub(crate) fn exec_path(&self) -> PathBuf {
        self.suite.exec_root.join(as_path(&self.path))
    }

    pub(crate) fn failed_last(&self) -> bool {
        self.last_time.is_some_and(f64::is_sign_negative)
    }
}

#[derive(Default)]
pub(crate) struct Catalog {
    pub configs: Vec<Config>,
    pub tests: Vec<Test>,
    pub python: Option<Interpreter>,
}

pub(crate) fn discover(session: &Session) -> Result<Catalog, Exit> {
    let mut finder = Finder {
        session,
        catalog: Catalog::default(),
        suites: FxHashMap::default(),
        local_configs: FxHashMap::default(),
        ancestors: Vec::new(),
    };
    for input in &session.options.inputs {
        let before = (finder.catalog.tests.len(), session.log.errors());
        finder.add_input(input)?;
        if before == (finder.catalog.tests.len(), session.log.errors()) {
            session.log.warning(&format!("input {} contained no tests", repr(bytes_of(input))));
        }
    }
    Ok(finder.catalog)
}

/// What a folder has in the way of a config.
#[derive(Clone)]
enum Found<T> {
    Nothing,
    /// Reported; the tests that it governs are left out.
    Broken,
    Loaded(T),
}

struct Finder<'a> {
    session: &'a Session,
    catalog: Catalog,
    /// By the real path of the config's folder.
    suites: FxHashMap<PathBuf, Found<Arc<Suite>>>,
    /// By the suite's config and the path in the suite.
    local_configs: FxHashMap<(usize, PathBuf), Option<usize>>,
    /// The folders that the walk is in, to notice a loop of links.
    ancestors: Vec<(usize, u64, u64)>,
}

impl Finder<'_> {
    fn add_input(&mut self, input: &Path) -> Result<(), Exit> {
        let path = normalize(&self.session.cwd, input);
        let shown = repr(bytes_of(input));
        for folder in path.ancestors() {
            let suite = match self.suite_at(folder)? {
                Found::Nothing => continue,
                Found::Broken => return Ok(()),
                Found::Loaded(suite) => suite,
            };
            let inner = path.strip_prefix(folder).expect("an ancestor");
            self.session.log.debug(|| {
                let parts: Vec<_> = inner.iter().map(|part| repr(bytes_of(part))).collect();
                let parts = parts.join(", ") + if parts.len() == 1 { "," } else { "" };
                format!("resolved input {shown} to {}::({parts})", repr(&suite.name))
            });
            return match suite.source_root.join(inner).metadata() {
                Ok(file) if !file.is_dir() => self.add_file(&suite, inner),
                Ok(_) => self.add_folder(&suite, inner),
                Err(_) => Ok(()),
            };
        }
        if self.session.options.needs_no_suite && path.is_file() {
            let (folder, configs) = (path.with_file_name(""), &mut self.catalog.configs);
            let config = native::defaults(&folder, self.session)
                .map_err(|why| self.session.log.fatal(&why))?;
            configs.push(Config { is_improvised: true, ..config });
            let (source_root, exec_root, config) = (folder.clone(), folder, configs.len() - 1);
            let suite = Arc::new(Suite { source_root, exec_root, config, ..Suite::default() });
            self.catalog.tests.push(Test::new(
                &suite,
                config,
                owned_bytes(path.file_name().unwrap_or_default()),
            ));
            return Ok(());
        }
        self.session.log.warning(&format!("unable to find test suite for {shown}"));
        Ok(())
    }

    fn config_file(&self, folder: &Path, endings: &[&str]) -> Option<PathBuf> {
        let prefix = &self.session.options.config_prefix;
        endings
            .iter()
            .map(|ending| folder.join(format!("{prefix}.{ending}")))
            .find(|path| path.exists())
    }

    fn suite_at(&mut self, folder: &Path) -> Result<Found<Arc<Suite>>, Exit> {
        let Some(path) =
            self.config_file(folder, &["toml", "site.cfg.py", "site.cfg", "cfg.py", "cfg"])
        else {
            return Ok(Found::Nothing);
        };
        let key = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        if let Some(found) = self.suites.get(&key) {
            return Ok(found.clone());
        }
        let found = self.load(&path, None)?.map_or(Found::Broken, |index| {
            let Config { name, source_root, exec_root, .. } = &self.catalog.configs[index];
            let (source_root, exec_root) = (as_path(source_root).into(), as_path(exec_root).into());
            let name = one_line(name.as_bytes());
            Found::Loaded(Arc::new(Suite {
                name,
                source_root,
                exec_root,
                config_folder: folder.to_owned(),
                config: index,
                is_python: self.catalog.configs[index].python.is_some(),
            }))
        });
        self.suites.insert(key, found.clone());
        Ok(found)
    }

    fn load(&mut self, path: &Path, parent: Option<usize>) -> Result<Option<usize>, Exit> {
        let (session, Catalog { configs, python, .. }) = (self.session, &mut self.catalog);
        let parent = parent.map(|index| &configs[index]);
        let is_native = path.extension().is_some_and(|extension| extension == "toml");
        let mut config = if parent.is_some_and(|parent| parent.python.is_none() != is_native) {
            let help =
                "a lit.toml suite has lit.local.toml files, a Python suite lit.local.cfg files";
            Err(format!(
                "{}: error: this config is in another language than its suite\n  help: {help}",
                path.display()
            ))
        } else if is_native {
            session.log.debug(|| format!("loading config {}", repr(bytes_of(path))));
            native::load(path, parent, session)
        } else {
            python::load(python, path, parent, session)?
        };
        // Bazel's source tree is read-only, and shared between shards.
        if let (Ok(config), Some(scratch)) = (&mut config, &session.options.scratch)
            && config.exec_root == config.source_root
        {
            config.exec_root = owned_bytes(scratch.join(format!("suite-{}", configs.len())));
        }
        let config = config.map_err(|message| session.log.config_error(&message)).ok();
        Ok(config.map(|config| {
            configs.push(config);
            configs.len() - 1
        }))
    }

    fn local_config(&mut self, suite: &Suite, folder: &Path) -> Result<Option<usize>, Exit> {
        let key = (suite.config, folder.to_owned());
        if let Some(&config) = self.local_configs.get(&key) {
            return Ok(config);
        }
        let mut config = match folder.parent() {
            Some(parent) => self.local_config(suite, parent)?,
            None => Some(suite.config),
        };
        let endings = match self.catalog.configs[suite.config].python {
            Some(_) => ["local.cfg.py", "local.cfg", "local.toml"],
            None => ["local.toml", "local.cfg.py", "local.cfg"],
        };
        if let Some(path) = self.config_file(&suite.source_root.join(folder), &endings)
            && config.is_some()
        {
            config = self.load(&path, config)?;
        }
        self.local_configs.insert(key, config);
        Ok(config)
    }

    fn add_file(&mut self, suite: &Arc<Suite>, path: &Path) -> Result<(), Exit> {
        let folder = path.parent().unwrap_or(path);
        let Some(index) = self.local_config(suite, folder)? else { return Ok(()) };
        let config = &self.catalog.configs[index];
        let is_taken = config.format.is_missing || config.standalone;
        if !is_taken && config.format.python_finds {
            return python::find_tests(&mut self.catalog, suite, index, path, false, self.session);
        }
        if is_taken || config.is_test_name(bytes_of(path.file_name().unwrap_or_default())) {
            self.catalog.tests.push(Test::new(suite, index, owned_bytes(path)));
        }
        Ok(())
    }

    fn add_folder(&mut self, suite: &Arc<Suite>, folder: &Path) -> Result<(), Exit> {
        let source = suite.source_root.join(folder);
        let Ok(metadata) = source.metadata() else { return Ok(()) };
        let identity = (suite.config, metadata.dev(), metadata.ino());
        if self.ancestors.contains(&identity) {
            let link = repr(bytes_of(&source));
            self.session.log.warning(&format!("skipping {link}, a link to a folder that it is in"));
            return Ok(());
        }
        let Some(index) = self.local_config(suite, folder)? else { return Ok(()) };
        self.session.check_signal()?;
        let subfolders = self.add_tests_in(suite, folder, index)?;
        self.ancestors.push(identity);
        for subfolder in subfolders {
            self.add_subfolder(suite, &subfolder)?;
        }
        self.ancestors.pop();
        Ok(())
    }

    /// Returns the subfolders to search.
    fn add_tests_in(
        &mut self,
        suite: &Arc<Suite>,
        folder: &Path,
        index: usize,
    ) -> Result<Vec<PathBuf>, Exit> {
        let (config, source) = (&self.catalog.configs[index], suite.source_root.join(folder));
        if config.standalone {
            if !config.suffixes.is_empty() || !config.excludes.is_empty() {
                let text =
                    "standalone_tests set in LIT config but suffixes or excludes are also set";
                self.session.log.warning(text);
            }
            return Ok(Vec::new());
        }
        let entries = source.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let entries = entries.unwrap_or_else(|error| {
            self.session
                .log
                .config_error(&format!("error: cannot list tests: {}", os_error(&error, &source)));
            Vec::new()
        });
        let mut subfolders = Vec::new();
        for entry in entries {
            let is_folder = |kind: std::fs::FileType| {
                kind.is_dir() || kind.is_symlink() && entry.path().is_dir()
            };
            let file_name = entry.file_name();
            let name = bytes_of(&file_name);
            if entry.file_type().is_ok_and(is_folder) {
                if !matches!(name, b"Output" | b".svn" | b".git")
                    && !config.excludes.contains(name.as_bstr())
                {
                    subfolders.push(folder.join(file_name));
                }
            } else if !config.format.is_missing
                && !config.format.python_finds
                && config.is_test_name(name)
            {
                let path = folder.join(file_name).into_os_string().into_encoded_bytes();
                self.catalog.tests.push(Test::new(suite, index, path.into()));
            }
        }
        if config.format.python_finds {
            python::find_tests(&mut self.catalog, suite, index, folder, true, self.session)?;
        }
        subfolders.sort();
        Ok(subfolders)
    }

    fn add_subfolder(&mut self, suite: &Arc<Suite>, folder: &Path) -> Result<(), Exit> {
        let mut nested = self.suite_at(&suite.exec_root.join(folder))?;
        if matches!(nested, Found::Nothing) && suite.exec_root != suite.source_root {
            nested = self.suite_at(&suite.source_root.join(folder))?;
        }
        match nested {
            Found::Nothing => self.add_folder(suite, folder)?,
            // The suite's own build folder may lie among its sources.
            Found::Loaded(nested) if !Arc::ptr_eq(&nested, suite) => {
                let before = self.catalog.tests.len();
                self.add_folder(&nested, Path::new(""))?;
                if self.catalog.tests.len() == before {
                    self.session
                        .log
                        .warning(&format!("test suite {} contained no tests", repr(&nested.name)));
                }
            }
            _ => {}
        }
        Ok(())
    }
}
