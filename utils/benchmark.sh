#!/usr/bin/env bash
# Builds Spool, installs its peers under build/ with micromamba, and times them
# all. Without arguments it runs every benchmark. Those after --models or --onnx
# go to benchmarks/models.py, and any others to benchmarks/compare.py.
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
  python=3.12 'jaxlib=*=cpu*' jax 'pytorch=*=cpu_mkl*' 'onnxruntime=*=*cpu*' onnx pip
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE

time_loops() {
  "$peers/tensorflow/bin/python" "$root/benchmarks/compare.py" --spool-run "$root/build/bin/spool-run" \
    --peer-python "$peers/others/bin/python" "$@"
}

time_models() {
  "$root/utils/build-wheel.sh"
  "$peers/others/bin/python" -m pip install --quiet transformers==4.49.0 sentencepiece
  [[ -d $peers/user ]] || "$root/build-wheel/tools/bin/python" -m venv "$peers/user"
  "$peers/user/bin/pip" install --quiet tensorflow-cpu==2.19.1 tf_keras==2.19.0 tensorflow-probability==0.25.0 \
    transformers==4.49.0 sentencepiece
  "$peers/user/bin/pip" install --quiet --force-reinstall --no-deps "$root"/build-wheel/dist/*.whl
  "$peers/user/bin/python" "$root/benchmarks/models.py" --peer-python "$peers/others/bin/python" "$@"
}

time_onnx() {
  "$root/utils/build-wheel.sh"
  [[ -d $peers/onnx ]] || "$root/build-wheel/tools/bin/python" -m venv "$peers/onnx"
  "$peers/onnx/bin/pip" install --quiet onnxruntime==1.32.0 openvino huggingface_hub ml_dtypes
  # Only its model file is needed, and not PyTorch.
  "$peers/onnx/bin/pip" install --quiet --no-deps silero-vad
  "$peers/onnx/bin/pip" install --quiet --force-reinstall --no-deps "$root"/build-wheel/dist/*.whl
  "$peers/onnx/bin/python" "$root/benchmarks/models.py" --peer-python "$peers/others/bin/python" --onnx "$@"
}

if (($# == 0)); then
  time_loops
  time_models
  time_onnx
elif [[ $1 == --models ]]; then
  time_models "${@:2}"
elif [[ $1 == --onnx ]]; then
  time_onnx "${@:2}"
else
  time_loops "$@"
fi
