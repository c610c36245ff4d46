//! Applies rules, within budgets that count nodes and iterations and never time.
//!
//! A node is rewritten as soon as it is added, and so are the nodes that this makes. Since operands
//! are added before their users, that one sweep finds most of what there is to find. Later
//! iterations match every node again, to catch what merges have made possible.

mod greedy;

pub(crate) use greedy::Greedy;

use crate::callees::RuleCallees;
use crate::journal::partition;
use crate::matcher::{Match, Matcher, evaluate, variable_of};
use crate::weights::Weights;
use crate::{Account, Journal, Limit, Reason, Refusal, Union};
use crate::{EGraph, Head, Knowledge, Node, Rewrite};
use egg::Id;
use ovir_flow::Segment;
use ovir_ir::{Concrete, Diagnostic, Function, Op, Type};
use ovir_pass::Stats;
use ovir_rules::{Expr, ExprKind, Rule, ShapeTree};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// How many rules in a row may rewrite each other's products as they appear.
const CHAIN_LIMIT: u32 = 4;
/// The nodes that any function may add, however small it is.
const NODE_ALLOWANCE: usize = 64;
/// The matches that a growing rule may apply in one iteration, besides one for each source op.
const MATCH_ALLOWANCE: usize = 64;

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub iterations: u32,
    /// How many nodes the graph may hold for each source op, and for each of a few more.
    pub growth: usize,
    /// How many matches of one rule are applied at one node.
    pub matches: usize,
}

impl Budget {
    /// How many nodes of a class a match may look at, below its root.
    pub fn breadth(self) -> usize {
        16 * self.matches
    }
}

/// Why the rules stopped.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Stop {
    /// They had nothing left to add.
    Saturated,
    Iterations,
    Nodes,
}

impl std::fmt::Display for Stop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Saturated => "saturated",
            Self::Iterations => "stopped by the iteration budget",
            Self::Nodes => "stopped by the node budget",
        })
    }
}

/// Rules compiled once, and shared by the threads and by the uses of the pass.
pub(crate) struct RuleSet {
    pub matcher: Matcher,
    /// Whether each rule's right side has an inner op and is no smaller than its left, and so may
    /// make classes without end.
    is_growing: Vec<bool>,
    /// The rules from this one on apply only where they take work out of a loop.
    first_hoisting: usize,
    pub native: Vec<Rewrite>,
}

impl RuleSet {
    pub fn new(mut rules: Vec<Rule>, hoisting: Vec<Rule>, native: Vec<Rewrite>) -> Self {
        let first_hoisting = rules.len();
        rules.extend(hoisting);
        let is_growing = rules.iter().map(|rule| {
            let variable_ops = |expr| count_variable_ops(expr, rule).unwrap_or(0);
            variable_ops(&rule.rhs) >= variable_ops(&rule.lhs).max(2)
        });
        Self {
            is_growing: is_growing.collect(),
            first_hoisting,
            matcher: Matcher::new(rules),
            native,
        }
    }

    pub fn callees(&self) -> &RuleCallees {
        &self.matcher.callees
    }
}

/// How many of the ops of `expr` do not fold away, or `None` if it is a constant.
fn count_variable_ops(expr: &Expr, rule: &Rule) -> Option<usize> {
    match &expr.kind {
        ExprKind::Variable(variable) => (!rule.variables[*variable].is_constant).then_some(0),
        ExprKind::Apply(_, args) => args
            .iter()
            .filter_map(|arg| count_variable_ops(arg, rule))
            .reduce(|a, b| a + b)
            .map(|n| n + 1),
        ExprKind::Call(_, args) => {
            Some(1 + args.iter().filter_map(|arg| count_variable_ops(arg, rule)).sum::<usize>())
        }
        _ => None,
    }
}

/// A growing rule that applies too many matches rests, twice as long each time.
#[derive(Clone, Copy, Default)]
struct BackOff {
    applied: usize,
    bans: u32,
    rests_until: u32,
}

pub(crate) struct Rewriter<'a> {
    pub egraph: EGraph,
    pub journal: Option<Box<Journal>>,
    pub greedy: Option<Greedy<'a>>,
    pub weights: Weights<'a>,
    /// Where the value that is being rewritten is wanted.
    here: Segment,
    /// What `here` was for each node that was added before it last changed.
    homes: Vec<Segment>,
    rules: &'a RuleSet,
    budget: Budget,
    source_ops: usize,
    iteration: u32,
    back_offs: FxHashMap<usize, BackOff>,
    /// Each rule that made a union, and the class.
    unions: Vec<(usize, Id)>,
    /// Whether a merge may have left congruences that only a rebuild will find.
    is_stale: bool,
    is_out_of_nodes: bool,
}

