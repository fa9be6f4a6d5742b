#include "shared.h"

__constant__ int offset = 4;
__device__ int scale(int value) { return value * 2; }
