extern __device__ int total;
__constant__ int weights[2] = {4, 5};
__device__ int scaled(int value) { return 3 * value; }
template <class T> __global__ void add(T amount) { total += amount; }
namespace { __global__ void reset_locks() {} }

void library_start() {
  reset_locks<<<1, 1>>>();
#ifdef OWN_INSTANCE // for builds whose every unit registers its own templates, which the model refuses
  add<<<1, 1>>>(1000L);
#else
  add<<<1, 1>>>(1000);
#endif
}
