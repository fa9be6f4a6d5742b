// Each error names the option that exempts its symbol, and an exemption stays with the object.
// RUN: for compiler in "%cuda" "%hip"; do for rdc in "" -fgpu-rdc; do
// RUN:   compiler+=' -fPIC'
// RUN:   not fatlink cc $compiler $rdc -c %s -o a.o 2> errors
// RUN:   grep -c error: errors | grep -x 3
// RUN:   fatlink cc $(grep -o -e '--allow-missing [^ ]*' errors) $compiler $rdc -c %s -o a.o 2>&1 | count 0
// RUN:   fatlink inspect a.o | grep 'match the device code, apart from'
// RUN:   not fatlink cc --allow-missing 'ns::*' $compiler $rdc -c %s 2> errors
// RUN:   grep error: errors | diff - <(echo 'fatlink: error: variable `resized` has another size on the device')
// RUN: done; done
// RUN: fatlink cc g++ -shared a.o %model -o a.so
// RUN: fatlink inspect a.so

// RUN: fatlink cc --no-check %cuda -c %s -o unchecked.o
// RUN: not fatlink inspect unchecked.o --allow-missing resized
// RUN: fatlink inspect unchecked.o --allow-missing resized --allow-missing ns::absent --allow-missing 'ns::instance<int>'

// Objects from clang alone are checked by the device link.
// RUN: %cuda -fgpu-rdc -c %s -o stock.o
// RUN: not fatlink stock.o -o link.o
// RUN: fatlink stock.o --allow-missing 'ns::*' --allow-missing resized -o link.o

// RUN: export CCACHE_DIR=$PWD/cache
// RUN: fatlink cc --allow-missing 'ns::absent(int, int)' --allow-missing '*instance*' --allow-missing resized ccache %cuda -c %s
// RUN: not fatlink cc ccache %cuda -c %s
__global__ void present() {}
namespace ns { template <class T> __global__ void instance(T) {} }
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
__device__ int resized[8];
#else
__device__ int resized[4];
namespace ns { __global__ void absent(int, int) {} }
void use() { ns::instance<<<1, 1>>>(on_device(resized)[0]); }
#endif
