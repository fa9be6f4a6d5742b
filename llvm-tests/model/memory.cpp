// "Device" memory is host memory, with a record of which is which.
#include "model.h"
#include <cstdlib>
#include <cstring>

namespace model {
namespace {

struct Block {
  size_t size;
  Memory memory;
};
auto &blocks = *new std::map<const char *, Block, std::greater<>>;

void check_side(const void *pointer, size_t size, bool device) {
  auto *start = static_cast<const char *>(pointer);
  auto below = blocks.lower_bound(start);
  if (below == blocks.end() || start >= below->first + below->second.size) {
    REQUIRE(!device, "a copy takes host memory for device memory");
    return;
  }
  REQUIRE(start + size <= below->first + below->second.size, "a copy overruns its allocation");
  REQUIRE(device || below->second.memory != Memory::Device, "a copy takes device memory for host memory");
}

} // namespace

void adopt(void *start, size_t size, Memory memory) { blocks[static_cast<char *>(start)] = {size, memory}; }

void *allocate(size_t size, Memory memory) {
  void *start = memset(aligned_alloc(256, (size | 255) + 1), 0xCD, size);
  adopt(start, size, memory);
  return start;
}

void release(void *start, bool pinned) {
  if (!start)
    return;
  auto block = blocks.find(static_cast<char *>(start));
  REQUIRE(block != blocks.end(), "%p is freed but not allocated", start);
  REQUIRE((block->second.memory == Memory::Pinned) == pinned, "%p is freed as the wrong kind of memory", start);
  blocks.erase(block);
  free(start);
}

void copy(void *to, const void *from, size_t size, int direction) {
  REQUIRE(direction >= HostToHost && direction <= Inferred, "%d is not a direction", direction);
  if (direction != Inferred) {
    check_side(to, size, direction == HostToDevice || direction == DeviceToDevice);
    check_side(from, size, direction == DeviceToHost || direction == DeviceToDevice);
  }
  memcpy(to, from, size);
}

} // namespace model
