// Every mismatch is reported in one run, whatever the form of the device code, without colour in a pipe.
// RUN: %cuda %managed -g %host %s -o a.bc
// RUN: %cuda %managed %device %s -o a.dev.bc
// RUN: %cuda --offload-device-only -S %managed %s -o a.ptx
// RUN: ptxas -arch=sm_80 a.ptx -o a.cubin
// RUN: %hip %managed -g %host %s -o hip.bc
// RUN: %hip %managed %device %s -o hip.dev.bc
// RUN: for inputs in "a.bc --device a."{dev.bc,ptx,cubin} "hip.bc --device hip.dev.bc"; do
// RUN:   not fatlink $inputs -o a.o 2> message
// RUN:   FileCheck %s < message
// RUN:   not grep $'\e' message
// RUN: done

// Only with -fgpu-rdc does CUDA's host side tell a constant from another variable.
// RUN: both-sides a %cuda %managed -fgpu-rdc %s
// RUN: not fatlink a.bc --device a.dev.bc -o a.o 2>&1 | grep 'error: .*`moved` is of another kind'

// CHECK-DAG: error: kernel `absent()` is missing
// CHECK-DAG: error: {{.*}}`resized`
// CHECK-DAG: 16 bytes
// CHECK-DAG: 32 bytes
// CHECK-DAG: error: {{.*}}`shared`
// CHECK-DAG: error: {{.*}}`by_value(Settings)`
// CHECK-DAG: error: {{.*}}`counted`
// CHECK-DAG: error: {{.*}}`addressed`
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
__device__ int resized[8];
__constant__ int moved;
__device__ int shared;
struct Settings { long a, b, c, d; };
extern "C" __global__ void counted(int, int) {}
#else
__global__ void absent() {}
__device__ int resized[4];
__device__ int moved;
__managed__ int shared;
struct Settings { long a, b, c; };
extern "C" __global__ void counted(int) {}
__device__ int addressed;

int main() {
  void *address;
  gpuGetSymbolAddress(&address, &addressed);
  return on_device(resized)[0] + on_device(moved) + shared;
}
#endif
__global__ void by_value(Settings) {}
