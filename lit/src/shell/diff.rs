//! The built-in `diff`.

use super::getopt::Arguments;
use crate::pattern::Pattern;
use crate::text::{as_path, escape, os_error, owned_bytes};
use bstr::{BString, ByteSlice};
use litkit_tool::{Host, Stream};
use similar::{Algorithm, DiffOp, DiffTag};
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

/// After this long the search settles for a longer listing. The verdict does not depend on it.
const SEARCH_TIME: Duration = Duration::from_millis(500);

struct Diff<'a> {
    host: &'a mut dyn Host,
    arguments: Arguments,
    context: usize,
    ignored: Option<&'static Pattern>,
}

pub(crate) fn main(args: &[OsString], host: &mut dyn Host) -> u8 {
    let args: Vec<_> = args[1..].iter().map(owned_bytes).collect();
    let is_same = run(&args, host).unwrap_or_else(|message| {
        host.print(Stream::Stderr, message + "\n");
        false
    });
    u8::from(!is_same)
}

fn arguments(args: &[BString]) -> Result<Arguments, String> {
    Arguments::parse(args, "wbuI:U:r", &["strip-trailing-cr"])
}

pub(crate) fn operands(args: &[BString]) -> Option<[BString; 2]> {
    arguments(args).ok()?.operands.try_into().ok()
}

/// The hunks of a diff that `patch` takes, between lines that have their ends.
pub(crate) fn unified(old: &[&[u8]], new: &[&[u8]], text: &mut Vec<u8>) {
    for hunk in similar::group_diff_ops(edits(old, new), 3) {
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let [from, to] = [DiffOp::old_range, DiffOp::new_range]
            .map(|side| span(&(side(first).start..side(last).end)));
        text.extend(format!("@@ -{from} +{to} @@\n").bytes());
        for change in hunk.iter().flat_map(|edit| edit.iter_changes(old, new)) {
            text.extend([change.tag().to_string().as_bytes(), change.value()].concat());
            if !change.value().ends_with(b"\n") {
                text.extend(b"\n\\ No newline at end of file\n");
            }
        }
    }
}

fn edits<T: Ord + std::hash::Hash>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    let deadline = Some(Instant::now() + SEARCH_TIME);
    similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline)
}

fn span(range: &Range<usize>) -> String {
    match range.len() {
        0 => format!("{},0", range.start),
        1 => range.end.to_string(),
        length => format!("{},{length}", range.start + 1),
    }
}

fn run(args: &[BString], host: &mut dyn Host) -> Result<bool, String> {
    let arguments = arguments(args).map_err(|problem| format!("Unsupported: 'diff': {problem}"))?;
    let context = arguments.value("U").map_or(Ok(3), |text| {
        text.to_str_lossy()
            .parse::<u32>()
            .map_err(|_| format!("Error: invalid '-U' argument: {text}"))
    })? as usize;
    let ignored = arguments.value("I").map(|pattern| Pattern::checked(&format!("^(?:{pattern})")));
    let ignored =
        ignored.transpose().map_err(|why| format!("Error: invalid '-I' argument: {why}"))?;
    let is_recursive = arguments.has("r");
    if is_recursive && arguments.operands.iter().any(|name| name == "-") {
        return Err("Error: cannot recursively compare '-'".into());
    }
    let locate = |name: &BString| match as_path(name) {
        path if name == "-" || path.is_absolute() => path.to_owned(),
        path => {
            let path = host.resolve(path);
            path.canonicalize().or_else(|_| std::path::absolute(&path)).unwrap_or(path)
        }
    };
    let [old, new] = &arguments.operands.iter().map(locate).collect::<Vec<_>>()[..] else {
        return Err("Error: missing or extra operand".into());
    };
    let mut diff = Diff { host, arguments, context, ignored };
    if is_recursive { diff.trees(old, new) } else { diff.files(old, new) }
}

fn failure(path: &Path) -> impl Fn(io::Error) -> String {
    move |error| format!("Error: 'diff' command failed, {}", os_error(&error, path))
}

