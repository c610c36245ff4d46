//! Prints per-thread functions as PTX.
//!
//! PTX has as many registers as are declared, and `ptxas` allots and schedules them. So each value
//! gets a register of its own, and the arguments of a branch are copied on its edge.

mod code;
mod floats;
mod integers;
mod library;
mod memory;
mod threads;

use crate::layout::cell_bytes;
use crate::{Architecture, Assumption, Kernel};
use code::{ADDRESS, Code, Operand, line, scalar_of};
use cranelift_entity::{EntityRef, SecondaryMap};
use ovir_flow::Flow;
use ovir_ir::{Block, Diagnostic, Function, Inst, Meaning, Memory, Scalar, Value, attr};
use std::fmt::Write;

/// The name of a block's shared memory. No kernel's [`symbol`] can be this.
const SHARED: &str = "$shared";

/// What precedes the kernels of a PTX file.
pub(crate) fn header(architecture: Architecture) -> String {
    format!(
        ".version 7.8\n.target {architecture}\n.address_size 64\n\n\
         .extern .shared .align 128 .b8 {SHARED}[];\n"
    )
}

/// A kernel's name in PTX. Each byte that cannot stand there is `$` and two hexadecimal digits.
pub(crate) fn symbol(kernel: &Kernel) -> String {
    let name = kernel.function.name().map_or("", |name| name.as_str());
    let is_reserved = matches!(name, "WARP_SZ" | "function_name" | "inlined_at");
    let spell = |(at, byte): (usize, u8)| match byte {
        b'a'..=b'z' | b'A'..=b'Z' if at > 0 || !is_reserved => char::from(byte).to_string(),
        b'0'..=b'9' | b'_' if at > 0 => char::from(byte).to_string(),
        _ => format!("${byte:02x}"),
    };
    if name.is_empty() { "$unnamed".into() } else { name.bytes().enumerate().map(spell).collect() }
}

/// One kernel, with comments that say how to launch it and what it was specialized on.
pub(crate) fn entry(kernel: &Kernel, assumptions: &[Assumption]) -> Result<String, Diagnostic> {
    let Kernel { function: f, threads, shared_bytes } = kernel;
    let mut printer = Printer { f, code: Code::default(), operands: SecondaryMap::new() };
    printer.body()?;
    let mut text = format!(
        "\n// Launch with {threads} threads and {shared_bytes} bytes of dynamic shared memory.\n\
         .visible .entry {}(\n",
        symbol(kernel)
    );
    let params = f.signature().0;
    for (index, (&ty, assumption)) in params.iter().zip(assumptions).enumerate() {
        let comma = if index + 1 < params.len() { "," } else { "" };
        let (bits, assumed) = (8 * cell_bytes(ty), assumption.describe(index));
        _ = writeln!(text, "  .param .b{bits} $param{index}{comma} // {ty}{assumed}");
    }
    Ok(format!("{text}) .reqntid {threads}\n{{\n{}}}\n", printer.code.finish()))
}

struct Printer<'a> {
    f: &'a Function,
    code: Code,
    operands: SecondaryMap<Value, Option<Operand>>,
}

impl Printer<'_> {
    fn body(&mut self) -> Result<(), Diagnostic> {
        let (f, flow) = (self.f, Flow::new(self.f));
        let order: Vec<_> = flow.reverse_postorder().iter().map(|&s| flow.block(s)).collect();
        for (index, &param) in f.params(order[0]).iter().enumerate() {
            let (scalar, place) = (scalar_of(f.ty(param)), format!("$param{index}"));
            let mut value = self.code.load("param", &place, scalar, 1, None)[0];
            if f.ty(param).cell().is_some() {
                value = self.code.compute(ADDRESS, "cvta.to.global.u64", &[value]);
            }
            self.operands[param] = Some(value);
        }
        for &param in order[1..].iter().flat_map(|&block| f.params(block)) {
            self.operands[param] = Some(self.code.register(scalar_of(f.ty(param))));
        }
        for block in order {
            self.code.label(format_args!("$block{}", block.index()));
            for &inst in f.insts(block) {
                self.inst(inst);
                if self.code.is_stuck {
                    let (name, ty) = (f.op(inst).name, f.ty(f.operands(inst)[0]));
                    let message = format!("`{name}` on {ty} cannot be written in PTX");
                    return Err(Diagnostic::refusal(f.loc(inst), message));
                }
            }
        }
        Ok(())
    }

    fn operand(&self, value: Value) -> Operand {
        self.operands[value].expect("a definition dominates its uses")
    }

    fn inst(&mut self, inst: Inst) {
        let f = self.f;
        let args: Vec<_> = f.own_operands(inst).iter().map(|&value| self.operand(value)).collect();
        let to = f.results(inst).first().map_or(ADDRESS, |&result| scalar_of(f.ty(result)));
        let code = &mut self.code;
        let results = match &f.op(inst).meaning {
            Meaning::Constant | Meaning::Undefined => {
                vec![Operand::known(to, f.attrs(inst).number(attr::VALUE).unwrap_or(0))]
            }
            Meaning::Pure(pure) => {
                let args: Vec<_> = args.iter().map(|&arg| (arg, arg.scalar)).collect();
                vec![pure.term.eval(code, &args, to)]
            }
            Meaning::Memory(Memory::Offset) => {
                let cell = f.ty(f.result(inst)).cell().map_or(1, cell_bytes);
                let cell = Operand::known(ADDRESS, cell.into());
                vec![code.compute(ADDRESS, "mad.lo.s64", &[args[1], cell, args[0]])]
            }
            Meaning::Unknown => threads::spell(code, f, inst, &args, to),
            _ => return self.control(inst, &args),
        };
        for (&result, operand) in f.results(inst).iter().zip(results) {
            self.operands[result] = Some(operand);
        }
    }

    fn control(&mut self, inst: Inst, args: &[Operand]) {
        let (f, code) = (self.f, &mut self.code);
        match f.op(inst).meaning {
            Meaning::Nop => {}
            Meaning::Return => line!(code, "ret"),
            Meaning::Unreachable => line!(code, "trap"),
            Meaning::Assert | Meaning::Expect => {
                let holds = code.in_register(args[0]);
                line!(code, "@!{holds} trap");
            }
            _ => {
                let transfer = f.transfer(inst).expect("only branches are left");
                let mut edges: Vec<_> = transfer.edges.iter().zip(f.successors(inst)).collect();
                edges.sort_by_key(|(edge, _)| edge.case.is_none());
                for (index, (edge, successor)) in edges.into_iter().enumerate() {
                    let skip = format!("$not{}_{index}", inst.index());
                    if let Some(case) = edge.case {
                        let is_taken = self.code.equals(args[0], case);
                        line!(self.code, "@!{is_taken} bra.uni {skip}");
                    }
                    self.jump(successor.block, f.bindings(inst, edge));
                    if edge.case.is_some() {
                        self.code.label(skip);
                    }
                }
            }
        }
    }

    /// An argument may be another parameter of the block, so all are read before any is set.
    fn jump(&mut self, block: Block, bindings: impl Iterator<Item = (Value, Value)>) {
        let mut copies = Vec::new();
        for (param, arg) in bindings.filter(|(param, arg)| param != arg) {
            copies.push((self.operand(param), self.code.copy(self.operand(arg))));
        }
        copies.into_iter().for_each(|(param, arg)| self.code.assign(param, arg));
        line!(self.code, "bra.uni $block{}", block.index());
    }
}

const WORD: Scalar = Scalar::Int(32);
