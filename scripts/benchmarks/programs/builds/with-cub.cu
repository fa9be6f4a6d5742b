static __global__ void scan_blocks(int *values) {
  using Scan = cub::BlockScan<int, 128>;
  __shared__ Scan::TempStorage storage;
  int &value = values[blockIdx.x * 128 + threadIdx.x];
  Scan(storage).ExclusiveSum(value * variant, value);
}

void total(void *scratch, size_t bytes, int *values, int *sum, int count) {
  scan_blocks<<<count / 128, 128>>>(values);
  cub::DeviceReduce::Sum(scratch, bytes, values, sum, count);
}
