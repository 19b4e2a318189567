//! `--watch`. This process only waits for changes; each round of tests is a child, which reads the
//! configs afresh and is the new litkit if that is what was rebuilt.

mod affected;

pub(crate) use affected::narrow;

use crate::session::{Exit, Session};
use crate::text::{as_path, bytes_of};
use bstr::ByteSlice;
use litkit_tool::describe;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

const TICK: Duration = Duration::from_millis(100);

/// What changes when a file does: the time of its last change, its inode, its size.
type Stamp = ((i64, i64), u64, u64);
type Snapshot = BTreeMap<PathBuf, Stamp>;

/// The parent and a round talk through one file: the paths that changed, then those to watch.
fn read_paths(list: &Path) -> io::Result<BTreeSet<PathBuf>> {
    let bytes = std::fs::read(list)?;
    Ok(bytes
        .split_str("\0")
        .filter(|path| !path.is_empty())
        .map(|path| as_path(path).into())
        .collect())
}

fn write_paths(list: &Path, paths: &BTreeSet<PathBuf>) -> io::Result<()> {
    std::fs::write(list, bstr::join("\0", paths.iter().map(bytes_of)))
}

fn snapshot(watched: &BTreeSet<PathBuf>) -> Snapshot {
    let (mut files, mut walked) = (Snapshot::new(), None::<&PathBuf>);
    for root in watched {
        if walked.is_some_and(|folder| root.starts_with(folder)) && files.contains_key(root) {
            continue;
        }
        let is_wanted = |entry: &walkdir::DirEntry| {
            let name = bytes_of(entry.file_name());
            let is_noise = name.starts_with(b".")
                || name.ends_with(b"~")
                || name == b"Output"
                || name == b"__pycache__";
            entry.depth() == 0 || !is_noise
        };
        for entry in walkdir::WalkDir::new(root).into_iter().filter_entry(is_wanted).flatten() {
            match entry.path().metadata() {
                Ok(file) if file.is_file() => {
                    files.insert(
                        entry.into_path(),
                        ((file.ctime(), file.ctime_nsec()), file.ino(), file.len()),
                    );
                }
                Ok(_) if entry.depth() == 0 => walked = Some(root),
                _ => {}
            }
        }
    }
    files
}

fn differences(old: &Snapshot, new: &Snapshot) -> BTreeSet<PathBuf> {
    old.keys().chain(new.keys()).filter(|path| old.get(*path) != new.get(*path)).cloned().collect()
}

pub(crate) fn watch(args: &[OsString], session: &Session) -> Result<u8, Exit> {
    let failure =
        |error: io::Error| session.log.fatal(&format!("cannot watch: {}", describe(&error)));
    let list = tempfile::NamedTempFile::with_prefix("lit-watch-").map_err(failure)?;
    let inputs =
        session.options.inputs.iter().map(|input| crate::text::normalize(&session.cwd, input));
    let mut watched: BTreeSet<_> = inputs.collect();
    // What changes during two rounds in a row is taken for something that the tests write.
    let (mut changed, mut suspects) = (BTreeSet::new(), BTreeSet::new());
    let mut before = snapshot(&watched);
    loop {
        let start = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        write_paths(list.path(), &changed).map_err(failure)?;
        let code = round(args, list.path(), session).map_err(failure)?;
        session.check_signal()?;
        if code == Some(128 + libc::SIGPIPE) {
            return Ok(128 + libc::SIGPIPE as u8);
        }
        watched.extend(read_paths(list.path()).map_err(failure)?);
        let after = snapshot(&watched);
        let is_news = |path: &PathBuf| {
            let start = (start.as_secs() as i64, i64::from(start.subsec_nanos()));
            before.contains_key(path) || after[path].0 >= start
        };
        let meanwhile: BTreeSet<_> =
            differences(&before, &after).into_iter().filter(is_news).collect();
        (changed, before) = (&meanwhile - &suspects, after);
        suspects = meanwhile;
        if changed.is_empty() {
            (changed, before) = wait(&watched, before, session)?;
            suspects.retain(|path| !changed.contains(path));
        }
    }
}

/// Returns once files have changed, and then have been still for a moment.
fn wait(
    watched: &BTreeSet<PathBuf>,
    old: Snapshot,
    session: &Session,
) -> Result<(BTreeSet<PathBuf>, Snapshot), Exit> {
    let (mut last, mut pause) = (old.clone(), TICK);
    loop {
        let _ = session.stop.watch(0.0).sleep(pause);
        session.check_signal()?;
        let clock = Instant::now();
        let now = snapshot(watched);
        if now == last && now != old {
            return Ok((differences(&old, &now), now));
        }
        // Looking takes a tenth of a core at most.
        pause = if now == last { TICK.max(9 * clock.elapsed()) } else { TICK };
        last = now;
    }
}

fn round(args: &[OsString], list: &Path, session: &Session) -> io::Result<Option<i32>> {
    let mut command = std::process::Command::new(&session.tools.binary);
    command.arg0("lit").arg("--watch-round").arg(list).args(&args[1..]);
    let mut child = crate::process::spawn_when_free(&mut command)?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status.code());
        } else if session.stop.watch(0.0).sleep(TICK / 10).is_err() {
            let _ = rustix::process::kill_process(
                rustix::process::Pid::from_child(&child),
                rustix::process::Signal::TERM,
            );
            return Ok(child.wait()?.code());
        }
    }
}
