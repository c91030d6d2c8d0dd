"""The Python packages, built and installed as docs/install.md says."""

import re
import shlex
import sys
import tarfile
import zipfile

import pytest
import trustme
from installing import ROOT, VERSION, Outside, documented

pytestmark = pytest.mark.timeout(1800)

PYTHONS = ["3.10", "3.11", "3.12", "3.13", "3.14", "3.14t"]
LIBC = re.compile(r"(lib(c|m|dl|rt|pthread)\.so|ld-linux).*")
APP = """
from sixphase import cluster

async def app(scope, receive, send):
    await send({"type": "http.response.start", "status": 200})
    body = b"Hello from worker %d" % cluster.worker_id()
    await send({"type": "http.response.body", "body": body})
"""
LOADED = """
import ctypes, importlib.metadata, ssl

def mapped():
    return {word for word in open("/proc/self/maps").read().split() if ".so" in word}

import asyncio, concurrent.futures.thread, json, zlib
before = mapped()
import sixphase
assert sixphase.run(asyncio.sleep(0, 7)) == 7
assert sixphase.__version__ == importlib.metadata.version("sixphase")
ctypes.CDLL("libsixphase.so.1")
print(*mapped() - before)
"""
TLS = """
import sixphase
from sixphase import tls

async def main():
    server = tls.create_server(tls.ServerContext("server.pem"), lambda peer: peer.send("trusted"))
    async with server.listen(), tls.connect(*server.address, tls.ClientContext()) as client:
        print((await client.read_all()).decode())

sixphase.run(main())
"""


def install(outside, heading, python=sys.executable, **variables):
    outside.run(f"{shlex.quote(str(python))} -m venv env")
    outside.env["PATH"] = f"{outside.folder}/env/bin:{outside.env['PATH']}"
    outside.run(documented(heading), **variables)
    return outside


def check_installed(outside):
    (outside.folder / "app.py").write_text(APP)
    flags = "--workers=2", "--port", "$PORT", "--lifespan=off"
    outside.check_cluster("env/bin/sixphase", "app:app", *flags)
    loaded = outside.run(f"python -c {shlex.quote(LOADED)}").split()
    (library,) = (path for path in loaded if "libsixphase" in path)
    assert library.startswith(str(outside.folder))
    assert (outside.folder / "env/bin/sixctl").read_bytes().startswith(b"\x7fELF")
    assert outside.run("sixctl --version").strip() == VERSION
    assert (outside.folder / "env/share/man/man1/sixctl.1").is_file()
    return loaded


@pytest.fixture(scope="module")
def built(tmp_path_factory, clone):
    outside = Outside(tmp_path_factory.mktemp("wheel"), clone)
    outside.run(documented("Build the wheel"), PYTHON=sys.executable)
    return outside


@pytest.fixture(scope="module")
def installed(built):
    return install(built, "From the wheel")


@pytest.fixture(scope="module")
def wheel(built, clone):
    (path,) = clone.glob("build/dist/*-cp{}{}-*.whl".format(*sys.version_info))
    with zipfile.ZipFile(path) as archive:
        archive.extractall(built.folder / "wheel")
    return path


def test_wheel_serves_on_a_cluster_and_loads_no_library_of_the_system(installed):
    for path in check_installed(installed):
        name = path.rpartition("/")[2]
        assert path.startswith(str(installed.folder)) or LIBC.match(name) or ".cpython-" in name


def test_wheel_has_the_documented_glibc_floor(built, wheel):
    floor = re.search(r"\*\*glibc 2\.(\d+)\*\*", (ROOT / "docs/install.md").read_text())[1]
    assert f"-manylinux_2_{floor}_" in wheel.name
    assert wheel.name.startswith(f"sixphase-{VERSION}-")
    needed = re.findall(r"GLIBC_2\.(\d+)", built.run("objdump -p wheel/*.data/scripts/sixctl"))
    assert max(map(int, needed)) <= int(floor)


def test_wheel_needs_only_libc_and_exports_only_its_own_names(built, wheel):
    files = [path for path in (built.folder / "wheel").rglob("*") if path.is_file()]
    objects = {path.name: path for path in files if path.read_bytes().startswith(b"\x7fELF")}
    names = "_native libcares libnghttp2 libsixphase libuv sixctl"
    assert sorted(re.match(r"\w+", name)[0] for name in objects) == names.split()
    for name, path in objects.items():
        needed = re.findall(r"NEEDED +(\S+)", built.run(f"objdump -p {path}"))
        assert needed and all(LIBC.match(other) or other in objects for other in needed), needed
        if name.startswith(("_native", "libsixphase")):
            exported = built.run(f"nm -D --defined-only --format=just-symbols {path}").split()
            assert {symbol.split("_")[0] for symbol in exported} in (
                {"PyInit"},
                {"six", "SIXPHASE"},
            )


def test_wheel_has_every_module_and_stub(built, wheel, clone):
    def modules(folder):
        return {
            path.relative_to(folder) for path in folder.glob("**/*.py*") if path.suffix != ".pyc"
        }

    assert modules(built.folder / "wheel/sixphase") == modules(clone / "bindings/python/sixphase")
    assert (built.folder / "wheel/sixphase/py.typed").is_file()


