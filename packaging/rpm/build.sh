#!/usr/bin/env bash
# usage: build.sh RESULTS
# Builds the source RPM and the binary ones. RPMBUILD_OPTIONS="--without check" skips the core's tests.
set -euo pipefail
results=$1
version=$(tools/version.sh)
work=$PWD/build/package/rpm
read -ra options <<<"${RPMBUILD_OPTIONS:-}"
tools/setup.sh rpm dpkg-dev openssl

rm -rf "$work"
mkdir -p "$work/SOURCES"
packaging/source.sh "$work/SOURCES/sixphase-$version.tar.gz"
date=$(git log -1 --format=%cd --date=format:'%a %b %d %Y')
sed "s/@VERSION@/$version/g; s/@DATE@/$date/" packaging/rpm/sixphase.spec.in >"$work/sixphase.spec"

if [ -f /etc/debian_version ]; then
    # Here rpm knows of no installed package, so CMake checks them, and it has no hardening flags.
    flags() { DEB_BUILD_MAINT_OPTIONS=hardening=+all dpkg-buildflags --get "$1"; }
    options+=(--nodeps --define "optflags $(flags CPPFLAGS) $(flags CFLAGS)"
        --define "build_ldflags $(flags LDFLAGS)")
fi
PATH=/usr/sbin:/usr/bin:/sbin:/bin rpmbuild -ba --define "_topdir $work" "${options[@]}" "$work/sixphase.spec"
rm -f "$results"/{*sixphase,sixctl}-*.rpm
cp "$work"/SRPMS/*.rpm "$work"/RPMS/*/*.rpm "$results"
