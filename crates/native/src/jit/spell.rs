//! Spells a function of the machine form in Cranelift's IR.
//!
//! Cranelift's optimizer is usually off, so this writes the shapes that its instruction selector
//! matches: a constant beside each use, and an address as base, shifted index and displacement.

use super::runtime::{self, Image, Tables};
use super::{division, signature_of};
use crate::machine::{self, Call, Code, Comparison, End, Expr, Inst, Kind, Operand, Order};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self, BlockArg, InstBuilder, MemFlagsData, TrapCode, Value, types};
use cranelift_codegen::isa::CallConv;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Switch};
use cranelift_jit::JITModule;
use cranelift_module::{FuncId, Module};
use ovir_ir::Prim;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// All that is outside a function.
pub struct Links<'a> {
    pub module: &'a mut JITModule,
    pub ids: &'a PrimaryMap<Code, FuncId>,
    pub image: &'a Image,
    pub tables: &'a mut Tables,
}

struct Speller<'a> {
    f: &'a machine::Function,
    links: Links<'a>,
    b: FunctionBuilder<'a>,
    values: SecondaryMap<machine::Value, Option<Value>>,
    blocks: PrimaryMap<machine::Block, ir::Block>,
    slots: PrimaryMap<machine::Slot, ir::StackSlot>,
    callees: FxHashMap<Code, ir::FuncRef>,
}

pub fn ty(kind: Kind) -> ir::Type {
    match kind {
        Kind::Bool => types::I8,
        Kind::I32 => types::I32,
        Kind::I64 | Kind::Address => types::I64,
        Kind::F32 => types::F32,
        Kind::F64 => types::F64,
    }
}

pub fn function<'a>(
    f: &'a machine::Function,
    links: Links<'a>,
    out: &'a mut ir::Function,
    scratch: &'a mut FunctionBuilderContext,
) {
    let mut b = FunctionBuilder::new(out, scratch);
    let blocks = f.blocks.keys().map(|_| b.create_block()).collect();
    let slot = |&size| ir::StackSlotData::new(ir::StackSlotKind::ExplicitSlot, size, 3);
    let slots = f.slots.values().map(slot).map(|slot| b.create_sized_stack_slot(slot)).collect();
    let (values, callees) = Default::default();
    let mut speller = Speller { f, links, b, values, blocks, slots, callees };
    for &block in &f.order {
        let (data, block) = (&f.blocks[block], speller.blocks[block]);
        speller.b.switch_to_block(block);
        for &param in &data.params {
            speller.values[param] = Some(speller.b.append_block_param(block, ty(f.kind(param))));
        }
        if matches!(data.end, End::Fail(..)) && Some(&block) != speller.blocks.values().next() {
            speller.b.set_cold_block(block);
        }
        data.insts.iter().for_each(|inst| speller.inst(inst));
        speller.end(&data.end);
    }
    speller.b.seal_all_blocks();
    speller.b.finalize(speller.links.module.target_config());
}

