//! Takes a lowered module to the machine form: each function that the entry reaches, and each global
//! that those use.
//!
//! | File | Decides |
//! | --- | --- |
//! | [`body`] | Control flow, calls, checks and hazards |
//! | [`memory`] | Buffers, slots, allocations and globals |
//! | [`integers`], [`floats`] | The primitives at every width |
//! | [`words`] | How values pass through memory to and from the outside |
//! | [`exits`] | Which floats get a new register after a loop |
//! | [`builder`] | What folds on the way |

mod body;
mod builder;
mod exits;
mod floats;
mod integers;
mod memory;
mod words;

use crate::machine::{Bytes, Call, Code, Data, End, Function, Kind, Operand, Program};
use builder::Builder;
use cranelift_entity::PrimaryMap;
use ovir_interp::{TailCalls, Usage};
use ovir_ir::{Diagnostic, Inst, Meaning, Module, SymbolDef, Symbols, Type, attr};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

/// How many results every target returns in registers. The others go through memory, which unlike
/// a hidden parameter does not stand in the way of tail calls.
const RESULTS_IN_REGISTERS: usize = 2;

/// Likewise for parameters of each of the two classes, in a module that has tail calls. LLVM 22 loses
/// the arguments that a tail call passes on the stack.
const PARAMS_IN_REGISTERS: usize = 6;

struct Legalizer<'a> {
    module: &'a Module,
    symbols: Symbols<'a>,
    program: Program,
    /// The code of each function of the module that has been met.
    codes: FxHashMap<usize, Code>,
    /// Those of them that are still to be written.
    pending: Vec<usize>,
    globals: FxHashMap<Inst, Data>,
    /// The bytes that those take.
    global_bytes: u64,
    /// The globals that a run starts by filling, with the value, its size and the count of cells.
    fills: Vec<(Data, Operand, u8, u64)>,
    /// The function that frees a chain of slots, once something needs it.
    releaser: Option<Code>,
    /// The highest rank that a buffer of unknown rank can have.
    max_rank: usize,
    globals_hold_numbers: bool,
    has_tail_calls: bool,
    /// See [`cycles`].
    cycles: Vec<usize>,
}

impl Program {
    /// The program that starts at the top-level function `entry`. The module must be verified, and
    /// lowered so that it has no tokens, tuples, checks or closures.
    pub fn new(module: &Module, entry: &str) -> Result<Self, Diagnostic> {
        let runnable = ovir_interp::Program::new(module)?;
        let entry = runnable.entry(entry)?;
        let entry = entry.function();
        let index = module.functions.iter().position(|f| std::ptr::eq(f, entry));
        let words = |size| Bytes { size, initial: Vec::new(), is_constant: false };
        let symbols = Symbols::new(module)?;
        let mut legalizer = Legalizer {
            module,
            program: Self {
                functions: PrimaryMap::from_iter([Function::default()]),
                data: PrimaryMap::from_iter([words(8), words(8)]),
                usage: Usage::of(entry),
                results: entry.signature().1,
            },
            codes: FxHashMap::default(),
            pending: Vec::new(),
            globals: FxHashMap::default(),
            global_bytes: 0,
            fills: Vec::new(),
            releaser: None,
            max_rank: memory::max_rank(module),
            globals_hold_numbers: TailCalls::globals_hold_numbers(module),
            has_tail_calls: module.functions.iter().any(|f| f.walk().any(|at| f.is_tail_call(at))),
            cycles: cycles(module, &symbols),
            symbols,
        };
        let entry = legalizer.code(index.expect("the entry is in its module"));
        while let Some(index) = legalizer.pending.pop() {
            let function = body::legalize(&mut legalizer, index);
            legalizer.program.functions[legalizer.codes[&index]] = function;
        }
        legalizer.program.functions[Self::START] = legalizer.start(entry);
        Ok(legalizer.program)
    }
}

impl Legalizer<'_> {
    /// The code of the module's function at `index`.
    fn code(&mut self, index: usize) -> Operand {
        Operand::Code(*self.codes.entry(index).or_insert_with(|| {
            self.pending.push(index);
            self.program.functions.push(Function::default())
        }))
    }

    /// What holds the parts of values of these types.
    fn kinds(&self, types: impl IntoIterator<Item = Type>) -> Vec<Kind> {
        let mut kinds = Vec::new();
        for ty in types {
            kinds.push(ty.scalar().map_or(Kind::Address, Kind::holding));
            kinds.extend(std::iter::repeat_n(Kind::I64, self.size_count(ty)));
        }
        kinds
    }

    fn start(&mut self, callee: Operand) -> Function {
        let (mut b, _) = Builder::new("start", &[], Vec::new());
        for (data, value, bytes, count) in std::mem::take(&mut self.fills) {
            memory::fill(&mut b, Operand::Data(data), value, bytes, count);
        }
        let mut args = Vec::new();
        for (index, &ty) in self.program.params().iter().enumerate() {
            args.extend(self.take_in(&mut b, index, ty));
        }
        let types = self.program.results;
        let results = self.call(&mut b, Call { callee, args }, &self.kinds(types.iter().copied()));
        let mut parts = &results[..];
        for (index, &ty) in types.iter().enumerate() {
            self.hand_out(&mut b, index, ty, parts[0]);
            parts = &parts[1 + self.size_count(ty)..];
        }
        b.end(End::Return(Vec::new()));
        b.function
    }
}

/// The function that the attribute `key` names, on an instruction of the function at `index`.
fn named(
    module: &Module,
    symbols: &Symbols,
    index: usize,
    inst: Inst,
    key: &str,
) -> Option<SymbolDef> {
    symbols.resolve(module.anchors()[index], module.functions[index].attrs(inst).text(key)?)
}

/// A number for each function, which two share if they can call each other. One more, the last,
/// stands for the callee of every call of a value.
fn cycles(module: &Module, symbols: &Symbols) -> Vec<usize> {
    let any = module.functions.len();
    let mut calls = vec![(any, any)];
    for (index, f) in module.functions.iter().enumerate() {
        for inst in f.walk() {
            let (caller, key) = match f.op(inst).meaning {
                Meaning::Call => (index, attr::CALLEE),
                Meaning::FunctionValue => (any, attr::VALUE),
                Meaning::CallValue => {
                    calls.push((index, any));
                    continue;
                }
                _ => continue,
            };
            if let Some(SymbolDef::Function(callee)) = named(module, symbols, index, inst, key) {
                calls.push((caller, callee));
            }
        }
    }
    let edges = calls.into_iter().map(|(from, to)| (NodeIndex::new(from), NodeIndex::new(to)));
    let components = petgraph::algo::kosaraju_scc(&DiGraph::<(), ()>::from_edges(edges));
    let mut numbers = vec![0; any + 1];
    for (number, members) in components.iter().enumerate() {
        members.iter().for_each(|member| numbers[member.index()] = number);
    }
    numbers
}
