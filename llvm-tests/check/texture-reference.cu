// cudart cannot register a texture reference, and the message says so.
// RUN: not fatlink cc %cuda -fgpu-rdc -c %s 2>&1 | FileCheck %s
// RUN: %cuda -fgpu-rdc -c %s -o stock.o
// RUN: not fatlink stock.o -o link.o 2>&1 | FileCheck %s
// CHECK: error: {{.*}}the CUDA runtime cannot register the texture reference `picture`
// CHECK-NEXT: help: use a texture object
struct textureReference { int descriptor; };
template <class T, int Dimensions, int Mode>
struct __attribute__((device_builtin_texture_type)) texture : textureReference {};
texture<float, 2, 0> picture;
__global__ void k() {}
