// Built without fused operations, the GPU rounds as the host does. clang's own sqrtf would not.
#include "expect.h"

constexpr int COUNT = 1 << 16;
__device__ float results[COUNT];

__host__ __device__ float formula(int i) { return sqrtf(i * 0.37f + 1.1f) / (i + 3); }
__global__ void fill() {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  results[i] = formula(i);
}

int main() {
  static float copy[COUNT];
  fill<<<COUNT / 256, 256>>>();
  cudaMemcpyFromSymbol(copy, results, sizeof copy);
  int wrong = 0;
  for (int i = 0; i < COUNT; i++)
    wrong += copy[i] != formula(i);
  EXPECT(wrong == 0);
}
