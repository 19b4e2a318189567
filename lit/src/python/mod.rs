//! Python configs. One interpreter of the user's reads them all, against our own package `lit`.

mod callbacks;
mod channel;
mod package;
mod worker;

pub(crate) use package::PACKAGE;
pub use package::{LAUNCHER, is_foreign_launcher, write_launcher};
pub(crate) use worker::Worker;

use crate::config::{self, Config, Suite};
use crate::discovery::{Catalog, Test};
use crate::outcome::Code;
use crate::process;
use crate::session::{Exit, Session, Settings};
use crate::text::{one_line, owned_bytes};
use bstr::BString;
use callbacks::Callbacks;
use channel::{Broken, Channel};
use litkit_tool::describe;
use rustix::io::{FdFlags, fcntl_setfd};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::os::fd::{AsFd, AsRawFd, FromRawFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

/// Our folder takes the place of the working directory, and so comes before an installed lit.
const START: &str = "import sys
if sys.version_info < (3, 8):
    sys.stderr.write('lit: error: Python configs need Python 3.8 or later; name it with --python\\n')
    sys.exit(2)
sys.path[:1] = sys.argv[1:2] + [folder for folder in sys.path[:1] if folder]
import lit._server
lit._server.main()";

pub(crate) struct Interpreter {
    channel: Mutex<Channel>,
    /// None when Python started us.
    child: Mutex<Option<Child>>,
    /// A call was cut off, so the process may never look at its socket again.
    is_busy: std::sync::atomic::AtomicBool,
}

impl Interpreter {
    fn start(config: &Path, session: &Session) -> Result<Self, Exit> {
        let options = &session.options;
        let (socket, child) = match options.driver_socket {
            // SAFETY: the option says that this descriptor was left open for us, and we take it once.
            Some(fd) => (unsafe { UnixStream::from_raw_fd(fd) }, None),
            None => spawn(config, session).map(|(socket, child)| (socket, Some(child)))?,
        };
        let _ = fcntl_setfd(&socket, FdFlags::CLOEXEC);
        let python = Interpreter {
            channel: Mutex::new(Channel::new(socket)),
            child: Mutex::new(child),
            is_busy: false.into(),
        };
        let settings = serde_json::json!({
            "path": options.path.iter().map(|path| session.cwd.join(path).display().to_string()).collect::<Vec<_>>(),
            "diagnostic_level": options.diagnostic_level,
            "useValgrind": options.vg,
            "valgrindLeakCheck": options.vg_leak,
            "valgrindArgs": options.vg_arg,
            "noExecute": options.no_execute,
        "update_tests": options.update_tests && !options.dry_run,
            "debug": options.debug,
            "order": options.order,
            "params": options.parameters().collect::<std::collections::BTreeMap<_, _>>(),
            "config_prefix": options.config_prefix,
            "maxIndividualTestTime": options.timeout,
            "maxRetriesPerTest": options.max_retries_per_test,
            "per_test_coverage": options.per_test_coverage,
            "gtest_sharding": !options.no_gtest_sharding,
        });
        let inherited: Vec<_> = config::inherited_names().collect();
        python.demand::<()>(
            "start",
            &(settings, options.valgrind_command(), inherited),
            session,
        )?;
        Ok(python)
    }

    /// The inner error is an exception, which the run can go on after.
    fn call<T: DeserializeOwned>(
        &self,
        name: &str,
        arguments: &impl Serialize,
        session: &Session,
    ) -> Result<Result<T, String>, Exit> {
        let (mut channel, mut callbacks) =
            (self.channel.lock().unwrap(), Callbacks::new(session, 0.0));
        match channel.call(name, arguments, &mut callbacks) {
            Ok(value) => Ok(Ok(value)),
            Err(Broken::Raised(message)) => Ok(Err(message)),
            Err(Broken::Expired) => {
                self.is_busy.store(true, std::sync::atomic::Ordering::Relaxed);
                Err(2)
            }
            // A config has called `sys.exit` or `lit_config.fatal`.
            Err(Broken::Closed) => {
                Err(match self.child.lock().unwrap().take().map(|mut child| child.wait()) {
                    Some(Ok(status)) => u8::try_from(process::status_number(status))
                        .unwrap_or_else(|_| {
                            session
                                .log
                                .fatal(&format!("Python ended while it read the configs: {status}"))
                        }),
                    _ => 2,
                })
            }
        }
    }

    fn demand<T: DeserializeOwned>(
        &self,
        name: &str,
        arguments: &impl Serialize,
        session: &Session,
    ) -> Result<T, Exit> {
        self.call(name, arguments, session)?.map_err(|message| session.log.fatal(&message))
    }

    /// Adds the errors and warnings that Python has printed to the run's.
    pub(crate) fn collect_diagnostics(&self, session: &Session) -> usize {
        if session.stop.is_due() {
            return 0;
        }
        let (errors, warnings) = self.demand("diagnostics", &[(); 0], session).unwrap_or((1, 0));
        session.log.count(errors, warnings);
        errors
    }
}

impl Drop for Interpreter {
    /// Waits for the configs' exit handlers, which may clean up after the tests.
    fn drop(&mut self) {
        let _ = self.channel.get_mut().unwrap().socket.shutdown(std::net::Shutdown::Both);
        if let Some(child) = self.child.get_mut().unwrap() {
            if *self.is_busy.get_mut() {
                process::kill_descendants(rustix::process::Pid::from_child(child));
            }
            let _ = child.wait();
        }
    }
}

fn spawn(config: &Path, session: &Session) -> Result<(UnixStream, Child), Exit> {
    let package = session.tools.python_folder().map_err(|why| session.log.fatal(&why))?;
    let program = session.options.interpreter();
    let start = || {
        let (ours, theirs) = UnixStream::pair()?;
        fcntl_setfd(&theirs, FdFlags::empty())?;
        let mut command = Command::new(&program);
        command.args(["-c", START]).arg(package).arg(theirs.as_raw_fd().to_string());
        command.arg(session.options.called_as.as_deref().unwrap_or("lit"));
        Ok((ours, command.spawn()?))
    };
    start().map_err(|error: std::io::Error| {
        session.log.fatal(&format!(
            "{} is a Python config, and Python ('{}') cannot be started: {}\n  help: install Python 3.8 or \
             later, name an interpreter with --python or LIT_PYTHON, or write a lit.toml",
            config.display(),
            program.display(),
            describe(&error)
        ))
    })
}

/// Reads the config of a suite or, given its `parent`, of a subfolder.
pub(crate) fn load(
    python: &mut Option<Interpreter>,
    path: &Path,
    parent: Option<&Config>,
    session: &Session,
) -> Result<Result<Config, String>, Exit> {
    let python = match python {
        Some(python) => python,
        None => python.insert(Interpreter::start(path, session)?),
    };
    python.call("load", &(owned_bytes(path), parent.and_then(|parent| parent.python)), session)
}

/// Has a Python format find the tests of a folder or a file.
pub(crate) fn find_tests(
    catalog: &mut Catalog,
    suite: &Arc<Suite>,
    config: usize,
    path: &Path,
    is_folder: bool,
    session: &Session,
) -> Result<(), Exit> {
    let Catalog { configs, tests, python: Some(python) } = catalog else { return Ok(()) };
    let place = Test::new(suite, config, owned_bytes(path));
    let found = python.call("find", &(worker::describe(&place, configs), is_folder), session)?;
    let found: Vec<(usize, BString, BString, BString)> =
        found.map_err(|message| session.log.config_error(&message)).unwrap_or_default();
    tests.extend(found.into_iter().map(|(number, path, name, file)| Test {
        name: one_line(&name),
        python: Some(Box::new((number, file))),
        ..Test::new(suite, config, path)
    }));
    Ok(())
}

#[derive(Deserialize)]
struct Final {
    /// By their numbers.
    configs: Vec<Config>,
    settings: Settings,
    /// Reading them defines them, in order.
    #[serde(rename = "codes")]
    _codes: Vec<Code>,
}

/// Takes the configs as they are now that all have run: a later one may have changed an earlier.
pub(crate) fn finish(catalog: &mut Catalog, session: &Session) -> Result<Option<Settings>, Exit> {
    let Catalog { configs, tests, python: Some(python) } = catalog else { return Ok(None) };
    let variables: Vec<_> = session.scratch_variables().collect();
    let Final { configs: latest, settings, .. } =
        python.demand("finish", &(variables,), session)?;
    if let errors @ 1.. = python.collect_diagnostics(session) {
        session.log.raw(&format!("{errors} errors, exiting."));
        return Err(2);
    }
    for config in configs.iter_mut() {
        if let Some(new) = config.python.and_then(|number| latest.get(number)) {
            *config = new.clone();
        }
    }
    for test in tests {
        let config = &configs[test.config];
        let group = match config.group_varies {
            true => python.demand("group", &(worker::describe(test, configs),), session)?,
            false => config.group.clone(),
        };
        test.group = group.map(Into::into);
    }
    Ok(Some(settings))
}

/// Answers, on standard input, a Python program that uses the package outside any run.
pub(crate) fn serve(session: &Session) -> Result<u8, Exit> {
    let socket = std::io::stdin()
        .as_fd()
        .try_clone_to_owned()
        .map_err(|error| session.log.fatal(&describe(&error)))?;
    let mut callbacks = Callbacks::new(session, 0.0);
    let _ = Channel::new(socket.into()).serve(&mut callbacks);
    Ok(0)
}
