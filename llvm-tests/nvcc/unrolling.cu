// A small array stays in registers, as with nvcc, although the loop over it is long.
// RUN: nvcc -ptx %s -o - | not grep local_depot
// RUN: fatlink nvcc -ptx %s -o - | not grep local_depot
// RUN: fatlink nvcc -ptx %s -o - --clang-options -mllvm,-unroll-threshold=300 | grep local_depot

struct Row {
  float values[8];
};
__global__ void apply(Row *rows) {
  Row in = rows[0], out;
  for (int i = 0; i < 8; i++)
    out.values[i] = tanhf(in.values[i]) / coshf(in.values[i]);
  rows[1] = out;
}
