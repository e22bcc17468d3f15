; exp and log to within two ulps or so. NVIDIA's own instructions lose bits of a large exponent, and all relative
; accuracy of a logarithm near 1.

define internal float @math.exp2(float %x) alwaysinline {
  %result = call float asm "ex2.approx.f32 $0, $1;", "=f,f"(float %x)
  ret float %result
}

define internal float @math.exp(float %x) alwaysinline {
  %wide = fpext float %x to double
  %power = fmul double %wide, 1.4426950408889634
  %head = fptrunc double %power to float
  %rough = call float @math.exp2(float %head)
  %wide.head = fpext float %head to double
  %tail = fsub double %power, %wide.head
  %factor = call double @llvm.fma.f64(double %tail, double 0.6931471805599453, double 1.0)
  %wide.rough = fpext float %rough to double
  %product = fmul double %wide.rough, %factor
  %refined = fptrunc double %product to float
  %size = call float @llvm.fabs.f32(float %x)
  %is.moderate = fcmp olt float %size, 128.0
  %result = select i1 %is.moderate, float %refined, float %rough
  ret float %result
}

; log(x) * scale. With x = m * 2^e and m near 1, log(m) = 2 atanh((m - 1) / (m + 1)).
define internal float @math.scaled.log(float %x, double %scale) noinline {
  %wide = fpext float %x to double
  %bits = bitcast double %wide to i64
  %from.root = sub i64 %bits, u0x3FE6A09E667F3BCD
  %e = ashr i64 %from.root, 52
  %e.bits = shl i64 %e, 52
  %m.bits = sub i64 %bits, %e.bits
  %m = bitcast i64 %m.bits to double
  %above = fsub double %m, 1.0
  %below = fadd double %m, 1.0
  %s = fdiv double %above, %below
  %square = fmul double %s, %s
  %p7 = call double @llvm.fma.f64(double %square, double 0.2222222222222222, double 0.2857142857142857)
  %p5 = call double @llvm.fma.f64(double %square, double %p7, double 0.4)
  %p3 = call double @llvm.fma.f64(double %square, double %p5, double 0.6666666666666666)
  %p1 = call double @llvm.fma.f64(double %square, double %p3, double 2.0)
  %log.m = fmul double %s, %p1
  %e.real = sitofp i64 %e to double
  %log = call double @llvm.fma.f64(double %e.real, double 0.6931471805599453, double %log.m)
  %scaled = fmul double %log, %scale
  %ordinary = fptrunc double %scaled to float
  %special = call float asm "lg2.approx.f32 $0, $1;", "=f,f"(float %x)
  %is.positive.finite = call i1 @llvm.is.fpclass.f32(float %x, i32 384)
  %result = select i1 %is.positive.finite, float %ordinary, float %special
  ret float %result
}

define internal float @math.log(float %x) alwaysinline {
  %result = call float @math.scaled.log(float %x, double 1.0)
  ret float %result
}

define internal float @math.log2(float %x) alwaysinline {
  %result = call float @math.scaled.log(float %x, double 1.4426950408889634)
  ret float %result
}
