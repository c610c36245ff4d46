//! Attributes and dictionaries of them.

use super::alias::Named;
use super::{Draft, Parsed, Parser};
use crate::lexical::tidy;
use crate::print::{attr_text, write_symbol};
use crate::{SEGMENTS, is_own};
use ovir_ir::{Attr, Meaning, NamedAttr, Symbol, Type};

fn opaque(text: String) -> Attr {
    Attr::Opaque(text.into(), None)
}

impl<'a> Parser<'a> {
    #[inline]
    pub fn attr(&mut self) -> Parsed<Attr> {
        match self.peek() {
            b'0'..=b'9' | b'-' => self.number_attr(),
            _ => self.attr_of_type(None),
        }
    }

    /// Reads an attribute. Elements do not write their type if it is given here.
    pub fn attr_of_type(&mut self, ty: Option<Type>) -> Parsed<Attr> {
        self.nested(|p| match p.peek() {
            b'0'..=b'9' | b'-' => p.number_attr(),
            b'"' => p.string_attr(),
            b'@' => p.symbol_attr(),
            b'[' => Ok(Attr::Array(p.list(["[", "]"], Self::attr)?.into())),
            b'{' => Ok(Attr::Dictionary(p.entries()?.into_iter().collect())),
            b'#' => match p.named()? {
                Named::Alias(attr) => Ok(attr),
                Named::Dialect(name) => {
                    Ok(Attr::Opaque(p.dialect_text(name)?.into(), p.trailing_type()?))
                }
            },
            _ => p.keyword_attr(ty),
        })
    }

    fn keyword_attr(&mut self, ty: Option<Type>) -> Parsed<Attr> {
        match self.peek_word() {
            "true" | "false" => Ok(Attr::Number(self.number(Type::I1)?, Type::I1)),
            "unit" => self.expect("unit").map(|()| Attr::Unit),
            "array" => self.array_attr(),
            word @ ("dense" | "sparse" | "dense_resource") => self.elements(word, ty),
            word @ "affine_map" => self.angled(word, Self::affine_map),
            word @ "affine_set" => self.angled(word, Self::affine_set),
            word @ "strided" => self.angled(word, Self::strides),
            "distinct" => {
                self.expect("distinct")?;
                self.expect("[")?;
                let id = self.integer()?;
                self.expect("]")?;
                let inner = self.list(["<", ">"], |p| p.attr().map(|attr| attr_text(&attr)))?;
                Ok(opaque(format!("distinct[{id}]<{}>", inner.join(", "))))
            }
            "loc" => {
                let inside = self.written_location()?.map_or("", Symbol::as_str);
                Ok(opaque(format!("loc({inside})")))
            }
            word => self.other_type(word, "an attribute").map(Attr::Type),
        }
    }

    fn angled(&mut self, keyword: &str, inside: fn(&mut Self) -> Parsed<String>) -> Parsed<Attr> {
        self.expect(keyword)?;
        self.expect("<")?;
        let text = inside(self)?;
        self.expect(">").map(|()| opaque(format!("{keyword}<{text}>")))
    }

    fn strides(&mut self) -> Parsed<String> {
        let size = |p: &mut Self| match p.eat("?") {
            true => Ok("?".to_owned()),
            false => p.integer().map(|size| size.to_string()),
        };
        let mut text = format!("[{}]", self.list(["[", "]"], size)?.join(", "));
        if self.eat(",") {
            self.expect("offset")?;
            self.expect(":")?;
            match size(self)?.as_str() {
                "0" => {}
                offset => text.extend([", offset: ", offset]),
            }
        }
        Ok(text)
    }

    fn trailing_type(&mut self) -> Parsed<Option<Type>> {
        self.eat(":").then(|| self.ty()).transpose()
    }

    fn string_attr(&mut self) -> Parsed<Attr> {
        let start = self.pos;
        let text = self.any_string()?;
        let written = &self.text[start..self.end];
        Ok(match (text, self.trailing_type()?) {
            (Some(text), None) => Attr::string(&text),
            (_, ty) => Attr::Opaque(tidy(written).into(), ty),
        })
    }

    fn symbol_attr(&mut self) -> Parsed<Attr> {
        let root = self.symbol()?;
        if !self.at("::") {
            return Ok(Attr::Symbol(root));
        }
        let mut path = String::new();
        write_symbol(&mut path, root);
        while self.eat("::") {
            path.push_str("::");
            write_symbol(&mut path, self.symbol()?);
        }
        Ok(opaque(path))
    }

    /// Reads `{name = value, ...}`, and gives its entries in the order of their names.
    pub(super) fn entries(&mut self) -> Parsed<Vec<NamedAttr>> {
        let start = self.pos;
        let mut entries = self.list(["{", "}"], |p| {
            let name = match p.peek() {
                b'"' if !p.at("\"\"") => Symbol::new(&p.string()?),
                _ => Symbol::new(p.word("an attribute's name")?),
            };
            let value = if p.eat("=") { p.attr()? } else { Attr::Unit };
            Ok(NamedAttr { name: name.as_str(), value, is_property: false })
        })?;
        entries.sort_unstable_by_key(|entry| entry.name);
        match entries.array_windows().find(|[a, b]| a.name == b.name) {
            Some([twice, _]) => {
                Err(self.error_at(start, format!("this dictionary has `{}` twice", twice.name)))
            }
            None => Ok(entries),
        }
    }

    /// Reads an op's `<{properties}>` and `{attributes}`, if it has them.
    #[inline]
    pub fn dictionary(&mut self, op: &mut Draft<'a>) -> Parsed {
        self.properties(op)?;
        self.annotations(op)
    }

    /// Reads the keyword `attributes` and a [`Self::dictionary`], if they come next.
    pub fn attributes(&mut self, op: &mut Draft<'a>) -> Parsed {
        if self.eat("attributes") { self.dictionary(op) } else { Ok(()) }
    }

    /// Properties that are no dictionary with entries are kept whole, under the empty name.
    #[inline]
    pub(super) fn properties(&mut self, op: &mut Draft<'a>) -> Parsed {
        if !self.eat("<") {
            return Ok(());
        }
        match self.attr()? {
            Attr::Dictionary(entries) if !entries.is_empty() => {
                entries
                    .iter()
                    .for_each(|entry| op.set(current_name(op, entry), entry.value.clone()));
            }
            whole if op.syntax.is_none() && matches!(op.op.meaning, Meaning::Unknown) => {
                op.set("", whole);
            }
            Attr::Dictionary(_) => {}
            _ => return Err(op.error("needs a dictionary as its properties")),
        }
        self.expect(">")
    }

    #[inline]
    pub(super) fn annotations(&mut self, op: &mut Draft<'a>) -> Parsed {
        if self.at("{") && !self.at("{-#") {
            for entry in self.entries()? {
                let name = current_name(op, &entry);
                op.attrs.push(NamedAttr { name, is_property: is_own(op.op, name), ..entry });
            }
        }
        Ok(())
    }
}

/// Upstream still reads the name that [`SEGMENTS`] once had.
fn current_name(op: &Draft<'_>, entry: &NamedAttr) -> &'static str {
    let is_old = entry.name == "operand_segment_sizes" && is_own(op.op, SEGMENTS);
    if is_old { SEGMENTS } else { entry.name }
}
