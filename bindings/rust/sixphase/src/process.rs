//! Child processes. No shell is involved.
//!
//! ```
//! use sixphase::process::{Command, Stdio};
//!
//! # fn main() -> sixphase::Result<()> { sixphase::block_on(async {
//! let mut child = Command::new("echo").arg("hello").stdout(Stdio::Pipe).spawn()?;
//! assert_eq!(child.stdout.take().unwrap().recv().await?.unwrap(), b"hello\n");
//! assert!(child.wait().await?.success());
//! # Ok(()) })? }
//! ```

use std::cell::Cell;
use std::ffi::{OsStr, OsString};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;

pub use crate::channel::Channel;

use crate::ffi::{self, Counted, c_string, or_null};
use crate::observed::Observed;
use crate::{Object, Result, Stream, Value, current, sys};

/// Where a standard descriptor of a child leads.
#[derive(Debug, Default)]
pub enum Stdio {
    /// To the parent's own.
    #[default]
    Inherit,
    /// To /dev/null.
    Null,
    /// To a stream of the [`Child`].
    Pipe,
    /// For the standard error only: to wherever the standard output leads.
    Stdout,
    /// To a file, a socket or a pipe.
    Fd(OwnedFd),
}

/// What to run, and how. It can be spawned any number of times, and bad input is reported then.
#[derive(Debug, Default)]
pub struct Command {
    program: Option<OsString>,
    arguments: Vec<OsString>,
    environment: Vec<(OsString, Option<OsString>)>,
    folder: Option<OsString>,
    stdio: [Stdio; 3],
    flags: u32,
}

impl Command {
    /// Makes a command. A `program` without a slash is looked for on the child's PATH.
    pub fn new(program: impl AsRef<OsStr>) -> Command {
        Command { program: Some(program.as_ref().into()), ..Command::default() }
    }

    /// Makes a command for the running program, with the arguments that it was given.
    pub fn this_program() -> Command {
        Command::default()
    }

    /// Adds an argument.
    pub fn arg(&mut self, argument: impl AsRef<OsStr>) -> &mut Command {
        self.args([argument])
    }

    /// Adds arguments.
    pub fn args(&mut self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> &mut Command {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.as_ref().into()));
        self
    }

    /// Sets a variable of the child's environment.
    pub fn env(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> &mut Command {
        self.environment.push((name.as_ref().into(), Some(value.as_ref().into())));
        self
    }

    /// Removes one.
    pub fn env_remove(&mut self, name: impl AsRef<OsStr>) -> &mut Command {
        self.environment.push((name.as_ref().into(), None));
        self
    }

    /// Removes them all, the parent's too.
    pub fn env_clear(&mut self) -> &mut Command {
        self.environment.clear();
        self.flag(sys::SIX_SPAWN_EMPTY_ENV)
    }

    /// Sets the folder that the child starts in. A relative program is found from there.
    pub fn current_dir(&mut self, folder: impl AsRef<Path>) -> &mut Command {
        self.folder = Some(folder.as_ref().into());
        self
    }

    /// Leads the standard input.
    pub fn stdin(&mut self, to: Stdio) -> &mut Command {
        self.stdio[0] = to;
        self
    }

    /// Leads the standard output.
    pub fn stdout(&mut self, to: Stdio) -> &mut Command {
        self.stdio[1] = to;
        self
    }

    /// Leads the standard error.
    pub fn stderr(&mut self, to: Stdio) -> &mut Command {
        self.stdio[2] = to;
        self
    }

    /// Gives the child a [`Channel`], which it gets with [`Channel::parent`].
    pub fn channel(&mut self) -> &mut Command {
        self.flag(sys::SIX_SPAWN_CHANNEL)
    }

    /// Starts a session for the child, out of reach of the terminal's signals.
    pub fn session(&mut self) -> &mut Command {
        self.flag(sys::SIX_SPAWN_SESSION)
    }

    /// Leaves the child running when its [`Child`] is dropped.
    pub fn outlive(&mut self) -> &mut Command {
        self.flag(sys::SIX_SPAWN_OUTLIVE)
    }

    fn flag(&mut self, flag: i32) -> &mut Command {
        self.flags |= flag as u32;
        self
    }

    pub(crate) fn name(&self) -> std::borrow::Cow<'_, str> {
        self.program.as_ref().map_or("this program".into(), |program| program.to_string_lossy())
    }

    pub(crate) fn build(&self) -> Result<Counted> {
        let program = self.program.as_ref().map(c_string).transpose()?;
        let built = make!("run", self.name(), six_command_new(or_null(&program)))?;
        let command = built.as_ptr();
        for argument in &self.arguments {
            let argument = c_string(argument)?;
            call!("run", self.name(), six_command_add_argument(command, argument.as_ptr()))?;
        }
        for (name, value) in &self.environment {
            let (key, value) = (c_string(name)?, value.as_ref().map(c_string).transpose()?);
            let shown = name.to_string_lossy();
            call!(
                "set the variable",
                shown,
                six_command_set_env(command, key.as_ptr(), or_null(&value))
            )?;
        }
        if let Some(folder) = self.folder.as_ref().map(c_string).transpose()? {
            call!("run", self.name(), six_command_set_cwd(command, folder.as_ptr()))?;
        }
        for (fd, to) in (0..).zip(&self.stdio) {
            let target = match to {
                Stdio::Inherit => sys::SIX_STDIO_INHERIT,
                Stdio::Null => sys::SIX_STDIO_NULL,
                Stdio::Pipe => sys::SIX_STDIO_PIPE,
                Stdio::Stdout => sys::SIX_STDIO_STDOUT,
                Stdio::Fd(target) => target.as_raw_fd(),
            };
            call!("lead descriptor", fd, six_command_set_stdio(command, fd, target))?;
        }
        call!("run", self.name(), six_command_set_flags(command, self.flags))?;
        Ok(built)
    }

    /// Starts a child on the [`current`] loop.
    pub fn spawn(&self) -> Result<Child> {
        let (local, command) = (current()?, self.build()?);
        let raw = make!("run", self.name(), six_spawn(local.as_ptr(), command.as_ptr()))?;
        let process = Process(Observed::new(raw)?);
        process.0.follow("exit", |exit, values| exit.set(Some(ExitStatus::read(values))))?;
        let [stdin, stdout, stderr] = [0, 1, 2].map(|fd| take_stream(&process, fd).ok());
        let channel = make!("", six_process_channel(process.as_ptr())).and_then(Channel::new).ok();
        Ok(Child { stdin, stdout, stderr, channel, process })
    }
}

