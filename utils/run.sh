#!/usr/bin/env bash
# Installs what is missing, builds spool-run and passes it the arguments.
# Without any, it runs the LSTM in examples/period.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

"$root/utils/install-packages.sh" >&2
"$root/utils/build.sh" spool-run >&2
if (($# == 0)); then
  echo "An LSTM estimates the periods of 16 noisy waves, which are 5, 6, ... 20 steps:"
  set -- "$root/examples/period/graph.pb" "--input=waves=$root/examples/period/waves.npy" --output=periods
fi
exec "$root/build/bin/spool-run" "$@"
