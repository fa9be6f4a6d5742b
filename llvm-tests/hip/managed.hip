// clang's own lowering and fatlink's, through its header, register the same things and give the same results.
// RUN: for level in -O0 -O2; do
// RUN:   %hip $level -c %s -o clang.o
// RUN:   through-fatlink native %hip $level %s
// RUN:   through-fatlink header %hip %managed $level %s
// RUN:   simulate kernels.so native.dev.bc
// RUN:   for build in clang native header; do
// RUN:     clang++ $build.o %model -o $build
// RUN:     MODEL_KERNELS=./kernels.so events ./$build > $build.log
// RUN:     diff clang.log $build.log
// RUN:   done
// RUN:   FileCheck %s < header.log
// RUN:   llvm-nm header.o native.o | not grep -E 'init_ctor|U __hip_'
// RUN: done
// CHECK-DAG: managed x size 4 align 4
// CHECK-DAG: managed arr size 32 align 16
// CHECK-DAG: managed _ZL6hidden size 8 align 8
// CHECK-DAG: managed _Z5typedIsE size 2 align 2
// CHECK-DAG: managed _ZN3BoxIiE5valueE size 4 align 4
// CHECK: 2 7 6 10 12
__managed__ int x = 1;
__managed__ float arr[8] = {1, 2, 3};
static __managed__ long hidden = 3;
template <class T> __managed__ T typed = 5;
template <class T> struct Box { static __managed__ T value; };
template <class T> __managed__ T Box<T>::value = 6;

__global__ void update() { x *= 2, arr[2] += 4, hidden *= 2, typed<short> *= 2, Box<int>::value *= 2; }

int main() {
  update<<<1, 1>>>();
  printf("%d %g %ld %d %d\n", x, arr[2], hidden, typed<short>, Box<int>::value);
}
