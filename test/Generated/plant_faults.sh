#!/usr/bin/env bash
# Shows that the recorded programs catch faults. Applies each patch that is
# named, or else each in faults/, builds, compares, and takes it out again.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$here/../..
(($#)) || set -- "$here"/faults/*.patch

planted=
take_out() {
  [[ -z $planted ]] || git -C "$root" apply --reverse <"$planted"
  planted=
}
trap 'take_out; "$root/utils/build.sh" spool-run >&2' EXIT

missed=0
for patch in "$@"; do
  git -C "$root" apply <"$patch"
  planted=$patch
  "$root/utils/build.sh" spool-run >&2
  report=$(/usr/bin/python3 "$here/compare.py" --spool-run "$root/build/bin/spool-run" --stop \
    "$here/programs.tar.xz") || true
  take_out
  if fault=$(grep -m 1 '^FAIL' <<<"$report"); then
    echo "caught $(basename "$patch" .patch): ${fault#FAIL }"
  else
    echo "MISSED $(basename "$patch" .patch)"
    missed=1
  fi
done
exit $missed
