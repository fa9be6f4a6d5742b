// A kernel that fatlink's tables lack cannot be launched from the host.
// RUN: unregistered() { fatlink inspect --json $1 | jq -c '[.files[].waste[] | select(.reason == "unregistered").demangled]'; }
// RUN: through-fatlink a %cuda %s
// RUN: test "$(unregistered a.o)" = '["orphan(int*)"]'
// RUN: fatlink inspect --waste a.o | grep -E 'never registered +0 +kernel +orphan'

// Without the tables, nothing is known. A device link's object lacks those of its units.
// RUN: %cuda -c %s -o clang.o
// RUN: test "$(unregistered clang.o)" = '[]'
// RUN: through-fatlink unit %cuda -fgpu-rdc -fPIC %s
// RUN: fatlink unit.o -o link.o
// RUN: test "$(unregistered link.o)" = '[]'
// RUN: clang++ -shared unit.o link.o -o a.so
// RUN: test "$(unregistered a.so)" = '["orphan(int*)"]'

__global__ void launched() {}
#ifdef __CUDA_ARCH__
__global__ void orphan(int *p) { *p = 1; }
#endif
