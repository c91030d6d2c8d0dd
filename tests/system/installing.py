"""Runs the commands of docs/install.md, in a folder outside the checkout."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from clusters import BUILT, free_port, refuses
from command import Command, until

ROOT = Path(__file__).parents[2]
VERSION = subprocess.check_output([ROOT / "tools/version.sh"], text=True).strip()


def documented(heading):
    """The shell block under a heading."""
    sections = re.split(r"(?m)^##+ (.*)\n", (ROOT / "docs/install.md").read_text())
    (block,) = re.findall(r"(?ms)^```sh\n(.*?)^```$", sections[sections.index(heading) + 1])
    return block


def if_built(binding):
    return pytest.mark.skipif(binding not in BUILT, reason="SIXPHASE_BINDINGS leaves it out")


def snapshot(folder):
    """Makes a repository of the working tree, so that what is not yet committed is tested too."""
    script = """
        source packaging/common.sh && copy_sources "$1" . && cd "$1"
        git init --quiet && git add --all
        git -c user.name=Tests -c user.email=tests@localhost -c commit.gpgsign=false commit -qm Tree
        mkdir .venv && ln -s "$2/lib" .venv
    """
    subprocess.run(["bash", "-ec", script, "-", folder, sys.prefix], cwd=ROOT, check=True)
    return folder


class Outside:
    """A user's folder and shell."""

    def __init__(self, folder, clone):
        self.folder = folder / "app"
        self.folder.mkdir()
        self._modules = folder / "pkgconfig"
        self.env = {**os.environ, "SIXPHASE": str(clone), "SIXPHASE_URL": clone.as_uri()}
        for name in "PKG_CONFIG_PATH", "SIXPHASE_DIST", "SIXPHASE_PYTHONS", "CARGO_TARGET_DIR":
            self.env.pop(name, None)

    def attempt(self, script, **variables):
        return subprocess.run(
            ["bash", "-ec", script],
            cwd=self.folder,
            env={**self.env, **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, script, **variables):
        done = self.attempt(script, **variables)
        assert done.returncode == 0, done.stdout
        return done.stdout

    def refusal(self, script, **variables):
        """The output of a build that fails with one message of ours."""
        done = self.attempt(script, **variables)
        assert done.returncode != 0
        assert done.stdout.count("sixphase needs") == 1, done.stdout
        return done.stdout

    def without(self, *modules):
        """Variables with which pkg-config finds the system's modules, but for these."""
        self._modules.mkdir()
        for folder in self.run("pkg-config --variable=pc_path pkg-config").strip().split(":"):
            for path in Path(folder).glob("*.pc"):
                if path.stem not in modules and not (self._modules / path.name).exists():
                    (self._modules / path.name).write_bytes(path.read_bytes())
        return {"PKG_CONFIG_LIBDIR": str(self._modules)}

    def check_cluster(self, program, *arguments, started="is ready"):
        """Runs a program that has two workers on $PORT, each of which must answer."""
        port = free_port()
        arguments = [argument.replace("$PORT", str(port)) for argument in arguments]
        options = {"program": [self.folder / program], "env": {"PORT": str(port)}}
        answers = set()
        with Command(*arguments, cwd=self.folder, **options) as server:

            def both_answered():
                url = f"http://127.0.0.1:{port}"
                answers.add(server.client.get(url, headers={"connection": "close"}).text.strip())
                return len(answers) >= 2

            server.expect(f"(?s){started}.*{started}")
            until(lambda: not refuses(port), lambda: server.output)
            until(both_answered, lambda: answers)
            assert answers == {"Hello from worker 1", "Hello from worker 2"}
            assert server.stop() == 0, server.output