impl Speller<'_> {
    fn word(&mut self, bits: usize) -> Value {
        self.b.ins().iconst(types::I64, bits as i64)
    }

    fn get(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Value(value, _) => self.values[value].expect("a definition comes first"),
            Operand::Known(Kind::F32, bits) => {
                self.b.ins().f32const(Ieee32::with_bits(bits as u32))
            }
            Operand::Known(Kind::F64, bits) => self.b.ins().f64const(Ieee64::with_bits(bits)),
            Operand::Known(kind, bits) => self.b.ins().iconst(ty(kind), bits as i64),
            Operand::Slot(slot) => self.b.ins().stack_addr(types::I64, self.slots[slot], 0),
            Operand::Data(data) => self.word(self.links.image.address(data)),
            Operand::Code(code) => {
                let callee = self.callee(code);
                self.b.ins().func_addr(types::I64, callee)
            }
        }
    }

    fn all(&mut self, operands: &[Operand]) -> SmallVec<[Value; 4]> {
        operands.iter().map(|&operand| self.get(operand)).collect()
    }

    fn callee(&mut self, code: Code) -> ir::FuncRef {
        let Links { module, ids, .. } = &mut self.links;
        *self
            .callees
            .entry(code)
            .or_insert_with(|| module.declare_func_in_func(ids[code], self.b.func))
    }

    /// Calls a function of the [`runtime`].
    fn outside(
        &mut self,
        function: *const (),
        args: &[Value],
        result: Option<ir::Type>,
    ) -> ir::Inst {
        let params = args.iter().map(|&arg| self.b.func.dfg.value_type(arg));
        let signature = signature_of(params, result, self.links.module.isa().default_call_conv());
        let (signature, address) = (self.b.import_signature(signature), self.word(function.addr()));
        self.b.ins().call_indirect(signature, address, args)
    }

    fn result_of(&mut self, function: *const (), args: &[Value], kind: Kind) -> Value {
        let call = self.outside(function, args, Some(ty(kind)));
        self.b.inst_results(call)[0]
    }

    fn host(&mut self) -> Value {
        let address = self.word(self.links.image.host_address());
        self.b.ins().load(types::I64, MemFlagsData::trusted(), address, 0)
    }

    fn inst(&mut self, inst: &Inst) {
        let config = self.links.module.target_config();
        match *inst {
            Inst::Let(value) => {
                let (kind, expr) = &self.f.values[value];
                self.values[value] = Some(self.expr(*kind, expr));
            }
            Inst::Store { address, value, bytes } => {
                let (value, (base, offset)) = (self.get(value), self.place(address));
                let (ins, flags) = (self.b.ins(), MemFlagsData::trusted());
                match bytes {
                    1 => ins.istore8(flags, value, base, offset),
                    2 => ins.istore16(flags, value, base, offset),
                    _ => ins.store(flags, value, base, offset),
                };
            }
            Inst::Zero { address, bytes } => {
                let address = self.get(address);
                self.b.emit_small_memset(config, address, 0, bytes, 1, MemFlagsData::new());
            }
            Inst::Copy { from, to, bytes } => {
                let [from, to, bytes] = [from, to, bytes].map(|operand| self.get(operand));
                self.b.call_memmove(config, to, from, bytes);
            }
            Inst::Free(address) => {
                let args = [self.host(), self.get(address)];
                self.outside(runtime::free as _, &args, None);
            }
            Inst::Print(shown, word) => {
                let args =
                    [self.host(), self.word(self.links.tables.printed.len()), self.get(word)];
                self.links.tables.printed.push(shown);
                self.outside(runtime::print as _, &args, None);
            }
            Inst::Call(ref call, ref results) => {
                let kinds: Vec<_> = results.iter().map(|&result| self.f.kind(result)).collect();
                let call = self.call(call, &kinds, false);
                for (&result, &value) in results.iter().zip(self.b.inst_results(call)) {
                    self.values[result] = Some(value);
                }
            }
        }
    }

    fn call(&mut self, Call { callee, args }: &Call, results: &[Kind], is_tail: bool) -> ir::Inst {
        let values = &self.all(args);
        if let Operand::Code(code) = *callee {
            let (callee, ins) = (self.callee(code), self.b.ins());
            return if is_tail {
                ins.return_call(callee, values)
            } else {
                ins.call(callee, values)
            };
        }
        let params = args.iter().map(|arg| ty(arg.kind()));
        let signature = signature_of(params, results.iter().copied().map(ty), CallConv::Tail);
        let (signature, callee) = (self.b.import_signature(signature), self.get(*callee));
        match is_tail {
            true => self.b.ins().return_call_indirect(signature, callee, values),
            false => self.b.ins().call_indirect(signature, callee, values),
        }
    }

    fn end(&mut self, end: &End) {
        match *end {
            End::Jump(to, ref args) => {
                let args: SmallVec<[_; 4]> =
                    self.all(args).into_iter().map(BlockArg::Value).collect();
                self.b.ins().jump(self.blocks[to], &args);
            }
            // Cranelift lays out the second successor next.
            End::Branch(condition, [then, otherwise]) => {
                let fails = match self.f.expr(condition) {
                    Some(Expr::Compare(comparison)) => self.compare(comparison.negated()),
                    _ => {
                        let holds = self.get(condition);
                        self.b.ins().icmp_imm_u(IntCC::Equal, holds, 0)
                    }
                };
                self.b.ins().brif(fails, self.blocks[otherwise], &[], self.blocks[then], &[]);
            }
            End::Switch { selector, ref cases, default } => {
                let (selector, mut switch) = (self.get(selector), Switch::new());
                cases.iter().for_each(|&(case, to)| switch.set_entry(case.into(), self.blocks[to]));
                switch.emit(&mut self.b, selector, self.blocks[default]);
            }
            End::Return(ref results) => {
                let results = self.all(results);
                self.b.ins().return_(&results);
            }
            End::TailCall(ref call) => _ = self.call(call, &self.f.results, true),
            End::Fail(ref failure, ref shown) => {
                let args = [self.host(), self.word(self.links.tables.failures.len())];
                self.links.tables.failures.push(((**failure).clone(), shown.clone()));
                self.outside(runtime::fail as _, &args, None);
                self.b.ins().trap(TrapCode::unwrap_user(1));
            }
        }
    }

    fn expr(&mut self, kind: Kind, expr: &Expr) -> Value {
        match *expr {
            Expr::Given => unreachable!("no instruction defines a given value"),
            Expr::Apply(prim, ref args) => self.apply(prim, kind, args),
            Expr::Compare(comparison) => self.compare(comparison),
            Expr::Fresh(float) => {
                let float = self.get(float);
                self.b.ins().bor(float, float)
            }
            Expr::Offset { base, index, scale, .. } => self.offset(base, index, scale),
            Expr::Load(address, bytes) => {
                let (base, offset) = self.place(address);
                let (ins, flags) = (self.b.ins(), MemFlagsData::trusted());
                match bytes {
                    1 => ins.uload8(ty(kind), flags, base, offset),
                    2 => ins.uload16(ty(kind), flags, base, offset),
                    _ => ins.load(ty(kind), flags, base, offset),
                }
            }
            Expr::Allocate { bytes, is_zeroed } => {
                let args = [self.host(), self.get(bytes), self.word(is_zeroed.into())];
                self.result_of(runtime::allocate as _, &args, kind)
            }
            Expr::StackPointer => self.b.ins().get_stack_pointer(types::I64),
        }
    }

    fn offset(&mut self, base: Operand, index: Operand, scale: u64) -> Value {
        let base = self.get(base);
        let bytes = match index.known() {
            Some(index) => self.word(index.wrapping_mul(scale) as usize),
            None => {
                let index = self.get(index);
                division::by_constant(&mut self.b, Prim::Mul, Kind::I64.scalar(), index, scale)
            }
        };
        self.b.ins().iadd(base, bytes)
    }

    /// `address` as a value and a displacement, which takes the constant part of its last offset.
    fn place(&mut self, address: Operand) -> (Value, i32) {
        if let Some(&Expr::Offset { base, index, scale, .. }) = self.f.expr(address) {
            let (variable, constant) = match self.f.expr(index) {
                Some(Expr::Apply(Prim::Add, args)) => (Some(args[0]), args[1].known()),
                _ => (None, index.known()),
            };
            let bytes =
                constant.and_then(|cells| i32::try_from(cells.wrapping_mul(scale) as i64).ok());
            match (variable, bytes) {
                (Some(index), Some(bytes)) => return (self.offset(base, index, scale), bytes),
                (None, Some(bytes)) => return (self.get(base), bytes),
                (_, None) => {}
            }
        }
        (self.get(address), 0)
    }

    fn compare(&mut self, Comparison { order, outcomes, args }: Comparison) -> Value {
        let ([a, b], index) = (args.map(|arg| self.get(arg)), usize::from(outcomes) - 1);
        if order == Order::Float {
            use FloatCC::*;
            let codes = [
                Equal,
                GreaterThan,
                GreaterThanOrEqual,
                LessThan,
                LessThanOrEqual,
                OrderedNotEqual,
                Ordered,
                Unordered,
                UnorderedOrEqual,
                UnorderedOrGreaterThan,
                UnorderedOrGreaterThanOrEqual,
                UnorderedOrLessThan,
                UnorderedOrLessThanOrEqual,
                NotEqual,
            ];
            return self.b.ins().fcmp(codes[index], a, b);
        }
        use IntCC::*;
        let signed = [
            Equal,
            SignedGreaterThan,
            SignedGreaterThanOrEqual,
            SignedLessThan,
            SignedLessThanOrEqual,
            NotEqual,
        ][index];
        self.b.ins().icmp(if order == Order::Signed { signed } else { signed.unsigned() }, a, b)
    }

    fn apply(&mut self, prim: Prim, kind: Kind, args: &[Operand]) -> Value {
        use Prim::*;
        let (a, to) = (self.get(args[0]), ty(kind));
        if let (Mul | SDiv | UDiv | SRem | URem, &[_, Operand::Known(_, bits)]) = (prim, args) {
            return division::by_constant(&mut self.b, prim, kind.scalar(), a, bits);
        }
        let [b, c] = [1, 2].map(|at| args.get(at).map_or(a, |&arg| self.get(arg)));
        let (from, ins) = (ty(args[0].kind()), self.b.ins());
        match prim {
            Add => ins.iadd(a, b),
            Sub => ins.isub(a, b),
            Mul => ins.imul(a, b),
            SMulHigh => ins.smulhi(a, b),
            UMulHigh => ins.umulhi(a, b),
            SDiv => ins.sdiv(a, b),
            UDiv => ins.udiv(a, b),
            SRem => ins.srem(a, b),
            URem => ins.urem(a, b),
            And => ins.band(a, b),
            Or => ins.bor(a, b),
            Xor => ins.bxor(a, b),
            Shl => ins.ishl(a, b),
            LShr => ins.ushr(a, b),
            AShr => ins.sshr(a, b),
            SMin => ins.smin(a, b),
            SMax => ins.smax(a, b),
            UMin => ins.umin(a, b),
            UMax => ins.umax(a, b),
            Popcount => ins.popcnt(a),
            Clz => ins.clz(a),
            Ctz => ins.ctz(a),
            Select => ins.select(a, b, c),
            UResize if to.bits() < from.bits() => ins.ireduce(to, a),
            UResize => ins.uextend(to, a),
            SResize => ins.sextend(to, a),
            SToFloat => ins.fcvt_from_sint(to, a),
            UToFloat => ins.fcvt_from_uint(to, a),
            FloatToS => ins.fcvt_to_sint_sat(to, a),
            FloatToU => ins.fcvt_to_uint_sat(to, a),
            FResize if to.bits() < from.bits() => ins.fdemote(to, a),
            FResize => ins.fpromote(to, a),
            Bitcast if to == from => a,
            Bitcast => ins.bitcast(to, MemFlagsData::new(), a),
            FAdd => ins.fadd(a, b),
            FSub => ins.fsub(a, b),
            FMul => ins.fmul(a, b),
            FDiv => ins.fdiv(a, b),
            FNeg => ins.fneg(a),
            FAbs => ins.fabs(a),
            FSqrt => ins.sqrt(a),
            Fma => ins.fma(a, b, c),
            FCopySign => ins.fcopysign(a, b),
            FFloor => ins.floor(a),
            FCeil => ins.ceil(a),
            FTrunc => ins.trunc(a),
            FRoundEven => ins.nearest(a),
            FMinimum => ins.fmin(a, b),
            FMaximum => ins.fmax(a, b),
            FRem => self.result_of(runtime::remainder as _, &[a, b], kind),
            Library(function) => {
                let function = self.word(std::ptr::from_ref(function).expose_provenance());
                self.result_of(runtime::library as _, &[function, a, b], kind)
            }
            Eq | Slt | Ult | FEq | FLt | FRound => {
                unreachable!("{prim:?} is not in the machine form")
            }
        }
    }
}
