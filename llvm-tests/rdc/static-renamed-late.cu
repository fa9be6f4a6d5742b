// clang 22 renames the definition of `v` once host code uses it, but not the kernel's earlier reference.
// RUN: for level in -O0 -O2; do
// RUN:   through-fatlink a %cuda -fgpu-rdc $level %s
// RUN:   fatlink a.o -o dlink.o
// RUN:   clang++ a.o dlink.o %model -o a
// RUN:   run-kernels ./a a.dev.bc | FileCheck %s --implicit-check-not=variable
// RUN:   cuobjdump -symbols dlink.o | grep _ZL1v | count 1
// RUN: done
// CHECK: variable _ZL1v__static__{{[0-9a-f]+}} size 4
// CHECK: v 8
static __device__ int v = 7;
__global__ void k() { v++; }
int main() { k<<<1, 1>>>(); printf("v %d\n", on_device(v)); }
