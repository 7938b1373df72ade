#!/usr/bin/env bash
# Installs the Debian packages that building and testing need, and any given as
# arguments, if they are missing. On other systems it does nothing.
set -euo pipefail
[[ -f /etc/debian_version ]] || exit 0

packages=(
  ccache clang-22 cmake dpkg-dev g++ git libeigen3-dev libgtest-dev
  libleveldb-dev libprotobuf-dev libsnappy-dev libzstd-dev lld-22 ninja-build
  opencl-c-headers protobuf-compiler python3-dev python3-numpy python3-venv
  xz-utils "$@"
)
if [[ -z ${MLIR_DIR:-} ]]; then
  packages+=(libmlir-22-dev llvm-22-dev llvm-22-tools mlir-22-tools)
fi

missing=()
for package in "${packages[@]}"; do
  status=$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null || true)
  [[ $status == installed ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}"
apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
((EUID == 0)) || apt=(sudo "${apt[@]}")
"${apt[@]}" update
"${apt[@]}" install --no-install-recommends "${missing[@]}"
