// Errors: those that end the program, and the texts that cudafor gives.
#include "runtime.h"
#include <stdio.h>

void OWN(fail)(Place place, const char *action, const char *reason) {
  fprintf(stderr, "fatal CUDA Fortran error (%s:%d): %s failed: %s\n", place.file ? place.file : "?", place.line,
          action, reason);
  exit(1);
}

/// Allocates the result of a function of type `character(:), allocatable`.
static void give_text(Descriptor *result, const char *text) {
  result->start = strdup(text);
  result->element_size = result->start ? strlen(text) : 0;
}

void _QMcudaforPcudageterrorstring(Descriptor *result, int error) { give_text(result, cudaGetErrorString(error)); }
void _QMcudaforPcudageterrorname(Descriptor *result, int error) { give_text(result, cudaGetErrorName(error)); }
