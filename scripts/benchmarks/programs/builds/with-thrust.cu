struct Shift {
  __host__ __device__ float operator()(float value) const { return value * value + variant; }
};

float total(thrust::device_vector<float> &values) {
  thrust::transform(values.begin(), values.end(), values.begin(), Shift());
  return thrust::reduce(values.begin(), values.end());
}
