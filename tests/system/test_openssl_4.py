"""The library and sixctl build with OpenSSL 4, from a prefix beside the system's older one."""

import os
import shutil
import subprocess

import pytest
from clusters import ROOT


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_builds_without_a_warning_and_passes(tmp_path):
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    env = {**os.environ, "PKG_CONFIG_PATH": str(tmp_path)}

    def run(*command):
        subprocess.run(command, env=env, check=True)

    run("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "openssl=4")
    for name in ("libssl.pc", "libcrypto.pc"):
        shutil.copy(prefix / "lib/pkgconfig" / name, tmp_path)
    run("cmake", "-S", ROOT, "-B", build, "-GNinja", "-DSIXPHASE_TESTS=ON", "-DSIXPHASE_STRICT=ON")
    run("ninja", "-C", build, "sixctl", "test_tls", "test_codecs")
    run("ctest", "--test-dir", build, "--output-on-failure", "-R", "^test_(tls|codecs)$")
    linked = subprocess.check_output(["ldd", build / "libcore/ctl/sixctl"], text=True)
    assert "libssl.so.4" in linked
