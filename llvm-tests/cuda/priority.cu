// Registration is at N, initialisation at N+1 and the patching of addresses at N+2.
// RUN: both-sides a %cuda %managed -O2 %s
// RUN: fatlink a.bc --device a.dev.bc --priority 500 -o a.o
// RUN: for linker in bfd gold lld mold; do
// RUN:   clang++ -fuse-ld=$linker a.o %model -o a
// RUN:   ./a | FileCheck %s
// RUN: done
// CHECK: at 499
// CHECK-NEXT: module 0: image
// CHECK: module 0: end
// CHECK-NEXT: module 0: init
// CHECK-NEXT: at 503: 8
// CHECK-NEXT: main
__managed__ int limit = 8;
int *volatile address = &limit;
__attribute__((constructor(499))) void before() { printf("at 499\n"); }
__attribute__((constructor(503))) void after() { printf("at 503: %d\n", *address); }
int main() { printf("main\n"); }
