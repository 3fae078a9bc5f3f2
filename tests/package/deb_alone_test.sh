#!/usr/bin/env bash
# The unpacked .deb works with the checkout and the build folder gone.
# shellcheck source-path=SCRIPTDIR source=common.sh
source "$(dirname "$0")/common.sh"

need unshare mount

# Runs a command in a mount namespace where both folders are empty.
alone() {
  # shellcheck disable=SC2016 # The inner shell expands them.
  "${namespace[@]}" sh -ec 'for folder in "$1" "$2"; do
      if [ -d "$folder" ]; then mount -t tmpfs hidden "$folder"; fi
    done
    shift 2
    exec "$@"' sh "$BUILD_FOLDER" "$SOURCE_FOLDER" "$@"
}

namespace=(unshare --map-root-user --mount)
((EUID != 0)) || "${namespace[@]}" true 2>/dev/null || namespace=(unshare --mount)
reason=$(alone true 2>&1) || skip "cannot hide the checkout in a mount namespace: $reason"
alone test -d "$work" || skip "hiding the checkout would hide $work; set TMPDIR to another folder"
alone test ! -e "$SOURCE_FOLDER/locks" || fail "the checkout is still there"
alone test ! -e "$BUILD_FOLDER/pvlab" || fail "the build folder is still there"

pack_and_unpack
pvlab=$work/root/usr/bin/pvlab
share=$work/root/usr/share
brief=(--duration 5ms --repeat 1)

prints '^qspinlock ' alone "$pvlab" compare "${brief[@]}"
prints '^mcs ' alone "$pvlab" compare --machine "$share/pvlab/machines/skylake.toml" \
  --lock tas,mcs --vcpus 4 "${brief[@]}"
prints '"simulated": *[0-9]' alone "$pvlab" reproduce --quick --engine sim --repeat 1 --format json

# On KVM, where there is one, the lock is compiled into a guest. The simulator loads it instead, and
# needs symbols that stripping the program must have kept.
alone "$pvlab" new-lock mine
prints '"status": *"ok"' alone "$pvlab" run --lock ./mine.hpp --format json --duration 100ms
prints '"status": *"ok"' alone "$pvlab" run --lock "$share/doc/pvlab/examples/clh.hpp" \
  --engine sim --format json "${brief[@]}"
