// After a reset, host and device share the variable again, wherever it now lies.
#include "expect.h"

__managed__ int tally;
__global__ void add(int amount) { tally += amount; }

int main() {
  tally = 1;
  cudaDeviceReset();
  add<<<1, 1>>>(0); // The variable has no memory until there is a context again.
  cudaDeviceSynchronize();
  tally = 2;
  add<<<1, 1>>>(4);
  EXPECT(tally == 6);
}
