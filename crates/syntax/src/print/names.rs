//! Gives values and blocks their names in the text.
//!
//! A value is named where it is first mentioned: by its hint, with a suffix if that is in scope
//! already, or else by the next number. A region's names are free again after it, as they are to the
//! parser. Only a value that is used before its definition keeps its name to the end, so that no
//! region in between can capture the use.

use crate::lexical::in_name;
use cranelift_entity::SecondaryMap;
use ovir_ir::{Block, Function, Region, Value};
use rustc_hash::FxHashSet;
use std::borrow::Cow;

const BYTES_PER_NAME: usize = 8;

#[derive(Default)]
pub struct Names<'a> {
    /// The text of every name, end to end.
    text: String,
    values: SecondaryMap<Value, Span>,
    blocks: SecondaryMap<Block, Span>,
    taken: FxHashSet<Cow<'a, str>>,
    /// The names that end with the regions being printed, outermost first.
    scoped: Vec<Cow<'a, str>>,
    next_number: u32,
    next_suffix: u32,
    outer: Option<&'a FxHashSet<String>>,
}

/// The names of the shell, for its functions to keep clear of.
pub struct Outer {
    taken: FxHashSet<String>,
    next_number: u32,
}

#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    end: u32,
}

impl<'a> Names<'a> {
    pub fn new(f: &Function, outer: Option<&'a Outer>) -> Self {
        let mut names = Self {
            text: String::with_capacity(f.value_capacity() * BYTES_PER_NAME),
            next_number: outer.map_or(0, |outer| outer.next_number),
            outer: outer.map(|outer| &outer.taken).filter(|taken| !taken.is_empty()),
            ..Self::default()
        };
        names.values.resize(f.value_capacity());
        names
    }

    pub fn all(&self) -> Outer {
        let names = self.values.values().map(|&span| self.spelling(span));
        let stems = names.filter_map(|name| name.get(1..)?.split('#').next());
        Outer { taken: stems.map(String::from).collect(), next_number: self.next_number }
    }

    #[inline]
    fn spelling(&self, span: Span) -> &str {
        &self.text[span.start as usize..span.end as usize]
    }

    #[inline]
    pub fn scope_mark(&self) -> usize {
        self.scoped.len()
    }

    /// Frees the names that were given since `mark`.
    pub fn leave_scope(&mut self, mark: usize) {
        self.scoped.drain(mark..).for_each(|name| _ = self.taken.remove(&name));
    }

    #[inline]
    pub fn write_use(&mut self, out: &mut String, f: &'a Function, value: Value) {
        if self.values[value].end == 0 {
            self.name_early(f, value);
        }
        out.push_str(self.spelling(self.values[value]));
    }

    #[cold]
    fn name_early(&mut self, f: &'a Function, value: Value) {
        let mark = self.scope_mark();
        let siblings = f.defining_inst(value).map_or(&[][..], |inst| f.results(inst));
        groups(f, siblings).chain([&[value][..]]).for_each(|group| self.name(f, group));
        self.scoped.truncate(mark);
    }

    /// Writes `%a, %b:2` for the results of an op, or `%a` for one parameter.
    #[inline]
    pub fn write_definitions(&mut self, out: &mut String, f: &'a Function, values: &[Value]) {
        for (index, group) in groups(f, values).enumerate() {
            if index > 0 {
                out.push_str(", ");
            }
            self.name(f, group);
            let first = self.spelling(self.values[group[0]]);
            match first.strip_suffix("#0") {
                Some(stem) => out.extend([stem, ":", itoa::Buffer::new().format(group.len())]),
                None => out.push_str(first),
            }
        }
    }

    /// Gives one name to `group`, unless it has one.
    #[inline]
    fn name(&mut self, f: &'a Function, group: &[Value]) {
        if self.values[group[0]].end != 0 {
            return;
        }
        let mut digits = itoa::Buffer::new();
        let stem = match f.value_name(group[0]).and_then(legal) {
            Some(hint) => {
                if self.taken.capacity() == 0 {
                    self.taken.reserve(f.value_capacity());
                }
                let name = claim(hint, &mut self.next_suffix, |name| {
                    !self.outer.is_some_and(|outer| outer.contains(&**name))
                        && self.taken.insert(name.clone())
                });
                self.scoped.push(name);
                &*self.scoped[self.scoped.len() - 1]
            }
            None => {
                self.next_number += 1;
                digits.format(self.next_number - 1)
            }
        };
        for (number, &value) in group.iter().enumerate() {
            let start = self.text.len() as u32;
            self.text.push('%');
            self.text.push_str(stem);
            if group.len() > 1 {
                self.text.extend(["#", itoa::Buffer::new().format(number)]);
            }
            self.values[value] = Span { start, end: self.text.len() as u32 };
        }
    }

    /// Names the blocks of `region`. The entry comes last, as its label is seldom written.
    pub fn name_blocks(&mut self, f: &Function, region: Region) {
        let (mut taken, mut next_suffix) = (FxHashSet::default(), 0);
        let blocks = f.blocks(region).iter().enumerate();
        for (index, &block) in blocks.clone().skip(1).chain(blocks.take(1)) {
            let hint = f.block_name(block).and_then(legal);
            let hint = hint.unwrap_or_else(|| format!("bb{index}").into());
            let start = self.text.len() as u32;
            self.text.push_str(&claim(hint, &mut next_suffix, |name| taken.insert(name.clone())));
            self.blocks[block] = Span { start, end: self.text.len() as u32 };
        }
    }

    pub fn write_block(&self, out: &mut String, block: Block) {
        let name = self.spelling(self.blocks[block]);
        out.extend(["^", if name.is_empty() { "missing" } else { name }]);
    }
}

/// The runs of `values` that share a hint, or the lack of one.
#[inline]
fn groups<'v>(f: &Function, values: &'v [Value]) -> impl Iterator<Item = &'v [Value]> {
    let hint = |value| f.value_name(value).and_then(legal);
    values.chunk_by(move |&a, &b| hint(a) == hint(b))
}

/// `hint` as MLIR allows a name to be spelt, unless it is a number.
#[inline]
fn legal(hint: &str) -> Option<Cow<'_, str>> {
    let starts_with_digit = hint.as_bytes().first()?.is_ascii_digit();
    if !starts_with_digit && hint.bytes().all(in_name) {
        return Some(hint.into());
    }
    let mend = |c: char| if u8::try_from(c).is_ok_and(in_name) { c } else { '_' };
    let mended = starts_with_digit.then_some('_').into_iter().chain(hint.chars().map(mend));
    (!hint.bytes().all(|byte| byte.is_ascii_digit())).then(|| mended.collect())
}

/// The first of `hint` and its suffixed forms that `try_take` accepts.
#[inline]
fn claim<'a>(
    hint: Cow<'a, str>,
    next_suffix: &mut u32,
    mut try_take: impl FnMut(&Cow<'a, str>) -> bool,
) -> Cow<'a, str> {
    let mut name = hint.clone();
    while !try_take(&name) {
        *next_suffix += 1;
        name = [&hint, "_", itoa::Buffer::new().format(*next_suffix)].concat().into();
    }
    name
}
