// Oddities that run when clang builds them alone are accepted, with the same launches and results.
// RUN: for compiler in "%cuda" "%hip"; do for options in -O0 -O2 "-O3 -gline-tables-only"; do
// RUN:   $compiler -std=c++20 $options -c %s -o clang.o
// RUN:   clang++ clang.o %model -o clang
// RUN:   through-fatlink a $compiler -std=c++20 $options %s 2>&1 | count 0
// RUN:   clang++ a.o %model -o a
// RUN:   events ./clang | sed -n '/^launch/,$p' > expected
// RUN:   events ./a | sed -n '/^launch/,$p' | diff expected -
// RUN:   grep -x '1 2 3 4' expected
// RUN: done; done
__shared__ int tile[32];
extern __shared__ int dynamic_tile[];
int uninitialised __attribute__((loader_uninitialized));
static __device__ int never_used;
static __device__ int device_only;
static __constant__ int host_reads = 1;
__constant__ int constant_device = 2;
const __device__ int folded = 5;
const __constant__ int folded_table[2] = {6, 7};
constexpr int promoted[2] = {3, 4};
inline __device__ int inline_variable = 3;
__device__ int *pointer = &inline_variable;
template <class T> struct Holder { static __device__ T value; };
template <class T> __device__ T Holder<T>::value = 4;
__device__ int helper(int i) { static int calls; return ++calls + promoted[i]; }
__device__ int (*function_pointer)(int) = helper;
struct Base { __device__ virtual int get() { return 1; } };
enum class Small : char { one };
typedef float Float4 __attribute__((ext_vector_type(4)));
union Either { char c[3]; short s; };
struct Bits { unsigned a : 3, b : 9; };

template <class T> __global__ void instantiated_but_unused(T) {}
inline void never_called() { instantiated_but_unused<<<1, 1>>>(1); }
template <class T> __global__ void on_device_only(T) {}
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
template __global__ void on_device_only(int);
#endif
template <auto V> __global__ void valued() {}
template <class... T> __global__ void variadic(T...) {}
__global__ void __attribute__((launch_bounds(64))) odd(Small, Float4, Either, Bits, _Float16, bool, int Bits::*) {}
__global__ void uses(int i) { Base base; tile[i] = dynamic_tile[i] + device_only++ + function_pointer(i) + base.get() + folded + folded_table[i]; }
__attribute__((weak)) __global__ void weak_kernel() {}
__attribute__((visibility("hidden"))) __global__ void hidden_kernel() {}

int main() {
  uninitialised = 1;
  valued<Small::one><<<1, 1>>>();
  variadic<<<1, 1>>>();
  variadic<<<1, 1>>>([] {}, [](auto) {});
  odd<<<1, 1>>>({}, {}, {}, {}, 1, true, nullptr);
  weak_kernel<<<1, 1>>>();
  hidden_kernel<<<1, 1>>>();
  printf("%d %d %d %d\n", on_device(host_reads), on_device(constant_device), on_device(inline_variable),
         on_device(Holder<int>::value));
}
