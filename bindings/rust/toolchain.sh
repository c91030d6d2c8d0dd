# shellcheck shell=bash
# Sourced by tasks.sh: finds a Rust that is new enough, or installs Debian's.

minimum=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' bindings/rust/Cargo.toml)

has_rust() {
    local version
    version=$(rustc --version 2>/dev/null | cut -d ' ' -f 2) && cargo --version &>/dev/null &&
        printf '%s\n' "$minimum" "$version" | sort --version-sort --check=quiet
}

is_debian_12() { grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release; }

need_rust() {
    has_rust && return
    # Debian's goes before an older one of rustup's.
    PATH="/usr/bin:$PATH"
    has_rust && return
    if ! is_debian_12; then
        tools/setup.sh rustc cargo || true
    elif [ ! -e /usr/bin/rustc ]; then
        # These replace the package rustc, so they are installed only where it is not.
        tools/setup.sh rustc-web cargo-web || true
    fi
    hash -r
    has_rust && return
    echo "The Rust binding needs Rust $minimum or later: run 'rustup update stable', or on Debian 12" >&2
    echo "'apt-get install rustc-web cargo-web'. SIXPHASE_BINDINGS='python go' leaves Rust out." >&2
    exit 1
}

# usage: need_tool CARGO_COMMAND RUSTUP_COMPONENT DEBIAN_12_PACKAGE DEBIAN_PACKAGE
need_tool() {
    cargo "$1" --version &>/dev/null && return
    if [ "$(rustc --print sysroot)" != /usr ]; then
        echo "cargo $1 is missing: run 'rustup component add $2'" >&2
        exit 1
    fi
    if is_debian_12; then tools/setup.sh "$3"; else tools/setup.sh "$4"; fi
}

need_rustfmt() { need_tool fmt rustfmt rustfmt-web rustfmt; }

need_clippy() { need_tool clippy clippy rust-web-clippy rust-clippy; }

need_libclang() {
    if is_debian_12; then
        tools/setup.sh libclang1-14 libclang-common-14-dev
    else
        tools/setup.sh libclang-dev
    fi
}
