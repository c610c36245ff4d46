//! Which upstream ops become native ones.

use crate::{CUSTOM, to_native};
use expect_test::expect;

#[test]
fn ops_become_native_only_where_their_types_have_a_meaning() {
    let text = "
        func.func @f(%a: i32, %w: i128, %x: f64, %t: tensor<2xi32>, %i: index,
                     %m: memref<2xf64>, %view: memref<2xf64, strided<[0]>>) {
          %plain = \"arith.addi\"(%a, %a) {overflowFlags = #arith.overflow<none>} : (i32, i32) -> i32
          %flagged = arith.shli %a, %a overflow<nsw> : i32
          %less = arith.cmpi ult, %a, %a : i32
          %wide = arith.addi %w, %w : i128
          %tensor = arith.addi %t, %t : tensor<2xi32>
          %nearest = arith.truncf %x : f64 to f32
          %upward = arith.truncf %x upward : f64 to f32
          memref.store %x, %m[%i] : memref<2xf64>
          memref.store %x, %view[%i] : memref<2xf64, strided<[0]>>
          scf.for %j = %w to %w step %w : i128 {
            %chosen = scf.if %less -> i32 { scf.yield %a : i32 } else { scf.yield %a : i32 }
            scf.yield {note}
          }
          return
        }";
    expect![[r#"
        module {
          core.func @f(%a: i32, %w: i128, %x: f64, %t: tensor<2xi32>, %i: index, %m: memref<2xf64>, %view: memref<2xf64, strided<[0]>>) {
            %plain = core.add %a, %a : i32
            %flagged = core.shl %a, %a <{overflowFlags = #arith.overflow<nsw>}> {in_range} : i32
            %less = core.ult %a, %a : i32
            %wide = arith.addi %w, %w : i128
            %tensor = arith.addi %t, %t : tensor<2xi32>
            %nearest = core.fptrunc %x : f64 to f32
            %upward = arith.truncf %x upward : f64 to f32
            mem.store %x, %m[%i] : memref<2xf64>
            memref.store %x, %view[%i] : memref<2xf64, strided<[0]>>
            scf.for %j = %w to %w step %w : i128 {
              %chosen = direct.if %less -> (i32) {
                direct.yield %a : i32
              } else {
                direct.yield %a : i32
              }
              scf.yield {note}
            }
            core.return
          }
        }
    "#]].assert_eq(&to_native(text, CUSTOM).unwrap());
}

#[test]
fn every_native_spelling_names_an_upstream_op() {
    let registry = crate::registry();
    for spelling in registry.ops().filter_map(|op| op.upstream) {
        assert!(registry.get(spelling.name).is_some(), "{} is missing", spelling.name);
    }
}
