#!/usr/bin/env bash
# Builds Spool, installs its peers under build/ with micromamba, and times them
# all. Arguments go to benchmarks/compare.py.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
peers=$root/build/peers

"$root/utils/install-packages.sh"
"$root/utils/build.sh" spool-run
if ! command -v micromamba >/dev/null; then
  echo "error: the peers are installed with micromamba, which is not on the PATH" >&2
  exit 1
fi
# TensorFlow's dependencies conflict with the others'.
[[ -d $peers/tensorflow ]] || micromamba create -y -p "$peers/tensorflow" -c conda-forge \
  python=3.12 'tensorflow=2.19.1=cpu*' threadpoolctl
[[ -d $peers/others ]] || micromamba create -y -p "$peers/others" -c conda-forge \
  python=3.12 'jaxlib=*=cpu*' jax 'pytorch=*=cpu_mkl*' 'onnxruntime=*=*cpu*' onnx
"$peers/tensorflow/bin/python" "$root/benchmarks/compare.py" --spool-run "$root/build/bin/spool-run" \
  --peer-python "$peers/others/bin/python" "$@"
