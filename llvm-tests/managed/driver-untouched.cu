// A program that has not used CUDA has not loaded the driver, with the variable in a library too.
// RUN: loads_driver() { LD_DEBUG=libs "$@" > /dev/null 2> log || :; grep -q 'libcuda\.so' log; }
// RUN: for options in -O0 -O2 "-O2 -fgpu-rdc"; do
// RUN:   fatlink cc %cuda $options -fPIC -c %s -o a.o
// RUN:   fatlink cc clang++ a.o %cudart -o program
// RUN:   fatlink cc clang++ -shared a.o %cudart -o liba.so
// RUN:   clang++ ./liba.so -o with-library
// RUN:   for program in ./program ./with-library; do
// RUN:     $program | grep -x untouched
// RUN:     if loads_driver $program; then false; fi
// RUN:     loads_driver $program touch
// RUN:   done
// RUN:   fatlink cc clang++ a.o %model -o model
// RUN:   ./model touch | grep -x '3 3 3 7'
// RUN: done
// RUN: fatlink cc --managed-init eager %cuda -c %s -o a.o
// RUN: clang++ a.o %cudart -o eager
// RUN: loads_driver ./eager
__managed__ int hits = 3, misses = 7;
__global__ void hit() { hits++; }

// None of these tables is a use until the program reads it.
static int *in_file[] = {&hits, &misses};
static int **leads_to_it = in_file;
[[gnu::noinline]] void touch(int index) {
  static int *in_function[] = {&hits, &misses};
  int *local[] = {&hits, &misses, &hits, &misses, &hits};
  in_function[index + 1] = leads_to_it++[index + 1];
  printf("%d %d %d %d\n", *local[index], *in_function[index], *leads_to_it[index - 1], *in_function[1]);
}

int main(int count, char **) {
  if (count > 1)
    touch(count - 2);
  else
    printf("untouched\n");
}
