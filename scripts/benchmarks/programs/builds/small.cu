template <class T> static __global__ void scale(const float *in, T *out, float factor, int count) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) out[index] = T(factor * expf(in[index]) + variant);
}

static __global__ void normalise(float *rows, int width) {
  float *row = rows + blockIdx.x * width, sum = variant;
  for (int column = threadIdx.x; column < width; column += 32) sum += row[column] * row[column];
  float factor = rsqrtf(warp_sum(sum));
  for (int column = threadIdx.x; column < width; column += 32) row[column] *= factor;
}

void apply(Tensor in, Tensor out, __half *narrow, cudaStream_t stream) {
  int blocks = (in.count + 255) / 256;
  scale<<<blocks, 256, 0, stream>>>(in.data, out.data, variant, in.count);
  scale<<<blocks, 256, 0, stream>>>(in.data, narrow, variant, in.count);
  normalise<<<in.count / 64, 32, 0, stream>>>(out.data, 64);
  check(cudaGetLastError());
}
