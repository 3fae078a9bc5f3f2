#!/usr/bin/env bash
# Prints the path of a folder with Debian's kernel and its KVM modules, which it downloads once and
# never installs. Exits with 77 if it cannot get them.
set -euo pipefail

cache=${XDG_CACHE_HOME:-$HOME/.cache}/pvlab
folder=$cache/stock-kernel

skip() {
  echo "skipped: $*" >&2
  exit 77
}

if [[ ! -d $folder ]]; then
  for tool in apt-get apt-cache dpkg-deb xz; do
    command -v "$tool" >/dev/null || skip "$tool is needed to fetch Debian's kernel"
  done
  package=$(LC_ALL=C apt-cache depends linux-image-amd64 2>/dev/null |
    awk '$1 == "Depends:" && $2 ~ /^linux-image-/ && !found++ { print $2 }') || true
  [[ -n $package ]] || skip "apt does not know linux-image-amd64; on Debian, run apt-get update"

  mkdir -p "$cache"
  work=$(mktemp -d "$cache/fetch.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  cd "$work"
  timeout 300 apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package" >&2 ||
    skip "apt-get cannot download $package; try apt-get update"

  mkdir unpacked kernel
  dpkg-deb --fsys-tarfile ./*.deb | tar -x -C unpacked --wildcards \
    '*/vmlinuz-*' '*/kernel/virt/*' '*/kernel/arch/x86/kvm/*' '*/kernel/drivers/crypto/ccp/*'
  find unpacked -name '*.ko.xz' -exec xz -d {} +
  find unpacked -name '*.ko.zst' -exec zstd -qd {} +
  find unpacked -name '*.ko' -exec mv -t kernel {} +
  find unpacked -type f -name 'vmlinuz-*' -exec mv {} kernel/vmlinuz ';'
  # Whole or not at all, and another run may have got there first.
  mv -T kernel "$folder" 2>/dev/null || [[ -d $folder ]]
fi
echo "$folder"
