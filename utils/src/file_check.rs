//! The `FileCheck` command: flags and files in, the engine's reports out.

use bstr::{BString, ByteSlice};
use clap::builder::{OsStringValueParser, TypedValueParser};
use filecheck::report::{self, Filter, Shown};
use filecheck::{CheckFile, Entry, Options, Text, Verbosity};
use litkit_tool::color::{Colored, shows_color};
use litkit_tool::{Host, Stream, describe, flags};
use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use termcolor::WriteColor;

const FAILED: u8 = 1;
const UNUSABLE: u8 = 2;

#[derive(Default, clap::Parser)]
#[command(
    about = "Check text against the directives in a file",
    after_help = "Flags are also read from FILECHECK_OPTS, ahead of these.\n\n\
                  Example:\n  opt -S -passes=dce test.ll | FileCheck test.ll"
)]
struct Flags {
    #[arg(value_name = "<check-file>")]
    check_file: Option<OsString>,
    /// The text to check (default: standard input)
    #[arg(long, value_name = "file")]
    input_file: Option<OsString>,
    /// A prefix of directives (default: CHECK)
    #[arg(long, value_name = "prefix", value_parser = bytes())]
    check_prefix: Vec<BString>,
    /// Several prefixes, with commas between them
    #[arg(long, value_name = "list", value_delimiter = ',', value_parser = bytes())]
    check_prefixes: Vec<BString>,
    /// The prefixes of lines to skip (default: COM,RUN)
    #[arg(long, value_name = "list", value_delimiter = ',', value_parser = bytes())]
    comment_prefixes: Vec<BString>,
    /// Define a variable; with # in front, a numeric one
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = bytes())]
    defines: Vec<BString>,
    /// Put a CHECK-NOT with this pattern around every match
    #[arg(long, value_name = "pattern", value_parser = bytes())]
    implicit_check_not: Vec<BString>,
    /// Make each positive match cover a whole line
    #[arg(long)]
    match_full_lines: bool,
    /// Tell runs of spaces and tabs apart
    #[arg(long)]
    strict_whitespace: bool,
    /// Match ASCII letters in either case
    #[arg(long)]
    ignore_case: bool,
    /// Forget variables at each CHECK-LABEL, except those named with $
    #[arg(long)]
    enable_var_scope: bool,
    /// Accept an empty input
    #[arg(long)]
    allow_empty: bool,
    /// Accept a prefix that no directive has
    #[arg(long)]
    allow_unused_prefixes: bool,
    /// Let the matches of a CHECK-DAG group overlap
    #[arg(long)]
    allow_deprecated_dag_overlap: bool,
    /// Show every mismatch, as a diff of expected and actual lines
    #[arg(long)]
    diff: bool,
    /// When to print the annotated input; of several values, the first here wins
    #[arg(long, value_name = "when")]
    dump_input: Vec<Dump>,
    /// Which lines the dump shows; of several values, the first here wins
    #[arg(long, value_name = "kind")]
    dump_input_filter: Vec<Lines>,
    /// How many lines the dump shows around those (default: 5); the largest wins
    #[arg(long, value_name = "N", value_parser = flags::unsigned)]
    dump_input_context: Vec<u32>,
    /// Report matches too
    #[arg(long)]
    v: bool,
    /// Report every search
    #[arg(long)]
    vv: bool,
    /// Use colours (default: on a terminal)
    #[arg(long, value_name = "bool", num_args = 0..=1, default_missing_value = "true", value_parser = flags::boolean)]
    color: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
enum Dump {
    /// Explain the dump and stop
    Help,
    /// Always
    Always,
    /// After a failure (default)
    Fail,
    /// Never
    Never,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
enum Lines {
    /// Every line (default for -dump-input=always)
    All,
    /// Lines that an annotation covers
    AnnotationFull,
    /// Lines where an annotation starts
    Annotation,
    /// Lines where an error starts (default)
    Error,
}

fn bytes() -> impl TypedValueParser<Value = BString> {
    OsStringValueParser::new().map(|text| BString::new(text.into_vec()))
}

impl Flags {
    fn parse(args: &[OsString], host: &mut dyn Host) -> Result<Flags, u8> {
        const VARIABLE: &str = "FILECHECK_OPTS";
        let usual = host.env(VARIABLE).unwrap_or_default().is_empty().then(|| Flags::usual(args));
        usual.flatten().map_or_else(|| flags::parse_with_env(VARIABLE, args, host), Ok)
    }

