//! Tokens, read straight from the bytes. The cursor always stands at the start of the next one.

use super::{MAX_DEPTH, Parsed, Parser};
use crate::lexical::{in_name, in_word, line_end, run_end, starts_word, string_end, tokens};
use ovir_ir::{Diagnostic, Loc, Symbol};
use std::borrow::Cow;

/// How many bytes of an unexpected token a message quotes.
const QUOTED: usize = 40;

impl<'a> Parser<'a> {
    #[inline]
    pub(super) fn bytes(&self) -> &'a [u8] {
        self.text.as_bytes()
    }

    /// The next byte, or 0 at the end.
    #[inline]
    pub(super) fn peek(&self) -> u8 {
        self.byte(self.pos)
    }

    #[inline]
    pub(super) fn byte(&self, at: usize) -> u8 {
        self.bytes().get(at).copied().unwrap_or(0)
    }

    /// Ends a token at `end`, and skips white space and comments.
    #[inline]
    pub(super) fn advance_to(&mut self, end: usize) {
        self.end = end;
        self.pos = end + usize::from(self.byte(end) == b' ');
        if self.peek() <= b' ' || self.peek() == b'/' {
            self.skip_space();
        }
    }

    fn skip_space(&mut self) {
        loop {
            self.pos = run_end(self.bytes(), self.pos, |byte| byte.is_ascii_whitespace());
            if self.peek() != b'/' || self.byte(self.pos + 1) != b'/' {
                return;
            }
            self.pos = line_end(self.bytes(), self.pos);
        }
    }

    /// Takes the text up to `end` as one token.
    #[inline]
    pub(super) fn take_to(&mut self, end: usize) -> &'a str {
        let token = &self.text[self.pos..end];
        self.advance_to(end);
        token
    }

    /// Whether this keyword or punctuation comes next.
    #[inline(always)]
    pub fn at(&self, token: &str) -> bool {
        match *token.as_bytes() {
            [byte] if !in_word(byte) => self.peek() == byte,
            [.., last] => {
                self.peek() == token.as_bytes()[0]
                    && self.bytes()[self.pos..].starts_with(token.as_bytes())
                    && !(in_word(last) && in_word(self.byte(self.pos + token.len())))
            }
            [] => true,
        }
    }

    /// Reads this keyword or punctuation if it comes next.
    #[inline(always)]
    pub fn eat(&mut self, token: &str) -> bool {
        let is_next = self.at(token);
        if is_next {
            self.advance_to(self.pos + token.len());
        }
        is_next
    }

    #[inline(always)]
    pub fn expect(&mut self, token: &str) -> Parsed {
        if self.eat(token) { Ok(()) } else { Err(self.expected_token(token)) }
    }

    /// The keyword that comes next, or nothing.
    #[inline]
    pub(super) fn peek_word(&self) -> &'a str {
        match starts_word(self.peek()) {
            true => &self.text[self.pos..run_end(self.bytes(), self.pos, in_word)],
            false => "",
        }
    }

    /// Reads any keyword. `what` describes it in the error.
    #[inline]
    pub fn word(&mut self, what: &str) -> Parsed<&'a str> {
        match self.peek_word() {
            "" => Err(self.expected(what)),
            word => Ok(self.take_to(self.pos + word.len())),
        }
    }

    /// Reads one of `words`, bare or in quotes, and gives its position among them.
    pub fn one_of(&mut self, words: &[&str]) -> Parsed<usize> {
        let start = self.pos;
        let word = if self.at("\"") { self.string()? } else { self.word("a keyword")?.into() };
        words.iter().position(|&known| known == word).ok_or_else(|| {
            self.error_at(start, format!("expected one of {}, found `{word}`", words.join(", ")))
        })
    }

    /// Reads a sigil and the name after it, and gives the name.
    #[inline]
    pub(super) fn name(&mut self, sigil: u8, what: &str) -> Parsed<&'a str> {
        let start = self.pos + 1;
        let end = match self.byte(start) {
            b'0'..=b'9' => run_end(self.bytes(), start, |byte| byte.is_ascii_digit()),
            _ => run_end(self.bytes(), start, in_name),
        };
        if self.peek() != sigil || end == start {
            return Err(self.expected(what));
        }
        self.advance_to(end);
        Ok(&self.text[start..end])
    }

    /// Reads a string, and gives it as it is written.
    pub(super) fn raw_string(&mut self) -> Parsed<&'a str> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let end = self.string_end(self.pos)?;
        Ok(self.take_to(end))
    }

    fn string_end(&self, start: usize) -> Parsed<usize> {
        string_end(self.bytes(), start).ok_or_else(|| {
            let is_last_line = line_end(self.bytes(), start) == self.text.len();
            let what = if is_last_line { "file" } else { "line" };
            self.error_at(start, format!("the {what} ends inside this string"))
        })
    }

    /// Reads a string, and gives its text unless its escapes make bytes that are not UTF-8.
    pub(super) fn any_string(&mut self) -> Parsed<Option<Cow<'a, str>>> {
        let start = self.pos;
        let raw = self.raw_string()?;
        let inside = &raw[1..raw.len() - 1];
        if !inside.contains('\\') {
            return Ok(Some(inside.into()));
        }
        let bytes = unescape(inside.as_bytes());
        let bytes =
            bytes.ok_or_else(|| self.error_at(start, "this string has an unknown escape"))?;
        Ok(String::from_utf8(bytes).ok().map(Cow::Owned))
    }

    pub fn string(&mut self) -> Parsed<Cow<'a, str>> {
        let start = self.pos;
        self.any_string()?.ok_or_else(|| self.error_at(start, "this string must be UTF-8"))
    }

    /// Reads `@name` or `@"name"`.
    pub fn symbol(&mut self) -> Parsed<Symbol> {
        if self.peek() != b'@' {
            return Err(self.expected("a symbol such as `@name`"));
        }
        self.pos += 1;
        match self.peek() {
            b'"' => Ok(Symbol::new(&self.string()?)),
            _ => self.word("a symbol's name").map(Symbol::new),
        }
    }

    /// Reads one or more items, separated by commas.
    #[inline]
    pub fn separated(&mut self, mut item: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        item(self)?;
        while self.eat(",") {
            item(self)?;
        }
        Ok(())
    }

    /// Reads any number of items, separated by commas, between two brackets.
    #[inline]
    pub fn delimited(
        &mut self,
        [open, close]: [&str; 2],
        item: impl FnMut(&mut Self) -> Parsed,
    ) -> Parsed {
        self.expect(open)?;
        if !self.at(close) {
            self.separated(item)?;
        }
        self.expect(close)
    }

    /// The items of [`Self::delimited`], collected.
    pub fn list<T>(
        &mut self,
        brackets: [&str; 2],
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        self.delimited(brackets, |p| item(p).map(|item| items.push(item)))?;
        Ok(items)
    }

    /// Reads from an opening bracket to its match, whatever is between. A dialect's own text has no
    /// comments.
    pub(super) fn bracketed(&mut self, has_comments: bool) -> Parsed<&'a str> {
        let (mut at, mut closers) = (self.pos, Vec::new());
        loop {
            let Some(&byte) = self.bytes().get(at) else {
                return Err(self.error("the file ends before this bracket is closed"));
            };
            match byte {
                b'(' => closers.push(b')'),
                b'[' | b'{' | b'<' => closers.push(byte + 2),
                b')' | b']' | b'}' | b'>' if closers.pop() != Some(byte) => {
                    return Err(self.error_at(at, format!("unbalanced `{}`", char::from(byte))));
                }
                b'-' if self.byte(at + 1) == b'>' => at += 1,
                b'"' => at = self.string_end(at)? - 1,
                b'/' if has_comments && self.byte(at + 1) == b'/' => {
                    at = line_end(self.bytes(), at);
                }
                _ => {}
            }
            at += 1;
            if closers.is_empty() {
                return Ok(self.take_to(at));
            }
        }
    }

    /// Parses one level deeper.
    #[inline]
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.descend(1)?;
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Fails unless there is room for `levels` more levels of nesting.
    #[inline]
    pub(super) fn descend(&mut self, levels: usize) -> Parsed {
        self.expansion.depth = self.expansion.depth.max(self.depth + levels);
        match self.depth + levels > MAX_DEPTH {
            true => Err(self.error(format!("this is nested past the limit of {MAX_DEPTH} levels"))),
            false => Ok(()),
        }
    }

    /// The location of the next token.
    #[inline]
    pub fn loc(&self) -> Loc {
        self.shared.source.loc(self.pos)
    }

    /// An error at the next token.
    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Box<Diagnostic> {
        self.error_at(self.pos, message)
    }

    #[cold]
    pub(super) fn error_at(&self, at: usize, message: impl Into<String>) -> Box<Diagnostic> {
        Box::new(Diagnostic::new(self.shared.source.loc(at), message))
    }

    /// The error that `what` does not come next.
    #[cold]
    pub fn expected(&self, what: &str) -> Box<Diagnostic> {
        let rest = &self.text[self.pos..];
        let rest = &rest[..rest.floor_char_boundary(QUOTED)];
        let found = match tokens(rest).next() {
            None => return self.error_at(self.end, format!("expected {what}, but the file ends")),
            Some(("%" | "^" | "@", _)) => &rest[..run_end(rest.as_bytes(), 1, in_name)],
            Some((token, _)) => token.lines().next().unwrap_or(token),
        };
        let shown = found.replace(char::is_control, "\u{fffd}");
        self.error(format!("expected {what}, found `{shown}`"))
    }

    #[cold]
    fn expected_token(&self, token: &str) -> Box<Diagnostic> {
        self.expected(&format!("`{token}`"))
    }
}

pub(super) fn hex_byte(digits: &[u8]) -> Option<u8> {
    let digit = |index: usize| char::from(*digits.get(index)?).to_digit(16);
    Some((digit(0)? * 16 + digit(1)?) as u8)
}

fn unescape(mut rest: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(rest.len());
    loop {
        let (byte, length) = match *rest {
            [] => return Some(bytes),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', byte @ (b'"' | b'\\'), ..] => (byte, 2),
            [b'\\', ..] => (hex_byte(&rest[1..])?, 3),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
