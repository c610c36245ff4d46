//! One matcher for all rules.
//!
//! A left side compiles to a sequence of steps over *registers* that hold classes: descend into a
//! register's nodes of one op, whose children fill the next registers, or test a register. The
//! sequences of all rules form a trie, so work that rules share is done once. A commutative node is
//! tried both ways round, which spares rules their commuted copies.

use crate::analysis::are_disjoint;
use crate::callees::RuleCallees;
use crate::{ClassData, EGraph, Node};
use egg::{EClass, Id};
use ovir_facts::{Abstract, Facts};
use ovir_ir::{Meaning, Memory, Op, Scalar, Type};
use ovir_rules::{Call, Expr, ExprKind, Literal, Rule, ShapeTree, Shapes, TypeBound};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) struct Matcher {
    pub rules: Vec<Rule>,
    pub callees: RuleCallees,
    /// By the node at the root. Register 0 holds the root's class, and its children follow.
    roots: FxHashMap<Shape, State>,
}

/// What a pattern asks of one node. Only among calls does the op leave the rest open.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Shape {
    op: Op,
    detail: u64,
    arity: usize,
}

impl Shape {
    #[inline]
    fn of(node: &Node) -> Self {
        Self { op: node.head.op, detail: node.head.detail, arity: node.children.len() }
    }
}

/// A rule's left side, found in a graph.
#[derive(Clone)]
pub struct Match {
    pub rule: usize,
    /// The class of each of the rule's variables.
    pub variables: SmallVec<[Id; 4]>,
    /// Where it meets tiles, those of their elements.
    pub types: SmallVec<[Type; 3]>,
    /// `None` if it meets no tile.
    pub shapes: Option<Box<Shapes>>,
}

impl Match {
    /// The shapes of one side of its rule, if it meets a tile.
    #[inline]
    pub fn shapes_of(&self, rule: &Rule, side: &Expr) -> Option<ShapeTree> {
        self.shapes.as_ref()?.of(rule, side)
    }
}

type Register = usize;

#[derive(Default)]
struct State {
    /// The first rule that descends to it, so that a search for earlier ones need not.
    first_rule: Option<usize>,
    tests: Vec<(Test, State)>,
    descents: Vec<(Register, Vec<(Shape, State)>)>,
    accepts: Vec<Accept>,
}

#[derive(Clone, Copy, PartialEq)]
enum Test {
    Same(Register, Register),
    Constant(Register),
    Literal(Register, Literal),
}

/// The end of a left side: where its variables and types are.
struct Accept {
    rule: usize,
    variables: Vec<Register>,
    /// The rule's type for each register.
    types: Vec<usize>,
    /// Each constant like `(sub (bits ?x) 1)`, which has a value only once the types are known.
    computed: Vec<(Register, Expr)>,
    /// The detail of each call of the rule.
    callees: Vec<u64>,
    /// The detail of each call of the right side, and its [types](ovir_rules::Call::types).
    new_calls: Vec<(u64, Vec<usize>)>,
    is_about_lanes: bool,
}

fn entry<K: PartialEq, V: Default>(entries: &mut Vec<(K, V)>, key: K) -> &mut V {
    let index = entries.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
        entries.push((key, V::default()));
        entries.len() - 1
    });
    &mut entries[index].1
}

impl Matcher {
    pub fn new(rules: Vec<Rule>) -> Self {
        let matcher =
            Self { callees: RuleCallees::new(&rules), rules, roots: FxHashMap::default() };
        let mut roots = FxHashMap::<Shape, State>::default();
        for (index, rule) in matcher.rules.iter().enumerate() {
            if let Some(shape) = matcher.shape(&rule.lhs) {
                compile(&matcher, roots.entry(shape).or_default(), index);
            }
        }
        Self { roots, ..matcher }
    }

    /// The op and the detail of the node that `expr` stands for, if it is an op or a call.
    pub fn head(&self, expr: &Expr) -> Option<(Op, u64)> {
        match &expr.kind {
            ExprKind::Apply(op, _) => Some((op, 0)),
            ExprKind::Call(callee, _) => Some(self.callees.head(callee.name)),
            _ => None,
        }
    }

    fn shape(&self, expr: &Expr) -> Option<Shape> {
        self.head(expr).map(|(op, detail)| Shape { op, detail, arity: expr.args().len() })
    }

    /// Finds the matches at `node`, of class `class`, whose guards are established. Below the root
    /// it looks at no more than `breadth` nodes of a class. Only the first `count` rules are tried.
    pub fn search(
        &self,
        egraph: &EGraph,
        class: Id,
        node: &Node,
        breadth: usize,
        count: usize,
        matches: &mut Vec<Match>,
    ) {
        if let Some(state) = self.roots.get(&Shape::of(node)) {
            let mut registers = SmallVec::new();
            registers.push(&egraph[class]);
            let rules = &self.rules[..count];
            let descents_left = breadth.saturating_mul(DESCENTS_PER_BREADTH);
            Search { rules, egraph, breadth, descents_left, registers, matches }.enter(node, state);
        }
    }
}

