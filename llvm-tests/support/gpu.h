// Just enough of CUDA and HIP to compile without a toolkit's headers, and ten times as fast.
#pragma once
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __constant__ __attribute__((constant))
#define __shared__ __attribute__((shared))
#define __managed__ __attribute__((managed))

typedef __SIZE_TYPE__ size_t;
struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

#ifdef __HIP__
typedef struct ihipStream_t *hipStream_t;
extern "C" {
int __hipPushCallConfiguration(dim3, dim3, size_t = 0, hipStream_t = 0);
int hipLaunchKernel(const void *, dim3, dim3, void **, size_t, hipStream_t);
int hipGetSymbolAddress(void **, const void *);
int hipDeviceSynchronize();
}
#define gpuGetSymbolAddress hipGetSymbolAddress
#define gpuLaunchKernel hipLaunchKernel
#else
#include <__clang_cuda_builtin_vars.h>
typedef struct CUstream_st *cudaStream_t;
extern "C" {
int __cudaPushCallConfiguration(dim3, dim3, size_t = 0, cudaStream_t = 0);
int cudaLaunchKernel(const void *, dim3, dim3, void **, size_t, cudaStream_t);
int cudaGetSymbolAddress(void **, const void *);
int cudaDeviceSynchronize();
}
#define gpuGetSymbolAddress cudaGetSymbolAddress
#define gpuLaunchKernel cudaLaunchKernel
#endif

/// The device's copy of a variable, which on the model runtime the host can touch.
template <class T> T &on_device(T &variable) {
  void *address;
  gpuGetSymbolAddress(&address, (const void *)&variable);
  return *static_cast<T *>(address);
}

extern "C" int printf(const char *, ...);
