#!/usr/bin/env bash
# The .deb's contents and dependencies.
# shellcheck source-path=SCRIPTDIR source=common.sh
source "$(dirname "$0")/common.sh"

umask 077
touch started
pack_and_unpack
[[ ! $BUILD_FOLDER/install_manifest.txt -nt started ]] || fail "install_manifest.txt was rewritten"

for path in bin/pvlab include/pvlab/locks/lock.hpp share/man/man1/pvlab.1.gz \
  share/bash-completion/completions/pvlab share/cmake/pvlab/pvlabConfig.cmake \
  share/doc/pvlab/README.md; do
  [[ -s root/usr/$path ]] || fail "the package lacks $path"
done
for folder in machines matrices studies; do
  diff -r "$SOURCE_FOLDER/lab/data/$folder" "root/usr/share/pvlab/$folder"
done
for folder in docs examples; do
  diff -r "$SOURCE_FOLDER/$folder" "root/usr/share/doc/pvlab/$folder"
done
for library in boost cli11 fmt libmd libstdc++ nlohmann-json tomlplusplus; do
  grep -qi copyright "root/usr/share/doc/pvlab/notices/$library.copyright" ||
    fail "the package lacks the licence notice of $library"
done
cmp root/usr/share/doc/pvlab/notices/fmt.copyright /usr/share/doc/libfmt-dev/copyright
[[ $(ls root/usr/include) == pvlab ]] || fail "headers lie outside include/pvlab"
if dpkg-deb --contents pvlab.deb | grep -Ev '^(drwxr-xr-x|-rwxr-xr-x|-rw-r--r--) root/root '; then
  fail "those files have the wrong owner or mode"
fi
if grep -rIlF -e "$SOURCE_FOLDER/" -e "$BUILD_FOLDER/" root/usr/share/{cmake,pkgconfig}; then
  fail "those files name the place where they were built"
fi

depends=$(dpkg-deb --field pvlab.deb Depends)
echo "Depends: $depends"
depends_on() { [[ " ${depends//,/} " == *" $1 "* ]] || fail "no dependency on $1"; }
depends_on g++
depends_on libc6
# The program holds the full path of each library that it loads with dlopen.
loaded=$(grep -aEo '/[[:alnum:]/_.+-]+/lib[[:alnum:]_+-]+\.so' root/usr/bin/pvlab | sort -u)
[[ $loaded == *libcapstone* ]] || fail "the libraries that pvlab loads were not found: $loaded"
for library in $loaded; do
  depends_on "$(dpkg-query --search "$(realpath "$library")" | cut -d : -f 1)"
done
