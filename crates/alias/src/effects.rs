//! What an instruction, or a function's own body, may do besides giving its results.

use cranelift_entity::EntitySet;
use ovir_facts::{Abstract, Facts};
use ovir_ir::{Choice, Function, Inst, Meaning, Memory, Pure, Symbol, Type, TypeData};
use ovir_ir::{Value, attr};
use smallvec::SmallVec;

/// How many trips a loop or a recursion is taken to make, in an estimate of work.
pub(crate) const TRIPS: u32 = 16;

/// What running some code may do that its caller could notice.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct Effects {
    /// Loads, or asks about a buffer that may have been freed.
    pub reads: bool,
    /// Stores or frees.
    pub writes: bool,
    /// Prints, or may fail a check.
    pub reports: bool,
    pub may_not_end: bool,
    pub may_trap: bool,
    pub allocates: bool,
}

impl Effects {
    pub const ALL: Self = Self {
        reads: true,
        writes: true,
        reports: true,
        may_not_end: true,
        may_trap: true,
        allocates: true,
    };

    /// Whether no trap may be moved above it.
    pub fn is_observable(self) -> bool {
        self.reports | self.may_not_end
    }

    /// Whether a function with these effects gives results that depend on its arguments alone, and
    /// does nothing else but perhaps trap or never end.
    pub fn is_pure(
        self,
        mut params: impl Iterator<Item = Type>,
        mut results: impl Iterator<Item = Type>,
    ) -> bool {
        let gives_allocation = self.allocates && results.any(may_hold_address);
        !(self.reads || self.writes || self.reports || gives_allocation)
            && params.next() != Some(Type::TOKEN)
    }

    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            reads: self.reads | other.reads,
            writes: self.writes | other.writes,
            reports: self.reports | other.reports,
            may_not_end: self.may_not_end | other.may_not_end,
            may_trap: self.may_trap | other.may_trap,
            allocates: self.allocates | other.allocates,
        }
    }

    /// What `inst` may do if nothing is known of its callee, other than to trap or to touch the
    /// places that it names itself.
    #[inline]
    pub(crate) fn hidden(f: &Function, inst: Inst) -> Self {
        match f.op(inst).meaning {
            Meaning::Call | Meaning::CallValue => Self::ALL,
            Meaning::Unknown if !f.op(inst).has_effect() => {
                Self { reads: true, may_trap: true, ..Self::default() }
            }
            Meaning::Unknown | Meaning::Module | Meaning::Function => Self::ALL,
            Meaning::Print | Meaning::Assert | Meaning::Check(_) => {
                Self { reports: true, ..Self::default() }
            }
            Meaning::Yield => {
                let may_not_end = f.transfer(inst).is_some_and(|exit| exit.may_repeat_forever());
                Self { may_not_end, ..Self::default() }
            }
            _ => Self::default(),
        }
    }
}

fn may_hold_address(ty: Type) -> bool {
    match ty.data() {
        TypeData::Tuple(fields) => fields.iter().copied().any(may_hold_address),
        _ => ty.scalar().is_none(),
    }
}

/// What one function, or the shell, does by itself.
#[derive(Default)]
pub(crate) struct Own {
    pub effects: Effects,
    /// The sum of its ops' costs.
    pub work: u32,
    pub has_loop: bool,
    /// The callee of each call.
    pub callees: Vec<Symbol>,
    /// The symbols defined inside it, each of which may hide a function of that name.
    pub symbols: Vec<(Symbol, Inst)>,
}

impl Own {
    pub fn new(f: &Function) -> Self {
        let mut own = Self {
            effects: if f.is_final() { Effects::default() } else { Effects::ALL },
            ..Self::default()
        };
        // No caller has seen memory that the function allocates, so cannot see it change.
        let mut fresh = EntitySet::new();
        let mut passed = EntitySet::new();
        for block in f.walk_blocks() {
            passed.insert(block);
            for &inst in f.insts(block) {
                own.add(f, inst, &mut fresh);
                // Every loop of blocks has an edge to one that is listed no later.
                own.effects.may_not_end |=
                    f.successors(inst).iter().any(|to| passed.contains(to.block));
            }
        }
        own.has_loop |= own.effects.may_not_end;
        own
    }

    fn add(&mut self, f: &Function, inst: Inst, fresh: &mut EntitySet<Value>) {
        let (op, (operands, results)) = (f.op(inst), f.data(inst));
        let is_old = |index: usize| !fresh.contains(operands[index]);
        let effects = &mut self.effects;
        self.work = self.work.saturating_add(op.cost);
        match &op.meaning {
            Meaning::Constant => {}
            Meaning::Pure(pure) => {
                effects.may_trap = effects.may_trap || may_meet_hazard(f, pure, inst);
            }
            Meaning::Call => self.callees.extend(f.attrs(inst).text(attr::CALLEE)),
            Meaning::Memory(memory) => {
                effects.may_trap = true;
                effects.allocates |= op.allocates();
                match memory {
                    Memory::Load | Memory::Dim | Memory::Cast => effects.reads |= is_old(0),
                    Memory::Store => effects.writes |= is_old(1),
                    Memory::Free => effects.writes |= is_old(0),
                    Memory::Copy => {
                        effects.reads |= is_old(0);
                        effects.writes |= is_old(1);
                    }
                    _ => {}
                }
            }
            Meaning::Expect | Meaning::Unreachable => effects.may_trap = true,
            Meaning::Regions(_) => {
                if let Some(Choice::StartCount(counter)) = f.transfer(inst).map(|way| way.choice) {
                    self.has_loop = true;
                    // Any other step may be zero or wrap, which upstream leaves undefined.
                    effects.may_trap |= f.constant(counter.step) != Some(1);
                }
            }
            _ => {
                *effects = effects.or(Effects::hidden(f, inst));
                self.symbols.extend(f.attrs(inst).text(attr::SYM_NAME).map(|name| (name, inst)));
            }
        }
        if f.allocates_own(inst) || op.derives_address() && !is_old(0) {
            fresh.insert(results[0]);
        }
    }
}

/// Whether a pure op may do harm, for all that its constant operands tell.
pub fn may_meet_hazard(f: &Function, pure: &Pure, inst: Inst) -> bool {
    let known = |&operand: &Value| {
        let scalar = f.ty(operand).element().scalar()?;
        let constant = f.constant(operand).map(|bits| Facts::constant(scalar, bits));
        Some((constant.unwrap_or(Facts::unknown(scalar)), scalar))
    };
    pure.hazards.iter().any(|hazard| {
        let operands: Option<SmallVec<[_; 3]>> = f.operands(inst).iter().map(known).collect();
        operands.zip(f.ty(f.result(inst)).element().scalar()).is_none_or(|(operands, result)| {
            hazard.when.eval(&mut Abstract, &operands, result).as_constant() != Some(0)
        })
    })
}
