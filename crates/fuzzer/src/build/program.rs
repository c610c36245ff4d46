//! The functions of one program: many small helpers, a few large functions, and `main`.
//!
//! A function calls only those before it and those of its own cycle. `main` calls the large ones
//! with constants, so their optimizer sees unknown arguments that in fact lie on boundaries.

use super::calls::{Callee, VALUE_WORK};
use super::plant::Subject;
use super::{Builder, SMALL, memory};
use crate::choices::Choices;
use crate::{Generator, Profile};
use indexmap::IndexSet;
use ovir_core::control::FUNC;
use ovir_core::passes::FILTER;
use ovir_ir::{Attr, Attrs, Function, Loc, Module, NamedAttr, Symbol, Type, attr};

/// How much work the calls in a helper may do, and those in a large function.
const HELPER_BUDGET: u32 = 200;
const LARGE_BUDGET: u32 = 4000;
/// A recursion is less than [`SMALL`] deep, and each call in it makes at most two more.
const RECURSIVE_CALLS: u32 = 1 << SMALL;

pub(crate) struct Program<'a> {
    generator: &'a Generator,
    rng: Choices,
    module: Module,
    subject: Option<Subject<'a>>,
    palette: Vec<Type>,
    compounds: Vec<Type>,
    globals: Vec<(Symbol, Type)>,
    used_globals: IndexSet<(Symbol, Type)>,
    callees: Vec<Callee>,
}

impl<'a> Program<'a> {
    pub fn generate(generator: &'a Generator, mut rng: Choices, size: u32) -> Module {
        let mut module = Module::new(Loc::UNKNOWN);
        let (mut palette, scalars) = (vec![Type::I1, Type::I64], generator.profile.scalars());
        palette.extend((0..rng.u8(1..5)).map(|_| rng.pick(&scalars)));
        let favoured = &generator.rules[generator.rules.len() - generator.favoured..];
        let rule =
            (!favoured.is_empty()).then(|| &favoured[rng.u32(..favoured.len() as u32) as usize]);
        let subject = rule.and_then(|rule| Subject::new(rule, &mut rng, generator.profile));
        palette.extend(subject.iter().flat_map(|it| &it.types).filter(|ty| scalars.contains(ty)));
        let globals = memory::add_globals(&mut module, &mut rng, generator.profile, &palette);
        let (compounds, used_globals, callees) = Default::default();
        let mut program = Self {
            generator,
            rng,
            module,
            subject,
            palette,
            compounds,
            globals,
            used_globals,
            callees,
        };
        for _ in 0..program.rng.u32(..=4.min(size / 4)) {
            program.add_compound();
        }
        for _ in 0..program.rng.u32(..=size / 4 + 1) {
            program.add_helper();
        }
        let first_large = program.callees.len();
        for _ in 0..program.rng.u8(1..3) {
            program.add_large(size);
        }
        let mut main = program.builder(u32::MAX);
        main.main(first_large);
        let main = main.f;
        program.module.add_function(main);
        program.module
    }

