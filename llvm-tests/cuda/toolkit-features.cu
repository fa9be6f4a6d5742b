// Device code that leans on the toolkit: libdevice, printf, assert, malloc, cooperative groups, half precision,
// and the per-thread default stream.
// RUN: for options in "-O0 -g" "-O2 -ffast-math -fgpu-default-stream=per-thread" "-O2 -fgpu-rdc"; do
// RUN:   both-sides a %cuda-full -isystem %cuda13/include/cccl $options %s
// RUN:   fatlink a.bc --device a.dev.bc -o a.o 2>&1 | count 0
// RUN:   clang++ a.o %model -o a
// RUN:   ./a | FileCheck %s
// RUN: done
// CHECK: launch _Z4busyPf6__half
#include <cassert>
#include <cooperative_groups.h>
#include <cstdio>
#include <cuda_fp16.h>

__global__ void __launch_bounds__(128, 2) busy(float *out, __half scale) {
  __shared__ float tile[128];
  extern __shared__ float more[];
  tile[threadIdx.x] = sinf(*out) + pow(double(*out), 1.5) + more[0];
  cooperative_groups::this_thread_block().sync();
  assert(tile[0] > 0);
  free(malloc(4));
  printf("%f\n", __shfl_down_sync(~0u, tile[1], 1) * float(scale));
}

int main() { busy<<<1, 128>>>(nullptr, __half()); }
