#!/usr/bin/env bash
# Installs those of the Debian packages that are missing: the arguments, or else the project's own.
set -euo pipefail
cd "$(dirname "$0")"

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

apt_install() {
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# Debian starts a server when it installs it. The tests start their own, so a new one is turned off.
stop_services() {
    local package
    [ -d /run/systemd/system ] || return 0
    for package in "$@"; do
        case $package in
        haproxy | nginx | postgresql | redis-server) as_root systemctl disable --now "$package" ;;
        esac
    done
}

install_missing() {
    local package missing=()
    for package in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    if [ ${#missing[@]} != 0 ]; then
        echo "Installing ${missing[*]}"
        as_root apt-get update -qq
        apt_install "${missing[@]}"
        stop_services "${missing[@]}"
    fi
}

# Debian 12 has no llhttp 9. Debian 13's packages need only libc, so they are fetched from the same
# mirror, with their signature checked, and the system's own sources stay as they are.
install_llhttp() {
    local mirror work options
    as_root apt-get update -qq
    # shellcheck disable=SC2016 # apt expands it
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | sed -n 1p)
    if [ -z "$mirror" ]; then
        apt_install libllhttp-dev
        return
    fi
    work=$(mktemp -d)
    mkdir -p "$work"/{lists/partial,cache/archives/partial,empty}
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >"$work/list"
    options=(-qq -o "Dir::Etc::SourceList=$work/list" -o "Dir::Etc::SourceParts=$work/empty"
        -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)")
    (cd "$work" && apt-get "${options[@]}" update && apt-get "${options[@]}" download libllhttp-dev libllhttp9.2)
    as_root dpkg -i "$work"/*.deb
    rm -rf "$work"
}

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian, so nothing is installed. docs/contributing.md lists what is needed." >&2
elif [ $# != 0 ]; then
    install_missing "$@"
else
    mapfile -t packages < <(grep '^[a-z]' debian-packages.txt)
    install_missing "${packages[@]}"
    pkg-config --atleast-version 9.2.1 libllhttp || install_llhttp
fi
