//! `llvm-bolt`: lays the code of a linked program out again.

mod flags;

use crate::{Reported, Run, output};
use bstr::BString;
use flags::Flags;
use litkit_ir::{Global, Module};
use litkit_passes::{Cache, Detail, Level, Log, Preserved, Sequence, Unit};
use litkit_postlink::{Output, PASSES, Pass, Program, Statistics};
use litkit_tool::{Host, Stream, describe};
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

const FIRST_STAGE: &str = "building cfg";

pub fn command() -> clap::Command {
    <Flags as clap::CommandFactory>::command()
}

pub fn main(args: &[OsString], host: &mut dyn Host) -> u8 {
    match litkit_tool::flags::parse(args, host) {
        Ok(flags) => run(&mut Run::new(args, host), &flags).map_or(1, |()| 0),
        Err(code) => code,
    }
}

/// Neither input is ever changed.
fn read(run: &mut Run, path: &Path, flags: &Flags) -> Result<Vec<u8>, Reported> {
    let identity = |path| {
        run.host
            .resolve(path)
            .metadata()
            .ok()
            .filter(|file| file.is_file())
            .map(|file| (file.dev(), file.ino()))
    };
    if identity(path).is_some() && identity(path) == identity(&flags.output) {
        return Err(blame(run, path, "the output would replace it; give -o another file"));
    }
    std::fs::read(run.host.resolve(path)).map_err(|error| blame(run, path, describe(&error)))
}

fn blame(run: &mut Run, path: &Path, cause: impl std::fmt::Display) -> Reported {
    run.fail(format!("error: {}: {cause}", path.display()))
}

fn run(run: &mut Run, flags: &Flags) -> Result<(), Reported> {
    let profile = flags.profile().map_err(|cause| run.fail(format!("error: {cause}")))?;
    let bytes = read(run, &flags.input, flags)?;
    let malformed =
        |run: &mut Run, path: &Path, cause| run.fail(format!("error: {}:{cause}", path.display()));
    if let Some((path, _)) = profile.filter(|_| flags.aggregate_only) {
        let text = read(run, path, flags)?;
        let translated = litkit_postlink::translate(&bytes, &text)
            .map_err(|cause| blame(run, &flags.input, cause))?;
        let translated = translated.map_err(|cause| malformed(run, path, cause))?;
        if translated.is_empty() {
            return Err(blame(
                run,
                path,
                "none of its addresses is in the program; subtract the load address",
            ));
        }
        return output::write(run, &flags.output, |out| out.write_all(translated.as_bytes()));
    }

    let mut program = Program::read(&bytes).map_err(|cause| blame(run, &flags.input, cause))?;
    if let Some((path, format)) = profile {
        let text = read(run, path, flags)?;
        program.add_profile(&text, format).map_err(|cause| malformed(run, path, cause))?;
    }
    let log = Log::start(litkit_passes::Options {
        trace: flags.debug_pass_manager.then_some(Detail::Passes),
        executions: flags.debug_pass.is_some(),
        time: flags.time_passes,
        ..Default::default()
    });
    let mut module = Module::default();
    module.id = flags.input.as_os_str().as_encoded_bytes().into();
    let mut binary = Binary {
        program,
        flags,
        run: Run { host: run.host, program: run.program.clone() },
        log: &log,
        cache: Cache::default(),
        module,
        stages: 0,
    };
    binary.optimise()?;

    let output = Output {
        has_map: flags.enable_bat,
        has_debug_info: flags.update_debug_sections != Some(false),
    };
    let image = binary.program.write(output);
    binary.flush();
    // The process is about to end: freeing the program would only take time.
    std::mem::forget(binary);
    let image = image.map_err(|cause| blame(run, &flags.input, cause))?;
    run.host.print(Stream::Stderr, log.finish().reports);
    output::write_program(run, &flags.output, &image)
}

/// The level of the pass manager whose unit is a linked program.
struct BinaryLevel;

