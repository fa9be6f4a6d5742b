// Managed variables of every shape, also read and addressed before main.
#include "expect.h"

struct Pair { int count; double mean; };
__managed__ int limit = 8;
__managed__ float samples[4] = {1, 2, 3, 4};
static __managed__ Pair pair = {5, 0.5};
template <class T> __managed__ T typed = T(7);

int copy = limit;
float *const third = &samples[2];

__global__ void update() {
  limit += 1;
  samples[2] *= 2;
  pair.mean += pair.count;
  typed<long> += limit;
}

int main() {
  EXPECT(copy == 8 && *third == 3 && pair.count == 5 && typed<long> == 7);
  limit = 10;
  *third = 6;
  update<<<1, 1>>>();
  EXPECT(limit == 11 && samples[2] == 12 && pair.mean == 5.5 && typed<long> == 18);
}
