// One of each thing that an image can hold.
#ifndef NAMESPACE
#define NAMESPACE unit
#endif

namespace NAMESPACE {
struct Block {
  int values[10];
};

__device__ int counter = 3;
__constant__ float weights[4];
#if defined(__HIP__) || defined(MANAGED)
__managed__ long total = 5;
#endif

template <class T> __global__ void fill(T *out, T value) { *out = value; }
template __global__ void fill(float *, float);

__global__ void step(int index, Block block) {
  __shared__ volatile int tile[8];
  tile[index] = block.values[index];
  counter += tile[0] + weights[index];
}

void launch() { step<<<1, 1>>>(0, {}); }
const void *addresses[] = {&counter, &weights};
} // namespace NAMESPACE
