//! The parts of forms that several upstream ops have: flags, keywords and mixed lists.

use ovir_ir::{Attr, DYNAMIC, Type};
use ovir_syntax::{Clause, Draft, Fit, Parsed, Parser, Parts, Printer, Ty};
use std::slice;

/// `overflow<nsw, nuw>`, or nothing. The property is the attribute `#arith.overflow<nsw, nuw>`.
pub struct Flags {
    pub keyword: &'static str,
    pub property: &'static str,
    pub flags: &'static [&'static str],
}

impl Flags {
    /// The text between the brackets of an attribute of these flags.
    pub fn inside<'a>(&self, attr: &'a Attr) -> Option<&'a str> {
        let Attr::Opaque(text, None) = attr else { return None };
        let named = text.strip_prefix("#arith")?;
        let named =
            named.strip_prefix('.').or_else(|| named.strip_prefix('<')?.strip_suffix('>'))?;
        named.strip_prefix(self.keyword)?.trim_start().strip_prefix('<')?.strip_suffix('>')
    }
}

impl Clause for Flags {
    #[inline]
    fn parse<'a>(&self, p: &mut Parser<'a>, op: &mut Draft<'a>) -> Parsed {
        if p.eat(self.keyword) {
            let flags =
                p.list(["<", ">"], |p| p.one_of(self.flags).map(|flag| self.flags[flag]))?;
            let text = format!("#arith.{}<{}>", self.keyword, flags.join(", "));
            op.set(self.property, Attr::Opaque(text.into(), None));
        }
        Ok(())
    }

    #[inline]
    fn print<'a>(&self, p: &mut Printer<'a>, op: &mut Parts<'a>) -> Fit {
        if let Some(flags) = op.optional(self.property, |attr| self.inside(attr))? {
            p.token(self.keyword);
            p.token("<");
            p.separated(flags.split(',').map(str::trim), Printer::token);
            p.token(">");
        }
        Ok(())
    }

    fn properties(&self) -> &[&'static str] {
        slice::from_ref(&self.property)
    }
}

/// One of some words. The property is its position among them.
pub struct Keyword {
    pub property: &'static str,
    pub ty: Type,
    pub words: &'static [&'static str],
    pub is_optional: bool,
}

impl Keyword {
    pub const fn new(property: &'static str, ty: Type, words: &'static [&'static str]) -> Self {
        Self { property, ty, words, is_optional: false }
    }
}

impl Clause for Keyword {
    fn parse<'a>(&self, p: &mut Parser<'a>, op: &mut Draft<'a>) -> Parsed {
        if !self.is_optional || self.words.iter().any(|word| p.at(word)) {
            op.set(self.property, Attr::Number(p.one_of(self.words)? as u64, self.ty));
        }
        Ok(())
    }

    fn print<'a>(&self, p: &mut Printer<'a>, op: &mut Parts<'a>) -> Fit {
        if !self.is_optional || op.get(self.property).is_some() {
            let word = self.words.get(op.number(self.property, self.ty)? as usize);
            p.token(word.ok_or("has a property that is out of range")?);
        }
        Ok(())
    }

    fn properties(&self) -> &[&'static str] {
        slice::from_ref(&self.property)
    }
}

/// `[%i, 4]`: integers, of which some are operands. The property has [`DYNAMIC`] for those.
pub struct Mixed {
    pub property: &'static str,
    pub brackets: [&'static str; 2],
}

impl Mixed {
    pub const fn square(property: &'static str) -> Self {
        Self { property, brackets: [" [", "]"] }
    }
}

impl Clause for Mixed {
    fn parse<'a>(&self, p: &mut Parser<'a>, op: &mut Draft<'a>) -> Parsed {
        let items = p.list(self.brackets.map(str::trim), |p| match p.at("%") {
            true => p.operand(op, Ty::INDEX).map(|()| DYNAMIC.cast_unsigned()),
            false => p.integer().map(i64::cast_unsigned),
        })?;
        op.end_group();
        op.set(self.property, Attr::Numbers(Type::I64, items.into()));
        Ok(())
    }

    fn print<'a>(&self, p: &mut Printer<'a>, op: &mut Parts<'a>) -> Fit {
        let items = op.numbers(self.property, Type::I64)?.iter().map(|item| item.cast_signed());
        let count = items.clone().filter(|&item| item == DYNAMIC).count();
        let mut operands = op.operands(count, Ty::INDEX)?.iter();
        p.token(self.brackets[0]);
        p.separated(items, |p, item| match (item == DYNAMIC).then(|| operands.next()).flatten() {
            Some(&operand) => p.value(operand),
            None => p.integer(item),
        });
        p.token(self.brackets[1]);
        Ok(())
    }

    fn properties(&self) -> &[&'static str] {
        slice::from_ref(&self.property)
    }
}
