//! Starts the commands of a pipeline and connects them.

use super::blame::Blame;
use super::capture::Capture;
use super::inside::{self, Input, Output, Request};
use super::job::{Job, Sink};
use super::parse::Simple;
use super::redirect::{Route, Routes};
use super::resolve::{Invocation, Negation, Program};
use super::{Failure, Shell, builtins};
use crate::text::{as_path, os_error};
use crate::{files, process};
use bstr::ByteSlice;
use litkit_tool::{Stream, describe};
use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Stdio;

/// A pipeline that is being started.
struct Plumbing<'w> {
    job: Job<'w>,
    /// The command that is started next.
    index: usize,
    /// What the command before it writes.
    input: Input,
    negations: Vec<Negation>,
    written: Vec<PathBuf>,
}

impl Shell<'_> {
    /// Runs a pipeline to its end and adds it to the transcript.
    pub(super) fn run_pipeline(&mut self, commands: &[Simple]) -> Result<i32, Failure> {
        let mut plumbing = Plumbing {
            job: Job::new(commands.len(), self.output_limit, self.watch),
            index: 0,
            input: Input::default(),
            negations: Vec::new(),
            written: Vec::new(),
        };
        let started = commands.iter().try_for_each(|command| self.start(command, &mut plumbing));
        let Plumbing { mut job, index, negations, written, .. } = plumbing;
        let ended = started.and_then(|()| Ok(job.finish()?));
        job.kill();
        self.survivors.append(&mut job.survivors);

        if let Err(Failure::Command(message) | Failure::Unresolved(message)) = &ended {
            let failed = &mut job.commands[index];
            failed.status = 127;
            failed.stderr.push(message.as_bytes());
            self.transcript.command(&commands[index].words, failed, false);
            let statuses = vec![127; commands.len()];
            job.commands[..index].iter_mut().for_each(|killed| killed.status = 0);
            self.accuse(Blame::of(&commands[..=index], &job.commands, &statuses, true));
            return ended.map(|()| 127);
        }
        let mut status = 0;
        let statuses: Vec<_> = job.commands.iter().map(|executed| executed.status).collect();
        for (index, (command, executed)) in commands.iter().zip(&mut job.commands).enumerate() {
            executed.status = match negations.get(index) {
                Some(negation) if ended.is_ok() => negation.apply(executed.status),
                Some(_) => executed.status,
                None => -libc::SIGKILL,
            };
            if executed.status != 0 {
                let regular = written.iter().filter(|path| path.is_file());
                let excerpt = |path: &PathBuf| {
                    Some((
                        path.clone(),
                        Capture::of_file(&files::open(path).ok()?, self.output_limit),
                    ))
                };
                executed.files = regular.filter_map(excerpt).collect();
            }
            if executed.status != 0 || !self.pipefail {
                status = executed.status;
            }
            self.transcript.command(&command.words, executed, ended.is_err());
        }
        if self.style.explains && ended.is_ok() {
            if !self.pipefail {
                let last = commands.len() - 1;
                let excused = job.commands[..last]
                    .iter_mut()
                    .zip(&statuses)
                    .filter(|(_, status)| **status > 0);
                excused.for_each(|(executed, _)| executed.status = 0);
            }
            self.accuse(Blame::of(commands, &job.commands, &statuses, status != 0));
        }
        ended.map(|()| status)
    }

    /// A crash stays the cause of whatever fails after it on its line.
    fn accuse(&mut self, blame: Option<Blame>) {
        if !self.blame.as_ref().is_some_and(|earlier| earlier.is_crash) && blame.is_some() {
            self.blame = blame;
        }
    }

    fn start(&mut self, command: &Simple, plumbing: &mut Plumbing) -> Result<(), Failure> {
        self.watch.check()?;
        let mut args = self.expand(&command.words[1..])?;
        args.insert(0, self.read_files_into(&command.words[0].text)?);
        let environment = self.environment.clone();
        let mut invocation = Invocation::new(args, &environment)?;
        let is_alone = plumbing.job.commands.len() == 1;
        let builtin = builtins::find(&invocation, &command.redirects, is_alone)?;
        let mut program = match builtin {
            Some(_) => None,
            None => Some(self.program(&invocation)?),
        };
        let mut routes = self.route(&command.redirects)?;
        // Where a test reads FileCheck's report, it gets LLVM's.
        if let Some(program) =
            program.as_mut().filter(|program| self.style.diffs && program.inside.is_some())
            && program.args[0].rsplit_str("/").next() == Some(b"FileCheck")
            && matches!(routes.stderr, Route::Standard(Stream::Stderr))
        {
            invocation.args.insert(1, "--diff".into());
            program.args.insert(1, "--diff".into());
        }
        plumbing.written.append(&mut routes.written);
        if let Some(file) = routes.stdin.take() {
            plumbing.replace_input(Input::File(file));
        }
        if let Some(builtin) = builtin {
            plumbing.deliver(builtin(self, &invocation)?, &routes)?;
        } else if let Some(program) = program {
            match self.run_inside(&program, &invocation, &routes, plumbing) {
                Some(output) => plumbing.deliver(output, &routes)?,
                None => self.spawn(&program, &invocation, &routes, plumbing)?,
            }
        }
        plumbing.negations.push(invocation.negation);
        plumbing.index += 1;
        Ok(())
    }

    fn run_inside(
        &self,
        program: &Program,
        invocation: &Invocation,
        routes: &Routes,
        plumbing: &mut Plumbing,
    ) -> Option<Output> {
        let main = program.inside.filter(|_| self.limits.is_empty() && self.cwd.is_dir())?;
        let args: Vec<OsString> = invocation.args.iter().map(|arg| as_path(arg).into()).collect();
        let request = Request {
            cwd: &self.cwd,
            environment: &invocation.environment,
            is_last: plumbing.is_last(),
            job: &mut plumbing.job,
            input: &mut plumbing.input,
            merges_output: routes.are_merged(),
            writer: plumbing.index.checked_sub(1).filter(|_| self.style.explains),
        };
        inside::run(main, &args, request)
    }

    fn spawn(
        &self,
        program: &Program,
        invocation: &Invocation,
        routes: &Routes,
        plumbing: &mut Plumbing,
    ) -> Result<(), Failure> {
        self.watch.check()?;
        let mut command = process::command(&program.path, &self.cwd, &invocation.environment);
        command
            .arg0(as_path(&program.args[0]))
            .args(program.args[1..].iter().map(|arg| as_path(arg)));
        self.limits.apply_to(&mut command);
        command.stdin(plumbing.child_input()?);
        let mut stdout = plumbing.child_output(&routes.stdout)?;
        let is_merged = routes.are_merged();
        let is_piped =
            |route: &Route| matches!(route, Route::Standard(Stream::Stdout)) && !plumbing.is_last();
        if self.style.explains && is_merged && is_piped(&routes.stdout) {
            // Should it crash, its last words would be lost in the next command's input.
            let (reader, writer) = io::pipe()?;
            fcntl_setfl(&stdout, OFlags::NONBLOCK).map_err(io::Error::from)?;
            let onward = std::mem::replace(&mut stdout, writer.into());
            plumbing.job.add_relay(plumbing.index, reader.into(), onward);
        }
        command.stderr(if is_merged {
            stdout.try_clone()?
        } else {
            plumbing.child_output(&routes.stderr)?
        });
        let child = process::spawn(command.stdout(stdout)).map_err(|error| {
            let culprit = if self.cwd.is_dir() { &program.path } else { &self.cwd };
            let (path, cause) = (program.path.display(), os_error(&error, culprit));
            format!("Could not create process ({path}) due to {cause}")
        })?;
        plumbing.job.add_child(plumbing.index, child);
        Ok(())
    }
}

