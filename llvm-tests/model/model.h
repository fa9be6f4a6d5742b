// A strict stand-in for the CUDA and HIP runtimes. See docs/testing.md.
#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace model {

/// Prints the complaint and ends the program with status 70.
[[noreturn, gnu::format(printf, 1, 2)]] void fail(const char *format, ...);
#define REQUIRE(condition, ...) ((condition) ? (void)0 : model::fail(__VA_ARGS__))

/// Every entry point holds this for its whole length.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock();

/// What MODEL_COUNTS prints.
inline struct Counts {
  size_t allocations, releases, copies, atomics;
} counts;

/// False under MODEL_NO_GPU.
bool has_gpu();

struct Symbol {
  bool kernel, managed;
  size_t size;
  const char *initial; // null for zeros
};

struct Image {
  std::string contents;  // "sm_80 compute_80"
  bool readable = false; // whether it holds uncompressed machine code, the source of `symbols`
  std::map<std::string, Symbol> symbols;
};

Image read_fatbin(const char *bytes);
Image read_bundle(const char *bytes);

struct Wrapper {
  uint32_t magic, version;
  const char *image;
  const void *prelinked;
};

struct Dim {
  unsigned x, y, z;

  size_t count() const { return size_t(x) * y * z; }
};

struct Launch {
  Dim grid, block;
  size_t shared;
  bool is_cooperative;
};

/// What retarget.cpp writes for each kernel.
struct SimulatedKernel {
  void (*run)(void **arguments);
  uint64_t count, sizes[];
};

/// And for each variable. The dynamic shared memory has the size 0.
struct SimulatedVariable {
  char *start;
  uint64_t size;
};

/// A kernel as compiled for the CPU.
struct Simulation {
  std::string name;
  const SimulatedKernel *kernel;
  void *registers;
  std::span<const SimulatedVariable> variables, shared;
};

void run_kernel(const Simulation &simulation, const Launch &launch, void **arguments);

/// Does the work once all before it on the stream is done, and something waits for it.
void enqueue(void *stream, std::function<void()> work);
void finish_stream(void *stream);
void finish_all_streams();

enum class Kind { Kernel, Variable, Managed, Surface, Texture };

struct Module;

struct Entry {
  Module *module;
  Kind kind;
  void *key;
  std::string name;
  size_t size;
  void *storage = nullptr;
  bool is_late = false; // registered after its module was initialised
};

struct Module {
  int number;
  Image image;
  bool ended = false, initialised = false, unregistered = false;
  std::vector<Entry *> entries = {};

  static Module *open(Image image);
  static Module &from(void *handle);
  Entry &add(Kind kind, void *key, const char *name, size_t size, const std::string &details);
  void set_managed_pointers();
  /// What a reset of the device does: every variable starts anew, at another address.
  static void reload_all();
  void close();
  void log(const std::string &event) const;

  /// A symbol of this module's device code as compiled for the CPU, or null.
  void *simulated(const std::string &name);
  /// Where a variable lives on the "device".
  void *storage(Entry &entry);

private:
  void *library = nullptr;
};

/// The live registration of an address, or null.
Entry *find(const void *key);
/// Where a registered variable lives on the "device". A managed one goes by its slot or its contents.
void *symbol_address(const void *key, size_t *size = nullptr);

void register_kernel(void *handle, void *key, const char *name, const char *again, int limit, void *const (&unused)[5]);
void register_variable(void *handle, void *shadow, const char *name, const char *again, int external, size_t size,
                       int constant, int global);
void push_configuration(Dim grid, Dim block, size_t shared, void *stream);
void pop_configuration(Dim *grid, Dim *block, size_t *shared, void **stream);
void launch(const void *key, Launch request, void **arguments, void *stream);

enum class Memory { Device, Managed, Pinned };
/// The numbers of cudaMemcpyKind and hipMemcpyKind.
enum Direction { HostToHost, HostToDevice, DeviceToHost, DeviceToDevice, Inferred };

struct Allocation {
  const char *start;
  size_t size;
  Memory memory;

  bool holds(const void *address, size_t length) const {
    size_t offset = uintptr_t(address) - uintptr_t(start);
    return offset < size && length <= size - offset;
  }
};

/// While one of these lives, device memory is mapped.
struct DeviceAccess {
  DeviceAccess();
  ~DeviceAccess();
};

constexpr size_t total_memory = 8ul << 30;
size_t free_memory();

std::optional<Allocation> allocation_at(const void *address);
void adopt(void *start, size_t size, Memory memory);
/// Null if there is no room.
void *allocate(size_t size, Memory memory);
void release(void *start, bool pinned);
void copy(void *to, const void *from, size_t size, int direction);

} // namespace model
