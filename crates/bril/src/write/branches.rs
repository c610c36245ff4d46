//! Lets branches do the work of logic and of constants.
//!
//! A `br` on a `not` swaps its targets. A `br` on an `and` or an `or` becomes two, which is no more
//! instructions, and often skips the second and what `sink` then moves in front of it. Where a
//! branch has shown that a variable holds a constant, its link passes that variable instead of the
//! constant, as the copy of a variable may vanish.

use super::code::{Code, Exit, Label, Var};
use crate::program::Literal;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How a truth value is computed.
struct Test {
    opcode: &'static str,
    args: SmallVec<[Var; 2]>,
    /// The block, if the value has just one reader.
    sole_use_in: Option<Label>,
}

type Tests = FxHashMap<Var, Test>;

pub fn simplify(code: &mut Code) {
    let tests = tests(code);
    for origin in code.blocks.keys() {
        if code.blocks[origin].exit.links.len() == 2 {
            pass_tested_variables(code, &tests, origin);
            split_logic(code, &tests, origin);
        }
    }
}

fn tests(code: &Code) -> Tests {
    let mut readers = SecondaryMap::<Var, u32>::with_capacity(code.vars.len());
    code.blocks.values().flat_map(|block| block.reads()).for_each(|var| readers[var] += 1);
    let mut tests = Tests::default();
    for (label, block) in code.blocks.iter() {
        for step in &block.steps {
            if let Some(dest) = step.dest.filter(|&dest| code.vars[dest].ty == ovir_ir::Type::I1) {
                let (opcode, args) = (step.opcode.name, step.args.clone());
                let sole_use_in = (readers[dest] == 1).then_some(label);
                tests.insert(dest, Test { opcode, args, sole_use_in });
            }
        }
    }
    tests
}

fn pass_tested_variables(code: &mut Code, tests: &Tests, label: Label) {
    let exit = &code.blocks[label].exit;
    let Some(condition) = exit.operand else { return };
    let (then, otherwise) = (exit.links[0].to, exit.links[1].to);
    let mut facts =
        vec![(then, condition, Literal::Bool(true)), (otherwise, condition, Literal::Bool(false))];
    if let Some(Test { opcode: "eq", args, .. }) = tests.get(&condition) {
        for (var, other) in [(args[0], args[1]), (args[1], args[0])] {
            facts.extend(code.vars[other].constant.map(|value| (then, var, value)));
        }
    }
    for (to, var, value) in facts {
        let mut args = code.blocks[to].exit.links.iter_mut().flat_map(|link| &mut link.args);
        // The variable can stand for only one parameter.
        if let Some(arg) = args.find(|arg| code.vars[**arg].constant == Some(value)) {
            *arg = var;
        }
    }
}

fn split_logic(code: &mut Code, tests: &Tests, origin: Label) {
    let spared = |var| tests.get(&var).filter(|test| test.sole_use_in == Some(origin));
    let mut pending = vec![origin];
    while let Some(label) = pending.pop() {
        let exit = &mut code.blocks[label].exit;
        let Some(Test { opcode, args, .. }) = exit.operand.and_then(spared) else { continue };
        match (*opcode, &args[..]) {
            ("not", &[operand]) => {
                exit.operand = Some(operand);
                exit.links.swap(0, 1);
                pending.push(label);
            }
            ("and" | "or", &[a, b]) => {
                // What is computed in any case goes first.
                let (first, second) = if spared(b).is_some() { (a, b) } else { (b, a) };
                let [then, otherwise] = [0, 1].map(|index| exit.links[index].clone());
                let deeper = code.blocks[then.to].depth.max(code.blocks[otherwise.to].depth);
                let next = code.add_block(deeper.min(code.blocks[label].depth));
                code.blocks[next].exit = Exit::branch(second, then, otherwise);
                let exit = &mut code.blocks[label].exit;
                exit.operand = Some(first);
                exit.links[usize::from(*opcode == "or")] = next.into();
                pending.extend([label, next]);
            }
            _ => {}
        }
    }
}
