// The nvtx module's procedures.
//
// NVTX 3 has no library. A profiler names one of its own in NVTX_INJECTION64_PATH, which fills in a table of functions.
// Without a profiler the table stays empty, and the procedures do nothing.
#include "runtime.h"
#include <dlfcn.h>
#include <pthread.h>

enum { NVTX_VERSION = 3 };
enum { CALLBACKS_TABLE = 1, VERSION_TABLE = 3 };
enum { CORE_MODULE = 1, SECOND_CORE_MODULE = 5, MODULE_SIZE = 16 };
enum { MARK = 1, RANGE_START = 4, RANGE_END = 7, RANGE_PUSH = 8, RANGE_POP = 11 };

/// nvtxEventAttributes_t.
typedef struct {
  uint16_t version, size;
  uint32_t category, has_colour, colour, payload_type, reserved;
  uint64_t payload;
  uint32_t has_message;
  const char *message;
} Event;

pthread_once_t OWN(nvtx_once) = PTHREAD_ONCE_INIT;
/// Of the two core modules. Profilers insist on filling in the second, although nothing here calls it.
void *OWN(nvtx_functions)[2][MODULE_SIZE];
void **OWN(nvtx_slots)[2][MODULE_SIZE + 1];

static int get_module(int module, void ****table, unsigned *size) {
  if (module != CORE_MODULE && module != SECOND_CORE_MODULE)
    return false;
  int which = module == SECOND_CORE_MODULE;
  for (int index = 1; index < MODULE_SIZE; index++)
    OWN(nvtx_slots)[which][index] = &OWN(nvtx_functions)[which][index];
  if (table)
    *table = OWN(nvtx_slots)[which];
  if (size)
    *size = MODULE_SIZE;
  return true;
}

static void accept_version(uint32_t) {}

static const void *get_table(uint32_t id) {
  static const struct {
    size_t size;
    typeof(get_module) *get_module;
  } callbacks = {sizeof callbacks, get_module};
  static const struct {
    size_t size;
    uint32_t version, reserved;
    typeof(accept_version) *accept_version;
  } version = {sizeof version, NVTX_VERSION, 0, accept_version};
  if (id == CALLBACKS_TABLE)
    return &callbacks;
  return id == VERSION_TABLE ? &version : nullptr;
}

static void load_profiler(void) {
  const char *path = secure_getenv("NVTX_INJECTION64_PATH");
  void *library = path ? dlopen(path, RTLD_LAZY) : nullptr;
  int (*initialise)(typeof(get_table) *) = library ? dlsym(library, "InitializeInjectionNvtx2") : nullptr;
  if (initialise && !initialise(get_table))
    memset(OWN(nvtx_functions), 0, sizeof OWN(nvtx_functions));
}

static void *profiler_function(int index) {
  pthread_once(&OWN(nvtx_once), load_profiler);
  return OWN(nvtx_functions)[0][index];
}

/// A colour of 0 is none.
static uint64_t report(int index, const Descriptor *label, uint32_t colour) {
  uint64_t (*function)(const Event *) = profiler_function(index);
  if (!function)
    return 0;
  size_t length = label->element_size;
  while (length && label->start[length - 1] == ' ')
    length--;
  char *message = strndup(label->start, length);
  uint64_t result = function(&(Event){NVTX_VERSION, sizeof(Event), .has_colour = colour != 0, .colour = colour,
                                      .has_message = message != nullptr, .message = message});
  free(message);
  return result;
}

void OWN(nvtx_mark)(const Descriptor *label) { report(MARK, label, 0); }
void OWN(nvtx_push)(const Descriptor *label) { report(RANGE_PUSH, label, 0); }
uint64_t OWN(nvtx_start)(const Descriptor *label) { return report(RANGE_START, label, 0); }

void OWN(nvtx_push_coloured)(const Descriptor *label, const unsigned *id) {
  static const uint32_t colours[] = {0xff4e79a7, 0xfff28e2b, 0xffe15759, 0xff76b7b2,
                                     0xff59a14f, 0xffedc948, 0xffb07aa1};
  report(RANGE_PUSH, label, id ? colours[*id % (sizeof colours / sizeof *colours)] : 0);
}

void OWN(nvtx_pop)(void) {
  int (*pop)(void) = profiler_function(RANGE_POP);
  if (pop)
    pop();
}

void OWN(nvtx_end_innermost)(void) { OWN(nvtx_pop)(); }

void OWN(nvtx_end)(uint64_t range) {
  void (*end)(uint64_t) = profiler_function(RANGE_END);
  if (end)
    end(range);
}
