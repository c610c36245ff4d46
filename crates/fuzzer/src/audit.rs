//! The audit of e-graphs: every node of a class must have one value, whatever the leaves hold.
//!
//! egg keeps each node as it was added, with operands that were added before it. So each node is a
//! term, and one sweep evaluates them all. The unions are then read in the order in which they were
//! made. All before the first false one are true on these values, and so is whatever the match and
//! its guard drew from them, which leaves only that union's rule to blame.
//!
//! A load or a call has no term. It takes the value of an older node of its class, or else is one
//! more leaf, unless a rule says what it is. So rules about calls are not audited, and those
//! about memory only as [`suspects`]. A pointer is an address, and no two leaves lie near each other.
//! A tile has no value here.

mod suspects;

use crate::numbers::{self, pick};
use fastrand::Rng;
use ovir_facts::Facts;
use ovir_ir::{Concrete, Function, Meaning, Memory, Op, Scalar, Symbol, Type, TypeClass};
use ovir_rules::Rule;
use ovir_saturate::egg::Id;
use ovir_saturate::{EGraph, Journal, Node, Observer, Reason, Run};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// How many nodes are evaluated for one e-graph, so that a smaller one gets more sweeps.
const QUICK_EFFORT: usize = 128;
const THOROUGH_EFFORT: usize = 16_384;
/// How many draws may fall outside a leaf's facts.
const TRIES: usize = 4;

/// Watches the e-graphs of one program at a time.
#[derive(Default)]
pub struct Audit {
    /// The rules whose every firing gets a thorough audit.
    suspects: Vec<String>,
    is_thorough: AtomicBool,
    seen: Mutex<Audited>,
}

#[derive(Default)]
pub struct Audited {
    /// How many times each rule fired.
    pub fired: BTreeMap<String, u64>,
    /// The first of each function, by its name.
    pub false_unions: BTreeMap<&'static str, FalseUnion>,
}

pub struct FalseUnion {
    /// `None` if an analysis or a rewrite in Rust made it.
    pub rule: Option<String>,
    pub message: String,
}

impl Audit {
    pub fn suspecting(suspects: Vec<String>) -> Self {
        Self { suspects, ..Self::default() }
    }

    /// Sets whether all rules are suspects.
    pub fn set_thorough(&self, is_thorough: bool) {
        self.is_thorough.store(is_thorough, Ordering::Relaxed);
    }

    /// What was seen since this was last asked.
    pub fn take(&self) -> Audited {
        std::mem::take(&mut self.seen())
    }

    fn seen(&self) -> MutexGuard<'_, Audited> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn count(&self, rule: &Rule) {
        let fired = &mut self.seen().fired;
        match fired.get_mut(rule.family()) {
            Some(count) => *count += 1,
            None => drop(fired.insert(rule.family().into(), 1)),
        }
    }

    fn examine(&self, f: &Function, egraph: &EGraph, journal: &Journal, rules: &[Rule]) {
        let (suspects_all, mut is_thorough) = (self.is_thorough.load(Ordering::Relaxed), false);
        for union in &journal.unions {
            if let Reason::Rule(found) = &union.reason {
                let rule = &rules[found.rule];
                is_thorough |= suspects_all || self.suspects.contains(&rule.name);
                self.count(rule);
            }
        }
        let is_suspect = |rule: &&Rule| !rule.is_definition && self.suspects.contains(&rule.name);
        let suspects = rules.iter().take_while(|_| !self.suspects.is_empty()).filter(is_suspect);
        let instances: Vec<_> =
            suspects.flat_map(|rule| suspects::instances(egraph, rule)).collect();
        let is_thorough = is_thorough || !instances.is_empty();
        let effort = if is_thorough { THOROUGH_EFFORT } else { QUICK_EFFORT };
        let sweeps = (effort / (egraph.nodes().len() + 4 * instances.len() + 8)).max(1);
        let mut valuation = Valuation::new(egraph, journal);
        let found = (0..sweeps).find_map(|_| {
            valuation.draw();
            let refuted = || instances.iter().find_map(|instance| instance.refute(&valuation));
            valuation.false_union(rules).or_else(refuted).or_else(|| valuation.false_class())
        });
        if let Some(found) = found {
            self.seen().false_unions.entry(f.name().map_or("", Symbol::as_str)).or_insert(found);
        }
    }
}

impl Observer for Audit {
    fn observe(&self, run: &Run<'_>) {
        self.examine(run.function, run.egraph, run.journal, run.rules);
    }

