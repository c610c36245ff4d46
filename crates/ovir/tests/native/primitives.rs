//! Every pure op of `core`, and so every primitive, on boundary values of each type.
//!
//! Each op's term is run as an op without hazards, so that a division by zero gives its value.

use crate::Subject;
use ovir::Workbench;
use ovir::interp::Limits;
use ovir::ir::{Meaning, Op, OpDef, Prim, ResultTerms, Scalar, Term, Type};
use ovir::pass::Dialect;
use std::fmt::Write;

const TYPES: [&str; 12] =
    ["i1", "i5", "i8", "i16", "i31", "i32", "i47", "i64", "f16", "bf16", "f32", "f64"];

/// With `is_thorough`, also those at which a conversion or a rounding changes course.
fn boundaries(scalar: Scalar, is_thorough: bool) -> Vec<u64> {
    let (sign, mask) = (scalar.sign_bit(), scalar.mask());
    let mut values = if scalar.is_float() {
        let infinity = scalar.round(f64::INFINITY);
        let usual = [0.5, -1.5, 2.0, 0.1, f64::NAN].map(|x| scalar.round(x));
        [&usual[..], &[0, sign, 1, infinity - 1, infinity, infinity | sign]].concat()
    } else {
        let top = u64::from(scalar.width());
        vec![0, 1, 2, 7, 10, top, sign - 1, sign, !3, !6, mask, 0x9E37_79B9_7F4A_7C15]
    };
    let powers =
        [0, 4, 7, 8, 11, 15, 16, 24, 31, 32, 46, 53, 62, 63].into_iter().filter(|_| is_thorough);
    for power in powers {
        let middles = match scalar.is_float() {
            true => [power, -power, -10 - power, -120 - power].map(|n| scalar.round(2f64.powi(n))),
            // The ties of `bf16`, `f16` and `f32`.
            false => [0, 8, 11, 24].map(|digits| (1 << power) | (1u64 << power) >> digits),
        };
        let near = middles.into_iter().flat_map(|bits| [bits.wrapping_sub(1), bits, bits + 1]);
        values.extend(
            near.flat_map(|bits| [bits, if scalar.is_float() { bits ^ sign } else { !bits }]),
        );
    }
    if is_thorough && scalar.is_float() {
        let ties = [
            2.5,
            -3.5,
            65520.0,
            1.0 + 0.5f64.powi(11),
            1.0 + 0.5f64.powi(8),
            3.0 * 0.5f64.powi(25),
        ];
        values.extend(
            ties.iter().map(|&x| scalar.round(x)).flat_map(|bits| [bits - 1, bits, bits + 1]),
        );
    }
    values.iter_mut().for_each(|bits| *bits &= mask);
    values.sort_unstable();
    values.dedup();
    values
}

/// One use of an op.
struct Case {
    op: Op,
    operands: Vec<Type>,
    result: Type,
}

impl Case {
    fn line(&self, name: &str, args: &[&str]) -> String {
        let (args, types) = (args.join(", "), Type::list(&self.operands));
        format!("%{name} = \"{}\"({args}) : {types} -> {}\n", self.op.name, self.result)
    }
}

fn total(op: Op) -> Op {
    let terms = ResultTerms(std::slice::from_ref(&op.as_pure().unwrap().term));
    let interfaces = vec![&*Box::leak(Box::new(terms)) as _].leak();
    let name = op.name.replace("core.", "total.").leak();
    Box::leak(Box::new(OpDef::new(name, op.doc, Meaning::Unknown).interfaces(interfaces)))
}

fn constant(ty: Type, bits: u64) -> String {
    match ty.scalar().unwrap() {
        float if float.is_float() => format!("0x{bits:X}"),
        Scalar::BOOL => (bits != 0).to_string(),
        int => int.signed(bits).to_string(),
    }
}

