//! The text of attributes.

use crate::lexical::is_word;
use ovir_ir::{Attr, NamedAttr, Scalar, Symbol, Type, TypeData};
use smallvec::SmallVec;
use std::fmt::Write;

/// An attribute as it is written in a list or in a type, where `i64` goes without saying.
pub fn attr_text(attr: &Attr) -> String {
    let mut text = String::new();
    write_item(&mut text, attr);
    text
}

fn write_item(out: &mut String, attr: &Attr) {
    match attr {
        Attr::Number(_, ty) if *ty == Type::I64 => _ = write_untyped(out, attr),
        _ => write_attr(out, attr),
    }
}

#[inline]
pub fn write_attr(out: &mut String, attr: &Attr) {
    if let Some(ty) = write_untyped(out, attr) {
        out.push_str(" : ");
        write_type(out, ty);
    }
}

/// Writes an attribute, and gives the type that should follow it.
pub fn write_untyped(out: &mut String, attr: &Attr) -> Option<Type> {
    match attr {
        Attr::Unit => out.push_str("unit"),
        Attr::Number(bits, ty) => {
            write_number(out, *bits, *ty);
            return Some(*ty).filter(|&ty| ty != Type::I1);
        }
        Attr::String(text) => write_string(out, text.as_str()),
        Attr::Symbol(name) => write_symbol(out, *name),
        Attr::Type(ty) => write_type(out, *ty),
        Attr::Array(items) => write_list(out, ["[", "]"], items.iter(), write_item),
        Attr::Dictionary(entries) => write_dictionary(out, entries.iter()),
        Attr::Numbers(ty, numbers) => {
            out.push_str("array<");
            write_type(out, *ty);
            let brackets = [if numbers.is_empty() { "" } else { ": " }, ">"];
            write_list(out, brackets, numbers.iter(), |out, &bits| write_number(out, bits, *ty));
        }
        Attr::Elements(ty, numbers) => {
            out.push_str("dense<");
            if let TypeData::Shaped(shaped) = ty.data() {
                let shape = shaped.shape.as_deref().filter(|_| numbers.len() > 1);
                write_rows(out, shape.unwrap_or_default(), numbers, shaped.element);
            }
            out.push('>');
            return Some(*ty);
        }
        Attr::Opaque(text, ty) => {
            out.push_str(text);
            return *ty;
        }
    }
    None
}

fn write_list<T>(
    out: &mut String,
    [open, close]: [&str; 2],
    items: impl Iterator<Item = T>,
    mut write: impl FnMut(&mut String, T),
) {
    out.push_str(open);
    for (index, item) in items.enumerate() {
        out.push_str(if index == 0 { "" } else { ", " });
        write(out, item);
    }
    out.push_str(close);
}

fn write_rows(out: &mut String, shape: &[i64], numbers: &[u64], element: Type) {
    let Some((&size, inner)) = shape.split_first() else {
        return numbers.iter().take(1).for_each(|&bits| write_number(out, bits, element));
    };
    let rows = numbers.chunks((numbers.len() / size.max(1) as usize).max(1));
    write_list(out, ["[", "]"], rows, |out, row| write_rows(out, inner, row, element));
}

/// Writes entries in the order of their names.
pub fn write_dictionary<'a>(out: &mut String, entries: impl Iterator<Item = &'a NamedAttr>) {
    let mut entries: SmallVec<[_; 8]> = entries.collect();
    entries.sort_by_key(|entry| entry.name);
    write_list(out, ["{", "}"], entries.into_iter(), |out, entry| {
        write_name(out, entry.name);
        if entry.value != Attr::Unit {
            out.push_str(" = ");
            write_attr(out, &entry.value);
        }
    });
}

/// Writes the name of a number type or `index` without formatting machinery, if `ty` is one.
#[inline]
pub fn write_common_type(out: &mut String, ty: Type) -> bool {
    match ty.data() {
        TypeData::Number(Scalar::Int(1)) => out.push_str("i1"),
        TypeData::Number(Scalar::Int(32)) => out.push_str("i32"),
        TypeData::Number(Scalar::Int(64)) => out.push_str("i64"),
        TypeData::Number(Scalar::F32) => out.push_str("f32"),
        TypeData::Number(Scalar::F64) => out.push_str("f64"),
        TypeData::Index => out.push_str("index"),
        _ => return false,
    }
    true
}

fn write_type(out: &mut String, ty: Type) {
    if !write_common_type(out, ty) {
        _ = write!(out, "{ty}");
    }
}

#[inline]
fn write_number(out: &mut String, bits: u64, ty: Type) {
    match ty.element().scalar().unwrap_or(Scalar::Int(64)) {
        Scalar::BOOL if !ty.is_tile() => out.push_str(if bits == 0 { "false" } else { "true" }),
        int @ Scalar::Int(_) => out.push_str(itoa::Buffer::new().format(int.signed(bits))),
        float => write_float(out, bits, float),
    }
}

/// Writes seven digits as upstream does, or as many as it takes to read back the same bits.
///
/// Upstream reads a literal as an `f64` and rounds again, so the digits must survive that too.
fn write_float(out: &mut String, bits: u64, scalar: Scalar) {
    let value = scalar.to_f64(bits);
    if !value.is_finite() {
        _ = write!(out, "0x{bits:X}");
        return;
    }
    let start = out.len();
    for decimals in [6, 8, 14, 15, 16] {
        out.truncate(start);
        _ = write!(out, "{value:.decimals$e}");
        let wide: f64 = out[start..].parse().unwrap_or(f64::NAN);
        let is_near = |x: f64| scalar.round(x) == bits;
        if wide == value || (is_near(wide.next_down()) && is_near(wide.next_up())) {
            break;
        }
    }
    let exponent = out.rfind('e').map_or(out.len(), |at| at + 1);
    let power: i32 = out[exponent..].parse().unwrap_or(0);
    out.truncate(exponent);
    _ = write!(out, "{power:+03}");
}

pub fn write_string(out: &mut String, text: &str) {
    out.push('"');
    for byte in text.bytes() {
        match byte {
            b'\\' => out.push_str("\\\\"),
            b' '..=b'~' if byte != b'"' => out.push(byte.into()),
            _ => _ = write!(out, "\\{byte:02X}"),
        }
    }
    out.push('"');
}

fn write_name(out: &mut String, name: &str) {
    if is_word(name) { out.push_str(name) } else { write_string(out, name) }
}

pub fn write_symbol(out: &mut String, name: Symbol) {
    out.push('@');
    write_name(out, name.as_str());
}
