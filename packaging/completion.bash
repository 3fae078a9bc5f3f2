# Bash completion for pvlab. Commands, options and names come from the program's own --help and
# `list`, so they are those of whichever pvlab is being typed.
# shellcheck shell=bash

_pvlab_commands() {
  "$program" --help | awk '/^$/ { on = 0 } on { print $1 } /^Commands:/ { on = 1 }'
}

# A line for each of the command's options: its name, and its placeholder if it takes a value.
_pvlab_options() {
  "$program" "$command" --help |
    awk '/^$/ { on = 0 } /^[A-Z].*ptions:$/ { on = 1 }
      on && match($0, /^  --[^ ]+( [^ ]+)?/) { print substr($0, 3, RLENGTH - 2) }'
}

# _pvlab_specs SECTION: continues the last NAME:KEY=VALUE in $value, from that section of `list`.
_pvlab_specs() {
  local spec=${value##*,}
  if [[ $spec != *:* ]]; then
    "$program" list | awk -v section="$1" -v typed="${value%"$spec"}" '
      /^[^ ]/ { on = $1 == section } on && /^  [a-z0-9]/ { print typed $1 }'
  else
    # All machines have the same keys, which are listed once.
    "$program" list | awk -v section="$1" -v name="${spec%%:*}" -v typed="${value%:*}" '
      /^[^ ]/ { on = $1 == section }
      /^  [^ ]/ { owner = $1 }
      on && /^    :/ && (owner == name || section == "Machines") {
        print typed substr($1, 1, index($1, "="))
      }'
  fi
}

_pvlab_values() {
  case $option in
    --lock | --*-lock | --reference | --cells) _pvlab_specs Locks ;;
    --workload | --*-workload) _pvlab_specs Workloads ;;
    --machine) _pvlab_specs Machines ;;
    *) [[ $placeholder == *'|'* && $placeholder != *[[:upper:]]* ]] && echo "${placeholder//|/$'\n'}" ;;
  esac
}

# The names in a help text's "is a file, or one of: a, b."
_pvlab_operands() {
  "$program" "$command" --help | sed -n 's/.*, or one of: \(.*\)\.$/\1/p' | tr -s ', ' '\n'
}

_pvlab() {
  local program=${1/#\~\//$HOME/} line=${COMP_LINE:0:COMP_POINT} words
  # COMP_WORDS is also split at the : and = that a SPEC is made of.
  IFS=$' \t' read -ra words <<<"$line"
  [[ $line == *[[:blank:]] ]] && words+=("")
  local command=${words[1]} word=${words[-1]} option=${words[-2]} value=${words[-1]}
  if [[ $word == --*=* ]]; then
    option=${word%%=*} value=${word#*=}
  fi
  local placeholder candidates="" takes_file=false
  placeholder=$(_pvlab_options 2>/dev/null | awk -v name="$option" '$1 == name { print $2 }')

  if ((${#words[@]} == 2)) || [[ $command == help ]]; then
    candidates=$(_pvlab_commands)
    [[ $word == -* ]] && candidates=$'--help\n--version'
  elif [[ $line == *' -- '* ]]; then
    takes_file=true
  elif [[ -n $placeholder ]]; then
    candidates=$(_pvlab_values)
    [[ $placeholder == *FILE* || $placeholder == *PATH* || $option == *lock ]] && takes_file=true
  elif [[ $word == -* ]]; then
    candidates=$(_pvlab_options | cut -d ' ' -f 1 && echo --help)
  else
    candidates=$(_pvlab_operands)
    takes_file=true
  fi 2>/dev/null

  # Readline replaces only what follows the last word break.
  local candidate breaks=${COMP_WORDBREAKS//[^:=]/} kept=""
  [[ -n $breaks && $word == *["$breaks"]* ]] && kept=${word%"${word##*["$breaks"]}"}
  COMPREPLY=()
  while IFS= read -r candidate; do
    [[ -n $candidate && $candidate == "$value"* ]] || continue
    candidate=${word%"$value"}$candidate
    COMPREPLY+=("${candidate#"$kept"}")
  done <<<"$candidates"
  [[ ${COMPREPLY[0]-} == *= ]] && compopt -o nospace
  $takes_file && compopt -o default
  return 0
}

complete -F _pvlab pvlab
