#!/usr/bin/env bash
# Runs a command once with each of the driver's functions failing on the
# emulator, and requires an error that names the function.
set -u
for name in cuInit cuDeviceGetCount cuDeviceGet cuDeviceGetAttribute \
  cuDevicePrimaryCtxRetain cuCtxPushCurrent_v2 cuStreamCreate cuMemAlloc_v2 \
  cuMemcpyHtoDAsync_v2 cuMemcpyDtoDAsync_v2 cuModuleLoadDataEx \
  cuModuleGetFunction cuFuncSetAttribute cuLaunchKernel cuMemcpyDtoHAsync_v2 \
  cuStreamSynchronize; do
  said=$(SPOOL_EMULATOR_FAIL=$name "$@" 2>&1)
  if (($? != 1)) || [[ $said == *Sanitizer* ]] ||
    ! grep "^error: .* $name failed with CUDA_ERROR_UNKNOWN" <<<"$said"; then
    echo "with $name failing: $said" >&2
    exit 1
  fi
done
