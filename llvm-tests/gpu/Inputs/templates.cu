// Two units, without relocatable device code. nvcc 13 gives each unit its own instance of every template.
#include "expect.h"

static __device__ int total;
template <class T> __global__ void add(T amount) { total += amount; }
template <class T> __global__ void stateless(T *) {}
int add_in_second(int amount);
void *key_in_second();

#ifdef SECOND
template __global__ void stateless(int *);
int add_in_second(int amount) { add<<<1, 1>>>(amount); return from_device(total); }
void *key_in_second() { return (void *)stateless<int>; }
#else
int main() {
  add<<<1, 1>>>(1);
  EXPECT(add_in_second(10) == 10 && from_device(total) == 1);
#ifndef __NVCC__
  EXPECT(key_in_second() == (void *)stateless<int>);
#endif
}
#endif
