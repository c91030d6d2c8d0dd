#!/usr/bin/env bash
# usage: source.sh FILE.tar.gz
# Archives the checkout and llhttp's sources as the folder sixphase-VERSION, for distributions.
set -euo pipefail
archive=$(realpath "$1")
cd "$(dirname "$0")/.."
# shellcheck source=packaging/common.sh
source packaging/common.sh
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
name=sixphase-$(tools/version.sh)

copy_sources "$work/$name" .
packaging/llhttp.sh "$work/$name/vendor/llhttp"
tar --create --sort name --owner 0 --group 0 --numeric-owner --mtime "@$(git log -1 --format=%ct)" \
    --directory "$work" "$name" | gzip --no-name >"$archive"
