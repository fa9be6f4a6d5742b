// With stock-library.cu, compiled by clang -fgpu-rdc -c alone.
#include "expect.h"

__device__ int result;
__device__ int scaled(int);
void add_five();
__global__ void compute() { result = scaled(4); }

int main() {
  compute<<<1, 1>>>();
  add_five();
  EXPECT(from_device(result) == 17);
}
