#pragma once

extern __managed__ int tally;
__device__ void count(int amount);
