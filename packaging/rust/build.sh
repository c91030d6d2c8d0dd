#!/usr/bin/env bash
# usage: build.sh DIST
# Packages both crates. sixphase-sys gets the core's sources, for where the library is not installed.
set -euo pipefail
# shellcheck source=packaging/common.sh
source packaging/common.sh
# shellcheck source=bindings/rust/toolchain.sh
source bindings/rust/toolchain.sh
need_rust
# Outside the repository, since cargo leaves out what git ignores.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
workspace=$work/bindings/rust

copy_sources "$work" bindings/rust docs/rust.md
copy_core "$workspace/sixphase-sys/core"
rm -r "$workspace"/sixphase-sys/core/libcore/{ctl,examples}
for crate in sixphase-sys sixphase; do
    cp LICENSE "$workspace/$crate"
    # The tests build programs from these files, so cargo need not. The patch stands in for a registry.
    cargo package --quiet --no-verify --manifest-path "$workspace/$crate/Cargo.toml" --target-dir "$work/target" \
        --config "patch.crates-io.sixphase-sys.path='$workspace/sixphase-sys'"
done
rm -f "$1"/sixphase-*.crate
cp "$work"/target/package/*.crate "$1"
