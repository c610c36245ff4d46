//! Decides where each variable gets a candidate parameter.
//!
//! The iterated frontier alone is too much: a thousand locals whose blocks may all return early
//! would each get a candidate, with a thousand inputs, at the common exit. Liveness would prune
//! those, but costs each variable its whole range. Instead, take the last segment that dominates
//! all of a variable's accesses. If nothing can be carried into it, because it writes first or lies
//! on no cycle, then the variable is dead at every join that it does not strictly dominate,
//! and at every one from which no way leads back to an access but through that segment.

use super::{Access, Home, Lists, Variable};
use crate::{Flow, Frontiers, Segment};
use cranelift_entity::{EntitySet, SecondaryMap};
use ovir_ir::{Function, Inst};
use smallvec::SmallVec;

/// How one variable is used in reachable code.
#[derive(Clone, Default)]
struct Usage {
    /// The segments of its first and last access, in preorder.
    span: Option<(Segment, Segment)>,
    starts_with_write: bool,
    /// Most variables of a front end's code never outlive a segment, and need no frontier.
    is_read_from_above: bool,
    writers: SmallVec<[Segment; 4]>,
}

/// Whether each variable can be promoted, and the segment and variable of each candidate.
pub(super) fn place(
    f: &Function,
    flow: &Flow,
    variables: &[Variable<'_>],
    accesses: &Lists<(Inst, Access)>,
) -> (Vec<bool>, Vec<(Segment, usize)>) {
    let mut sites = Vec::new();
    let mut tables = None;
    let usages = usages(flow, variables.len(), accesses);
    let is_promoted = usages.iter().zip(variables).enumerate().map(|(index, (usage, variable))| {
        let Some((first, last)) = usage.span else { return true };
        let home = if let Home::At(home) = variable.home { Some(home) } else { None };
        // Each scope's segments are consecutive in the preorder.
        if [home.unwrap_or(first), last].map(|at| flow.scope(at)) != [flow.scope(first); 2] {
            return false;
        }
        if !usage.is_read_from_above {
            return true;
        }
        let (frontiers, sealed, cyclic, returns) = tables.get_or_insert_with(|| {
            (Frontiers::new(flow), sealed(flow), maybe_cyclic(flow), Returns::new(flow))
        });
        let top = flow.common_dominator(first, last);
        let starts_afresh = variable.home == Home::Nearest
            || top == first && usage.starts_with_write
            || !cyclic.contains(top);
        let home = if starts_afresh { Some(top) } else { home };
        let horizon = home
            .and_then(|home| returns.horizon(flow.preorder_index(home), flow.preorder_index(last)));
        // Regions that share their arguments get a parameter all together, so are never passed over.
        let is_past = |join| {
            horizon.is_some_and(|horizon| flow.preorder_index(join) > horizon)
                && flow
                    .incoming(join)
                    .next()
                    .is_some_and(|edge| !f.successors(edge.inst).is_empty())
        };
        let exists = |join| {
            home.is_none_or(|home| home != join && flow.dominates(home, join)) && !is_past(join)
        };
        let joins = frontiers.joins_where(&usage.writers, exists);
        let is_promoted = !joins.iter().any(|&join| sealed.contains(join));
        sites.extend(joins.into_iter().filter(|_| is_promoted).map(|join| (join, index)));
        is_promoted
    });
    (is_promoted.collect(), sites)
}

fn usages(flow: &Flow, count: usize, accesses: &Lists<(Inst, Access)>) -> Vec<Usage> {
    let mut usages = vec![Usage::default(); count];
    for &segment in flow.preorder() {
        for &(_, access) in accesses.of(segment) {
            let (Access::Read(variable) | Access::Write(variable, _)) = access;
            let usage = &mut usages[variable];
            usage.starts_with_write |= usage.span.is_none() && matches!(access, Access::Write(..));
            usage.span.get_or_insert((segment, segment)).1 = segment;
            match access {
                _ if usage.writers.last() == Some(&segment) => {}
                Access::Read(_) => usage.is_read_from_above = true,
                Access::Write(..) => usage.writers.push(segment),
            }
        }
    }
    usages
}

/// Each edge that goes backwards in the preorder, by the places of its target and its source.
struct Returns(Vec<(u32, u32)>);

impl Returns {
    /// How many edges are followed for one variable.
    const LIMIT: usize = 64;

    fn new(flow: &Flow) -> Self {
        let edges = flow.preorder().iter().flat_map(|&to| {
            flow.incoming(to)
                .map(move |edge| (flow.preorder_index(to), flow.preorder_index(edge.from)))
        });
        Self(edges.filter(|(to, from)| to <= from).collect())
    }

    /// The last place from which control can come to one after `home` and up to `last`, without
    /// going back as far as `home`.
    fn horizon(&self, home: u32, mut last: u32) -> Option<u32> {
        let later = &self.0[self.0.partition_point(|&(to, _)| to <= home)..];
        for (count, &(to, from)) in later.iter().enumerate() {
            if to > last {
                break;
            }
            last = (count < Self::LIMIT).then_some(last.max(from))?;
        }
        Some(last)
    }
}

fn sealed(flow: &Flow) -> EntitySet<Segment> {
    let mut sealed = EntitySet::with_capacity(flow.len());
    sealed.extend(flow.segments().filter(|&segment| flow.is_sealed(segment)));
    sealed
}

/// The segments that some backward edge spans in reverse postorder, as it must any on a cycle.
fn maybe_cyclic(flow: &Flow) -> EntitySet<Segment> {
    let order = flow.reverse_postorder();
    let mut positions = SecondaryMap::<_, usize>::with_capacity(flow.len());
    order.iter().enumerate().for_each(|(position, &segment)| positions[segment] = position);
    let mut cyclic = EntitySet::with_capacity(flow.len());
    let mut earliest_target = usize::MAX;
    for (position, &segment) in order.iter().enumerate().rev() {
        earliest_target =
            flow.successors(segment).map(|to| positions[to]).fold(earliest_target, usize::min);
        cyclic.extend((earliest_target <= position).then_some(segment));
    }
    cyclic
}
