//! The left sides of rules, with values that satisfy their guards or that just miss.
//!
//! A rule fires only where the analyses establish its guard. So each variable is drawn as a recipe
//! whose facts are known, the guard is evaluated on those facts, and the draw is repeated until it
//! holds. Now and then one constant is then moved by one, or set to another's value.
//!
//! A pointer variable is a cell of a handle. A term may move it anywhere, so how far is worked out
//! beside it, and the pointer is brought back before it is read.

use super::Builder;
use super::pure::TRIES;
use crate::Profile;
use crate::choices::Choices;
use ovir_facts::{Abstract, Facts};
use ovir_ir::{Domain, Meaning, Memory, Op, Prim, Relation, Type, TypeClass, Value};
use ovir_mem::ops::LEA;
use ovir_rules::{Expr, ExprKind, Rule, TypeBound, Variable};

/// How many draws may miss a guard.
const GUARD_TRIES: usize = 32;
/// How many draws of types may miss the rule that a program dwells on.
const SUBJECT_TRIES: usize = 256;

/// The rule that a program dwells on, and types that suit it.
pub(super) struct Subject<'a> {
    pub rule: &'a Rule,
    pub types: Vec<Type>,
}

impl<'a> Subject<'a> {
    pub fn new(rule: &'a Rule, rng: &mut Choices, profile: Profile) -> Option<Self> {
        let scalars = profile.scalars();
        let types = (0..SUBJECT_TRIES).find_map(|_| rule_types(rule, rng, profile, &scalars))?;
        Some(Self { rule, types })
    }
}

/// One draw of the rule's types, from `scalars`, pointers to one of them, and states of memory.
fn rule_types(
    rule: &Rule,
    rng: &mut Choices,
    profile: Profile,
    scalars: &[Type],
) -> Option<Vec<Type>> {
    let cell = rng.pick(scalars);
    let choose = |bound: &TypeBound| {
        let admitted: Vec<_> = scalars.iter().filter(|&&ty| bound.admits(ty)).collect();
        let others =
            || [Type::pointer(cell), Type::TOKEN].into_iter().filter(|_| profile.has_pointers());
        match admitted.is_empty() {
            true => others().find(|&ty| bound.admits(ty)),
            false => Some(*rng.pick(&admitted)),
        }
    };
    let mut types: Vec<_> = rule.types.iter().map(choose).collect::<Option<_>>()?;
    for &(relation, pointer, pointee) in &rule.relations {
        if relation == Relation::Cell && types[pointee].scalar().is_some() {
            types[pointer] = Type::pointer(types[pointee]);
        }
    }
    let mut is_admitted = rule.admits(&types) && rule.calls().next().is_none();
    rule.lhs.walk(&mut |expr| {
        if let ExprKind::Apply(op, args) = &expr.kind {
            let operands: Vec<_> = args.iter().map(|arg| types[arg.ty]).collect();
            is_admitted &= match op.meaning {
                // Only a variable is sure to be within bounds.
                Meaning::Memory(Memory::Load | Memory::Store) => {
                    matches!(args[1].kind, ExprKind::Variable(_))
                }
                Meaning::Memory(_) => true,
                _ if types[expr.ty].scalar().is_none() => op.body().is_none(),
                _ => is_admitted && profile.admits(op, &operands, types[expr.ty]),
            };
        }
    });
    is_admitted.then_some(types)
}

/// The value of a term. For a pointer, `cell` is how far it lies from the start of its handle.
#[derive(Clone, Copy)]
struct Planted {
    value: Value,
    cell: Option<Value>,
}

impl From<Value> for Planted {
    fn from(value: Value) -> Self {
        Self { value, cell: None }
    }
}

/// What stands for one variable of a rule.
#[derive(Clone, Copy)]
enum Recipe {
    Any,
    Constant(u64),
    /// A primitive of any value and a constant, which fixes some of its bits.
    Narrowed(Prim, u64),
}

impl Recipe {
    fn facts(self, ty: Type) -> Option<Facts> {
        let scalar = ty.scalar()?;
        let (any, constant) = (Facts::unknown(scalar), |bits| Facts::constant(scalar, bits));
        Some(match self {
            Self::Any => any,
            Self::Constant(bits) => constant(bits),
            Self::Narrowed(prim, bits) => {
                Abstract.apply(prim, scalar, scalar, &[any, constant(bits)])
            }
        })
    }
}

/// What is known of part of a guard.
fn facts(expr: &Expr, types: &[Type], recipes: &[Recipe]) -> Option<Facts> {
    let ty = types[expr.ty];
    match &expr.kind {
        ExprKind::Variable(variable) => recipes[*variable].facts(ty),
        ExprKind::Apply(op, args) => {
            let typed = |arg: &Expr| facts(arg, types, recipes).zip(types[arg.ty].scalar());
            let args: Vec<_> = args.iter().map(typed).collect::<Option<_>>()?;
            Some(op.as_pure()?.term.eval(&mut Abstract, &args, ty.scalar()?))
        }
        _ => Recipe::Constant(expr.constant(types)?).facts(ty),
    }
}

