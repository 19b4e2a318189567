//! What a suite's configs say, whichever language they are written in.

pub(crate) mod native;

use crate::expression::Features;
use crate::process::Environment;
use crate::script::substitute::Substitution;
use bstr::BString;
use serde::Deserialize;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// The settings for the tests of one folder and, unless they have their own, its subfolders.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Config {
    /// Its number in the interpreter, if it came from Python.
    pub python: Option<usize>,
    pub name: String,
    pub source_root: BString,
    pub exec_root: BString,
    pub suffixes: Vec<BString>,
    pub excludes: BTreeSet<BString>,
    pub standalone: bool,
    pub format: Format,
    pub unsupported: bool,
    pub pipefail: bool,
    pub environment: Environment,
    pub substitutions: Vec<Substitution>,
    pub recursion_limit: Option<u32>,
    pub features: Features,
    pub limit_to_features: Features,
    pub retries: Option<u32>,
    /// In seconds; 0 for none.
    pub timeout: f64,
    pub per_test_coverage: bool,
    pub group: Option<String>,
    /// The group is a Python function of the test.
    pub group_varies: bool,
    pub lint: bool,
    pub failures: crate::cli::Failures,
    /// Those that a `lit.toml` names, whether or not they hold.
    pub declared_features: Features,
    /// It stands in for the config of a file that is in no suite.
    pub is_improvised: bool,
    /// The `lit.toml` parameters, for the configs of subfolders.
    pub parameters: std::collections::BTreeMap<String, String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Format {
    /// The config names no format.
    pub is_missing: bool,
    pub python_finds: bool,
    pub python_runs: bool,
    pub external: bool,
    pub preamble: Vec<BString>,
    pub extra_substitutions: Vec<Substitution>,
}

impl Config {
    pub(crate) fn is_test_name(&self, name: &[u8]) -> bool {
        let has_suffix = |suffix: &BString| name.ends_with(suffix);
        !name.starts_with(b".")
            && !self.excludes.contains(name)
            && self.suffixes.iter().any(has_suffix)
    }
}

#[derive(Default)]
pub(crate) struct Suite {
    pub name: String,
    pub source_root: PathBuf,
    pub exec_root: PathBuf,
    pub config_folder: PathBuf,
    /// An index into the run's configs.
    pub config: usize,
    pub is_python: bool,
}

/// The variables that tests get from the runner's environment.
const INHERITED: &str = "LIBRARY_PATH LD_LIBRARY_PATH LD_PRELOAD HOME TERM TMPDIR TMP TEMP TEMPDIR \
    SOURCE_DATE_EPOCH FILECHECK_OPTS GTEST_FILTER CLANG CLANG_TOOLCHAIN_PROGRAM_TIMEOUT LLDB \
    LLVM_PROFILE_FILE LLVM_SYMBOLIZER_PATH ASAN_SYMBOLIZER_PATH HWASAN_SYMBOLIZER_PATH \
    LSAN_SYMBOLIZER_PATH MSAN_SYMBOLIZER_PATH TSAN_SYMBOLIZER_PATH UBSAN_SYMBOLIZER_PATH \
    ASAN_OPTIONS HWASAN_OPTIONS LSAN_OPTIONS MSAN_OPTIONS RTSAN_OPTIONS TSAN_OPTIONS UBSAN_OPTIONS \
    SANITIZER_IGNORE_CVE_2016_2143 QEMU_CPU QEMU_LD_PREFIX ADB ADB_SERVER_SOCKET ANDROID_SERIAL \
    SSH_AUTH_SOCK AVRLIT_BOARD AVRLIT_PORT DFLTCC SYSTEMROOT VCINSTALLDIR VCToolsinstallDir \
    VSINSTALLDIR WindowsSdkDir WindowsSDKLibVersion";

pub(crate) fn inherited_names() -> impl Iterator<Item = &'static str> {
    INHERITED.split_whitespace()
}