/// A function that applies each of `cases` to all of its operands' values, in registers. If there are
/// two, the second is also given as a constant.
fn function(text: &mut String, ty: Type, arity: usize, cases: &[&Case], has_constants: bool) {
    let values = boundaries(ty.scalar().unwrap(), arity == 1);
    let table = format!("memref<{}x{ty}>", values.len());
    let listed: Vec<_> = values.iter().map(|&bits| constant(ty, bits)).collect();
    let name = format!("{arity}_{has_constants}");
    writeln!(text, "mem.global @t{name} : {table} = dense<[{}]>", listed.join(", ")).unwrap();
    writeln!(text, "core.func @f{name}() {{\n%t = mem.get_global @t{name} : {table}").unwrap();
    writeln!(text, "%zero = core.const 0 : index\n%one = core.const 1 : index").unwrap();
    writeln!(text, "%n = core.const {} : index", values.len()).unwrap();
    let depth = arity - usize::from(has_constants);
    for x in ["a", "b", "c"].iter().take(depth) {
        writeln!(text, "direct.for %i{x} = %zero to %n step %one {{").unwrap();
        writeln!(text, "%{x} = mem.load %t[%i{x}] : {table}").unwrap();
    }
    let seconds = if has_constants { &listed[..] } else { &listed[..1] };
    for (round, second) in seconds.iter().enumerate() {
        let suffix = if ty == Type::I1 { String::new() } else { format!(" : {ty}") };
        writeln!(text, "%k{round} = core.const {second}{suffix}").unwrap();
        let second = if has_constants { format!("%k{round}") } else { "%b".into() };
        for (index, case) in cases.iter().enumerate() {
            let name = format!("r{round}_{index}");
            *text += &case.line(&name, &["%a", &second, "%c"][..arity]);
            writeln!(text, "mem.print %{name} : {}", case.result).unwrap();
        }
    }
    writeln!(text, "{}core.return\n}}", "}\n".repeat(depth)).unwrap();
}

fn subject(ty: Type) -> Subject {
    let types = TYPES.map(|name| Type::named(name).unwrap());
    let (mut ops, mut cases) = (Vec::new(), Vec::new());
    for op in ovir::dialects::core::ops() {
        let Some(pure) = op.as_pure() else { continue };
        // Libraries differ in their last bits, which only clang's programs would show.
        if ty == Type::F64 && calls_library(&pure.term) {
            continue;
        }
        let op = total(op);
        ops.push(op);
        let uses = pure.signature.uses(&types).into_iter();
        let own = uses.filter(|(operands, _)| operands.iter().all(|&operand| operand == ty));
        cases.extend(own.map(|(operands, result)| Case { op, operands, result }));
    }
    let (mut text, mut main) = (String::new(), String::new());
    for (arity, has_constants) in [(1, false), (2, false), (2, true), (3, false)] {
        let is_wanted = |case: &&Case| {
            let ResultTerms([term]) = case.op.interface().unwrap() else { unreachable!() };
            case.operands.len() == arity && !(has_constants && calls_library(term))
        };
        function(
            &mut text,
            ty,
            arity,
            &Vec::from_iter(cases.iter().filter(is_wanted)),
            has_constants,
        );
        writeln!(main, "direct.call @f{arity}_{has_constants}() : () -> ()").unwrap();
    }
    let mut bench = Workbench::new();
    bench.register(Dialect { ops, ..Dialect::default() }).unwrap();
    Subject::on(bench, &format!("{text}core.func @main() {{\n{main}core.return\n}}"))
}

fn calls_library(term: &Term) -> bool {
    term.mentions(|prim| matches!(prim, Prim::Library(_)))
}

fn compare(run: impl Fn(&Subject) -> String) {
    for name in TYPES {
        let subject = subject(Type::named(name).unwrap());
        let (expected, found) = (subject.interpret(&[], &Limits::default()), run(&subject));
        assert!(expected.lines().count() > 100 && !expected.contains("error"), "{expected}");
        let difference = (1..).zip(found.lines().zip(expected.lines())).find(|(_, (a, b))| a != b);
        assert_eq!((difference, found.len()), (None, expected.len()), "on {name}");
    }
}

#[test]
fn in_the_jit() {
    compare(|subject| subject.jit(&[], &Limits::default()));
}

#[test]
#[ignore = "needs clang"]
fn from_clang() {
    compare(|subject| subject.clang("-O0", &[]).0);
}
