#!/usr/bin/env bash
# man_page.sh PROGRAM: writes pvlab(1). The commands and their options come from PROGRAM's --help.
set -euo pipefail

program=$1
here=$(dirname "${BASH_SOURCE[0]}")
version=$("$program" --version)
commands=$("$program" --help | awk '/^$/ { on = 0 } on { print $1 } /^Commands:/ { on = 1 }')

printf '.TH PVLAB 1 "" "%s" "User Commands"\n' "$version"
sed '/^@COMMANDS@$/,$d' "$here/pvlab.1.in"
for command in $commands; do
  echo ".SS \"pvlab ${command//-/\\-}\""
  "$program" "$command" --help | awk -f "$here/help_to_roff.awk"
done
sed '1,/^@COMMANDS@$/d' "$here/pvlab.1.in"
