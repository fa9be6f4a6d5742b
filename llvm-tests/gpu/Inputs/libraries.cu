// Two shared libraries instantiate one template with different bodies. Each must run its own.
#include "expect.h"

#ifdef ENTRY
template <class T> __global__ void scale(T *value) { *value *= FACTOR; }
namespace ENTRY {
__global__ void unused() {}
void launch(int *value) { scale<<<1, 1>>>(value); }
}
#else
namespace twice { void launch(int *); }
namespace thrice { void launch(int *); }

int main() {
  int *value, host = 7;
  cudaMalloc(&value, sizeof host);
  cudaMemcpy(value, &host, sizeof host, cudaMemcpyHostToDevice);
  twice::launch(value);
  thrice::launch(value);
  cudaMemcpy(&host, value, sizeof host, cudaMemcpyDeviceToHost);
  EXPECT(host == 42);
  cudaFree(value);
}
#endif
