#include "tally.h"
#include <cstdio>

// The device function and the managed variable are in a static library.
__global__ void count_twice(int amount) {
  count(amount);
  count(amount);
}

int main() {
  tally += 1;
  count_twice<<<1, 1>>>(10);
  cudaDeviceSynchronize();
  std::printf("tally = %d\n", tally);
  return tally == 121 ? 0 : 1;
}
