//! Runs a counterexample in the interpreter, as a function made from the rule.
//!
//! A rule has many states of memory at once, and a program has one. So before each look at a state,
//! the function makes it current: it writes what the first state holds, and then runs the stores.

use crate::{Counterexample, Place, Value as Witness};
use indexmap::IndexMap;
use ovir_interp::{Datum, Limits, Program};
use ovir_ir::{
    Attr, Attrs, Builder, Function, Meaning, Memory, Module, Op, Registry, Type, Value, attr,
};
use ovir_rules::{Expr, ExprKind, Rule};

/// Each allocation has this many cells on either side of the first one named.
const REACH: u64 = 1 << 12;

const NESTED: &str = "it has cells that hold pointers";

/// Succeeds if the interpreter finds that the guard holds and that each side has the value in
/// `example`. An error says why it did not. `rule` has no calls, and its ops are in `registry`.
pub fn replay(
    rule: &Rule,
    example: &Counterexample,
    registry: &Registry,
) -> Result<(), &'static str> {
    let rule = &*example.subject(rule);
    let staples = registry.staples().ok_or("the ops that make a function are not registered")?;
    let function = registry.ops().find(|op| matches!(op.meaning, Meaning::Function));
    let mut f = Function::new(function.ok_or("no op makes a function")?, Attrs::EMPTY, rule.loc);
    let block = f.add_block(f.body());
    let mut replay = Replay {
        b: Builder { f: &mut f, block, loc: rule.loc },
        example,
        registry,
        constant: staples.constant,
        allocations: IndexMap::new(),
        expected: Vec::new(),
    };
    if let Some(guard) = &rule.guard {
        replay.expect(guard, &Witness::Scalar(Type::I1, 1))?;
    }
    replay.expect(&rule.lhs, &example.lhs)?;
    replay.expect(&rule.rhs, &example.rhs)?;
    let (results, expected): (Vec<_>, Vec<_>) = replay.expected.into_iter().unzip();
    replay.b.inst(staples.ret, &results, &[]);

    let ty = Type::function(Vec::new(), expected.iter().map(|datum| datum.ty()).collect());
    f.set_attr(f.root(), attr::FUNCTION_TYPE, Attr::Type(ty));
    f.set_attr(f.root(), attr::SYM_NAME, Attr::string("main"));
    let mut module = Module::new(rule.loc);
    module.add_function(f);
    let run = || {
        let program = Program::new(&module).ok()?.total();
        program.entry("main").ok()?.run(&[], &Limits::default(), &mut std::io::sink()).ok()
    };
    match run() {
        Some(outcome) if outcome.results == expected => Ok(()),
        _ if example.saw_nan_bits => Err("the interpreter has just one choice of a NaN's bits"),
        _ => Err("the interpreter does not agree, which is a fault in Ovir"),
    }
}

struct Replay<'a> {
    b: Builder<'a>,
    example: &'a Counterexample,
    registry: &'a Registry,
    constant: Op,
    /// The start of each allocation, and the offset that its middle stands for.
    allocations: IndexMap<usize, (Value, i64)>,
    /// What the function returns, with what each should be.
    expected: Vec<(Value, Datum)>,
}

type Built<T> = Result<T, &'static str>;

