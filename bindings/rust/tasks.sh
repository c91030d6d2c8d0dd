#!/usr/bin/env bash
# usage: tasks.sh build|programs|bench|test|sanitize|generate|lint|format [FILE...]
# Rust's part of ./dev, which calls it from the top folder with the library installed in .venv.
# "programs" builds what the suites under tests/ run, and "bench" the contenders.
set -euo pipefail
here=bindings/rust
declarations=$here/sixphase-sys/src/generated/bindings.rs
export CARGO_TARGET_DIR=$PWD/build/rust
export PKG_CONFIG_PATH=$PWD/.venv/lib/pkgconfig
command=$1
shift

# shellcheck source=bindings/rust/toolchain.sh
source $here/toolchain.sh

in_workspace() {
    local action=$1
    shift
    cargo "$action" --quiet --locked --manifest-path $here/Cargo.toml "$@"
}

# Says whether the arguments are the whole tree, or hold a Rust file.
concerns_rust() { [[ $# = 0 || "$* " == *".rs "* ]]; }

format() {
    need_rustfmt
    git ls-files -z --cached --others --exclude-standard '*Cargo.toml' |
        xargs -0 -I {} cargo fmt --all --manifest-path {} -- --config-path $here/rustfmt.toml "$@"
}

generate() {
    need_rustfmt >&2
    need_libclang >&2
    in_workspace run --package sixphase-generate -- libcore/include
}

# usage: test_under TOML_WORDS [TEST_OPTION...]
test_under() {
    in_workspace test --all-features --test api --config "target.'cfg(unix)'.runner = [$1]" -- "${@:2}"
}

check_coverage() {
    local name missing=()
    for name in $(nm -D --defined-only build/libcore/libsixphase.so | grep -o 'six_\w*'); do
        grep -q "pub fn $name(" $declarations || missing+=("$name (sixphase-sys)")
        grep -rhv '^ *//' $here/sixphase/src $here/unwrapped.txt | grep -w "$name" >/dev/null ||
            missing+=("$name (sixphase)")
    done
    if [ ${#missing[@]} != 0 ]; then
        echo "The Rust binding lacks: ${missing[*]}" >&2
        exit 1
    fi
}

case $command in
build)
    need_rust
    in_workspace build --release --package sixphase-demos
    install -D -t build/examples build/rust/release/{hello,cluster}-rust
    ;;
programs)
    need_rust
    in_workspace build --all-features --examples
    ;;
bench)
    need_rust
    cargo build --quiet --locked --release --manifest-path tests/bench/programs/rust/Cargo.toml
    rustc --version
    ;;
test)
    need_rust
    in_workspace test --all-features
    ;;
sanitize)
    need_rust
    tools/setup.sh valgrind
    in_workspace build --all-features --examples
    # Preloaded, it checks the children for leaks too.
    test_under "'env', 'LD_PRELOAD=$(gcc -print-file-name=libasan.so)'"
    # This sees each bad read and write too. It is slow, and lacks pidfds and openat2.
    test_under "'valgrind', '-q', '--error-exitcode=9', '--fair-sched=yes'" \
        lifetimes:: emitter:: tasks:: operations:: http:: --skip mount
    ;;
generate)
    need_rust
    text=$(generate)
    cmp -s - $declarations <<<"$text" || echo "$text" >$declarations
    ;;
format)
    concerns_rust "$@" || exit 0
    need_rust
    format
    ;;
lint)
    concerns_rust "$@" || exit 0
    need_rust
    need_clippy
    format --check
    in_workspace clippy --all-features --all-targets -- --deny warnings
    in_workspace clippy -- --deny warnings
    [ $# = 0 ] || exit 0
    text=$(generate)
    # Releases of rustfmt may break lines differently.
    if [ "$(tr -d ' ,\n' <<<"$text")" != "$(tr -d ' ,\n' <$declarations)" ]; then
        echo "$declarations is stale: run ./dev generate" >&2
        exit 1
    fi
    check_coverage
    ;;
*)
    echo "tasks.sh has no command $command" >&2
    exit 2
    ;;
esac
