// Instrumentation refers to clang's constructor, which fatlink replaces. That must leave no undefined
// symbol and no second registration.
// RUN: for option in -fprofile-generate -fsanitize=address -fsanitize-coverage=inline-8bit-counters,pc-table; do
// RUN:   through-fatlink a %hip %managed -O1 -fgpu-rdc -cuid=a -Xarch_host $option %s
// RUN:   fatlink a.o -o link.o
// RUN:   clang++ -w $option -fsanitize=address a.o link.o %model -o a
// RUN:   ./a | FileCheck %s --implicit-check-not=kernel --implicit-check-not=image
// RUN: done
// CHECK: module 0: image
// CHECK: module 0: kernel step
// CHECK: module 0: launch step
__managed__ int count = 1;
extern "C" __global__ void step() { count++; }
int main() {
  step<<<1, 1>>>();
  return count != 1;
}
