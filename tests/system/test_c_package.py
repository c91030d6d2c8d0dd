"""An outside C program builds against the installed prefix, in each documented way."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PREFIX = Path(sys.prefix)
PROGRAM = ROOT / "libcore/examples/timers.c"


def run(*command):
    environment = {**os.environ, "PKG_CONFIG_PATH": str(PREFIX / "lib/pkgconfig")}
    environment.pop("LD_LIBRARY_PATH", None)
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def check(program, shared):
    assert run(program).split() == ["tick", "timer", "immediate"]
    assert ("libsixphase.so.1" in run("readelf", "-d", program)) == shared


def pkg_config(*options):
    return run("pkg-config", *options, "sixphase").split()


def test_pkg_config_links_the_shared_library(tmp_path):
    flags = [*pkg_config("--cflags", "--libs"), f"-Wl,-rpath,{PREFIX}/lib"]
    run("cc", "-std=c11", "-Wall", "-Wpedantic", "-Werror", PROGRAM, *flags, "-o", tmp_path / "a")
    check(tmp_path / "a", shared=True)


def test_pkg_config_names_all_that_the_static_library_needs(tmp_path):
    whole = ["-Wl,--whole-archive", PREFIX / "lib/libsixphase.a", "-Wl,--no-whole-archive"]
    flags = pkg_config("--cflags", "--libs", "--static")
    run("cc", PROGRAM, *whole, "-Wl,--as-needed", *flags, "-o", tmp_path / "a")
    check(tmp_path / "a", shared=False)


@pytest.mark.parametrize(("components", "target"), [("", "sixphase"), ("static", "static")])
def test_find_package(tmp_path, components, target):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\n"
        "project(outside C)\n"
        f"find_package(sixphase REQUIRED {components})\n"
        f'add_executable(a "{PROGRAM}")\n'
        f"target_link_libraries(a PRIVATE sixphase::{target})\n"
    )
    run("cmake", "-G", "Ninja", "-S", tmp_path, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={PREFIX}")
    run("cmake", "--build", tmp_path)
    check(tmp_path / "a", shared=not components)


def test_a_split_computation_lets_the_loop_turn():
    output = run(ROOT / "build/examples/split-c", "1000000")
    whole, split = re.findall(r"(\d+) primes, (\d+) samples", output)
    assert whole[0] == split[0] == "78498"
    assert int(whole[1]) <= 2 < int(split[1])
