//! Runs a user's command under a time limit, and leaves none of its processes behind.
//!
//! On Unix a command leads a process group, so that all that it started can be killed with it. The
//! terminal's interrupt does not reach that group, so call [`watch_for_interrupt`] before running one.

use crate::Error;
use signal_hook::consts::TERM_SIGNALS;
use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, Read, Seek, Write};
use std::process::{Child, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use wait_timeout::ChildExt;

/// How often a running command is checked for time and interrupts.
const NAP: Duration = Duration::from_millis(20);
/// How much of a command's standard error is shown.
const COMPLAINT_LINES: usize = 10;
/// The status of a program that was interrupted.
const INTERRUPTED_STATUS: i32 = 130;

static IS_INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// A program and its arguments, which no shell sees. It is shown quoted as for one.
#[derive(Clone, Debug)]
pub struct Command {
    pub program: String,
    pub args: Vec<String>,
    pub timeout: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum End {
    Exited(ExitStatus),
    OutOfTime,
    Interrupted,
}

pub struct Output {
    pub end: End,
    pub stdout: String,
    pub stderr: String,
}

impl End {
    pub fn is_success(self) -> bool {
        matches!(self, Self::Exited(status) if status.success())
    }
}

impl Output {
    /// The start of its standard error, to follow a message. It is empty if that is.
    pub fn complaint(&self) -> String {
        let lines = self.stderr.trim().lines().take(COMPLAINT_LINES);
        lines.map(|line| format!("\n  | {:.200}", ovir_report::printable(line))).collect()
    }
}

impl Command {
    /// Splits `text` into words as a shell would, and expands nothing. An error calls it `name`.
    pub fn parse(text: &str, name: &str, timeout: Option<Duration>) -> Result<Self, Error> {
        let refuse = |why| Error::unlocated(format!("{name} {why}"));
        let mut args =
            shlex::split(text).ok_or_else(|| refuse("has a quote that is not closed"))?;
        if args.is_empty() {
            return Err(refuse("is empty"));
        }
        if let Some(word) = args.iter().find(|word| ["|", "&&", "||", ">"].contains(&&***word)) {
            return Err(Error::unlocated(format!(
                "no shell runs {name}, so `{word}` has no meaning in it; \
                 use a script, or `sh -c '...'`"
            )));
        }
        if cfg!(unix) && args[0].contains('/') && starts_with_crlf(&args[0]).unwrap_or(false) {
            return Err(Error::unlocated(format!(
                "cannot run `{}`: its `#!` line ends with a carriage return; \
                 save it with Unix line ends",
                args[0]
            )));
        }
        Ok(Self { program: args.remove(0), args, timeout })
    }

    /// Runs it with `input` on standard input. An error is one of this machine, such as a program
    /// that does not exist.
    pub fn output(&self, input: &str) -> Result<Output, Error> {
        let run = || {
            // Files, unlike pipes, cannot fill up and block either side.
            let file = tempfile::tempfile;
            let (mut stdin, stdout, stderr) = (file()?, file()?, file()?);
            stdin.write_all(input.as_bytes())?;
            stdin.rewind()?;
            let end =
                self.run([stdin, stdout.try_clone()?, stderr.try_clone()?].map(Into::into))?;
            Ok(Output { end, stdout: contents(stdout)?, stderr: contents(stderr)? })
        };
        run().map_err(|why| self.cannot_run(&why))
    }

    /// Runs it with no input, and drops what it writes.
    pub fn status(&self) -> Result<End, Error> {
        self.run([(); 3].map(|()| Stdio::null())).map_err(|why| self.cannot_run(&why))
    }

    fn run(&self, [stdin, stdout, stderr]: [Stdio; 3]) -> io::Result<End> {
        if is_interrupted() {
            return Ok(End::Interrupted);
        }
        let mut command = std::process::Command::new(&self.program);
        command.args(&self.args).stdin(stdin).stdout(stdout).stderr(stderr);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let (mut child, start) = (command.spawn()?, Instant::now());
        while !is_interrupted() && self.timeout.is_none_or(|timeout| start.elapsed() < timeout) {
            if let Some(status) = child.wait_timeout(NAP)? {
                kill_group(&child);
                return Ok(End::Exited(status));
            }
        }
        kill_group(&child);
        child.kill()?;
        child.wait()?;
        Ok(if is_interrupted() { End::Interrupted } else { End::OutOfTime })
    }

    fn cannot_run(&self, why: &io::Error) -> Error {
        Error::unlocated(format!("cannot run `{}`: {why}", self.program))
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quoted([&self.program].into_iter().chain(&self.args)))
    }
}

/// Words as a shell would need them.
pub fn quoted<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter.join(words.into_iter().map(String::as_str)).expect("only a NUL is ever refused")
}

/// From now on the first interrupt ends every command, and only the second ends this process.
pub fn watch_for_interrupt() -> Result<(), Error> {
    for &signal in TERM_SIGNALS {
        signal_hook::flag::register_conditional_default(signal, IS_INTERRUPTED.clone())
            .and_then(|_| signal_hook::flag::register(signal, IS_INTERRUPTED.clone()))
            .map_err(|error| Error::unlocated(format!("cannot watch for interrupts: {error}")))?;
    }
    Ok(())
}

pub fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(Ordering::Relaxed)
}

/// Ends this process as an interrupt would have, if there was one.
pub fn exit_if_interrupted() {
    if is_interrupted() {
        std::process::exit(INTERRUPTED_STATUS);
    }
}

/// Ends all that the command started: what loops forever is often run by a grandchild.
#[cfg(unix)]
fn kill_group(child: &Child) {
    use rustix::process::{Pid, Signal, kill_process_group};
    // It fails only if they have all ended.
    let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
}

#[cfg(not(unix))]
fn kill_group(_: &Child) {}

/// Whether a script's `#!` line ends as on Windows. Unix then takes the `\r` for part of a name.
fn starts_with_crlf(path: &str) -> io::Result<bool> {
    let mut line = Vec::new();
    if std::fs::metadata(path)?.is_file() {
        io::BufReader::new(File::open(path)?.take(1024)).read_until(b'\n', &mut line)?;
    }
    Ok(line.starts_with(b"#!") && line.ends_with(b"\r\n"))
}

fn contents(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}
