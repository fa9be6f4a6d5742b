// The symbol functions accept a managed variable.
// RUN: through-fatlink a %cuda-full %managed -O2 %s
// RUN: clang++ a.o %model -o a
// RUN: ./a | grep -x '5 9 4 same'
#include <cstdio>
__managed__ int tally = 5;

int main() {
  int before, after = 9;
  size_t size;
  void *address;
  cudaMemcpyFromSymbol(&before, tally, sizeof before);
  cudaMemcpyToSymbol(tally, &after, sizeof after);
  cudaGetSymbolSize(&size, tally);
  cudaGetSymbolAddress(&address, tally);
  printf("%d %d %zu %s\n", before, tally, size, address == &tally ? "same" : "different");
}
