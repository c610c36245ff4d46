//! Words the finding about one place.

use super::{Cause, Details, Finding};
use crate::chain::new_form;
use crate::graph::{Form, Graph, Subject, Term};
use crate::naming::Naming;
use crate::print::{Printer, list, quoted};
use crate::probe::{Attempt, Miss, Nearness};
use egg::Id;
use ovir_ir::{Function, Inst, Meaning};
use ovir_rules::{Expr, ExprKind, Rule, op_name};
use ovir_saturate::{Definition, Limit, Role, Stop};

/// Why an instruction is no e-node, as the rest of a sentence about it.
pub(super) fn exclusion(f: &Function, inst: Inst) -> String {
    let annotation = f.attrs(inst).iter().find(|attr| !attr.is_property);
    match (annotation, &f.op(inst).meaning) {
        (Some(attr), Meaning::Pure(_) | Meaning::Memory(_) | Meaning::Call | Meaning::Constant) => {
            format!("has the attribute `{}`, which a rewrite would lose", quoted("", attr.name))
        }
        (_, Meaning::Call) if f.results(inst).len() != 1 => {
            "is a call without exactly one result".into()
        }
        (_, Meaning::Call) => "calls a function that is not known to be pure".into(),
        (_, Meaning::Pure(_)) => "only names another value".into(),
        _ => format!(
            "comes from `{}`, which rules cannot look into",
            quoted("", op_name(f.op(inst)))
        ),
    }
}

/// The finding about one form, as it is being worded.
pub(super) struct Place<'p, 'a> {
    graph: &'p Graph<'a>,
    pub printer: Printer<'p, 'a>,
    pub rule: &'p Rule,
    pub form: Form,
    /// The name that locates it.
    pub at: usize,
    details: Details,
}

impl<'p, 'a> Place<'p, 'a> {
    pub(super) fn new(
        graph: &'p Graph<'a>,
        naming: &'p Naming,
        rule: &'p Rule,
        form: Form,
        at: usize,
    ) -> Self {
        let mut printer = Printer::new(graph, naming);
        let name = printer.name(at);
        let own = graph.definition(at).filter(|_| graph.names[at].form == form);
        let term = printer.term(&own.clone().unwrap_or_else(|| graph.spell(form, at)));
        let text = match graph.maker(form).filter(|_| own.is_none()) {
            Some(union) => format!("{term}, which {} made for {name}", printer.union(union)),
            None => format!("{name} = {term}"),
        };
        Self { graph, printer, rule, form, at, details: vec![("at", text)] }
    }

    pub(super) fn into_finding(self, cause: Cause, nearness: Nearness) -> Finding {
        let name = &self.graph.names[self.at];
        Finding {
            loc: name.loc,
            cause,
            details: self.details,
            nearness,
            is_direct: name.form == self.form,
        }
    }

    pub(super) fn say(&mut self, label: &'static str, text: String) {
        self.details.push((label, text));
    }

    /// Says what the rule's right side is here, with the operands as the source names them.
    pub(super) fn gives(&mut self, offer: &Term) {
        let (graph, own) = (self.graph, self.graph.definition(self.at));
        let text = self.printer.term(&offer.fill(&|class| {
            let operand = own.iter().flat_map(Term::args).find(|it| graph.class_of(it) == class);
            operand.cloned().unwrap_or_else(|| graph.term(class, self.at))
        }));
        self.say("gives", text);
    }

    fn class(&mut self, class: Id) -> String {
        self.printer.term(&self.graph.term(class, self.at))
    }

