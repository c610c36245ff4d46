//! Polynomials in a function's values and a loop's trip number, modulo 2^64. They hold at every
//! narrower width too, since integers wrap.

use ovir_core::basic::CONST;
use ovir_core::integer::{ADD, MUL, SUB};
use ovir_ir::{Builder, Type, Value};
use ovir_mem::ops::LEA;
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeMap;

const TERM_LIMIT: usize = 12;
const DEGREE_LIMIT: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Atom {
    /// How many times the loop has gone round.
    Trip,
    Value(Value),
}

/// A product, in sorted order.
type Monomial = SmallVec<[Atom; DEGREE_LIMIT]>;

/// No coefficient is zero. An address is a pointer, once, plus a count of cells.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Polynomial(BTreeMap<Monomial, u64>);

impl From<Atom> for Polynomial {
    fn from(atom: Atom) -> Self {
        Self([(smallvec![atom], 1)].into())
    }
}

impl From<Value> for Polynomial {
    fn from(value: Value) -> Self {
        Atom::Value(value).into()
    }
}

impl From<u64> for Polynomial {
    fn from(bits: u64) -> Self {
        Self::default().with(Monomial::new(), bits)
    }
}

impl Polynomial {
    fn with(mut self, monomial: Monomial, coefficient: u64) -> Self {
        let sum = self.0.remove(&monomial).unwrap_or(0).wrapping_add(coefficient);
        self.0.extend((sum != 0).then_some((monomial, sum)));
        self
    }

    pub fn as_constant(&self) -> Option<u64> {
        self.atoms().next().is_none().then(|| self.0.values().sum())
    }

    pub fn atoms(&self) -> impl Iterator<Item = Atom> {
        self.0.keys().flatten().copied()
    }

    /// This plus `factor` times `other`.
    pub fn plus_times(&self, factor: u64, other: &Self) -> Self {
        let add = |sum: Self, (monomial, &by): (&Monomial, &u64)| {
            sum.with(monomial.clone(), by.wrapping_mul(factor))
        };
        other.0.iter().fold(self.clone(), add)
    }

    pub fn plus(&self, other: &Self) -> Self {
        self.plus_times(1, other)
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus_times(u64::MAX, other)
    }

    /// `None` if the product is too large to be worth working with.
    pub fn times(&self, other: &Self) -> Option<Self> {
        let mut product = Self::default();
        for ((a, x), (b, y)) in self.0.iter().flat_map(|a| other.0.iter().map(move |b| (a, b))) {
            let mut monomial: Monomial = a.iter().chain(b).copied().collect();
            monomial.sort_unstable();
            product = product.with(monomial, x.wrapping_mul(*y));
        }
        product.if_small()
    }

    pub fn if_small(self) -> Option<Self> {
        let is_small = self.0.len() <= TERM_LIMIT && self.0.keys().all(|m| m.len() <= DEGREE_LIMIT);
        is_small.then_some(self)
    }

    /// This with each atom replaced.
    pub fn substitute(&self, replacement: impl Fn(Atom) -> Option<Self>) -> Option<Self> {
        self.0.iter().try_fold(Self::default(), |sum, (monomial, &coefficient)| {
            let multiply = |product: Self, &atom| product.times(&replacement(atom)?);
            sum.plus(&monomial.iter().try_fold(coefficient.into(), multiply)?).if_small()
        })
    }

    /// The coefficients of the first `N` powers of the trip number, if there are no others.
    pub fn by_trip<const N: usize>(&self) -> Option<[Self; N]> {
        let mut coefficients = std::array::from_fn(|_| Self::default());
        for (monomial, &coefficient) in &self.0 {
            let power = monomial.iter().take_while(|&&atom| atom == Atom::Trip).count();
            let Self(terms) = <[_]>::get_mut(&mut coefficients, power)?;
            terms.insert(Monomial::from_slice(&monomial[power..]), coefficient);
        }
        Some(coefficients)
    }

    /// Computes it as a value of type `ty`. It must not mention the trip number.
    pub fn build(&self, b: &mut Builder<'_>, ty: Type) -> Value {
        let Some(scalar) = ty.scalar() else { return self.build_address(b, ty) };
        let mut terms: Vec<_> = self.0.iter().map(|(m, &by)| (m, scalar.signed(by))).collect();
        terms.retain(|&(_, by)| by != 0);
        terms.sort_by_key(|&(monomial, by)| (by < 0, monomial.is_empty()));
        let sum = terms.into_iter().fold(None, |sum, (monomial, by)| {
            let is_subtracted = by < 0 && sum.is_some() && !monomial.is_empty();
            let by = if is_subtracted { by.unsigned_abs() } else { by as u64 };
            let scale = (by != 1 || monomial.is_empty()).then(|| b.constant(&CONST, ty, by));
            let factors = monomial.iter().filter_map(Atom::value).chain(scale);
            let term = factors.reduce(|x, y| b.value(&MUL, &[x, y], ty))?;
            let op = if is_subtracted { &SUB } else { &ADD };
            Some(sum.map_or(term, |sum| b.value(op, &[sum, term], ty)))
        });
        sum.unwrap_or_else(|| b.constant(&CONST, ty, 0))
    }

    /// The same as one term, so that it is computed once however often it is used.
    pub fn named(&self, b: &mut Builder<'_>, ty: Type) -> Self {
        self.as_constant().map_or_else(|| self.build(b, ty).into(), Self::from)
    }

    fn build_address(&self, b: &mut Builder<'_>, ty: Type) -> Value {
        let base = self.atoms().filter_map(|atom| atom.value()).find(|&value| b.f.ty(value) == ty);
        let base = base.expect("an address has a pointer");
        match self.minus(&base.into()) {
            offset if offset.0.is_empty() => base,
            offset => {
                let offset = offset.build(b, Type::I64);
                b.value(&LEA, &[base, offset], ty)
            }
        }
    }
}

impl Atom {
    pub fn value(&self) -> Option<Value> {
        if let Self::Value(value) = *self { Some(value) } else { None }
    }
}
