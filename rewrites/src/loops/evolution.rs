//! How a loop's integers and pointers change from trip to trip.
//!
//! Each is first written as a polynomial in the header's parameters and in values from outside. A
//! parameter's *step* is what going round adds to it. One whose step is invariant is an *induction
//! variable*, and one whose step is a polynomial in those is a *sum*.

use super::Loop;
use super::polynomial::{Atom, Polynomial};
use indexmap::IndexMap;
use ovir_core::integer::{ADD, MUL, SHL, SUB};
use ovir_flow::Flow;
use ovir_ir::{Function, Inst, Type, TypeClass, Value};
use ovir_mem::ops::LEA;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// A parameter of the header.
struct Recurrence {
    start: Polynomial,
    /// In terms of the parameters.
    step: Polynomial,
}

pub(super) struct Evolution<'a> {
    flow: &'a Flow,
    found: &'a Loop<'a>,
    /// The loop's own values, in terms of the parameters.
    forms: FxHashMap<Value, Polynomial>,
    recurrences: IndexMap<Value, Recurrence, FxBuildHasher>,
}

fn is_tracked(ty: Type) -> bool {
    TypeClass::INT.admits(ty) || TypeClass::POINTER.admits(ty)
}

impl<'a> Evolution<'a> {
    /// `None` unless the loop has one way in, and is no annotated op.
    pub fn new(f: &Function, flow: &'a Flow, found: &'a Loop<'a>) -> Option<Self> {
        let entry = found.entry().filter(|entry| !f.attrs(entry.inst).is_annotated())?;
        let params = flow.params(f, found.header).iter().filter(|&&param| is_tracked(f.ty(param)));
        let forms = params.map(|&param| (param, param.into())).collect();
        let mut evolution = Self { flow, found, forms, recurrences: IndexMap::default() };
        for &segment in &found.own_segments {
            let mut incoming = flow.incoming(segment);
            if let (Some(only), None) = (incoming.next(), incoming.next()) {
                for (param, arg) in f.bindings(only.inst, only.edge) {
                    evolution.define(param, evolution.form(f, arg));
                }
            }
            for &inst in flow.insts(f, segment) {
                if let &[result] = f.results(inst) {
                    evolution.define(result, evolution.form_of(f, inst));
                }
            }
        }
        if let Some(counter) = found.counter() {
            let [start, step] = [counter.lower, counter.step].map(|value| evolution.form(f, value));
            evolution.recurrences.insert(counter.value, Recurrence { start: start?, step: step? });
        }
        let mut nexts: Vec<_> = found.latches.iter().map(|l| f.bindings(l.inst, l.edge)).collect();
        for (param, start) in f.bindings(entry.inst, entry.edge) {
            let nexts: Vec<_> =
                nexts.iter_mut().map(|args| evolution.form(f, args.next()?.1)).collect();
            let next = nexts[0].as_ref().filter(|_| nexts.iter().all(|next| *next == nexts[0]));
            if let Some((start, next)) = evolution.form(f, start).zip(next) {
                let step = next.minus(&param.into());
                // A pointer that is replaced by another has no step.
                let is_pointer =
                    |atom: Atom| atom.value().is_some_and(|v| f.ty(v).scalar().is_none());
                if !step.atoms().any(is_pointer) {
                    evolution.recurrences.insert(param, Recurrence { start, step });
                }
            }
        }
        Some(evolution)
    }

    fn define(&mut self, value: Value, form: Option<Polynomial>) {
        self.forms.extend(form.map(|form| (value, form)));
    }

    /// `value` in terms of the parameters.
    fn form(&self, f: &Function, value: Value) -> Option<Polynomial> {
        let ty = Some(f.ty(value)).filter(|&ty| is_tracked(ty))?;
        match f.constant(value).zip(ty.scalar()) {
            Some((bits, scalar)) => Some((scalar.signed(bits) as u64).into()),
            None if self.found.defines(f, self.flow, value) => self.forms.get(&value).cloned(),
            None => Some(value.into()),
        }
    }

    fn form_of(&self, f: &Function, inst: Inst) -> Option<Polynomial> {
        let (op, &[a, b]) = (f.op(inst), f.operands(inst)) else { return None };
        if ![&ADD, &LEA, &SUB, &MUL, &SHL].contains(&op) || f.attrs(inst).is_annotated() {
            return None;
        }
        let (left, right) = (self.form(f, a)?, self.form(f, b)?);
        match op {
            _ if op == &SUB => left.minus(&right).if_small(),
            _ if op == &MUL => left.times(&right),
            _ if op == &SHL => {
                let amount = f.constant(b)? % u64::from(f.ty(b).scalar()?.width());
                left.times(&(1 << amount).into())
            }
            _ => left.plus(&right).if_small(),
        }
    }

    fn is_param(&self, atom: Atom) -> bool {
        atom.value().is_some_and(|value| self.forms.contains_key(&value))
    }

    /// `form` in terms of the trip number, if its parameters are all induction variables.
    fn by_trip(&self, form: &Polynomial) -> Option<Polynomial> {
        form.substitute(|atom| {
            if !self.is_param(atom) {
                return Some(atom.into());
            }
            let Recurrence { start, step } = self.recurrences.get(&atom.value()?)?;
            let is_invariant = !step.atoms().any(|atom| self.is_param(atom));
            Some(start.plus(&step.times(&Atom::Trip.into()).filter(|_| is_invariant)?))
        })
    }

    /// The value on the first trip, and what each trip adds, if that is invariant.
    pub fn linear(&self, f: &Function, value: Value) -> Option<[Polynomial; 2]> {
        self.by_trip(&self.form(f, value)?)?.by_trip()
    }

    /// The value after `n` trips. `power_sum` gives the sum of `k` to some power, 0 to 2, over all
    /// `k` below `n`.
    pub fn after(
        &self,
        f: &Function,
        value: Value,
        power_sum: impl Fn(usize) -> Option<Polynomial>,
    ) -> Option<Polynomial> {
        self.form(f, value)?.substitute(|atom| {
            if !self.is_param(atom) {
                return Some(atom.into());
            }
            let Recurrence { start, step } = self.recurrences.get(&atom.value()?)?;
            let powers = self.by_trip(step)?.by_trip::<3>()?.into_iter().enumerate();
            let mut used = powers.filter(|(_, coefficient)| coefficient.as_constant() != Some(0));
            used.try_fold(start.clone(), |sum, (power, coefficient)| {
                Some(sum.plus(&coefficient.times(&power_sum(power)?)?))
            })
        })
    }
}