    fn replace(&self, rule: &Rule) {
        self.count(rule);
    }

    fn contradict(&self, f: &Function, egraph: &EGraph, journal: &Journal, rules: &[Rule]) {
        self.examine(f, egraph, journal, rules);
    }
}

/// Where a node's value comes from.
#[derive(Clone, Copy)]
enum Origin {
    Unknown,
    Constant(u64),
    Drawn(Facts),
    Address,
    Computed,
    SameAs(usize),
}

/// A value for each node of one e-graph.
struct Valuation<'a> {
    egraph: &'a EGraph,
    journal: &'a Journal,
    rng: Rng,
    origins: Vec<Origin>,
    /// The oldest node of each node's class.
    oldest: Vec<usize>,
    values: Vec<Option<u64>>,
}

impl<'a> Valuation<'a> {
    fn new(egraph: &'a EGraph, journal: &'a Journal) -> Self {
        let nodes = egraph.nodes();
        let mut first = vec![None; nodes.len()];
        let oldest = |at: usize| *first[usize::from(egraph.find(at.into()))].get_or_insert(at);
        let oldest: Vec<_> = (0..nodes.len()).map(oldest).collect();
        let origin = |(at, node): (usize, &Node)| match (scalar_of(node.head.ty), node.constant()) {
            (None, _) => Origin::Unknown,
            (_, Some(bits)) => Origin::Constant(bits),
            _ if has_term(node.head.op) => Origin::Computed,
            _ if matches!(node.head.op.meaning, Meaning::Ambient) => {
                egraph[Id::from(at)].data.facts.map_or(Origin::Unknown, Origin::Drawn)
            }
            _ if oldest[at] < at && !node.is_leaf() => Origin::SameAs(oldest[at]),
            _ if node.head.ty.scalar().is_none() => Origin::Address,
            (Some(scalar), _) => Origin::Drawn(Facts::unknown(scalar)),
        };
        let mut origins: Vec<_> = nodes.iter().enumerate().map(origin).collect();
        for &(leaf, facts) in &journal.leaves {
            let facts = facts.filter(|_| !nodes[usize::from(leaf)].head.ty.is_tile());
            origins[usize::from(leaf)] = facts.map_or(origins[usize::from(leaf)], Origin::Drawn);
        }
        for union in journal.unions.iter().filter(|it| !matches!(it.reason, Reason::Unwritten)) {
            let old = usize::from(union.old);
            let has_no_term = |at: usize| !has_term(nodes[at].head.op);
            let first = oldest[old];
            if has_no_term(old) && has_no_term(first) && !nodes[first].children.is_empty() {
                origins[first] = Origin::Unknown;
            }
        }
        let rng = Rng::with_seed((nodes.len() ^ (journal.unions.len() << 16)) as u64);
        Self { egraph, journal, rng, origins, oldest, values: Vec::with_capacity(nodes.len()) }
    }

    fn draw(&mut self) {
        self.values.clear();
        for (at, node) in self.egraph.nodes().iter().enumerate() {
            let value = match self.origins[at] {
                Origin::Unknown => None,
                Origin::Constant(bits) => Some(bits),
                Origin::Drawn(facts) => Some(self.within(facts, node.head.ty)),
                Origin::Address => Some(self.rng.u64(..)),
                Origin::Computed => {
                    let operands = node.children.iter().map(|&child| self.typed(child));
                    evaluate(node.head.op, operands, node.head.ty)
                }
                Origin::SameAs(older) => self.values[older],
            };
            self.values.push(value);
        }
    }

    /// A value for a leaf: an input, or one at or beside a constant or an earlier value.
    fn within(&mut self, facts: Facts, ty: Type) -> u64 {
        let scalar = ty.scalar().expect("it has facts");
        for _ in 0..TRIES {
            let other = self.rng.u32(..self.origins.len() as u32) as usize;
            let near = self.egraph.nodes()[other].constant();
            let near = near.or_else(|| *self.values.get(other)?);
            let bits = match near.filter(|_| self.egraph.nodes()[other].head.ty == ty) {
                Some(bits) if ty != Type::CHAR && self.rng.bool() => {
                    bits.wrapping_add(pick(&mut self.rng, &[0, 0, 1, u64::MAX])) & scalar.mask()
                }
                _ => numbers::input(&mut self.rng, ty),
            };
            if allows(facts, scalar, bits) {
                return bits;
            }
        }
        let (min, max) = facts.unsigned_bounds();
        pick(&mut self.rng, &[min, max])
    }

