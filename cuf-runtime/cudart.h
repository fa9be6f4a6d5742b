// The part of cudart's interface that the runtime uses. It is the same in CUDA 12 and 13, unless it says otherwise.
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef int64_t Stream;

typedef struct {
  unsigned x, y, z;
} Dim3;

enum { cudaSuccess = 0, cudaErrorInvalidValue = 1, cudaErrorMemoryAllocation = 2 };
enum { cudaMemcpyDefault = 4, cudaMemAttachGlobal = 1, cudaDevAttrMultiProcessorCount = 16 };

typedef struct {
  void *array;
  size_t position[3];
  const void *start;
  size_t pitch, width, height;
} CopySide;

typedef struct {
  CopySide from, to;
  size_t width, height, depth;
  int kind;
} Copy3D;

char __cudaInitModule(void *handle);
int cudaGetLastError(void);
const char *cudaGetErrorString(int error);
const char *cudaGetErrorName(int error);
int cudaRuntimeGetVersion(int *version);
int cudaGetDriverEntryPointByVersion(const char *name, void *entry, unsigned version, uint64_t flags, int *status);

int cudaGetDevice(int *device);
int cudaDeviceGetAttribute(int *value, int attribute, int device);
int cudaGetDeviceProperties(void *properties, int device);
int cudaDeviceSynchronize(void);
int cudaStreamSynchronize(Stream stream);
int cudaStreamDestroy(Stream stream);

int cudaMalloc(void **start, size_t size);
int cudaMallocManaged(void **start, size_t size, unsigned flags);
int cudaMallocHost(void **start, size_t size);
int cudaFree(void *start);
int cudaFreeHost(void *start);
int cudaGetSymbolAddress(void **address, const void *symbol);

int cudaMemcpy(void *to, const void *from, size_t size, int kind);
int cudaMemcpyAsync(void *to, const void *from, size_t size, int kind, Stream stream);
int cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                      int kind, Stream stream);
int cudaMemcpy3DAsync(const Copy3D *copy, Stream stream);
int cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t size);
int cudaMemsetAsync(void *to, int byte, size_t size, Stream stream);

/// The types of these two changed in CUDA 13.
void cudaMemPrefetchAsync(void), cudaMemAdvise(void);

int cudaLaunchKernel(const void *kernel, Dim3 grid, Dim3 block, void **arguments, size_t shared, Stream stream);
int cudaLaunchCooperativeKernel(const void *kernel, Dim3 grid, Dim3 block, void **arguments, size_t shared,
                                Stream stream);
int cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *kernel, int threads, size_t shared);
