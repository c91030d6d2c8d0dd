#!/usr/bin/env bash
# usage: build.sh DIST
# Packs the Go module, for a program that is built where the repository cannot be reached.
set -euo pipefail
# shellcheck source=packaging/common.sh
source packaging/common.sh
name=go-sixphase-$(tools/version.sh)
work=build/package/go

rm -rf $work "$1"/go-sixphase-*.tar.gz
copy_sources $work bindings/go ':!bindings/go/compat' ':!bindings/go/tools' ':!bindings/go/tasks.sh'
mv $work/bindings/go "$work/$name"
cp LICENSE "$work/$name"
tar --create --gzip --sort=name --owner=0 --group=0 --mtime="$(git log -1 --format=%cI)" \
    --file "$1/$name.tar.gz" --directory $work "$name"
