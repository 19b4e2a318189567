//! What a command's words mean: its `env` and `not` prefixes, and the program that they lead to.

use super::{Failure, Shell, builtins, filters};
use crate::process::{self, Environment};
use crate::text::{as_path, owned_bytes, repr};
use bstr::{BString, ByteSlice};
use litkit_tool::Main;
use std::borrow::Cow;
use std::path::PathBuf;

/// A command with its prefixes taken off.
pub(super) struct Invocation<'a> {
    /// Empty for an `env` that only prints.
    pub args: Vec<BString>,
    pub environment: Cow<'a, Environment>,
    pub has_env: bool,
    pub negation: Negation,
}

/// The words `not`, `!` and `--crash` before a command.
#[derive(Default)]
pub(super) struct Negation(Vec<&'static str>);

impl Negation {
    pub(super) fn expects_crash(&self) -> bool {
        self.0.contains(&"--crash")
    }

    pub(super) fn apply(&self, status: i32) -> i32 {
        match self.0[..] {
            [] => status,
            _ if self.expects_crash() => status, // The `not` tool has done it.
            // A crash is not the failure that `not` asks for.
            [.., "not"] if status < 0 => 1,
            _ => i32::from((status == 0) == (self.0.len() % 2 == 1)),
        }
    }
}

pub(super) struct Program {
    pub path: PathBuf,
    /// The arguments for a child process, from the name that it is called by.
    pub args: Vec<BString>,
    /// Its code, if the runner has it.
    pub inside: Option<Main>,
}

impl<'a> Invocation<'a> {
    pub(super) fn new(args: Vec<BString>, environment: &'a Environment) -> Result<Self, Failure> {
        let (mut environment, mut has_env, mut negation) =
            (Cow::Borrowed(environment), false, Vec::new());
        let mut rest = &args[..];
        while let [name, after @ ..] = rest {
            match name.as_slice() {
                b"env" => (rest, has_env) = (update(environment.to_mut(), after), true),
                b"not" | b"!" => {
                    let word = if name == "!" { "!" } else { "not" };
                    let is_crash =
                        word == "not" && after.first().is_some_and(|arg| arg == "--crash");
                    negation.push(word);
                    negation.extend(is_crash.then_some("--crash"));
                    rest = &after[usize::from(is_crash)..];
                    if rest.is_empty() {
                        return Err(format!("Error: '{word}' requires a subcommand").into());
                    }
                }
                _ => break,
            }
        }
        Ok(Invocation { args: rest.to_vec(), environment, has_env, negation: Negation(negation) })
    }
}

/// Applies the arguments of `env`, and returns the command that follows them.
pub(super) fn update<'a>(environment: &mut Environment, mut args: &'a [BString]) -> &'a [BString] {
    while let Some(arg) = args.first() {
        if arg == "-u" {
            args = &args[1..];
            args.first().map(|name| environment.remove(name));
        } else if arg == "-i" {
            environment.clear();
        } else if let Some((name, value)) = arg.split_once_str("=") {
            environment.insert(name.into(), value.into());
        } else {
            break;
        }
        args = args.get(1..).unwrap_or_default();
    }
    args
}

impl Shell<'_> {
    pub(super) fn program(&self, invocation: &Invocation) -> Result<Program, Failure> {
        let program = self.find(&invocation.args, &invocation.environment)?;
        if !invocation.negation.expects_crash() {
            return Ok(program);
        }
        let not = self.find(&["not".into()], &invocation.environment)?.path;
        // As a command that another starts, our binary is told the tool's name in an argument.
        let call = |path: &PathBuf, name: &[u8]| {
            let name = (path == &self.tools.binary)
                .then(|| owned_bytes(as_path(name).file_name().unwrap_or_default()));
            std::iter::once(owned_bytes(path)).chain(name).collect::<Vec<_>>()
        };
        let mut args = Vec::new();
        for &word in &invocation.negation.0 {
            args.extend(if word == "--crash" { vec![word.into()] } else { call(&not, b"not") });
        }
        args.extend(call(&program.path, &program.args[0]));
        args.extend_from_slice(&program.args[1..]);
        Ok(Program { path: not, args, inside: None })
    }

    fn find(&self, args: &[BString], environment: &Environment) -> Result<Program, Failure> {
        let (name, tools) = (&args[0], self.tools);
        if let Some(main) = filters::find(name) {
            let args = [&["lit".into(), filters::FLAG.into()], args].concat();
            return Ok(Program { path: tools.binary.clone(), args, inside: Some(main) });
        }
        let found = match environment.get(&b"PATH"[..]) {
            _ if name.contains(&b'/') => process::file_at(self.cwd.join(as_path(name))),
            Some(search_path) => process::which(name, search_path),
            None => process::which(name, &process::own_search_path()),
        };
        let is_ours =
            found.as_ref().is_some_and(|(_, file)| tools.replace_others || tools.is_binary(file));
        let tool = if is_ours { name.rsplit_str("/").next().unwrap_or(name) } else { name };
        let inside = tools.builtin(tool).filter(|_| is_ours || found.is_none());
        let path = match found {
            _ if inside.is_some() => tools.binary.clone(),
            Some((path, _)) => path,
            None if name == "not" => tools.binary.clone(),
            None => return Err(format!("{}: command not found", repr(name)).into()),
        };
        // In a pipeline `echo` is the system's, whose options differ from the built-in's.
        let is_plain_echo = name == "echo" && !args.get(1).is_some_and(|arg| arg.starts_with(b"-"));
        let inside = inside.or(is_plain_echo.then_some(builtins::plain_echo));
        Ok(Program { path, args: args.to_vec(), inside })
    }
}
