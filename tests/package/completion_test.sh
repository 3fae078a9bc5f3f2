#!/usr/bin/env bash
# Bash completion offers what the program accepts.
# shellcheck source-path=SCRIPTDIR source=common.sh
source "$(dirname "$0")/common.sh"

# shellcheck source=/dev/null
source "$SOURCE_FOLDER/packaging/completion.bash"
COMP_WORDBREAKS=$' \t\n"\'><=;|&(:'

# The builtin works only under readline.
compopt() { echo "<$2>"; }

offers() (
  set +e
  COMP_LINE="pvlab $1"
  COMP_POINT=${#COMP_LINE}
  _pvlab "$BUILD_FOLDER/pvlab"
  echo "${COMPREPLY[@]}"
)

# expect TYPED OFFERS...
expect() {
  local actual wanted
  actual=$(offers "$1" | xargs)
  wanted=$(xargs <<<"${*:2}")
  [[ $actual == "$wanted" ]] || fail "'pvlab $1' offers '$actual', not '$wanted'"
}

expect "" "$(commands)"
for command in $(commands); do
  expect "$command --" "$(options_of "$command")" --help
  # A placeholder that runs into its description would be offered as one word.
  if "$BUILD_FOLDER/pvlab" "$command" --help | grep -E '^  --[^ ]+ [^ ]*[a-z][A-Z]'; then
    fail "that line of '$command --help' lacks a space"
  fi
done

expect "comp" compare
expect "help comp" compare
expect "--v" --version
expect "run --engine " auto kvm sim native
expect "run --engine=s" sim
expect "run --vcpus "
expect "run --pin --sched" --scheduler
expect "run --lock tick" "<default>" ticket
expect "compare --lock mcs,tick" "<default>" mcs,ticket
expect "run --lock cna:thr" "<nospace> <default>" threshold=
expect "run --lock tas:thr" "<default>"
expect "compare --lock=cna:scan=one,tick" "<default>" one,ticket
expect "run --lock ./" "<default>"
expect "run --workload ipi:pat" "<nospace>" pattern=
expect "run --machine sky" "<default>" skylake
expect "run --machine skylake:sock" "<nospace> <default>" sockets=
expect "run --output " "<default>"
expect "run guest.elf -- --l" "<default>"
expect "sweep --add-lock tick" "<default>" ticket
expect "sweep --only-engine " sim kvm native
expect "report --cells tick" ticket
expect "reproduce overc" "<default>" overcommit
expect "nonsense --e"
