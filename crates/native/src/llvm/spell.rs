//! Spells a function of the machine form in LLVM IR.
//!
//! No instruction has a flag that could make poison, except the `inbounds` that the form vouches for.

use super::{Writer, emit};
use crate::machine::{Block, Call, Code, Comparison, End, Expr, Function, Inst, Kind};
use crate::machine::{Operand, Order, Value};
use cranelift_entity::{EntityRef, SecondaryMap};
use ovir_ir::Prim;
use std::fmt::Write;

fn ty(kind: Kind) -> &'static str {
    match kind {
        Kind::Bool => "i1",
        Kind::I32 => "i32",
        Kind::I64 => "i64",
        Kind::F32 => "float",
        Kind::F64 => "double",
        Kind::Address => "ptr",
    }
}

/// How a type is written in the name of an intrinsic.
fn suffix(kind: Kind) -> String {
    format!("{}{}", if kind.scalar().is_float() { 'f' } else { 'i' }, kind.width())
}

/// The type of a cell that is narrower than the kind which holds its value.
fn narrow(bytes: u8) -> Option<&'static str> {
    ["i8", "i16"].get(usize::from(bytes) - 1).copied()
}

fn list(items: impl IntoIterator<Item = impl Into<String>>) -> String {
    items.into_iter().map(Into::into).collect::<Vec<_>>().join(", ")
}

fn returned(kinds: &[Kind]) -> String {
    match *kinds {
        [] => "void".into(),
        [only] => ty(only).into(),
        _ => format!("{{{}}}", list(kinds.iter().copied().map(ty))),
    }
}

