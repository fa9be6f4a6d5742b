// A build's macros may have names that occur in the headers which only clang includes. The second unit precompiles them.
// RUN: macros='-DN=1 -DV=2 -DX=3 -DY=4 -DMAT=5 -DTHREAD_NUM=6 -DTBL_SIZE=7'
// RUN: nvcc $macros -c %s
// RUN: for unit in a b c; do cp %s $unit.cu; fatlink nvcc $macros -Werror all-warnings -c $unit.cu; done
// RUN: fatlink cache | grep 'precompiled headers: hits 4'
// RUN: echo -e '#include <curand_kernel.h>\n#include <curand_mtgp32_host.h>' > random.cu; fatlink nvcc -c random.cu
#include <cstdio>

static_assert(N == 1 && V == 2 && X == 3 && Y == 4 && MAT == 5 && THREAD_NUM == 6 && TBL_SIZE == 7, "");
constexpr int LARGE_SIZE = 8;

__global__ void k(int *out) { *out = N + LARGE_SIZE; }
