// A kernel runs before the host's first access initialises the module.
#include "expect.h"

__managed__ int tally = 3;
__global__ void add(int amount) { tally += amount; }

int main() {
  add<<<1, 1>>>(4);
  EXPECT(tally == 7);
}
