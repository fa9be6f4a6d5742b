// Modules, registrations and launches: what the two runtimes share.
#include "model.h"
#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <sstream>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

namespace model {
namespace {

// Never destroyed: programs call in from their own destructors.
auto &modules = *new std::vector<Module *>;
auto &registrations = *new std::multimap<const void *, Entry *>;
std::recursive_mutex mutex;

thread_local struct {
  Dim grid, block;
  size_t shared;
  void *stream;
  bool pushed;
} configuration;

[[gnu::destructor]] void check_at_exit() {
  for (Module *module : modules)
    REQUIRE(module->unregistered, "module %d was never unregistered", module->number);
}

std::string show(Dim size) {
  return std::to_string(size.x) + "," + std::to_string(size.y) + "," + std::to_string(size.z);
}

std::string hex(const void *start, size_t size) {
  std::string text;
  for (auto *byte = static_cast<const unsigned char *>(start); size--; byte++)
    text += {"0123456789abcdef"[*byte >> 4], "0123456789abcdef"[*byte & 15]};
  return text;
}

/// Each module has its own variables, also where one library stands for several.
void *open_private_copy(const std::string &path) {
  int original = open(path.c_str(), O_RDONLY), copy = memfd_create("kernels", 0);
  REQUIRE(original >= 0, "cannot open %s", path.c_str());
  while (sendfile(copy, original, nullptr, 1 << 30) > 0) {
  }
  close(original);
  // Kernels call the model, which the program may have loaded for one library only.
  Dl_info self;
  dladdr(reinterpret_cast<void *>(open_private_copy), &self);
  dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
  // The copy stays open, so that no later one has its name.
  void *library = dlopen(("/proc/self/fd/" + std::to_string(copy)).c_str(), RTLD_NOW);
  REQUIRE(library, "%s", dlerror());
  return library;
}

/// A list of retarget.cpp's, which ends with a null address.
std::span<const SimulatedVariable> variables_in(Module &module, const char *list) {
  auto *first = static_cast<const SimulatedVariable *>(module.simulated(list)), *end = first;
  while (end->start)
    end++;
  return {first, end};
}

void check_against_image(const Entry &entry) {
  const char *name = entry.name.c_str();
  auto found = entry.module->image.symbols.find(entry.name);
  REQUIRE(found != entry.module->image.symbols.end(), "%s is not in the image", name);
  const Symbol &symbol = found->second;
  REQUIRE(symbol.kernel == (entry.kind == Kind::Kernel), "%s is of another kind in the image", name);
  REQUIRE(symbol.managed == (entry.kind == Kind::Managed), "%s is managed on one side only", name);
  REQUIRE(!entry.size || symbol.size == entry.size, "%s has %zu bytes in the image", name, symbol.size);
}

} // namespace

void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fflush(stdout);
  fputs("model: error: ", stderr);
  vfprintf(stderr, format, arguments);
  fputs("\n", stderr);
  _exit(70);
}

std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(mutex); }

bool has_gpu() { return !getenv("MODEL_NO_GPU"); }

Module *Module::open(Image image) {
  auto *module = new Module;
  module->number = modules.size();
  module->image = std::move(image);
  modules.push_back(module);
  module->log("image" + module->image.contents);
  return module;
}

Module &Module::from(void *handle) {
  auto found = std::find(modules.begin(), modules.end(), handle);
  REQUIRE(found != modules.end(), "%p is not a module handle", handle);
  REQUIRE(!(*found)->unregistered, "module %d is used after it was unregistered", (*found)->number);
  return **found;
}

void Module::log(const std::string &event) const {
  if (getenv("MODEL_QUIET"))
    return;
  printf("module %d: %s\n", number, event.c_str());
  fflush(stdout);
}

Entry &Module::add(Kind kind, void *key, const char *name, size_t size, const std::string &details) {
  REQUIRE(key && name && *name, "a registration lacks its address or name");
  auto [first, last] = registrations.equal_range(key);
  for (auto earlier = first; earlier != last; ++earlier)
    REQUIRE(earlier->second->module != this, "the address of %s is registered twice", name);
  bool duplicate = first != last;
  auto *entry = new Entry{this, kind, key, name, size};
  if (image.readable)
    check_against_image(*entry);
  entries.push_back(entry);
  registrations.emplace(key, entry);
  const char *kinds[] = {"kernel ", "variable ", "managed ", "surface ", "texture "};
  log(kinds[int(kind)] + entry->name + (size ? " size " + std::to_string(size) : "") + details +
      (duplicate ? " duplicate" : ""));
  return *entry;
}

void Module::set_managed_pointers() {
  for (Entry *entry : entries)
    if (entry->kind == Kind::Managed && !entry->is_late)
      __atomic_store_n(static_cast<void **>(entry->key), storage(*entry), __ATOMIC_RELEASE);
}

void Module::reload_all() {
  for (Module *module : modules) {
    module->library = nullptr;
    for (Entry *entry : module->entries)
      entry->storage = nullptr;
    if (module->initialised && !module->unregistered)
      module->set_managed_pointers();
  }
}

void Module::close() {
  finish_all_streams();
  unregistered = true;
  std::erase_if(registrations, [&](auto &registration) { return registration.second->module == this; });
  log("unregister");
}

