"""The crates, built into a program outside the checkout as docs/install.md says."""

import shutil
import subprocess
import sys

import pytest
from installing import ROOT, VERSION, Outside, documented, if_built

pytestmark = [if_built("rust"), pytest.mark.timeout(900)]

INSTALLED = {"PKG_CONFIG_PATH": f"{sys.prefix}/lib/pkgconfig"}


def create(outside):
    script = 'source bindings/rust/toolchain.sh && need_rust >&2 && echo "$PATH"'
    path = subprocess.check_output(["bash", "-ec", script], cwd=ROOT, text=True)
    outside.env["PATH"] = path.strip()
    outside.run("cargo init --vcs none")
    shutil.copy(ROOT / "bindings/rust/sixphase/examples/cluster.rs", outside.folder / "src/main.rs")
    return outside


def compiled_the_core(outside):
    return any(outside.folder.glob("target/debug/build/sixphase-sys-*/out/lib/libsixphase.a"))


@pytest.fixture(scope="module")
def packaged(tmp_path_factory, clone):
    outside = create(Outside(tmp_path_factory.mktemp("crates"), clone))
    outside.run(documented("From the crates"), **INSTALLED)
    outside.run("cp target/debug/app .")
    return outside


def test_crates_serve_on_a_cluster_with_the_installed_library(packaged):
    packaged.check_cluster("app")
    assert not compiled_the_core(packaged)
    assert "registry" not in packaged.run("cargo pkgid sixphase && cargo pkgid sixphase-sys")


def test_crates_carry_their_licences(packaged):
    for folder in "sixphase", "sixphase-sys", "sixphase-sys/core/vendor/llhttp":
        assert "Copyright" in (packaged.folder / "third_party" / folder / "LICENSE").read_text()


@pytest.fixture
def refusal(packaged, outside, tmp_path):
    """Builds the crates where sixphase and libuv are not installed."""
    variables = outside.without("sixphase", "libuv", "libllhttp")
    return lambda **more: packaged.refusal("cargo build", **variables, **more)


def test_missing_library_stops_cargo_with_its_name_and_command(refusal):
    message = refusal()
    assert "libuv 1.44.2 or later (found none)" in message
    assert "apt-get install libuv1-dev\n" in message


def test_old_shared_library_stops_cargo(refusal, tmp_path):
    (tmp_path / "sixphase.pc").write_text("Name: x\nDescription: x\nVersion: 0.0.1\n")
    message = refusal(SIXPHASE_SHARED="1", PKG_CONFIG_PATH=str(tmp_path))
    assert f"sixphase >= {VERSION} installed (found 0.0.1)" in message
    assert "cmake --install" in message


def test_old_cmake_stops_cargo(refusal, packaged, tmp_path):
    (tmp_path / "cmake").write_text("#!/bin/sh\necho cmake version 3.22.1\n")
    (tmp_path / "cmake").chmod(0o755)
    message = refusal(PATH=f"{tmp_path}:{packaged.env['PATH']}")
    assert "cmake 3.25 or later (found 3.22.1): apt-get install cmake" in message


def test_missing_pkg_config_stops_cargo(refusal, packaged, tmp_path):
    for tool in "cargo", "rustc":
        (tmp_path / tool).symlink_to(shutil.which(tool, path=packaged.env["PATH"]))
    (tmp_path / "bash").symlink_to(shutil.which("bash"))
    assert "apt-get install pkg-config" in refusal(PATH=str(tmp_path))


@pytest.mark.slow
def test_crates_build_the_core_where_neither_it_nor_llhttp_is_installed(outside):
    create(outside).run(documented("From the crates"), **outside.without("sixphase", "libllhttp"))
    assert compiled_the_core(outside)
    outside.check_cluster("target/debug/app")


@pytest.mark.slow
@pytest.mark.parametrize("is_installed", [True, False])
def test_git_url_serves_on_a_cluster(outside, is_installed):
    variables = INSTALLED if is_installed else outside.without("sixphase")
    create(outside).run(documented("The crates from a git URL"), **variables)
    assert compiled_the_core(outside) != is_installed
    outside.check_cluster("target/debug/app")
