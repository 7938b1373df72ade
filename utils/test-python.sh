#!/usr/bin/env bash
# Builds the wheel, installs it in a new environment outside the checkout, and
# tests it there. With --frameworks it installs TensorFlow and JAX beside it;
# otherwise the tests that need them are skipped.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

case "$*" in
"") packages=(pytest) ;;
--frameworks) packages=(pytest --requirement "$root/test/Python/requirements.txt") ;;
*)
  echo "usage: utils/test-python.sh [--frameworks]" >&2
  exit 1
  ;;
esac
"$root/utils/build-wheel.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
"$root/build-wheel/tools/bin/python" -m venv env
env/bin/pip install --quiet --disable-pip-version-check --no-compile \
  "$root"/build-wheel/dist/*.whl "${packages[@]}"
env/bin/pytest --quiet -p no:cacheprovider "$root/test/Python"