fn compile(matcher: &Matcher, mut state: &mut State, index: usize) {
    let rule = &matcher.rules[index];
    let mut bound = vec![None; rule.variables.len()];
    let mut computed = Vec::new();
    let mut registers = vec![&rule.lhs];
    let (mut args, mut descended) = (rule.lhs.args(), 0);
    loop {
        // Tests come first, since they are cheaper than descents and prune them.
        for arg in args {
            let register = registers.len();
            registers.push(arg);
            let (first, second) = match arg.kind {
                ExprKind::Variable(variable) => match *bound[variable].get_or_insert(register) {
                    first if first != register => (Some(Test::Same(first, register)), None),
                    _ => (
                        rule.variables[variable].is_constant.then_some(Test::Constant(register)),
                        None,
                    ),
                },
                ExprKind::Literal(literal) => {
                    (Some(Test::Constant(register)), Some(Test::Literal(register, literal)))
                }
                ExprKind::Apply(..) | ExprKind::Call(..) if !arg.is_closed() => (None, None),
                _ => {
                    computed.push((register, arg.clone()));
                    (Some(Test::Constant(register)), None)
                }
            };
            for test in first.into_iter().chain(second) {
                state = entry(&mut state.tests, test);
            }
        }
        let mut rest = registers.iter().enumerate().skip(descended + 1);
        let next = rest.find_map(|(register, &expr)| {
            Some((register, matcher.shape(expr).filter(|_| !expr.is_closed())?, expr.args()))
        });
        let Some((register, shape, next_args)) = next else { break };
        state = entry(entry(&mut state.descents, register), shape);
        state.first_rule.get_or_insert(index);
        (args, descended) = (next_args, register);
    }
    let variables =
        bound.into_iter().map(|register| register.expect("the left binds all")).collect();
    let types = registers.iter().map(|expr| expr.ty).collect();
    let detail = |call: &Call<'_>| matcher.callees.head(call.callee.name).1;
    let callees = rule.calls().map(|call| detail(&call)).collect();
    let new_calls = rule.rhs.calls().iter().map(|c| (detail(c), c.types().collect())).collect();
    let is_about_lanes = rule.is_about_lanes();
    state.accepts.push(Accept {
        rule: index,
        variables,
        types,
        computed,
        callees,
        new_calls,
        is_about_lanes,
    });
}

/// A class that holds itself, as `x = 2 * x` does, would otherwise take the breadth to the power of
/// a pattern's depth.
const DESCENTS_PER_BREADTH: usize = 8;

struct Search<'a> {
    rules: &'a [Rule],
    egraph: &'a EGraph,
    breadth: usize,
    descents_left: usize,
    registers: SmallVec<[&'a EClass<Node, ClassData>; 12]>,
    matches: &'a mut Vec<Match>,
}

