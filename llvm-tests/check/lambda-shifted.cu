// RUN: for level in -O0 -O2; do
// RUN:   both-sides a %cuda $level %s
// RUN:   not fatlink a.bc --device a.dev.bc -o a.o 2>&1 | FileCheck %s
// RUN: done
// CHECK: error: {{.*}}apply<go(int*)::
// CHECK: {{lambda.*(number|shift)|(number|shift).*lambda}}
// Same shift with two launches: the first host name is the second device kernel.
template <class F> __global__ void apply(F f, int *p) { f(p); }
inline void go(int *p) {
#ifndef __CUDA_ARCH__
  auto note = [](int *q) { *q = 0; };
  (void)note;
#endif
  apply<<<1, 1>>>([] __device__(int *q) { *q = 111; }, p);
  apply<<<1, 1>>>([] __device__(int *q) { *q = 222; }, p);
}
int main() { go(nullptr); }
