//! Types. Each is brought to one spelling, so that equal types intern as one.

use super::affine::identity_map;
use super::alias::Named;
use super::{Parsed, Parser};
use crate::lexical::run_end;
use crate::print::attr_text;
use ovir_ir::{Attr, DYNAMIC, Shaped, ShapedKind, Symbol, Type, TypeClass, TypeData, did_you_mean};

const MAX_WIDTH: u32 = (1 << 24) - 1;

/// The float types that Ovir gives no meaning to.
#[rustfmt::skip]
pub const OTHER_FLOATS: [&str; 14] = [
    "f80", "f128", "tf32", "f4E2M1FN", "f6E2M3FN", "f6E3M2FN", "f8E3M4", "f8E4M3", "f8E4M3FN",
    "f8E4M3FNUZ", "f8E4M3B11FNUZ", "f8E5M2", "f8E5M2FNUZ", "f8E8M0FNU",
];

#[rustfmt::skip]
const COMMON_NAMES: [&str; 16] = [
    "i1", "i8", "i16", "i32", "i64", "index", "f16", "bf16", "f32", "f64", "none", "memref",
    "tensor", "vector", "tuple", "complex",
];

/// The prefix and the width of the name of an integer type: `i`, `si` or `ui`.
pub fn integer_name(name: &str) -> Option<(&str, u32)> {
    let (prefix, digits) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    ["i", "si", "ui"].contains(&prefix).then_some((prefix, digits.parse().ok()?))
}

fn opaque(text: &str) -> Type {
    Type::new(&TypeData::Opaque(Symbol::new(text)))
}