impl Search<'_> {
    fn enter(&mut self, node: &Node, state: &State) {
        let first = self.registers.len();
        for &child in &node.children {
            self.registers.push(&self.egraph[child]);
        }
        self.run(state);
        if node.head.op.is_commutative && self.registers[first].id != self.registers[first + 1].id {
            self.registers.swap(first, first + 1);
            self.run(state);
        }
        self.registers.truncate(first);
    }

    fn run(&mut self, state: &State) {
        for accept in &state.accepts {
            self.matches.extend(self.accept(accept));
        }
        for (test, next) in &state.tests {
            if self.passes(*test) {
                self.run(next);
            }
        }
        for (register, by_shape) in &state.descents {
            let class = self.registers[*register];
            // Whatever folded to a constant is in that constant's class, and is of no more use.
            if class.data.constant.is_none() {
                for node in class.nodes.iter().take(self.breadth) {
                    let shape = Shape::of(node);
                    if let Some((_, next)) = by_shape.iter().find(|(wanted, _)| *wanted == shape)
                        && next.first_rule < Some(self.rules.len())
                        && self.descents_left > 0
                    {
                        self.descents_left -= 1;
                        self.enter(node, next);
                    }
                }
            }
        }
    }

    #[inline]
    fn passes(&self, test: Test) -> bool {
        match test {
            Test::Same(a, b) => self.registers[a].id == self.registers[b].id,
            Test::Constant(register) => self.registers[register].data.constant.is_some(),
            Test::Literal(register, literal) => {
                self.holds(register, literal.bits(self.registers[register].data.ty.element()))
            }
        }
    }

    fn holds(&self, register: Register, bits: Option<u64>) -> bool {
        let data = &self.registers[register].data;
        let scalar = data.ty.element().scalar();
        matches!((scalar, data.constant, bits), (Some(scalar), Some(a), Some(b)) if scalar.same(a, b))
    }

    /// What the calls of a right side make of the rule's types, if the rule may be used here.
    fn call_types(&self, accept: &Accept) -> Option<Vec<(usize, Type)>> {
        let callees = &self.egraph.analysis.callees;
        let mut found = Vec::new();
        for (detail, types) in &accept.new_calls {
            let signature = callees.get(*detail).signature;
            let (params, result) =
                signature.filter(|(params, _)| params.len() + 1 == types.len())?;
            found.extend(types.iter().copied().zip(params.iter().copied().chain([result])));
        }
        accept.callees.iter().all(|&detail| callees.get(detail).obeys_rules).then_some(found)
    }

    fn accept(&self, accept: &Accept) -> Option<Match> {
        let rule = self.rules.get(accept.rule)?;
        let fixed =
            |bound: &TypeBound| if let TypeBound::Fixed(ty) = bound { *ty } else { Type::I1 };
        let mut types: SmallVec<[Type; 3]> = rule.types.iter().map(fixed).collect();
        let of_calls =
            if accept.callees.is_empty() { Vec::new() } else { self.call_types(accept)? };
        let found = || {
            let matched = accept.types.iter().zip(&self.registers);
            matched
                .map(|(&ty, class)| (ty, class.data.ty.element()))
                .chain(of_calls.iter().copied())
        };
        found().for_each(|(ty, found)| types[ty] = found);
        if !found().all(|(ty, found)| types[ty] == found) {
            return None;
        }
        let known = knowledge(self.egraph, |variable| self.registers[accept.variables[variable]]);
        let value = |expr| evaluate(expr, &types, &known)?.as_constant();
        let is_match = rule.admits(&types)
            && accept.computed.iter().all(|(at, expr)| self.holds(*at, value(expr)))
            && rule.guard.as_ref().is_none_or(|guard| value(guard) == Some(1));
        if !is_match {
            return None;
        }
        let variables = accept.variables.iter().map(|&at| self.registers[at].id).collect();
        let meets_tile =
            accept.is_about_lanes || self.registers.iter().any(|class| class.data.ty.is_tile());
        let shapes = if meets_tile { Some(self.shapes(accept, rule)?) } else { None };
        Some(Match { rule: accept.rule, variables, types, shapes })
    }

    /// What the match says of shapes, if the right side fits them.
    #[cold]
    fn shapes(&self, accept: &Accept, rule: &Rule) -> Option<Box<Shapes>> {
        let matched: Vec<_> = self.registers.iter().map(|class| class.data.ty.shape()).collect();
        let shapes =
            Shapes::new(&matched, accept.variables.iter().map(|&at| matched[at]).collect());
        shapes.of(rule, &rule.rhs).map(|_| Box::new(shapes))
    }
}

/// What the analyses know of a variable, or of whether two are disjoint.
pub(crate) fn knowledge<'a>(
    egraph: &'a EGraph,
    class: impl Fn(usize) -> &'a EClass<Node, ClassData>,
) -> impl Fn(&Expr) -> Option<Facts> {
    move |expr| match &expr.kind {
        ExprKind::Apply(op, args) if matches!(op.meaning, Meaning::Memory(Memory::Disjoint)) => {
            let (a, b) = (class(variable_of(&args[0])?), class(variable_of(&args[1])?));
            Some(match are_disjoint(egraph, a.id, b.id) {
                true => Facts::constant(Scalar::BOOL, 1),
                false if a.id == b.id => Facts::constant(Scalar::BOOL, 0),
                false => Facts::unknown(Scalar::BOOL),
            })
        }
        _ => class(variable_of(expr)?).data.facts,
    }
}

/// What is known of `expr`, if it is a number. `known` answers for what is no pure op or literal.
pub(crate) fn evaluate(
    expr: &Expr,
    types: &[Type],
    known: &impl Fn(&Expr) -> Option<Facts>,
) -> Option<Facts> {
    let scalar = types[expr.ty].scalar()?;
    match &expr.kind {
        ExprKind::Literal(_) | ExprKind::Bits(_) => {
            Some(Facts::constant(scalar, expr.constant(types)?))
        }
        ExprKind::Apply(op, args) if op.as_pure().is_some() => {
            let mut operands = SmallVec::<[_; 3]>::new();
            for arg in args {
                operands.push((evaluate(arg, types, known)?, types[arg.ty].scalar()?));
            }
            Some(op.as_pure()?.term.eval(&mut Abstract, &operands, scalar))
        }
        _ => known(expr),
    }
}

pub(crate) fn variable_of(expr: &Expr) -> Option<usize> {
    if let ExprKind::Variable(index) = expr.kind { Some(index) } else { None }
}
