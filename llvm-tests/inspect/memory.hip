// Memory follows the largest image, and not the sum: these bundles decompress to 1 GiB.
// RUN: %hip --offload-device-only --offload-compress -c %s -o one
// RUN: for i in $(seq 128); do cat one; done > many
// RUN: command time -f %%M -o peak taskset -c $(taskset -pc $$ | grep -oE '[0-9]+$') fatlink inspect many | grep '^128 modules'
// RUN: test $(cat peak) -lt $((300 << 10))
__device__ char table[8 << 20] = {1};
