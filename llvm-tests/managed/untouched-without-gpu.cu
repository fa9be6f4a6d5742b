// An access that the program never reaches must not stop it. clang's optimiser may read the variable
// ahead of the condition, so the host code is optimised after fatlink's lowering.
// RUN: for level in -O0 -O2; do
// RUN:   %cuda %managed $level %host -Xclang -disable-llvm-passes %s -o a.bc
// RUN:   %cuda %managed $level %device %s -o a.dev.bc
// RUN:   fatlink a.bc --device a.dev.bc --default-arch sm_80 --passes "default<${level#-}>" -o a.o
// RUN:   clang++ a.o %model -o a
// RUN:   MODEL_NO_GPU=1 ./a | grep -x 'usage 7'
// RUN: done
__managed__ int limit = 8;
int fallback = 7;

int main(int argc, char **) {
  int total = 0;
  for (int i = 1; i < argc; i++)
    total += limit;
  printf("usage %d\n", argc > 1 ? limit + total : fallback);
}
