// Registration comes before the user's constructors, and unregistration after the destructors.
// RUN: for compiler in "%cuda" "%hip"; do
// RUN:   through-fatlink a $compiler -O2 %s
// RUN:   clang++ a.o %model -o a
// RUN:   ./a | FileCheck %s
// RUN: done
// RUN: %cuda -c %s -o clang.o
// RUN: clang++ clang.o %model -o clang
// RUN: not ./clang 2>&1 | grep 'launch of an unregistered kernel'
// CHECK: launch _Z7warm_upv
// CHECK: launch _Z9cool_downv
// CHECK: unregister
__global__ void warm_up() {}
__global__ void cool_down() {}
struct Session { Session() { warm_up<<<1, 1>>>(); } ~Session() { cool_down<<<1, 1>>>(); } } session;
int main() {}
