//! `copy-prop`: removes each parameter that is dead, or that only ever receives one value.
//!
//! First the uses of such a parameter are given that value, which leaves it dead. Then the dead
//! ones go. Both steps are optimistic, so cycles through blocks, regions and calls go too.
//!
//! The functions whose signatures may change, and their callers, are worked on as one *group*: in
//! parallel on what each holds, and with one worklist for what passes between them. Every other
//! function is a group by itself.

mod constants;
mod unused;

use ovir_flow::Flow;
use ovir_ir::{Diagnostic, Function, Inst, Linkage, Meaning, Module, Value};
use ovir_pass::{Changed, Stats};
use rayon::prelude::*;

#[derive(Clone, Copy, Default, Debug)]
pub struct CopyProp {
    /// Whether no signature may change.
    pub bb_only: bool,
    /// Whether to skip each function that would be a group by itself, as `simplify` serves it too.
    pub calls_only: bool,
    /// See [`ovir_ir::Target::pools_constants`].
    pub pools_constants: bool,
}

pub fn copy_prop(
    module: &mut Module,
    CopyProp { bb_only, calls_only, pools_constants }: CopyProp,
    stats: &mut Stats,
) -> Result<Changed, Diagnostic> {
    let links = match !bb_only && module.functions.iter().any(is_private_definition) {
        true => link(module)?,
        false => Vec::new(),
    };
    let mut group = Vec::new();
    let mut others = Vec::new();
    let mut links = links.into_iter();
    for f in std::iter::once(&mut module.shell).chain(&mut module.functions) {
        match links.next().flatten() {
            Some(links) => group.push((f, links)),
            None => others.push(f),
        }
    }

    let mut group: Vec<_> = group.into_par_iter().map(|(f, links)| Member::new(f, links)).collect();
    let together = run(&mut group, pools_constants);
    let alone = others.into_par_iter().filter(|f| !calls_only && has_inner_params(f));
    let alone = alone.map(|f| run(&mut [Member::new(f, Links::default())], pools_constants));
    let edits = alone.reduce(Edits::default, Edits::and).and(together);
    stats.add("parameters and results removed", edits.removed);
    Ok(Changed::from(edits.has_replaced || edits.removed > 0))
}

fn run(group: &mut [Member<'_>], pools_constants: bool) -> Edits {
    constants::propagate(group, pools_constants);
    let removed = unused::remove(group);
    Edits { removed, has_replaced: group.iter().any(|member| member.has_replaced) }
}

#[derive(Default)]
struct Edits {
    removed: usize,
    has_replaced: bool,
}

impl Edits {
    fn and(self, other: Self) -> Self {
        let has_replaced = self.has_replaced | other.has_replaced;
        Self { removed: self.removed + other.removed, has_replaced }
    }
}

fn is_private_definition(f: &Function) -> bool {
    f.is_private() && f.entry(f.body()).is_some()
}

/// Whether `f` has a parameter other than its own, be it a result of an op with regions.
fn has_inner_params(f: &Function) -> bool {
    let has_params = |block| {
        let owner = f.region_of(block).and_then(|region| f.owner(region));
        let joins =
            |op| matches!(f.op(op).meaning, Meaning::Regions(_)) && !f.results(op).is_empty();
        !f.params(block).is_empty() || owner.is_some_and(joins)
    };
    f.block_capacity() > 1 && f.walk_blocks().into_iter().skip(1).any(has_params)
}

/// A function's ties to the members of its group, each of which is known by its index there.
#[derive(Default)]
struct Links {
    /// Its calls of functions whose signatures may change.
    calls: Vec<(Inst, usize)>,
    /// Every call of it, if its own signature may change.
    callers: Vec<(usize, Inst)>,
    /// The op of the shell that holds it, and so decides what its symbols mean.
    holder: Option<Inst>,
}

/// The links of each unit of the module that has any.
fn link(module: &Module) -> Result<Vec<Option<Links>>, Diagnostic> {
    let linkage = Linkage::new(module)?;
    let callers_of = |unit: usize| {
        let function = unit.checked_sub(1).filter(|&function| linkage.is_only_called(function));
        function.map_or(&[][..], |function| linkage.calls_to(function))
    };
    let calls_in = |unit| {
        let calls = linkage.calls_in(unit).iter().map(|&(call, function)| (call, function + 1));
        calls.filter(|&(_, callee)| !callers_of(callee).is_empty())
    };
    let mut next = 0..;
    let is_linked = |unit| !callers_of(unit).is_empty() || calls_in(unit).next().is_some();
    let place = |unit| is_linked(unit).then(|| next.next()).flatten();
    let places: Vec<_> = (0..=module.functions.len()).map(place).collect();
    let member = |unit: usize| places[unit].expect("both ends of a call are in the group");
    let links = places.par_iter().enumerate().map(|(unit, place)| {
        place.map(|_| Links {
            calls: calls_in(unit).map(|(call, callee)| (call, member(callee))).collect(),
            callers: callers_of(unit).iter().map(|site| (member(site.unit), site.inst)).collect(),
            holder: module.anchor_of(unit).and_then(|anchor| module.shell.parent(anchor)),
        })
    });
    Ok(links.collect())
}

struct Member<'a> {
    f: &'a mut Function,
    flow: Flow,
    links: Links,
    /// Whether some use of a parameter was given another value.
    has_replaced: bool,
}

impl<'a> Member<'a> {
    /// Starts by forwarding the values that need no look outside the function.
    fn new(f: &'a mut Function, links: Links) -> Self {
        let mut flow = Flow::new(f);
        let has_replaced = ovir_simplify::forward_uniform(f, &flow, &mut Stats::default());
        if has_replaced {
            flow = Flow::new(f);
        }
        Self { f, flow, links, has_replaced }
    }

    /// The function's own parameters.
    fn params(&self) -> &[Value] {
        self.f.entry(self.f.body()).map_or(&[], |entry| self.f.params(entry))
    }

    /// Whether its signature may change.
    fn is_open(&self) -> bool {
        !self.links.callers.is_empty()
    }
}
