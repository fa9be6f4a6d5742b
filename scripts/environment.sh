# Sourced by the other scripts: where the project and the tools that scripts/set-up installs are.
# shellcheck shell=bash disable=SC2034
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export FATLINK_TOOLS=${FATLINK_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/fatlink}
cuda13=$FATLINK_TOOLS/cuda13/nvidia/cu13
export PATH=/usr/lib/llvm-22/bin:$cuda13/bin:$FATLINK_TOOLS/python/bin:$FATLINK_TOOLS/rust/bin:$FATLINK_TOOLS/cmake/cmake/data/bin:$PATH

# Builds the commands, unless FATLINK already names one. The arguments go to Cargo.
build_fatlink() {
  [ -z "${FATLINK:-}" ] || return 0
  cargo build --locked "$@" --manifest-path "$root/Cargo.toml" --target-dir "$root/target"
  export FATLINK=$root/target/debug/fatlink
}

has_nvidia_gpu() { nvidia-smi -L 2>/dev/null | grep -q '^GPU'; }
