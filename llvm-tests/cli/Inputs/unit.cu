#ifndef KERNEL
#define KERNEL step
#endif
extern "C" __global__ void KERNEL() {}
static int launched = (KERNEL<<<1, 1>>>(), 0);
