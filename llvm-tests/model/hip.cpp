// The entry points of libamdhip64.
#include "model.h"
#include <bit>
#include <cstring>

using namespace model;

extern "C" {

void *__hipRegisterFatBinary(const Wrapper *wrapper) {
  auto held = lock();
  REQUIRE(wrapper->magic == 0x48495046 && wrapper->version == 1 && !wrapper->prelinked, "not a HIP wrapper");
  Module *module = Module::open(read_bundle(wrapper->image));
  module->ended = true; // HIP has no such call
  return module;
}

void __hipRegisterFunction(void *handle, void *kernel, const char *name, const char *again, int limit, void *a, void *b,
                           void *c, void *d, void *e) {
  auto held = lock();
  register_kernel(handle, kernel, name, again, limit, {a, b, c, d, e});
}

void __hipRegisterVar(void *handle, void *shadow, const char *name, const char *again, int external, size_t size,
                      int constant, int global) {
  auto held = lock();
  register_variable(handle, shadow, name, again, external, size, constant, global);
}

// Unlike CUDA, HIP takes the initial value from the host, and fills the slot at once.
void __hipRegisterManagedVar(void *handle, void **slot, const void *initial, const char *name, size_t size,
                             unsigned align) {
  auto held = lock();
  Module &module = Module::from(handle);
  REQUIRE(initial && std::has_single_bit(align) && uintptr_t(initial) % align == 0, "wrong arguments for %s", name);
  Entry &entry = module.add(Kind::Managed, slot, name, size, " align " + std::to_string(align));
  *slot = memcpy(module.storage(entry), initial, size);
}

void __hipRegisterSurface(void *handle, void *shadow, const char *name, const char *again, int type, int external) {
  auto held = lock();
  REQUIRE(!strcmp(name, again) && !external, "wrong arguments for %s", name);
  Module::from(handle).add(Kind::Surface, shadow, name, 0, " type " + std::to_string(type));
}

void __hipRegisterTexture(void *handle, void *shadow, const char *name, const char *again, int type, int normalised,
                          int external) {
  auto held = lock();
  REQUIRE(!strcmp(name, again) && !external, "wrong arguments for %s", name);
  Module::from(handle).add(Kind::Texture, shadow, name, 0,
                           " type " + std::to_string(type) + " normalised " + std::to_string(normalised));
}

void __hipUnregisterFatBinary(void *handle) {
  auto held = lock();
  Module::from(handle).close();
}

int __hipPushCallConfiguration(Dim grid, Dim block, size_t shared, void *stream) {
  push_configuration(grid, block, shared, stream);
  return 0;
}

int __hipPopCallConfiguration(Dim *grid, Dim *block, size_t *shared, void **stream) {
  pop_configuration(grid, block, shared, stream);
  return 0;
}

int hipLaunchKernel(const void *kernel, Dim grid, Dim block, void **arguments, size_t shared, void *stream) {
  auto held = lock();
  launch(kernel, {grid, block, shared, false}, arguments, stream);
  return 0;
}

int hipGetSymbolAddress(void **address, const void *symbol) {
  auto held = lock();
  *address = symbol_address(symbol);
  return 0;
}

int hipMallocManaged(void **start, size_t size, unsigned) {
  auto held = lock();
  *start = allocate(size, Memory::Managed);
  return 0;
}

int hipDeviceSynchronize() { return 0; }
}
