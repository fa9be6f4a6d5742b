// The model runs real device code, checked here on programs that clang builds by itself.
// RUN: for compiler in "%cuda" "%hip"; do for level in -O0 -O2; do
// RUN:   $compiler $level -c %s -o a.o
// RUN:   clang++ a.o %model -o a
// RUN:   $compiler $level %device %s -o a.dev.bc
// RUN:   simulate kernels.so a.dev.bc
// RUN:   MODEL_KERNELS=./kernels.so ./a | FileCheck %s
// RUN:   ./a | FileCheck %s --check-prefix=LOGGED
// RUN: done; done
struct Pair { int first, second; };
__device__ int total = 5;
extern "C" __global__ void add(char step, Pair pair) { total += step + pair.first * pair.second; }

int main() {
  add<<<2, 3>>>(1, {2, 3});
  printf("total %d\n", on_device(total));
}
// CHECK: module 0: image {{sm_80|gfx90a}}
// CHECK: module 0: kernel add
// CHECK: module 0: variable total size 4
// CHECK: module 0: launch add <<<2,1,1 3,1,1 0 0>>> 01 0200000003000000
// CHECK: total 47
// CHECK: module 0: unregister

// Without MODEL_KERNELS nothing runs, and initial values come from the image.
// LOGGED: launch add <<<2,1,1 3,1,1 0 0>>>{{$}}
// LOGGED: total 5