    /// Nearly every call has only a file and prefixes. Building the parser would be a tenth of it.
    fn usual(args: &[OsString]) -> Option<Flags> {
        let mut flags = Flags::default();
        for arg in args.get(1..)? {
            let word = arg.as_bytes();
            let flag = word.strip_prefix(b"--").or(word.strip_prefix(b"-"));
            match flag.map(|flag| flag.split_once_str("=")) {
                None if flags.check_file.is_none() && !word.starts_with(b"@") => {
                    flags.check_file = Some(arg.clone())
                }
                Some(Some((b"check-prefix", one))) => flags.check_prefix.push(one.into()),
                Some(Some((b"check-prefixes", list))) => {
                    flags.check_prefixes.extend(list.split_str(",").map(BString::from))
                }
                _ => return None,
            }
        }
        Some(flags)
    }

    fn options(&self) -> Options {
        Options {
            check_prefixes: [&self.check_prefix[..], &self.check_prefixes].concat(),
            comment_prefixes: self.comment_prefixes.clone(),
            defines: self.defines.clone(),
            implicit_check_not: self.implicit_check_not.clone(),
            match_full_lines: self.match_full_lines,
            strict_whitespace: self.strict_whitespace,
            ignore_case: self.ignore_case,
            enable_var_scope: self.enable_var_scope,
            allow_unused_prefixes: self.allow_unused_prefixes,
            allow_deprecated_dag_overlap: self.allow_deprecated_dag_overlap,
            verbosity: match (self.vv, self.v) {
                (true, _) => Verbosity::Everything,
                (false, true) => Verbosity::Matches,
                (false, false) => Verbosity::Failures,
            },
        }
    }

    fn dump(&self) -> Dump {
        self.dump_input.iter().copied().min().unwrap_or(Dump::Fail)
    }

    fn filter(&self) -> Filter {
        match self.dump_input_filter.iter().min() {
            Some(Lines::All) => Filter::All,
            Some(Lines::AnnotationFull) => Filter::AnnotationFull,
            Some(Lines::Annotation) => Filter::Annotation,
            None if self.dump() == Dump::Always => Filter::All,
            Some(Lines::Error) | None => Filter::Error,
        }
    }
}

pub(crate) fn command() -> clap::Command {
    <Flags as clap::CommandFactory>::command()
}

pub(crate) fn main(args: &[OsString], host: &mut dyn Host) -> u8 {
    let result = Flags::parse(args, host)
        .and_then(|flags| Command { flags, args, host, originals: Vec::new() }.check());
    result.err().unwrap_or(0)
}

/// What a test's call to FileCheck asks for.
pub(crate) struct Usage {
    pub options: Options,
    pub check_file: PathBuf,
    /// None for standard input.
    pub input_file: Option<PathBuf>,
    pub allows_empty: bool,
}

impl Usage {
    /// None if FileCheck would refuse the flags.
    pub(crate) fn of(call: &lit::Call) -> Option<Usage> {
        let flags = call.replay(Flags::parse).ok()?;
        let options = Options { verbosity: Verbosity::Failures, ..flags.options() };
        options.validate().ok()?;
        let input_file = flags.input_file.filter(|name| name != "-").map(PathBuf::from);
        Some(Usage {
            options,
            check_file: flags.check_file?.into(),
            input_file,
            allows_empty: flags.allow_empty,
        })
    }
}

struct Command<'a> {
    flags: Flags,
    args: &'a [OsString],
    host: &'a mut dyn Host,
    /// For a diff: the check file and the input as they were read.
    originals: Vec<Vec<u8>>,
}

