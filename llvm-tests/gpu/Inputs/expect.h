#pragma once
#include <cstdio>
#include <cstdlib>

/// Waits for the GPU, then ends the program unless all went well and the condition holds.
#define EXPECT(condition)                                                                                              \
  do {                                                                                                                 \
    cudaError_t error = cudaGetLastError();                                                                            \
    error = error ? error : cudaDeviceSynchronize();                                                                   \
    if (error || !(condition)) {                                                                                       \
      fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, cudaGetErrorString(error));                          \
      _Exit(1);                                                                                                        \
    }                                                                                                                  \
  } while (0)

template <class T> T from_device(const T &variable) {
  T value{};
  cudaMemcpyFromSymbol(&value, variable, sizeof value);
  return value;
}
