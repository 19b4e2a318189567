//! Annotations for GitHub Actions.

use std::env;
use std::path::{Path, PathBuf};

pub fn is_host() -> bool {
    env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// The line of output that marks a line of a file as wrong.
pub fn error(file: &Path, line: usize, title: &str, message: &str) -> String {
    let data = |text: &str| {
        text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A").replace("##[", "## [")
    };
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let root = env::var_os("GITHUB_WORKSPACE").map(PathBuf::from).or(env::current_dir().ok());
    let file = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
    let file = root.and_then(|root| file.strip_prefix(root).ok()).unwrap_or(&file);
    let (file, title) = (property(&file.to_string_lossy()), property(title));
    format!("::error file={file},line={line},title={title}::{}\n", data(message))
}
