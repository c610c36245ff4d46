// RUN: opt -O1

// `%n` is a valid affine symbol only at the top level, so the two choices stay apart.
func.func @f(%c: i1, %p: memref<index>, %m: memref<?xf32>, %x: f32) {
  %z = arith.constant 0 : index
  %n = scf.if %c -> index {
    %v = memref.load %p[] : memref<index>
    scf.yield %v : index
  } else { scf.yield %z : index }
  scf.if %c {
    "affine.store"(%x, %m, %n) <{map = affine_map<()[s0] -> (s0)>}> : (f32, memref<?xf32>, index) -> ()
  }
  return
}
