//! Turns a rule about the lanes of tiles into rules about numbers.
//!
//! The left side is given each assignment of shapes whose sizes are 1, 2 or 4, and the right side
//! gets those that the matcher would give it. Each lane of the result is then a claim about some
//! lanes of the variables, spelt out from the ops' meanings. Most of those claims are one and the
//! same but for the names of their variables, so a rule comes to a few.

use crate::{Counterexample, Failure, Verdict};
use indexmap::{IndexMap, IndexSet};
use ovir_ir::{Lane, Op, TypeClass};
use ovir_rules::{Expr, ExprKind, Rule, Shape, ShapeTree, Shapes, TypeBound, Variable};

#[rustfmt::skip]
const SHAPES: [Shape; 13] = [
    &[], &[2, 2], &[2, 1], &[1, 2], &[2], &[1], &[1, 1], &[4], &[2, 4], &[4, 2], &[4, 1], &[1, 4], &[4, 4],
];

/// The most assignments of shapes that are kept for any part of a left side.
const ASSIGNMENT_LIMIT: usize = 1 << 10;

/// What a rule says of one lane.
pub struct LaneClaim {
    pub rule: Rule,
    /// Which lane that is, and with which shapes.
    pub setting: String,
}

/// The distinct claims of `rule`, and whether they stand for all the assignments of shapes.
pub fn claims(rule: &Rule) -> (Vec<LaneClaim>, bool) {
    let mut search = Search { is_complete: true };
    let mut claims = IndexMap::new();
    for root in SHAPES {
        for (left, variables) in search.assign(&rule.lhs, root, vec![None; rule.variables.len()]) {
            let mut matched = Vec::new();
            flatten(&left, &mut matched);
            let variables: Vec<_> = variables.into_iter().flatten().collect();
            let Some(right) = Shapes::new(&matched, variables.clone()).of(rule, &rule.rhs) else {
                continue;
            };
            for (types, lane) in kinds(rule).iter().flat_map(|it| lanes(root).map(move |n| (it, n)))
            {
                let mut speller = Speller { rule, types, read: IndexSet::new() };
                let claim = speller.claim([&left, &right], lane, &variables);
                let key = format!("{:?}", (&claim.lhs, &claim.rhs, &claim.guard, types));
                let setting = || setting(rule, &variables, root, lane);
                claims.entry(key).or_insert_with(|| LaneClaim { rule: claim, setting: setting() });
            }
        }
    }
    (claims.into_values().collect(), search.is_complete)
}

pub fn test(rule: &Rule) -> Result<(), Failure> {
    let mut claims = claims(rule).0.into_iter().enumerate();
    claims.try_for_each(|(index, claim)| match crate::test(&claim.rule) {
        Err(Failure::Refuted(example)) => Err(of_claim(example, index).into()),
        outcome => outcome,
    })
}

/// The worst of the verdicts that `prove` gives on the claims of `rule`.
pub fn prove(rule: &Rule, prove: impl Fn(&Rule) -> Verdict) -> Verdict {
    let (claims, is_complete) = claims(rule);
    let mut instances = IndexMap::<_, crate::Instance>::new();
    for (index, claim) in claims.iter().enumerate() {
        let verdict = prove(&claim.rule);
        if let Verdict::Refuted(example) = verdict {
            return Verdict::Refuted(of_claim(example, index));
        }
        for instance in verdict.instances() {
            let worst = instances.entry(instance.types.clone()).or_insert_with(|| instance.clone());
            worst.proof = worst.proof.clone().and_then(|it| Ok(it.max(instance.proof.clone()?)));
        }
    }
    match Vec::from_iter(instances.into_values()) {
        none if none.is_empty() => Verdict::Untested("no shapes and types fit both sides".into()),
        _ if !is_complete => Verdict::only_tested(rule, "it has too many assignments of shapes"),
        all if all.iter().all(|instance| instance.proof.is_ok()) => Verdict::Proved(all),
        all => Verdict::Tested(all),
    }
}

fn of_claim(example: Counterexample, index: usize) -> Counterexample {
    Counterexample { lane_claim: Some(index), ..example }
}

fn lanes(shape: Shape) -> std::ops::Range<i64> {
    0..shape.iter().product()
}

fn flatten(tree: &ShapeTree, shapes: &mut Vec<Shape>) {
    shapes.push(tree.shape);
    tree.args.iter().for_each(|arg| flatten(arg, shapes));
}

/// The rule's types, once for each way to say of its products whether they are of floats.
fn kinds(rule: &Rule) -> Vec<Vec<TypeBound>> {
    let mut all = vec![rule.types.clone()];
    for part in rule.parts() {
        part.walk(&mut |expr| {
            if let Some(Lane::Dot { .. }) = expr.across_lanes().map(|it| it.lane) {
                let narrowed = |(types, class): (&Vec<TypeBound>, TypeClass)| {
                    let mut types = types.clone();
                    types[expr.ty] = types[expr.ty].and(TypeBound::Class(class))?;
                    Some(types)
                };
                let cases =
                    all.iter().flat_map(|it| [(it, TypeClass::INT), (it, TypeClass::FLOAT)]);
                all = cases.filter_map(narrowed).collect();
            }
        });
    }
    all
}

/// `[1, 0]`, or nothing for a scalar.
fn subscript(shape: Shape, lane: i64) -> String {
    match *shape {
        [] => String::new(),
        [_, columns] => format!("[{}, {}]", lane / columns, lane % columns),
        _ => format!("[{lane}]"),
    }
}

