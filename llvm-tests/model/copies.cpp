// cudart's allocations and copies.
#include "cuda.h"
#include <cstring>

using namespace model;

namespace {

struct Side {
  void *array;
  size_t position[3];
  char *start;
  size_t pitch, width, height;
};

/// cudaMemcpy3DParms.
struct Box {
  Side from, to;
  size_t width, height, depth;
  int direction;
};

void copy_box(const Box &box) {
  DeviceAccess access;
  for (size_t z = 0; z < box.depth; z++)
    for (size_t y = 0; y < box.height; y++) {
      auto row = [&](const Side &side) { return side.start + (z * side.height + y) * side.pitch; };
      copy(row(box.to), row(box.from), box.width, box.direction);
    }
}

Box rows(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height, int direction) {
  auto side = [&](const void *start, size_t pitch) { return Side{nullptr, {}, (char *)start, pitch, width, height}; };
  return {side(from, from_pitch), side(to, to_pitch), width, height, 1, direction};
}

int allocate_for(void **start, size_t size, Memory memory) {
  int error = on_device([&] {
    counts.allocations++;
    *start = allocate(size, memory);
  });
  return error || *start ? error : report(out_of_memory);
}

int release_for(void *start, bool pinned) {
  return on_device([&] {
    counts.releases++;
    finish_all_streams();
    release(start, pinned);
  });
}

} // namespace

extern "C" {

int cudaMalloc(void **start, size_t size) { return allocate_for(start, size, Memory::Device); }
int cudaMallocHost(void **start, size_t size) { return allocate_for(start, size, Memory::Pinned); }
int cudaFree(void *start) { return release_for(start, false); }
int cudaFreeHost(void *start) { return release_for(start, true); }

int cudaMallocManaged(void **start, size_t size, unsigned flags) {
  REQUIRE(flags == 1 || flags == 2, "%u is not a cudaMemAttach flag", flags);
  return allocate_for(start, size, Memory::Managed);
}

int cudaMemGetInfo(size_t *free, size_t *total) {
  return on_device([&] {
    *free = free_memory();
    *total = total_memory;
  });
}

/// A copy from or to pageable memory is over when the call returns.
int cudaMemcpy3DAsync(const Box *box, void *stream) {
  for (const Side &side : {box->from, box->to})
    if (side.pitch < box->width || side.height < box->height)
      return report(invalid_pitch);
  return on_device([&] {
    counts.copies++;
    enqueue(stream, [box = *box] { copy_box(box); });
    if (!allocation_at(box->from.start) || !allocation_at(box->to.start))
      finish_stream(stream);
  });
}

int cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                      int direction, void *stream) {
  Box box = rows(to, to_pitch, from, from_pitch, width, height, direction);
  return cudaMemcpy3DAsync(&box, stream);
}

int cudaMemcpyAsync(void *to, const void *from, size_t size, int direction, void *stream) {
  return cudaMemcpy2DAsync(to, size, from, size, size, 1, direction, stream);
}

int cudaMemcpy(void *to, const void *from, size_t size, int direction) {
  return cudaMemcpyAsync(to, from, size, direction, nullptr);
}

int cudaMemsetAsync(void *to, int byte, size_t size, void *stream) {
  return on_device([&] {
    counts.copies++;
    auto allocation = allocation_at(to);
    REQUIRE(allocation && allocation->holds(to, size), "cudaMemset leaves the device's memory");
    enqueue(stream, [=] {
      DeviceAccess access;
      memset(to, byte, size);
    });
  });
}

int cudaMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset, int direction) {
  char *start;
  int error = on_device([&] { start = static_cast<char *>(symbol_address(symbol)); });
  return error ? error : cudaMemcpy(start + offset, from, size, direction);
}

int cudaMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset, int direction) {
  char *start;
  int error = on_device([&] { start = static_cast<char *>(symbol_address(symbol)); });
  return error ? error : cudaMemcpy(to, start + offset, size, direction);
}

struct Location {
  int type, id;
};

int cudaMemPrefetchAsync(const void *start, size_t size, Location location, unsigned flags, void *) {
  auto held = lock();
  auto allocation = allocation_at(start);
  bool is_managed = allocation && allocation->memory == Memory::Managed && allocation->holds(start, size);
  return is_managed && (location.type == 1 || location.type == 2) && !location.id && !flags ? start_device()
                                                                                            : report(invalid_value);
}
}
