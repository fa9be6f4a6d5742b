// A matrix product, unrolled for many shapes of tile.
template <int Rows, int Columns> __global__ void multiply(const float *a, const float *b, float *c, int size) {
  __shared__ float left[16][16 * Rows], right[16][16 * Columns];
  float sums[Rows][Columns] = {};
  int row = (blockIdx.y * 16 + threadIdx.y) * Rows, column = (blockIdx.x * 16 + threadIdx.x) * Columns;
  for (int start = 0; start < size; start += 16) {
    for (int i = 0; i < Rows; i++) left[threadIdx.x][threadIdx.y * Rows + i] = a[(row + i) * size + start + threadIdx.x];
    for (int j = 0; j < Columns; j++) right[threadIdx.y][threadIdx.x * Columns + j] = b[(start + threadIdx.y) * size + column + j];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 16; k++)
#pragma unroll
      for (int i = 0; i < Rows; i++)
#pragma unroll
        for (int j = 0; j < Columns; j++) sums[i][j] += left[k][threadIdx.y * Rows + i] * right[k][threadIdx.x * Columns + j];
    __syncthreads();
  }
  for (int i = 0; i < Rows; i++)
    for (int j = 0; j < Columns; j++) c[(row + i) * size + column + j] = tanhf(sums[i][j]);
}

template <int Shape = 0> void launch(int shape, const float *a, const float *b, float *c, int size) {
  constexpr int rows = Shape / 8 + 1, columns = Shape % 8 + 1;
  if (shape == Shape) multiply<rows, columns><<<dim3(size / 16 / columns, size / 16 / rows), dim3(16, 16)>>>(a, b, c, size);
  if constexpr (Shape < 63) launch<Shape + 1>(shape, a, b, c, size);
}

void product(int shape, const float *a, const float *b, float *c, int size) { launch(shape, a, b, c, size); }
