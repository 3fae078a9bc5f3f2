#!/usr/bin/env bash
# run.sh BUILD-FOLDER [CTEST-ARG...] runs the tests. Those that skip for want of /dev/kvm get a
# second go on stock KVM, inside QEMU. It ends with the reason for each skip, and one summary.
set -euo pipefail

here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
build=$(realpath "$1")
shift
ctest=(ctest --test-dir "$build" --output-on-failure --no-tests=error)
results=$build/test-results
status=0

# Prints "NAME<tab>STATE<tab>REASON" for each test in a JUnit file of ctest's.
states() {
  awk -F'"' '/<testcase /  { name = $2; state = $(NF - 1); reason = previous = "" }
             !reason && (previous ~ /: Skipped$/ || /(skipped|pvlab): /) { reason = $0 }
             /<\/testcase>/ { sub(/^\t*<system-out>/, "", reason); print name "\t" state "\t" reason }
                           { previous = $0 }' "$1" |
    sed "s/&lt;/</g; s/&gt;/>/g; s/&quot;/\"/g; s/&amp;/\\&/g"
}

rm -rf "$results"
mkdir "$results"
"${ctest[@]}" --parallel "${CTEST_PARALLEL_LEVEL:-$(nproc)}" --output-junit "$results/here.xml" \
  "$@" || status=$?
[[ -f $results/here.xml ]] || exit "$status"
states "$results/here.xml" >"$results/all"

awk -F'\t' '$2 == "notrun" && $3 ~ /\/dev\/kvm/ { print $1 }' "$results/all" >"$results/need-kvm"
if [[ -s $results/need-kvm ]]; then
  echo "Running $(wc -l <"$results/need-kvm") tests that need KVM on stock KVM, inside QEMU"
  numbers=$(ctest --test-dir "$build" -N | sed -n 's/^ *Test *#\([0-9]*\): /\1\t/p' |
    awk -F'\t' 'NR == FNR { wanted[$0]; next } $2 in wanted { print $1 }' "$results/need-kvm" - |
    paste -sd,)
  "$here/stock_kvm/run.sh" "${ctest[@]}" -I "0,0,0,$numbers" --output-junit "$results/stock.xml" ||
    { failure=$? && ((failure == 77)); } || status=$failure
  [[ ! -f $results/stock.xml ]] || states "$results/stock.xml" >>"$results/all"
fi

awk -F'\t' '!($1 in state) { names[++total] = $1 }
  { state[$1] = $2; reason[$1] = $3 }
  END {
    for (i = 1; i <= total; i++) {
      name = names[i]
      count[state[name]]++
      if (state[name] == "notrun") print "Skipped " name ": " reason[name]
    }
    printf "%d tests passed, %d failed, %d skipped\n", count["run"], count["fail"], count["notrun"]
  }' "$results/all"
exit "$status"
