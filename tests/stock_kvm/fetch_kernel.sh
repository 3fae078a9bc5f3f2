#!/usr/bin/env bash
# Prints the path of a folder with Debian's kernel and its modules for KVM and for shared files,
# which it downloads once and never installs. Exits with 77 if it cannot get them.
set -euo pipefail

cache=${XDG_CACHE_HOME:-$HOME/.cache}/pvlab
folder=$cache/stock-kvm
# Roughly in the order of loading. Some kernels have some of them built in.
modules=(irqbypass kvm ccp kvm-amd virtio virtio_ring virtio_pci_modern_dev virtio_pci_legacy_dev
  virtio_pci netfs fscache 9pnet 9pnet_virtio 9p)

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

  mkdir -p unpacked kernel/modules
  dpkg-deb -x ./*.deb unpacked
  for index in "${!modules[@]}"; do
    for file in $(shopt -s globstar nullglob && echo unpacked/**/"${modules[index]}".ko*); do
      xz -dcf "$file" >"kernel/modules/$((100 + index))-${modules[index]}.ko"
    done
  done
  find unpacked -type f -name 'vmlinuz-*' -exec mv {} kernel/vmlinuz ';'
  # Whole or not at all, and another run may have got there first.
  mv -T kernel "$folder" 2>/dev/null || [[ -d $folder ]]
fi
echo "$folder"
