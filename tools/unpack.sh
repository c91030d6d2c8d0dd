#!/usr/bin/env bash
# usage: unpack.sh FOLDER SUITE ARCHITECTURE PACKAGE...
# Unpacks Debian's packages into a folder, where pkg-config and the linker can use them. They come
# from the system's own mirror, with the signature checked. Nothing is installed.
set -euo pipefail
root=$(realpath -m "$1") suite=$2 architecture=$3
shift 3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# shellcheck disable=SC2016 # apt expands it
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' |
    awk '$2 ~ /^(bookworm|trixie)$/ && !found++ { print $1 }')
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >list
mkdir -p lists/partial cache/archives/partial empty
options=(-qq -o "Dir::Etc::SourceList=$work/list" -o "Dir::Etc::SourceParts=$work/empty"
    -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)"
    -o Dir::State::Status=/dev/null -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture")
apt-get "${options[@]}" update
apt-get "${options[@]}" download "$@"

mkdir -p "$root/usr/lib"
ln -sfn usr/lib "$root/lib"
for package in *.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar --extract --keep-directory-symlink --directory "$root"
done
find "$root" -lname '/*' | while read -r link; do ln -sfn "$root$(readlink "$link")" "$link"; done
find "$root" -type f -name '*.pc' -exec sed -Ei "s#(=|-[IL])/usr#\1$root/usr#g" {} +