impl Builder<'_> {
    /// Writes the left side of some rule.
    pub(super) fn rule_shape(&mut self) {
        let rules = &self.generator.rules;
        for _ in 0..TRIES.min(rules.len()) {
            if let Some(subject) = self.subject.filter(|_| !self.one_in(4)) {
                let others =
                    rule_types(subject.rule, self.rng, self.generator.profile, self.palette);
                if self.plant(subject.rule, others.as_ref().unwrap_or(&subject.types)) {
                    return;
                }
            }
            let rule = &rules[self.rng.u32(..rules.len() as u32) as usize];
            let draw = |_| rule_types(rule, self.rng, self.generator.profile, self.palette);
            if (0..TRIES).find_map(draw).is_some_and(|types| self.plant(rule, &types)) {
                return;
            }
        }
    }

    /// Says whether this function may hold the rule's left side.
    pub(super) fn plant(&mut self, rule: &Rule, types: &[Type]) -> bool {
        if self.is_quiet && types.iter().any(|ty| ty.scalar().is_none()) {
            return false;
        }
        let recipes = self.recipes(rule, types).into_iter().zip(&rule.variables);
        let variables: Vec<_> =
            recipes.map(|(recipe, variable)| self.follow(recipe, types[variable.ty])).collect();
        let value = match self.instantiate(&rule.lhs, types, &variables) {
            None => return true,
            Some(Planted { value, cell: None }) => value,
            Some(Planted { value, cell: Some(cell) }) => {
                let wanted = self.small(Type::I64);
                let back = self.primitive(Prim::Sub, &[wanted, cell]);
                let pointer = self.add_value(&LEA, &[value, back], self.f.ty(value));
                self.load(&[pointer])
            }
        };
        // A shape that nothing uses is gone before any rule sees it.
        if self.subject.is_some() {
            self.observe(value)
        } else {
            self.perhaps_observe(value)
        }
        true
    }

    fn recipes(&mut self, rule: &Rule, types: &[Type]) -> Vec<Recipe> {
        let mut recipes = Vec::new();
        for _ in 0..GUARD_TRIES {
            let draw = |it: &Variable| self.recipe(it, types[it.ty], rule.guard.is_some());
            recipes = rule.variables.iter().map(draw).collect();
            let Some(guard) = &rule.guard else { return recipes };
            if facts(guard, types, &recipes).is_none_or(|holds| holds.as_constant() == Some(1)) {
                break;
            }
        }
        if !recipes.is_empty() && self.one_in(4) {
            let [at, other] = [(); 2].map(|()| self.rng.u32(..recipes.len() as u32) as usize);
            if let (Recipe::Constant(_), Recipe::Constant(bits)) = (recipes[at], recipes[other])
                && at != other
                && rule.variables[at].ty == rule.variables[other].ty
            {
                recipes[at] = Recipe::Constant(bits);
            } else if let Recipe::Constant(bits) | Recipe::Narrowed(_, bits) = &mut recipes[at]
                && TypeClass::INT.admits(types[rule.variables[at].ty])
            {
                *bits = bits.wrapping_add(self.rng.pick(&[1, u64::MAX]));
            }
        }
        recipes
    }

    fn recipe(&mut self, variable: &Variable, ty: Type, is_guarded: bool) -> Recipe {
        // Bril has no bitwise ops on numbers.
        let has_bits = TypeClass::INT.admits(ty) && self.profile() != Profile::Bril;
        if variable.is_constant && ty.scalar().is_some() {
            Recipe::Constant(self.rng.constant(ty))
        } else if is_guarded && has_bits && !self.one_in(3) {
            let prim = self.rng.pick(&[Prim::And, Prim::And, Prim::Or]);
            Recipe::Narrowed(prim, self.rng.constant(ty))
        } else {
            Recipe::Any
        }
    }

    /// A state of memory has no value: it is whatever memory holds here.
    fn follow(&mut self, recipe: Recipe, ty: Type) -> Option<Planted> {
        Some(match recipe {
            _ if ty == Type::TOKEN => return None,
            _ if ty.scalar().is_none() => {
                let (handle, cell) = (self.value(ty), self.small(Type::I64));
                Planted { value: self.add_value(&LEA, &[handle, cell], ty), cell: Some(cell) }
            }
            Recipe::Any => self.value(ty).into(),
            Recipe::Constant(bits) => self.constant(ty, bits).into(),
            Recipe::Narrowed(prim, bits) => {
                let any = self.value(ty);
                self.with_constant(prim, any, bits).into()
            }
        })
    }

    fn instantiate(
        &mut self,
        expr: &Expr,
        types: &[Type],
        variables: &[Option<Planted>],
    ) -> Option<Planted> {
        let ty = types[expr.ty];
        match &expr.kind {
            ExprKind::Variable(variable) => variables[*variable],
            ExprKind::Apply(op, args) => {
                let args = args.iter().filter_map(|arg| self.instantiate(arg, types, variables));
                let args: Vec<_> = args.collect();
                self.plant_op(op, &args, ty)
            }
            _ => Some(self.constant(ty, expr.constant(types).expect("the types fit")).into()),
        }
    }

    fn plant_op(&mut self, op: Op, args: &[Planted], ty: Type) -> Option<Planted> {
        let values: Vec<_> = args.iter().map(|arg| arg.value).collect();
        let cells: Vec<_> = args.iter().map(|arg| arg.cell.unwrap_or(arg.value)).collect();
        let cell = match op.meaning {
            Meaning::Memory(Memory::Load) => return Some(self.load(&values).into()),
            Meaning::Memory(Memory::Store) => {
                self.store_value(values[1], &values[..1]);
                return None;
            }
            Meaning::Memory(_) => self.primitive(Prim::Add, &cells),
            _ if ty.scalar().is_some() => return Some(self.apply(op, values, ty).into()),
            // It can only choose among its operands, so it chooses among their cells alike.
            _ => self.add_value(op, &cells, Type::I64),
        };
        Some(Planted { value: self.add_value(op, &values, ty), cell: Some(cell) })
    }
}
