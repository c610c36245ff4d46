//! The user's test: a command that is handed a file, and succeeds if that is interesting.

use crate::Error;
use crate::command::{Command, End, Output};
use std::ffi::OsStr;
use std::io;
use std::time::Duration;

/// The word that stands for the candidate's file.
const PLACEHOLDER: &str = "{}";

pub struct Script {
    pub command: Command,
    file: String,
    _folder: tempfile::TempDir,
}

impl Script {
    /// Each candidate is a file called `name`.
    pub fn new(text: &str, name: &OsStr, timeout: Option<Duration>) -> Result<Self, Error> {
        let mut command = Command::parse(text, "the test command", timeout)?;
        let folder = tempfile::tempdir().map_err(unwritable)?;
        let file = folder.path().join(name).display().to_string();
        let Command { program, args, .. } = &mut command;
        if program != PLACEHOLDER && !args.iter().any(|word| word == PLACEHOLDER) {
            args.push(PLACEHOLDER.into());
        }
        let places = args.iter_mut().chain([program]).filter(|word| *word == PLACEHOLDER);
        places.for_each(|word| word.clone_from(&file));
        Ok(Self { command, file, _folder: folder })
    }

    pub fn run(&self, text: &str) -> Result<End, Error> {
        self.given(text)?.status()
    }

    /// The same, but keeps what it writes.
    pub fn output(&self, text: &str) -> Result<Output, Error> {
        self.given(text)?.output("")
    }

    fn given(&self, text: &str) -> Result<&Command, Error> {
        std::fs::write(&self.file, text).map(|()| &self.command).map_err(unwritable)
    }
}

fn unwritable(error: io::Error) -> Error {
    Error::unlocated(format!("cannot write a temporary file: {error}"))
}
