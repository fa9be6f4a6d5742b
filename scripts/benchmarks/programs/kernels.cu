// kernels.cuf has the same kernels in CUDA Fortran. As there, an array may have more than 2^31 elements.
extern "C" __global__ void saxpy(int n, float a, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    y[i] = a * x[i] + y[i];
}

extern "C" __global__ void stencil(int n, int m, const float *a, float *b) {
  int i = blockIdx.x * blockDim.x + threadIdx.x + 1, j = blockIdx.y * blockDim.y + threadIdx.y + 1;
  long at = long(j) * n + i;
  if (i < n - 1 && j < m - 1)
    b[at] = 0.25f * (a[at - 1] + a[at + 1] + a[at - n] + a[at + n]);
}
