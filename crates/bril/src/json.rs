//! Bril's JSON: its parser and its printer.
//!
//! Leaves are first kept as slices of the source. Where a slice lies gives its location, and a
//! number keeps all its digits until its type is known.

use crate::program::{Func, Import, Instr, Line, Literal, Name, Program, named_type, type_name};
use ovir_ir::{Diagnostic, Source, Symbol, Type};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::fmt::{self, Write};

type Parsed<T> = Result<T, Diagnostic>;
type Raw<'a> = &'a RawValue;

#[derive(Deserialize)]
#[serde(expecting = "a Bril program")]
struct RawProgram<'a> {
    #[serde(borrow)]
    functions: Vec<Raw<'a>>,
    #[serde(default)]
    imports: Vec<RawImport<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an import")]
struct RawImport<'a> {
    #[serde(borrow)]
    path: Raw<'a>,
    functions: Vec<RawImported<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an imported function")]
struct RawImported<'a> {
    #[serde(borrow)]
    name: Raw<'a>,
    alias: Option<Raw<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a function")]
struct RawFunc<'a> {
    #[serde(borrow)]
    name: Raw<'a>,
    #[serde(default)]
    args: Vec<RawParam<'a>>,
    r#type: Option<Raw<'a>>,
    #[serde(default)]
    instrs: Vec<Raw<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a parameter")]
struct RawParam<'a> {
    #[serde(borrow)]
    name: Raw<'a>,
    r#type: Raw<'a>,
}

#[derive(Deserialize, Default)]
#[serde(default, expecting = "an instruction or a label")]
struct RawLine<'a> {
    #[serde(borrow)]
    label: Option<Raw<'a>>,
    op: Option<Raw<'a>>,
    dest: Option<Raw<'a>>,
    r#type: Option<Raw<'a>>,
    args: Vec<Raw<'a>>,
    funcs: Vec<Raw<'a>>,
    labels: Vec<Raw<'a>>,
    value: Option<Raw<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a type")]
struct RawPointer<'a> {
    #[serde(borrow)]
    ptr: Raw<'a>,
}

pub fn parse(source: &Source) -> Parsed<Program<'_>> {
    let parser = Parser(source);
    let raw: RawProgram = parser.decode(source.text())?;
    let mut imports = Vec::new();
    for import in raw.imports {
        let path = parser.name(import.path)?;
        for RawImported { name, alias } in import.functions {
            let (function, alias) = (parser.name(name)?, parser.name(alias.unwrap_or(name))?);
            imports.push(Import { path, function, alias });
        }
    }
    let functions = crate::try_each(raw.functions.par_iter(), |raw| parser.function(raw))?;
    Ok(Program { imports, functions })
}

struct Parser<'a>(&'a Source);

impl<'a> Parser<'a> {
    /// A slice of the source, with its location.
    fn located(&self, text: &'a str) -> Name<'a> {
        Name { text, loc: self.0.loc_of(text) }
    }

    fn decode<T: Deserialize<'a>>(&self, text: &'a str) -> Parsed<T> {
        serde_json::from_str(text).map_err(|error| self.0.json_error(text, error))
    }

    fn name(&self, raw: Raw<'a>) -> Parsed<Name<'a>> {
        let text = match raw.get().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(plain) if !plain.contains('\\') => plain,
            _ => Symbol::new(&self.decode::<String>(raw.get())?).as_str(),
        };
        Ok(Name { text, ..self.located(raw.get()) })
    }

