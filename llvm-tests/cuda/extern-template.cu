// RUN: for compiler in "%cuda" "%hip"; do for level in -O0 -O2; do
// RUN:   for part in 1 2 3; do through-fatlink part$part $compiler $level -fPIC -DPART=$part %s; done
// RUN:   for objects in "part1.o part2.o" "part2.o part1.o"; do
// RUN:     clang++ -shared $objects %model -o libclear.so
// RUN:     clang++ part3.o ./libclear.so %model -o a
// RUN:     ./a | FileCheck %s --implicit-check-not=duplicate
// RUN:   done
// RUN: done; done
// CHECK-COUNT-2: launch _Z5clearIiEvPT_

// PART 1 and 2 form a shared library; PART 3 is the program that links to it.
template <class T> __global__ void clear(T *p) { *p = 0; }
#if PART == 1
void inside() { clear<<<1, 1>>>((int *)0); }
#elif PART == 2
template __global__ void clear(int *);
#else
extern template __global__ void clear(int *);
void inside();
int main() { clear<<<1, 1>>>((int *)0); inside(); }
#endif
