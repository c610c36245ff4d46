//! `if-convert`: runs both arms of a cheap choice and selects between their values, so that the
//! rules see a `select` where the source had a branch.

use crate::job::{self, Job};
use ovir_flow::{Edit, Flow, Incoming, Point, Segment, take_successor};
use ovir_ir::{Choice, Destination, Form, Function, Inst, Meaning, Scalar, Successor};
use ovir_ir::{Type, Value, attr};
use ovir_pass::{OptionDef, PassDef};
use smallvec::SmallVec;

const THRESHOLD: OptionDef = OptionDef::count(
    "threshold",
    6,
    "The most that the ops of both arms and the selects may cost together.",
);

pub(super) fn pass() -> PassDef {
    let doc = "Turns a choice between two cheap arms with no effects into selects.";
    PassDef::new("if-convert", doc, &[THRESHOLD], |options| {
        let threshold = options.count(&THRESHOLD);
        let branches = |f: &Function| f.block_capacity() > 1;
        job::pass(options.context, "choices converted", branches, move |job| {
            convert(job, threshold)
        })
    })
}

/// One way from a choice to where the ways meet.
struct Arm<'a> {
    /// What runs on the way.
    insts: &'a [Inst],
    last_edge: Incoming<'a>,
}

impl<'a> Arm<'a> {
    fn along(f: &'a Function, flow: &'a Flow, edge: Incoming<'a>) -> Self {
        let passes_through = |segment: Segment| {
            let (last_edge, (_, insts)) =
                (flow.outgoing(segment).next()?, flow.insts(f, segment).split_last()?);
            let is_plain = last_edge.transfer.choice == Choice::Always
                && matches!(f.op(last_edge.inst).meaning, Meaning::Jump | Meaning::Yield)
                && flow.params(f, segment).is_empty()
                && flow.incoming(segment).nth(1).is_none();
            is_plain.then_some(Self { insts, last_edge })
        };
        let through = flow.segment_at(edge.edge.to).and_then(passes_through);
        through.unwrap_or(Self { insts: &[], last_edge: edge })
    }

    fn args(&self, f: &'a Function) -> &'a [Value] {
        &f.operands(self.last_edge.inst)[self.last_edge.edge.args.clone()]
    }

    /// What running it costs, if that can do no harm.
    fn cost(&self, f: &Function) -> Option<u32> {
        self.insts.iter().map(|&inst| f.is_harmless(inst).then_some(f.op(inst).cost)).sum()
    }
}

/// A choice that can become selects.
struct Diamond {
    choice: Inst,
    condition: Value,
    insts: Vec<Inst>,
    join: Destination,
    /// For each parameter of the join, what it gets if the condition holds, and if not.
    inputs: SmallVec<[[Value; 2]; 4]>,
}

impl Diamond {
    /// The one that starts at the end of `segment`, and what its arms cost.
    fn at(f: &Function, flow: &Flow, segment: Segment) -> Option<(Self, u32)> {
        let (choice, transfer) = flow.exit(segment)?;
        let Choice::Case(condition) = transfer.choice else { return None };
        let is_plain = f.attrs(choice).iter().all(|attr| attr.name == attr::IMPLICIT);
        if !is_plain || f.ty(condition) != Type::I1 || transfer.edges.len() != 2 {
            return None;
        }
        let [then, otherwise] = [1, 0].map(|bit| {
            let taken = transfer.edge_for(bit)?;
            Some(Arm::along(f, flow, flow.outgoing(segment).find(|out| out.edge == taken)?))
        });
        let (then, otherwise) = then.zip(otherwise)?;
        let join = then.last_edge.edge.to;
        let closes = match f.op(choice).meaning {
            Meaning::Branch => matches!(join, Destination::Block(_)),
            _ => join == Destination::After(choice),
        };
        if !closes || otherwise.last_edge.edge.to != join {
            return None;
        }
        let cost = then.cost(f)? + otherwise.cost(f)?;
        let inputs = then.args(f).iter().zip(otherwise.args(f)).map(|(&a, &b)| [a, b]).collect();
        let insts = [then.insts, otherwise.insts].concat();
        Some((Self { choice, condition, insts, join, inputs }, cost))
    }

    fn selects(&self) -> impl Iterator<Item = [Value; 2]> {
        self.inputs.iter().copied().filter(|[a, b]| a != b)
    }

    fn pays(&self, job: &Job<'_>, arms_cost: u32, threshold: u32) -> bool {
        let (f, count) = (&*job.f, self.selects().count() as u32);
        let is_cheap = |inputs: [Value; 2]| {
            let (op, result) = (job.staples.select, f.ty(inputs[0]));
            let form = Form { op, operand: Type::I1, result, constant: None, in_range: true };
            // Where a select is written as a branch, only one that becomes logic is a gain.
            let is_logic = result.scalar() == Some(Scalar::BOOL)
                && arms_cost == 0
                && inputs.iter().any(|&input| f.constant(input).is_some());
            result.scalar().is_some() && (is_logic || job.target.size(&form) == Some(1))
        };
        let saved_ops = 1 + u32::from(matches!(self.join, Destination::Block(_)));
        arms_cost + count <= threshold
            && (job.time_counts || count <= saved_ops)
            && self.selects().all(is_cheap)
    }
}

fn convert(job: Job<'_>, threshold: u32) -> usize {
    let found = job.flow.preorder().iter().filter_map(|&at| Diamond::at(job.f, job.flow, at));
    let paying = found.filter(|(diamond, cost)| diamond.pays(&job, *cost, threshold));
    let diamonds: Vec<_> = paying.map(|(diamond, _)| diamond).collect();
    let Job { f, staples, .. } = job;
    let mut edit = Edit::new(f, staples);
    for Diamond { choice, condition, insts, join, inputs } in &diamonds {
        edit.removed.extend(insts.iter().copied());
        edit.insert(Point::before(*choice), insts.clone());
        let chosen: Vec<_> = edit.build(Point::before(*choice), |b| {
            let choose = |&[then, otherwise]: &[Value; 2]| match then == otherwise {
                true => then,
                false => b.value(staples.select, &[*condition, then, otherwise], b.f.ty(then)),
            };
            inputs.iter().map(choose).collect()
        });
        for (&value, param) in chosen.iter().zip(edit.f.destination_params(*join).to_vec()) {
            edit.f.inherit_name(value, param);
        }
        if let Destination::Block(block) = *join {
            take_successor(edit.f, staples, *choice, 0);
            edit.f.set_operands(*choice, &chosen);
            let arg_count = chosen.len() as u32;
            edit.f.set_successors(*choice, &[Successor { block, arg_count }]);
        } else {
            for (&result, value) in edit.f.results(*choice).iter().zip(chosen) {
                edit.replaced.replace(result, value);
            }
            edit.removed.insert(*choice);
        }
    }
    edit.finish();
    diamonds.len()
}
