"""A build that lacks something stops with one message, which names it and how to get it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def refusal(tmp_path):
    """Configures with `tmp_path` first among pkg-config's folders, and returns the one error."""

    def configure(*options, **variables):
        result = subprocess.run(
            ["cmake", "-G", "Ninja", "-S", ROOT, "-B", tmp_path / "out", *options],
            env={**os.environ, "PKG_CONFIG_PATH": str(tmp_path), **variables},
            capture_output=True,
            text=True,
        )
        assert result.returncode != 0
        assert result.stderr.count("CMake Error") == 1, result.stderr
        return result.stderr

    return configure


def test_old_libraries_are_named_with_their_versions(refusal, tmp_path):
    for module, version in ("libuv", "1.40.0"), ("json-c", "0.13"):
        (tmp_path / f"{module}.pc").write_text(f"Name: x\nDescription: x\nVersion: {version}\n")
    message = refusal()
    assert "libuv 1.44.2 or later (found 1.40.0)" in message
    assert "json-c 0.15 or later (found 0.13)" in message
    assert "apt-get install libuv1-dev libjson-c-dev\n" in message
    assert "dnf install libuv-devel json-c-devel\n" in message
    assert "-DSIXPHASE_CTL=OFF" in message


def test_all_that_is_missing_is_named_at_once(refusal, tmp_path):
    options = "-DSIXPHASE_TESTS=ON", "-DSIXPHASE_PYTHON=ON", f"-DPython_EXECUTABLE={tmp_path}/none"
    message = refusal(*options, PKG_CONFIG_LIBDIR=str(tmp_path))
    assert "libllhttp 9.2.1 or later (found none)" in message
    assert (
        "apt-get install libuv1-dev libnghttp2-dev libc-ares-dev libssl-dev zlib1g-dev"
        " libllhttp-dev libjson-c-dev libyaml-dev libncurses-dev python3-dev libcmocka-dev\n"
    ) in message


def test_pkg_config_itself_is_named(refusal, tmp_path):
    assert "apt-get install pkg-config " in refusal(f"-DPKG_CONFIG_EXECUTABLE={tmp_path}/none")


def test_the_compiler_is_named(refusal, tmp_path, monkeypatch):
    monkeypatch.delenv("CC", raising=False)
    (tmp_path / "cmake").symlink_to(shutil.which("cmake"))
    assert "apt-get install build-essential" in refusal(PATH=str(tmp_path))


def test_old_llhttp_sources_are_refused(refusal, tmp_path):
    for folder in "src", "include":
        (tmp_path / folder).mkdir()
    (tmp_path / "src/llhttp.c").touch()
    option = f"-DSIXPHASE_LLHTTP_SOURCE={tmp_path}"
    assert "is not an llhttp release" in " ".join(refusal(option).split())
    parts = {"MAJOR": 9, "MINOR": 2, "PATCH": 0}
    (tmp_path / "include/llhttp.h").write_text(
        "".join(f"#define LLHTTP_VERSION_{part} {number}\n" for part, number in parts.items())
    )
    assert "llhttp 9.2.1 or later (found 9.2.0 in" in refusal(option)
