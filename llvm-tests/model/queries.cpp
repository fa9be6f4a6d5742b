// What cudart tells about the device and its kernels, and the limits that a launch has to keep.
#include "cuda.h"
#include <algorithm>
#include <cstring>

using namespace model;

namespace {

/// By cudaDeviceAttr. The rest are 0.
const std::map<int, int> &attributes = *new std::map<int, int>{{1, largest_block},
                                                               {2, 1024},
                                                               {3, 1024},
                                                               {4, 64},
                                                               {5, INT32_MAX},
                                                               {6, 65535},
                                                               {7, 65535},
                                                               {8, usual_shared_memory},
                                                               {9, 65536},
                                                               {10, 32},
                                                               {12, 65536},
                                                               {13, 1410000},
                                                               {16, processors},
                                                               {36, 1215000},
                                                               {37, 5120},
                                                               {39, threads_per_processor},
                                                               {75, 8},
                                                               {76, 0},
                                                               {81, 164 << 10},
                                                               {83, 1},
                                                               {87, 2},
                                                               {89, 1},
                                                               {95, 1},
                                                               {97, most_shared_memory},
                                                               {106, blocks_per_processor}};

auto &shared_memory_limits = *new std::map<const void *, size_t>;

size_t shared_memory_limit(const void *kernel) {
  return shared_memory_limits.contains(kernel) ? shared_memory_limits[kernel] : usual_shared_memory;
}

template <class Body> int for_device(int device, Body body) {
  return device ? report(invalid_device) : on_device(body);
}

template <class Body> int for_kernel(const void *kernel, Body body) {
  return on_device([&] {
    REQUIRE(find(kernel) && find(kernel)->kind == Kind::Kernel, "%p is not a registered kernel", kernel);
    body();
  });
}

unsigned occupancy(size_t threads, size_t shared) {
  return std::min({size_t(blocks_per_processor), threads_per_processor / std::max(threads, 1ul),
                   most_shared_memory / std::max(shared, 1ul)});
}

int launch_within_limits(const void *kernel, Launch request, void **arguments, void *stream) {
  auto held = lock();
  if (int error = start_device())
    return error;
  Dim grid = request.grid, block = request.block;
  if (!grid.count() || !block.count() || block.count() > largest_block || block.z > 64 || grid.x > INT32_MAX ||
      grid.y > 65535 || grid.z > 65535)
    return report(invalid_configuration);
  if (request.shared > shared_memory_limit(kernel))
    return report(invalid_value);
  if (request.is_cooperative && grid.count() > processors * occupancy(block.count(), request.shared))
    return report(too_large_to_cooperate);
  launch(kernel, request, arguments, stream);
  return success;
}

} // namespace

extern "C" {

int cudaLaunchKernel(const void *kernel, Dim grid, Dim block, void **arguments, size_t shared, void *stream) {
  return launch_within_limits(kernel, {grid, block, shared, false}, arguments, stream);
}
[[gnu::alias("cudaLaunchKernel")]] decltype(cudaLaunchKernel) cudaLaunchKernel_ptsz, __cudaLaunchKernel;

int cudaLaunchCooperativeKernel(const void *kernel, Dim grid, Dim block, void **arguments, size_t shared,
                                void *stream) {
  return launch_within_limits(kernel, {grid, block, shared, true}, arguments, stream);
}

int cudaGetDeviceCount(int *count) {
  *count = 0;
  return on_device([&] { *count = 1; });
}

int cudaSetDevice(int device) {
  return for_device(device, [] {});
}

int cudaDriverGetVersion(int *version) {
  *version = has_gpu() ? 13000 : 0;
  return success;
}

int cudaRuntimeGetVersion(int *version) {
  *version = 13000;
  return success;
}

int cudaDeviceGetAttribute(int *value, int attribute, int device) {
  return for_device(device, [&] { *value = attributes.contains(attribute) ? attributes.at(attribute) : 0; });
}

/// Only the name and the size of the memory.
int cudaGetDeviceProperties(char *properties, int device) {
  return for_device(device, [&] {
    strcpy(properties, "Model");
    memcpy(properties + 288, &total_memory, sizeof total_memory);
  });
}

/// Only the limits.
int cudaFuncGetAttributes(int32_t *fields, const void *kernel) {
  return for_kernel(kernel, [&] {
    std::fill_n(fields, 36, 0);
    fields[6] = largest_block;
    fields[11] = shared_memory_limit(kernel);
  });
}

int cudaFuncSetAttribute(const void *kernel, int attribute, int value) {
  constexpr int dynamic_shared_memory = 8;
  if (attribute == dynamic_shared_memory && unsigned(value) > most_shared_memory)
    return report(invalid_value);
  return for_kernel(kernel, [&] {
    if (attribute == dynamic_shared_memory)
      shared_memory_limits[kernel] = value;
  });
}

int cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *kernel, int threads, size_t shared) {
  return for_kernel(kernel, [&] { *blocks = occupancy(threads, shared); });
}
}
