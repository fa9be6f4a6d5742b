// With south.cu: a managed variable in each unit, read, written and addressed from the other.
__managed__ int height = 1;
extern __managed__ int depth;
__device__ int scaled(int);
void deepen();

int depth_at_start = depth;
int *depth_address = &depth;
extern int height_at_start;
__global__ void raise_height() { height += scaled(depth); }

int main() {
  deepen();
  raise_height<<<1, 1>>>();
  printf("start %d %d, end %d %d\n", height_at_start, depth_at_start, height, *depth_address);
}
