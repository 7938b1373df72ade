#!/usr/bin/env bash
# Builds the wheel in build-wheel/dist, for the Python in $PYTHON or else
# python3. Arguments go to `pip wheel`.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=$root/build-wheel
python=${PYTHON:-python3}

"$root/utils/install-packages.sh"
# The build's tools stay, because clang-tidy reads their headers.
version=$("$python" --version)
if [[ $("$build/tools/bin/python" --version 2>/dev/null) != "$version" ]]; then
  rm -rf "$build"
  "$python" -m venv "$build/tools"
fi
pip=("$build/tools/bin/pip" --disable-pip-version-check)
"$build/tools/bin/python" -c '
import sys, tomllib
print(*tomllib.load(sys.stdin.buffer)["build-system"]["requires"], sep="\n")' \
  <"$root/pyproject.toml" | "${pip[@]}" install --quiet --requirement /dev/stdin auditwheel patchelf

source "$root/utils/use-ccache.sh"
rm -rf "$build/dist" "$build/untagged"
"${pip[@]}" wheel --verbose --no-deps --no-build-isolation --wheel-dir "$build/untagged" "$@" "$root"
# There is no library to copy in, so this only gives the wheel its manylinux tag.
PATH=$build/tools/bin:$PATH auditwheel repair --wheel-dir "$build/dist" "$build"/untagged/*.whl
