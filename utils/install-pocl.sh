#!/usr/bin/env bash
# Installs PoCL, which runs OpenCL on the CPU, and registers it with the system's
# OpenCL loader. It comes from conda-forge, since Debian 12's takes no SPIR-V.
set -euo pipefail
prefix=${1:-/opt/pocl}

"$(dirname "$0")/install-packages.sh" ocl-icd-libopencl1
as_root=()
((EUID == 0)) || as_root=(sudo)
if [[ ! -f $prefix/etc/OpenCL/vendors/pocl.icd ]]; then
  if ! micromamba=$(command -v micromamba); then
    echo "error: PoCL is installed with micromamba, which is not on the PATH" >&2
    exit 1
  fi
  "${as_root[@]}" "$micromamba" create -q -y -p "$prefix" -c conda-forge 'pocl-cpu=7.1'
fi
"${as_root[@]}" install -D -m 644 "$prefix/etc/OpenCL/vendors/pocl.icd" /etc/OpenCL/vendors/conda-pocl.icd