fn setting(rule: &Rule, variables: &[Shape], root: Shape, lane: i64) -> String {
    let sizes = |shape: Shape| Vec::from_iter(shape.iter().map(i64::to_string)).join("x");
    let mut text = format!("in lane {} of {}", subscript(root, lane), sizes(root));
    for (variable, shape) in rule.variables.iter().zip(variables) {
        if !variable.is_constant && !shape.is_empty() {
            text += &format!(", {} being {}", variable.name, sizes(shape));
        }
    }
    text
}

/// The shape of each variable that has been met.
type Bindings = Vec<Option<Shape>>;

struct Search {
    is_complete: bool,
}

impl Search {
    /// Each way for part of a left side to have `shape`.
    fn assign(
        &mut self,
        expr: &Expr,
        shape: Shape,
        mut bound: Bindings,
    ) -> Vec<(ShapeTree, Bindings)> {
        if let ExprKind::Variable(index) = expr.kind
            && *bound[index].get_or_insert(shape) != shape
        {
            return Vec::new();
        }
        let mut all = Vec::new();
        for shapes in expr.operand_shapes(shape, &SHAPES) {
            let mut ways = vec![(ShapeTree { shape, args: Vec::new() }, bound.clone())];
            for (arg, shape) in expr.args().iter().zip(shapes) {
                for (tree, bound) in std::mem::take(&mut ways) {
                    ways.extend(self.assign(arg, shape, bound).into_iter().map(|(arg, bound)| {
                        (ShapeTree { args: [&tree.args[..], &[arg]].concat(), ..tree }, bound)
                    }));
                    if self.is_full(&ways) {
                        break;
                    }
                }
            }
            all.extend(ways);
            if self.is_full(&all) {
                break;
            }
        }
        all
    }

    fn is_full<T>(&mut self, ways: &[T]) -> bool {
        self.is_complete &= ways.len() < ASSIGNMENT_LIMIT;
        ways.len() >= ASSIGNMENT_LIMIT
    }
}

struct Speller<'a> {
    rule: &'a Rule,
    types: &'a [TypeBound],
    /// The variables of the claim: each is one of the rule's, and a lane of it.
    read: IndexSet<(usize, i64)>,
}

impl Speller<'_> {
    fn claim(&mut self, [left, right]: [&ShapeTree; 2], lane: i64, shapes: &[Shape]) -> Rule {
        let rule = self.rule;
        let (lhs, rhs) = (self.lane(&rule.lhs, left, lane), self.lane(&rule.rhs, right, lane));
        let guard = rule.guard.as_ref().map(|guard| self.first_lanes(guard));
        let variable = |&(index, lane): &(usize, i64)| match &rule.variables[index] {
            constant if constant.is_constant => constant.clone(),
            tile => Variable { name: tile.name.clone() + &subscript(shapes[index], lane), ..*tile },
        };
        let variables = self.read.iter().map(variable).collect();
        Rule { lhs, rhs, guard, variables, types: self.types.into(), ..rule.clone() }
    }

    fn variable(&mut self, index: usize, lane: i64) -> Expr {
        let Variable { is_constant, ty, .. } = self.rule.variables[index];
        let key = (index, if is_constant { 0 } else { lane });
        Expr { kind: ExprKind::Variable(self.read.insert_full(key).0), ty }
    }

    /// A guard holds of all lanes. The claim assumes it of the first that it reads of each variable.
    fn first_lanes(&mut self, expr: &Expr) -> Expr {
        match expr.kind {
            ExprKind::Variable(index) => {
                let first = self.read.iter().find(|&&(of, _)| of == index);
                self.variable(index, first.map_or(0, |&(_, lane)| lane))
            }
            ExprKind::Apply(op, ref args) => {
                apply(op, args.iter().map(|arg| self.first_lanes(arg)).collect(), expr.ty)
            }
            _ => expr.clone(),
        }
    }

    fn lane(&mut self, expr: &Expr, tree: &ShapeTree, lane: i64) -> Expr {
        let (op, args) = match expr.kind {
            ExprKind::Variable(index) => return self.variable(index, lane),
            ExprKind::Apply(op, ref args) => (op, args),
            _ => return expr.clone(),
        };
        let is_float = self.types[expr.ty].and(TypeBound::Class(TypeClass::FLOAT)).is_some();
        let mut operand = |at: usize, lane| self.lane(&args[at], &tree.args[at], lane);
        let columns = tree.shape.get(1).copied().unwrap_or(1);
        let (row, column) = (lane / columns, lane % columns);
        match expr.across_lanes().map(|it| it.lane) {
            None => apply(op, (0..args.len()).map(|at| operand(at, lane)).collect(), expr.ty),
            Some(Lane::Moved(strides)) => {
                let [down, across] = strides(tree.args[0].shape, tree.shape);
                operand(0, row * down + column * across)
            }
            Some(Lane::Dot { widen, multiply, add }) => {
                let [widen, multiply, add] =
                    [widen, multiply, add].map(|it| if is_float { it.float } else { it.integer });
                let depth = tree.args[0].shape[1];
                (0..depth).fold(operand(2, lane), |sum, step| {
                    let factors =
                        [operand(0, row * depth + step), operand(1, step * columns + column)];
                    let factors = factors.map(|factor| apply(widen, vec![factor], expr.ty));
                    apply(add, vec![sum, apply(multiply, factors.into(), expr.ty)], expr.ty)
                })
            }
            Some(Lane::Number | Lane::Reduced(_)) => unreachable!("no rule holds `{}`", op.name),
        }
    }
}

fn apply(op: Op, args: Vec<Expr>, ty: usize) -> Expr {
    Expr { kind: ExprKind::Apply(op, args), ty }
}
