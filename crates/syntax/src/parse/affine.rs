//! Affine maps and sets, checked and respelt as upstream prints them so that equal types meet.

use super::{Parsed, Parser};
use rustc_hash::FxHashMap;

/// The normal name of each dimension and symbol.
type Variables<'a> = FxHashMap<&'a str, String>;

/// The text of the map that leaves `rank` dimensions as they are.
pub fn identity_map(rank: usize) -> String {
    let dimensions: Vec<_> = (0..rank).map(|index| format!("d{index}")).collect();
    format!("affine_map<({0}) -> ({0})>", dimensions.join(", "))
}

impl<'a> Parser<'a> {
    /// Reads `(i, j)[n] -> (j, i + n)`, and gives it with `d0`, `d1` and `s0` as its names.
    pub fn affine_map(&mut self) -> Parsed<String> {
        self.affine("->", |p, variables, out| p.affine_sum(variables, out))
    }

    pub(super) fn affine_set(&mut self) -> Parsed<String> {
        self.affine(":", |p, variables, out| {
            p.affine_sum(variables, out)?;
            let relation = ["=", ">", "<"].into_iter().find(|relation| p.eat(relation));
            let relation = relation.ok_or_else(|| p.expected("`==`, `>=` or `<=`"))?;
            p.expect("=")?;
            out.extend([" ", relation, "= "]);
            p.affine_sum(variables, out)
        })
    }

    fn affine(
        &mut self,
        separator: &str,
        item: fn(&mut Self, &Variables<'a>, &mut String) -> Parsed,
    ) -> Parsed<String> {
        let mut variables = Variables::default();
        let mut head = format!("({})", self.affine_variables(["(", ")"], 'd', &mut variables)?);
        if self.at("[") {
            match self.affine_variables(["[", "]"], 's', &mut variables)?.as_str() {
                "" => {}
                symbols => head.extend(["[", symbols, "]"]),
            }
        }
        self.expect(separator)?;
        let items = self.list(["(", ")"], |p| {
            let mut out = String::new();
            item(p, &variables, &mut out).map(|()| out)
        })?;
        Ok(format!("{head} {separator} ({})", items.join(", ")))
    }

    fn affine_variables(
        &mut self,
        brackets: [&str; 2],
        prefix: char,
        variables: &mut Variables<'a>,
    ) -> Parsed<String> {
        let first = variables.len();
        let names = self.list(brackets, |p| {
            let (at, normal) = (p.pos, format!("{prefix}{}", variables.len() - first));
            let name = p.word("a name")?;
            match variables.insert(name, normal.clone()) {
                Some(_) => Err(p.error_at(at, format!("`{name}` is defined twice"))),
                None => Ok(normal),
            }
        })?;
        Ok(names.join(", "))
    }

    /// Copies terms and operators in order. Parentheses stay, so precedence does not matter.
    fn affine_sum(&mut self, variables: &Variables<'a>, out: &mut String) -> Parsed {
        loop {
            self.affine_term(variables, out)?;
            let operators = ["+", "-", "*", "floordiv", "ceildiv", "mod"];
            let Some(operator) = operators.into_iter().find(|operator| self.eat(operator)) else {
                return Ok(());
            };
            out.extend([" ", operator, " "]);
        }
    }

    fn affine_term(&mut self, variables: &Variables<'a>, out: &mut String) -> Parsed {
        while self.eat("-") {
            out.push('-');
        }
        if self.eat("(") {
            out.push('(');
            self.nested(|p| p.affine_sum(variables, out))?;
            out.push(')');
            return self.expect(")");
        }
        if self.peek().is_ascii_digit() {
            out.push_str(itoa::Buffer::new().format(self.integer()?));
            return Ok(());
        }
        let at = self.pos;
        let name = self.word("an affine expression")?;
        let unknown = || self.error_at(at, format!("`{name}` is no dimension or symbol here"));
        out.push_str(variables.get(name).ok_or_else(unknown)?);
        Ok(())
    }
}
