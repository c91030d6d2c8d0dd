"""The Go module, fetched into a program outside the checkout as docs/install.md says."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from installing import ROOT, documented, if_built

pytestmark = [if_built("go"), pytest.mark.timeout(900)]

LIBRARY = documented("A library in another prefix")


@pytest.fixture
def module(outside, tmp_path):
    """A module with the cluster example, whose user has settings and downloads of their own."""
    folder = subprocess.check_output([ROOT / "bindings/go/tools/toolchain.sh"], text=True).strip()
    (tmp_path / "gitconfig").write_text(
        '[protocol]\nallow=never\n[protocol "file"]\nallow=always\n'
    )
    outside.env |= {
        "PATH": f"{folder}:{outside.env['PATH']}",
        "GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig"),
        "GOENV": str(tmp_path / "goenv"),
        "GOMODCACHE": str(tmp_path / "modules"),
        "GOFLAGS": "-modcacherw",
        "GOPROXY": "off",
    }
    for name in "GOPRIVATE", "GONOPROXY", "GONOSUMDB":
        outside.env.pop(name, None)
    shutil.copy(ROOT / "bindings/go/examples/cluster/main.go", outside.folder)
    outside.run("go mod init app")
    return outside


def test_module_from_a_git_url_serves_on_a_cluster(module):
    module.run(LIBRARY + documented("The module from a git URL"))
    commit = module.run('git -C "$SIXPHASE" rev-parse --short=12 HEAD').strip()
    assert commit in (module.folder / "go.sum").read_text()
    module.check_cluster("app")


@pytest.mark.slow
def test_vendored_module_needs_no_repository(module, tmp_path):
    module.run(LIBRARY + documented("The module from a git URL") + documented("Vendored"))
    module.run("rm app && go clean -modcache")
    (tmp_path / "gitconfig").write_text("[protocol]\nallow=never\n")
    module.run(LIBRARY + "go build")
    assert (module.folder / "vendor/sixphase/LICENSE").is_file()
    module.check_cluster("app")


@pytest.mark.slow
def test_packaged_module_serves_on_a_cluster(module):
    module.run(LIBRARY + documented("The module from its package"))
    module.check_cluster("app")


@pytest.mark.slow
def test_build_without_cgo_says_how_to_get_it(module):
    message = module.refusal(documented("The module from a git URL"), CGO_ENABLED="0")
    assert "apt-get install gcc; go env -w CGO_ENABLED=1" in message
    assert "undefined" not in message


def test_missing_library_is_named(module):
    done = module.attempt(documented("The module from a git URL"), **module.without("sixphase"))
    assert done.stdout.count("Package sixphase was not found") == 1, done.stdout


def test_old_library_is_named_with_the_command_that_installs_it(module, tmp_path):
    current = Path(sys.prefix, "lib/pkgconfig/sixphase.pc").read_text()
    old = current.partition(" -DSIX_VERSION")[0] + " -DSIX_VERSION_MAJOR=0 -DSIX_VERSION_MINOR=0\n"
    (tmp_path / "sixphase.pc").write_text(old)
    done = module.attempt(documented("The module from a git URL"), PKG_CONFIG_PATH=str(tmp_path))
    assert done.stdout.count("error:") == 1, done.stdout
    assert "sixphase needs libsixphase" in done.stdout and "cmake --install" in done.stdout
