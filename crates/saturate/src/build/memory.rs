//! Loads, stores and states of memory as e-nodes.
//!
//! A state stands for all of memory at one point. A store is a function from the state just before
//! it. A load reads the last state in which its place may have changed, which the alias analysis
//! names, so equal loads share a class and a rule finds the store that matters right under a load.

use super::Builder;
use crate::language::ELEMENT;
use crate::{Node, Reason};
use egg::Id;
use ovir_alias::{Place, State};
use ovir_flow::Segment;
use ovir_ir::{DYNAMIC, Inst, Meaning, Memory, Op, Type};

impl Builder<'_, '_> {
    /// The class of a load, and the earliest segment to whose end it may move.
    pub(super) fn load(
        &mut self,
        inst: Inst,
        operands: &[Id],
        sure_from: Segment,
    ) -> Option<(Id, Segment)> {
        let (f, flow) = (self.f, self.flow);
        let (clobber, place) = (self.clobbers.of(inst)?.clobber, self.places.read_by(inst)?);
        let children = [self.state(clobber), self.pointer(operands, place)];
        self.load_op = Some(f.op(inst));
        let class = self.access(inst, f.ty(f.result(inst)), &children);
        // Nothing can be put after a terminator that writes.
        let follows_exit = clobber.after.is_some()
            && clobber.after == flow.exit(clobber.segment).map(|(exit, _)| exit);
        let floor = match self.cannot_trap(inst, operands) && !follows_exit {
            true => self.scope,
            false => sure_from,
        };
        Some((class, flow.later(floor, clobber.segment)))
    }

    /// The states before and after a store.
    pub(super) fn store(&mut self, inst: Inst, operands: &[Id]) -> Option<[Id; 2]> {
        let (dependence, place) = (self.clobbers.of(inst)?, self.places.written_by(inst)?);
        let (value, pointer) = (operands[0], self.pointer(&operands[1..], place));
        let before = self.state(dependence.previous);
        if let Some(load) = self.load_op {
            self.restate_load(load, dependence.clobber, before, pointer, value);
        }
        let after = self.access(inst, Type::TOKEN, &[before, pointer, value]);
        self.states.insert(State { segment: self.here, after: Some(inst) }, after);
        Some([before, after])
    }

    fn access(&mut self, inst: Inst, ty: Type, children: &[Id]) -> Id {
        let node = Node::new(self.f.op(inst), ty, children);
        self.rewriter.record(|journal, _| drop(journal.accesses.insert(inst, node.clone())));
        self.rewriter.add(node)
    }

    /// If `value` is what the place held in an `earlier` state that is still current for it, says
    /// so of the state `now`, where a rule about the store can see it.
    fn restate_load(&mut self, load: Op, earlier: State, now: Id, pointer: Id, value: Id) {
        let Some(&earlier) = self.states.get(&earlier).filter(|&&earlier| earlier != now) else {
            return;
        };
        let egraph = &self.rewriter.egraph;
        let of = |state| Node::new(load, self.rewriter.egraph[value].data.ty, &[state, pointer]);
        if egraph.lookup(of(earlier)) == Some(egraph.find(value)) {
            let restated = self.rewriter.add(of(now));
            self.rewriter.equate(restated, value, 0..0, || Reason::Unwritten);
        }
    }

    fn state(&mut self, state: State) -> Id {
        self.states.get(&state).copied().unwrap_or_else(|| {
            let leaf = self.leaf_from(state.segment, Type::TOKEN, None);
            self.states.insert(state, leaf);
            leaf
        })
    }

    /// The pointer that a base and its indices amount to.
    fn pointer(&mut self, operands: &[Id], place: &Place) -> Id {
        let class = match self.rewriter.egraph[operands[0]].data.ty.as_buffer() {
            Some(buffer) => {
                self.rewriter.add(Node::new(&ELEMENT, Type::pointer(buffer.element), operands))
            }
            None => operands[0],
        };
        let egraph = &mut self.rewriter.egraph;
        if egraph[class].data.place.is_none() {
            egraph[class].data.place = Some(egraph.analysis.places.len() as u32);
            egraph.analysis.places.push(place.clone());
        }
        class
    }

    /// Whether a load is within the bounds of a buffer that lives as long as it is in scope.
    fn cannot_trap(&self, load: Inst, operands: &[Id]) -> bool {
        let (f, buffer) = (self.f, self.f.operands(load)[0]);
        let lasts = |inst| match f.op(inst).meaning {
            Meaning::Memory(Memory::Slot | Memory::SizedSlot) => true,
            Meaning::Memory(Memory::GlobalAddress) => self.summaries.is_defined(f, inst),
            _ => false,
        };
        let is_within = |(&size, &index): (&i64, &Id)| {
            let facts = self.rewriter.egraph[index].data.facts;
            size != DYNAMIC && facts.is_some_and(|facts| facts.unsigned_bounds().1 < size as u64)
        };
        let shape = f.ty(buffer).as_buffer().and_then(|buffer| buffer.shape.as_ref());
        f.defining_inst(buffer).is_some_and(lasts)
            && shape.is_some_and(|shape| shape.iter().zip(&operands[1..]).all(is_within))
    }

    /// The size that a `dim` asks for, if its buffer's type or allocation says.
    pub(super) fn dimension(&mut self, dim: Inst, operands: &[Id]) -> Option<Id> {
        let (f, buffer) = (self.f, self.f.operands(dim)[0]);
        let shape = f.ty(buffer).as_buffer()?.shape.as_ref()?;
        let index = usize::try_from(self.rewriter.egraph[operands[1]].data.constant?).ok()?;
        if *shape.get(index)? != DYNAMIC {
            return Some(self.constant(Type::INDEX, shape[index] as u64));
        }
        let allocation = self.local_maker(buffer).filter(|&inst| f.op(inst).allocates())?;
        // The dynamic sizes are the last operands.
        let later = shape[index + 1..].iter().filter(|&&size| size == DYNAMIC).count();
        self.class(*f.operands(allocation).iter().rev().nth(later)?)
    }
}