    fn builder(&mut self, budget: u32) -> Builder<'_> {
        let mut f = Function::new(&FUNC, Attrs::EMPTY, Loc::UNKNOWN);
        Builder {
            generator: self.generator,
            rng: &mut self.rng,
            subject: self.subject.as_ref(),
            palette: &self.palette,
            compounds: &self.compounds,
            globals: &self.globals,
            used_globals: &mut self.used_globals,
            callees: &mut self.callees,
            block: f.add_block(f.body()),
            f,
            takes_blocks: true,
            is_quiet: false,
            scope: Vec::new(),
            owned: Vec::new(),
            locals: Vec::new(),
            history: Vec::new(),
            calls: Vec::new(),
            compared: Vec::new(),
            ranges: Vec::new(),
            statements_left: 0,
            nesting: 0,
            trips: 1,
            work: 1,
            budget,
        }
    }

    /// Adds a type of tuples or of functions, which may hold those that came before it.
    fn add_compound(&mut self) {
        let mut chooser = self.builder(0);
        let parts = chooser.data_types(1..4);
        if chooser.one_in(3) {
            return self.compounds.push(Type::tuple(parts));
        }
        let ty = Type::function(parts[1..].into(), chooser.data_types(1..3));
        if !self.compounds.contains(&ty) {
            self.add_target(ty);
            self.compounds.push(ty);
        }
    }

    fn add_helper(&mut self) {
        let functions = self.compounds.iter().copied().filter(|ty| ty.as_function().is_some());
        let functions: Vec<_> = functions.collect();
        match self.rng.u8(..8) {
            0..2 => self.add_cycle(),
            2 if !self.callees.is_empty() => self.add_wrapper(),
            3..5 if !functions.is_empty() => {
                let ty = self.rng.pick(&functions);
                self.add_target(ty);
            }
            _ => {
                let (callee, size) = (self.new_callee(&[]), self.rng.u32(..7));
                self.add(callee, size, HELPER_BUDGET, |builder| builder.body());
            }
        }
    }

    fn add_large(&mut self, size: u32) {
        let callee = Callee { is_quiet: false, ..self.new_callee(&[]) };
        self.add(callee, size, LARGE_BUDGET, |builder| builder.body());
    }

    /// Adds a function from which to make values of type `ty`. The first captures only older types.
    fn add_target(&mut self, ty: Type) {
        let (params, results) = ty.as_function().expect("it is a type of functions");
        let mut chooser = self.builder(0);
        let mut captures = chooser.scalar_types(0..3);
        // A closure that may hold one like itself needs a global, which Bril lacks.
        if chooser.profile() != Profile::Bril && chooser.rng.bool() {
            captures.push(chooser.data_type());
        }
        let callee = self.callee(Type::function([&captures, params].concat(), results.into()));
        let size = self.rng.u32(..4);
        // With room to call just one value, a chain of closures takes time linear in its length.
        let budget = 2 * VALUE_WORK - 1;
        self.add(Callee { value_type: Some(ty), ..callee }, size, budget, |builder| builder.body());
    }

    fn add_wrapper(&mut self) {
        let wrapped = self.rng.u32(..self.callees.len() as u32) as usize;
        let callee = Callee { name: self.next_name(), is_used: false, ..self.callees[wrapped] };
        self.add(callee, 0, 0, |builder| builder.forward(wrapped));
    }

    /// Adds functions of one type that call each other in a ring.
    fn add_cycle(&mut self) {
        let (first, count) = (self.callees.len(), self.rng.pick(&[1, 1, 1, 2, 3]));
        // Until its work is known, no budget has room for a call that would spend no fuel.
        let model = Callee { takes_fuel: true, work: u32::MAX, ..self.new_callee(&[Type::I64]) };
        (0..count).for_each(|_| self.callees.push(Callee { name: self.next_name(), ..model }));
        let works = (0..count).map(|at| {
            let (next, size) = (first + (at + 1) % count, self.rng.u32(..6));
            self.define(first + at, size, HELPER_BUDGET / 4, |builder| builder.recursive_body(next))
        });
        let work = works.max().unwrap_or_default() * RECURSIVE_CALLS;
        for callee in &mut self.callees[first..] {
            (callee.work, callee.is_used) = (work, false);
        }
    }

    /// A callee whose parameters start with `first`.
    fn new_callee(&mut self, first: &[Type]) -> Callee {
        let mut chooser = self.builder(0);
        let mut params = [first, &chooser.data_types(1..5)].concat();
        if chooser.one_in(3) {
            // Two of one type, which the caller often makes one buffer.
            params.extend([chooser.handle_type(); 2]);
        }
        let least = u8::from(!chooser.one_in(5));
        let results = chooser.data_types(least..4);
        self.callee(Type::function(params, results))
    }

    fn callee(&mut self, ty: Type) -> Callee {
        let (name, is_quiet) = (self.next_name(), self.rng.bool());
        Callee { name, ty, is_quiet, takes_fuel: false, value_type: None, work: 0, is_used: false }
    }

    fn next_name(&self) -> Symbol {
        Symbol::new(&format!("f{}", self.callees.len()))
    }

    fn add(&mut self, callee: Callee, size: u32, budget: u32, fill: impl FnOnce(&mut Builder<'_>)) {
        let index = self.callees.len();
        self.callees.push(Callee { work: u32::MAX, value_type: None, ..callee });
        self.callees[index] = Callee { work: self.define(index, size, budget, fill), ..callee };
    }

    /// Adds the function of a callee to the module, and gives the work of one call.
    fn define(
        &mut self,
        index: usize,
        size: u32,
        budget: u32,
        fill: impl FnOnce(&mut Builder<'_>),
    ) -> u32 {
        let callee = self.callees[index];
        let mut builder =
            Builder { is_quiet: callee.is_quiet, statements_left: size, ..self.builder(budget) };
        builder.declare(callee.name, callee.ty);
        fill(&mut builder);
        let Builder { mut f, work, .. } = builder;
        let (params, results) = callee.signature();
        // An export may change only the signature of a private function.
        let has_compound = params.iter().chain(results).any(|ty| self.compounds.contains(ty));
        let is_lowered = match self.generator.profile {
            Profile::Native => false,
            Profile::Upstream => has_compound,
            Profile::Bril => has_compound || results.len() > 1,
        };
        if is_lowered || self.rng.u8(..4) > 0 {
            f.set_attr(f.root(), attr::SYM_VISIBILITY, Attr::string("private"));
        }
        if !params.is_empty() && self.rng.u8(..if callee.takes_fuel { 2 } else { 8 }) == 0 {
            let any = self.rng.u32(..params.len() as u32) as usize;
            let is_fuel = callee.takes_fuel && self.rng.u8(..4) > 0;
            set_filter(&mut f, if is_fuel { 0 } else { any });
        }
        self.module.add_function(f);
        work
    }
}

fn set_filter(f: &mut Function, param: usize) {
    let filter = NamedAttr { name: FILTER, value: Attr::Unit, is_property: false };
    let attrs_of =
        |at| Attr::Dictionary((at == param).then(|| filter.clone()).into_iter().collect());
    let attrs = (0..f.signature().0.len()).map(attrs_of).collect();
    f.set_attr(f.root(), attr::ARG_ATTRS, Attr::Array(attrs));
}
