#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test: the targets check-spool
# and check-spool-integration. With --sanitize it does so under AddressSanitizer.
# LIT_FILTER=REGEX picks tests by name.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

case "$*" in
"") "$root/utils/install-packages.sh" ;;
--sanitize) "$root/utils/install-packages.sh" libclang-rt-22-dev ;;
*)
  echo "usage: utils/test.sh [--sanitize]" >&2
  exit 1
  ;;
esac
"$root/utils/build.sh" "$@" all
"$root/utils/build.sh" "$@" -k 0 check-spool check-spool-integration | awk '
  { print; fflush() }
  /^  Passed *:/ { passed += $(NF - 1) }
  /^  (Failed|Unresolved|Timed Out|Unexpectedly Passed) *:/ { failed += $(NF - 1) }
  END { printf "%d passed, %d failed\n", passed, failed; exit !passed }'
