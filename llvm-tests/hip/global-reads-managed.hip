// With clang alone the pointer is still null when the initialiser runs.
// RUN: for options in -O0 -O2 "-O2 -fgpu-rdc" "-O2 -fgpu-rdc --offload-new-driver"; do
// RUN:   both-sides a %hip $options %s
// RUN:   fatlink a.bc --device a.dev.bc --default-arch gfx90a -o a.o
// RUN:   clang++ a.o %model -o a
// RUN:   ./a
// RUN: done
__managed__ int limit = 8;
int copy_of_limit = limit;
int main() { return copy_of_limit != 8; }
