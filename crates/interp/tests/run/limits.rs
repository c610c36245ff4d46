//! The limits on steps, calls and memory, and programs of extreme shape.

use crate::{bril, mlir};
use expect_test::expect;
use ovir_interp::Limits;

const COUNT_DOWN: &str = "
    @down(n: int) {
      one: int = const 1;
      more: bool = gt n one;
      br more .again .done;
    .again:
      n: int = sub n one;
      call @down n;
    .done:
    }
    @main(n: int) { call @down n; }";

fn steps(steps: u64) -> Limits {
    Limits { steps, ..Limits::default() }
}

fn memory(memory: usize) -> Limits {
    Limits { memory, ..Limits::default() }
}

#[test]
fn the_step_limit_is_exact() {
    let needed = bril(COUNT_DOWN).args(&["3"]).executed();
    for allowed in 0..=needed {
        let report = bril(COUNT_DOWN).args(&["3"]).limits(steps(allowed)).run();
        assert_eq!(report.starts_with("Steps limit"), allowed < needed, "{report}");
    }
}

#[test]
fn the_step_limit_ends_a_loop_that_counts_no_steps() {
    let text = r#"
        func.func @main() {
          cf.br ^spin
        ^spin:
          "core.jump"()[^spin] <{implicit}> : () -> ()
        }"#;
    expect![[r#"
        Steps limit at 5:11: the run passed its limit of 100 steps
    "#]]
    .assert_eq(&mlir(text).limits(steps(100)).run());
}

#[test]
fn recursion_needs_no_native_stack() {
    assert_eq!(bril(COUNT_DOWN).args(&["300000"]).run(), "");
}

#[test]
fn the_call_depth_limit_is_exact() {
    let limits = Limits { call_depth: 2, ..Limits::default() };
    assert_eq!(bril(COUNT_DOWN).args(&["2"]).limits(limits).run(), "");
    expect![[r#"
        CallDepth limit at 8:7: calls are nested deeper than the limit of 2
          note at 8:7: in this call of `@down`
          note at 11:21: in this call of `@down`
    "#]]
    .assert_eq(&bril(COUNT_DOWN).args(&["3"]).limits(limits).run());
}

#[test]
fn frames_count_as_memory() {
    let report = bril(COUNT_DOWN).args(&["300000"]).limits(memory(1 << 20)).run();
    assert!(report.starts_with("Memory limit at 8:7: out of memory"), "{report}");
}

#[test]
fn a_huge_allocation_is_refused_at_once() {
    let text = "@main(n: int) { p: ptr<int> = alloc n; free p; }";
    expect![[r#"
        Memory limit at 1:17: out of memory; the limit is 2048 MiB
    "#]]
    .assert_eq(&bril(text).args(&["9223372036854775807"]).run());
    let beyond_any_machine = bril(text).args(&["500000000000000000"]).limits(memory(usize::MAX));
    assert!(beyond_any_machine.run().starts_with("Memory limit"));
}

#[test]
fn freed_memory_can_be_used_again() {
    let text = "
        func.func @scratch() {
          %slot = memref.alloca() : memref<100xf64>
          %heap = memref.alloc() : memref<100xf64>
          memref.dealloc %heap : memref<100xf64>
          return
        }
        func.func @main(%n: index) {
          %1 = arith.constant 1 : index
          scf.for %i = %1 to %n step %1 { func.call @scratch() : () -> () }
          return
        }";
    assert_eq!(mlir(text).args(&["10000"]).limits(memory(10_000)).run(), "");
    assert!(mlir(text).args(&["2"]).limits(memory(1_000)).run().starts_with("Memory limit"));
}

#[test]
fn a_long_chain_of_blocks_compiles_without_recursion() {
    const BLOCKS: usize = 20_000;
    let link = |n| {
        let next = n + 1;
        format!(
            "^b{n}(%x{n}: i32): %y{n} = arith.addi %x{n}, %a : i32 cf.br ^b{next}(%y{n} : i32)\n"
        )
    };
    let chain: String = (0..BLOCKS).map(link).collect();
    let text = format!(
        "func.func @main(%a: i32) -> i32 {{ cf.br ^b0(%a : i32)
         {chain} ^b{BLOCKS}(%sum: i32): return %sum : i32 }}"
    );
    assert_eq!(mlir(&text).args(&["1"]).run(), "20001\n");
}
