#include <cstdio>

__managed__ int values[4] = {1, 2, 3, 4};

__global__ void square() { values[threadIdx.x] *= values[threadIdx.x]; }

int main() {
  square<<<1, 4>>>();
  cudaDeviceSynchronize();
  std::printf("%d %d %d %d\n", values[0], values[1], values[2], values[3]);
  return values[3] == 16 ? 0 : 1;
}
