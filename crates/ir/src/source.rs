//! Source texts, and the locations that point into them.

use crate::{Diagnostic, Symbol};
use std::sync::{Arc, OnceLock};

/// Where something came from.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
pub struct Loc {
    /// A byte of one of the [`Sources`], all of which share one range of offsets; 0 if none.
    offset: u32,
    /// The text inside the `loc(...)` that the source gave, if it gave one.
    pub written: Option<Symbol>,
}

impl Loc {
    pub const UNKNOWN: Self = Self { offset: 0, written: None };
}

/// One input text.
#[derive(Debug)]
pub struct Source {
    name: String,
    text: String,
    base: u32,
    /// How many lines of its file come before it.
    lines_before: usize,
    index: OnceLock<Index>,
}

/// What turns an offset into a line and a column without reading the line.
#[derive(Debug)]
struct Index {
    line_starts: Vec<u32>,
    /// The offset of each byte that does not start a character.
    continuations: Vec<u32>,
}

impl Source {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The location of the byte at `offset` in this text.
    #[inline]
    pub fn loc(&self, offset: usize) -> Loc {
        Loc { offset: self.base + offset.min(self.text.len()) as u32, written: None }
    }

    /// The location of `slice`, which is part of this text.
    #[inline]
    pub fn loc_of(&self, slice: &str) -> Loc {
        self.loc(slice.as_ptr().addr() - self.text.as_ptr().addr())
    }

    /// Locates what `serde_json` said of `slice`, which is part of this text.
    pub fn json_error(&self, slice: &str, error: impl ToString) -> Diagnostic {
        let message = error.to_string();
        if message.starts_with("EOF while parsing") {
            let end = self.loc_of(&slice[slice.trim_end().len()..]);
            return Diagnostic::new(end, "the JSON ends early; is the file cut short?");
        }
        let (cause, place) = message.rsplit_once(" at line ").unwrap_or((&message, ""));
        let (line, column) = place.split_once(" column ").unwrap_or_default();
        let before = |number: &str| number.parse().map_or(0, |n: usize| n.saturating_sub(1));
        let lines: usize = slice.split_inclusive('\n').take(before(line)).map(str::len).sum();
        let offset = slice.floor_char_boundary(lines + before(column));
        Diagnostic::new(self.loc_of(&slice[offset..]), cause)
    }

    /// The line and the column of the character at `offset`.
    fn line_and_column(&self, offset: u32) -> (usize, usize) {
        let Index { line_starts, continuations } = self.index.get_or_init(|| {
            let after_breaks = self.text.match_indices('\n').map(|(at, _)| at as u32 + 1);
            let inner = (0..self.text.len()).filter(|&at| !self.text.is_char_boundary(at));
            Index {
                line_starts: std::iter::once(0).chain(after_breaks).collect(),
                continuations: inner.map(|at| at as u32).collect(),
            }
        });
        let line = line_starts.partition_point(|&start| start <= offset);
        let chars_before = |end| end as usize - continuations.partition_point(|&at| at < end);
        (self.lines_before + line, chars_before(offset) - chars_before(line_starts[line - 1]) + 1)
    }
}

/// A location as people read it. Lines and columns count from 1, columns in characters.
#[derive(Clone, Copy, Debug)]
pub struct Position<'a> {
    pub source: &'a Source,
    /// The byte offset in the source's text.
    pub offset: usize,
    pub line: usize,
    pub column: usize,
}

impl std::fmt::Display for Position<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}:{}", self.source.name, self.line, self.column)
    }
}

/// Every text that a run has read: programs, their imports and rule files.
#[derive(Default, Debug)]
pub struct Sources(Vec<Arc<Source>>);

impl Sources {
    /// Adds a text, less its byte-order mark, with lines that end in a bare CR made plain. Fails past 4 GiB in all.
    pub fn add(
        &mut self,
        name: impl Into<String>,
        text: impl Into<String>,
    ) -> Result<Arc<Source>, Diagnostic> {
        self.add_part(name, text, 0)
    }

    /// Adds a text that starts after `lines_before` lines of the file called `name`.
    pub fn add_part(
        &mut self,
        name: impl Into<String>,
        text: impl Into<String>,
        lines_before: usize,
    ) -> Result<Arc<Source>, Diagnostic> {
        let (name, mut text) = (name.into(), text.into());
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        if text.contains('\r') && !text.contains('\n') {
            text = text.replace('\r', "\n");
        }
        let base = self.0.last().map_or(1, |last| last.base as usize + last.text.len() + 1);
        if u32::try_from(base + text.len() + 1).is_err() {
            let message = format!("{name} takes the input past its limit of 4 GiB");
            return Err(Diagnostic::new(Loc::UNKNOWN, message));
        }
        let source = Source { name, text, base: base as u32, lines_before, index: OnceLock::new() };
        let source = Arc::new(source);
        self.0.push(source.clone());
        Ok(source)
    }

    /// Adds a file's bytes, which must be UTF-8.
    pub fn add_bytes(
        &mut self,
        name: impl Into<String>,
        bytes: Vec<u8>,
    ) -> Result<Arc<Source>, Diagnostic> {
        match String::from_utf8(bytes) {
            Ok(text) => self.add(name, text),
            Err(error) => {
                let source = self.add(name, String::from_utf8_lossy(error.as_bytes()))?;
                let loc = source.loc(error.utf8_error().valid_up_to());
                Err(Diagnostic::new(
                    loc,
                    "this file is not UTF-8 text; save it as UTF-8, or if it is bytecode, print it as text",
                ))
            }
        }
    }

    pub fn position(&self, loc: Loc) -> Option<Position<'_>> {
        let index = self.0.partition_point(|source| source.base <= loc.offset).checked_sub(1)?;
        let source = &*self.0[index];
        let offset = source.text.floor_char_boundary((loc.offset - source.base) as usize);
        let (line, column) = source.line_and_column(offset as u32);
        Some(Position { source, offset, line, column })
    }
}
