//! Names after `#` and `!`, which are aliases or belong to dialects; and locations.
//!
//! An alias is replaced by what it stands for, except in a location and in a dialect's own text.
//! Those are kept as written, and the printer writes the definitions that they need.

use super::{Parsed, Parser};
use crate::lexical::{in_word, tidy, tokens};
use crate::print::attr_text;
use ovir_ir::{Alias, Attr, Symbol, did_you_mean};
use rustc_hash::FxHashMap;
use std::sync::PoisonError;

/// How many bytes longer than its file an alias may be once the aliases in it are replaced.
const MAX_GROWTH: usize = 1 << 24;

/// Aliases by their names, sigils included.
pub type Aliases<'a> = FxHashMap<&'a str, Definition>;

#[derive(Clone)]
pub struct Definition {
    at: usize,
    value: Attr,
    expansion: Expansion,
}

/// The size of some text with its aliases replaced, which a short file can make enormous.
#[derive(Clone, Copy, Default)]
pub struct Expansion {
    bytes: usize,
    pub depth: usize,
}

/// What starts with `#` or `!`.
pub enum Named<'a> {
    Alias(Attr),
    /// The name of a dialect's type or attribute, with its sigil.
    Dialect(&'a str),
}

impl<'a> Parser<'a> {
    pub(super) fn alias_definition(&mut self) -> Parsed<Alias> {
        let at = self.pos;
        let name = self.sigil_name()?;
        if name.contains('.') {
            return Err(self.error_at(at, "an alias cannot have a `.` in its name"));
        }
        if let Some(earlier) = self.aliases.get(name) {
            return Err(self.defined_twice(name, at, self.shared.source.loc(earlier.at)));
        }
        self.expect("=")?;
        let start = self.pos;
        self.expansion = Expansion::default();
        let value = if name.starts_with('!') { Attr::Type(self.ty()?) } else { self.attr()? };
        self.grow(self.end - start)?;
        self.aliases.to_mut().insert(name, Definition { at, value, expansion: self.expansion });
        Ok(Alias { name: name.into(), text: self.text[start..self.end].replace('\r', "") })
    }

    fn sigil_name(&mut self) -> Parsed<&'a str> {
        let start = self.pos;
        self.name(self.peek(), "a name")?;
        Ok(&self.text[start..self.end])
    }

    fn names_dialect(&self, name: &str) -> bool {
        name.contains('.') || self.byte(self.end) == b'<'
    }

    pub(super) fn named(&mut self) -> Parsed<Named<'a>> {
        let start = self.pos;
        let name = self.sigil_name()?;
        if self.names_dialect(name) {
            return Ok(Named::Dialect(name));
        }
        let Some(alias) = self.aliases.get(name).filter(|alias| alias.at < start) else {
            return Err(self.undefined_alias(start, name));
        };
        let (value, expansion) = (alias.value.clone(), alias.expansion);
        self.descend(expansion.depth)?;
        self.expansion.bytes = self.expansion.bytes.saturating_add(expansion.bytes);
        Ok(Named::Alias(value))
    }

    fn grow(&mut self, bytes: usize) -> Parsed {
        self.expansion.bytes = self.expansion.bytes.saturating_add(bytes);
        match self.expansion.bytes > self.text.len() + MAX_GROWTH {
            true => Err(self.error_at(self.end, "this alias grows past the limit of 16 MiB")),
            false => Ok(()),
        }
    }

    #[cold]
    fn undefined_alias(&self, at: usize, name: &str) -> Box<ovir_ir::Diagnostic> {
        let hint = did_you_mean(name, self.aliases.keys().copied());
        self.error_at(at, format!("the alias `{name}` is not defined{hint}"))
    }

    /// The text of a dialect's type or attribute whose `name` has just been read.
    pub(super) fn dialect_text(&mut self, name: &str) -> Parsed<String> {
        let body = if self.byte(self.end) == b'<' { self.bracketed(false)? } else { "" };
        Ok([name, &body.replace('\r', "")].concat())
    }

    /// The first text in the file that differs from `text` only by white space and aliases.
    ///
    /// No spelling can be made the normal one: to upstream, the white space of a dialect that it
    /// does not know is part of the type.
    pub(super) fn first_spelling(&self, text: &str) -> Parsed<Symbol> {
        let mut key = String::new();
        for (token, _) in tokens(text) {
            let alias = self.aliases.get(token).map(|alias| attr_text(&alias.value));
            for (token, _) in tokens(alias.as_deref().unwrap_or(token)) {
                if key.bytes().last().is_some_and(in_word) && in_word(token.as_bytes()[0]) {
                    key.push(' ');
                }
                key.push_str(token);
            }
        }
        // What looks like a comment may mean something to the dialect.
        let key = if text.contains("//") { text.into() } else { key };
        let spelling = Symbol::new(text);
        let mut spellings = self.shared.spellings.lock().unwrap_or_else(PoisonError::into_inner);
        match *spellings.entry(key).or_insert(spelling) {
            first if first == spelling || !self.shared.is_parallel => Ok(first),
            _ => Err(self.error("only a parse in order can tell which spelling is the first")),
        }
    }

    /// Reads `loc(...)` if it comes next, and gives the text inside.
    #[inline]
    pub(super) fn written_location(&mut self) -> Parsed<Option<Symbol>> {
        if !self.eat("loc") {
            return Ok(None);
        }
        self.expect("(")?;
        let start = self.pos;
        self.location()?;
        let text = &self.text[start..self.end];
        self.expect(")")?;
        Ok(Some(if text.contains('\n') { Symbol::new(&tidy(text)) } else { Symbol::new(text) }))
    }

    fn location(&mut self) -> Parsed {
        self.nested(|p| match p.peek() {
            b'#' => p.named_location(),
            b'"' => p.place(),
            _ if p.eat("unknown") => Ok(()),
            _ if p.eat("callsite") => {
                p.expect("(")?;
                p.location()?;
                p.expect("at")?;
                p.location()?;
                p.expect(")")
            }
            _ if p.eat("fused") => {
                if p.eat("<") {
                    p.attr()?;
                    p.expect(">")?;
                }
                p.delimited(["[", "]"], Self::location)
            }
            _ => Err(p.expected("a location")),
        })
    }

    fn named_location(&mut self) -> Parsed {
        let start = self.pos;
        let name = self.sigil_name()?;
        if self.names_dialect(name) {
            self.dialect_text(name)?;
        } else if !self.aliases.contains_key(name) {
            self.promised_locations.push((start, name));
        }
        Ok(())
    }

    /// `"name"`, `"name"(location)`, or `"file":line:column to line:column` or the start of it.
    fn place(&mut self) -> Parsed {
        self.any_string()?;
        if self.eat("(") {
            self.location()?;
            return self.expect(")");
        }
        for _ in ["line", "column"] {
            if self.eat(":") {
                self.integer()?;
            }
        }
        if self.eat("to") {
            if !self.at(":") {
                self.integer()?;
            }
            self.expect(":")?;
            self.integer()?;
        }
        Ok(())
    }

    pub(super) fn check_locations(&self) -> Parsed {
        match self.promised_locations.iter().find(|(_, name)| !self.aliases.contains_key(name)) {
            Some(&(at, name)) => Err(self.undefined_alias(at, name)),
            None => Ok(()),
        }
    }
}
