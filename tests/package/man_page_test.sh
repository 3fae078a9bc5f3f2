#!/usr/bin/env bash
# The installed man page is valid roff, and has every command with each of its options.
# shellcheck source-path=SCRIPTDIR source=common.sh
source "$(dirname "$0")/common.sh"

need groff

install_into "$work/prefix"
gzip -dc prefix/share/man/man1/pvlab.1.gz | groff -k -man -ww -Tascii -P-cbou >page 2>warnings
[[ ! -s warnings ]] || fail "$(<warnings)"

prints "$("$BUILD_FOLDER/pvlab" --version)" cat page
prints '^ +--vcpus N$' cat page
prints '^ +pvlab run --lock ticket --vcpus 4 --pcpus 2$' cat page
for command in $(commands); do
  awk -v heading="   pvlab $command" '/^(   )?[^ ]/ { on = $0 == heading } on' page >section
  [[ -s section ]] || fail "no section on $command"
  for option in $(options_of "$command"); do
    prints "^ +$option( |$)" cat section
  done
done