impl<'a> Rewriter<'a> {
    pub fn new(rules: &'a RuleSet, budget: Budget, constant: Op, weights: Weights<'a>) -> Self {
        Self {
            egraph: EGraph::new(Knowledge::new(constant)),
            journal: None,
            greedy: None,
            weights,
            here: cranelift_entity::EntityRef::new(0),
            homes: Vec::new(),
            rules,
            budget,
            source_ops: 0,
            iteration: 0,
            back_offs: Default::default(),
            unions: Vec::new(),
            is_stale: false,
            is_out_of_nodes: false,
        }
    }

    /// Adds a node of the source, and rewrites it.
    pub fn add(&mut self, node: Node) -> Id {
        self.source_ops += 1;
        if self.greedy.is_some() { self.normalize(node, 0) } else { self.insert(node, 0) }
    }

    /// Says where the values that are added next are wanted.
    pub fn move_to(&mut self, segment: Segment) {
        self.homes.resize(self.size(), self.here);
        self.here = segment;
    }

    /// Where the value that brought the node `id` into the graph is wanted.
    #[inline]
    pub fn home(&self, id: Id) -> Segment {
        self.homes.get(usize::from(id)).copied().unwrap_or(self.here)
    }

    /// Merges two classes, and says whether they were two.
    pub fn equate(
        &mut self,
        old: Id,
        new: Id,
        added: Range<usize>,
        reason: impl FnOnce() -> Reason,
    ) -> bool {
        let has_users = |id: Id| self.egraph[id].parents().len() > 0;
        let may_be_stale = has_users(old) && has_users(new);
        let is_merge = self.egraph.union(new, old);
        self.is_stale |= is_merge && may_be_stale;
        self.record(|journal, _| {
            journal.unions.push(Union { reason: reason(), old, new, is_merge, added });
        });
        is_merge
    }

    /// Writes in the journal, if one is kept.
    #[inline]
    pub fn record(&mut self, write: impl FnOnce(&mut Journal, &EGraph)) {
        if let Some(journal) = &mut self.journal {
            write(journal, &self.egraph);
        }
    }

    #[inline]
    fn timed(&mut self, account: Account, work: impl FnOnce(&mut Self)) {
        let start = self.journal.as_ref().map(|journal| journal.start());
        work(self);
        if let Some(start) = start {
            self.record(|journal, _| journal.charge(account, start));
        }
    }

    fn size(&self) -> usize {
        self.egraph.nodes().len()
    }

    fn node_limit(&self) -> usize {
        (NODE_ALLOWANCE + self.source_ops).saturating_mul(self.budget.growth)
    }

    fn insert(&mut self, node: Node, chain: u32) -> Id {
        let size = self.size();
        let class = self.egraph.add(node);
        let is_new = self.size() > size;
        if is_new && chain < CHAIN_LIMIT && self.budget.iterations > 0 {
            self.rewrite(Id::from(size), chain);
        }
        self.egraph.find(class)
    }

    /// The matches, in the order of their rules, at `node` or else the node that egg numbers `id`.
    fn matches(&mut self, id: Id, node: Option<&Node>) -> Vec<Match> {
        let (given, node) = (node, node.unwrap_or(self.egraph.id_to_node(id)));
        let is_atom = node.children.is_empty() && self.egraph.analysis.callees.of(node).is_none();
        if is_atom || self.egraph[id].data.constant.is_some() {
            return Vec::new();
        }
        let RuleSet { matcher, first_hoisting, .. } = self.rules;
        let may_hoist = self.weights.at(self.here) > 1 || self.journal.is_some();
        let count = if may_hoist { matcher.rules.len() } else { *first_hoisting };
        let mut matches = Vec::new();
        self.timed(Account::Search(node.head.op), |Self { egraph, budget, .. }| {
            let node = given.unwrap_or(egraph.id_to_node(id));
            matcher.search(egraph, id, node, budget.breadth(), count, &mut matches);
        });
        matches.retain(|found @ &Match { rule, .. }| {
            let is_wanted = rule < *first_hoisting
                || self.weights.is_hoisting(&self.egraph, &matcher.rules[rule], found, self.here);
            if !is_wanted {
                self.refuse(rule, id, Limit::NotHoisting);
            }
            is_wanted
        });
        // The oldest classes first: of the ways to regroup `x + 1 + 1 + 1`, that is the one on `x`.
        let age = |found: &Match| {
            let variables =
                found.variables.iter().filter(|&&v| self.egraph[v].data.constant.is_none());
            variables.map(|&v| usize::from(v)).sum::<usize>()
        };
        if matches.len() > 1 {
            matches.sort_by(|a, b| a.rule.cmp(&b.rule).then_with(|| age(a).cmp(&age(b))));
            matches.dedup_by(|a, b| a.rule == b.rule && a.variables == b.variables);
        }
        matches
    }

