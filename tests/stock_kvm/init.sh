#!/bin/busybox sh
# shellcheck shell=dash
# The emulated machine's first and only process: loads KVM, runs /commands and powers off.
/bin/busybox --install -s /bin
export PATH=/programs:/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev

for module in irqbypass kvm ccp kvm-amd; do
  insmod "/modules/$module.ko"
done

export PVLAB_TEST_SLOWDOWN=2 GTEST_COLOR=no
if [ -c /dev/kvm ]; then
  echo "stock_kvm: Linux $(uname -r) with kvm_amd"
  while read -r command; do
    sh -c "$command" </dev/null
    echo "stock_kvm: status $? from $command"
  done </commands
fi
poweroff -f
