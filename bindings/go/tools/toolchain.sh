#!/usr/bin/env bash
# Prints the folder of a Go that is new enough, fetching Debian 13's into build/ if there is none.
set -euo pipefail
cd "$(dirname "$0")/../../.."
release=$(sed -n 's/^go //p' bindings/go/go.mod)
own=$PWD/build/go/usr/lib/go-$release/bin

is_new_enough() {
    local version
    version=$(cd / && GOTOOLCHAIN=local "$1" env GOVERSION 2>/dev/null) &&
        printf 'go%s\n%s\n' "$release" "$version" | sort --version-sort --check=quiet
}

# Debian 12's own Go is 1.19. The packages come from the same mirror, with their signature checked,
# and are only unpacked, so the system and its sources stay as they are.
fetch() {
    local mirror work options package
    # shellcheck disable=SC2016 # apt expands it
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' |
        awk '$2 ~ /^(bookworm|trixie)$/ && !found++ { print $1 }')
    [ -n "$mirror" ] || return
    echo "Fetching Go $release from Debian 13" >&2
    work=$PWD/build/go-download
    rm -rf "$work"
    mkdir -p "$work"/{lists/partial,cache/archives/partial,empty}
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >"$work/list"
    options=(-qq -o "Dir::Etc::SourceList=$work/list" -o "Dir::Etc::SourceParts=$work/empty"
        -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)")
    (cd "$work" && apt-get "${options[@]}" update &&
        apt-get "${options[@]}" download "golang-$release-go" "golang-$release-src") >&2 || return
    for package in "$work"/*.deb; do dpkg-deb --extract "$package" "$work/root" || return; done
    rm -rf build/go && mv "$work/root" build/go && rm -rf "$work"
}

if is_new_enough go; then
    dirname "$(command -v go)"
elif is_new_enough "$own/go" || { command -v apt-get >/dev/null && fetch && is_new_enough "$own/go"; }; then
    echo "$own"
else
    echo "Install Go $release or later (https://go.dev/doc/install) and put it on PATH," \
        'or leave Go out with SIXPHASE_BINDINGS="python rust".' >&2
    exit 1
fi
