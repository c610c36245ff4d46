//! Parses a rule file by recursive descent, inferring types on the way.

mod attributes;
mod definitions;
mod terms;

use crate::cursor::{Cursor, Parsed};
use crate::finish::{Places, default_widths, renumber};
use crate::infer::{Inference, Solution};
use crate::lexer::Token;
use crate::{Expr, Rule, TypeBound, Variable, memory};
use attributes::Choices;
use ovir_ir::{Diagnostic, Loc, Registry, Source, Type, TypeClass, did_you_mean};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// Reads and checks every rule of a file, in order. A `<=>` gives two, and an `op` gives the rule
/// that [defines](Rule::defined_op) it. Register those ops for programs and later files to see them.
pub fn parse(source: &Source, registry: &Registry) -> Parsed<Vec<Rule>> {
    let mut parser = Parser {
        at: Cursor::new(source, "a rule"),
        registry: Cow::Borrowed(registry),
        names: FxHashMap::default(),
        choices: Choices::default(),
        defining: None,
        inference: Inference::default(),
        variables: Vec::new(),
        first_uses: Vec::new(),
        op_locs: Vec::new(),
        terms: 0,
    };
    let mut rules = Vec::new();
    while parser.at.token != Token::End {
        parser.item(&mut rules).map_err(|error| parser.at.cut_short().unwrap_or(error))?;
    }
    Ok(rules)
}

struct Parser<'a> {
    at: Cursor<'a>,
    /// With the ops that the file has defined so far.
    registry: Cow<'a, Registry>,
    names: FxHashMap<&'a str, Loc>,

    // The rest describes the current rule.
    choices: Choices<'a>,
    /// The op whose body it is, if it is a definition.
    defining: Option<&'a str>,
    inference: Inference,
    variables: Vec<Variable>,
    first_uses: Vec<Loc>,
    op_locs: Vec<Loc>,
    terms: usize,
}

impl<'a> Parser<'a> {
    fn item(&mut self, rules: &mut Vec<Rule>) -> Parsed<()> {
        if self.at.eat_word("op") {
            self.at.item = "a definition";
            return self.definition().map(|rule| rules.push(rule));
        }
        self.at.item = "a rule";
        let is_inexact = self.at.eat_word("inexact");
        if !self.at.eat_word("rule") {
            let mut error = self.at.expected(if is_inexact { "`rule`" } else { "`rule` or `op`" });
            if self.at.token == Token::Word {
                let goes_on = if self.defining.is_some() { "cost" } else { "if" };
                error.message += &did_you_mean(self.at.text(), ["rule", "inexact", goes_on]);
            }
            return Err(error);
        }
        let loc = self.at.loc();
        let name = self.at.expect(Token::Word, "the rule's name")?;
        self.at.expect(Token::Colon, "`:` after the rule's name")?;
        self.claim(name, loc)?;
        let start = self.at.clone();
        self.rule(name, loc, is_inexact, rules)?;
        while self.choices.advance() {
            self.at = start.clone();
            self.rule(name, loc, is_inexact, rules)?;
        }
        Ok(())
    }

    fn claim(&mut self, name: &'a str, loc: Loc) -> Parsed<()> {
        self.names.insert(name, loc).map_or(Ok(()), |first| {
            let message = format!("this file already has a rule or an op named `{name}`");
            Err(Diagnostic::new(loc, message).note(first, "the first is here"))
        })
    }

    fn start(&mut self, defining: Option<&'a str>) {
        self.inference.clear();
        self.first_uses.clear();
        self.op_locs.clear();
        (self.terms, self.defining) = (0, defining);
    }

    /// Reads what follows a rule's name, with the current choice of its attributes.
    fn rule(
        &mut self,
        name: &str,
        loc: Loc,
        is_inexact: bool,
        rules: &mut Vec<Rule>,
    ) -> Parsed<()> {
        self.start(None);
        let lhs_loc = self.at.loc();
        self.choices.is_open = true;
        let mut lhs = self.expr()?;
        self.choices.is_open = false;
        let is_reversible = self.at.eat(Token::BothWays);
        if !is_reversible {
            self.at.expect(Token::Forwards, "`=>` or `<=>`")?;
        }
        let rhs_loc = self.at.loc();
        let mut rhs = self.expr()?;
        self.inference.unify(lhs.ty, rhs.ty).map_err(|[left, right]| {
            Diagnostic::new(rhs_loc, format!("the right side is {right}, but the left is {left}"))
        })?;
        let mut guard = self.at.eat_word("if").then(|| self.guard()).transpose()?;

        let Solution { renumbered, mut types, locs, relations } = self.inference.solve()?;
        let mut variables = std::mem::take(&mut self.variables);
        renumber([&mut lhs, &mut rhs].into_iter().chain(&mut guard), &mut variables, &renumbered);
        if let Some(guard) = &guard {
            default_widths(guard, &mut types, |ty| {
                let mut is_matched = false;
                lhs.walk(&mut |expr| is_matched |= expr.ty == ty);
                is_matched
            });
        }
        let rule = Rule {
            name: self.choices.name(name),
            loc,
            is_inexact,
            is_reversed: false,
            is_definition: false,
            lhs,
            rhs,
            guard,
            variables,
            types,
            relations,
        };
        let is_float = |bound: &TypeBound| match *bound {
            TypeBound::Fixed(ty) => TypeClass::FLOAT.admits(ty),
            TypeBound::Class(class) => class == TypeClass::FLOAT,
        };
        if is_inexact && !rule.types.iter().any(is_float) {
            return Err(Diagnostic::new(loc, "only a rule about floats can be inexact"));
        }
        memory::check(&rule, is_reversible, &self.op_locs)?;
        crate::shapes::check(&rule)?;

        let places =
            Places { sides: [lhs_loc, rhs_loc], variables: &self.first_uses, types: &locs };
        places.check_bindings(&rule)?;
        let reversed = is_reversible.then(|| {
            let (lhs, rhs) = (rule.rhs.clone(), rule.lhs.clone());
            Rule { is_reversed: true, lhs, rhs, ..rule.clone() }
        });
        reversed.iter().try_for_each(|reversed| places.check_bindings(reversed))?;
        rules.push(rule);
        rules.extend(reversed);
        Ok(())
    }

    fn guard(&mut self) -> Parsed<Expr> {
        let loc = self.at.loc();
        let guard = self.expr()?;
        if let Some(call) = guard.calls().first() {
            let why = "cannot be called in a guard, which asks only about what was matched";
            return Err(call.callee.diagnostic(why));
        }
        self.require(guard.ty, TypeBound::Fixed(Type::I1), loc, "a guard")?;
        Ok(guard)
    }
}
