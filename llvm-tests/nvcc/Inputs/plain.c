#include <cuda_runtime_api.h>

int from_c(void) {
  int class = cudaSuccess;
  return class + 1;
}
