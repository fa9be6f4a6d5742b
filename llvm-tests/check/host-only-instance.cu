// RUN: for compiler in "%cuda" "%hip"; do for level in -O0 -O2; do
// RUN:   both-sides a $compiler $level -g %s
// RUN:   not fatlink a.bc --device a.dev.bc -o a.o 2>&1 | FileCheck %s
// RUN:   not test -e a.o
// RUN: done; done
// RUN: fatlink a.bc --device a.dev.bc --no-check -o a.o

// clang gives HIP's stubs no debug information, so only CUDA has a source line.
// RUN: both-sides a %cuda -O2 -g %s
// RUN: not fatlink a.bc --device a.dev.bc -o a.o 2>&1 | grep 'host-only-instance.cu:%(line+6)'

// CHECK: error: kernel `{{.*}}fill<float>(float*)` is missing
// CHECK-DAG: a.bc
// CHECK-DAG: closest: `{{.*}}fill<int>(int*)`
// CHECK-DAG: help: {{.*}}{{__CUDA_ARCH__|__HIP_DEVICE_COMPILE__}}
template <class T> __global__ void fill(T *p) { *p = 1; }
int main() {
  fill<<<1, 1>>>((int *)0);
#if !defined(__CUDA_ARCH__) && !defined(__HIP_DEVICE_COMPILE__)
  fill<<<1, 1>>>((float *)0);
#endif
}
