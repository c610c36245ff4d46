//! The spelling of each [thread op](crate::ops).

use super::code::{Code, Operand, line, list};
use super::integers::word;
use super::{SHARED, WORD};
use crate::ops::*;
use ovir_ir::{Function, Inst, Scalar};

/// Writes `inst`, whose operands are `args`, and gives its results, which are of the kind `to`.
pub fn spell(
    code: &mut Code,
    f: &Function,
    inst: Inst,
    args: &[Operand],
    to: Scalar,
) -> Vec<Operand> {
    let (op, count) = (f.op(inst), f.results(inst).len());
    let number = |name| f.attrs(inst).number(name).unwrap_or(0);
    let axis = ["x", "y", "z"][number(AXIS) as usize];
    let registers = |code: &mut Code, kind, count| -> Vec<_> {
        (0..count).map(|_| code.register(kind)).collect()
    };
    match () {
        _ if op == &THREAD_ID => return vec![special(code, "%tid.x")],
        _ if op == &BLOCK_ID => return vec![special(code, &format!("%ctaid.{axis}"))],
        _ if op == &BLOCKS => return vec![special(code, &format!("%nctaid.{axis}"))],
        _ if op == &SHUFFLE => return vec![code.shuffle(args[0], args[1])],
        _ if op == &LOAD => {
            let (address, masked) = (code.in_register(args[0]), Some((args[1], &args[2..])));
            return code.load("global", &address.to_string(), to, count, masked);
        }
        _ if op == &LOAD_SHARED => {
            let address = shared(code, args[0]);
            return code.load("shared", &address, to, count, None);
        }
        _ if op == &LOAD_MATRICES => {
            let (address, words) = (shared(code, args[0]), registers(code, WORD, count / 2));
            let transposed = if f.attrs(inst).has(TRANSPOSED) { ".trans" } else { "" };
            let form = format!("m8n8.x{}{transposed}.shared.b16", words.len());
            line!(code, "ldmatrix.sync.aligned.{form} {{{}}}, [{address}]", list(&words));
            return code.unpack(&words, to, count);
        }
        _ if op == &MMA => {
            let half = if args[0].scalar == Scalar::F16 { "f16" } else { "bf16" };
            let sums = registers(code, to, count);
            let [a, b, c] =
                [&args[..8], &args[8..12], &args[12..]].map(|part| list(&code.pack(part)));
            let form = format!("m16n8k16.row.col.f32.{half}.{half}.f32");
            line!(code, "mma.sync.aligned.{form} {{{}}}, {{{a}}}, {{{b}}}, {{{c}}}", list(&sums));
            return sums;
        }
        _ if op == &STORE => {
            let address = code.in_register(args[0]).to_string();
            code.store("global", &address, args[1], &args[2..]);
        }
        _ if op == &STORE_SHARED => {
            let address = shared(code, args[0]);
            code.store("shared", &address, args[1], &args[2..]);
        }
        _ if op == &ATOMIC_ADD => {
            let address = code.in_register(args[0]);
            code.atomic_add(address, args[1], args[2]);
        }
        _ if op == &COPY_ASYNC => {
            let (to, from, bytes) =
                (shared(code, args[0]), code.in_register(args[1]), number(BYTES));
            // Only a whole vector can bypass the first level of cache.
            let cache = if bytes == u64::from(VECTOR_BYTES) { "cg" } else { "ca" };
            let read = code.select(args[2], word(bytes as u32), word(0));
            line!(code, "cp.async.{cache}.shared.global [{to}], [{from}], {bytes}, {read}");
        }
        _ if op == &COMMIT => line!(code, "cp.async.commit_group"),
        _ if op == &WAIT => line!(code, "cp.async.wait_group {}", number(PENDING)),
        _ if op == &BARRIER => line!(code, "bar.sync 0"),
        _ => unreachable!("a per-thread function has no {op:?}"),
    }
    Vec::new()
}

fn special(code: &mut Code, name: &str) -> Operand {
    let register = code.register(WORD);
    line!(code, "mov.u32 {register}, {name}");
    register
}

fn shared(code: &mut Code, offset: Operand) -> String {
    let start = special(code, SHARED);
    code.on_integers("add.u", &[start, offset]).to_string()
}