impl Level for BinaryLevel {
    type Unit<'a> = Binary<'a>;

    const KEYWORD: &'static str = "binary";
    const TITLE: &'static str = "Binary";
    const MANAGER: &'static str = "PassManager<Binary>";
    const REQUIRED_OF: &'static str = "Binary";
}

struct Binary<'a> {
    program: Program<'a>,
    flags: &'a Flags,
    run: Run<'a>,
    log: &'a Log,
    cache: Cache,
    /// An empty one, which gives the traces the program's name.
    module: Module,
    stages: usize,
}

impl Binary<'_> {
    fn optimise(&mut self) -> Result<(), Reported> {
        let (flags, options) = (self.flags, self.flags.options());
        self.show(FIRST_STAGE)?;
        if flags.print_loops {
            self.run.host.print(Stream::Stdout, self.program.loops(&|name| flags.shows(name)));
        }
        let before = flags.dyno_stats.then(|| Statistics::of(&self.program));
        let step = |pass: &'static Pass| {
            let work: litkit_passes::Run<BinaryLevel> = Box::new(|binary| binary.apply(pass));
            (pass.name, pass.class, work)
        };
        Sequence::<BinaryLevel>::of(
            PASSES.iter().filter(|pass| (pass.is_wanted)(&options)).map(step),
        )
        .run(self);
        if self.log.has_failed() {
            return Err(Reported);
        }
        if let Some(before) = before {
            self.run
                .host
                .print(Stream::Stdout, before.compared_with(&Statistics::of(&self.program)));
        }
        Ok(())
    }

    fn apply(&mut self, pass: &Pass) -> Preserved {
        let done = (pass.run)(&mut self.program, &self.flags.options())
            .and_then(|()| self.program.check());
        let done = done.map_err(|cause| blame(&mut self.run, &self.flags.input, cause));
        if done.and_then(|()| self.show(pass.name)).is_err() {
            self.log.fail(format!("{}: stopped in the pass {}", self.run.program, pass.name));
        }
        Preserved::NONE
    }

    /// Prints and draws what the flags ask for after a stage.
    fn show(&mut self, stage: &str) -> Result<(), Reported> {
        let flags = self.flags;
        self.flush();
        if flags.prints_after(stage) {
            self.run
                .host
                .print(Stream::Stdout, self.program.listing(stage, &|name| flags.shows(name)));
        }
        if flags.dump_dot_all {
            let stage = if stage == FIRST_STAGE { "build-cfg" } else { stage };
            for (number, (name, picture)) in
                self.program.pictures(&|name| flags.shows(name)).iter().enumerate()
            {
                let mut stem = name.replace('/', "-");
                // File systems limit the length of a name.
                if stem.len() > 200 {
                    stem = format!("{}-{number}", &stem[..stem.floor_char_boundary(200)]);
                }
                let path = format!("{stem}-{:02}_{stage}.dot", self.stages);
                output::write(&mut self.run, Path::new(&path), |out| {
                    out.write_all(picture.as_bytes())
                })?;
            }
        }
        self.stages += 1;
        Ok(())
    }
}

impl Unit for Binary<'_> {
    fn log(&self) -> &Log {
        self.log
    }

    fn cache(&mut self) -> &mut Cache {
        &mut self.cache
    }

    fn module(&self) -> &Module {
        &self.module
    }

    fn functions(&self) -> &[Global] {
        &[]
    }

    fn name(&self) -> BString {
        self.module.id.as_slice().into()
    }

    fn flush(&mut self) {
        let host = &mut *self.run.host;
        self.log.write(|text| host.print(Stream::Stderr, std::mem::take(text)));
        for note in self.program.notes.drain(..) {
            host.print(Stream::Stdout, format!("BOLT-INFO: {note}\n"));
        }
        for warning in self.program.warnings.drain(..) {
            host.print(Stream::Stderr, format!("BOLT-WARNING: {warning}\n"));
        }
    }
}
