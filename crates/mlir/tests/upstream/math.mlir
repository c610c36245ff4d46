// Every op of `math`.

func.func @scalars(%x: f32, %y: f32, %a: i32) {
  %absf = math.absf %x : f32
  %sqrt = math.sqrt %x : f32
  %rsqrt = math.rsqrt %x : f32
  %cbrt = math.cbrt %x : f32
  %erf = math.erf %x : f32
  %erfc = math.erfc %x : f32
  %ceil = math.ceil %x : f32
  %floor = math.floor %x : f32
  %round = math.round %x : f32
  %roundeven = math.roundeven %x : f32
  %trunc = math.trunc %x : f32
  %exp = math.exp %x : f32
  %exp2 = math.exp2 %x : f32
  %expm1 = math.expm1 %x : f32
  %log = math.log %x : f32
  %log10 = math.log10 %x : f32
  %log1p = math.log1p %x : f32
  %log2 = math.log2 %x : f32
  %sin = math.sin %x : f32
  %cos = math.cos %x : f32
  %tan = math.tan %x : f32
  %asin = math.asin %x : f32
  %acos = math.acos %x : f32
  %atan = math.atan %x : f32
  %sinh = math.sinh %x : f32
  %cosh = math.cosh %x : f32
  %tanh = math.tanh %x : f32
  %asinh = math.asinh %x : f32
  %acosh = math.acosh %x : f32
  %atanh = math.atanh %x : f32
  %isfinite = math.isfinite %x : f32
  %isinf = math.isinf %x : f32
  %isnan = math.isnan %x : f32
  %isnormal = math.isnormal %x : f32
  %atan2 = math.atan2 %x, %y : f32
  %copysign = math.copysign %x, %y : f32
  %powf = math.powf %x, %y : f32
  %absi = math.absi %a : i32
  %ctlz = math.ctlz %a : i32
  %cttz = math.cttz %a : i32
  %ctpop = math.ctpop %a : i32
  %ipowi = math.ipowi %a, %a : i32
  %fpowi = math.fpowi %x, %a fastmath<afn> : f32, i32
  %fma = math.fma %x, %y, %x fastmath<contract> : f32
  %clampf = math.clampf %x to [%y, %y] fastmath<fast> : f32
  %sincos:2 = math.sincos %x : f32
  return
}

func.func @shaped(%v: vector<4xf64>, %t: tensor<*xf16>) {
  %0 = math.exp %v fastmath<fast> : vector<4xf64>
  %1 = math.isnan %t {fastmath = #arith.fastmath<nsz>} : tensor<*xf16>
  return
}