impl Replay<'_> {
    fn expect(&mut self, expr: &Expr, witness: &Witness) -> Built<()> {
        match *witness {
            Witness::Scalar(ty, bits) => {
                let value = self.value(expr)?;
                self.expected.push((value, Datum::new(ty, bits)));
            }
            // A run cannot return a pointer, but a store through it shows where it points.
            Witness::Pointer(place) => {
                let cell = self.example.types[expr.ty].cell().filter(|ty| ty.scalar().is_some());
                let [clear, mark] =
                    [0, 1].map(|bits| cell.map(|ty| Datum::new(ty, bits)).ok_or(NESTED));
                let operands = [self.number(mark?), self.value(expr)?];
                self.store(place, clear?)?;
                self.b.inst(self.op(Memory::Store)?, &operands, &[]);
                self.expect_cell(place, mark?)?;
            }
            Witness::State(ref cells) => {
                self.enter(expr)?;
                cells
                    .iter()
                    .try_for_each(|(place, held)| self.expect_cell(*place, datum(held)?))?;
            }
        }
        Ok(())
    }

    fn expect_cell(&mut self, place: Place, held: Datum) -> Built<()> {
        let (load, pointer) = (self.op(Memory::Load)?, self.pointer(place, held.ty())?);
        self.expected.push((self.b.value(load, &[pointer], held.ty()), held));
        Ok(())
    }

    fn store(&mut self, place: Place, held: Datum) -> Built<()> {
        let operands = [self.number(held), self.pointer(place, held.ty())?];
        self.b.inst(self.op(Memory::Store)?, &operands, &[]);
        Ok(())
    }

    fn value(&mut self, expr: &Expr) -> Built<Value> {
        let ty = self.example.types[expr.ty];
        let (op, args) = match &expr.kind {
            ExprKind::Variable(index) => {
                return match self.example.inputs[*index] {
                    Witness::Pointer(place) => {
                        self.pointer(place, ty.cell().expect("it is a pointer"))
                    }
                    ref number => Ok(self.number(datum(number)?)),
                };
            }
            ExprKind::Apply(op, args) => (*op, args),
            _ => {
                let bits = expr.constant(&self.example.types).ok_or("it has a call")?;
                return Ok(self.number(Datum::new(ty, bits)));
            }
        };
        let input = |arg: &Expr| match arg.kind {
            ExprKind::Variable(index) => Some(&self.example.inputs[index]),
            _ => None,
        };
        let operands = match op.meaning {
            // No instruction asks this.
            Meaning::Memory(Memory::Disjoint) => {
                let are_apart = input(&args[0]) != input(&args[1]);
                return Ok(self.number(Datum::new(ty, are_apart.into())));
            }
            Meaning::Memory(Memory::Load) => {
                let pointer = self.value(&args[1])?;
                self.enter(&args[0])?;
                vec![pointer]
            }
            _ => args.iter().map(|arg| self.value(arg)).collect::<Built<_>>()?,
        };
        Ok(self.b.value(op, &operands, ty))
    }

    /// Makes `state` current.
    fn enter(&mut self, state: &Expr) -> Built<()> {
        match (&state.kind, state.args()) {
            (ExprKind::Apply(store, _), [before, pointer, value]) => {
                let operands = [self.value(value)?, self.value(pointer)?];
                self.enter(before)?;
                self.b.inst(store, &operands, &[]);
            }
            (&ExprKind::Variable(index), _) => {
                let Witness::State(cells) = &self.example.inputs[index] else {
                    unreachable!("it has that type")
                };
                cells.iter().try_for_each(|(place, held)| self.store(*place, datum(held)?))?;
            }
            _ => unreachable!("only a store gives a state"),
        }
        Ok(())
    }

    fn number(&mut self, datum: Datum) -> Value {
        self.b.constant(self.constant, datum.ty(), datum.bits())
    }

    fn pointer(&mut self, Place { allocation, offset }: Place, cell: Type) -> Built<Value> {
        let (slot, lea) = (self.op(Memory::Slot)?, self.op(Memory::Offset)?);
        let (ty, size) = (Type::pointer(cell), self.number(Datum::new(Type::I64, 2 * REACH)));
        let allocate = || (self.b.value(slot, &[size], ty), offset);
        let (start, middle) = *self.allocations.entry(allocation).or_insert_with(allocate);
        let position = REACH.wrapping_add_signed(offset.wrapping_sub(middle));
        if position >= 2 * REACH {
            return Err("its cells lie too far apart to allocate");
        }
        let position = self.number(Datum::new(Type::I64, position));
        Ok(self.b.value(lea, &[start, position], ty))
    }

    fn op(&self, memory: Memory) -> Built<Op> {
        let means = |op: &Op| matches!(op.meaning, Meaning::Memory(meaning) if meaning == memory);
        self.registry.ops().find(means).ok_or("the ops on memory are not registered")
    }
}

fn datum(witness: &Witness) -> Built<Datum> {
    match *witness {
        Witness::Scalar(ty, bits) => Ok(Datum::new(ty, bits)),
        _ => Err(NESTED),
    }
}