pub(crate) fn take_stream(process: &Object, fd: i32) -> Result<Stream> {
    Stream::new(make!("take the pipe", fd, six_process_stream(process.as_ptr(), fd))?)
}

/// How a child ended. Neither is set if something else reaped it first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExitStatus {
    /// Its code, if it exited by itself.
    pub code: Option<i32>,
    /// The signal that killed it.
    pub signal: Option<i32>,
}

impl ExitStatus {
    pub(crate) fn read(values: &[Value]) -> ExitStatus {
        let (code, signal) = (ffi::int(values[0].integer()), ffi::int(values[1].integer()));
        ExitStatus { code: (code >= 0).then_some(code), signal: (signal > 0).then_some(signal) }
    }

    /// Says whether it exited with 0.
    pub fn success(&self) -> bool {
        self.code == Some(0)
    }
}

struct Process(Observed<Cell<Option<ExitStatus>>>);
owner!(Process, 0);

/// A child. Dropping it kills and reaps the process, unless its command said
/// [`outlive`](Command::outlive).
pub struct Child {
    /// The pipe to its standard input, if the command asked for one.
    pub stdin: Option<Stream>,
    /// Likewise from its standard output.
    pub stdout: Option<Stream>,
    /// Likewise from its standard error.
    pub stderr: Option<Stream>,
    /// Its channel, if the command asked for one.
    pub channel: Option<Channel>,
    process: Process,
}
object!(Child, process);

impl Child {
    /// Returns its process id.
    pub fn id(&self) -> u32 {
        raw!(six_process_pid(self.as_ptr())).max(0) as u32
    }

    /// Sends it a signal, which never reaches a later process with the same id.
    pub fn kill(&self, signal: i32) -> Result<()> {
        call!("signal process", self.id(), six_process_kill(self.as_ptr(), signal, false)).map(drop)
    }

    /// Sends a signal to the process group of a child with a [`session`](Command::session).
    pub fn kill_group(&self, signal: i32) -> Result<()> {
        call!("signal group", self.id(), six_process_kill(self.as_ptr(), signal, true)).map(drop)
    }

    /// Waits until it has exited. Its pipes may still hold output then.
    pub async fn wait(&self) -> Result<ExitStatus> {
        self.process.0.until(Cell::get).await
    }
}