impl Plumbing<'_> {
    fn is_last(&self) -> bool {
        self.index + 1 == self.job.commands.len()
    }

    /// What nobody reads of the old input goes to the transcript.
    fn replace_input(&mut self, input: Input) {
        if let Input::Piped(bytes, pipe) = std::mem::replace(&mut self.input, input) {
            self.job.add_flow(bytes, pipe, Sink::Unread { reader: self.index });
        }
    }

    /// Passes on the output of a command that ran inside the runner.
    fn deliver(&mut self, output: Output, routes: &Routes) -> io::Result<()> {
        self.replace_input(Input::default());
        self.job.commands[self.index].status = output.status;
        for (bytes, route) in [(output.stdout, &routes.stdout), (output.stderr, &routes.stderr)] {
            let sink = match route {
                _ if bytes.is_empty() => continue,
                Route::Standard(Stream::Stdout) if !self.is_last() => {
                    self.input = Input::Piped(bytes, None);
                    continue;
                }
                Route::Standard(stream) => Sink::Capture(self.index, *stream),
                Route::File(file) => Sink::Descriptor(self.index, file.try_clone()?.into()),
            };
            self.job.add_flow(bytes, None, sink);
        }
        Ok(())
    }

    fn child_input(&mut self) -> io::Result<Stdio> {
        let reader: OwnedFd = match std::mem::take(&mut self.input) {
            Input::File(file) => return Ok(blocking(file)?.into()),
            Input::Piped(bytes, None) if bytes.is_empty() => return Ok(io::pipe()?.0.into()),
            Input::Piped(bytes, Some(pipe)) if bytes.is_empty() => pipe,
            Input::Piped(bytes, pipe) => {
                let (reader, writer) = io::pipe()?;
                fcntl_setfl(&writer, OFlags::NONBLOCK)?;
                self.job.add_flow(bytes, pipe, Sink::Descriptor(self.index - 1, writer.into()));
                reader.into()
            }
        };
        // While the runner holds this end too, the writer gets no SIGPIPE.
        self.job.add_flow(
            Vec::new(),
            Some(reader.try_clone()?),
            Sink::Unread { reader: self.index },
        );
        Ok(reader.into())
    }

    fn child_output(&mut self, route: &Route) -> io::Result<OwnedFd> {
        let stream = match route {
            Route::File(file) => return Ok(blocking(file.try_clone()?)?.into()),
            Route::Standard(stream) => *stream,
        };
        let (reader, writer) = io::pipe()?;
        if stream == Stream::Stdout && !self.is_last() {
            self.input = Input::Piped(Vec::new(), Some(reader.into()));
        } else {
            self.job.add_flow(Vec::new(), Some(reader.into()), Sink::Capture(self.index, stream));
        }
        Ok(writer.into())
    }
}

fn blocking(file: File) -> io::Result<File> {
    fcntl_setfl(&file, fcntl_getfl(&file)? - OFlags::NONBLOCK)?;
    Ok(file)
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Failure::Unresolved(format!("cannot connect the command: {}", describe(&error)))
    }
}
