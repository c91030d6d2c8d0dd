"""The core's tests on the newest libraries, and on aarch64. ./dev test runs them on the oldest."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
WORK = ROOT / "build/matrix"
# qemu-user lacks the socket options MCAST_JOIN_GROUP and SO_PEERNAME, which these tests need.
BEYOND_QEMU = {
    "test_udp": "a_group_is_heard_only_by_its_members",
    "test_streams": "a_peer_that_has_reset_keeps_its_address",
}

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]


def run(*command, **variables):
    """What it prints is shown if the test fails."""
    subprocess.run(command, cwd=ROOT, env={**os.environ, **variables}, check=True)


def output(*command):
    return subprocess.check_output(command, text=True).strip()


def unpack(name, suite, *packages, architecture=None):
    """Unpacks Debian's packages into a new folder."""
    shutil.rmtree(WORK / name, ignore_errors=True)
    architecture = architecture or output("dpkg", "--print-architecture")
    run("tools/unpack.sh", WORK / name, suite, architecture, *packages)
    return WORK / name / "usr"


def build(name, *options, **variables):
    out = WORK / name
    strict = "-DSIXPHASE_TESTS=ON", "-DSIXPHASE_STRICT=ON"
    run("cmake", "--fresh", "-G", "Ninja", "-S", ROOT, "-B", out, *strict, *options, **variables)
    run("cmake", "--build", out)
    return out


def ctest(out):
    return "ctest", "--test-dir", out, "--parallel", "2", "--output-on-failure", "--no-tests=error"


def test_the_newest_libraries():
    prefix = WORK / "conda"
    libraries = "libuv", "c-ares", "openssl", "libnghttp2", "zlib"
    channel = "--override-channels", "--channel", "conda-forge"
    shutil.rmtree(prefix, ignore_errors=True)
    run("micromamba", "create", "--yes", "--prefix", prefix, *channel, *libraries)
    (llhttp,) = unpack("llhttp", "testing", "~n^libllhttp !~v").glob("lib/*/pkgconfig")
    out = build("newest", "-DSIXPHASE_CTL=OFF", PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig:{llhttp}")
    loaded = output("ldd", out / "libcore/libsixphase.so")
    for name in "uv", "cares", "ssl", "crypto", "nghttp2", "z":
        assert f"{prefix}/lib/lib{name}.so" in loaded
    assert f"{llhttp.parent}/libllhttp." in (out / "build.ninja").read_text()
    run(*ctest(out))


def test_aarch64():
    run("tools/setup.sh", "gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross")
    run("packaging/llhttp.sh", WORK / "llhttp-source")
    # Debian 12's emulator lacks openat2 and MADV_WIPEONFORK. That of 13 is a static program.
    qemu = unpack("qemu", "trixie", "qemu-user") / "bin/qemu-aarch64"
    packages = """
        libuv1 libuv1-dev libc-ares2 libc-ares-dev libssl3 libssl-dev libnghttp2-14 libnghttp2-dev
        zlib1g zlib1g-dev libcmocka0 libcmocka-dev libjson-c5 libjson-c-dev libyaml-0-2 libyaml-dev
        libncursesw6 libtinfo6 libncurses-dev
    """
    usr = unpack("arm64", "bookworm", *packages.split(), architecture="arm64")
    libc = "/usr/aarch64-linux-gnu/lib"
    out = build(
        "aarch64",
        "-DCMAKE_SYSTEM_NAME=Linux",
        "-DCMAKE_SYSTEM_PROCESSOR=aarch64",
        f"-DSIXPHASE_LLHTTP_SOURCE={WORK}/llhttp-source",
        CC="aarch64-linux-gnu-gcc",
        CFLAGS=f"-isystem {usr}/include/aarch64-linux-gnu",
        # The emulator's own way to find libc would also redirect the tests' paths.
        LDFLAGS=f"-Wl,-I,{libc}/ld-linux-aarch64.so.1,-rpath,{libc},--disable-new-dtags",
        PKG_CONFIG_LIBDIR=f"{usr}/lib/aarch64-linux-gnu/pkgconfig",
    )
    assert "AArch64" in output("readelf", "-h", out / "libcore/libsixphase.so")

    # Tests start copies of themselves. Linux 6.7 lets a user namespace have emulators of its own.
    rule = rf":aarch64:M:18:\xb7\x00::{qemu}:F"
    script = """
        mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
        printf %s "$0" >/proc/sys/fs/binfmt_misc/register
        exec "$@"
    """
    emulated = "unshare", "--map-root-user", "--mount", "sh", "-ec", script, rule
    run(*emulated, *ctest(out), "--exclude-regex", f"^({'|'.join(BEYOND_QEMU)})$")
    for program, test in BEYOND_QEMU.items():
        done = subprocess.run(
            [*emulated, out / "tests/core" / program], capture_output=True, text=True
        )
        # The status is the number of tests that failed.
        assert done.returncode == 1 and f"FAILED  ] {test}" in done.stderr, done.stderr
