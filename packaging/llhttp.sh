#!/usr/bin/env bash
# usage: llhttp.sh FOLDER
# Writes llhttp's C sources and licence there, for the packages that carry them.
# They come from the release that SIXPHASE_LLHTTP_SOURCE names, or else from Debian 13.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
release=${SIXPHASE_LLHTTP_SOURCE:-$root/build/package/llhttp}

# usage: download FOLDER
# From the system's own mirror, with the signature checked. Nothing is installed.
download() {
    local mirror options package source="[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"
    # shellcheck disable=SC2016 # apt expands it
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' 2>/dev/null |
        awk '$2 ~ /^(bookworm|trixie)$/ && !found++ { print $1 }') || true
    if [ -z "$mirror" ]; then
        echo "Packaging needs llhttp's sources. Outside Debian 12 and 13, unpack a release/v9 archive" \
            "of https://github.com/nodejs/llhttp and name its folder in SIXPHASE_LLHTTP_SOURCE." >&2
        exit 1
    fi
    "$root/tools/setup.sh" dpkg-dev nodejs
    mkdir -p "$1"/{lists/partial,cache/archives/partial,empty}
    printf '%s\n' {deb,deb-src}" $source $mirror trixie main" >"$1/list"
    options=(-qq -o "Dir::Etc::SourceList=$1/list" -o "Dir::Etc::SourceParts=$1/empty"
        -o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1/cache" -o "APT::Sandbox::User=$(id -un)")
    cd "$1"
    apt-get "${options[@]}" update
    apt-get "${options[@]}" download libllhttp-dev node-llhttp node-debug node-ms
    apt-get "${options[@]}" source --download-only node-llhttp
    for package in *.deb; do dpkg-deb --extract "$package" root; done
    dpkg-source --no-check --extract ./*.dsc source >/dev/null
}

# Debian ships the grammar and its compiler, not the parser that they generate.
generate() (
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    download "$work"
    mkdir -p made/{include,src} "$(dirname "$release")"
    cp root/usr/include/llhttp.h made/include
    cp source/llhttp/src/native/*.c made/src
    cp source/llhttp/LICENSE* made
    NODE_PATH=$work/root/usr/share/nodejs:$work/source node >made/src/llhttp.c <<'EOF'
const compiler = new (require("llparse").LLParse)("llhttp__internal");
const grammar = new (require("llhttp").HTTP)(compiler).build();
process.stdout.write(compiler.build(grammar.entry, { c: { header: "llhttp" } }).c);
EOF
    mv made "$release"
)

[[ -d $release || ${SIXPHASE_LLHTTP_SOURCE:-} ]] || generate >&2
if [[ ! -f $release/src/llhttp.c || ! -f $release/include/llhttp.h ]]; then
    echo "$release is not an llhttp release: it needs src/llhttp.c and include/llhttp.h." >&2
    exit 1
fi
install -D -m 644 -t "$1/src" "$release"/src/*.c
install -D -m 644 -t "$1/include" "$release/include/llhttp.h"
cat "$release"/LICENSE* >"$1/LICENSE"