def test_wheel_has_the_licence_of_all_that_it_carries(built, wheel):
    (folder,) = built.folder.glob("wheel/*.dist-info/licenses")
    notices = {path.parent.name.split("_")[0]: path for path in folder.glob("*/copyright")}
    notices |= {"llhttp": folder / "vendor/llhttp/LICENSE", "sixphase": folder / "LICENSE"}
    names = "c-ares json-c libuv1 libyaml llhttp ncurses nghttp2 openssl sixphase zlib"
    assert sorted(notices) == names.split()
    assert all("Copyright" in path.read_text() for path in notices.values())
    assert "TERMS AND CONDITIONS" in notices["openssl"].with_name("Apache-2.0").read_text()


@pytest.mark.parametrize(
    "bundle",
    [
        "/etc/ssl/certs/ca-certificates.crt",
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
        "/etc/ssl/ca-bundle.pem",
    ],
)
def test_wheel_trusts_the_authorities_of_another_distribution(installed, bundle):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(installed.folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(installed.folder / "other.pem")
    identity = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
    identity.write_to_path(installed.folder / "server.pem")
    (installed.folder / "client.py").write_text(TLS)

    def connect(authorities, variable=""):
        """In mounts of its own, where Debian's folders are empty."""
        script = f"""
            mount -t tmpfs none /etc && mount -t tmpfs none /usr/lib/ssl
            install -D {authorities} {bundle}
            env -u SSL_CERT_FILE -u SSL_CERT_DIR {variable} python client.py
        """
        return installed.attempt(f"unshare --map-root-user --mount sh -ec '{script}'").stdout

    assert connect("ca.pem") == "trusted\n"
    assert "unable to get local issuer" in connect("other.pem")
    assert "unable to get local issuer" in connect("ca.pem", "SSL_CERT_FILE=other.pem")


def test_wheel_passes_the_commands_that_cibuildwheel_tests_it_with(installed):
    settings = (ROOT / "pyproject.toml").read_text()
    commands = re.findall(r'"(.*)"', re.search(r"(?s)test-command = \[(.*?)\n]", settings)[1])
    assert VERSION in installed.run("\n".join(commands))


def test_sdist_carries_llhttp(built, clone):
    with tarfile.open(clone / f"build/dist/sixphase-{VERSION}.tar.gz") as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    assert {"vendor/llhttp/src/llhttp.c", "vendor/llhttp/LICENSE", "LICENSE"} <= names


def test_missing_library_stops_pip_with_its_name_and_command(built, outside):
    outside.run(f"{sys.executable} -m venv env")
    script = ". env/bin/activate\n" + documented("From the sdist")
    message = outside.refusal(script, **outside.without("libuv", "libllhttp"))
    assert "libuv 1.44.2 or later (found none)" in message
    assert "apt-get install libuv1-dev\n" in message


@pytest.mark.slow
def test_sdist_installs_where_there_is_no_llhttp(built, outside):
    check_installed(install(outside, "From the sdist", **outside.without("libllhttp")))


@pytest.mark.slow
def test_clone_installs_with_the_llhttp_that_is_named(outside):
    outside.run('"$SIXPHASE/packaging/llhttp.sh" llhttp')
    outside.env["SIXPHASE_LLHTTP_SOURCE"] = str(outside.folder / "llhttp")
    check_installed(install(outside, "From a clone", **outside.without("libllhttp")))


@pytest.mark.slow
def test_git_url_installs(outside):
    check_installed(install(outside, "From a git URL"))


@pytest.fixture(scope="module")
def interpreters(tmp_path_factory, clone):
    outside = Outside(tmp_path_factory.mktemp("wheels"), clone)
    outside.run(documented("Build the wheel"), SIXPHASE_PYTHONS="all")
    return clone / "build/package/interpreters"


@pytest.mark.slow
@pytest.mark.parametrize("version", PYTHONS)
def test_wheel_of_each_python_serves(interpreters, outside, version):
    (python,) = interpreters.glob(f"*-cp{version.replace('.', '')}/bin/python")
    check_installed(install(outside, "From the wheel", python))


@pytest.mark.slow
def test_free_threaded_wheel_passes_the_tests_of_threads(interpreters, outside):
    install(outside, "From the wheel", interpreters / "cp314-cp314t/bin/python")
    outside.run("""
        pip install --quiet pytest pytest-timeout trustme
        python -c 'import sixphase, sys; assert not sys._is_gil_enabled()'
        cp -r "$SIXPHASE/bindings/python/tests" .
        pytest --timeout=120 tests/test_threads.py
    """)


@pytest.mark.slow
def test_cibuildwheel_builds_for_the_same_pythons(outside):
    outside.run(f"{sys.executable} -m venv env && env/bin/pip install --quiet cibuildwheel")
    script = 'cd "$SIXPHASE" && "$OLDPWD/env/bin/cibuildwheel" --print-build-identifiers'
    tags = [line.partition("-manylinux_")[0] for line in outside.run(script).split()]
    assert tags == [f"cp{version.replace('.', '')}" for version in PYTHONS]
