#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

float summarise(thrust::device_vector<int> &keys, thrust::device_vector<float> &values) {
  thrust::sort_by_key(keys.begin(), keys.end(), values.begin());
  thrust::inclusive_scan(values.begin(), values.end(), values.begin());
  keys.erase(thrust::unique(keys.begin(), keys.end()), keys.end());
  return thrust::reduce(values.begin(), values.end());
}
