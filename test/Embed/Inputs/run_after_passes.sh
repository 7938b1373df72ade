#!/usr/bin/env bash
# Stands in for spool-run under check_cases.py. Writes the model's IR to a file,
# gives that to spool-opt with the flags in $PASSES, and runs the result.
set -euo pipefail
model=$1
shift
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
spool-translate "$model" "${@/%=\/*.npy/}" --mlir-print-debuginfo |
  spool-opt $PASSES --mlir-print-debuginfo -o "$scratch/model.mlir" || exit 2
spool-run "$scratch/model.mlir" "$@"
