// clang's wrapper includes cuda.h and parts of cuRAND, which nvcc does not. They would break on a build's -DN=1024, and
// redefine its THREAD_NUM. This comes first, and includes the wrapper with such macros set aside.
#pragma clang system_header

#define __FATLINK_EACH(__do) \
  __do("N") __do("V") __do("X") __do("X1") __do("X2") __do("Y") __do("MAT") __do("MEXP") __do("THREAD_NUM") __do("LARGE_SIZE")
#define __FATLINK_PRAGMA(__text) _Pragma(#__text)
#define __FATLINK_PUSH(__name) __FATLINK_PRAGMA(push_macro(__name))
#define __FATLINK_POP(__name) __FATLINK_PRAGMA(pop_macro(__name))

__FATLINK_EACH(__FATLINK_PUSH)
#undef N
#undef V
#undef X
#undef X1
#undef X2
#undef Y
#undef MAT

// With this, cuda_runtime.h includes <new> before the device has malloc, and no kernel could use `new`.
#pragma push_macro("__CUDACC_EXTENDED_LAMBDA__")
#undef __CUDACC_EXTENDED_LAMBDA__

// curand_mtgp32_host.h needs this one, so it stays unless the build has its own.
#ifdef TBL_SIZE
#pragma push_macro("TBL_SIZE")
#include <__clang_cuda_runtime_wrapper.h>
#pragma pop_macro("TBL_SIZE")
#else
#include <__clang_cuda_runtime_wrapper.h>
#endif
#pragma pop_macro("__CUDACC_EXTENDED_LAMBDA__")
__FATLINK_EACH(__FATLINK_POP)
