//! Where a command's three streams go.

use super::parse::Redirect;
use super::{Failure, Shell};
use crate::text::{as_path, os_error, repr};
use litkit_tool::Stream;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use std::fs::File;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

#[derive(Clone)]
pub(super) enum Route {
    /// Where that stream goes by default: the next command, or the transcript.
    Standard(Stream),
    /// Opened so that it does not block.
    File(Rc<File>),
}

pub(super) struct Routes {
    pub stdin: Option<File>,
    pub stdout: Route,
    pub stderr: Route,
    pub written: Vec<PathBuf>,
}

impl Routes {
    /// Whether both outputs go to one place, where their order matters.
    pub(super) fn are_merged(&self) -> bool {
        match (&self.stdout, &self.stderr) {
            (Route::Standard(a), Route::Standard(b)) => a == b,
            (Route::File(a), Route::File(b)) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl Shell<'_> {
    pub(super) fn route(&self, redirects: &[Redirect]) -> Result<Routes, Failure> {
        let (stdout, stderr) = (Route::Standard(Stream::Stdout), Route::Standard(Stream::Stderr));
        let mut routes = Routes { stdin: None, stdout, stderr, written: Vec::new() };
        for redirect in redirects {
            match (redirect.descriptor, redirect.operator) {
                (None, "<") => routes.stdin = Some(self.open_input(&self.target(redirect)?)?),
                (None, ">" | ">>") => routes.stdout = self.open_output(redirect, &mut routes)?,
                (Some(2), ">" | ">>") => routes.stderr = self.open_output(redirect, &mut routes)?,
                (Some(2), ">&") if redirect.target.text == "1" => {
                    routes.stderr = routes.stdout.clone()
                }
                (None, ">&" | "&>") => {
                    routes.stdout = self.open_output(redirect, &mut routes)?;
                    routes.stderr = routes.stdout.clone();
                }
                (descriptor, operator) => {
                    let number = descriptor.map(|number| format!(" {number}")).unwrap_or_default();
                    let target = repr(&redirect.target.text);
                    return Err(format!(
                        "Unsupported redirect: (('{operator}',{number}), {target})"
                    )
                    .into());
                }
            }
        }
        Ok(routes)
    }

    fn target(&self, redirect: &Redirect) -> Result<PathBuf, Failure> {
        match &self.expand(std::slice::from_ref(&redirect.target))?[..] {
            [name] => Ok(self.cwd.join(as_path(name))),
            _ => Err("Unsupported: glob in redirect expanded to multiple files".into()),
        }
    }

    pub(super) fn open_input(&self, path: &Path) -> Result<File, Failure> {
        // That name would be the runner's own input.
        let path = if path == "/dev/stdin" { Path::new("/dev/null") } else { path };
        let file = self.open(path, OFlags::RDONLY)?;
        if file.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo()) {
            self.watch.until_readable(&file)?;
        }
        Ok(file)
    }

    fn open_output(&self, redirect: &Redirect, routes: &mut Routes) -> Result<Route, Failure> {
        let path = self.target(redirect)?;
        // Opened here, these names would be the runner's own output.
        match path.to_str() {
            Some("/dev/stdout" | "/dev/fd/1" | "/proc/self/fd/1") => {
                return Ok(routes.stdout.clone());
            }
            Some("/dev/stderr" | "/dev/fd/2" | "/proc/self/fd/2") => {
                return Ok(routes.stderr.clone());
            }
            _ => {}
        }
        let mode = if redirect.operator == ">>" { OFlags::APPEND } else { OFlags::TRUNC };
        let file = self.open(&path, OFlags::WRONLY | OFlags::CREATE | mode)?;
        // lit shows the file of standard error first.
        routes
            .written
            .insert(if redirect.descriptor == Some(2) { 0 } else { routes.written.len() }, path);
        Ok(Route::File(Rc::new(file)))
    }

    fn open(&self, path: &Path, flags: OFlags) -> Result<File, Failure> {
        let flags = flags | OFlags::NONBLOCK | OFlags::CLOEXEC | OFlags::NOCTTY;
        let is_fifo = || path.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo());
        loop {
            match rustix::fs::open(path, flags, Mode::from_bits_truncate(0o666)) {
                Ok(fd) => return Ok(fd.into()),
                // No reader yet.
                Err(Errno::NXIO) if is_fifo() => self.watch.sleep(Duration::from_millis(5))?,
                Err(error) => return Err(Failure::Unresolved(os_error(&error.into(), path))),
            }
        }
    }
}
