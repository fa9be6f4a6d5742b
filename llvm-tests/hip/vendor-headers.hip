// With the real hip_runtime.h, registrations equal clang's own.
// RUN: compiler="clang++ -x hip --rocm-path=/usr --hip-version=5.2.0 -nogpulib --offload-arch=gfx90a -O2 -w -D__AMDGCN_WAVEFRONT_SIZE=64"
// RUN: $compiler -c %s -o clang.o
// RUN: through-fatlink native $compiler %s
// RUN: through-fatlink header $compiler -include hip/hip_runtime.h %managed %s
// RUN: for build in clang native header; do
// RUN:   clang++ $build.o %model -l:libamdhip64.so.5 -o $build
// RUN:   events ./$build > $build.log
// RUN:   diff clang.log $build.log
// RUN: done
// RUN: FileCheck %s < header.log
// CHECK: managed tally size 4
// CHECK: texture pattern type 2
// CHECK: launch _Z3addi
// CHECK: tally 3
#include <hip/hip_runtime.h>
__managed__ int tally = 3;
__constant__ int step;
texture<float, 2, hipReadModeElementType> pattern;
__global__ void add(int amount) { tally += amount * step; }

int main() {
  hipLaunchKernelGGL(add, 1, 1, 0, 0, 39);
  printf("tally %d\n", tally);
}
