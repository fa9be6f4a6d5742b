// The PTX that is kept is the newest that runs on later GPUs.
// RUN: %cuda %host %s -o a.bc
// RUN: targets() {
// RUN:   devices=()
// RUN:   for sm; do
// RUN:     clang++ %toolkit %mini --offload-arch=sm_$sm %device %s -o $sm.bc
// RUN:     devices+=(--device $sm.bc)
// RUN:   done
// RUN:   fatlink a.bc "${devices[@]}" -o a.o
// RUN:   fatlink inspect --json a.o | jq -r '[.files[].modules[].images[] | .format + " " + .arch] | sort | join(", ")'
// RUN: }
// RUN: targets 80 90a | grep -x 'cubin sm_80, cubin sm_90a, ptx sm_80'
// RUN: fatlink inspect a.o --require-arch sm_120
// RUN: targets 90 90a 80 | grep -x 'cubin sm_80, cubin sm_90, cubin sm_90a, ptx sm_90'
// RUN: targets 90a | grep -x 'cubin sm_90a'
__global__ void k() {}
