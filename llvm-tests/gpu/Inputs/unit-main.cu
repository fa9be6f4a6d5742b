// With unit-library.cu: a managed variable in each unit, and a device call between them.
#include "expect.h"

__managed__ int height = 1;
extern __managed__ int depth;
static __device__ int own = 10;
__device__ int scaled(int);
void deepen();

int early = depth;
__global__ void raise_height() { height += scaled(depth) + own++; }

int main() {
  EXPECT(early == 2 && from_device(own) == 10);
  deepen();
  raise_height<<<1, 1>>>();
  EXPECT(depth == 102 && height == 317 && from_device(own) == 11);
}
