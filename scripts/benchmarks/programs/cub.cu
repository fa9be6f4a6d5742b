#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

void summarise(void *scratch, size_t bytes, const float *in, float *out, int count) {
  cub::DeviceRadixSort::SortKeys(scratch, bytes, in, out, count);
  cub::DeviceScan::InclusiveSum(scratch, bytes, out, out, count);
  cub::DeviceReduce::Max(scratch, bytes, in, out, count);
}
