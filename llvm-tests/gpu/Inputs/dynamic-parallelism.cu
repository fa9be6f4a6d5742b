// A kernel launches another, through libcudadevrt.
#include "expect.h"

__device__ int result;
__global__ void child(int value) { result = value; }
__global__ void parent() { child<<<1, 1>>>(42); }

int main() {
  parent<<<1, 1>>>();
  EXPECT(from_device(result) == 42);
}
