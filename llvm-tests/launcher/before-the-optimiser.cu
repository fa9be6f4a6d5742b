// fatlink sees the host's IR as the source has it. This runs on the real cudart, which has no GPU here or
// is shown none, so any access to `scale` would end the program.
// RUN: fatlink cc %cuda -O2 -c %s -o a.o
// RUN: clang++ a.o %cudart -o a
// RUN: CUDA_VISIBLE_DEVICES= ./a
// RUN: clang++ a.o %model -o a
// RUN: ./a | FileCheck %s --implicit-check-not=init
// CHECK: variable never_named size 4

// The manual's steps do the same.
// RUN: both-sides a %cuda %managed -O2 -Xclang -disable-llvm-passes %s
// RUN: fatlink --keep-stubs a.bc --device a.dev.bc -o registered.bc
// RUN: clang++ -O2 registered.bc %model -o a
// RUN: ./a | FileCheck %s --implicit-check-not=init
__managed__ int scale = 3, other;
__device__ int never_named;

__attribute__((noinline)) int hoisted(const int *values, int count) {
  int sum = 0;
  for (int i = 0; i < count; i++) sum += values[i] < 0 ? values[i] * scale : values[i];
  return sum;
}

__attribute__((noinline)) int *tabled(int choice) {
  switch (choice) {
  case 0: return &scale;
  case 2: return &other;
  case 3: return &scale;
  default: return nullptr;
  }
}

int main(int count, char **) {
  int values[] = {1, 2, 3};
  return hoisted(values, count) != 1 || tabled(count);
}
