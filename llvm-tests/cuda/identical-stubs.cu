// RUN: for compiler in "%cuda" "%hip"; do for level in -O0 -O2; do
// RUN:   both-sides a $compiler $level %s
// RUN:   fatlink a.bc --device a.dev.bc --function-sections --data-sections -o a.o
// RUN:   fatlink cc $compiler $level -ffunction-sections -fdata-sections -c %s -o launched.o
// RUN:   for object in a.o launched.o; do for linker in gold lld mold; do
// RUN:     clang++ -fuse-ld=$linker -Wl,--icf=all $object %model -o a
// RUN:     ./a | FileCheck %s
// RUN:   done; done
// RUN: done; done
// CHECK: launch _Z7set_lowPi
// CHECK: launch _Z8set_highPi
// CHECK: launch _Z3setIiEvPT_
// CHECK: launch _Z3setIjEvPT_
// CHECK: launch _ZL5firstv
// CHECK: launch _ZL6secondv
__global__ void set_low(int *p) { *p = 1; }
__global__ void set_high(int *p) { *p = 2; }
template <class T> __global__ void set(T *p) { *p = 3; }
static __global__ void first() {}
static __global__ void second() {}

int main() {
  set_low<<<1, 1>>>(0);
  set_high<<<1, 1>>>(0);
  set<int><<<1, 1>>>(0);
  set<unsigned><<<1, 1>>>(0);
  first<<<1, 1>>>();
  second<<<1, 1>>>();
}
