//! How control and values leave an instruction.
//!
//! Branches between blocks and ops with regions answer the same question with a [`Transfer`], so
//! the control-flow view, the interpreter and the exporters treat them alike.

use crate::{Block, Function, Inst, Meaning, PassesContinuation, Region, Scope, Value, attr};
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

/// The ways on from one instruction, and how a run picks among them.
#[derive(Clone, Debug)]
pub struct Transfer {
    pub choice: Choice,
    pub edges: SmallVec<[Edge; 2]>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Choice {
    /// The only edge; or with none, a trap.
    Always,
    /// The edge whose `case` equals this value, else the one without a case.
    Case(Value),
    /// Sets the counter to its lower bound. The first edge if it is then below the upper bound,
    /// else the second.
    StartCount(Counter),
    /// Adds the step to the counter, wrapping, and chooses as `StartCount` does.
    StepCount(Counter),
    /// Any edge or none, and the destination's parameters get values that Ovir cannot see.
    Unknown,
}

/// The counter of a counted loop.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Counter {
    /// The body's first parameter.
    pub value: Value,
    pub lower: Value,
    pub upper: Value,
    pub step: Value,
    pub is_unsigned: bool,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Edge {
    pub to: Destination,
    /// The operands that become the destination's last parameters. Edges may share them.
    pub args: Range<usize>,
    pub case: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Destination {
    Block(Block),
    /// The point after an op with regions, whose results are the parameters.
    After(Inst),
    Caller,
}

/// How control passes through an op's regions. Both functions may assume that the op is verified.
///
/// Passes add and remove parameters through this description. An edge whose `args` reach the last
/// operand takes one more argument when one more operand is appended. Edges that share such `args`
/// must lead to destinations with the same predecessors.
pub struct RegionFlow {
    /// Where control goes from the op itself.
    pub enter: fn(&Function, Inst) -> Transfer,
    /// Where it goes from a yield (the last argument) in one of the op's regions.
    pub leave: fn(&Function, Inst, Inst) -> Transfer,
}

impl Counter {
    /// Whether the loop goes on with the bits `count`, if its upper bound has the bits `upper`.
    pub fn is_below(&self, f: &Function, count: u64, upper: u64) -> bool {
        let signed = f.ty(self.value).scalar().filter(|_| !self.is_unsigned);
        signed.map_or(count < upper, |scalar| scalar.signed(count) < scalar.signed(upper))
    }
}

impl Edge {
    pub fn new(to: Destination, args: Range<usize>) -> Self {
        Self { to, args, case: None }
    }
}

impl Transfer {
    pub fn always(edge: Edge) -> Self {
        Self { choice: Choice::Always, edges: smallvec![edge] }
    }

    pub fn branch(condition: Value, then: Edge, otherwise: Edge) -> Self {
        let then = Edge { case: Some(1), ..then };
        Self { choice: Choice::Case(condition), edges: smallvec![then, otherwise] }
    }

    /// A choice among `edges`: the default, then one for each of `cases`.
    pub fn switch(selector: Value, cases: &[u64], edges: impl Iterator<Item = Edge>) -> Self {
        let cases = std::iter::once(None).chain(cases.iter().copied().map(Some));
        let edges = edges.zip(cases).map(|(edge, case)| Edge { case, ..edge }).collect();
        Self { choice: Choice::Case(selector), edges }
    }

    /// The edge that is taken, if constants say. A counted loop is asked about its first trip.
    /// `resolve` gives what a value has been replaced by.
    pub fn decide(&self, f: &Function, mut resolve: impl FnMut(Value) -> Value) -> Option<&Edge> {
        let mut constant = |value| f.constant(resolve(value));
        let (counter, offset) = match self.choice {
            Choice::Always => return self.edges.first(),
            Choice::Case(selector) => return self.edge_for(constant(selector)?),
            Choice::Unknown => return None,
            Choice::StartCount(counter) if counter.lower == counter.upper => {
                return self.edges.get(1);
            }
            Choice::StartCount(counter) => (counter, 0),
            Choice::StepCount(counter) => (counter, constant(counter.step)?),
        };
        let scalar = f.ty(counter.value).scalar()?;
        let count = constant(counter.lower)?.wrapping_add(offset) & scalar.mask();
        self.edges.get(usize::from(!counter.is_below(f, count, constant(counter.upper)?)))
    }

    /// Whether a yield with this transfer may go round a loop that need not end.
    pub fn may_repeat_forever(&self) -> bool {
        !matches!(self.choice, Choice::StepCount(_))
            && self.edges.iter().any(|edge| matches!(edge.to, Destination::Block(_)))
    }

    /// The edge that [`Choice::Case`] takes for `selector`.
    pub fn edge_for(&self, selector: u64) -> Option<&Edge> {
        let with = |case| self.edges.iter().find(|edge| edge.case == case);
        with(Some(selector)).or_else(|| with(None))
    }
}

impl Function {
    /// Where control goes from `inst`, unless simply on to the next instruction.
    pub fn transfer(&self, inst: Inst) -> Option<Transfer> {
        let op = self.op(inst);
        let edges = || {
            let successors = self.successor_args(inst);
            successors.map(|(block, args)| Edge::new(Destination::Block(block), args))
        };
        let unknown = || Transfer { choice: Choice::Unknown, edges: edges().collect() };
        Some(match &op.meaning {
            Meaning::Jump | Meaning::Unreachable => {
                Transfer { choice: Choice::Always, edges: edges().collect() }
            }
            Meaning::Branch => {
                let mut edges = edges();
                Transfer::branch(self.operands(inst)[0], edges.next()?, edges.next()?)
            }
            Meaning::Switch => {
                let cases = self.attrs(inst).numbers(attr::CASES).unwrap_or_default();
                Transfer::switch(self.operands(inst)[0], cases, edges())
            }
            Meaning::Return => {
                Transfer::always(Edge::new(Destination::Caller, 0..self.operands(inst).len()))
            }
            Meaning::Regions(flow) => (flow.enter)(self, inst),
            Meaning::Yield => {
                let parent = self.parent(inst)?;
                match &self.op(parent).meaning {
                    Meaning::Regions(flow) => (flow.leave)(self, parent, inst),
                    _ => unknown(),
                }
            }
            _ if op.is_terminator || !self.successors(inst).is_empty() => unknown(),
            _ => return None,
        })
    }

    /// The nearest op around `inst` whose regions are not just control flow: the function, or an
    /// op that Ovir does not understand. An [exit](crate::OpDef::is_exit) leaves all between.
    pub fn boundary(&self, inst: Inst) -> Option<Inst> {
        let mut around = std::iter::successors(self.parent(inst), |&parent| self.parent(parent));
        around.find(|&parent| !matches!(self.op(parent).meaning, Meaning::Regions(_)))
    }

    /// Every instruction that ends a run of the function's body, early ones included. One that
    /// does not mean [`Meaning::Return`] or [`Meaning::Unreachable`] does so in an unknown way.
    pub fn exits(&self) -> Vec<Inst> {
        let (mut regions, mut exits) = (vec![self.body()], Vec::new());
        while let Some(region) = regions.pop() {
            for insts in self.blocks(region).iter().map(|&block| self.insts(block)) {
                let holds_flow = |&&op: &&Inst| matches!(self.op(op).meaning, Meaning::Regions(_));
                regions.extend(insts.iter().filter(holds_flow).flat_map(|&op| self.regions(op)));
                exits.extend(insts.last().filter(|&&last| {
                    self.successors(last).is_empty()
                        && !matches!(self.op(last).meaning, Meaning::Yield)
                }));
            }
        }
        exits
    }

    /// Those of the [exits](Self::exits) that return.
    pub fn returns(&self) -> Vec<Inst> {
        let mut exits = self.exits();
        exits.retain(|&exit| matches!(self.op(exit).meaning, Meaning::Return));
        exits
    }

    /// Whether `region` may be given more blocks.
    pub fn takes_blocks(&self, region: Region) -> bool {
        let allows = |op: crate::Op| {
            matches!(op.meaning, Meaning::Function) || op.interface::<Scope>().is_some()
        };
        self.blocks(region).len() > 1 || self.owner(region).is_some_and(|op| allows(self.op(op)))
    }

    /// Whether `inst` passes its own function's return continuation on to its callee.
    pub fn is_tail_call(&self, inst: Inst) -> bool {
        let Some(&[.., call, end]) = self.block_of(inst).map(|block| self.insts(block)) else {
            return false;
        };
        call == inst
            && self.op(call).interface::<PassesContinuation>().is_some()
            && matches!(self.op(end).meaning, Meaning::Return)
            && self.operands(end) == self.results(call)
    }

    /// The values that are defined on arrival at `destination`.
    pub fn destination_params(&self, destination: Destination) -> &[Value] {
        match destination {
            Destination::Block(block) => self.params(block),
            Destination::After(inst) => self.results(inst),
            Destination::Caller => &[],
        }
    }

    /// Each parameter that `edge` out of `inst` sets, with the value that it gets.
    pub fn bindings(&self, inst: Inst, edge: &Edge) -> impl Iterator<Item = (Value, Value)> {
        let params = self.destination_params(edge.to);
        let set = &params[params.len().saturating_sub(edge.args.len())..];
        set.iter().copied().zip(self.operands(inst)[edge.args.clone()].iter().copied())
    }
}
