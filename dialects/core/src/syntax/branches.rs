//! The forms of the ops that go to blocks.
//!
//! In generic form they say which operands belong to which successor with upstream's properties.

use ovir_ir::{Attr, Attrs, Function, Inst, Shaped, ShapedKind, Type, TypeData, attr};
use ovir_syntax::Piece::{self, Custom, Dictionary, Operand, Successor, Token};
use ovir_syntax::{Clause, Draft, Fit, GenericForm, Parsed, Parser, Parts, Printer, SEGMENTS};
use ovir_syntax::{GENERIC_ONLY, Syntax, Ty};

const WEIGHTS: &str = "branch_weights";
/// The cases of a switch in generic form, and of one whose cases Ovir cannot read.
pub const CASE_VALUES: &str = "case_values";
const CASE_SEGMENTS: &str = "case_operand_segments";

pub static JUMP: Syntax = Syntax::new(&[Successor, Dictionary]).generic(GenericForm {
    read: |op| op.pass_arguments(&[op.operand_count() as u64]),
    write: |f, inst| f.attrs(inst).clone(),
});

#[rustfmt::skip]
pub static BRANCH: Syntax = Syntax::new(&[
    Operand(Ty::BOOL), Custom(&Weights), Token(","), Successor, Token(","), Successor, Dictionary,
])
.properties(&[SEGMENTS])
.generic(GenericForm {
    read: |op| op.take_segments(3).and_then(|sizes| op.pass_arguments(&sizes[1..])),
    write: |f, inst| f.attrs(inst).with(SEGMENTS, sizes([1].into_iter().chain(arg_counts(f, inst)))),
});

#[rustfmt::skip]
pub static SWITCH: Syntax = Syntax::new(&[
    Operand(Ty::T), Token(":"), Piece::Type(Ty::T), Token(","), Token(" ["), Custom(&Cases),
    Token("]"), Dictionary,
])
.properties(&[SEGMENTS, CASE_SEGMENTS, CASE_VALUES])
.generic(GenericForm { read: read_switch, write: write_switch });

fn arg_counts(f: &Function, inst: Inst) -> impl Iterator<Item = u64> + Clone {
    f.successors(inst).iter().map(|successor| successor.arg_count.into())
}

fn sizes(sizes: impl IntoIterator<Item = u64>) -> Attr {
    Attr::Numbers(Type::I32, sizes.into_iter().collect())
}

fn vector(length: usize, element: Type) -> Type {
    Type::new(&TypeData::Shaped(Shaped {
        kind: ShapedKind::Vector,
        shape: Some(vec![length as i64]),
        scalable: Vec::new(),
        element,
        layout: None,
        space: None,
    }))
}

fn read_switch(op: &mut Draft<'_>) -> Fit {
    let mut counts = vec![op.take_segments(3)?[1]];
    if let Some(Attr::Numbers(_, cases)) = op.take(CASE_SEGMENTS) {
        counts.extend(&*cases);
    }
    op.pass_arguments(&counts)?;
    let count = counts.len() - 1;
    match (op.take(CASE_VALUES), op.operand_type(0)) {
        (Some(Attr::Elements(ty, values)), Some(selector)) if ty == vector(count, selector) => {
            let cases = values.iter().copied().cycle().take(count).collect();
            op.set(attr::CASES, Attr::Numbers(selector, cases));
        }
        (Some(unread), _) => op.set(CASE_VALUES, unread),
        (None, _) => {}
    }
    Ok(())
}

fn write_switch(f: &Function, inst: Inst) -> Attrs {
    let mut counts = arg_counts(f, inst);
    let groups = [1, counts.next().unwrap_or(0), counts.clone().sum()];
    let attrs = f.attrs(inst).with(SEGMENTS, sizes(groups)).with(CASE_SEGMENTS, sizes(counts));
    match attrs.get(attr::CASES) {
        Some(Attr::Numbers(_, cases)) if cases.is_empty() => attrs.without(attr::CASES),
        Some(Attr::Numbers(ty, cases)) => {
            let selector = f.types(f.operands(inst)).next().unwrap_or(*ty);
            let values = Attr::Elements(vector(cases.len(), selector), cases.clone());
            attrs.without(attr::CASES).with(CASE_VALUES, values)
        }
        _ => attrs,
    }
}

/// `weights([3, 1])`, or nothing.
struct Weights;

impl Clause for Weights {
    fn parse<'a>(&self, p: &mut Parser<'a>, op: &mut Draft<'a>) -> Parsed {
        if p.eat("weights") {
            p.expect("(")?;
            op.set(WEIGHTS, sizes(p.list(["[", "]"], |p| p.number(Type::I32))?));
            p.expect(")")?;
        }
        Ok(())
    }

    fn print<'a>(&self, p: &mut Printer<'a>, op: &mut Parts<'a>) -> Fit {
        if op.get(WEIGHTS).is_some() {
            p.token("weights([");
            p.separated(op.numbers(WEIGHTS, Type::I32)?, |p, &weight| p.integer(weight as i64));
            p.attach("])");
        }
        Ok(())
    }

    fn properties(&self) -> &[&'static str] {
        &[WEIGHTS]
    }
}

/// `default: ^a, 1: ^b(%x : i32)`.
struct Cases;

impl Clause for Cases {
    fn parse<'a>(&self, p: &mut Parser<'a>, op: &mut Draft<'a>) -> Parsed {
        let selector = op.bound(Ty::T).unwrap_or(Type::I64);
        let literal_type = if selector.scalar().is_some() { selector } else { Type::I64 };
        let mut cases = Vec::new();
        p.pieces(op, &[Token("default"), Token(":"), Successor])?;
        while p.eat(",") {
            cases.push(p.number(literal_type)?);
            p.pieces(op, &[Token(":"), Successor])?;
        }
        if cases.is_empty() {
            return Ok(());
        }
        if selector == literal_type {
            op.set(attr::CASES, Attr::Numbers(selector, cases.into()));
        } else {
            let values: Vec<_> = cases.iter().map(|case| case.cast_signed().to_string()).collect();
            let text = format!("dense<[{}]>", values.join(", "));
            op.set(CASE_VALUES, Attr::Opaque(text.into(), Some(vector(cases.len(), selector))));
        }
        Ok(())
    }

    fn print<'a>(&self, p: &mut Printer<'a>, op: &mut Parts<'a>) -> Fit {
        let cases = op.attrs.numbers(attr::CASES).unwrap_or_default();
        let scalar = op.bound(Ty::T)?.scalar().filter(|_| op.get(CASE_VALUES).is_none());
        let scalar = scalar.ok_or(GENERIC_ONLY)?;
        // Upstream cannot read a result's number, as in `%pair#1`, among the default's arguments.
        let (f, (_, args)) = (op.f, op.clone().successor()?);
        if args.iter().filter_map(|&arg| f.defining_inst(arg)).any(|def| f.results(def).len() > 1) {
            return Err(GENERIC_ONLY);
        }
        p.newline(1);
        p.token("default:");
        p.successor(op)?;
        for &case in cases {
            p.token(",");
            p.newline(1);
            p.integer(if scalar.width() == 1 { case as i64 } else { scalar.signed(case) });
            p.attach(":");
            p.successor(op)?;
        }
        p.newline(0);
        Ok(())
    }

    fn properties(&self) -> &[&'static str] {
        &[attr::CASES]
    }
}
