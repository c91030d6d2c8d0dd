"""The library, installed into a prefix outside the checkout as docs/install.md says."""

import shutil

import pytest
from installing import ROOT, documented

pytestmark = pytest.mark.timeout(900)


@pytest.fixture
def program(outside):
    """A folder with the cluster example, and a prefix for the library."""
    shutil.copy(ROOT / "libcore/examples/cluster.c", outside.folder / "app.c")
    outside.env["PREFIX"] = str(outside.folder / "prefix")
    return outside


@pytest.mark.parametrize("way", ["A program by pkg-config", "A program by CMake"])
def test_an_installed_library_serves_on_a_cluster(program, way):
    program.run(f'cmake --install "{ROOT}/build" --component library --prefix prefix')
    program.run(documented(way))
    assert f"{program.env['PREFIX']}/lib/libsixphase.so.1" in program.run("ldd app")
    program.check_cluster("app")


@pytest.mark.slow
def test_building_from_a_clone(program):
    program.run(documented("The library from a clone") + documented("A program by pkg-config"))
    program.check_cluster("app")
    assert "resurrect" in program.run("prefix/bin/sixctl --help")
