//! The names of values and blocks, and their use before they are defined.

use super::{Parsed, Parser};
use cranelift_entity::EntityRef;
use ovir_ir::{Block, Diagnostic, Loc, Substitution, Type, Value, did_you_mean};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::mem;

#[derive(Default)]
pub struct Scope<'a> {
    values: FxHashMap<&'a str, Group>,
    /// The keys of `values` in the order of their definitions, for a region to take its own away.
    defined: Vec<&'a str>,
    /// The stand-in for each name and result number that is used but not yet defined.
    awaited: FxHashMap<(&'a str, u32), (Value, Use<'a>)>,
    /// The value that each stand-in turned out to be.
    pub forward_values: Substitution,
    /// The blocks of the innermost region.
    labels: FxHashMap<&'a str, Label>,
}

/// The values that one name stands for, which are numbered consecutively.
#[derive(Clone, Copy)]
struct Group {
    first: Value,
    count: u32,
    at: u32,
}

/// `%name` or `%name#number`.
#[derive(Clone, Copy)]
pub struct Use<'a> {
    name: &'a str,
    number: u32,
    at: u32,
}

#[derive(Clone, Copy)]
struct Label {
    block: Block,
    at: usize,
    is_defined: bool,
}

/// Whether a name is worth keeping. Numbers are given afresh by the printer.
#[inline]
fn is_chosen(name: &str) -> bool {
    !name.as_bytes()[0].is_ascii_digit()
}

