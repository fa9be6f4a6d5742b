#include "tally.h"

__managed__ int tally = 100;

__device__ void count(int amount) { tally += amount; }
