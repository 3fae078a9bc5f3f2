#!/usr/bin/env bash
# An outside project gets pvlab through find_package, from a prefix that has been moved.
# shellcheck source-path=SCRIPTDIR source=common.sh
source "$(dirname "$0")/common.sh"

install_into "$work/first"
mv first "moved prefix"
prefix="$work/moved prefix"

while read -r file; do
  [[ -f $prefix/$file ]] || fail "the first release installed $file"
done <"$SOURCE_FOLDER/tests/released/files/installed.txt"

build_outside "-DCMAKE_PREFIX_PATH=$prefix"
grep -qF "pvlab_DIR:PATH=$prefix/" out/CMakeCache.txt || fail "another pvlab was found"
[[ $(<out/program.txt) == "$prefix/bin/pvlab" ]] || fail "pvlab::pvlab is $(<out/program.txt)"

# Without CMake, a lock's header finds "locks/lock.hpp" through pkg-config.
ln -s "$prefix" linked
read -ra flags <<<"$(PKG_CONFIG_PATH=linked/share/pkgconfig pkg-config --cflags pvlab)"
"$CXX" -std=c++20 "${flags[@]}" -fsyntax-only -include linked/share/doc/pvlab/examples/clh.hpp \
  -x c++ /dev/null

# No installed header includes one that was left out.
find linked/include/pvlab/ -type f -exec "$CXX" -std=c++20 "${flags[@]}" -MM -x c++ {} + >/dev/null

run_outside_guests "$prefix/bin/pvlab"