    fn typed(&self, id: Id) -> Option<(u64, Scalar)> {
        self.values[usize::from(id)].zip(scalar_of(self.egraph.id_to_node(id).head.ty))
    }

    /// Its constant if it has one, and else the value of its oldest node.
    fn of_class(&self, id: Id) -> Option<u64> {
        self.egraph[id].data.constant.or(self.values[self.oldest[usize::from(id)]])
    }

    fn differ(&self, a: Id, b: Id) -> bool {
        self.typed(a).zip(self.typed(b)).is_some_and(|((a, scalar), (b, _))| !scalar.same(a, b))
    }

    fn false_union(&self, rules: &[Rule]) -> Option<FalseUnion> {
        let union = self.journal.unions.iter().find(|union| self.differ(union.old, union.new))?;
        let (old, new) = (self.show(union.old), self.show(union.new));
        let Reason::Rule(found) = &union.reason else {
            return Some(FalseUnion {
                rule: None,
                message: format!("{old} was merged with {new}"),
            });
        };
        let values = found.variables.iter().map(|&class| self.show(class));
        Some(blame(&rules[found.rule], [old, new], values))
    }

    /// Finds a node that disagrees with its class, though no rule's union is false.
    fn false_class(&self) -> Option<FalseUnion> {
        // An unknown value may hide a rule's false union, and all that follows from it.
        let is_known = |id: Id| {
            self.typed(id).is_some() || scalar_of(self.egraph.id_to_node(id).head.ty).is_none()
        };
        if !self.journal.unions.iter().all(|union| is_known(union.old) && is_known(union.new)) {
            return None;
        }
        let id = (0..self.values.len()).map(Id::from).find(|&id| {
            let facts = self.typed(id).zip(self.egraph[id].data.facts);
            self.differ(id, self.oldest[usize::from(id)].into())
                || facts.is_some_and(|((bits, scalar), facts)| !allows(facts, scalar, bits))
        })?;
        let (op, value) = (self.egraph.id_to_node(id).head.op.name, self.show(id));
        Some(FalseUnion { rule: None, message: format!("`{op}` is {value}, and its class is not") })
    }

    fn show(&self, id: Id) -> String {
        show(self.egraph.id_to_node(id).head.ty, self.values[usize::from(id)])
    }
}

/// What holds a value of `ty`, if that is a number or a pointer.
fn scalar_of(ty: Type) -> Option<Scalar> {
    ty.scalar().or_else(|| TypeClass::POINTER.admits(ty).then_some(Scalar::Int(64)))
}

fn has_term(op: Op) -> bool {
    matches!(op.meaning, Meaning::Pure(_) | Meaning::Memory(Memory::Offset))
}

fn evaluate(
    op: Op,
    operands: impl Iterator<Item = Option<(u64, Scalar)>>,
    result: Type,
) -> Option<u64> {
    let operands: smallvec::SmallVec<[_; 4]> = operands.collect::<Option<_>>()?;
    if let (Meaning::Memory(Memory::Offset), [address, offset]) = (&op.meaning, &operands[..]) {
        return Some(address.0.wrapping_add(offset.0));
    }
    let term = &op.as_pure()?.term;
    let has_nan = operands.iter().any(|&(bits, scalar)| scalar.is_nan(bits));
    let is_settled = !(has_nan && term.mentions(ovir_ir::Prim::sees_nan_bits));
    scalar_of(result).filter(|_| is_settled).map(|it| term.eval(&mut Concrete, &operands, it))
}

fn blame(
    rule: &Rule,
    [left, right]: [String; 2],
    values: impl Iterator<Item = String>,
) -> FalseUnion {
    let mut message = format!("the left side is {left} and the right side {right}");
    for (at, (variable, value)) in rule.variables.iter().zip(values).enumerate() {
        let lead = if at == 0 { " where" } else { "," };
        message += &format!("{lead} {} = {value}", variable.name);
    }
    FalseUnion { rule: Some(rule.family().into()), message }
}

fn show(ty: Type, bits: Option<u64>) -> String {
    match (bits, ty.scalar()) {
        (None, _) => format!("some {ty}"),
        (Some(address), None) => format!("{address:#x}:{ty}"),
        (Some(bits), Some(float)) if float.is_float() => format!("{:?}:{ty}", float.to_f64(bits)),
        (Some(bits), Some(int)) => format!("{}:{ty}", int.signed(bits)),
    }
}

fn allows(facts: Facts, scalar: Scalar, bits: u64) -> bool {
    facts.meet(&Facts::constant(scalar, bits)).is_some()
}
