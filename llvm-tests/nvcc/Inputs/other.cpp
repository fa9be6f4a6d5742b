#include "shared.h"
#include <cuda/std/version>
#if defined(__CUDACC__) || !defined(__NVCC__)
#error "these are not the macros of nvcc's host compiler"
#endif

int from_cxx() { return 2; }