impl Command<'_> {
    /// The error is the exit code.
    fn check(&mut self) -> Result<(), u8> {
        let dump = self.flags.dump();
        if dump == Dump::Help {
            self.print(Stream::Stdout, report::dump_legend);
            return Ok(());
        }
        let options = self.flags.options();
        let checks = self.read_checks(&options)?;
        let input = self.read_input(&options)?;

        let outcome = checks.run_until(&input, &|| self.host.should_stop());
        let alignment = (self.flags.diff && !outcome.passed())
            .then(|| checks.align(&input, &|| self.host.should_stop()))
            .filter(|alignment| alignment.entries.iter().any(Entry::is_mismatch));
        // Beside a diff, LLVM's report comes only on request.
        let is_wanted = self.flags.v
            || self.flags.vv
            || self.flags.dump_input.iter().any(|&when| when != Dump::Never);
        if outcome.passed() && !is_wanted {
            return Ok(());
        }
        let originals = std::mem::take(&mut self.originals);
        let filter = self.flags.filter();
        let context = self.flags.dump_input_context.iter().max().map_or(5, |&lines| lines as usize);
        self.print(Stream::Stderr, |out| {
            if let Some(alignment) = &alignment {
                report::diff(alignment, &originals[0], &originals[1], out)?;
                if !is_wanted {
                    return Ok(());
                }
            }
            let shown = if dump == Dump::Never { Shown::All } else { Shown::Failures };
            report::llvm_style(&outcome, shown, out)?;
            if dump == Dump::Always || dump == Dump::Fail && !outcome.passed() {
                report::dump(&outcome, filter, context, out)?;
            }
            Ok(())
        });
        if outcome.passed() { Ok(()) } else { Err(FAILED) }
    }

    fn read_checks(&mut self, options: &Options) -> Result<CheckFile, u8> {
        let Some(path) = self.flags.check_file.clone().filter(|path| !path.is_empty()) else {
            return Err(self.refuse(&[b"<check-file> not specified\n"]));
        };
        options.validate().map_err(|message| self.refuse(&[&message]))?;
        let (name, bytes) = self.read("check", &path)?;
        let text = self.text(name, bytes, options)?;
        let checks = CheckFile::parse(text, options).map_err(|error| {
            self.print(Stream::Stderr, |out| report::parse_error(&error, out));
            error.exit_code()
        })?;
        self.print(Stream::Stderr, |out| report::warnings(&checks, out));
        Ok(checks)
    }

    fn read_input(&mut self, options: &Options) -> Result<Text, u8> {
        let path = self.flags.input_file.clone().unwrap_or_else(|| "-".into());
        let (name, bytes) = self.read("input", &path)?;
        if bytes.is_empty() && !self.flags.allow_empty {
            let words = bstr::join(" ", self.args.iter().map(|arg| arg.as_bytes()));
            let command = b"' is empty.\nFileCheck command line:  ";
            return Err(self.refuse(&[b"FileCheck error: '", name, command, &words, b"\n"]));
        }
        self.text(name, bytes, options)
    }

    /// A file's name in messages, and its bytes.
    fn read<'p>(&mut self, role: &str, path: &'p OsString) -> Result<(&'p [u8], Vec<u8>), u8> {
        let name = if path == "-" { b"<stdin>" } else { path.as_bytes() };
        let bytes = self.host.read_input(Path::new(path)).map_err(|error| {
            let (opening, cause) = (format!("Could not open {role} file '"), describe(&error));
            self.refuse(&[opening.as_bytes(), name, b"': ", cause.as_bytes(), b"\n"])
        })?;
        Ok((name, bytes))
    }

    fn text(&mut self, name: &[u8], bytes: Vec<u8>, options: &Options) -> Result<Text, u8> {
        self.originals.extend(self.flags.diff.then(|| bytes.clone()));
        Text::new(name, bytes, options)
            .map_err(|error| self.refuse(&[format!("FileCheck error: {error}\n").as_bytes()]))
    }

    fn refuse(&mut self, message: &[&[u8]]) -> u8 {
        self.host.print(Stream::Stderr, message.concat());
        UNUSABLE
    }

    /// The verdict stands even when nobody reads the report.
    fn print(
        &mut self,
        stream: Stream,
        report: impl FnOnce(&mut dyn WriteColor) -> io::Result<()>,
    ) {
        let color = self.flags.color.unwrap_or_else(|| shows_color(self.host, stream));
        let mut out =
            Colored::new(BufWriter::with_capacity(1 << 15, self.host.output(stream)), color);
        let _ = report(&mut out).and_then(|()| out.flush());
    }
}