    /// A class, and what it is made of.
    fn describe(&mut self, class: Id) -> String {
        let (graph, f) = (self.graph, self.graph.run.function);
        let text = self.class(class);
        let Term::Name(name) = graph.term(class, self.at) else { return text };
        let forms = &graph.members(class).forms;
        let others = forms.iter().filter(|&&form| form != graph.names[name].form);
        let others = others.take(2).map(|&form| graph.spell(form, name));
        match (graph.definition(name), graph.names[name].subject) {
            (Some(own), _) => {
                let terms = std::iter::once(own).chain(others);
                let text = terms.fold(text, |text, term| text + " = " + &self.printer.term(&term));
                text + if forms.len() > 3 { " = ..." } else { "" }
            }
            (_, Subject::State(..)) => text + ", a state of memory that no one store explains",
            (_, Subject::Value(Definition { role: Role::Captured, .. })) => {
                text + ", which is defined outside this region of an unknown op"
            }
            (_, Subject::Value(definition)) => match f.defining_inst(definition.value) {
                Some(inst) => format!("{text}, which {}", exclusion(f, inst)),
                None => text + ", a parameter",
            },
        }
    }

    /// Why the rule was never applied here.
    pub(super) fn miss(&mut self, attempt: &Attempt<'_>, refusal: Option<Limit>) -> Cause {
        let rule = self.rule;
        let show = |expr: &Expr| rule.show(expr).to_string();
        if refusal.is_some() {
            return self.budget("why", refusal);
        }
        if let Some(class) = attempt.folded.filter(|_| attempt.has_shape()) {
            return self.folded(class);
        }
        let (cause, wants, finds) = match attempt.miss {
            None => return self.unapplied(),
            Some(Miss::Guard(part, is_false)) => return self.guard(attempt, part, is_false),
            Some(Miss::Shape(part, class)) => {
                let is_variable = matches!(part.kind, ExprKind::Variable(_));
                let kind = if is_variable { "a constant for " } else { "" };
                let mut wants = format!("{kind}{}", show(part));
                rule.lhs.args().iter().for_each(|arg| {
                    arg.walk(&mut |outer| {
                        if outer.args().iter().any(|inner| std::ptr::eq(inner, part)) {
                            wants += &format!(" in {}", show(outer));
                        }
                    });
                });
                (Cause::Shape, wants, self.describe(class))
            }
            Some(Miss::Unequal(variable, first, second)) => {
                let finds = format!("{} and {}", self.class(first), self.class(second));
                let finds = finds + ", which are not known to be equal";
                (Cause::Shape, format!("one value for each {}", show(variable)), finds)
            }
            Some(Miss::Type(part, ty, bound)) => {
                (Cause::Type, format!("{bound} for {}", show(part)), ty.to_string())
            }
            Some(Miss::Literal(literal, ty)) => {
                (Cause::Type, format!("a type that {} fits", show(literal)), ty.to_string())
            }
            Some(Miss::Tiles) => {
                let typed = rule.variables.iter().zip(attempt.variables.iter().flatten());
                let typed =
                    typed.map(|(it, &id)| format!("{}: {}", it.name, self.graph.data(id).ty));
                let wants = format!("shapes that fit {}", show(&rule.rhs));
                (Cause::Type, wants, typed.collect::<Vec<_>>().join(", "))
            }
            Some(Miss::Relation(index)) => {
                let (relation, t, u) = rule.relations[index];
                let types = [t, u].map(|ty| attempt.types[ty].map(|ty| ty.to_string()));
                (
                    Cause::Type,
                    relation.to_string(),
                    types.map(Option::unwrap_or_default).join(" to "),
                )
            }
        };
        self.details.extend([("wants", wants), ("finds", finds)]);
        cause
    }

    fn guard(&mut self, attempt: &Attempt<'_>, part: &Expr, is_false: bool) -> Cause {
        let verdict = if is_false { "is false here" } else { "is not known to hold" };
        self.say("guard", format!("{} {verdict}", self.rule.show(part)));
        let mut mentioned = Vec::new();
        part.walk(&mut |expr| match expr.kind {
            ExprKind::Variable(index) if !mentioned.contains(&index) => mentioned.push(index),
            _ => {}
        });
        for (index, class) in
            mentioned.into_iter().filter_map(|it| Some((it, attempt.variables[it]?)))
        {
            let mut text = format!("{} = {}", self.rule.variables[index].name, self.class(class));
            if self.graph.data(class).constant.is_none() {
                text += &format!(": {}", self.printer.knowledge(class));
            }
            self.say("known", text);
        }
        Cause::Guard
    }

