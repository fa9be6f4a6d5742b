// The host keeps no copy of a CUDA managed variable, which at this size would overflow relocations.
// RUN: both-sides a %cuda %managed %s
// RUN: fatlink a.bc --device a.dev.bc -o a.o
// RUN: clang++ a.o %cudart -o a
// RUN: test "$(llvm-size a.o | awk 'NR == 2 { print $3 }')" -lt 100
__managed__ char huge[3L << 30];
int after;
__global__ void touch() { huge[0] = 1; }
int main(int count, char **) { return count > 1 ? huge[0] : after; }
