// Implicit and explicit instances and `extern template` mean one kernel, which is registered once.
// RUN: for compiler in "%cuda" "%hip"; do for options in -O0 "-O2 -fPIC" "-O2 -fgpu-rdc" "-O2 -flto"; do
// RUN:   for part in 1 2 3; do fatlink cc $compiler $options -DPART=$part -c %s -o $part.o; done
// RUN:   for objects in "1.o 2.o 3.o" "3.o 2.o 1.o"; do for linker in bfd lld; do
// RUN:     [[ $options != *lto || $linker = lld ]] || continue
// RUN:     fatlink cc clang++ -fuse-ld=$linker $objects %model -o a
// RUN:     ./a | FileCheck %s --implicit-check-not=kernel
// RUN:   done; done
// RUN: done; done
// CHECK: kernel _Z3bigIiEvPT_{{$}}
// CHECK-COUNT-2: launch _Z3bigIiEvPT_
// CHECK: same

// An executable that is not position-independent knows a library's kernel by a PLT entry or a copy.
// RUN: for compiler in "%cuda" "%hip"; do
// RUN:   for part in 1 2; do fatlink cc $compiler -fPIC -DPART=$part -c %s -o $part.o; done
// RUN:   clang++ -shared 1.o 2.o %model -o liba.so
// RUN:   fatlink cc $compiler -DPART=3 -c %s -o 3.o
// RUN:   clang++ 3.o ./liba.so %model -o a
// RUN:   ./a | FileCheck %s --implicit-check-not=kernel
// RUN:   fatlink cc $compiler -fno-pic -DPART=3 -c %s -o 3.o
// RUN:   clang++ -no-pie 3.o ./liba.so %model -o a
// RUN:   ./a | grep -c 'launch _Z3bigIiEvPT_' | grep -x 2
// RUN: done
template <class T> __global__ void big(T *p) { *p = 1; }
void *implicit_key(), *explicit_key();
#if PART == 1
void *implicit_key() { return (void *)big<int>; }
#elif PART == 2
template __global__ void big(int *);
void *explicit_key() { return (void *)big<int>; }
#else
extern template __global__ void big(int *);
int main() {
  int *null = nullptr;
  void *key = (void *)big<int>, *arguments[] = {&null};
  big<<<1, 1>>>(null);
  gpuLaunchKernel(key, 1, 1, arguments, 0, nullptr);
  printf(key == implicit_key() && key == explicit_key() ? "same\n" : "different\n");
}
#endif
