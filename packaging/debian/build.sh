#!/usr/bin/env bash
# usage: build.sh RESULTS
# Builds the Debian source and binary packages. DEB_BUILD_OPTIONS=nocheck skips the core's tests.
set -euo pipefail
results=$1
version=$(tools/version.sh)
work=$PWD/build/package/debian
tools/setup.sh build-essential debhelper dh-python help2man openssl

rm -rf "$work"
mkdir -p "$work"
packaging/source.sh "$work/sixphase_$version.orig.tar.gz"
date=$(git log -1 --format=%cD)
cd "$work"
tar --extract --file ./*.tar.gz
cd "sixphase-$version"
cp --recursive packaging/debian debian
rm debian/build.sh
cat >debian/changelog <<END
sixphase ($version-1) unstable; urgency=medium

  * Package release $version.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $date
END

# The packages are for the system's own tools and Python, whatever else is on the user's path.
PATH=/usr/sbin:/usr/bin:/sbin:/bin dpkg-buildpackage --no-sign
rm -f "$results"/{*sixphase,sixctl}*.deb "$results"/sixphase_[0-9]*-1[._]* "$results"/sixphase_*.orig.tar.gz
find "$work" -maxdepth 1 -type f -exec cp --target-directory "$results" {} +
