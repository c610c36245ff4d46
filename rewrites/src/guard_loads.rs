//! `guard-loads`: hoists a load that may trap out of a loop that may not run.
//!
//! `saturate` hoists a load only to where it is safe or sure to run. This pass makes such a place:
//! it works out the loop's first test ahead of the loop, and loads under that condition. If the test
//! fails the loop does not run, and the value, which is then undefined, is never used.

use cranelift_entity::{EntitySet, SecondaryMap};
use ovir_alias::{Certainty, Clobbers, Places, Summaries, Sure};
use ovir_core::{basic, compare, control};
use ovir_direct::ops as direct;
use ovir_flow::tokens::by_position;
use ovir_flow::{Flow, Incoming, Loops, Segment};
use ovir_ir::{
    Block, Choice, Function, Inst, Meaning, Memory, NewInst, Op, Successor, Type, Value,
};
use ovir_pass::{Changed, Pass, PassDef, Stats};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most ops that a loop's test may have, since they are copied.
const TEST_LIMIT: usize = 8;

/// The pass trades size for time, so does nothing unless `time_counts`.
pub fn pass(time_counts: bool) -> PassDef {
    let doc =
        "Hoists a load out of a loop that may not run, under a copy of the loop's first test.";
    PassDef::new("guard-loads", doc, &[], move |_| {
        Pass::refining(move |f, summaries, stats| {
            let hoist = |f: &mut Function| hoist(f, summaries, stats);
            Ok(if time_counts { by_position(f, &ovir_mem::ops::BEGIN, hoist) } else { Changed::No })
        })
    })
}

fn hoist(f: &mut Function, summaries: &Summaries, stats: &mut Stats) -> Changed {
    let guards = find_guards(f, summaries);
    if guards.is_empty() {
        return Changed::No;
    }
    let mut moved = EntitySet::new();
    moved.extend(guards.iter().flat_map(|guard| &guard.loads).copied());
    stats.add("loads hoisted", moved.iter().count());
    let blocks = f.walk_blocks();
    blocks.iter().for_each(|&block| f.retain_insts(block, |inst| !moved.contains(inst)));

    let mut preludes = SecondaryMap::<Inst, Vec<Inst>>::new();
    for guard in &guards {
        match guard.successor {
            Some(successor) => guard.branch(f, successor),
            None => preludes[guard.entry] = guard.nest(f),
        }
    }
    for block in blocks {
        for inst in f.take_insts(block) {
            preludes[inst].iter().chain([&inst]).for_each(|&inst| f.append(block, inst));
        }
    }
    Changed::Yes
}

/// A loop's first test, and the loads that are sure to run if it passes.
struct Guard {
    /// The op that enters the loop, and for a terminator the successor by which it does.
    entry: Inst,
    successor: Option<usize>,
    test: Test,
    loads: Vec<Inst>,
}

enum Test {
    Below {
        lower: Value,
        upper: Value,
        is_unsigned: bool,
    },
    /// The ops of a loop's header that give `condition`, with its parameters bound as on entry.
    Header {
        ops: Vec<Inst>,
        bindings: Vec<(Value, Value)>,
        condition: Value,
        enters_if: bool,
    },
}

fn find_guards(f: &Function, summaries: &Summaries) -> Vec<Guard> {
    let is_load = |&inst: &Inst| {
        matches!(f.op(inst).meaning, Meaning::Memory(Memory::Load)) && !f.attrs(inst).is_annotated()
    };
    if !f.all_insts().any(|inst| is_load(&inst)) {
        return Vec::new();
    }
    let flow = Flow::new(f);
    let (loops, certainty) = (Loops::new(&flow), Certainty::new(f, &flow, summaries));
    let mut clobbers = None;
    let mut guards = indexmap::IndexMap::<Segment, Option<(Segment, Guard)>>::new();
    for &segment in flow.preorder().iter().filter(|&&segment| loops.depth(segment) > 0) {
        for load in flow.insts(f, segment).iter().copied().filter(is_load) {
            let Sure { segment: body, is_top: true } = certainty.of(load, segment) else {
                continue;
            };
            let found =
                guards.entry(body).or_insert_with(|| guard_of(f, &flow, &loops, summaries, body));
            let Some((top, guard)) = found else { continue };
            let is_fixed =
                |&value: &Value| flow.definer(f, value).is_some_and(|at| flow.dominates(at, *top));
            // Upstream has no plain value to stand for an undefined buffer.
            let is_buffer = f.ty(f.result(load)).as_buffer().is_some();
            if !is_buffer && f.operands(load).iter().all(is_fixed) {
                let clobbers = clobbers.get_or_insert_with(|| {
                    Clobbers::new(f, &flow, &Places::new(f, &flow), summaries)
                });
                guard.loads.extend(
                    clobbers
                        .of(load)
                        .filter(|on| flow.dominates(on.clobber.segment, *top))
                        .map(|_| load),
                );
            }
        }
    }
    guards
        .into_values()
        .flatten()
        .map(|(_, guard)| guard)
        .filter(|guard| !guard.loads.is_empty())
        .collect()
}

