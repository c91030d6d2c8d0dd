#!/usr/bin/env bash
# usage: version.sh [--write]
# Prints the project's version. CMakeLists.txt holds it, and every package takes it from there.
# Cargo cannot, so --write copies it into Cargo's files.
set -euo pipefail
cd "$(dirname "$0")/.."
version=$(sed -n 's/^project(sixphase VERSION \([0-9.]*\) .*/\1/p' CMakeLists.txt)

if [ "${1:-}" = --write ]; then
    sed -i -E "s/^(version = \"|sixphase-sys = \{ version = \"=)[^\"]*/\1$version/" bindings/rust/Cargo.toml
    sed -i -E "/^name = \"sixphase(-sys|-demos|-generate)?\"$/{n;s/\".*\"/\"$version\"/}" \
        bindings/rust/Cargo.lock tests/bench/programs/rust/Cargo.lock
else
    echo "$version"
fi
