#!/usr/bin/env bash
# Checks the format and lint of all C++ and Python. Installs what is missing.
set -euo pipefail
cd "$(dirname "$0")/.."

utils/install-packages.sh clang-format-22 clang-tidy-22 git python3-venv
# clang-tidy reads the generated and precompiled headers.
utils/build.sh
[[ -d build-wheel/dist ]] || utils/build-wheel.sh
tools=build/python-tools
[[ -d $tools ]] || /usr/bin/python3 -m venv $tools
$tools/bin/pip install --quiet --disable-pip-version-check -r utils/lint-requirements.txt

git ls-files -z '*.cpp' '*.h' | xargs -0 clang-format-22 --dry-run --Werror
$tools/bin/ruff format --check
$tools/bin/ruff check
git ls-files -z '*.py' ':!test' | xargs -0 $tools/bin/mypy
git ls-files -z '*.cpp' ':!python' | xargs -0 -n 1 -P "$(nproc)" clang-tidy-22 -p build --quiet
git ls-files -z 'python/*.cpp' | xargs -0 -n 1 -P "$(nproc)" clang-tidy-22 -p build-wheel --quiet
echo "Format and lint are clean"