/// If `body` is where a loop's test lets control in: the segment before the loop, and its guard.
fn guard_of(
    f: &Function,
    flow: &Flow,
    loops: &Loops,
    summaries: &Summaries,
    body: Segment,
) -> Option<(Segment, Guard)> {
    let into_body = sole_entry(f, flow, body)?;
    let (way_in, test) = match into_body.transfer.choice {
        Choice::StartCount(counter) if into_body.transfer.edges.first() == Some(into_body.edge) => {
            (
                into_body,
                Test::Below {
                    lower: counter.lower,
                    upper: counter.upper,
                    is_unsigned: counter.is_unsigned,
                },
            )
        }
        Choice::Case(condition)
            if f.ty(condition) == Type::I1 && into_body.transfer.edges.len() == 2 =>
        {
            let header = into_body.from;
            let way_in = sole_entry(f, flow, header)
                .filter(|way_in| loops.depth(way_in.from) < loops.depth(header))?;
            let leaves = flow.successors(header).any(|to| loops.depth(to) < loops.depth(header));
            let is_quiet = flow
                .insts(f, header)
                .iter()
                .all(|&inst| !summaries.hidden_effects(f, inst).is_observable);
            let is_plain = leaves
                && is_quiet
                && loops.depth(body) >= loops.depth(header)
                && !flow.is_sealed(header);
            let ops = test_ops(f, flow, header, condition).filter(|_| is_plain)?;
            let enters_if = into_body.transfer.edge_for(1) == Some(into_body.edge);
            (
                way_in,
                Test::Header {
                    ops,
                    bindings: f.bindings(way_in.inst, way_in.edge).collect(),
                    condition,
                    enters_if,
                },
            )
        }
        _ => return None,
    };
    let successor = match f.successors(way_in.inst) {
        [] if way_in.transfer.choice == Choice::Always || matches!(test, Test::Below { .. }) => {
            None
        }
        [] => return None,
        _ => way_in.transfer.edges.iter().position(|edge| std::ptr::eq(edge, way_in.edge)),
    };
    let is_owner = successor.is_some() || matches!(f.op(way_in.inst).meaning, Meaning::Regions(_));
    is_owner
        .then_some((way_in.from, Guard { entry: way_in.inst, successor, test, loads: Vec::new() }))
}

/// The one edge into `segment` other than those that close its own loop.
fn sole_entry<'a>(f: &Function, flow: &'a Flow, segment: Segment) -> Option<Incoming<'a>> {
    let closes_loop = |edge: &Incoming<'_>| match f.op(edge.inst).meaning {
        Meaning::Yield => flow.preorder_index(edge.from) >= flow.preorder_index(segment),
        _ => flow.dominates(segment, edge.from),
    };
    let mut entries = flow.incoming(segment).filter(|edge| !closes_loop(edge));
    entries.next().filter(|_| entries.next().is_none())
}

/// The ops of `header` that `condition` needs, in order, if they are few and can run anywhere.
fn test_ops(f: &Function, flow: &Flow, header: Segment, condition: Value) -> Option<Vec<Inst>> {
    let mut needed = FxHashSet::from_iter([condition]);
    let mut ops = Vec::new();
    for &inst in flow.insts(f, header).iter().rev() {
        if f.results(inst).iter().any(|result| needed.contains(result)) {
            let op = f.op(inst);
            let is_safe = matches!(op.meaning, Meaning::Constant)
                || op.as_pure().is_some_and(|pure| pure.hazards.is_empty());
            if !is_safe || ops.len() == TEST_LIMIT {
                return None;
            }
            needed.extend(f.operands(inst));
            ops.push(inst);
        }
    }
    ops.reverse();
    Some(ops)
}

