//! Writing results so that a failure damages nothing.

use crate::Error;
use ovir_ir::{Diagnostic, Sources};
use ovir_pass::Report;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

/// Writes a line to standard error. If that is closed, there is nobody left to tell.
pub fn note(line: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Replaces the line of progress, if there is a terminal to show it.
pub fn status(line: &str) {
    if io::stderr().is_terminal() {
        // With wrapping off, a line too long for the terminal is still replaced whole.
        let _ = write!(io::stderr(), "\r\x1b[K\x1b[?7l{line}\x1b[?7h");
    }
}

/// Whether diagnostics are coloured.
pub fn has_color() -> bool {
    io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none()
}

pub fn warnings(report: &Report, sources: &Sources) {
    warn(&report.warnings, sources);
}

pub fn warn(warnings: &[Diagnostic], sources: &Sources) {
    for warning in warnings {
        note(ovir_syntax::render_warning(warning, sources, has_color()).trim_end());
    }
}

/// A reader that closed its pipe has had all that it wanted.
pub fn unless_closed(error: io::Error) -> Result<(), Error> {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Ok(()),
        _ => Err(Error::unlocated(format!("cannot write the output: {error}"))),
    }
}

pub fn to_stdout(text: &str) -> Result<(), Error> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).or_else(unless_closed)
}

/// Writes `text` to `path`, or to standard output if that is `-`.
pub fn to_path(path: &Path, text: &str) -> Result<(), Error> {
    if path == Path::new("-") {
        return to_stdout(text);
    }
    replace(path, text).map_err(|error| unwritable(path, &error))
}

/// Fails, before long work, unless a file can be made in `folder` on the way to `path`.
pub fn check_folder(folder: &Path, path: &Path) -> Result<(), Error> {
    tempfile::tempfile_in(Path::new(".").join(folder)).map(drop).map_err(|it| unwritable(path, &it))
}

fn unwritable(path: &Path, error: &io::Error) -> Error {
    // The error's own text would name the temporary file.
    let why = match error.kind() {
        io::ErrorKind::NotFound => "its folder does not exist".into(),
        kind => kind.to_string(),
    };
    Error::unlocated(format!("cannot write {}: {why}", path.display()))
}

/// Writes beside the file and renames, so that it holds either its old text or all of the new.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|file| !file.is_file()) {
        // A device or a pipe cannot be replaced, and has nothing to lose.
        return std::fs::write(path, text);
    }
    if existing.is_some() {
        // Renaming over a file does not ask whether it may be written.
        std::fs::OpenOptions::new().write(true).open(path)?;
    }
    let target = if existing.is_some() { path.canonicalize()? } else { std::path::absolute(path)? };
    let folder = target.parent().ok_or(io::ErrorKind::InvalidInput)?;
    // Opened by hand, to get the permissions of any new file and not those of a secret.
    let mut file =
        tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.persist(target).map(drop).map_err(|failure| failure.error)
}
