extern "C" __global__ void first() {}
int main() { first<<<1, 1>>>(); }
