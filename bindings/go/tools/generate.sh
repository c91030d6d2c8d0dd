#!/usr/bin/env bash
# usage: generate.sh [--check]
# Writes the raw Go layer from the public headers. With --check it fails if the committed one
# differs, or if the binding lacks a function that the library exports.
set -euo pipefail
export LC_ALL=C
cd "$(dirname "$0")/../../.."
module=bindings/go
folder=$module/internal/generated
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/out"

cat libcore/include/sixphase/*.h | tr -s ' \n' ' ' | grep -oE '(void|char) \*\w+, size_t \w+' |
    sed -E 's/^.*\*(.*), size_t (.*)/POINTER_AND_SIZE(\1, \2)/' | sort -u >"$work/names.i"
# Warning 201 is about the C library's headers, which are left unread on purpose.
swig -go -intgosize 64 -package raw -includeall -ignoremissing -Werror -w201 -Ilibcore/include \
    -Ibindings -I"$work" -outdir "$work/out" -o "$work/out/raw.c" bindings/sixphase.i

{
    printf '#include <sixphase.h>\n#include <stdio.h>\nint main(void) {\n'
    cc -E -P -Ilibcore/include libcore/include/sixphase.h | grep -oE '\bSIX_\w+' | sort -u |
        sed -E 's/SIX_(.*)/printf("\\t\1 = %lld\\n", (long long)&);/'
    printf '}\n'
} | cc -Ilibcore/include -x c - -o "$work/constants"
printf '// Code generated from the headers. DO NOT EDIT.\n\npackage raw\n\nconst (\n%s\n)\n' \
    "$("$work/constants")" >"$work/out/constants.go"

# These two fail before the package above them is compiled, so the build gives one error.
IFS=. read -r major minor _ < <(tools/version.sh)
cat >"$work/out/check_library.go" <<EOF
// Code generated from the project's version. DO NOT EDIT.

package raw

/*
#if defined SIX_VERSION_MAJOR && SIX_VERSION_MAJOR * 1000 + SIX_VERSION_MINOR < $major * 1000 + $minor
#error sixphase needs libsixphase $major.$minor or later. In a clone of sixphase: cmake -B build/c && cmake --build build/c && sudo cmake --install build/c
#endif
*/
import "C"
EOF
cat >"$work/out/check_cgo.go" <<'EOF'
// Code generated with the raw layer. DO NOT EDIT.

//go:build !cgo

package raw

var _ int = "sixphase needs cgo: apt-get install gcc; go env -w CGO_ENABLED=1"
EOF

if [ "${1:-}" != --check ]; then
    for file in "$work"/out/*; do
        cmp -s "$file" "$folder/${file##*/}" || cp "$file" "$folder"
    done
    exit
fi

if ! diff -rq "$work/out" "$folder" >/dev/null; then
    echo "$folder is stale: run ./dev generate" >&2
    exit 1
fi

# Prints the exported functions that are not among the names on its input, in either spelling.
lacking() {
    awk 'function plain(name) { sub(/^(six_|raw\.)/, "", name); gsub(/_/, "", name); return tolower(name) }
        NR == FNR { present[plain($1)]; next }
        !(plain($1) in present)' - <(nm -D --defined-only build/libcore/libsixphase.so | grep -o 'six_\w*')
}

missing=$(sed -n 's/^func \(\w*\).*/\1/p' "$folder/raw.go" | lacking)
if [ -n "$missing" ]; then
    echo "$folder lacks: $missing" >&2
    exit 1
fi
missing=$({
    grep -ohE --exclude='*_test.go' '\braw\.\w+' "$module"/*.go
    grep -ohE '\bsix_\w+' "$module"/*.c
    grep -oE '^six_\w+' "$module/tools/unused.txt"
} | lacking)
if [ -n "$missing" ]; then
    echo "Use these in $module, or say why not in $module/tools/unused.txt: $missing" >&2
    exit 1
fi
