// A strong kernel in the second unit overrides a weak one in the first.
#include "expect.h"

#ifdef SECOND
__global__ void hook(int *out) { *out = 2; }
#else
__attribute__((weak)) __global__ void hook(int *out) { *out = 1; }

int main() {
  int *out, host = 0;
  cudaMalloc(&out, sizeof host);
  hook<<<1, 1>>>(out);
  cudaMemcpy(&host, out, sizeof host, cudaMemcpyDeviceToHost);
  EXPECT(host == 2);
}
#endif
