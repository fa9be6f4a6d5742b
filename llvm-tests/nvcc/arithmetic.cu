// Under each option, these operations become the instructions that nvcc makes of them.
// RUN: instructions() { grep -oE '^\.visible \.entry \w+|\b(add|mul|fma|div|rcp|r?sqrt|sin|cos|tanh|ex2|lg2)\.[a-z.]*f(32|64)' $1; }
// RUN: same() {
// RUN:   nvcc -arch=sm_80 -ptx %s "$@" -o theirs.ptx
// RUN:   fatlink nvcc -arch=sm_80 -ptx %s "$@" -o ours.ptx
// RUN:   diff <(instructions theirs.ptx) <(instructions ours.ptx)
// RUN: }
// RUN: same
// RUN: grep sqrt.rn.f32 ours.ptx
// RUN: same -ftz=true -fmad=false -Xcompiler -ffast-math
// RUN: same --prec-div false --prec-sqrt false
// RUN: same -prec-div=true --use_fast_math -ftz=false
// RUN: same -use_fast_math -DFUNCTIONS
// RUN: grep ex2.approx.ftz.f32 ours.ptx

#define KERNEL(name, value)                                                                                  \
  extern "C" __global__ void name(float *x, double *y) { *x = value; }

KERNEL(divide, x[1] / x[2])
KERNEL(reciprocal, 1 / x[1])
KERNEL(root, sqrtf(x[1]))
KERNEL(fused, x[1] * x[2] + x[3])
KERNEL(wide, sqrt(y[0] / y[1]))
KERNEL(rounded, __fsqrt_rn(__fdiv_rn(x[1], x[2])))
#ifdef FUNCTIONS
KERNEL(trigonometry, sinf(cosf(tanf(tanhf(x[1])))))
KERNEL(powers, powf(exp10f(std::exp(x[1])), x[2]))
KERNEL(logarithms, logf(log2f(log10f(x[1]))))
#endif
