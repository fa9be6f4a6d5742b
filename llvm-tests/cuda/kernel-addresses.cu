// However host code gets hold of a kernel, the runtime knows the address, and equal kernels compare equal.
// RUN: for compiler in "%cuda" "%hip"; do for options in -O0 -O2 "-O2 -fPIC"; do
// RUN:   through-fatlink a $compiler $options %s
// RUN:   through-fatlink b $compiler $options -DOTHER %s
// RUN:   clang++ a.o b.o %model -o a
// RUN:   ./a | FileCheck %s --implicit-check-not=duplicate
// RUN: done; done
// CHECK: launch _Z7genericIiEvT_
// CHECK-NEXT: launch _Z5plaini
// CHECK-NEXT: launch _Z7genericIiEvT_
// CHECK-NEXT: launch _Z7genericIiEvT_
// CHECK-NEXT: launch _Z7genericIiEvT_
// CHECK-NEXT: launch _Z7genericIiEvT_ <<<1,1,1 1,1,1 64 8>>>
// CHECK-NEXT: equal 1 1
template <class T> __global__ void generic(T) {}
using Kernel = void (*)(int);
#ifdef OTHER
Kernel from_other_unit() { return generic<int>; }
#else
Kernel from_other_unit();
__global__ void plain(int) {}
Kernel table[] = {generic<int>, plain};
template <Kernel K> void launch() { K<<<1, 1>>>(1); }

int main() {
  for (Kernel kernel : table)
    kernel<<<1, 1>>>(1);
  launch<generic<int>>();
  from_other_unit()<<<1, 1>>>(1);
  int argument = 1;
  void *arguments[] = {&argument};
  gpuLaunchKernel((const void *)table[0], 1, 1, arguments, 0, nullptr);
  generic<<<1, 1, 64, gpuStream(8)>>>(1);
  printf("equal %d %d\n", table[0] == from_other_unit(), table[0] == generic<int>);
}
#endif
