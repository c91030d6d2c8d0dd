#!/usr/bin/env bash
# usage: lint.sh lint|format [FILE...]
# Checks or formats the files, or else the whole tree. What is under a "generated" folder is exempt.
set -euo pipefail
mode=$1
shift
if [ $# = 0 ]; then
    mapfile -t all < <(git ls-files --cached --others --exclude-standard)
else
    all=("$@")
fi

# Runs a command on the files that match a pattern, if there are any.
on() {
    local pattern=$1 file
    shift
    for file in "${all[@]}"; do
        if [[ -f $file && $file =~ $pattern && $file != */generated/* ]]; then printf '%s\0' "$file"; fi
    done | xargs -0 --no-run-if-empty "$@"
}

if [ "$mode" = format ]; then
    on '\.[ch]$' clang-format -i
    on '\.pyi?$' ruff check --quiet --fix-only
    on '\.pyi?$' ruff format --quiet
    exit
fi

on '\.[ch]$' clang-format --dry-run --Werror
on '\.pyi?$' ruff format --check --quiet
on '\.pyi?$' ruff check --quiet
if [[ " ${all[*]} " =~ \.pyi?\  ]]; then mypy --no-error-summary; fi
if [ $# = 0 ]; then tools/generate.sh --check; fi
on '^dev$|^\.ci/run$|\.sh$' shellcheck
on '\.c$' -n 4 -P "$(nproc)" clang-tidy -p build --quiet
