//! Attributes that hold many numbers: `array<...>`, `dense<...>` and their kin.

use super::cursor::hex_byte;
use super::{Parsed, Parser};
use crate::lexical::tidy;
use ovir_ir::{Attr, DYNAMIC, Scalar, Type, TypeData};

impl Parser<'_> {
    pub(super) fn array_attr(&mut self) -> Parsed<Attr> {
        self.expect("array")?;
        let open = self.pos;
        self.expect("<")?;
        let ty = self.ty()?;
        if ty.scalar().is_none() {
            self.pos = open;
            return Ok(Attr::Opaque(format!("array{}", tidy(self.bracketed(true)?)).into(), None));
        }
        let mut numbers = Vec::new();
        if self.eat(":") {
            self.separated(|p| p.number(ty).map(|bits| numbers.push(bits)))?;
        }
        self.expect(">").map(|()| Attr::Numbers(ty, numbers.into()))
    }

    /// Reads `dense<...>`, `sparse<...>` or `dense_resource<...>`, and the type unless it is known.
    pub(super) fn elements(&mut self, keyword: &str, ty: Option<Type>) -> Parsed<Attr> {
        self.expect(keyword)?;
        if !self.at("<") {
            return Err(self.expected("`<`"));
        }
        // The numbers cannot be read until their type is, which follows them.
        let open = self.pos;
        let body = self.bracketed(true)?;
        let ty = match ty {
            Some(ty) => ty,
            None => self.expect(":").and_then(|()| self.ty())?,
        };
        let opaque = || Attr::Opaque([keyword, &tidy(body)].concat().into(), Some(ty));
        let (shape, element) = match ty.data() {
            TypeData::Shaped(shaped) => (shaped.shape.as_deref(), shaped.element),
            TypeData::Opaque(name) if name.as_str().starts_with('!') => return Ok(opaque()),
            _ => (None, ty),
        };
        let Some(shape) = shape.filter(|shape| !shape.contains(&DYNAMIC)) else {
            return Err(self.error_at(open, format!("elements need a static shape, not {ty}")));
        };
        let Some(scalar) = element.scalar().filter(|_| keyword == "dense") else {
            return Ok(opaque());
        };
        let end = self.end;
        self.advance_to(open + 1);
        let count = shape.iter().fold(1usize, |count, &size| count.saturating_mul(size as usize));
        let mut numbers = Vec::new();
        match self.peek() {
            b'>' if count == 0 => {}
            b'"' => numbers = self.hex_elements(scalar, count)?,
            b'[' => self.rows(shape, element, &mut numbers)?,
            _ => numbers.push(self.number(element)?),
        }
        self.expect(">")?;
        self.advance_to(end);
        Ok(Attr::Elements(ty, numbers.into()))
    }

    fn rows(&mut self, shape: &[i64], element: Type, numbers: &mut Vec<u64>) -> Parsed {
        let Some((&size, inner)) = shape.split_first() else {
            return self.number(element).map(|bits| numbers.push(bits));
        };
        let (start, mut count) = (self.pos, 0);
        self.nested(|p| {
            p.delimited(["[", "]"], |p| {
                count += 1;
                p.rows(inner, element, numbers)
            })
        })?;
        if count != size {
            let message = format!("this list has {count} elements, but its type says {size}");
            return Err(self.error_at(start, message));
        }
        Ok(())
    }

    /// Reads the little-endian bytes of `count` numbers, or of one that stands for all.
    fn hex_elements(&mut self, scalar: Scalar, count: usize) -> Parsed<Vec<u64>> {
        let start = self.pos;
        let text = self.string()?;
        let pairs = text.strip_prefix("0x").map(|digits| digits.as_bytes().chunks(2));
        let Some(bytes) = pairs.and_then(|pairs| pairs.map(hex_byte).collect::<Option<Vec<_>>>())
        else {
            return Err(self.error_at(start, "expected pairs of hexadecimal digits after `0x`"));
        };
        let size = scalar.width().div_ceil(8) as usize;
        let number = |bytes: &[u8]| {
            bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)) & scalar.mask()
        };
        match (scalar, &bytes[..]) {
            (Scalar::BOOL, [0 | 0xFF]) => Ok(vec![number(&bytes)]),
            (Scalar::BOOL, _) if bytes.len() == count.div_ceil(8) => {
                Ok((0..count).map(|bit| u64::from(bytes[bit / 8] >> (bit % 8) & 1)).collect())
            }
            _ if scalar != Scalar::BOOL
                && [size, size.saturating_mul(count)].contains(&bytes.len()) =>
            {
                Ok(bytes.chunks(size).map(number).collect())
            }
            _ => Err(self.error_at(start, "this data is not of the size that its type says")),
        }
    }
}
