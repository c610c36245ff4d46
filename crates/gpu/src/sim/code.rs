//! A per-thread function as a flat list of steps over numbered registers.
//!
//! A pure op becomes the primitives of its term, so the simulator knows no arithmetic of its own.

use super::actions::Action;
use cranelift_entity::SecondaryMap;
use ovir_flow::{Flow, Incoming, Segment};
use ovir_ir::{Choice, DataLayout, Diagnostic, Domain, Function, Inst, Meaning, Memory};
use ovir_ir::{Prim, Scalar, Type, Value};

pub type Reg = usize;

/// How a pointer is held.
const ADDRESS: Scalar = Scalar::Int(64);

pub enum Step {
    Apply {
        dst: Reg,
        prim: Prim,
        from: Scalar,
        to: Scalar,
        args: [Reg; 3],
    },
    /// Takes the way whose case the selector is, else the one with no case.
    Go {
        inst: Inst,
        selector: Option<Reg>,
        ways: Vec<Way>,
    },
    Return(Inst),
    /// Stops the run unless the condition holds, and always if there is none.
    Require {
        inst: Inst,
        condition: Option<Reg>,
    },
    Thread(Call),
}

pub struct Way {
    pub case: Option<u64>,
    pub to: Segment,
    /// Each parameter with its argument.
    pub moves: Vec<(Reg, Reg)>,
}

/// One use of a [thread op](crate::ops).
pub struct Call {
    pub inst: Inst,
    pub action: Action,
    pub operands: Vec<Reg>,
    pub results: Vec<Reg>,
    /// The kind of the values that it moves: of its results, or else of its last operand.
    pub scalar: Scalar,
    /// The bytes of one such value.
    pub bytes: usize,
}

#[derive(Default)]
pub struct Code {
    pub steps: Vec<Step>,
    /// The first step of each segment.
    pub starts: SecondaryMap<Segment, usize>,
    pub params: Vec<Reg>,
    /// What each register holds at first.
    pub registers: Vec<u64>,
    homes: SecondaryMap<Value, Option<Reg>>,
}

impl Code {
    pub fn new(f: &Function) -> Result<Self, Diagnostic> {
        let (flow, mut code) = (Flow::new(f), Self::default());
        code.params = code.homes_of(flow.params(f, flow.reverse_postorder()[0]));
        for &segment in flow.reverse_postorder() {
            code.starts[segment] = code.steps.len();
            flow.insts(f, segment)
                .iter()
                .try_for_each(|&inst| code.add(f, &flow, segment, inst))?;
        }
        Ok(code)
    }

    fn register(&mut self, bits: u64) -> Reg {
        self.registers.push(bits);
        self.registers.len() - 1
    }

    fn home(&mut self, value: Value) -> Reg {
        let home = self.homes[value].unwrap_or_else(|| self.register(0));
        *self.homes[value].insert(home)
    }

    fn homes_of(&mut self, values: &[Value]) -> Vec<Reg> {
        values.iter().map(|&value| self.home(value)).collect()
    }

    fn add(
        &mut self,
        f: &Function,
        flow: &Flow,
        at: Segment,
        inst: Inst,
    ) -> Result<(), Diagnostic> {
        let (op, operands) = (f.op(inst), self.homes_of(f.operands(inst)));
        let step = match &op.meaning {
            Meaning::Nop => return Ok(()),
            Meaning::Return => Step::Return(inst),
            Meaning::Assert | Meaning::Expect | Meaning::Unreachable => {
                Step::Require { inst, condition: operands.first().copied() }
            }
            Meaning::Jump | Meaning::Branch | Meaning::Switch => {
                let selector = match flow.exit(at).map(|(_, transfer)| transfer.choice) {
                    Some(Choice::Case(selector)) => Some(self.home(selector)),
                    _ => None,
                };
                let ways = flow.outgoing(at).map(|edge| self.way(f, flow, edge)).collect();
                Step::Go { inst, selector, ways }
            }
            _ => match Action::of(f, inst) {
                Some(action) => {
                    let moved = f.results(inst).first().or(f.operands(inst).last());
                    let ty = moved.map_or(Type::I32, |&value| f.ty(value));
                    let results = self.homes_of(f.results(inst));
                    let (scalar, bytes) = (kind(ty), size(ty) as usize);
                    Step::Thread(Call { inst, action, operands, results, scalar, bytes })
                }
                None => {
                    let home = self.compute(f, inst, &operands).ok_or_else(|| {
                        Diagnostic::new(f.loc(inst), format!("a GPU cannot run `{}`", op.name))
                    })?;
                    self.homes[f.result(inst)] = Some(home);
                    return Ok(());
                }
            },
        };
        self.steps.push(step);
        Ok(())
    }

    fn way(&mut self, f: &Function, flow: &Flow, edge: Incoming<'_>) -> Way {
        let to = flow.segment_at(edge.edge.to).expect("a branch leads to a block");
        let bindings = f.bindings(edge.inst, edge.edge);
        let moves = bindings.map(|(param, arg)| (self.home(param), self.home(arg))).collect();
        Way { case: edge.edge.case, to, moves }
    }

    /// The register that holds the result of `inst`, if that depends only on its operands.
    fn compute(&mut self, f: &Function, inst: Inst, operands: &[Reg]) -> Option<Reg> {
        let &[result] = f.results(inst) else { return None };
        Some(match &f.op(inst).meaning {
            Meaning::Constant | Meaning::Undefined => {
                self.register(f.constant(result).unwrap_or(0))
            }
            Meaning::Pure(pure) => {
                let kinds = f.types(f.operands(inst)).map(kind);
                let typed: Vec<_> = operands.iter().copied().zip(kinds).collect();
                pure.term.eval(self, &typed, kind(f.ty(result)))
            }
            Meaning::Memory(Memory::Offset) => {
                let cell = self.register(size(f.ty(result).cell()?));
                let bytes = self.apply(Prim::Mul, ADDRESS, ADDRESS, &[operands[1], cell]);
                self.apply(Prim::Add, ADDRESS, ADDRESS, &[operands[0], bytes])
            }
            _ => return None,
        })
    }
}

impl Domain for Code {
    type Value = Reg;

    fn constant(&mut self, _: Scalar, bits: u64) -> Reg {
        self.register(bits)
    }

    fn apply(&mut self, prim: Prim, from: Scalar, to: Scalar, args: &[Reg]) -> Reg {
        let dst = self.register(0);
        let args = std::array::from_fn(|index| *args.get(index).unwrap_or(&args[0]));
        self.steps.push(Step::Apply { dst, prim, from, to, args });
        dst
    }
}

fn kind(ty: Type) -> Scalar {
    ty.scalar().unwrap_or(ADDRESS)
}

fn size(ty: Type) -> u64 {
    DataLayout::DEFAULT.of(ty).expect("a thread has only numbers and pointers").size
}
