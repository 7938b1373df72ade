#!/usr/bin/env bash
# Unpacks the source of Debian's protobuf as the given folder. It asks the
# archives that apt is set up for, needs no root, and leaves apt as it is.
set -euo pipefail
shopt -s nullglob
folder=$(realpath -m "$1")
version=$(dpkg-query -W -f '${source:Upstream-Version}' libprotobuf-dev)

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir -p sources lists/partial
for file in /etc/apt/*.list /etc/apt/sources.list.d/*.{list,sources}; do
  sed -E 's/^deb\s/deb-src /; s/^Types:.*/Types: deb-src/' "$file" >"sources/${file##*/}"
done
apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$scratch/sources"
  -o Dir::State::Lists="$scratch/lists" -o Dir::Cache="$scratch")
# Archives other than Debian's may fail, or have no sources.
"${apt[@]}" update || true
"${apt[@]}" source protobuf
mv -T "protobuf-$version" "$folder"
