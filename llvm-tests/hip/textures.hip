// RUN: for options in -O0 -O2 "-O2 -fgpu-rdc" "-O2 -fgpu-rdc --offload-new-driver"; do
// RUN:   both-sides a %hip $options %s
// RUN:   fatlink a.bc --device a.dev.bc --default-arch gfx90a -o a.o
// RUN:   clang++ a.o %model -o a
// RUN:   events ./a | FileCheck %s
// RUN: done
// RUN: %hip -c %s -o clang.o
// RUN: clang++ clang.o %model -o clang
// RUN: events ./clang > expected
// RUN: events ./a | diff expected -
// CHECK: surface canvas type 2
// CHECK-NEXT: texture normalised type 3 normalised 1
// CHECK-NEXT: texture plain type 1 normalised 0
struct Reference { long handle; };
template <class T, int Type, int Mode> struct __attribute__((device_builtin_texture_type)) texture : Reference {};
template <class T, int Type> struct __attribute__((device_builtin_surface_type)) surface : Reference {};

texture<float, 1, 0> plain;
texture<char, 3, 1> normalised;
surface<void, 2> canvas;
int main() {}
