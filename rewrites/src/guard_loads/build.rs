//! Builds a guard in the style of its loop: as an `if` before an op with regions, else as blocks.

use super::{Guard, Test};
use ovir_core::{basic, compare, control};
use ovir_direct::ops as direct;
use ovir_flow::split_edge;
use ovir_ir::{Block, Function, Inst, NewInst, Op, Staples, Successor, Type, Value};
use rustc_hash::FxHashMap;

impl Guard {
    /// New instructions that give whether the test passes, its result, and the arm that then runs.
    fn copy_test(&self, f: &mut Function) -> (Vec<Inst>, Value, usize) {
        match self.test {
            Test::Passed => unreachable!("there is nothing to copy"),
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
    pub(super) fn nest(&self, f: &mut Function) -> Vec<Inst> {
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
    pub(super) fn branch(&self, f: &mut Function, staples: Staples, successor: usize) {
        let (insts, condition, loading) = self.copy_test(f);
        let (header, loc) = (f.successors(self.entry)[successor], f.loc(self.entry));
        let region = f.region_of(header.block).expect("a successor is in a region");
        let [test, then, otherwise] = [(); 3].map(|()| f.add_block(region));
        let join = split_edge(f, staples, self.entry, successor);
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

        f.successors_mut(self.entry)[successor] = bare(test);
    }
}
