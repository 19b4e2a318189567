//! The tools that come with the runner, and the folder in which other programs find them.

use crate::Author;
use crate::python::PACKAGE;
use crate::text::{bytes_of, os_error};
use litkit_tool::{Builtin, Main};
use std::fs::{self, Metadata};
use std::hash::BuildHasher;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, io};

/// What the binary that holds the runner also holds.
pub struct Toolbox {
    /// The tools that may run on the runner's threads.
    pub builtins: &'static [Builtin],
    /// The names under which a link to the binary is a tool.
    pub links: Vec<&'static str>,
    pub author: Author,
}

pub(crate) struct Tools {
    pub binary: PathBuf,
    /// Whether a built-in stands in for any program of its name.
    pub replace_others: bool,
    identity: (u64, u64),
    toolbox: Toolbox,
    home: OnceLock<Result<PathBuf, String>>,
}

impl Tools {
    pub(crate) fn new(toolbox: Toolbox, replace_others: bool) -> io::Result<Self> {
        let binary = env::current_exe()?;
        let file = binary.metadata()?;
        Ok(Tools {
            binary,
            replace_others,
            identity: (file.dev(), file.ino()),
            toolbox,
            home: OnceLock::new(),
        })
    }

    pub(crate) fn author(&self) -> Author {
        self.toolbox.author
    }

    pub(crate) fn is_binary(&self, file: &Metadata) -> bool {
        (file.dev(), file.ino()) == self.identity
    }

    pub(crate) fn builtin(&self, name: &[u8]) -> Option<Main> {
        self.toolbox.builtins.iter().find(|tool| tool.name.as_bytes() == name).map(|tool| tool.main)
    }

    /// Has `litkit` and every tool.
    pub(crate) fn links_folder(&self) -> Result<PathBuf, String> {
        Ok(self.home()?.join("bin"))
    }

    /// Has the tools that the internal shell needs no `PATH` for.
    pub(crate) fn builtins_folder(&self) -> Result<PathBuf, String> {
        Ok(self.home()?.join("builtins"))
    }

    /// Has the Python package `lit`.
    pub(crate) fn python_folder(&self) -> Result<PathBuf, String> {
        Ok(self.home()?.join("python"))
    }

    /// A folder that outlasts the run, so that Python compiles the package only once. It is named
    /// after its contents and appears whole, so any number of runs and versions share the cache.
    fn home(&self) -> Result<PathBuf, String> {
        let find = || {
            let contents = (bytes_of(&self.binary), &self.toolbox.links, PACKAGE);
            let name = format!("{:016x}", rustc_hash::FxBuildHasher.hash_one(contents));
            let mut problem = String::new();
            for cache in caches() {
                match self.install(&cache, &name) {
                    Ok(()) => return Ok(cache.join(name)),
                    Err(error) => problem = os_error(&error, cache),
                }
            }
            Err(format!("no folder for litkit's own files: {problem}; set XDG_CACHE_HOME to one"))
        };
        self.home.get_or_init(find).clone()
    }

    fn install(&self, cache: &Path, name: &str) -> io::Result<()> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(cache)?;
        // Its contents are run, so nobody else may have put them there.
        if cache.symlink_metadata()?.uid() != rustix::process::geteuid().as_raw() {
            return Err(io::Error::other("Belongs to another user"));
        }
        let home = cache.join(name);
        if home.is_dir() {
            return Ok(());
        }
        let new = tempfile::tempdir_in(cache)?;
        let builtins = self.toolbox.builtins.iter().map(|tool| tool.name).chain(["not"]);
        let links = self.toolbox.links.iter().copied().chain(["litkit"]);
        for (folder, tool) in builtins.map(|x| ("builtins", x)).chain(links.map(|x| ("bin", x))) {
            fs::create_dir_all(new.path().join(folder))?;
            symlink(&self.binary, new.path().join(folder).join(tool))?;
        }
        for (file, source) in PACKAGE {
            let path = new.path().join("python/lit").join(file);
            fs::create_dir_all(path.parent().expect("joined above"))?;
            fs::write(path, source)?;
        }
        fs::rename(new.path(), &home)
            .or_else(|error| if home.is_dir() { Ok(()) } else { Err(error) })
    }
}

fn caches() -> impl Iterator<Item = PathBuf> {
    let folder = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let user = folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")));
    let shared = env::temp_dir().join(format!("litkit-{}", rustix::process::geteuid().as_raw()));
    user.map(|cache| cache.join("litkit")).into_iter().chain([shared])
}
