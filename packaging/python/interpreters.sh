#!/usr/bin/env bash
# usage: interpreters.sh FOLDER VERSION...
# Installs CPythons from conda-forge, in folders named as cibuildwheel expects, and prints their
# paths. "3.14t" is the free-threaded 3.14, and "all" is every version that is supported.
set -euo pipefail
folder=$(realpath --canonicalize-missing "$1")
shift
[ "$*" != all ] || set -- 3.10 3.11 3.12 3.13 3.14 3.14t

for version; do
    if [[ ! $version =~ ^3\.([0-9]+)(t?)$ ]]; then
        echo "\"$version\" is not a version of Python, such as 3.12 or 3.14t." >&2
        exit 2
    fi
    tag=cp3${BASH_REMATCH[1]}
    abi=$tag${BASH_REMATCH[2]}
    prefix=$folder/$tag-$abi
    if [ ! -x "$prefix/bin/python" ]; then
        if ! command -v micromamba >/dev/null; then
            echo "Installing Python $version needs micromamba on PATH:" \
                "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
            exit 1
        fi
        micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
            "python=${version%t}" "python_abi=*=*_$abi" pip >&2
    fi
    echo "$prefix/bin/python"
done