impl Guard {
    /// New instructions that give whether the test passes, its result, and the arm that then runs.
    fn copy_test(&self, f: &mut Function) -> (Vec<Inst>, Value, usize) {
        match self.test {
            Test::Below { lower, upper, is_unsigned } => {
                let op = if is_unsigned { &compare::ULT } else { &compare::SLT };
                let new = NewInst {
                    operands: &[lower, upper],
                    results: &[Type::I1],
                    ..NewInst::new(op, f.loc(self.entry))
                };
                let below = f.create(new);
                (vec![below], f.result(below), 0)
            }
            Test::Header { ref ops, ref bindings, condition, enters_if } => {
                let mut copies: FxHashMap<_, _> = bindings.iter().copied().collect();
                let copy_of =
                    |copies: &FxHashMap<_, _>, value| *copies.get(&value).unwrap_or(&value);
                let copy = |&inst: &Inst| {
                    let operands: Vec<_> =
                        f.operands(inst).iter().map(|&v| copy_of(&copies, v)).collect();
                    let (results, attrs) = (&[f.ty(f.result(inst))], f.attrs(inst).clone());
                    let copy = f.create(NewInst {
                        operands: &operands,
                        results,
                        attrs,
                        ..NewInst::new(f.op(inst), f.loc(inst))
                    });
                    copies.insert(f.result(inst), f.result(copy));
                    copy
                };
                let insts = ops.iter().map(copy).collect();
                (insts, copy_of(&copies, condition), usize::from(!enters_if))
            }
        }
    }

    /// Fills two arms, one with the loads and one with undefined values, and ends each with `end`.
    /// Gives the loads' old results, for whatever joins the arms to take over.
    fn fill(
        &self,
        f: &mut Function,
        arms: [Block; 2],
        loading: usize,
        end: Op,
        to: &[Successor],
    ) -> Vec<Value> {
        let results: Vec<_> = self.loads.iter().map(|&load| f.result(load)).collect();
        for (index, arm) in arms.into_iter().enumerate() {
            let mut operands = Vec::new();
            for (&load, &result) in self.loads.iter().zip(&results) {
                let inst = if index == loading {
                    load
                } else {
                    f.create(NewInst::new(&basic::UNDEF, f.loc(load)))
                };
                f.set_results(inst, &[]);
                operands.push(f.add_result(inst, f.ty(result)));
                f.append(arm, inst);
            }
            f.add(
                arm,
                NewInst {
                    operands: &operands,
                    successors: to,
                    ..NewInst::new(end, f.loc(self.entry))
                },
            );
        }
        results
    }

    /// The guard as instructions to put before an op with regions.
    fn nest(&self, f: &mut Function) -> Vec<Inst> {
        let (mut insts, condition, loading) = self.copy_test(f);
        let regions = [(); 2].map(|()| f.create_region());
        let arms = regions.map(|region| f.add_block(region));
        let results = self.fill(f, arms, loading, &direct::YIELD, &[]);
        let new = NewInst {
            operands: &[condition],
            regions: &regions,
            ..NewInst::new(&direct::IF, f.loc(self.entry))
        };
        let choice = f.create(new);
        f.set_results(choice, &results);
        insts.push(choice);
        insts
    }

    /// Puts the guard, as blocks, on the edge to one of a terminator's successors.
    fn branch(&self, f: &mut Function, successor: usize) {
        let (insts, condition, loading) = self.copy_test(f);
        let (header, loc) = (f.successors(self.entry)[successor], f.loc(self.entry));
        let region = f.region_of(header.block).expect("a successor is in a region");
        let [test, then, otherwise, join] = [(); 4].map(|()| f.add_block(region));
        let bare = |block| Successor { block, arg_count: 0 };

        insts.into_iter().for_each(|inst| f.append(test, inst));
        let arms = &[then, otherwise].map(bare);
        f.add(
            test,
            NewInst {
                operands: &[condition],
                successors: arms,
                ..NewInst::new(&control::BRANCH, loc)
            },
        );
        let to_join = Successor { block: join, arg_count: self.loads.len() as u32 };
        let results = self.fill(f, [then, otherwise], loading, &control::JUMP, &[to_join]);
        f.set_params(join, &results);

        let (_, args) = f.successor_args(self.entry).nth(successor).expect("it was just read");
        let mut operands = f.operands(self.entry).to_vec();
        let args: Vec<_> = operands.drain(args).collect();
        f.add(
            join,
            NewInst { operands: &args, successors: &[header], ..NewInst::new(&control::JUMP, loc) },
        );
        f.set_operands(self.entry, &operands);
        f.successors_mut(self.entry)[successor] = bare(test);
    }
}