impl<'a> Parser<'a> {
    #[inline]
    pub(super) fn value_use(&mut self) -> Parsed<Use<'a>> {
        let at = self.pos as u32;
        let name = self.name(b'%', "a value such as `%name`")?;
        if self.peek() != b'#' || !self.byte(self.pos + 1).is_ascii_digit() {
            return Ok(Use { name, number: 0, at });
        }
        let number = self.name(b'#', "a result number")?.parse().unwrap_or(u32::MAX);
        Ok(Use { name, number, at })
    }

    #[inline]
    pub(super) fn resolve(&mut self, used: Use<'a>, ty: Type) -> Parsed<Value> {
        let (value, defined_at) = match self.scope.values.get(used.name) {
            Some(group) if used.number < group.count => {
                (Value::new(group.first.index() + used.number as usize), group.at)
            }
            Some(_) => return Err(self.undefined(used)),
            None => {
                let awaited = self.scope.awaited.entry((used.name, used.number));
                let (value, first) = *awaited.or_insert_with(|| (self.f.create_pending(ty), used));
                (value, first.at)
            }
        };
        match self.f.ty(value) {
            actual if actual == ty => Ok(value),
            actual => Err(self.mistyped(used, ty, actual, defined_at as usize)),
        }
    }

    /// Names `count` consecutive values.
    #[inline]
    pub(super) fn define(&mut self, name: &'a str, at: usize, first: Value, count: u32) -> Parsed {
        if let Some(earlier) = self.scope.values.insert(name, Group { first, count, at: at as u32 })
        {
            let earlier = self.shared.source.loc(earlier.at as usize);
            return Err(self.defined_twice(&format!("%{name}"), at, earlier));
        }
        self.scope.defined.push(name);
        for number in 0..count {
            let value = Value::new(first.index() + number as usize);
            if is_chosen(name) {
                self.f.set_value_name(value, name);
            }
            if !self.scope.awaited.is_empty()
                && let Some((stand_in, used)) = self.scope.awaited.remove(&(name, number))
            {
                if self.f.ty(stand_in) != self.f.ty(value) {
                    return Err(self.mistyped(used, self.f.ty(stand_in), self.f.ty(value), at));
                }
                self.scope.forward_values.replace(stand_in, value);
            }
        }
        Ok(())
    }

    /// Parses a region's contents, whose names are then forgotten. In an isolated one, the names
    /// outside it are not seen.
    pub(super) fn scoped(
        &mut self,
        is_isolated: bool,
        parse: impl FnOnce(&mut Self) -> Parsed,
    ) -> Parsed {
        let scope = &mut self.scope;
        let (mark, labels) = (scope.defined.len(), mem::take(&mut scope.labels));
        let hides = is_isolated && !(scope.values.is_empty() && scope.awaited.is_empty());
        let outer = hides.then(|| (mem::take(&mut scope.values), mem::take(&mut scope.awaited)));
        parse(self)?;
        self.check_labels()?;
        if is_isolated {
            self.check_values()?;
        }
        let scope = &mut self.scope;
        // Clearing takes time in proportion to the capacity, which an earlier function may have set.
        if is_isolated && scope.values.len() * 64 > scope.values.capacity() {
            scope.values.clear();
        } else {
            scope.defined[mark..].iter().for_each(|name| _ = scope.values.remove(name));
        }
        scope.defined.truncate(mark);
        scope.labels = labels;
        if let Some(outer) = outer {
            (scope.values, scope.awaited) = outer;
        }
        Ok(())
    }

    pub(super) fn check_values(&self) -> Parsed {
        let first = self.scope.awaited.values().map(|&(_, used)| used).min_by_key(|used| used.at);
        first.map_or(Ok(()), |used| Err(self.undefined(used)))
    }

    /// Reads `^name`, which either refers to a block or starts it.
    pub(super) fn label(&mut self, is_definition: bool) -> Parsed<Block> {
        let at = self.pos;
        let name = self.name(b'^', "a block such as `^name`")?;
        let label = match self.scope.labels.entry(name) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let block = self.f.create_block();
                if is_chosen(name) {
                    self.f.set_block_name(block, name);
                }
                entry.insert(Label { block, at, is_defined: false })
            }
        };
        let earlier = *label;
        if is_definition {
            (label.at, label.is_defined) = (at, true);
            if earlier.is_defined {
                let earlier = self.shared.source.loc(earlier.at);
                return Err(self.defined_twice(&format!("^{name}"), at, earlier));
            }
        }
        Ok(earlier.block)
    }

    pub(super) fn check_labels(&self) -> Parsed {
        let labels = |is_defined| {
            self.scope.labels.iter().filter(move |(_, label)| label.is_defined == is_defined)
        };
        let Some((name, label)) = labels(false).min_by_key(|(_, label)| label.at) else {
            return Ok(());
        };
        let hint = suggestion('^', name, labels(true).map(|(&name, _)| name));
        Err(self.error_at(label.at, format!("the block `^{name}` is not in this region{hint}")))
    }

    #[cold]
    fn undefined(&self, Use { name, number, at }: Use<'_>) -> Box<Diagnostic> {
        let message = match self.scope.values.get(name) {
            Some(group) => format!("`%{name}` has no result #{number}: it names {}", group.count),
            None => {
                let hint = suggestion('%', name, self.scope.values.keys().copied());
                format!("the value `%{name}` is not defined here{hint}")
            }
        };
        self.error_at(at as usize, message)
    }

    #[cold]
    fn mistyped(&self, used: Use<'_>, ty: Type, actual: Type, at: usize) -> Box<Diagnostic> {
        let message = format!("`%{}` has type {actual}, but is used as {ty}", used.name);
        let note = format!("it gets the type {actual} here");
        Box::new(self.error_at(used.at as usize, message).note(self.shared.source.loc(at), note))
    }

    #[cold]
    pub(super) fn defined_twice(&self, name: &str, at: usize, earlier: Loc) -> Box<Diagnostic> {
        let error = self.error_at(at, format!("`{name}` is defined twice"));
        Box::new(error.note(earlier, "the first definition is here"))
    }
}

/// A hint about a misspelt name. Every short name is close to every other, so those get none.
fn suggestion<'a>(sigil: char, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let known = known.filter(|other| name.len() > 2 && is_chosen(name) && is_chosen(other));
    did_you_mean(name, known).replacen('`', &format!("`{sigil}"), 1)
}
