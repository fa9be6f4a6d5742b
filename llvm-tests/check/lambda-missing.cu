// RUN: for level in -O0 -O2; do
// RUN:   both-sides a %cuda $level %s
// RUN:   not fatlink a.bc --device a.dev.bc -o a.o 2>&1 | FileCheck %s
// RUN: done
// CHECK: error: kernel `{{.*}}apply<go(int*)::{{.*}}lambda
// CHECK: closest: `{{.*}}apply<go(int*)::{{.*}}lambda
// A lambda seen only by the host pass shifts the number of the next one.
template <class F> __global__ void apply(F f, int *p) { f(p); }
inline void go(int *p) {
#ifndef __CUDA_ARCH__
  auto note = [](int *q) { *q = 0; };
  (void)note;
#endif
  apply<<<1, 1>>>([] __device__(int *q) { *q = 1; }, p);
}
int main() { go(nullptr); }
