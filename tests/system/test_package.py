"""The package as pip builds it."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CHECK = """
import asyncio, importlib.metadata, importlib.resources, sixphase
assert sixphase.run(asyncio.sleep(0, 7)) == 7
assert sixphase.__version__ == importlib.metadata.version("sixphase")
assert importlib.resources.files(sixphase).joinpath("py.typed").is_file()
print(*{word for word in open("/proc/self/maps").read().split() if "libsixphase" in word})
"""


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_pip_install_gives_a_package_with_its_own_library(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path], check=True)
    subprocess.run([tmp_path / "bin/pip", "install", "--quiet", ROOT], check=True)
    output = subprocess.check_output([tmp_path / "bin/python", "-c", CHECK], text=True)
    (library,) = output.split()
    assert Path(library).is_relative_to(tmp_path)
    assert "--workers" in subprocess.check_output([tmp_path / "bin/sixphase", "--help"], text=True)
    assert (tmp_path / "bin/sixctl").read_bytes().startswith(b"\x7fELF")
    assert "resurrect" in subprocess.check_output([tmp_path / "bin/sixctl", "--help"], text=True)
    assert (tmp_path / "share/man/man1/sixctl.1").is_file()
