// Kernels of every kind, device and constant variables, and launches outside main.
#include "expect.h"

__device__ int result = 1;
__constant__ int weights[3];
struct Wide { double values[9]; };
struct Empty {};

extern "C" __global__ void set_low() { result = 2; }
static __global__ void set_high() { result = 3; }
template <class F> __global__ void apply(F f) { result = f(); }
__global__ void mixed(char a, Empty, Wide b, float c, short d) { result = a + b.values[8] + c + d; }
__global__ void weigh(int *out) { out[blockIdx.x * blockDim.x + threadIdx.x] = weights[threadIdx.x] + blockIdx.x; }

struct Outside {
  Outside() { EXPECT(from_device(result) == 1); set_low<<<1, 1>>>(); }
  ~Outside() { set_low<<<1, 1>>>(); EXPECT(from_device(result) == 2); }
} outside;

int main() {
  EXPECT(from_device(result) == 2);
  set_high<<<1, 1>>>();
  EXPECT(from_device(result) == 3);
  int captured = 40;
  apply<<<1, 1>>>([=] __device__ { return captured + 2; });
  EXPECT(from_device(result) == 42);
  mixed<<<1, 1>>>(1, {}, {{0, 0, 0, 0, 0, 0, 0, 0, 20}}, 300, 4000);
  EXPECT(from_device(result) == 4321);

  int *buffer, host[6] = {10, 20, 30};
  cudaMemcpyToSymbol(weights, host, sizeof weights);
  cudaMalloc(&buffer, sizeof host);
  weigh<<<2, 3>>>(buffer);
  cudaMemcpy(host, buffer, sizeof host, cudaMemcpyDeviceToHost);
  EXPECT(host[0] == 10 && host[5] == 31);
  cudaFree(buffer);
}