impl Parser<'_> {
    #[inline]
    pub fn ty(&mut self) -> Parsed<Type> {
        let word = self.peek_word();
        let ty = match word.as_bytes() {
            b"i1" => Type::I1,
            b"i32" => Type::I32,
            b"i64" => Type::I64,
            b"f32" => Type::F32,
            b"f64" => Type::F64,
            b"index" => Type::INDEX,
            _ => return self.nested(|p| p.other_type(word, "a type")),
        };
        self.advance_to(self.pos + word.len());
        Ok(ty)
    }

    /// Reads `type` or `(types)`, as after an arrow.
    #[inline]
    pub fn result_types(&mut self, mut each: impl FnMut(Type)) -> Parsed {
        match self.at("(") {
            true => self.delimited(["(", ")"], |p| p.ty().map(&mut each)),
            false => self.ty().map(each),
        }
    }

    /// Reads a type that starts with `word`. `what` says what was expected if none does.
    pub(super) fn other_type(&mut self, word: &str, what: &str) -> Parsed<Type> {
        match word {
            "memref" => self.shaped_type(word, ShapedKind::Buffer),
            "tensor" => self.shaped_type(word, ShapedKind::Tensor),
            "vector" => self.shaped_type(word, ShapedKind::Vector),
            "tuple" => {
                self.expect(word)?;
                Ok(Type::new(&TypeData::Tuple(self.list(["<", ">"], Self::ty)?)))
            }
            "complex" => {
                self.expect(word)?;
                Ok(opaque(&format!("complex<{}>", self.type_argument()?)))
            }
            "" if self.at("(") => {
                let (params, mut results) = (self.list(["(", ")"], Self::ty)?, Vec::new());
                self.expect("->")?;
                self.result_types(|ty| results.push(ty))?;
                Ok(Type::function(params, results))
            }
            "" if self.at("!") => self.named_type(),
            "" => Err(self.expected(what)),
            _ => {
                let ty = self.simple_type(word, what)?;
                self.expect(word).map(|()| ty)
            }
        }
    }

    fn simple_type(&self, word: &str, what: &str) -> Parsed<Type> {
        match (Type::named(word), integer_name(word)) {
            (Some(ty), _) => Ok(ty),
            (_, Some((_, width))) if width > MAX_WIDTH => {
                Err(self.error(format!("an integer type has at most {MAX_WIDTH} bits")))
            }
            (_, Some((prefix, width))) => Ok(opaque(&format!("{prefix}{width}"))),
            _ if word == "none" || OTHER_FLOATS.contains(&word) => Ok(opaque(word)),
            _ => {
                let mut error = self.expected(what);
                error.message += &did_you_mean(word, COMMON_NAMES);
                Err(error)
            }
        }
    }

    fn type_argument(&mut self) -> Parsed<Type> {
        self.expect("<")?;
        let ty = self.ty()?;
        self.expect(">").map(|()| ty)
    }

    fn named_type(&mut self) -> Parsed<Type> {
        match self.named()? {
            Named::Alias(Attr::Type(ty)) => Ok(ty),
            Named::Alias(_) => unreachable!("an alias that starts with `!` is defined as a type"),
            Named::Dialect("!core.char") if !self.at("<") => Ok(Type::CHAR),
            Named::Dialect("!mem.token") if !self.at("<") => Ok(Type::TOKEN),
            Named::Dialect("!mem.ptr") => self.type_argument().map(Type::pointer),
            Named::Dialect("!tile.of") => self.tile_type(),
            Named::Dialect(name) => {
                let text = self.dialect_text(name)?;
                Ok(Type::new(&TypeData::Opaque(self.first_spelling(&text)?)))
            }
        }
    }

    fn tile_type(&mut self) -> Parsed<Type> {
        let start = self.pos;
        let tile = self.shaped(ShapedKind::Tile)?;
        let shape = tile.shape.as_deref().unwrap_or_default();
        let is_number = |ty: Type| TypeClass::INT.or(TypeClass::FLOAT).admits(ty);
        let pointee = tile.element.cell().filter(|_| TypeClass::POINTER.admits(tile.element));
        let why = if !matches!(shape.len(), 1 | 2) {
            "a tile has one or two dimensions".into()
        } else if !shape.iter().all(|&size| size > 0 && size.count_ones() == 1) {
            "each size of a tile is a power of two".into()
        } else if shape.iter().fold(1, |lanes, size| size.saturating_mul(lanes)) > Type::LANE_LIMIT
        {
            format!("a tile has at most {} lanes", Type::LANE_LIMIT)
        } else if !is_number(pointee.unwrap_or(tile.element)) {
            format!("a tile holds numbers or pointers to numbers, not {}", tile.element)
        } else {
            return Ok(Type::tile(shape, tile.element));
        };
        Err(self.error_at(start, why))
    }

    /// Looks a simple shaped type up by its text, as a program writes a few of them many times.
    fn shaped_type(&mut self, word: &str, kind: ShapedKind) -> Parsed<Type> {
        let is_plain = |byte| !matches!(byte, b'<' | b'>' | b'#' | b'!');
        let close = run_end(self.bytes(), self.pos + word.len() + 1, is_plain);
        let text = self.text.get(self.pos..close + 1).filter(|text| text.ends_with('>'));
        if let Some(&ty) = text.and_then(|text| self.known_types.get(text)) {
            self.advance_to(close + 1);
            return Ok(ty);
        }
        self.expect(word)?;
        let ty = Type::new(&TypeData::Shaped(self.shaped(kind)?));
        self.known_types.extend(text.filter(|_| self.end == close + 1).map(|text| (text, ty)));
        Ok(ty)
    }

    fn shaped(&mut self, kind: ShapedKind) -> Parsed<Shaped> {
        self.expect("<")?;
        let mut scalable = Vec::new();
        let shape = match kind != ShapedKind::Vector && self.eat("*") {
            true => self.times().map(|()| None)?,
            false => Some(self.dimensions(kind, &mut scalable)?),
        };
        let element = self.ty()?;
        let mut shaped = Shaped { kind, shape, scalable, element, layout: None, space: None };
        match kind {
            ShapedKind::Buffer => self.layout_and_space(&mut shaped)?,
            ShapedKind::Tensor if self.eat(",") => {
                let encoding = attr_text(&self.attr()?);
                shaped.layout = Some(self.first_spelling(&encoding)?);
            }
            _ => {}
        }
        self.expect(">").map(|()| shaped)
    }

    fn dimensions(&mut self, kind: ShapedKind, scalable: &mut Vec<usize>) -> Parsed<Vec<i64>> {
        let (mut shape, is_vector) = (Vec::new(), kind == ShapedKind::Vector);
        loop {
            if is_vector && self.eat("[") {
                scalable.push(shape.len());
                shape.push(self.dimension()?);
                self.expect("]")?;
            } else if !is_vector && self.eat("?") {
                shape.push(DYNAMIC);
            } else if self.peek().is_ascii_digit() {
                shape.push(self.dimension()?);
            } else {
                return Ok(shape);
            }
            self.times()?;
        }
    }

    /// Digits alone: in `0x4xf32` no hexadecimal number starts.
    fn dimension(&mut self) -> Parsed<i64> {
        let end = run_end(self.bytes(), self.pos, |byte| byte.is_ascii_digit());
        let size = self.text[self.pos..end].parse().map_err(|_| self.expected("a size"))?;
        self.advance_to(end);
        Ok(size)
    }

    fn times(&mut self) -> Parsed {
        if self.peek() != b'x' {
            return Err(self.expected("`x` after a size"));
        }
        self.advance_to(self.pos + 1);
        Ok(())
    }

    fn layout_and_space(&mut self, buffer: &mut Shaped) -> Parsed {
        while buffer.space.is_none() && self.eat(",") {
            let attr = self.attr()?;
            let text = attr_text(&attr);
            let is_builtin_layout = text.starts_with("affine_map<") || text.starts_with("strided<");
            let spelling = Some(self.first_spelling(&text)?);
            if is_builtin_layout || self.at(",") {
                let rank = buffer.shape.as_ref().map_or(0, Vec::len);
                buffer.layout = spelling.filter(|_| text != identity_map(rank));
            } else if !matches!(attr, Attr::Number(0, _)) {
                buffer.space = spelling;
            }
        }
        Ok(())
    }
}