impl Diff<'_> {
    fn print(&mut self, text: String) {
        self.host.print(Stream::Stdout, text);
    }

    fn trees(&mut self, old: &Path, new: &Path) -> Result<bool, String> {
        let kind = |path: &Path| match path.metadata().map_err(failure(path))? {
            file if file.is_dir() => Ok::<_, String>("directory"),
            file if file.len() == 0 => Ok("regular empty file"),
            _ => Ok("regular file"),
        };
        let (old_kind, new_kind) = (kind(old)?, kind(new)?);
        if old_kind != "directory" && new_kind != "directory" {
            return self.files(old, new);
        }
        if old_kind != new_kind {
            let (old, new) = (old.display(), new.display());
            self.print(format!("File {old} is a {old_kind} while file {new} is a {new_kind}\n"));
            return Ok(false);
        }
        let list = |folder: &Path| {
            let names = folder.read_dir()?.map(|entry| Ok(entry?.file_name()));
            names.collect::<io::Result<BTreeSet<_>>>()
        };
        let (in_old, in_new) = (list(old).map_err(failure(old))?, list(new).map_err(failure(new))?);
        let mut is_same = true;
        for name in in_old.union(&in_new) {
            if self.host.should_stop() {
                return Ok(false);
            } else if in_old.contains(name) && in_new.contains(name) {
                is_same &= self.trees(&old.join(name), &new.join(name))?;
            } else {
                let folder = if in_old.contains(name) { old } else { new };
                self.print(format!("Only in {}: {}\n", folder.display(), name.display()));
                is_same = false;
            }
        }
        Ok(is_same)
    }

    fn files(&mut self, old_path: &Path, new_path: &Path) -> Result<bool, String> {
        let old = self.host.read_input(old_path).map_err(failure(old_path))?;
        if old_path == new_path {
            return Ok(true);
        }
        let new = self.host.read_input(new_path).map_err(failure(new_path))?;
        if old == new {
            return Ok(true);
        }
        let is_text = old.is_utf8() && new.is_utf8();
        let (old, new) = (self.lines(&old, is_text)?, self.lines(&new, is_text)?);
        if old == new {
            return Ok(true);
        }
        let edits = edits(&old, &new);
        let is_unified = !is_text || self.arguments.has("u") || self.arguments.has("U");
        let (old_mark, new_mark) = if is_unified { ("---", "+++") } else { ("***", "---") };
        let mut text =
            format!("{old_mark} {}\n{new_mark} {}\n", old_path.display(), new_path.display());
        for hunk in similar::group_diff_ops(edits, self.context) {
            let hunk = Hunk::new(&hunk, &old, &new);
            text += &if is_unified { hunk.unified() } else { hunk.with_context() };
        }
        self.print(text);
        Ok(false)
    }

    /// The lines as they are compared and shown. The options apply to text alone.
    fn lines<'t>(&self, bytes: &'t [u8], is_text: bool) -> Result<Vec<Cow<'t, [u8]>>, String> {
        let has = |option| is_text && self.arguments.has(option);
        let (strip_cr, no_space, any_space) = (has("strip-trailing-cr"), has("w"), has("b"));
        let mut lines = Vec::new();
        for line in bytes.lines_with_terminator() {
            let line: Cow<[u8]> = match line.strip_suffix(b"\r\n") {
                _ if no_space || any_space => [
                    bstr::join(
                        if no_space { "" } else { " " },
                        line.fields_with(char::is_whitespace),
                    ),
                    vec![b'\n'],
                ]
                .concat()
                .into(),
                Some(bare) if strip_cr => [bare, b"\n"].concat().into(),
                _ => line.into(),
            };
            let bare = line.strip_suffix(b"\n").unwrap_or(&line);
            if !self
                .ignored
                .filter(|_| is_text)
                .map_or(Ok(false), |pattern| pattern.is_match(bare))?
            {
                lines.push(line);
            }
        }
        Ok(lines)
    }
}

type Lines<'a> = &'a [Cow<'a, [u8]>];

struct Hunk<'a> {
    edits: Vec<(DiffTag, Lines<'a>, Lines<'a>)>,
    old: Range<usize>,
    new: Range<usize>,
}

fn marked(mark: &str, lines: Lines) -> String {
    lines.iter().map(|line| mark.to_owned() + &escape(line, |_| false)).collect()
}

impl<'a> Hunk<'a> {
    fn new(edits: &[DiffOp], old: Lines<'a>, new: Lines<'a>) -> Self {
        let (old_start, new_start) = (edits[0].old_range().start, edits[0].new_range().start);
        let edits: Vec<_> =
            edits.iter().map(|e| (e.tag(), &old[e.old_range()], &new[e.new_range()])).collect();
        let old = old_start..old_start + edits.iter().map(|edit| edit.1.len()).sum::<usize>();
        let new = new_start..new_start + edits.iter().map(|edit| edit.2.len()).sum::<usize>();
        Hunk { edits, old, new }
    }

    fn unified(&self) -> String {
        let mut text = format!("@@ -{} +{} @@\n", span(&self.old), span(&self.new));
        for &(tag, old, new) in &self.edits {
            text += &match tag {
                DiffTag::Equal => marked(" ", old),
                _ => marked("-", old) + &marked("+", new),
            };
        }
        text
    }

    fn with_context(&self) -> String {
        let span = |range: &Range<usize>| match range.len() {
            0 | 1 => range.end.to_string(),
            _ => format!("{},{}", range.start + 1, range.end),
        };
        let side = |own: DiffTag, own_mark: &str| {
            let changes = self.edits.iter().any(|edit| edit.0 == own || edit.0 == DiffTag::Replace);
            let shown = self.edits.iter().filter(|_| changes).map(|&(tag, old, new)| {
                let mark = match tag {
                    DiffTag::Equal => "  ",
                    DiffTag::Replace => "! ",
                    _ => own_mark,
                };
                marked(mark, if own == DiffTag::Delete { old } else { new })
            });
            shown.collect::<String>()
        };
        let (old, new) = (side(DiffTag::Delete, "- "), side(DiffTag::Insert, "+ "));
        format!(
            "***************\n*** {} ****\n{old}--- {} ----\n{new}",
            span(&self.old),
            span(&self.new)
        )
    }
}
