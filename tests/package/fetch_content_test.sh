#!/usr/bin/env bash
# An outside project gets pvlab through FetchContent, from a local git URL.
# shellcheck source-path=SCRIPTDIR source=common.sh
source "$(dirname "$0")/common.sh"

need git

mkdir repository nothing
tar -C "$SOURCE_FOLDER" --exclude=./.git --exclude='./build*' --exclude=./.cache \
  --exclude-tag-all=CMakeCache.txt -c . | tar -C repository -x --no-same-owner
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
git -C repository init --quiet --initial-branch main
git -C repository add --all
git -C repository -c user.name=test -c user.email= commit --quiet --message "The source tree"

# No library or package can be found, as on a machine that has only a compiler.
build_outside "-DREPOSITORY=file://$work/repository" "-DCMAKE_FIND_ROOT_PATH=$work/nothing" \
  -DCMAKE_FIND_ROOT_PATH_MODE_{PACKAGE,LIBRARY,INCLUDE}=ONLY \
  -DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON
[[ -z $(find out/_deps/pvlab-build -name '*.o') ]] || fail "a part of pvlab itself was compiled"
[[ ! -e out/CPackConfig.cmake ]] || fail "pvlab set up packaging for the outside project"
"$CMAKE" --install out --prefix "$work/prefix"
[[ ! -e prefix ]] || fail "the outside project installs pvlab's files"

if [[ -e out/hello.elf ]]; then
  "$CMAKE" -S outside/c_only -B c_only "-DREPOSITORY=file://$work/repository"
  "$CMAKE" --build c_only
fi
run_outside_guests "$BUILD_FOLDER/pvlab"
