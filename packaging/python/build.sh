#!/usr/bin/env bash
# usage: build.sh DIST
# Builds the sdist, and from it a wheel for $PYTHON or for each version in SIXPHASE_PYTHONS.
set -euo pipefail
# shellcheck source=packaging/common.sh
source packaging/common.sh
dist=$1
name=sixphase-$(tools/version.sh)
work=$PWD/build/package/python
tools=$PWD/build/package/python-tools

interpreters=("${PYTHON:-python3}")
if [ "${SIXPHASE_PYTHONS:-}" ]; then
    read -r -a versions <<<"$SIXPHASE_PYTHONS"
    found=$(packaging/python/interpreters.sh build/package/interpreters "${versions[@]}")
    mapfile -t interpreters <<<"$found"
fi

if ! cmp -s packaging/python/requirements.txt "$tools/requirements.txt"; then
    python3 -m venv "$tools"
    "$tools/bin/pip" install --quiet --no-compile --requirement packaging/python/requirements.txt
    cp packaging/python/requirements.txt "$tools"
fi

rm -rf "$work" "$dist"/sixphase-[0-9]*.tar.gz
copy_core "$work/sources"
copy_sources "$work/sources" pyproject.toml README.md CHANGELOG.md bindings/python ':!bindings/python/tests'
"$tools/bin/pyproject-build" --quiet --sdist --no-isolation --outdir "$dist" "$work/sources"
tar --extract --file "$dist/$name.tar.gz" --directory "$work"

for python in "${interpreters[@]}"; do
    # The interpreters share a build folder, so the core is compiled once.
    rm -rf "$work/built" "$work/build/CMakeCache.txt"
    SKBUILD_BUILD_DIR=$work/build "$tools/bin/pip" --python "$(command -v "$python")" wheel --quiet \
        --no-deps --config-settings cmake.define.SIXPHASE_PORTABLE=ON --wheel-dir "$work/built" "$work/$name"
    PATH="$tools/bin:$PATH" auditwheel repair --wheel-dir "$dist" "$work"/built/*.whl
done