// The library in MODEL_KERNELS that stands for a module is the first with all of its kernels.
void *Module::simulated(const std::string &name) {
  auto lookup = [](void *library, const std::string &name) { return dlsym(library, ("device." + name).c_str()); };
  const char *paths = getenv("MODEL_KERNELS");
  if (!paths)
    return nullptr;
  std::istringstream list(paths);
  for (std::string path; !library && std::getline(list, path, ':');) {
    void *candidate = open_private_copy(path);
    auto has_symbol = [&](auto &symbol) { return !symbol.second.kernel || lookup(candidate, symbol.first); };
    auto has_entry = [&](Entry *entry) { return lookup(candidate, entry->name); };
    if (std::ranges::all_of(image.symbols, has_symbol) && std::ranges::all_of(entries, has_entry))
      library = candidate;
  }
  REQUIRE(library, "no library in MODEL_KERNELS matches module %d", number);
  return lookup(library, name);
}

void *Module::storage(Entry &entry) {
  if (entry.storage)
    return entry.storage;
  Memory memory = entry.kind == Kind::Managed ? Memory::Managed : Memory::Device;
  if (void *variable = simulated(entry.name)) {
    entry.storage = variable;
    if (void *object = simulated(entry.name + ".managed"))
      entry.storage = *static_cast<void **>(variable) = object;
    adopt(entry.storage, entry.size, memory);
    return entry.storage;
  }
  REQUIRE(image.readable, "%s needs MODEL_KERNELS, as its image holds no plain machine code", entry.name.c_str());
  entry.storage = aligned_alloc(256, (entry.size | 255) + 1);
  adopt(entry.storage, entry.size, memory);
  const char *initial = image.symbols[entry.name].initial;
  return initial ? memcpy(entry.storage, initial, entry.size) : memset(entry.storage, 0, entry.size);
}

Entry *find(const void *key) {
  auto first = registrations.lower_bound(key);
  return first != registrations.end() && first->first == key ? first->second : nullptr;
}

void *symbol_address(const void *key, size_t *size) {
  Entry *entry = find(key);
  for (auto &[_, other] : registrations)
    if (!entry && other->kind == Kind::Managed && other->storage == key)
      entry = other;
  REQUIRE(entry && entry->kind != Kind::Kernel, "%p is not a registered variable", key);
  if (size)
    *size = entry->size;
  return entry->module->storage(*entry);
}

void register_kernel(void *handle, void *key, const char *name, const char *again, int limit,
                     void *const (&unused)[5]) {
  REQUIRE(!strcmp(name, again), "the two names of %s differ", name);
  REQUIRE(limit == -1 && !std::ranges::any_of(unused, std::identity()), "wrong trailing arguments for %s", name);
  Module::from(handle).add(Kind::Kernel, key, name, 0, "");
}

void register_variable(void *handle, void *shadow, const char *name, const char *again, int external, size_t size,
                       int constant, int global) {
  REQUIRE(!strcmp(name, again), "the two names of %s differ", name);
  REQUIRE(!external && (constant == 0 || constant == 1) && !global, "wrong arguments for %s", name);
  Module::from(handle).add(Kind::Variable, shadow, name, size, constant ? " constant" : "");
}

void push_configuration(Dim grid, Dim block, size_t shared, void *stream) {
  configuration = {grid, block, shared, stream, true};
}

void pop_configuration(Dim *grid, Dim *block, size_t *shared, void **stream) {
  REQUIRE(configuration.pushed, "a stub was called without a launch configuration");
  configuration.pushed = false;
  *grid = configuration.grid;
  *block = configuration.block;
  *shared = configuration.shared;
  *stream = configuration.stream;
}

void launch(const void *key, Launch request, void **arguments, void *stream) {
  Entry *entry = find(key);
  REQUIRE(entry && entry->kind == Kind::Kernel, "launch of an unregistered kernel");
  Module &module = *entry->module;
  REQUIRE(module.ended, "launch of %s before its module's registration has ended", entry->name.c_str());
  std::string event = "launch " + entry->name + " <<<" + show(request.grid) + " " + show(request.block) + " " +
                      std::to_string(request.shared) + " " + std::to_string(uintptr_t(stream)) + ">>>";
  auto *kernel = static_cast<SimulatedKernel *>(module.simulated(entry->name));
  for (size_t index = 0; kernel && index < kernel->count; index++)
    event += " " + hex(arguments[index], kernel->sizes[index]);
  module.log(event);
  if (!kernel)
    return;
  Simulation simulation = {entry->name, kernel, module.simulated(".registers"), variables_in(module, ".variables"),
                           variables_in(module, ".shared")};
  std::vector<std::vector<char>> copies;
  for (size_t index = 0; index < kernel->count; index++) {
    auto *start = static_cast<const char *>(arguments[index]);
    copies.emplace_back(start, start + kernel->sizes[index]);
  }
  enqueue(stream, [=]() mutable {
    std::vector<void *> addresses;
    for (auto &copy : copies)
      addresses.push_back(copy.data());
    run_kernel(simulation, request, addresses.data());
  });
}

} // namespace model