    pub(super) fn folded(&mut self, class: Id) -> Cause {
        let name = self
            .graph
            .members(class)
            .names
            .iter()
            .rev()
            .find(|&&name| name <= self.at && self.graph.mention(name) == Term::Name(name));
        let subject = name.map_or("a part of it".into(), |&name| self.printer.name(name));
        let why =
            format!("{subject} is always {}, and rules leave constants alone", self.class(class));
        self.say("why", why);
        Cause::Folded
    }

    /// The finished graph has a match, yet the engine never met it.
    fn unapplied(&mut self) -> Cause {
        let run = self.graph.run;
        let is_barred = |call: &ovir_rules::Call<'_>| !run.obeys_rules(call.callee.name);
        let barred = self.rule.calls().filter(is_barred).map(|call| call.callee.to_string());
        match list(barred) {
            none if none.is_empty() => self.budget("why", None),
            names => {
                let why =
                    format!("the rule could not be tested against {names} before the first pass");
                self.say("why", why);
                Cause::Outside
            }
        }
    }

    pub(super) fn budget(&mut self, label: &'static str, refusal: Option<Limit>) -> Cause {
        let run = self.graph.run;
        let iterations = ("iterations", run.budget.iterations as usize);
        let matches = ("matches", run.budget.matches);
        let (why, (option, now)) = match refusal {
            Some(Limit::NotHoisting) => {
                self.say(
                    label,
                    "it grows the e-graph, and takes no work out of a loop here".into(),
                );
                self.say("try", "`-O3`, or `saturate{growing}` in the pipeline".into());
                return Cause::Budget;
            }
            Some(Limit::Nodes(limit)) => (
                format!("the e-graph had reached its limit of {limit} nodes"),
                ("growth", run.budget.growth),
            ),
            Some(Limit::Matches) => {
                ("it has more matches at this node than may be applied".into(), matches)
            }
            Some(Limit::BackOff) => (
                "it grows the e-graph and had matched too often, so it was backing off".into(),
                iterations,
            ),
            None if run.stop == Stop::Saturated || run.budget.matches == 0 => {
                let breadth = run.budget.breadth();
                (format!("a match looks at only {breadth} nodes of an operand's class"), matches)
            }
            _ if run.budget.iterations == 0 => {
                ("no rule runs without an iteration".into(), iterations)
            }
            _ => ("the match appeared only in the last iteration".into(), iterations),
        };
        self.say(label, why);
        self.say(
            "try",
            format!("`saturate{{{option}={}}}` in the pipeline; it was {now}", (2 * now).max(1)),
        );
        Cause::Budget
    }

    /// Sets the winner and both costs beside the rule's form, and says what decided.
    pub(super) fn beaten(&mut self, cost: f64, winner: f64) -> String {
        let (graph, class) = (self.graph, self.graph.class(self.form));
        let term = match graph.class(graph.names[self.at].form) == class {
            true => new_form(graph, self.at).or_else(|| graph.definition(self.at)),
            false => {
                graph.run.chosen(class).and_then(|it| Some(graph.spell(graph.find(it)?, self.at)))
            }
        };
        let text = self.printer.term(&term.unwrap_or_else(|| graph.term(class, self.at)));
        // The fractions only break ties.
        self.details
            .last_mut()
            .into_iter()
            .for_each(|it| it.1 += &format!(", at cost {}", cost.floor()));
        self.say("winner", format!("{text}, at cost {}", winner.floor()));
        let mut has_body = false;
        self.rule.rhs.walk(&mut |part| {
            has_body |= matches!(part.kind, ExprKind::Apply(op, _) if op.body().is_some());
        });
        if has_body {
            self.say(
                "note",
                "in MLIR and Bril a defined op costs what its body does; see `--emit ovir`".into(),
            );
        }
        match cost {
            _ if cost.floor() > winner.floor() => "the winner is cheaper; what both forms need, or the result has anyway, is not counted",
            _ if cost > winner => "on a tie the form with fewer ops wins",
            _ if cost == winner => "on a tie the shallower form wins, or else the one that came first",
            _ => "extraction is a local search, and missed this saving",
        }
        .into()
    }
}