    /// Applies the rules that match at the node that egg numbers `id`.
    fn rewrite(&mut self, id: Id, chain: u32) {
        for of_one_rule in self.matches(id, None).chunk_by(|a, b| a.rule == b.rule) {
            for (earlier, found @ &Match { rule, .. }) in of_one_rule.iter().enumerate() {
                match self.admit(rule, earlier, chain) {
                    Ok(()) => self.timed(Account::Rule(rule), |this| this.apply(id, found, chain)),
                    Err(limit) => self.refuse(rule, id, limit),
                }
            }
        }
    }

    fn refuse(&mut self, rule: usize, node: Id, limit: Limit) {
        self.record(|journal, _| journal.refusals.push(Refusal { rule, node, limit }));
    }

    /// Asks the budgets for a match of `rule` that follows `earlier` others at its node.
    fn admit(&mut self, rule: usize, earlier: usize, chain: u32) -> Result<(), Limit> {
        if earlier >= self.budget.matches {
            return Err(Limit::Matches);
        }
        let is_growing = self.rules.is_growing[rule];
        // Growing rules stop at half the budget, which leaves the others room to tidy up.
        let limit = self.node_limit() / if is_growing { 2 } else { 1 };
        if self.size() >= limit {
            self.is_out_of_nodes = true;
            return Err(Limit::Nodes(limit));
        }
        // No op is defined by itself, so unfolding ends.
        if !is_growing || self.rules.matcher.rules[rule].is_definition {
            return Ok(());
        }
        let back_off = self.back_offs.entry(rule).or_default();
        if self.iteration < back_off.rests_until {
            return Err(Limit::BackOff);
        }
        if chain > 0 {
            return Err(Limit::Deferred);
        }
        back_off.applied += 1;
        if back_off.applied >> back_off.bans > MATCH_ALLOWANCE + self.source_ops {
            back_off.rests_until = self.iteration + 1 + (1 << back_off.bans);
            back_off.bans = (back_off.bans + 1).min(16);
        }
        Ok(())
    }

    fn apply(&mut self, root: Id, found: &Match, chain: u32) {
        let (rule, size) = (&self.rules.matcher.rules[found.rule], self.size());
        let result =
            self.instantiate(&rule.rhs, found, &mut |this, node| this.insert(node, chain + 1));
        // Two routes to one constant may round differently.
        let is_constant = |class: Id| self.egraph[class].data.constant.is_some();
        if rule.is_inexact && is_constant(root) && is_constant(result) {
            return;
        }
        if self.equate(root, result, size..self.size(), || Reason::Rule(found.clone())) {
            self.unions.push((found.rule, root));
        }
    }

    /// The class of one side of a rule. Each op in it that does not fold goes to `add`.
    fn instantiate(
        &mut self,
        side: &Expr,
        found: &Match,
        add: &mut impl FnMut(&mut Self, Node) -> Id,
    ) -> Id {
        let shapes = found.shapes_of(&self.rules.matcher.rules[found.rule], side);
        self.instantiate_part(side, shapes.as_ref(), found, add)
    }

    fn instantiate_part(
        &mut self,
        expr: &Expr,
        shapes: Option<&ShapeTree>,
        found: &Match,
        add: &mut impl FnMut(&mut Self, Node) -> Id,
    ) -> Id {
        let ty = Type::tile(shapes.map_or(&[], |it| it.shape), found.types[expr.ty]);
        // A constant that is wanted in another shape is made anew.
        if let Some(class) = variable_of(expr).map(|variable| found.variables[variable])
            && (shapes.is_none() || self.egraph[class].data.ty == ty)
        {
            return class;
        }
        if let Some(bits) = expr.constant(&found.types).or_else(|| self.fold(expr, found)) {
            return self.egraph.add(self.egraph.analysis.constant_node(ty, bits));
        }
        let head = self.rules.matcher.head(expr);
        let (op, detail) = head.expect("a literal fits, since the rule admits these types");
        let children = (0..)
            .zip(expr.args())
            .map(|(at, arg)| self.instantiate_part(arg, shapes.map(|it| &it.args[at]), found, add))
            .collect();
        add(self, Node { head: Head { op, detail, ty }, children })
    }

