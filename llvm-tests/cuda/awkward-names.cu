// RUN: for compiler in "%cuda" "%hip"; do for level in -O0 -O2; do
// RUN:   $compiler $level -c %s -o clang.o
// RUN:   clang++ clang.o %model -o clang
// RUN:   through-fatlink a $compiler $level %s
// RUN:   clang++ a.o %model -o a
// RUN:   events ./clang > expected
// RUN:   events ./a | diff expected -
// RUN:   FileCheck %s --implicit-check-not=host_only < expected
// RUN: done; done
// CHECK: kernel custom_name
// CHECK: launch custom_name
// Kernels whose device names a plain text replacement gets wrong.
__global__ void base(int) {}
template <void (*K)(int)> __global__ void wrap() {}
namespace ns { inline namespace v1 { [[gnu::abi_tag("x")]] __global__ void tagged() {} } }
__global__ void my__device_stub__x(int) {}
struct __device_stub__T {};
__global__ void odd(__device_stub__T) {}
__global__ void labelled() asm("custom_name");
__global__ void labelled() {}
int host_only __attribute__((loader_uninitialized)); // undef in IR, like a shadow, yet not one
void launch() { wrap<base><<<1, 1>>>(); labelled<<<1, 1>>>(); }
int main() { launch(); }
