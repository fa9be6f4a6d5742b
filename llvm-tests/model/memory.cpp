// "Device" memory is host memory, with a record of which is which. What cudaMalloc gives is also unmapped except
// during a copy or a kernel, so that the host faults on it as it would beside a real GPU.
#include "model.h"
#include <cstdlib>
#include <cstring>
#include <sys/mman.h>

namespace model {
namespace {

constexpr size_t page_size = 4096, arena_size = 1ul << 40;

struct Block {
  size_t size;
  Memory memory;
};
auto &blocks = *new std::map<const char *, Block, std::greater<>>;

/// Its addresses are never given out twice.
char *arena;
size_t arena_used, allocated;
int arena_users;

void protect_arena(size_t from) {
  if (arena_used > from)
    mprotect(arena + from, arena_used - from, arena_users ? PROT_READ | PROT_WRITE : PROT_NONE);
}

size_t whole_pages(size_t size) { return (size | (page_size - 1)) + 1; }

void *allocate_in_arena(size_t size) {
  if (!arena)
    arena =
        static_cast<char *>(mmap(nullptr, arena_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  REQUIRE(arena != MAP_FAILED, "cannot reserve addresses for device memory");
  size_t start = arena_used;
  arena_used += whole_pages(size);
  protect_arena(start);
  return arena + start;
}

void check_side(const void *pointer, size_t size, bool may_be_host, bool may_be_device) {
  std::optional<Allocation> allocation = allocation_at(pointer);
  REQUIRE(allocation || may_be_host, "a copy takes host memory for device memory");
  REQUIRE(!allocation || allocation->holds(pointer, size), "a copy overruns its allocation");
  REQUIRE(!allocation || may_be_device || allocation->memory != Memory::Device,
          "a copy takes device memory for host memory");
}

} // namespace

DeviceAccess::DeviceAccess() {
  if (arena_users++ == 0)
    protect_arena(0);
}

DeviceAccess::~DeviceAccess() {
  if (--arena_users == 0)
    protect_arena(0);
}

std::optional<Allocation> allocation_at(const void *pointer) {
  auto *address = static_cast<const char *>(pointer);
  auto below = blocks.lower_bound(address);
  if (below == blocks.end() || address >= below->first + below->second.size)
    return std::nullopt;
  return Allocation{below->first, below->second.size, below->second.memory};
}

size_t free_memory() { return total_memory - allocated; }

void adopt(void *start, size_t size, Memory memory) { blocks[static_cast<char *>(start)] = {size, memory}; }

void *allocate(size_t size, Memory memory) {
  if (size > free_memory())
    return nullptr;
  allocated += size;
  DeviceAccess access;
  void *start = memory == Memory::Device ? allocate_in_arena(size) : aligned_alloc(256, (size | 255) + 1);
  adopt(memset(start, 0xCD, size), size, memory);
  return start;
}

void release(void *start, bool pinned) {
  if (!start)
    return;
  auto block = blocks.find(static_cast<char *>(start));
  REQUIRE(block != blocks.end(), "%p is freed but not allocated", start);
  auto [size, memory] = block->second;
  REQUIRE((memory == Memory::Pinned) == pinned, "%p is freed as the wrong kind of memory", start);
  blocks.erase(block);
  allocated -= size;
  if (memory == Memory::Device)
    madvise(start, whole_pages(size), MADV_DONTNEED);
  else
    free(start);
}

void copy(void *to, const void *from, size_t size, int direction) {
  REQUIRE(direction >= HostToHost && direction <= Inferred, "%d is not a direction", direction);
  bool is_inferred = direction == Inferred;
  bool to_device = direction == HostToDevice || direction == DeviceToDevice;
  bool from_device = direction == DeviceToHost || direction == DeviceToDevice;
  check_side(to, size, !to_device, to_device || is_inferred);
  check_side(from, size, !from_device, from_device || is_inferred);
  auto distance = std::abs(static_cast<char *>(to) - static_cast<const char *>(from));
  REQUIRE(size_t(distance) >= size, "the two sides of a copy overlap");
  DeviceAccess access;
  memcpy(to, from, size);
}

} // namespace model
