// Every op of `arith`, on numbers that have a meaning and on types that pass through.

func.func @integers(%a: i32, %b: i32, %i: index, %c: i1) {
  %addi = arith.addi %a, %b : i32
  %subi = arith.subi %a, %b : i32
  %muli = arith.muli %a, %b : i32
  %divui = arith.divui %a, %b : i32
  %divsi = arith.divsi %a, %b : i32
  %ceildivui = arith.ceildivui %a, %b : i32
  %ceildivsi = arith.ceildivsi %a, %b : i32
  %floordivsi = arith.floordivsi %a, %b : i32
  %remui = arith.remui %a, %b : i32
  %remsi = arith.remsi %a, %b : i32
  %andi = arith.andi %a, %b : i32
  %ori = arith.ori %a, %b : i32
  %xori = arith.xori %a, %b : i32
  %shli = arith.shli %a, %b : i32
  %shrui = arith.shrui %a, %b : i32
  %shrsi = arith.shrsi %a, %b : i32
  %maxsi = arith.maxsi %a, %b : i32
  %maxui = arith.maxui %a, %b : i32
  %minsi = arith.minsi %a, %b : i32
  %minui = arith.minui %a, %b : i32
  %eq = arith.cmpi eq, %i, %i : index
  %ne = arith.cmpi ne, %i, %i : index
  %slt = arith.cmpi slt, %i, %i : index
  %sle = arith.cmpi sle, %i, %i : index
  %sgt = arith.cmpi sgt, %i, %i : index
  %sge = arith.cmpi sge, %i, %i : index
  %ult = arith.cmpi ult, %i, %i : index
  %ule = arith.cmpi ule, %i, %i : index
  %ugt = arith.cmpi ugt, %i, %i : index
  %uge = arith.cmpi uge, %i, %i : index
  %quoted = arith.cmpi "slt", %a, %b : i32
  %sum, %carry = arith.addui_extended %a, %b : i32, i1
  %low, %high = arith.mulsi_extended %a, %b : i32
  %product:2 = arith.mului_extended %i, %i : index
  %chosen = arith.select %c, %product#0, %product#1 : index
  return
}

func.func @floats(%x: f32, %y: f32) {
  %negf = arith.negf %x : f32
  %addf = arith.addf %x, %y : f32
  %subf = arith.subf %x, %y : f32
  %mulf = arith.mulf %x, %y : f32
  %divf = arith.divf %x, %y : f32
  %remf = arith.remf %x, %y : f32
  %maximumf = arith.maximumf %x, %y : f32
  %maxnumf = arith.maxnumf %x, %y : f32
  %minimumf = arith.minimumf %x, %y : f32
  %minnumf = arith.minnumf %x, %y : f32
  %false = arith.cmpf false, %x, %y : f32
  %oeq = arith.cmpf oeq, %x, %y : f32
  %ogt = arith.cmpf ogt, %x, %y : f32
  %oge = arith.cmpf oge, %x, %y : f32
  %olt = arith.cmpf olt, %x, %y : f32
  %ole = arith.cmpf ole, %x, %y : f32
  %one = arith.cmpf one, %x, %y : f32
  %ord = arith.cmpf ord, %x, %y : f32
  %ueq = arith.cmpf ueq, %x, %y : f32
  %ugt = arith.cmpf ugt, %x, %y : f32
  %uge = arith.cmpf uge, %x, %y : f32
  %ult = arith.cmpf ult, %x, %y : f32
  %ule = arith.cmpf ule, %x, %y : f32
  %une = arith.cmpf une, %x, %y : f32
  %uno = arith.cmpf uno, %x, %y : f32
  %true = arith.cmpf true, %x, %y : f32
  return
}

func.func @conversions(%a: i32, %x: f32, %scale: f8E8M0FNU, %small: f4E2M1FN, %m: memref<4xi32>) {
  %0 = arith.extui %a : i32 to i64
  %1 = arith.extsi %a : i32 to i128
  %2 = arith.trunci %a : i32 to i1
  %3 = arith.uitofp %a : i32 to bf16
  %4 = arith.sitofp %a : i32 to f80
  %5 = arith.fptoui %x : f32 to i8
  %6 = arith.fptosi %x : f32 to i64
  %7 = arith.extf %x : f32 to f64
  %8 = arith.truncf %x : f32 to f16
  %9 = arith.index_cast %a : i32 to index
  %10 = arith.index_castui %9 : index to i8
  %11 = arith.bitcast %a : i32 to f32
  %12 = arith.bitcast %m : memref<4xi32> to memref<4xf32>
  %13 = arith.index_cast %m : memref<4xi32> to memref<4xindex>
  %14 = arith.scaling_extf %small, %scale fastmath<fast> : f4E2M1FN, f8E8M0FNU to f32
  %15 = arith.scaling_truncf %x, %scale upward : f32, f8E8M0FNU to f4E2M1FN
  return
}

func.func @flags(%a: i32, %x: f64, %h: f16) {
  %0 = arith.addi %a, %a overflow<nsw> : i32
  %1 = arith.shli %a, %a overflow<nsw, nuw> {note} : i32
  %2 = arith.muli %a, %a overflow<none> : i32
  %3 = arith.trunci %a overflow<nuw> : i32 to i8
  %4 = arith.shrui %a, %a exact : i32
  %5 = arith.divsi %a, %a {isExact} : i32
  %6 = arith.mulf %x, %x fastmath<nnan,ninf> : f64
  %7 = arith.cmpf olt, %x, %x fastmath<fast> : f64
  %8 = arith.extf %h fastmath<none> : f16 to f64
  %9 = arith.truncf %x toward_zero fastmath<contract> : f64 to f32
  %10 = "arith.addf"(%x, %x) {fastmath = #arith.fastmath<none>} : (f64, f64) -> f64
  %11 = "arith.cmpi"(%a, %a) {"predicate" = 3 : i64, note = 1} : (i32, i32) -> i1
  %12 = "arith.subf"(%x, %x) <{fastmath = #arith<fastmath <afn>>}> : (f64, f64) -> f64
  return
}

func.func @shaped(%t: tensor<?x2xi32>, %v: vector<[4]xf32>, %c: i1, %m: memref<f32>) {
  %0 = arith.addi %t, %t : tensor<?x2xi32>
  %1 = arith.cmpf une, %v, %v : vector<[4]xf32>
  %2 = arith.select %1, %v, %v : vector<[4]xi1>, vector<[4]xf32>
  %3 = arith.select %c, %t, %t : tensor<?x2xi32>
  %4 = arith.select %c, %m, %m : memref<f32>
  %5:2 = arith.addui_extended %t, %t : tensor<?x2xi32>, tensor<?x2xi1>
  return
}

func.func @constants() {
  %0 = arith.constant true
  %1 = arith.constant 0 : i1
  %2 = arith.constant 255 : i8
  %3 = arith.constant -9223372036854775808 : index
  %4 = arith.constant {note} 0xFFFFFFFFFFFFFFFF : i64
  %5 = arith.constant 170141183460469231731687303715884105727 : i128
  %6 = arith.constant -0.0 : f16
  %7 = arith.constant 0x7FC00001 : f32
  %8 = arith.constant 4.9e-324 : f64
  %9 = arith.constant 1.5 : f8E5M2
  %10 = arith.constant dense<[1.0, 2.5]> : vector<2xbf16>
  %11 = arith.constant 7
  return
}