    fn names(&self, raws: &[Raw<'a>]) -> Parsed<Vec<Name<'a>>> {
        raws.iter().map(|raw| self.name(raw)).collect()
    }

    fn ty(&self, mut raw: Raw<'a>) -> Parsed<Type> {
        let mut pointers = 0;
        while !raw.get().starts_with('"') {
            if pointers > crate::program::MAX_POINTER_DEPTH {
                return named_type(self.located(raw.get()), pointers);
            }
            raw = self.decode::<RawPointer>(raw.get())?.ptr;
            pointers += 1;
        }
        named_type(self.name(raw)?, pointers)
    }

    fn function(&self, raw: Raw<'a>) -> Parsed<Func<'a>> {
        let raw: RawFunc = self.decode(raw.get())?;
        let param = |raw: &RawParam<'a>| Ok((self.name(raw.name)?, self.ty(raw.r#type)?));
        Ok(Func {
            name: self.name(raw.name)?,
            params: raw.args.iter().map(param).collect::<Parsed<_>>()?,
            result: raw.r#type.map(|ty| self.ty(ty)).transpose()?,
            lines: raw.instrs.iter().map(|line| self.line(line)).collect::<Parsed<_>>()?,
        })
    }

    fn line(&self, raw: Raw<'a>) -> Parsed<Line<'a>> {
        let whole = self.located(raw.get());
        let raw: RawLine = self.decode(whole.text)?;
        let Some(op) = raw.op else {
            let label = raw.label.ok_or_else(|| whole.error("this needs an `op` or a `label`"))?;
            return self.name(label).map(Line::Label);
        };
        let ty = raw.r#type.map(|ty| self.ty(ty)).transpose()?;
        let dest = raw.dest.map(|dest| self.name(dest)).transpose()?;
        if let (Some(dest), None) = (dest, ty) {
            return Err(dest.error(format!("`{dest}` needs a `type`")));
        }
        Ok(Line::Instr(Instr {
            op: Name { loc: whole.loc, ..self.name(op)? },
            dest: dest.zip(ty),
            args: self.names(&raw.args)?,
            funcs: self.names(&raw.funcs)?,
            labels: self.names(&raw.labels)?,
            value: raw.value.map(|value| self.literal(value.get(), ty)).transpose()?,
        }))
    }

    fn literal(&self, text: &'a str, ty: Option<Type>) -> Parsed<Literal> {
        match text.starts_with('"') {
            true => self.decode(text).map(Literal::Char),
            false => Literal::parse(self.located(text), ty),
        }
    }
}

/// Prints an element of `functions`, an instruction a line. No name may need an escape.
pub fn print(out: &mut String, func: &Func) -> fmt::Result {
    write!(out, "    {{\n      \"name\": \"{}\",\n", func.name)?;
    if !func.params.is_empty() {
        let param = |&(name, ty)| format!(r#"{{"name": "{name}", "type": {}}}"#, json_type(ty));
        let params: Vec<_> = func.params.iter().map(param).collect();
        writeln!(out, r#"      "args": [{}],"#, params.join(", "))?;
    }
    if let Some(ty) = func.result {
        writeln!(out, r#"      "type": {},"#, json_type(ty))?;
    }
    out.push_str(r#"      "instrs": ["#);
    for (index, line) in func.lines.iter().enumerate() {
        out.extend([if index == 0 { "" } else { "," }, "\n        "]);
        match line {
            Line::Label(label) => write!(out, r#"{{"label": "{label}"}}"#)?,
            Line::Instr(instr) => print_instr(out, instr)?,
        }
    }
    out.write_str("\n      ]\n    }")
}

fn print_instr(out: &mut String, instr: &Instr) -> fmt::Result {
    write!(out, r#"{{"op": "{}""#, instr.op)?;
    if let Some((name, ty)) = instr.dest {
        write!(out, r#", "dest": "{name}", "type": {}"#, json_type(ty))?;
    }
    match instr.value {
        Some(Literal::Char(c)) => write!(out, r#", "value": {}"#, serde_json::json!(c))?,
        Some(value) => write!(out, r#", "value": {value}"#)?,
        None => {}
    }
    let lists = [("funcs", &instr.funcs), ("args", &instr.args), ("labels", &instr.labels)];
    for (key, names) in lists {
        if let Some((first, rest)) = names.split_first() {
            write!(out, r#", "{key}": ["{first}""#)?;
            out.extend(rest.iter().flat_map(|name| [", \"", name.text, "\""]));
            out.push(']');
        }
    }
    out.write_char('}')
}

fn json_type(ty: Type) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let levels: Vec<_> = std::iter::successors(Some(ty), |ty| ty.cell()).collect();
        let pointers = levels.len() - 1;
        let (open, close) = (r#"{"ptr": "#.repeat(pointers), "}".repeat(pointers));
        write!(f, r#"{open}"{}"{close}"#, type_name(levels[pointers]))
    })
}
