// Default streams: one for each host thread, and those that cudaforSetDefaultStream ties to variables.
#include "runtime.h"
#include <pthread.h>

typedef struct Tie {
  const char *start, *end;
  Stream stream;
  struct Tie *next;
} Tie;

thread_local Stream OWN(default_stream);
Tie *OWN(ties);
pthread_mutex_t OWN(ties_lock) = PTHREAD_MUTEX_INITIALIZER;

static bool covers(const Tie *tie, const char *address) { return address >= tie->start && address < tie->end; }

/// Removes the ties of an address, and those to a stream.
static void untie(const void *address, const Stream *stream) {
  pthread_mutex_lock(&OWN(ties_lock));
  for (Tie **link = &OWN(ties), *tie; (tie = *link);) {
    if (covers(tie, address) || (stream && tie->stream == *stream)) {
      *link = tie->next;
      free(tie);
    } else {
      link = &tie->next;
    }
  }
  pthread_mutex_unlock(&OWN(ties_lock));
}

void OWN(forget_stream_of)(const void *address) { untie(address, nullptr); }

Stream OWN(stream_or_default)(const Stream *stream) { return stream ? *stream : OWN(default_stream); }

Stream OWN(stream_between)(const void *to, const void *from) {
  pthread_mutex_lock(&OWN(ties_lock));
  const Tie *tie = OWN(ties);
  while (tie && !covers(tie, to) && !covers(tie, from))
    tie = tie->next;
  Stream stream = tie ? tie->stream : OWN(default_stream);
  pthread_mutex_unlock(&OWN(ties_lock));
  return stream;
}

Stream OWN(stream_of)(const void *address) { return OWN(stream_between)(address, address); }

Stream OWN(get_stream)(const Descriptor *variable) { return OWN(stream_of)(variable ? variable->start : nullptr); }

int OWN(set_default_stream)(Stream stream) {
  OWN(default_stream) = stream;
  return cudaSuccess;
}

int OWN(set_stream_of)(const Descriptor *variable, Stream stream) {
  if (!variable->start || !is_contiguous(variable))
    return cudaErrorInvalidValue;
  OWN(forget_stream_of)(variable->start);
  Tie *tie = malloc(sizeof *tie);
  if (!tie)
    return cudaErrorMemoryAllocation;
  pthread_mutex_lock(&OWN(ties_lock));
  *tie = (Tie){variable->start, variable->start + element_count(variable) * variable->element_size, stream, OWN(ties)};
  OWN(ties) = tie;
  pthread_mutex_unlock(&OWN(ties_lock));
  return cudaSuccess;
}

int OWN(synchronize_default_stream)(void) { return cudaStreamSynchronize(OWN(default_stream)); }

int OWN(cudaStreamDestroy)(Stream stream) {
  untie(nullptr, &stream);
  if (OWN(default_stream) == stream)
    OWN(default_stream) = 0;
  return cudaStreamDestroy(stream);
}
