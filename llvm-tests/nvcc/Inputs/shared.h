#ifdef __CUDACC__
extern __constant__ int offset;
__device__ int scale(int value);
#endif
extern "C" int from_c();
int from_cxx();