impl Writer<'_> {
    pub(super) fn operand(&self, operand: Operand) -> String {
        match operand {
            Operand::Value(value, _) => format!("%{value}"),
            Operand::Known(Kind::Address, _) => "null".into(),
            Operand::Known(Kind::Bool, bits) => (bits != 0).to_string(),
            Operand::Known(Kind::F32, bits) => format!("bitcast (i32 {bits} to float)"),
            Operand::Known(Kind::F64, bits) => format!("0x{bits:016X}"),
            Operand::Known(int, bits) => int.scalar().signed(bits).to_string(),
            Operand::Slot(slot) => format!("%{slot}"),
            Operand::Data(data) => format!("@{data}"),
            Operand::Code(code) => {
                let name = self.program.functions[code].name;
                let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                format!("@\"{}.{name}\"", code.index())
            }
        }
    }

    fn typed(&self, operand: Operand) -> String {
        format!("{} {}", ty(operand.kind()), self.operand(operand))
    }

    fn all_typed(&self, operands: &[Operand]) -> String {
        list(operands.iter().map(|&operand| self.typed(operand)))
    }

    pub(super) fn function(&mut self, code: Code) {
        let f = &self.program.functions[code];
        let mut jumps = SecondaryMap::<Block, Vec<(Block, &[Operand])>>::new();
        for (from, data) in &f.blocks {
            if let End::Jump(to, args) = &data.end {
                jumps[*to].push((from, args));
            }
        }
        let params =
            list(f.params().iter().map(|&param| format!("{} %{param}", ty(f.kind(param)))));
        let (name, results) = (self.operand(Operand::Code(code)), returned(&f.results));
        emit!(
            self.out,
            "\ndefine internal {}{results} {name}({params}) nounwind {{",
            self.convention
        );
        for &block in &f.order {
            emit!(self.out, "{block}:");
            if block == f.order[0] {
                for (slot, size) in &f.slots {
                    emit!(self.out, "  %{slot} = alloca [{size} x i8], align 16");
                }
            } else {
                for (index, &param) in f.blocks[block].params.iter().enumerate() {
                    let inputs = jumps[block].iter();
                    let inputs =
                        list(inputs.map(|(from, args)| {
                            format!("[{}, %{from}]", self.operand(args[index]))
                        }));
                    emit!(self.out, "  %{param} = phi {} {inputs}", ty(f.kind(param)));
                }
            }
            f.blocks[block].insts.iter().for_each(|inst| self.inst(f, inst));
            self.end(f, &f.blocks[block].end);
        }
        emit!(self.out, "}}");
    }

    /// What follows the address of a load or a store. No cell is ever accessed as two types.
    fn access(&mut self, cell: &'static str, bytes: u8) -> String {
        format!("align {bytes}, !tbaa !{}", 2 * self.cells.insert_full(cell).0 + 1)
    }

    fn inst(&mut self, f: &Function, inst: &Inst) {
        let text = match *inst {
            Inst::Let(value) => {
                format!("%{value} = {}", self.expr(f.kind(value), &f.values[value].1))
            }
            Inst::Store { address, value, bytes } => {
                let cell = narrow(bytes).unwrap_or(ty(value.kind()));
                let value = match narrow(bytes) {
                    Some(_) => self.temporary(format!("trunc {} to {cell}", self.typed(value))),
                    None => self.operand(value),
                };
                format!(
                    "store {cell} {value}, {}, {}",
                    self.typed(address),
                    self.access(cell, bytes)
                )
            }
            Inst::Zero { address, bytes } => {
                let address = self.typed(address);
                format!("call void @llvm.memset.p0.i64({address}, i8 0, i64 {bytes}, i1 false)")
            }
            Inst::Copy { from, to, bytes } => {
                let args = self.all_typed(&[to, from, bytes]);
                format!("call void @llvm.memmove.p0.p0.i64({args}, i1 false)")
            }
            Inst::Free(address) => format!("call void @free({})", self.typed(address)),
            Inst::Print(shown, word) => return self.print(shown, self.operand(word)),
            Inst::Call(ref call, ref results) => return self.ordinary_call(f, call, results),
        };
        emit!(self.out, "  {text}");
    }

    fn call(&self, Call { callee, args }: &Call, results: &[Kind]) -> String {
        let (callee, args) = (self.operand(*callee), self.all_typed(args));
        format!("call {}{} {callee}({args})", self.convention, returned(results))
    }

    fn ordinary_call(&mut self, f: &Function, call: &Call, results: &[Value]) {
        let kinds: Vec<_> = results.iter().map(|&result| f.kind(result)).collect();
        // Runaway recursion must reach the stack's limit, and not become an endless loop.
        let call = format!("{}{}", if f.recurs { "notail " } else { "" }, self.call(call, &kinds));
        match results {
            [] => emit!(self.out, "  {call}"),
            [only] => emit!(self.out, "  %{only} = {call}"),
            _ => {
                let (all, ty) = (self.temporary(call), returned(&kinds));
                for (index, result) in results.iter().enumerate() {
                    emit!(self.out, "  %{result} = extractvalue {ty} {all}, {index}");
                }
            }
        }
    }

    fn end(&mut self, f: &Function, end: &End) {
        let results = returned(&f.results);
        let text = match *end {
            End::Jump(to, _) => format!("br label %{to}"),
            End::Branch(condition, [then, otherwise]) => {
                format!("br {}, label %{then}, label %{otherwise}", self.typed(condition))
            }
            End::Switch { selector, ref cases, default } => {
                let case = |&(case, to): &(u64, Block)| {
                    format!("\n    {}, label %{to}", self.typed(selector.kind().constant(case)))
                };
                let cases: String = cases.iter().map(case).collect();
                format!("switch {}, label %{default} [{cases}]", self.typed(selector))
            }
            End::Return(ref values) => match values[..] {
                [] => "ret void".into(),
                [only] => format!("ret {}", self.typed(only)),
                _ => {
                    let mut all = "zeroinitializer".to_owned();
                    for (index, &value) in values.iter().enumerate() {
                        let value = self.typed(value);
                        all = self
                            .temporary(format!("insertvalue {results} {all}, {value}, {index}"));
                    }
                    format!("ret {results} {all}")
                }
            },
            End::TailCall(ref call) => {
                let call = format!("musttail {}", self.call(call, &f.results));
                match f.results.is_empty() {
                    true => format!("{call}\n  ret void"),
                    false => format!("ret {results} {}", self.temporary(call)),
                }
            }
            End::Fail(ref failure, ref shown) => return self.fail(failure, shown),
        };
        emit!(self.out, "  {text}");
    }

    fn expr(&mut self, kind: Kind, expr: &Expr) -> String {
        match *expr {
            Expr::Given => unreachable!("no instruction defines a given value"),
            Expr::Apply(prim, ref args) => self.apply(prim, kind, args),
            Expr::Compare(Comparison { order, outcomes, args: [a, b] }) => {
                let tests = match order {
                    Order::Signed => "eq sgt sge slt sle ne",
                    Order::Unsigned => "eq ugt uge ult ule ne",
                    Order::Float => "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une",
                };
                let test = tests.split(' ').nth(usize::from(outcomes) - 1).unwrap_or_default();
                let op = if order == Order::Float { "fcmp" } else { "icmp" };
                format!("{op} {test} {}, {}", self.typed(a), self.operand(b))
            }
            Expr::Fresh(float) => self.apply(Prim::Bitcast, kind, &[float]),
            Expr::Offset { base, index, scale, is_inside } => {
                let flag = if is_inside { "inbounds " } else { "" };
                format!("getelementptr {flag}[{scale} x i8], {}", self.all_typed(&[base, index]))
            }
            Expr::Load(address, bytes) => {
                let cell = narrow(bytes).unwrap_or(ty(kind));
                let load =
                    format!("load {cell}, {}, {}", self.typed(address), self.access(cell, bytes));
                match narrow(bytes) {
                    Some(_) => format!("zext {cell} {} to {}", self.temporary(load), ty(kind)),
                    None => load,
                }
            }
            // A C library may answer a request for nothing with null.
            Expr::Allocate { bytes, is_zeroed } => {
                let bytes = self.apply(Prim::UMax, Kind::I64, &[bytes, Kind::I64.constant(1)]);
                let allocator = if is_zeroed { "calloc(i64 1, " } else { "malloc(" };
                format!("call ptr @{allocator}i64 {})", self.temporary(bytes))
            }
            Expr::StackPointer => "call ptr @llvm.stacksave.p0()".into(),
        }
    }

    /// Calls a function, and sees that it is declared.
    fn declared(&mut self, name: &str, kind: Kind, args: &[Operand], attributes: &str) -> String {
        let params = list(args.iter().map(|arg| ty(arg.kind())));
        self.declarations.insert(format!("{} @{name}({params}){attributes}", ty(kind)));
        format!("call {} @{name}({})", ty(kind), self.all_typed(args))
    }

    fn apply(&mut self, prim: Prim, kind: Kind, args: &[Operand]) -> String {
        use Prim::*;
        let (to, from, a) = (ty(kind), args[0].kind(), self.typed(args[0]));
        let b = self.operand(args[args.len() - 1]);
        let binary = |name| format!("{name} {a}, {b}");
        let cast = |name| format!("{name} {a} to {to}");
        let mut intrinsic =
            |name: &str| self.declared(&format!("llvm.{name}.{}", suffix(kind)), kind, args, "");
        match prim {
            Add => binary("add"),
            Sub => binary("sub"),
            Mul => binary("mul"),
            SDiv => binary("sdiv"),
            UDiv => binary("udiv"),
            SRem => binary("srem"),
            URem => binary("urem"),
            And => binary("and"),
            Or => binary("or"),
            Xor => binary("xor"),
            FAdd => binary("fadd"),
            FSub => binary("fsub"),
            FMul => binary("fmul"),
            FDiv => binary("fdiv"),
            FRem => binary("frem"),
            FNeg => format!("fneg {a}"),
            UResize if kind.width() < from.width() => cast("trunc"),
            UResize => cast("zext"),
            SResize => cast("sext"),
            SToFloat => cast("sitofp"),
            UToFloat => cast("uitofp"),
            FResize if kind.width() < from.width() => cast("fptrunc"),
            FResize => cast("fpext"),
            Bitcast if kind == Kind::Address => cast("inttoptr"),
            Bitcast if from == Kind::Address => cast("ptrtoint"),
            Bitcast => cast("bitcast"),
            SMin => intrinsic("smin"),
            SMax => intrinsic("smax"),
            UMin => intrinsic("umin"),
            UMax => intrinsic("umax"),
            Popcount => intrinsic("ctpop"),
            FAbs => intrinsic("fabs"),
            FSqrt => intrinsic("sqrt"),
            Fma => intrinsic("fma"),
            FCopySign => intrinsic("copysign"),
            FFloor => intrinsic("floor"),
            FCeil => intrinsic("ceil"),
            FTrunc => intrinsic("trunc"),
            // Nothing changes the rounding mode, and more C libraries have this than `roundeven`.
            FRoundEven => intrinsic("rint"),
            FMinimum => intrinsic("minimum"),
            FMaximum => intrinsic("maximum"),
            Select => format!("select {}", self.all_typed(args)),
            Clz | Ctz => {
                let name = format!("llvm.{}.{to}", if prim == Clz { "ctlz" } else { "cttz" });
                self.declared(&name, kind, &[args[0], Kind::Bool.constant(0)], "")
            }
            FloatToS | FloatToU => {
                let name = if prim == FloatToS { "fptosi" } else { "fptoui" };
                self.declared(&format!("llvm.{name}.sat.{to}.{}", suffix(from)), kind, args, "")
            }
            // LLVM must not put another function, which rounds otherwise, in its place.
            Library(function) => self.declared(
                function.name,
                kind,
                args,
                " nobuiltin nounwind willreturn memory(none)",
            ),
            Shl | LShr | AShr => {
                let amount = self.temporary(format!("and {to} {b}, {}", kind.width() - 1));
                format!("{} {a}, {amount}", format!("{prim:?}").to_lowercase())
            }
            SMulHigh | UMulHigh => {
                let (extend, wide) =
                    (if prim == SMulHigh { "sext" } else { "zext" }, 2 * kind.width());
                let [a, b] = [args[0], args[1]]
                    .map(|arg| self.temporary(format!("{extend} {} to i{wide}", self.typed(arg))));
                let product = self.temporary(format!("mul i{wide} {a}, {b}"));
                let high = self.temporary(format!("lshr i{wide} {product}, {}", kind.width()));
                format!("trunc i{wide} {high} to {to}")
            }
            Eq | Slt | Ult | FEq | FLt | FRound => {
                unreachable!("{prim:?} is not in the machine form")
            }
        }
    }
}
