#include <cub/cub.cuh>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/transform.h>

float total(thrust::device_vector<float> &values) {
  thrust::transform(values.begin(), values.end(), values.begin(), [] __host__ __device__(float x) { return 2 * x; });
  return thrust::reduce(values.begin(), values.end());
}

void scan(void *scratch, size_t size, int *items, int count) {
  cub::DeviceScan::ExclusiveSum(scratch, size, items, items, count);
}
