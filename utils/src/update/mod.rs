//! Writes and repairs checks: record what the RUN lines print, edit a draft, try the draft.

mod asm;
mod generate;
mod ir;
mod pattern;
mod repair;
mod share;
mod style;
mod text;

use crate::file_check::Usage;
use crate::split_file;
use bstr::{BString, ByteSlice};
use filecheck::{CheckFile, Kind, Options, Text};
use lit::{Call, Case, Draft, Goal};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// New checks move the lines of the test, which the output may name; so it can take another try.
const TRIES: usize = 3;

/// One call's view of a check file.
struct Reading {
    options: Options,
    input: Vec<u8>,
    /// Of the RUN line.
    line: usize,
}

/// A check file, or a part of a test that becomes one, and the calls that read it.
struct Document<'a> {
    text: &'a [u8],
    readings: &'a [Reading],
    /// Whether the text is the whole test.
    is_test: bool,
    /// See [`Case::folders`].
    folders: &'a [BString],
}

pub(crate) fn update(case: &Case, goal: Goal) -> Result<Draft, String> {
    let (mut draft, mut problem) = (Draft::default(), String::new());
    for attempt in 0..TRIES {
        let calls = case.record(&draft, goal)?;
        if calls.is_empty() {
            draft.warnings.push("no RUN line ends in FileCheck, so it has no checks".into());
            return Ok(draft);
        }
        draft.warnings.clear();
        if !edit(case, &calls, goal, &mut draft)? && attempt > 0 {
            break;
        }
        match case.verify(&draft) {
            Ok(()) => return Ok(draft),
            Err(report) => problem = report,
        }
    }
    Err(format!("the test would still fail: {problem}"))
}

/// Says whether anything changed.
fn edit(case: &Case, calls: &[Call], goal: Goal, draft: &mut Draft) -> Result<bool, String> {
    let mut files: Vec<(PathBuf, &[u8], Vec<Reading>)> = Vec::new();
    let mut has_changed = false;
    for call in calls {
        if call.args[0].ends_with(b"diff") {
            has_changed |= repair_expected(case, call, draft)?;
            continue;
        }
        let refuse = |why| format!("at RUN line {}, {why}", call.line);
        let usage = Usage::of(call).ok_or(refuse("FileCheck's flags are wrong"))?;
        let path = call.locate(&usage.check_file);
        let checks =
            contents(call, &usage.check_file).ok_or(refuse("the check file does not exist"))?;
        let input =
            usage.input_file.as_ref().map_or(Some(&call.stdin[..]), |name| contents(call, name));
        let input = input.filter(|input| !input.is_empty() || usage.allows_empty);
        let input = input.ok_or(refuse("FileCheck has no input to check"))?.to_vec();
        let reading = Reading { options: usage.options, input, line: call.line };
        match files.iter_mut().find(|(known, ..)| *known == path) {
            Some((.., readings)) => readings.push(reading),
            None => files.push((path, checks, vec![reading])),
        }
    }
    let folders = &case.folders();
    for (path, recorded, readings) in &files {
        let Some((file, range)) = origin(case, path, recorded, draft)? else {
            if readings.iter().all(|reading| reading.passes(recorded)) {
                continue;
            }
            return Err(format!(
                "the check file {} is not among the suite's sources",
                case.shown(path)
            ));
        };
        let text = &draft.read(&file)?[range.clone()].to_vec();
        let document = Document { text, readings, is_test: *path == case.file(), folders };
        let new = match goal {
            Goal::Generate => generate::generate(&document, &mut draft.warnings)?,
            Goal::Repair => repair::repair(&document)?,
        };
        guard_exclusions(&document, &new)?;
        has_changed |= new != *text;
        draft.read(&file)?.splice(range, new);
    }
    Ok(has_changed)
}

fn contents<'a>(call: &'a Call, name: &Path) -> Option<&'a [u8]> {
    let path = call.locate(name);
    call.files.iter().find(|(known, _)| *known == path).map(|(_, bytes)| &bytes[..])
}

