//! Finding, starting and ending the processes of a test.

use crate::text::{as_path, bytes_of};
use bstr::{BString, ByteSlice};
use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, kill_process_group};
use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

pub(crate) type Environment = BTreeMap<BString, BString>;

/// `Command` starts a process in another folder with `posix_spawn` only if this function is in
/// the binary. A static link would drop it, and every start would pay for a `fork`.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[used]
static KEEP: unsafe extern "C" fn(
    *mut libc::posix_spawn_file_actions_t,
    *const libc::c_char,
) -> i32 = libc::posix_spawn_file_actions_addchdir_np;

/// The first file called `name` in the folders of a `PATH`.
pub(crate) fn which(name: &[u8], search_path: &[u8]) -> Option<(PathBuf, Metadata)> {
    search_path.split_str(":").find_map(|folder| file_at(as_path(folder).join(as_path(name))))
}

pub(crate) fn file_at(path: PathBuf) -> Option<(PathBuf, Metadata)> {
    let metadata = path.metadata().ok().filter(|metadata| !metadata.is_dir())?;
    Some((if path.is_absolute() { path } else { std::path::absolute(path).ok()? }, metadata))
}

pub(crate) fn own_search_path() -> BString {
    bytes_of(&std::env::var_os("PATH").unwrap_or_default()).into()
}

/// What `umask` and `ulimit` have set for a test's processes.
#[derive(Clone, Default)]
pub(crate) struct Limits {
    pub umask: Option<u32>,
    pub resources: Vec<(Resource, Option<u64>)>,
}

impl Limits {
    pub(crate) fn is_empty(&self) -> bool {
        self.umask.is_none() && self.resources.is_empty()
    }

    pub(crate) fn apply_to(&self, command: &mut Command) {
        if self.is_empty() {
            return;
        }
        let limits = self.clone();
        let apply = move || {
            if let Some(mask) = limits.umask {
                rustix::process::umask(rustix::fs::Mode::from_bits_truncate(mask as _));
            }
            for &(resource, value) in &limits.resources {
                rustix::process::setrlimit(resource, Rlimit { current: value, maximum: value })?;
            }
            Ok(())
        };
        // SAFETY: the closure makes system calls only, and neither allocates nor locks.
        unsafe { command.pre_exec(apply) };
    }
}

pub(crate) fn command(program: &Path, cwd: &Path, environment: &Environment) -> Command {
    let mut command = Command::new(program);
    command.current_dir(cwd).env_clear();
    command.envs(environment.iter().map(|(name, value)| (as_path(name), as_path(value))));
    command
}

/// Starts `command` as the leader of a process group.
pub(crate) fn spawn(command: &mut Command) -> io::Result<Child> {
    spawn_when_free(command.process_group(0))
}

pub(crate) fn spawn_when_free(command: &mut Command) -> io::Result<Child> {
    // A script that this thread has just written is open in any child that another thread is
    // starting, until that child reaches its `exec`.
    for _ in 0..50 {
        match command.spawn() {
            Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy => {
                std::thread::sleep(Duration::from_millis(2));
            }
            result => return result,
        }
    }
    command.spawn()
}

pub(crate) fn status_number(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| -status.signal().unwrap_or(1))
}

/// Ends a process group, and those of its descendants that have left it.
pub(crate) fn kill_group(leader: Pid) {
    // Stopped processes start no more children while the table is read.
    let _ = kill_process_group(leader, Signal::STOP);
    kill_trees(|_, group| group == leader.as_raw_pid());
    let _ = kill_process_group(leader, Signal::KILL);
}

/// Ends a process and its descendants.
pub(crate) fn kill_descendants(root: Pid) {
    kill_trees(|pid, _| pid == root);
    let _ = kill_process(root, Signal::KILL);
}

fn kill_trees(is_root: impl Fn(Pid, i32) -> bool) {
    let mut table: Vec<_> =
        processes().filter_map(|pid| Some((pid, parent_and_group(pid)?))).collect();
    let mut doomed: Vec<_> =
        table.extract_if(.., |(pid, (_, group))| is_root(*pid, *group)).collect();
    while let Some((pid, _)) = doomed.pop() {
        doomed.extend(table.extract_if(.., |(_, (parent, _))| *parent == pid.as_raw_pid()));
        let _ = kill_process(pid, Signal::KILL);
    }
}

/// Ends the processes whose environment has all these entries: the daemons that a test started,
/// which neither a group nor a parent ties to it any more.
pub(crate) fn kill_marked(entries: &[BString]) {
    for pid in processes() {
        let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        if entries.iter().all(|wanted| environment.split_str("\0").any(|entry| entry == *wanted)) {
            let _ = kill_process(pid, Signal::KILL);
        }
    }
}

/// Empty on a system without `/proc`.
fn processes() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}

fn parent_and_group(pid: Pid) -> Option<(i32, i32)> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit_once_str(")")?.1.to_str().ok()?.split_whitespace().skip(1);
    Some((fields.next()?.parse().ok()?, fields.next()?.parse().ok()?))
}
