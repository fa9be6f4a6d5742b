# shellcheck shell=bash
# prepare COMPILER ARG...: makes a unit with a 32 MiB image, its object new.o, and out/a.o from an "earlier run".
prepare() {
  echo 'extern "C" __global__ void step() {}' >a.cu
  both-sides a "$@" a.cu
  "$@" --offload-device-only -c a.cu -o a.cubin
  truncate -s 32M a.cubin
  fatlink a.bc --device a.cubin -o new.o
  mkdir out temporary
  echo old | tee old.o >out/a.o
  export TMPDIR=$PWD/temporary
}

no_litter() { diff <(find out temporary -mindepth 1) <(echo out/a.o); }

# refused MESSAGE COMMAND...: exits 1 with the message, and leaves the earlier output and nothing else.
refused() {
  local status=0
  "${@:2}" 2>log || status=$?
  cat log
  test $status = 1
  grep -qE "$1" log
  cmp old.o out/a.o
  no_litter
}