/// The source of a file that a command read: the file itself, or the part of the test that it is.
fn origin(
    case: &Case,
    path: &Path,
    recorded: &[u8],
    draft: &mut Draft,
) -> Result<Option<(PathBuf, Range<usize>)>, String> {
    let test = case.file();
    let source = draft.read(&test)?;
    // `--leading-lines` puts empty lines in front.
    let is_it = |(name, range): &(&Path, Range<usize>)| {
        let before = recorded.strip_suffix(&source[range.clone()]);
        path != test
            && path.ends_with(name)
            && before.is_some_and(|before| before.trim_ascii().is_empty())
    };
    Ok(match split_file::places(source).into_iter().find(is_it) {
        Some((_, range)) => Some((test, range)),
        None if case.is_source(path) => Some((path.into(), 0..draft.read(path)?.len())),
        None => None,
    })
}

/// Of the two files of a `diff` that fails, the one that the test's author wrote gets the other's text.
fn repair_expected(case: &Case, call: &Call, draft: &mut Draft) -> Result<bool, String> {
    let Some(operands) = call.differing() else { return Ok(false) };
    let mut sides = Vec::new();
    for name in operands.iter().filter_map(|name| name.to_path().ok()) {
        let text =
            if name == Path::new("-") { Some(&call.stdin[..]) } else { contents(call, name) };
        let path =
            Some(call.locate(name)).filter(|path| name != Path::new("-") && *path != case.file());
        let origin =
            path.map(|path| origin(case, &path, text.unwrap_or_default(), draft)).transpose()?;
        sides.push((origin.flatten(), text));
    }
    let ([(Some((file, range)), old), (None, Some(actual))]
    | [(None, Some(actual)), (Some((file, range)), old)]) = &sides[..]
    else {
        return Err(format!(
            "at RUN line {}, diff does not compare one expected file with one output",
            call.line
        ));
    };
    let (mut new, is_part) = (actual.to_vec(), *file == case.file());
    if call.args.iter().any(|arg| arg == "--strip-trailing-cr")
        && old.is_some_and(|old| old.contains_str("\r\n"))
    {
        new = new.replace("\r\n", "\n").replace("\n", "\r\n");
    }
    let source = draft.read(file)?;
    let keywords = ["RUN:", "XFAIL:", "REQUIRES:", "UNSUPPORTED:", "DEFINE:"];
    if is_part
        && keywords.iter().any(|word| new.contains_str(word))
        && !source[..range.start].contains_str("END.")
    {
        return Err(
            "the output has one of lit's keywords; write END. above the test's parts".into()
        );
    }
    let has_changed = source[range.clone()] != new;
    source.splice(range.clone(), new);
    Ok(has_changed)
}

impl Reading {
    fn prepare(&self, checks: &[u8]) -> Option<(CheckFile, Text)> {
        let text = |name, bytes: &[u8]| Text::new(name, bytes, &self.options).ok();
        Some((
            CheckFile::parse(text("checks", checks)?, &self.options).ok()?,
            text("output", &self.input)?,
        ))
    }

    fn passes(&self, checks: &[u8]) -> bool {
        self.prepare(checks).is_some_and(|(checks, input)| checks.run(&input).passed())
    }
}

/// Generated checks cover every line, which leaves a `CHECK-NOT` among them nothing to search. So
/// what it excludes must not come to be in the checks of its block.
fn guard_exclusions(document: &Document, new: &[u8]) -> Result<(), String> {
    if style::note(document.text).is_none() || !document.text.contains_str("-NOT") {
        return Ok(());
    }
    for Reading { options, .. } in document.readings {
        let mentions = |text: &[u8]| {
            let lines = filecheck::lint::directives(text, options);
            let mut all = Vec::new();
            for block in lines.chunk_by(|_, next| next.kind != Kind::Label) {
                let (excluded, others): (Vec<_>, Vec<_>) =
                    block.iter().partition(|line| line.kind == Kind::Not);
                let input = bstr::join("\n", others.iter().map(|line| &text[line.pattern.clone()]));
                let reading = Reading { options: Options::default(), input, line: 0 };
                let patterns =
                    excluded.iter().map(|line| BString::from(&text[line.pattern.clone()]));
                all.extend(patterns.map(|pattern| {
                    (!reading.passes(&[b"CHECK-NOT: ", &pattern[..]].concat()), pattern)
                }));
            }
            all
        };
        if let Some((_, (_, pattern))) =
            mentions(document.text).iter().zip(mentions(new)).find(|(old, new)| new.0 && !old.0)
        {
            return Err(format!("the output now has '{pattern}', which a CHECK-NOT excludes"));
        }
    }
    Ok(())
}
