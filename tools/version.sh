#!/usr/bin/env bash
# Prints the project's version. CMakeLists.txt holds it, and every package takes it from there.
set -euo pipefail
sed -n 's/^project(sixphase VERSION \([0-9.]*\) .*/\1/p' "$(dirname "$0")/../CMakeLists.txt"
