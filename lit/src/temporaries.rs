//! A test's temporary files: none is left from an earlier run, and no other run shares them.

use crate::files;
use crate::script::paths::Paths;
use crate::stop::{Expired, Watch};
use crate::text::{as_path, bytes_of, os_error, owned_bytes};
use bstr::{BString, ByteSlice};
use rustc_hash::FxHashMap;
use std::fs::File;
use std::hash::BuildHasher;
use std::io::ErrorKind;
use std::os::fd::AsRawFd;
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Default)]
pub(crate) struct Temporaries {
    /// The sorted names in each `Output` folder when it was first used. To list it for every
    /// test would take quadratic time.
    listings: Mutex<FxHashMap<BString, Arc<[BString]>>>,
}

pub(crate) enum Refusal {
    Expired,
    Problem(String),
}

impl Temporaries {
    /// Makes the test's `Output` folder ready. The test has it for as long as it holds the file.
    pub(crate) fn claim(
        &self,
        paths: &Paths,
        is_nested: bool,
        watch: Watch,
    ) -> Result<File, Refusal> {
        let folder = as_path(&paths.temp_dir);
        let handle = std::fs::create_dir_all(folder).and_then(|()| File::open(folder)).map_err(|error| {
            Refusal::Problem(format!(
                "Cannot make the folder for the test's temporary files: {}\nGive the suite a writable \
                 exec_root (lit.toml) or config.test_exec_root",
                os_error(&error, folder)
            ))
        })?;
        let name = bytes_of(as_path(&paths.temp_base).file_name().unwrap_or_default());
        // A test that runs lit on itself would wait for itself, and has its files in use.
        if is_nested {
            return Ok(handle);
        }
        if lock(&handle, name, watch).map_err(|Expired| Refusal::Expired)? {
            self.listings.lock().unwrap().remove(&paths.temp_dir);
        }
        self.remove_stale(paths, name).map(|()| handle).map_err(Refusal::Problem)
    }

    fn remove_stale(&self, paths: &Paths, name: &[u8]) -> Result<(), String> {
        let folder = as_path(&paths.temp_dir);
        let list = || {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let mut names: Vec<_> = entries.map(|entry| owned_bytes(entry.file_name())).collect();
            names.sort();
            names.into()
        };
        let listing = self
            .listings
            .lock()
            .unwrap()
            .entry(paths.temp_dir.clone())
            .or_insert_with(list)
            .clone();
        let prefix = BString::from([name, b".tmp"].concat());
        let listed = &listing[listing.partition_point(|entry| *entry <= prefix)..];
        let longer = listed.iter().take_while(|entry| entry.starts_with(&prefix));
        // `a.test.tmp.test.tmp` belongs to a test called `a.test.tmp.test`, if there is one.
        let is_own = |entry: &&BString| {
            let ends = entry
                .find_iter(".tmp")
                .chain(entry.find_iter(".script"))
                .filter(|&end| end > name.len());
            !ends
                .map(|end| as_path(&paths.source).with_file_name(as_path(&entry[..end])))
                .any(|test| test.exists())
        };
        for entry in longer.filter(is_own).chain([&prefix]) {
            let path = folder.join(as_path(entry));
            if let Err(error) = files::remove(&path)
                && !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidFilename)
            {
                return Err(format!(
                    "Cannot remove a file of an earlier run: {}",
                    os_error(&error, path)
                ));
            }
        }
        Ok(())
    }
}

/// Locks the byte of `folder` that stands for `name`, and says whether it had to wait.
///
/// A folder takes only shared locks. So each claimant takes one, and backs off if it sees another.
fn lock(folder: &File, name: &[u8], watch: Watch) -> Result<bool, Expired> {
    let request = |command: i32, kind| {
        // SAFETY: a zeroed `flock` is valid, and `fcntl` reads and fills in only that.
        unsafe {
            let mut lock: libc::flock = std::mem::zeroed();
            lock.l_start = (rustc_hash::FxBuildHasher.hash_one(name) >> 2) as _;
            (lock.l_type, lock.l_len) = (kind, 1);
            (libc::fcntl(folder.as_raw_fd(), command, &mut lock) == 0).then_some(lock.l_type)
        }
    };
    let [shared, exclusive, none] =
        [libc::F_RDLCK, libc::F_WRLCK, libc::F_UNLCK].map(|kind| kind as libc::c_short);
    let mut has_waited = false;
    loop {
        request(libc::F_OFD_SETLK, shared);
        if request(libc::F_OFD_GETLK, exclusive) != Some(shared) {
            return Ok(has_waited);
        }
        request(libc::F_OFD_SETLK, none);
        watch.sleep(Duration::from_millis(fastrand::u64(5..25)))?;
        has_waited = true;
    }
}
