//! Calls, by name and of function values.
//!
//! Calls in loops in callees multiply. So each function knows its *work*, about the most statements
//! that a call of it runs, and a call is made only while the caller's budget has room for that. This
//! bounds the size of a program with every call inlined, too.

use super::{Builder, NESTING_LIMIT};
use ovir_core::tuples::FUNCTION;
use ovir_ir::{Attr, Symbol, Type, Value, attr};

/// The work of calling a function value, whichever it is.
pub(super) const VALUE_WORK: u32 = 24;

#[derive(Clone, Copy)]
pub(super) struct Callee {
    pub name: Symbol,
    pub ty: Type,
    /// Whether it writes only memory of its own, and neither observes nor checks.
    pub is_quiet: bool,
    /// Whether its first parameter bounds a recursion, and so must be small.
    pub takes_fuel: bool,
    /// The type of the values that are made from it and passed around, if any are.
    pub value_type: Option<Type>,
    pub work: u32,
    pub is_used: bool,
}

impl Callee {
    pub fn signature(&self) -> (&'static [Type], &'static [Type]) {
        self.ty.as_function().expect("a callee is a function")
    }
}

impl Builder<'_> {
    pub(super) fn call_statement(&mut self) {
        let results = match self.rng.u8(..8) {
            0..2 => self.repeat_call(),
            2..5 => self.call_some_value(),
            _ => None,
        };
        for result in results.or_else(|| self.new_call()).unwrap_or_default() {
            self.perhaps_observe(result);
        }
    }

    fn may_call(&self, callee: usize) -> bool {
        let Callee { work, is_quiet, .. } = self.callees[callee];
        work.saturating_mul(self.trips) <= self.budget && (is_quiet || !self.is_quiet)
    }

    fn spend(&mut self, work: u32) {
        self.work += work * self.trips;
        self.budget = self.budget.saturating_sub(work * self.trips);
    }

    fn new_call(&mut self) -> Option<Vec<Value>> {
        let callees: Vec<_> = (0..self.callees.len()).filter(|&at| self.may_call(at)).collect();
        let callee = self.pick_any(&callees)?;
        let args = self.arguments(callee);
        self.scope.extend(&args);
        self.calls.push((callee, args.clone()));
        Some(self.call(callee, &args))
    }

    /// Calls again what was called before, perhaps on another path.
    fn repeat_call(&mut self) -> Option<Vec<Value>> {
        let is_repeatable = |&at: &usize| {
            let (callee, args) = &self.calls[at];
            self.may_call(*callee) && args.iter().all(|arg| self.scope.contains(arg))
        };
        let repeatable: Vec<_> = (0..self.calls.len()).filter(is_repeatable).collect();
        let at = self.pick_any(&repeatable)?;
        let (callee, args) = self.calls[at].clone();
        Some(self.call(callee, &args))
    }

    fn call_some_value(&mut self) -> Option<Vec<Value>> {
        let is_function = |ty: &Type| ty.as_function().is_some();
        let types = self.f.types(&self.scope).chain(self.compounds.iter().copied());
        let types: Vec<_> = types.filter(is_function).collect();
        let ty = self.pick_any(&types).filter(|_| VALUE_WORK * self.trips <= self.budget)?;
        self.spend(VALUE_WORK);
        let (function, args) = (self.value(ty), self.values(ty.as_function()?.0));
        Some(self.call_value(function, &args))
    }

    pub(super) fn arguments(&mut self, callee: usize) -> Vec<Value> {
        let callee = self.callees[callee];
        let argument = |(at, &ty): (usize, &Type)| match ty.scalar() {
            _ if at == 0 && callee.takes_fuel => self.small(ty),
            Some(_) if self.one_in(5) => self.random_constant(ty),
            _ => self.value(ty),
        };
        callee.signature().0.iter().enumerate().map(argument).collect()
    }

    pub(super) fn call(&mut self, callee: usize, args: &[Value]) -> Vec<Value> {
        self.spend(self.callees[callee].work);
        self.add_call(callee, args)
    }

    /// A call that is not charged for.
    pub(super) fn add_call(&mut self, callee: usize, args: &[Value]) -> Vec<Value> {
        if self.one_in(12) {
            // This closure goes nowhere else, so it may capture handles and fuel.
            let (captures, rest) = args.split_at(self.rng.u32(..=args.len() as u32) as usize);
            let closure = self.closure(callee, captures);
            return self.call_value(closure, rest);
        }
        self.callees[callee].is_used = true;
        let (op, callee) = (self.rng.pick(&self.generator.calls), self.callees[callee]);
        let call = self.add(op, args, callee.signature().1);
        self.f.set_attr(call, attr::CALLEE, Attr::Symbol(callee.name));
        self.bring_into_scope(call)
    }

    fn call_value(&mut self, function: Value, args: &[Value]) -> Vec<Value> {
        let (_, results) = self.f.ty(function).as_function().expect("it is a function");
        let op = self.rng.pick(&self.generator.value_calls);
        let call = self.add(op, &[&[function], args].concat(), results);
        self.bring_into_scope(call)
    }

    /// A new function value of one of the program's types.
    pub(super) fn function_value(&mut self, ty: Type) -> Value {
        let targets = (0..self.callees.len()).filter(|&at| self.callees[at].value_type == Some(ty));
        // The first captures only older types, so ends a nest of closures.
        let targets = targets.take(if self.nesting < NESTING_LIMIT { usize::MAX } else { 1 });
        let target = self.rng.pick(&targets.collect::<Vec<_>>());
        let (params, given) =
            (self.callees[target].signature().0, ty.as_function().unwrap_or_default().0);
        self.nesting += 1;
        let captures = self.values(&params[..params.len() - given.len()]);
        self.nesting -= 1;
        self.closure(target, &captures)
    }

    fn closure(&mut self, callee: usize, captures: &[Value]) -> Value {
        self.callees[callee].is_used = true;
        let (params, results) = self.callees[callee].signature();
        let ty = Type::function(params[captures.len()..].into(), results.into());
        let inst = self.add(&FUNCTION, captures, &[ty]);
        self.f.set_attr(inst, attr::VALUE, Attr::Symbol(self.callees[callee].name));
        self.f.result(inst)
    }
}
