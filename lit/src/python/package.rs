//! The Python package's files, and the script that starts lit from Python.

use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

macro_rules! package {
    ($($file:literal)*) => {
        /// Each file's path in the package, and its text.
        pub(crate) const PACKAGE: &[(&str, &str)] =
            &[$(($file, include_str!(concat!("../../python/lit/", $file)))),*];
    };
}

package! {
    "BooleanExpression.py"
    "LitConfig.py"
    "Test.py"
    "TestRunner.py"
    "TestingConfig.py"
    "__init__.py"
    "_data.py"
    "_keywords.py"
    "_runner.py"
    "_server.py"
    "formats/__init__.py"
    "formats/base.py"
    "formats/googletest.py"
    "formats/shtest.py"
    "llvm/__init__.py"
    "llvm/_clang.py"
    "llvm/config.py"
    "llvm/subst.py"
    "main.py"
    "util.py"
}

/// The script that LLVM's CMake starts as `python3 PATH`. It belongs beside the link `lit`.
pub const LAUNCHER: &str = "llvm-lit";

/// Whether something is there that no build of litkit wrote.
pub fn is_foreign_launcher(path: &Path) -> bool {
    let is_ours = |text: String| text.contains("Starts litkit's lit");
    path.symlink_metadata().is_ok() && !std::fs::read_to_string(path).is_ok_and(is_ours)
}

pub fn write_launcher(path: &Path) -> io::Result<()> {
    if path.symlink_metadata().is_ok() {
        std::fs::remove_file(path)?;
    }
    let mut file = std::fs::File::options().write(true).create_new(true).mode(0o777).open(path)?;
    file.write_all(include_bytes!("../../python/llvm-lit.py"))
}
