//! Checks where a rule puts its memory ops.
//!
//! A program has one state at a time, and its stores stay in order. So a rule may look through
//! states, and may show that a store changes nothing, but it never makes a state of its own.

use crate::{Expr, ExprKind, Rule, TypeBound};
use ovir_ir::{Diagnostic, Loc, Meaning, Memory, Op, Type};

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Matched,
    /// The left side of a `<=>`.
    MatchedAndBuilt,
    Built,
    Guard,
}

/// `op_locs` says where each op of the rule stands, in the order of the text.
pub fn check(rule: &Rule, is_reversible: bool, op_locs: &[Loc]) -> Result<(), Diagnostic> {
    let left = if is_reversible { Part::MatchedAndBuilt } else { Part::Matched };
    let mut locs = op_locs.iter();
    let mut first = None;
    for (term, part) in rule.parts().zip([left, Part::Built, Part::Guard]) {
        term.walk(&mut |expr| {
            if let ExprKind::Apply(op, args) = &expr.kind
                && let Some(&loc) = locs.next()
                && let Some(cause) = misuse(rule, part, op, args)
            {
                first.get_or_insert(Diagnostic::new(loc, format!("`{}` {cause}", op.name)));
            }
        });
    }
    first.map_or(Ok(()), Err)
}

/// What is wrong with one op, as the rest of a sentence that starts with its name.
fn misuse(rule: &Rule, part: Part, op: Op, args: &[Expr]) -> Option<&'static str> {
    let Meaning::Memory(memory) = op.meaning else {
        let is_state = |arg: &Expr| rule.types[arg.ty] == TypeBound::Fixed(Type::TOKEN);
        return args
            .iter()
            .any(is_state)
            .then_some("cannot take a state; only loads and stores do");
    };
    let is_variable = |arg: &Expr| matches!(arg.kind, ExprKind::Variable(_));
    Some(match (memory, part) {
        (Memory::Disjoint, Part::Guard) if args.iter().all(is_variable) => return None,
        (Memory::Disjoint, Part::Guard) => "takes only variables",
        (Memory::Disjoint, _) => "can stand only in a guard",
        (_, Part::Guard) => "cannot stand in a guard, which asks only about what was matched",
        (Memory::Store, Part::Built) => {
            "cannot stand on the right side: a rule may match a store, but never creates a state"
        }
        (Memory::Store, Part::MatchedAndBuilt) => {
            "cannot stand in a `<=>`: a rule may match a store, but never creates a state"
        }
        _ => return None,
    })
}
