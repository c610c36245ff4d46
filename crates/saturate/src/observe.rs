//! A read-only view of each finished e-graph, for explanations, statistics and audits.
//!
//! An observer gets only shared references, and the engine never reads its own journal, so watching
//! cannot change the result. With no observer there is no journal.

use crate::analysis::may_be_made;
use crate::matcher::{Matcher, knowledge};
use crate::plan::{Kind, Plan, Planner};
use crate::script::Step;
use crate::{Budget, EGraph, Journal, Node, Rewrite, Saturation, Stop};
use egg::Id;
use ovir_facts::Facts;
use ovir_ir::{Attrs, Function, Inst, Op, Symbol, Type, Value};
use ovir_rules::{Expr, Rule};

/// Watches the `saturate` pass. Functions come from many threads in no fixed order, but the e-graphs
/// of one function come in theirs.
pub trait Observer: Send + Sync {
    /// Called as the pass is set up, before any pipeline is.
    fn prepare(&self, _: &Saturation) {}

    /// Called as a pipeline is set up, for each use of the pass with the option `growing`.
    fn grow(&self) {}

    /// Called for each e-graph, before its function is changed.
    fn observe(&self, run: &Run<'_>);

    /// Called for each form that greedy rewriting replaces. That makes no unions to observe.
    fn replace(&self, _: &Rule) {}

    /// Called for a function that has no order to build an e-graph in.
    fn skip(&self, _: &Function) {}

    /// Called for an e-graph in which two different values merged, before the pass fails.
    fn contradict(&self, _: &Function, _: &EGraph, _: &Journal, _: &[Rule]) {}
}

/// One finished e-graph, and what is about to be made of it.
pub struct Run<'a> {
    pub function: &'a Function,
    pub egraph: &'a EGraph,
    pub journal: &'a Journal,
    /// The rules that [`Match::rule`](crate::Match::rule) numbers.
    pub rules: &'a [Rule],
    pub rewrites: &'a [Rewrite],
    pub budget: Budget,
    pub stop: Stop,
    pub(crate) matcher: &'a Matcher,
    pub(crate) planner: Planner<'a, 'a>,
    pub(crate) plan: &'a Plan<'a>,
}

/// A value of the source, as the e-graph holds it.
#[derive(Clone, Copy)]
pub struct Definition<'a> {
    pub value: Value,
    /// For a leaf, this is the leaf's own id.
    pub class: Id,
    pub role: Role<'a>,
    /// The [`Output`] that stands for it in the result.
    pub output: usize,
    /// The node of its chosen form that could not be used here, if one could not.
    pub obstacle: Option<&'a Node>,
}

#[derive(Clone, Copy)]
pub enum Role<'a> {
    /// The skeleton defines it. It is a leaf, unless it is known to equal something else.
    Given,
    /// A leaf that stands, inside an unknown op, for a value from outside.
    Captured,
    /// Its op only names a class anew.
    Alias,
    Node(&'a Node),
}

/// A value of the result.
pub struct Output<'a> {
    /// Its node, unless the skeleton defines it.
    pub node: Option<&'a Node>,
    pub operands: &'a [usize],
    /// Whether it is an instruction that the source did not have.
    pub is_new: bool,
    /// Whether the result uses it.
    pub is_live: bool,
}

impl<'a> Run<'a> {
    /// The values of the source, each after those that dominate it.
    pub fn definitions(&self) -> impl Iterator<Item = Definition<'a>> {
        let (f, plan, choices) = (self.function, self.plan, self.planner.choices);
        self.planner.script.steps.iter().filter_map(move |step| {
            let (value, class, role) = match *step {
                Step::Define(value, class) => (value, class, Role::Given),
                Step::Capture(value, class) => (value, class, Role::Captured),
                Step::Alias(inst, class) => (f.result(inst), class, Role::Alias),
                Step::Float { inst, class, ref form, .. } => {
                    let node = self.journal.accesses.get(&inst).unwrap_or(form);
                    (f.result(inst), class, Role::Node(node))
                }
                Step::Enter(_) | Step::Keep { .. } => return None,
            };
            let obstacle = plan.obstacles.get(&value).and_then(|&class| choices.node(class));
            Some(Definition { value, class, role, output: plan.served[value], obstacle })
        })
    }

    /// The instructions of the skeleton. A store that rules can see has its node.
    pub fn skeleton(&self) -> impl Iterator<Item = (Inst, Option<&'a Node>)> {
        self.planner.script.steps.iter().filter_map(|step| match *step {
            Step::Keep { inst, .. } => Some((inst, self.journal.accesses.get(&inst))),
            _ => None,
        })
    }

    /// The classes that the skeleton uses.
    pub fn roots(&self) -> impl Iterator<Item = Id> {
        self.planner.script.roots().map(|class| self.egraph.find(class))
    }

    pub fn output(&self, index: usize) -> Output<'a> {
        let item = &self.plan.items[index];
        Output {
            node: item.node(),
            operands: &self.plan.operands[item.operands.clone()],
            is_new: matches!(item.kind, Kind::Made(..)),
            is_live: item.place.is_some(),
        }
    }

    /// Whether every value keeps its form, since the chosen forms would need so many copies that
    /// they cost more.
    pub fn keeps_source_forms(&self) -> bool {
        !self.plan.takes_choices
    }

    /// The node that extraction chose for a class. That of a load is as its instruction has it,
    /// with no state.
    pub fn chosen(&self, class: Id) -> Option<&'a Node> {
        self.planner.choices.node(self.planner.choices.number(class))
    }

    /// What `node` costs, in units of the measure, or `None` if the output format cannot write it.
    pub fn cost(&self, node: &Node) -> Option<f64> {
        crate::cost::in_units(self.planner.costs.of(self.egraph, node))
    }

    /// Whether the result may hold `node` where the source did not run it.
    pub fn may_be_made(&self, node: &Node) -> bool {
        may_be_made(self.egraph, node)
    }

    /// What follows for a pure node from what is known of its operands.
    pub fn facts(&self, node: &Node) -> Option<Facts> {
        let (term, result) = (&node.head.op.as_pure()?.term, node.head.ty.element().scalar()?);
        crate::analysis::evaluate(self.egraph, term, &node.children, result)
    }

    /// The function that `node` calls.
    pub fn callee(&self, node: &Node) -> Option<Symbol> {
        self.egraph.analysis.callees.of(node).map(|callee| callee.name)
    }

    /// Whether the rules that name the function `callee` may fire. One must name it.
    pub fn obeys_rules(&self, callee: Symbol) -> bool {
        self.egraph.analysis.callees.get(self.matcher.callees.head(callee).1).obeys_rules
    }

    /// The attributes that are part of a node other than an atom or a call.
    pub fn attrs(&self, node: &Node) -> Option<&'a Attrs> {
        self.planner.script.attrs.get_index((node.head.detail as usize).checked_sub(1)?)
    }

    /// The op and the detail of the node that part of a rule stands for, if it is an op or a call.
    pub fn head(&self, expr: &Expr) -> Option<(Op, u64)> {
        self.matcher.head(expr)
    }

    /// What the matcher knows of part of a rule, given the rule's types and each variable's class.
    pub fn evaluate(&self, expr: &Expr, types: &[Type], variables: &[Id]) -> Option<Facts> {
        let known = knowledge(self.egraph, |variable| &self.egraph[variables[variable]]);
        crate::matcher::evaluate(expr, types, &known)
    }
}
