// Each breakdown adds up to the file, and device functions and tables count as well as kernels.
// RUN: nvcc -rdc=true -gencode arch=compute_80,code=sm_80 -gencode 'arch=compute_120,code=[sm_120,compute_120]' \
// RUN:   -Xcompiler -fPIC -c %s -o a.o
// RUN: nvcc -arch sm_80 -Xcompiler -fPIC -dlink a.o -o link.o
// RUN: clang++ -shared a.o link.o -o cuda.so
// RUN: %hip -O2 --offload-arch=gfx1100 --offload-compress -c %s -o hip.o
// RUN: llvm-ar rc both.a a.o hip.o
// RUN: for file in cuda.so hip.o both.a; do
// RUN:   for selection in '' --arch=sm_80 --filter=heavy; do
// RUN:     fatlink inspect --json $file $selection > report
// RUN:     jq -e "[.files[].breakdown[] | map(.stored_size) | add] == [range(4) | $(stat -c %%s $file)]" report
// RUN:     jq -e 'all(.files[].modules[].images[]; (.parts | add) == .size)' report
// RUN:   done
// RUN: done

// RUN: fatlink inspect cuda.so | FileCheck %s --check-prefix=SUMMARY
// SUMMARY: 2 kernels, 2 variables, {{[1-9]}} device function
// SUMMARY: sm_80 cubin 1 2
// SUMMARY-NEXT: __nv_relfatbin (pre-link) cubin,ptx 3 2
// SUMMARY: largest kernels and functions
// SUMMARY-NEXT: sm_80 heavy(float volatile*)

// RUN: fatlink inspect cuda.so --by arch,section | FileCheck %s --check-prefix=CUDA
// CUDA-DAG: 1 sm_80{{$}}
// CUDA-DAG: 1 sm_80 (pre-link)
// CUDA-DAG: 1 compute_120 (pre-link)
// CUDA: host code and data
// CUDA-NEXT: 100.0% {{.*}} total
// CUDA-DAG: 1 device functions{{$}}
// CUDA-DAG: 1 Mercury code (pre-link)

// RUN: fatlink inspect hip.o --by family --top 3 | FileCheck %s --check-prefix=FAMILY
// FAMILY: stored share size symbols family
// FAMILY-NEXT: 128.0 KiB 1 table
// FAMILY-NEXT: 1 heavy
// FAMILY-NEXT: 2 ns::light
// FAMILY-NEXT: tables, metadata and the rest of the images
// RUN: fatlink inspect both.a --by module | grep -F '1 (hip.o), with heavy'

// The code of a cubin is what llvm-size finds in its text sections.
// RUN: nvcc -arch sm_120 -cubin %s -o a.cubin
// RUN: text=$(llvm-size -A a.cubin | awk '/^\.text/ { sum += $2 } END { print sum }')
// RUN: fatlink inspect --json a.cubin | jq -e ".files[].modules[].images[] | .parts.kernel_code == $text and .functions == []"

__device__ char table[65536] = {1};
__device__ char zeros[1 << 20];

__device__ __attribute__((noinline)) void heavy(volatile float *p) {
#pragma unroll
  for (int i = 0; i < 200; i++)
    p[i] = p[i + 1] * table[i] + zeros[i];
}

namespace ns {
template <class T> __global__ void light(T *p) { heavy((float *)p); }
template __global__ void light(int *);
template __global__ void light(char *);
} // namespace ns
