//! How near a rule comes to matching at one node.
//!
//! The engine's matcher gives up at the first difference, and for all rules at once. This one tries
//! a single rule on the finished graph, goes on past each difference, and keeps the attempt that has
//! the fewest. It then asks the engine's own analyses about the types and the guard.

use crate::graph::Graph;
use egg::Id;
use ovir_facts::{Abstract, Facts};
use ovir_ir::{Scalar, Type};
use ovir_rules::{Expr, ExprKind, Rule, Shapes, TypeBound};
use ovir_saturate::Node;
use std::cmp::Reverse;

/// How many parts of a pattern may be tried at one node, and how many nodes of one class looked at.
const FUEL: usize = 512;
const BREADTH: usize = 256;

#[derive(Clone, Copy)]
pub(crate) enum Miss<'r> {
    /// The class has no node that this part could be.
    Shape(&'r Expr, Id),
    /// A variable's first class, and another.
    Unequal(&'r Expr, Id, Id),
    /// The part has this type, and the rule asks for another.
    Type(&'r Expr, Type, TypeBound),
    /// A literal that does not fit this type.
    Literal(&'r Expr, Type),
    /// An index into the rule's relations.
    Relation(usize),
    /// The right side cannot have the shape of the left, with the variables' tiles as they are.
    Tiles,
    /// A part of the guard, and whether it is known to be false.
    Guard(&'r Expr, bool),
}

#[derive(Clone)]
pub(crate) struct Attempt<'r> {
    pub variables: Vec<Option<Id>>,
    pub types: Vec<Option<Type>>,
    /// The first thing that is wrong.
    pub miss: Option<Miss<'r>>,
    /// A class that it looked into although that is constant, which the engine never does.
    pub folded: Option<Id>,
    differences: usize,
    agreements: usize,
    /// Each part that matched, with its class.
    parts: Vec<(&'r Expr, Id)>,
}

/// The nearer, the greater.
pub(crate) type Nearness = (Reverse<usize>, u8, usize);

impl<'r> Attempt<'r> {
    pub fn nearness(&self) -> Nearness {
        let stage = match self.miss {
            Some(Miss::Shape(..) | Miss::Unequal(..)) => 0,
            Some(Miss::Type(..) | Miss::Literal(..) | Miss::Relation(_) | Miss::Tiles) => 1,
            Some(Miss::Guard(_, true)) => 2,
            Some(Miss::Guard(_, false)) => 3,
            None => 4 + u8::from(self.folded.is_none()),
        };
        (Reverse(self.differences), stage, self.agreements)
    }

    pub fn has_shape(&self) -> bool {
        self.differences == 0
    }

    fn differ(&mut self, miss: Miss<'r>) {
        self.miss.get_or_insert(miss);
        self.differences += 1;
    }
}

/// The best attempt at `rule` on an op of its root's kind that has these operands and this class.
pub(crate) fn probe<'r>(graph: &Graph<'_>, rule: &'r Rule, node: &Node, class: Id) -> Attempt<'r> {
    let start = Attempt {
        variables: vec![None; rule.variables.len()],
        types: vec![None; rule.types.len()],
        miss: None,
        folded: None,
        differences: 0,
        agreements: 0,
        parts: Vec::new(),
    };
    let mut probe = Probe { graph, rule, fuel: FUEL, best: None };
    probe.enter(&rule.lhs, node, class, &[], &start);
    probe.best.expect("the first attempt always runs to its end")
}

/// Whether `node` is of the kind that `expr` asks for.
pub(crate) fn fits(graph: &Graph<'_>, expr: &Expr, node: &Node) -> bool {
    graph.run.head(expr) == Some((node.head.op, node.head.detail))
        && node.children.len() == expr.args().len()
}

struct Probe<'p, 'a, 'r> {
    graph: &'p Graph<'a>,
    rule: &'r Rule,
    fuel: usize,
    best: Option<Attempt<'r>>,
}

/// The parts that are still to match, the next one last.
type Agenda<'r> = [(&'r Expr, Id)];

impl<'r> Probe<'_, '_, 'r> {
    fn is_spent(&self) -> bool {
        self.fuel == 0 && self.best.is_some()
    }

    fn enter(
        &mut self,
        expr: &'r Expr,
        node: &Node,
        class: Id,
        rest: &Agenda<'r>,
        so_far: &Attempt<'r>,
    ) {
        let mut children = node.children.clone();
        for _ in 0..1 + usize::from(node.head.op.is_commutative) {
            let mut attempt = so_far.clone();
            attempt.agreements += 1;
            attempt.parts.push((expr, class));
            attempt.folded = attempt.folded.or(self.graph.data(class).constant.map(|_| class));
            let args = expr.args().iter().zip(children.iter().copied()).rev();
            self.run(rest.iter().copied().chain(args).collect(), attempt);
            children.reverse();
        }
    }

    fn run(&mut self, mut agenda: Vec<(&'r Expr, Id)>, mut attempt: Attempt<'r>) {
        let graph = self.graph;
        while let Some((expr, class)) = agenda.pop() {
            if self.is_spent() {
                return;
            }
            self.fuel = self.fuel.saturating_sub(1);
            let is_constant = graph.data(class).constant.is_some();
            match expr.kind {
                ExprKind::Variable(index) => match *attempt.variables[index].get_or_insert(class) {
                    first if first != class => attempt.differ(Miss::Unequal(expr, first, class)),
                    _ if self.rule.variables[index].is_constant && !is_constant => {
                        attempt.differ(Miss::Shape(expr, class));
                    }
                    _ => attempt.agreements += 1,
                },
                _ if expr.is_closed() && is_constant => attempt.agreements += 1,
                _ if expr.is_closed() => attempt.differ(Miss::Shape(expr, class)),
                _ => {
                    let nodes = graph.members(class).forms.iter().map(|&form| graph.node(form));
                    let mut nodes =
                        nodes.take(BREADTH).filter(|it| fits(graph, expr, it)).peekable();
                    if nodes.peek().is_some() {
                        return nodes
                            .for_each(|node| self.enter(expr, node, class, &agenda, &attempt));
                    }
                    attempt.differ(Miss::Shape(expr, class));
                }
            }
            attempt.parts.push((expr, class));
        }
        self.finish(&mut attempt);
        if self.best.as_ref().is_none_or(|best| attempt.nearness() > best.nearness()) {
            self.best = Some(attempt);
        }
    }

    /// Checks what needs the types: the values of constants, the types themselves, and the guard.
    fn finish(&self, attempt: &mut Attempt<'r>) {
        let (graph, rule) = (self.graph, self.rule);
        let parts = std::mem::take(&mut attempt.parts);
        let mut misfit = None;
        for &(expr, class) in &parts {
            let ty = graph.data(class).ty.element();
            let first = *attempt.types[expr.ty].get_or_insert(ty);
            let bounds = [rule.types[expr.ty], TypeBound::Fixed(first)];
            let unmet = bounds.into_iter().find(|bound| !bound.admits(ty));
            misfit = misfit.or(unmet.map(|bound| Miss::Type(expr, ty, bound)));
        }
        for (ty, bound) in attempt.types.iter_mut().zip(&rule.types) {
            if let TypeBound::Fixed(fixed) = *bound {
                ty.get_or_insert(fixed);
            }
        }
        let types: Vec<_> = attempt.types.iter().map(|ty| ty.unwrap_or(Type::I64)).collect();
        for &(expr, class) in parts.iter().filter(|(expr, _)| expr.is_closed()) {
            let wanted = graph.run.evaluate(expr, &types, &[]).and_then(|it| it.as_constant());
            let (data, scalar) = (graph.data(class), types[expr.ty].scalar());
            if let (Some(wanted), Some(bits), Some(scalar)) = (wanted, data.constant, scalar)
                && !scalar.same(wanted, bits)
            {
                attempt.differ(Miss::Shape(expr, class));
            }
        }
        attempt.miss = attempt.miss.or(misfit).or_else(|| unadmitted(rule, &types)).or_else(|| {
            let variables: Vec<_> = attempt.variables.iter().copied().collect::<Option<_>>()?;
            let shape = |class| graph.data(class).ty.shape();
            let matched: Vec<_> = parts.iter().map(|&(_, class)| shape(class)).collect();
            let shapes = Shapes::new(&matched, variables.iter().copied().map(shape).collect());
            match shapes.of(rule, &rule.rhs) {
                Some(_) => self.unestablished(rule.guard.as_ref()?, &types, &variables),
                None => Some(Miss::Tiles),
            }
        });
    }

    /// The first conjunct of `guard` that is not known to hold.
    fn unestablished(&self, guard: &'r Expr, types: &[Type], variables: &[Id]) -> Option<Miss<'r>> {
        let value =
            self.graph.run.evaluate(guard, types, variables).and_then(|it| it.as_constant());
        if value == Some(1) {
            return None;
        }
        let mut conjuncts = guard.args().iter().filter(|_| is_conjunction(guard, types));
        let within = conjuncts.find_map(|part| self.unestablished(part, types, variables));
        within.or(Some(Miss::Guard(guard, value == Some(0))))
    }
}

fn unadmitted<'r>(rule: &'r Rule, types: &[Type]) -> Option<Miss<'r>> {
    let broken = rule.relations.iter().position(|&(how, t, u)| !how.holds(types[t], types[u]));
    let mut miss = broken.map(Miss::Relation);
    for part in rule.parts() {
        part.walk(&mut |expr| {
            let is_literal = matches!(expr.kind, ExprKind::Literal(_) | ExprKind::Bits(_));
            if is_literal && expr.constant(types).is_none() {
                miss.get_or_insert(Miss::Literal(expr, types[expr.ty]));
            }
        });
    }
    miss
}

/// Whether `expr` holds just where both of its operands do, by its op's truth table.
fn is_conjunction(expr: &Expr, types: &[Type]) -> bool {
    let ExprKind::Apply(op, args) = &expr.kind else { return false };
    let truth = |bit| (Facts::constant(Scalar::BOOL, bit), Scalar::BOOL);
    matches!(&args[..], [a, b] if types[a.ty] == Type::I1 && types[b.ty] == Type::I1)
        && op.as_pure().is_some_and(|pure| {
            [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter().all(|(a, b)| {
                let value = pure.term.eval(&mut Abstract, &[truth(a), truth(b)], Scalar::BOOL);
                value.as_constant() == Some(a & b)
            })
        })
}
