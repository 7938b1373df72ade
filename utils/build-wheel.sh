#!/usr/bin/env bash
# Builds the wheel in build-wheel/dist, for the Python in $PYTHON or else the
# system's. After utils/build.sh, ccache has nearly all of its objects.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=$root/build-wheel

"$root/utils/install-packages.sh" libzstd-dev python3-dev python3-venv
# The build's tools stay, because clang-tidy reads their headers.
[[ -d $build/tools ]] || "${PYTHON:-/usr/bin/python3}" -m venv "$build/tools"
pip=("$build/tools/bin/pip" --disable-pip-version-check)
"$build/tools/bin/python" -c '
import sys, tomllib
print(*tomllib.load(sys.stdin.buffer)["build-system"]["requires"], sep="\n")' \
  <"$root/pyproject.toml" | "${pip[@]}" install --quiet --requirement /dev/stdin

source "$root/utils/use-ccache.sh"
rm -rf "$build/dist"
"${pip[@]}" wheel --verbose --no-deps --no-build-isolation --wheel-dir "$build/dist" "$root"
