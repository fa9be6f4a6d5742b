// Kernels and variables of every kind, each used once.
__device__ int counter = 3;
__constant__ float weights[4] = {1, 2, 3, 4};
static __device__ long hidden = 5;
template <class T> __device__ T typed = 6;
namespace ns { __device__ char name[7] = "device"; }
__shared__ int scratch;

__global__ void plain(int step) { scratch = step, counter += scratch + weights[1]; }
extern "C" __global__ void unmangled() { counter += hidden++; }
static __global__ void local() { counter += typed<short>; }
namespace { __global__ void anonymous() { counter += ns::name[0]; } }
namespace ns { template <class T, int N> __global__ void generic(T value) { counter += value * N; } }
template <class F> __global__ void apply(F f) { f(); }
__global__ void overloaded(int) { counter += 100; }
__global__ void overloaded(float) { counter += 1000; }
__global__ void never_launched() { counter = 0; }
template __global__ void ns::generic<char, 9>(char);
struct Owner { static __global__ void member() { counter++; } };

int main() {
  plain<<<dim3(1, 2, 3), dim3(4, 5, 6), 7>>>(1);
  unmangled<<<1, 1>>>();
  local<<<1, 1>>>();
  anonymous<<<1, 1>>>();
  ns::generic<int, 2><<<1, 1>>>(3);
  ns::generic<double, 4><<<1, 1>>>(0.5);
  int captured = 11;
  apply<<<1, 1>>>([=] __device__ { counter += captured; });
  overloaded<<<1, 1>>>(1);
  void (*volatile pointer)(float) = overloaded;
  pointer<<<1, 1>>>(1);
  Owner::member<<<1, 1>>>();
  gpuLaunchKernel((const void *)ns::generic<long, 1>, 1, 1, (void *[]){(long[]){8}}, 0, nullptr);
  printf("%d %g %ld %d %s\n", on_device(counter), on_device(weights)[3], on_device(hidden), on_device(typed<short>),
         on_device(ns::name));
  return 0;
}
