// fatlink generates the PTX that clang would, down to fused multiplies and library calls.
// RUN: for flags in -O0 -O2 "-O3 -ffast-math" "-O2 -ffp-contract=off" "-O2 -fcuda-short-ptr" "-O2 -g"; do
// RUN:   %cuda-full $flags --cuda-include-ptx=all -c %s -o clang.o
// RUN:   fatlink cc %cuda-full $flags --cuda-include-ptx=all -c %s -o fatlink.o
// RUN:   diff <(cuobjdump -ptx clang.o) <(cuobjdump -ptx fatlink.o)
// RUN:   cuobjdump -ptx fatlink.o | FileCheck %s
// RUN: done
// CHECK: .entry mix
extern "C" __global__ void mix(float *x, double *y) {
  __shared__ float tile[32];
  tile[threadIdx.x] = x[0] * x[1] + x[2] / x[3];
  __syncthreads();
  y[0] = pow(y[1], tile[1]) + sqrtf(x[4]) + erf(y[2]);
}
