extern "C" int printf(const char *, ...);
extern __managed__ int stored_total;
int use_stored();
__global__ void fresh_step() { stored_total++; }
int main() {
  fresh_step<<<1, 1>>>();
  printf("%d %d\n", stored_total, use_stored());
}
