// Statics are named after the unit's id, which differs between separate host and device commands.
// RUN: for compiler in "%cuda" "%hip"; do
// RUN:   $compiler -fgpu-rdc %host -cuid=one %s -o a.bc
// RUN:   $compiler -fgpu-rdc %device -cuid=two %s -o a.dev.bc
// RUN:   not fatlink a.bc --device a.dev.bc -o a.o 2>&1 | FileCheck %s
// RUN:   not fatlink --rdc a.bc --device a.dev.bc -o a.o 2>&1 | FileCheck %s
// RUN:   through-fatlink a $compiler -fgpu-rdc %s
// RUN: done
// CHECK-DAG: error: {{.*}}hidden_step
// CHECK-DAG: error: {{.*}}seed
// CHECK-DAG: -cuid=
static __device__ int seed;
static __global__ void hidden_step() { seed++; }
void *step() { hidden_step<<<1, 1>>>(); return &seed; }
