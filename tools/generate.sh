#!/usr/bin/env bash
# usage: generate.sh [--check]
# Writes the raw Python layer and the C reference from the public headers, or fails if the committed
# ones differ.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=bindings/python/sixphase/generated
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cat libcore/include/sixphase/*.h | tr -s ' \n' ' ' |
    grep -oE '\*\w+, size_t \w+|six_callback \w+, uintptr_t user' |
    sed -E 's/^\*(.*), size_t (.*)/POINTER_AND_SIZE(\1, \2)/; s/^six_callback (\w+).*/CALLBACK(\1)/' |
    sort -u >"$work/names.i"
# Warning 201 is about the C library's headers, which are left unread on purpose.
swig -python -nogil -noproxy -includeall -ignoremissing -Werror -w201 -Ilibcore/include -Ibindings -I"$work" \
    -outdir "$work" -o "$work/raw.c" bindings/sixphase.i
python tools/stubs.py <"$work/raw.c" >"$work/raw.pyi"
python tools/reference.py "$work/reference"

if [ "${1:-}" != --check ]; then
    for file in raw.c raw.pyi; do
        cmp -s "$work/$file" "$folder/$file" || cp "$work/$file" "$folder/$file"
    done
    rm -rf docs/reference
    cp -R "$work/reference" docs/reference
    exit
fi

if ! cmp -s "$work/raw.c" "$folder/raw.c" || ! cmp -s "$work/raw.pyi" "$folder/raw.pyi"; then
    echo "$folder is stale: run ./dev generate" >&2
    exit 1
fi
if ! diff -r "$work/reference" docs/reference >&2; then
    echo "docs/reference is stale: run ./dev generate" >&2
    exit 1
fi
missing=$(comm -23 <(nm -D --defined-only build/libcore/libsixphase.so | grep -o 'six_\w*' | sort) \
    <(sed -n 's/^def \(\w*\).*/\1/p' "$folder/raw.pyi" | sort))
if [ -n "$missing" ]; then
    echo "The raw layer lacks: $missing" >&2
    exit 1
fi