    /// The value of a part of a right side that has only constants, so that it adds no nodes.
    fn fold(&self, expr: &Expr, found: &Match) -> Option<u64> {
        let constant = |part: &Expr| {
            let data = &self.egraph[found.variables[variable_of(part)?]].data;
            data.constant.and(data.facts)
        };
        let exact = evaluate(expr, &found.types, &constant).and_then(|facts| facts.as_constant());
        if exact.is_some() || !self.rules.matcher.rules[found.rule].is_inexact {
            return exact;
        }
        // An inexact rule may take this machine's word for a function of the maths library.
        let (ExprKind::Apply(op, args), result) = (&expr.kind, found.types[expr.ty].scalar()?)
        else {
            return None;
        };
        let operand = |arg: &Expr| Some((self.fold(arg, found)?, found.types[arg.ty].scalar()?));
        let operands: Vec<_> = args.iter().map(operand).collect::<Option<_>>()?;
        let bits = op.as_pure()?.term.eval(&mut Concrete, &operands, result);
        (!result.is_nan(bits)).then_some(bits)
    }

    /// Runs the iterations that follow the sweep in which the source was added.
    pub fn saturate(&mut self, f: &Function, stats: &mut Stats) -> Result<Stop, Diagnostic> {
        // The first iteration is that sweep, so its unions are already there.
        let (mut is_saturated, mut before) = (self.greedy.is_some(), 0);
        while !self.egraph.analysis.is_contradicted
            && !is_saturated
            && self.iteration < self.budget.iterations
        {
            if self.iteration > 0 {
                self.rewrite_all();
            }
            let is_changed = self.run_native_rules() | (self.unions.len() > before);
            (self.iteration, before) = (self.iteration + 1, self.unions.len());
            self.record(|journal, egraph| journal.iterations.push(partition(egraph)));
            let is_resting = self.back_offs.values().any(|rule| rule.rests_until >= self.iteration);
            is_saturated = !is_changed && !is_resting;
        }
        if self.is_stale {
            self.egraph.rebuild();
        }
        let stop = match (self.is_out_of_nodes, is_saturated) {
            (true, _) => Stop::Nodes,
            (false, true) => Stop::Saturated,
            (false, false) => Stop::Iterations,
        };
        stats.add(format_args!("e-graphs {stop}"), 1);
        stats.add("e-nodes", self.size());
        if self.egraph.analysis.is_contradicted { Err(self.blame(f)) } else { Ok(stop) }
    }

    fn rewrite_all(&mut self) {
        self.egraph.rebuild();
        self.is_stale = false;
        self.back_offs.values_mut().for_each(|rule| rule.applied = 0);
        for id in (0..self.size()).map(Id::from) {
            self.move_to(self.home(id));
            self.rewrite(id, 0);
        }
    }

    fn run_native_rules(&mut self) -> bool {
        let mut is_changed = false;
        for (index, rule) in self.rules.native.iter().enumerate() {
            self.egraph.rebuild();
            let mut before = Vec::new();
            self.record(|_, egraph| before = partition(egraph));
            let room = self.node_limit().saturating_sub(self.size());
            self.timed(Account::Rewrite(index), |Self { egraph, .. }| {
                let matches = rule.search_with_limit(egraph, room);
                is_changed |= !rule.apply(egraph, &matches).is_empty();
            });
            self.record(|journal, egraph| journal.infer_unions(index, &before, egraph));
        }
        self.is_stale |= is_changed;
        is_changed
    }

    /// Names the rules that made unions in or under the classes whose facts contradict.
    fn blame(&self, f: &Function) -> Diagnostic {
        let contradicted = self.egraph.classes().filter(|class| class.data.is_contradicted);
        let mut pending: Vec<_> = contradicted.map(|class| class.id).collect();
        let mut involved = FxHashSet::default();
        while let Some(id) = pending.pop() {
            if involved.insert(self.egraph.find(id)) {
                pending.extend(self.egraph[id].iter().flat_map(|node| &node.children));
            }
        }
        let suspects = self
            .unions
            .iter()
            .rev()
            .filter(|(_, class)| involved.contains(&self.egraph.find(*class)));
        let suspects: indexmap::IndexSet<_> = suspects.map(|&(rule, _)| rule).collect();
        let rules = suspects.iter().map(|&rule| &self.rules.matcher.rules[rule]);
        let names = rules.clone().map(|rule| rule.name.clone());
        let names: Vec<_> =
            names.chain(self.rules.native.iter().map(|rule| rule.name.to_string())).collect();
        let message = format!(
            "rewriting made two different values equal here, so one of these rules is false: {}",
            names.join(", ")
        );
        let error = Diagnostic::new(f.loc(f.root()), message);
        rules.take(3).fold(error, |error, rule| {
            error.note(rule.loc, format!("`{}` is defined here", rule.name))
        })
    }
}
