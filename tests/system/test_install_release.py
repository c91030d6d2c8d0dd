"""What a release rests on: one version number, and a valid workflow."""

import re

import pytest
from installing import VERSION

import sixphase


def test_library_has_the_projects_version():
    assert sixphase.__version__ == VERSION


def test_cargo_files_have_the_version_and_follow_a_new_one(outside):
    outside.run('git clone --quiet "$SIXPHASE" . && tools/version.sh --write')
    assert not outside.run("git diff"), "run ./dev generate"
    outside.run(f"sed -i 's/VERSION {VERSION} /VERSION 98.7.6 /' CMakeLists.txt")
    outside.run("tools/version.sh --write")
    manifests = outside.run("git ls-files '*Cargo.toml' | xargs cat")
    assert f'{VERSION}"' not in manifests and '"=98.7.6"' in manifests
    locks = outside.run("git ls-files '*Cargo.lock' | xargs cat")
    assert set(re.findall(r'"sixphase(?!-bench).*\nversion = "(.*)"', locks)) == {"98.7.6"}


def test_unknown_kind_of_package_is_refused_with_the_known_ones(outside):
    done = outside.attempt('"$SIXPHASE/dev" package python wheel')
    assert done.returncode == 2
    assert re.search(r'"wheel".* python ', done.stdout)


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_workflow_passes_actionlint(outside):
    outside.run("micromamba create -qy -p ./tools --override-channels -c conda-forge actionlint")
    outside.run('tools/bin/actionlint "$SIXPHASE/.github/workflows/release.yml"')
