#!/usr/bin/env bash
# Builds the fuzzers in build-fuzz/, and runs one or all of them for SECONDS
# each. Stops at the first finding. See docs/testing.md.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=$root/build-fuzz

case ${1:-} in
all) fuzzers=(npy checkpoint graph onnx ir) ;;
npy | checkpoint | graph | onnx | ir) fuzzers=("$1") ;;
*)
  echo "usage: utils/fuzz.sh all|npy|checkpoint|graph|onnx|ir [SECONDS [LIBFUZZER-FLAG...]]" >&2
  exit 1
  ;;
esac

"$root/utils/install-packages.sh" libclang-rt-22-dev
for fuzzer in "${fuzzers[@]}"; do
  "$root/utils/build.sh" --fuzz "spool-fuzz-$fuzzer"
  work=$build/fuzz/$fuzzer
  mkdir -p "$work/corpus" "$work/findings"
  /usr/bin/python3 "$root/test/Fuzz/make_seeds.py" "$fuzzer" "$work/seeds"
  # Leaks are looked for once, at the end: a context grows with every input.
  "$build/bin/spool-fuzz-$fuzzer" "$work/corpus" "$work/seeds" \
    -artifact_prefix="$work/findings/" -max_total_time="${2:-900}" \
    -detect_leaks=0 -entropic=0 -mutate_depth=2 -timeout=60 -rss_limit_mb=4096 \
    -print_final_stats=1 "${@:3}"
done
