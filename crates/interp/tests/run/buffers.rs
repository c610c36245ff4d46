//! Shaped buffers, globals and slots.

use crate::mlir;
use expect_test::expect;

/// Runs `body`, from line 4 on, with the indices `%i` and `%j` and a 2-by-3 buffer `%m`.
fn with_matrix(i: &str, j: &str, body: &[&str]) -> String {
    let text = format!(
        "func.func @main(%i: index, %j: index) -> index {{
         %2 = arith.constant 2 : index
         %m = memref.alloc(%2) : memref<?x3xindex>
         {}
         return %r : index }}",
        body.join("\n")
    );
    mlir(&text.replace("\n         ", "\n")).args(&[i, j]).run()
}

const LOAD: &str = "%r = memref.load %m[%i, %j] : memref<?x3xindex>";

#[test]
fn each_dimension_has_its_own_bounds() {
    assert_eq!(with_matrix("1", "2", &[LOAD]), "0\n");
    expect![[r#"
        trap at 4:6: out of bounds: load from element [0, 3] of a buffer of shape [2, 3]
          note at 3:6: allocated here
    "#]]
    .assert_eq(&with_matrix("0", "3", &[LOAD]));
    let store = "memref.store %i, %m[%i, %j] : memref<?x3xindex>";
    expect![[r#"
        trap at 4:1: out of bounds: store to element [1, -1] of a buffer of shape [2, 3]
          note at 3:6: allocated here
    "#]]
    .assert_eq(&with_matrix("1", "-1", &[store, LOAD]));
}

#[test]
fn dim() {
    let dim = "%r = memref.dim %m, %i : memref<?x3xindex>";
    assert_eq!(["0", "1"].map(|i| with_matrix(i, "0", &[dim])), ["2\n", "3\n"]);
    expect![[r#"
        trap at 4:6: a buffer of shape [2, 3] has no dimension 2
          note at 3:6: allocated here
    "#]]
    .assert_eq(&with_matrix("2", "0", &[dim]));
}

#[test]
fn a_cast_gives_the_same_buffer_if_the_shape_fits() {
    let body = [
        "%any = memref.cast %m : memref<?x3xindex> to memref<*xindex>",
        "%view = mem.cast %any : memref<*xindex> to memref<2x?xindex, strided<[?, 1]>>",
        "mem.store %j, %view[%i, %j] : memref<2x?xindex, strided<[?, 1]>>",
        LOAD,
    ];
    assert_eq!(with_matrix("1", "2", &body), "2\n");
    let wrong_size = "%v = memref.cast %m : memref<?x3xindex> to memref<4x3xindex>";
    expect![[r#"
        trap at 4:6: cannot cast a buffer of shape [2, 3] to memref<4x3xindex>
          note at 3:6: allocated here
    "#]]
    .assert_eq(&with_matrix("0", "0", &[wrong_size, LOAD]));
    let wrong_rank = "%v = memref.cast %any : memref<*xindex> to memref<?xindex>";
    expect![[r#"
        trap at 5:6: cannot cast a buffer of shape [2, 3] to memref<?xindex>
          note at 3:6: allocated here
    "#]]
    .assert_eq(&with_matrix("0", "0", &[body[0], wrong_rank, LOAD]));
}

#[test]
fn copy_needs_equal_shapes() {
    let body = [
        "%from = memref.alloca(%j) : memref<?x3xindex>",
        "memref.store %j, %from[%i, %i] : memref<?x3xindex>",
        "memref.copy %from, %m : memref<?x3xindex> to memref<?x3xindex>",
        "memref.copy %m, %m : memref<?x3xindex> to memref<?x3xindex>",
        "%r = memref.load %m[%i, %i] : memref<?x3xindex>",
    ];
    assert_eq!(with_matrix("1", "2", &body), "2\n");
    expect![[r#"
        trap at 6:1: cannot copy a buffer of shape [5, 3] to a buffer of shape [2, 3]
    "#]]
    .assert_eq(&with_matrix("1", "5", &body));
}

#[test]
fn a_size_may_be_zero_but_not_negative() {
    let body =
        ["%other = memref.alloc(%i, %j) : memref<?x?xf32>", "%r = arith.addi %i, %i : index"];
    assert_eq!(with_matrix("0", "9223372036854775807", &body), "0\n");
    expect![[r#"
        trap at 4:10: cannot allocate with a size of -2; the least is 0
    "#]]
    .assert_eq(&with_matrix("1", "-2", &body));
}

#[test]
fn use_after_free() {
    expect![[r#"
        trap at 5:6: load from memory that is already freed
          note at 3:6: allocated here
          note at 4:1: freed here
    "#]]
    .assert_eq(&with_matrix("0", "0", &["memref.dealloc %m : memref<?x3xindex>", LOAD]));
}

#[test]
fn a_buffer_of_buffers_starts_null() {
    let body = [
        "%table = mem.slot() : memref<2xmemref<?x3xindex>>",
        "mem.store %m, %table[%i] : memref<2xmemref<?x3xindex>>",
        "%found = mem.load %table[%j] : memref<2xmemref<?x3xindex>>",
        "%r = memref.dim %found, %i : memref<?x3xindex>",
    ];
    assert_eq!(with_matrix("1", "1", &body), "3\n");
    expect![[r#"
        trap at 7:6: size of a null buffer
    "#]]
    .assert_eq(&with_matrix("1", "0", &body));
}

#[test]
fn a_slot_dies_when_its_function_returns() {
    let text = "
        func.func @escape() -> memref<i32> {
          %slot = memref.alloca() : memref<i32>
          return %slot : memref<i32>
        }
        func.func @main() -> i32 {
          %own = memref.alloca() : memref<i32>
          %dead = call @escape() : () -> memref<i32>
          %x = memref.load %own[] : memref<i32>
          memref.store %x, %dead[] : memref<i32>
          return %x : i32
        }";
    expect![[r#"
        trap at 10:11: store to a slot whose function has returned
          note at 3:19: allocated here
          note at 4:11: it returned here
    "#]]
    .assert_eq(&mlir(text).run());
}

/// Adds one to the last element of a 2-by-2 global, and reads it through a second handle.
fn with_global(global: &str) -> String {
    let text = format!(
        "memref.global {global}
        func.func @main() -> i8 {{
          %i = arith.constant 1 : index
          %1 = arith.constant 1 : i8
          %g = memref.get_global @g : memref<2x2xi8>
          %old = memref.load %g[%i, %i] : memref<2x2xi8>
          %new = arith.addi %old, %1 : i8
          memref.store %new, %g[%i, %i] : memref<2x2xi8>
          %again = memref.get_global @g : memref<2x2xi8>
          %r = memref.load %again[%i, %i] : memref<2x2xi8>
          return %r : i8
        }}"
    );
    mlir(&text).run()
}

#[test]
fn globals() {
    assert_eq!(with_global("@g : memref<2x2xi8> = dense<[[1, 2], [3, -4]]>"), "-3\n");
    assert_eq!(with_global("@g : memref<2x2xi8> = dense<7>"), "8\n");
    assert_eq!(with_global("@g : memref<2x2xi8> = uninitialized"), "1\n");
    expect![[r#"
        trap at 8:11: store to a constant global
          note at 1:1: allocated here
    "#]]
    .assert_eq(&with_global("constant @g : memref<2x2xi8> = dense<7>"));
    expect![[r#"
        cannot run at 5:16: this global is only declared, so it cannot be used
          note at 1:1: the global is here
    "#]]
    .assert_eq(&with_global("@g : memref<2x2xi8>"));
}

#[test]
fn a_global_cannot_be_freed() {
    let text = "
        memref.global @g : memref<f32> = dense<1.0>
        func.func @main() {
          %g = memref.get_global @g : memref<f32>
          memref.dealloc %g : memref<f32>
          return
        }";
    expect![[r#"
        trap at 5:11: free of a global
          note at 2:9: allocated here
    "#]]
    .assert_eq(&mlir(text).run());
}

#[test]
fn only_row_major_buffers_can_be_allocated() {
    let alloc = "%t = mem.alloc() : memref<2x3xf32, strided<[1, 2]>>";
    expect![[r#"
        cannot run at 4:6: cannot allocate memref<2x3xf32, strided<[1, 2]>>, which is not row-major
    "#]]
    .assert_eq(&with_matrix("0", "0", &[alloc, LOAD]));
}
