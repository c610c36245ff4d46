//! `ssa-constr`: turns cells of memory into values.
//!
//! Each round finds the allocations that are only ever reached at constant offsets ([`cells`]),
//! splits those of tuples into one for each field ([`split`]), and hands every cell to
//! [`ovir_flow::ssa`] as a variable. That may expose more: an address or an index that was itself
//! kept in a slot.

mod cells;
mod flatten;
mod globals;
mod split;

pub use flatten::{Signatures, flatten_tuples};
pub use globals::may_retype_global;

use crate::ops::{BEGIN, REMEM};
use cells::{Cells, Role};
use ovir_core::basic::UNDEF;
use ovir_flow::ssa::{self, Access, Constructed, Home, Variable};
use ovir_flow::{Flow, tokens};
use ovir_ir::{Attrs, Function};
use ovir_pass::{Changed, Pass, PassDef, Stats};

/// A chain of slots that each hold the next one's address must not take quadratic time.
const ROUND_LIMIT: usize = 8;

pub(crate) fn passes() -> Vec<PassDef> {
    let doc = "Turns allocations whose address does not escape into values.";
    let build = |_: &ovir_pass::Options| Pass::refining(|f, _, stats| Ok(ssa_constr(f, stats)));
    vec![PassDef::new("ssa-constr", doc, &[], build)]
}

pub fn ssa_constr(f: &mut Function, stats: &mut Stats) -> Changed {
    // The arena is quicker to scan than the body, but also holds what was deleted.
    let allocates = |inst| f.op(inst).allocates();
    if !(f.all_insts().any(allocates) && f.walk().any(allocates)) {
        return Changed::No;
    }
    let leaves_remem = tokens::has_tokens(f);
    tokens::by_position(f, &BEGIN, |f| {
        let mut changed = Changed::No;
        for _ in 0..ROUND_LIMIT {
            let mut flow = Flow::new(f);
            let mut cells = Cells::find(f, &flow);
            if let Some(on_tuples) = cells.on_tuples(f) {
                split::split_allocations(f, &on_tuples);
                changed = Changed::Yes;
                flow = Flow::new(f);
                cells = Cells::find(f, &flow);
            }
            let Some(constructed) = construct(f, &flow, &cells) else { break };
            changed |= sweep(f, &cells, &constructed, leaves_remem, stats);
            if !cells.obstacles.iter().any(|&inst| constructed.spent.contains(inst)) {
                break;
            }
        }
        changed
    })
}

/// Makes values of the cells, if there are any.
fn construct(f: &mut Function, flow: &Flow, cells: &Cells) -> Option<Constructed> {
    cells.promotable().next()?;
    let name = |inst| f.value_name(f.result(inst)).unwrap_or_default().to_owned();
    let names: Vec<_> = cells.promotable().map(|allocation| name(allocation.inst)).collect();
    let mut variables = Vec::new();
    for (allocation, name) in cells.promotable().zip(&names) {
        let (ty, home) =
            (allocation.cell, flow.segment_of(allocation.inst).map_or(Home::Scope, Home::At));
        variables.extend(allocation.variables().map(|_| Variable { ty, name, home }));
    }
    Some(ssa::construct(f, flow, &variables, &UNDEF, |f, inst| {
        let (allocation, role) = cells.role(inst)?;
        match role {
            Role::Load(cell) => Some(Access::Read(allocation.variable(cell))),
            Role::Store(cell) => {
                Some(Access::Write(allocation.variable(cell), f.operands(inst)[0]))
            }
            Role::Upkeep => None,
        }
    }))
}

/// Removes the spent loads and stores, and all that is left of an allocation that has no others.
fn sweep(
    f: &mut Function,
    cells: &Cells,
    Constructed { is_promoted, spent }: &Constructed,
    leaves_remem: bool,
    stats: &mut Stats,
) -> Changed {
    let is_gone =
        |allocation: &cells::Allocation| !is_promoted[allocation.variables()].contains(&false);
    let gone = cells.promotable().filter(|allocation| is_gone(allocation)).count();
    stats.add("allocations promoted", gone);
    for block in f.walk_blocks() {
        for inst in f.take_insts(block) {
            match cells.role(inst) {
                Some((_, Role::Store(_))) if spent.contains(inst) && leaves_remem => {
                    f.set_op(inst, &REMEM);
                    f.set_operands(inst, &[]);
                    f.set_attrs(inst, Attrs::EMPTY);
                }
                Some((allocation, _)) if spent.contains(inst) || is_gone(allocation) => continue,
                _ => {}
            }
            f.append(block, inst);
        }
    }
    (gone > 0 || !spent.is_empty()).into()
}
