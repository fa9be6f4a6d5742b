#include "shared.h"
#include <cstdio>

__managed__ int result;
template <class T> __global__ void apply(T value) { result = scale(value) + offset; }

int main() {
  int one = 1;
  cudaMemcpyToSymbol(offset, &one, sizeof one);
  apply<<<2, 3>>>(1);
  std::printf("sum %d\n", from_c() + from_cxx());
}
