"""The Debian and RPM packages, installed into a clean Debian 12. It takes root to make one."""

import os
import re
import shutil
import subprocess

import pytest
from installing import ROOT, VERSION, documented

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]

# Runs a command with nothing of the host's but its network.
ENTER = """#!/bin/sh
exec unshare --mount sh -ec '
    mount --bind root root && cd root
    mount -t proc proc proc && mount --rbind /dev dev
    pivot_root . mnt && umount --lazy /mnt && cd /root
    exec env -i PATH=/usr/sbin:/usr/bin HOME=/root SIXPHASE=/sixphase PREFIX=/usr PORT="$PORT" \\
        DEBIAN_FRONTEND=noninteractive "$@"
' - "$@"
"""
APP = """
from sixphase import cluster

async def app(scope, receive, send):
    if scope["type"] == "http":
        await send({"type": "http.response.start", "status": 200})
        body = b"Hello from worker %d" % cluster.worker_id()
        await send({"type": "http.response.body", "body": body})
"""
SERVE = "sixphase", "app:app", "--workers", "2", "--port", "$PORT"


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    subprocess.run([ROOT / "tools/setup.sh", "debootstrap"], check=True)
    query = "apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE)"
    mirror = re.findall(r"(?m)^(\S+) bookworm$", subprocess.check_output(query, text=True))[0]
    folder = tmp_path_factory.mktemp("debian")
    subprocess.run(["debootstrap", "--variant=minbase", "bookworm", folder, mirror], check=True)
    (folder / "etc/apt/apt.conf.d/tests").write_text(
        'APT::Get::Assume-Yes "true";\nAPT::Install-Recommends "false";\n'
    )
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def inside(outside, base):
    """Runs a script in a clean system, which has the packages that have been built."""
    root = outside.folder / "root"
    subprocess.run(["cp", "--archive", base, root], check=True)
    (outside.folder / "enter").write_text(ENTER)
    os.chmod(outside.folder / "enter", 0o755)
    (root / "root/app.py").write_text(APP)
    shutil.copy(ROOT / "libcore/examples/cluster.c", root / "root/app.c")

    def run(script):
        built = f"{outside.env['SIXPHASE']}/build/dist"
        shutil.copytree(built, root / "sixphase/build/dist", dirs_exist_ok=True)
        return outside.run('./enter bash -ec "$SCRIPT"', SCRIPT=script)

    yield run
    shutil.rmtree(root)


def check_hardening(outside):
    names = f"libsixphase.so.1.{VERSION.partition('.')[2]}", "sixctl", "_native.*.so"
    for name in names:
        path = outside.run(f"find root/usr/bin root/usr/lib* -type f -name '{name}' -size +99k")
        elf = outside.run(f"readelf --wide -h -l -d --dyn-syms {path}")
        for sign in "Type: +DYN", "BIND_NOW", "GNU_RELRO", "GNU_STACK.* RW ", "__stack_chk_fail":
            assert re.search(sign, elf), (name, sign)
        assert name.startswith("_native") or "printf_chk" in elf
        assert "RUNPATH" not in elf and "RPATH" not in elf


def check_c_programs(outside, inside):
    for way in "A program by pkg-config", "A program by CMake":
        inside(f"rm -f app\n{documented(way)}")
        outside.check_cluster("enter", "./app")
    outside.check_cluster("enter", "sixctl", "runtime", "./app", "-i", "2", started="started")


def test_debian_packages(outside, inside):
    outside.run(documented("Build the Debian packages"))
    outside.run('"$SIXPHASE"/tools/setup.sh lintian')
    outside.run('lintian --fail-on error "$SIXPHASE"/build/dist/*.changes')

    # Each is used before the next is installed, whose dependencies could stand in for its own.
    debs = "$SIXPHASE/build/dist"
    inside(f"apt-get update && apt-get install {debs}/sixctl_*.deb")
    listed = inside("trap 'sixctl kill' EXIT; sixctl start 'sleep 600' --name nap; sixctl jlist")
    assert re.search(r'"status": ?"online"', listed)
    inside(f"apt-get install {debs}/libsixphase1_*.deb {debs}/python3-sixphase_*.deb")
    outside.check_cluster("enter", *SERVE)
    metadata = "import importlib.metadata as m; print(m.version('sixphase'))"
    assert inside(f'python3 -c "{metadata}"').strip() == VERSION

    inside(documented("Install the Debian packages") + "apt-get install gcc make cmake pkgconf")
    check_c_programs(outside, inside)
    inside("cc app.c /usr/lib/*/libsixphase.a $(pkg-config --libs --static sixphase) -o static")
    outside.check_cluster("enter", "./static")
    check_hardening(outside)

    inside("apt-get purge libsixphase1 sixctl")
    assert inside("find /usr -name '*sixphase*' -o -name '*sixctl*'") == ""


def test_rpm_packages(outside, inside):
    outside.run(documented("Build the RPMs"))
    needs = outside.run('rpm -q --requires -p "$SIXPHASE"/build/dist/*."$(uname -m)".rpm')
    for name in "libuv.so.1", "libsixphase.so.1(SIXPHASE_1)", "libjson-c.so", "python(abi) = 3":
        assert name in needs

    inside("""
        apt-get update
        apt-get install rpm python3 gcc libc6-dev make cmake pkgconf libjson-c5 libyaml-0-2 \\
            libncursesw6 libuv1-dev libnghttp2-dev libc-ares-dev libssl-dev zlib1g-dev
        rpm --install --nodeps "$SIXPHASE"/build/dist/*."$(uname -m)".rpm
        # Debian does not look in the folders that RPM systems use.
        echo /usr/lib64 >/etc/ld.so.conf.d/rpm.conf && ldconfig
        echo /usr/lib64/python3*/site-packages >/usr/lib/python3/dist-packages/rpm.pth
        mkdir -p /usr/local/lib && ln -s /usr/lib64/pkgconfig /usr/lib64/cmake /usr/local/lib
    """)
    outside.check_cluster("enter", *SERVE)
    check_c_programs(outside, inside)
    check_hardening(outside)


@pytest.mark.parametrize("heading", ["Build the Debian packages", "Build the RPMs"])
def test_an_old_library_stops_the_build_with_one_message(outside, tmp_path, heading):
    (tmp_path / "libuv.pc").write_text("Name: x\nDescription: x\nVersion: 1.40.0\n")
    output = outside.refusal(documented(heading), PKG_CONFIG_PATH=str(tmp_path))
    ending = "\n".join(output.splitlines()[-30:])
    assert "libuv 1.44.2 or later (found 1.40.0)" in ending
    assert "apt-get install libuv1-dev" in ending and "dnf install libuv-devel" in ending
