#!/usr/bin/env bash
# core_tests.sh BUILD-FOLDER runs the tests that depend most on which KVM the host has.
set -euo pipefail
cd "$1"
echo "Linux $(uname -r)"

# GoogleTest also exits with 0 if it skipped every test, or found none.
passes() {
  "$@" | awk '{ print }
              /^\[       OK \]/ || /^ok / && !/# SKIP/ { passed = 1 }
              /^\[  SKIPPED \]/                        { skipped = 1 }
              END                                      { exit skipped || !passed }'
}

passes tests/kvm_tests
passes tests/host_abi_tests
passes tests/map_tests --gtest_filter='*.WorksWithALongWindow:PreemptAt.Catches*'
passes tests/workloads_tests --gtest_filter='Torture.OnKvm/steady:Torture.OnKvm/pv_qspinlock'
passes ./pvlab selftest --rounds 50
passes ./pvlab selftest --host
