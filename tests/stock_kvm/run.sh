#!/usr/bin/env bash
# Runs test programs on Debian's stock kvm_amd, inside an AMD machine that QEMU emulates.
#
#   run.sh [--file PATH]... [--library PATH]... [--run COMMAND]...
#
# --library is for one that a program loads while it runs, which ldd cannot see.
# Each command must exit with 0, and report at least one pass as GoogleTest or TAP does.
# Exits with 77 if this host cannot do it.
set -euo pipefail

here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
time_limit=400

skip() {
  echo "skipped: $*"
  exit 77
}

fail() {
  echo "failed: $*"
  exit 1
}

files=()
loaded_libraries=()
commands=()
while (($# > 0)); do
  case $1 in
    --file) files+=("${2:?--file needs a path}") ;;
    --library) loaded_libraries+=("${2:?--library needs a path}") ;;
    --run) commands+=("${2:?--run needs a command}") ;;
    *) fail "unknown option $1" ;;
  esac
  shift 2
done

[[ $(uname -m) == x86_64 ]] || skip "this host is $(uname -m), and builds no x86-64 programs"
for tool in qemu-system-x86_64 busybox cpio; do
  command -v "$tool" >/dev/null ||
    skip "$tool is missing; install qemu-system-x86, busybox-static and cpio"
done
((${#commands[@]} > 0)) || fail "no command to run"
kernel=$("$here/fetch_kernel.sh")

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# add FILE FOLDER: with the shared libraries that it needs, at the paths that they have here.
add() {
  local library
  cp "$1" "$work/root/$2/"
  for library in $(ldd "$1" 2>/dev/null | grep -o '/[^ ]*'); do
    add_library "$library"
  done
}

add_library() {
  install -D "$1" "$work/root$1"
  dirname "$1" >>"$work/library-folders"
}

make_initramfs() {
  local file
  mkdir -p "$work"/root/{bin,dev,modules,proc,programs,sys,tmp}
  : >"$work/library-folders"
  add "$(command -v busybox)" bin
  for file in "${files[@]}"; do
    add "$file" programs
  done
  for file in "${loaded_libraries[@]}"; do
    add_library "$file"
  done
  cp "$kernel"/{irqbypass,kvm,ccp,kvm-amd}.ko "$work/root/modules/"
  install "$here/init.sh" "$work/root/init"
  printf '%s\n' "${commands[@]}" >"$work/root/commands"
  (cd "$work/root" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initrd"
}

# With thread=multi, nested guests were seen to hang. Linux passes a setting that it does not know,
# such as the last, to init's environment.
boot() {
  local libraries
  libraries=$(sort -u "$work/library-folders" | paste -sd:)
  timeout --foreground "$time_limit" qemu-system-x86_64 -accel tcg,thread=single \
    -cpu qemu64,+svm,+npt -smp 2 -m 1024 -nic none -display none -monitor none -serial stdio \
    -no-reboot -kernel "$kernel/vmlinuz" -initrd "$work/initrd" \
    -append "console=ttyS0 quiet panic=-1 tsc=reliable LD_LIBRARY_PATH=$libraries" </dev/null
}

# A GoogleTest program skips only for want of KVM, which is what this machine is for.
count_clean_commands() {
  awk '/^\[       OK \]/ || /^ok / && !/# SKIP/ { passed++ }
       /^\[  (FAILED|SKIPPED) +\]|^not ok /     { spoilt++ }
       /^stock_kvm: status /                    { clean += $3 == 0 && passed && !spoilt
                                                  passed = spoilt = 0 }
       END                                      { print clean + 0 }' "$work/log"
}

make_initramfs
boot | tee "$work/log" || fail "QEMU failed, or did not finish in $time_limit s"
clean=$(count_clean_commands)
((clean == ${#commands[@]})) ||
  fail "$clean of ${#commands[@]} commands passed their tests"
echo "passed on stock kvm_amd"
