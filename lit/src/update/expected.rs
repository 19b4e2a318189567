//! What `--update-tests` does under a Python config when a `diff` fails, as Python lit does: the
//! actual file is copied over the expected one, and only a retry of the test shows the result.

use crate::files;
use crate::session::Session;
use crate::shell::{diff_operands, outline};
use crate::text::{as_path, bytes_of, os_error};
use bstr::{BString, ByteSlice};
use std::path::{Path, PathBuf};

/// A file that `split-file` has made from a part of another.
struct Slice {
    whole: PathBuf,
    range: std::ops::Range<usize>,
    name: PathBuf,
}

/// The words of each command in a test's log.
fn executed(log: &[u8]) -> impl Iterator<Item = Vec<BString>> {
    let commands = log.lines().filter_map(|line| line.strip_prefix(b"# executed command: "));
    commands
        .flat_map(outline)
        .map(|command| command.words.into_iter().map(|word| word.text).collect())
}

fn is_call_of(words: &[BString], program: &str) -> bool {
    words.first().is_some_and(|first| as_path(first).ends_with(program))
}

fn slice(file: &Path, log: &[u8], cwd: &Path, session: &Session) -> Option<Slice> {
    executed(log).filter(|words| is_call_of(words, "split-file")).find_map(|words| {
        let mut operands = words[1..]
            .iter()
            .filter(|word| !word.starts_with(b"-"))
            .map(|word| cwd.join(as_path(word)));
        let (whole, folder) = (operands.next()?, operands.next()?);
        let (name, text) = (file.strip_prefix(folder).ok()?, files::read(&whole).ok()?);
        let (_, range) =
            (session.tools.author().parts)(&text).into_iter().find(|part| part.0 == name)?;
        Some(Slice { whole, range, name: name.into() })
    })
}

/// Says what it has done, if the log ends with a `diff`.
pub(crate) fn copy_actual(
    log: &[u8],
    cwd: &Path,
    temp_base: &[u8],
    session: &Session,
) -> Option<String> {
    let last = executed(log).last().filter(|words| is_call_of(words, "diff"))?;
    let paths = diff_operands(&last[1..])
        .filter(|operands| operands.iter().all(|operand| operand != "-"))?
        .map(|operand| cwd.join(as_path(&operand)));
    let slices = paths.each_ref().map(|path| slice(path, log, cwd, session));
    let signs = [
        slices.each_ref().map(Option::is_some),
        paths.each_ref().map(|path| bytes_of(path).ends_with(b".expected")),
        paths.each_ref().map(|path| !bytes_of(path).starts_with(temp_base)),
    ];
    let Some(expected) = signs
        .iter()
        .find(|[one, other]| one != other)
        .map(|&[_, is_second]| usize::from(is_second))
    else {
        let [one, other] = paths.each_ref().map(|path| path.display());
        return Some(format!(
            "update-diff-test: could not deduce source and target from {one} and {other}"
        ));
    };
    let (source, target) = (
        &paths[1 - expected],
        slices[expected].as_ref().map_or(&paths[expected], |slice| &slice.whole),
    );
    let copy = || {
        let mut text = files::read(source)?;
        if let Some(Slice { range, .. }) = &slices[expected] {
            let whole = files::read(target)?;
            let lacks_end = range.end < whole.len() && !text.is_empty() && !text.ends_with(b"\n");
            text = [
                &whole[..range.start],
                &text,
                if lacks_end { b"\n" } else { b"" },
                &whole[range.end..],
            ]
            .concat();
        }
        files::replace(target, |file| file.write_all(&text))
    };
    let part = slices[expected]
        .as_ref()
        .map_or(String::new(), |slice| format!("slice {} in ", slice.name.display()));
    Some(match copy() {
        Ok(()) => {
            format!("update-diff-test: copied {} to {part}{}", source.display(), target.display())
        }
        Err(error) => format!(
            "update-diff-test: cannot copy {}: {}",
            source.display(),
            os_error(&error, target)
        ),
    })
}
