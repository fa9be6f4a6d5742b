// After a device link, the statics of several units have one name, and each still counts.
// RUN: source %S/Inputs/status.sh
// RUN: unit() { %cuda -O2 -fgpu-rdc --offload-device-only -c %s -DKERNEL=$1 -DVALUE=$2 -o $1.cubin; }
// RUN: link() { unit one $1; unit other $2; nvlink -arch sm_80 one.cubin other.cubin -o $3; }
// RUN: link 3 5 old; link 7 5 first; link 3 7 second
// RUN: for new in first second; do exits 1 fatlink diff old $new | grep -F 'helper(int)  [code]'; done
// RUN: size=$(llvm-readelf -sW old | awk '$4 == "FUNC" && /helper/ { sum += $3; count++ } END { print count == 2 ? sum : "" }')
// RUN: fatlink inspect --json old | jq -e "[.files[].modules[].images[].functions[].size] == [$size]"
static __device__ __attribute__((noinline)) int helper(int x) { return x * VALUE; }
__global__ void KERNEL(int *p) { *p = helper(*p); }
