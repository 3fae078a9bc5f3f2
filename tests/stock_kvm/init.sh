#!/bin/busybox sh
# shellcheck shell=dash
# The emulated machine's first process: loads KVM, runs the command among the host's files, and
# powers off. If it fails, the kernel panics and QEMU ends.
set -e
/bin/busybox --install -s /bin
mount -t devtmpfs devtmpfs /dev
# Twice over, because which module needs which differs between kernels.
for module in /modules/* /modules/*; do
  insmod "$module" 2>/dev/null || true
done
[ -c /dev/kvm ]

mount -t 9p -o trans=virtio,version=9p2000.L,cache=loose,msize=512000 host /host
mkdir /dev/shm /dev/pts
mount -t proc proc /host/proc
mount -t sysfs sysfs /host/sys
mount -t devtmpfs devtmpfs /host/dev
mount -t devpts devpts /host/dev/pts
mount -t tmpfs tmpfs /host/dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
ip link set lo up

# Through pipes, so that the command does not take the ports for terminals.
work=$(cat /work)
stty -F /dev/ttyS1 raw
stty -F /dev/ttyS2 raw
mkfifo /out /err
cat /out >/dev/ttyS1 &
cat /err >/dev/ttyS2 &
status=0
chroot /host /usr/bin/env -i /bin/bash "$work/command" </dev/null >/out 2>/err || status=$?
wait
echo "$status" >"/host$work/status"
sync
poweroff -f
