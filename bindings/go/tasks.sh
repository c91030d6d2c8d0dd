#!/usr/bin/env bash
# usage: tasks.sh build|test|sanitize|generate|lint|format [FILE...]
# Go's part of ./dev, which calls it from the top folder with the library installed in .venv.
set -euo pipefail
root=$PWD
module=bindings/go
command=$1
shift

if [ "$command" = generate ]; then exec $module/tools/generate.sh; fi

PATH="$($module/tools/toolchain.sh):$PATH"
# Programs find the library where it was installed, without LD_LIBRARY_PATH.
CGO_LDFLAGS="-O2 -g -Wl,-rpath,$(pkg-config --variable=libdir sixphase)"
export CGO_LDFLAGS CGO_ENABLED=1 GOFLAGS="${GOFLAGS:-$(go env GOFLAGS)} -buildvcs=false"

# Lists the Go files among the arguments, or with none all of them, but for generated ones.
sources() {
    if [ $# = 0 ]; then git ls-files --cached --others --exclude-standard; else printf '%s\n' "$@"; fi |
        while read -r file; do
            if [[ -f $file && $file == *.go && $file != */generated/* ]]; then echo "$file"; fi
        done
}

run_tests() {
    go test -C $module -count=1 "$@" . ./internal/thread
    go test -C $module/compat -count=1 "$@" .
}

case $command in
build)
    go build -C $module -o "$root/build/examples/hello-go" ./examples/hello
    go build -C $module -o "$root/build/examples/cluster-go" ./examples/cluster
    for program in driver server worker; do
        go build -C $module -o "$root/build/conformance/$program-go" "./internal/programs/$program"
    done
    ;;
test) run_tests ;;
sanitize) GOEXPERIMENT=cgocheck2 run_tests -race ;;
format) sources "$@" | xargs --no-run-if-empty gofmt -w ;;
lint)
    files=$(sources "$@")
    [ -n "$files" ] || exit 0
    unformatted=$(xargs gofmt -l <<<"$files")
    if [ -n "$unformatted" ]; then
        echo "Run ./dev format on: $unformatted" >&2
        exit 1
    fi
    go vet -C $module . ./examples/... ./internal/programs/... ./internal/thread
    go vet -C $module/compat ./...
    if [ $# = 0 ]; then $module/tools/generate.sh --check; fi
    ;;
*)
    echo "tasks.sh has no command $command" >&2
    exit 2
    ;;
esac
