// A managed address in an initialiser crashes clang alone.
// RUN: for flags in -O0 --offload-new-driver "-O2 -save-temps"; do
// RUN:   fatlink cc %hip $flags -Werror -c %s -o a.o
// RUN:   clang++ a.o %model -o a
// RUN:   ./a | FileCheck %s
// RUN: done
// CHECK: managed tally size 4
// CHECK: tally 40
__managed__ int tally = 40;
int *address = &tally;
int main() { printf("tally %d\n", *address); }
