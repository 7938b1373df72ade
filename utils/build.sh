#!/usr/bin/env bash
# Builds the given Ninja targets, or everything, in build/. With --sanitize
# first, builds them with AddressSanitizer in build-asan/. With --fuzz first,
# builds them for libFuzzer in build-fuzz/.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=$root/build
sanitize=OFF
fuzz=OFF
if [[ ${1:-} == --sanitize ]]; then
  shift
  build=$root/build-asan
  sanitize=ON
elif [[ ${1:-} == --fuzz ]]; then
  shift
  build=$root/build-fuzz
  fuzz=ON
fi

source "$root/utils/use-ccache.sh"
if [[ ! -f $build/build.ninja ]]; then
  cmake -S "$root" -B "$build" -G Ninja \
    -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
    -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld \
    -DCMAKE_SHARED_LINKER_FLAGS=-fuse-ld=lld \
    -DSPOOL_SANITIZE=$sanitize -DSPOOL_FUZZ=$fuzz \
    ${MLIR_DIR:+"-DMLIR_DIR=$MLIR_DIR"}
fi
ninja -C "$build" -j "$(nproc)" "$@"
