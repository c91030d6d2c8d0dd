"""Installs and builds what a contender needs, under build/bench, and notes the versions."""

import functools
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from datetime import date
from pathlib import Path

from .model import Failure
from .processes import free_port

ROOT = Path(__file__).resolve().parents[3]
PROGRAMS = ROOT / "tests/bench/programs"
WORK = ROOT / "build/bench"
_UNPACKED = WORK / "debian"
_PACKAGE_SOURCES = [
    "CMakeLists.txt",
    "pyproject.toml",
    "cmake",
    "libcore",
    "bindings/python",
]


def output(*command: object) -> str:
    """Runs a step of the preparation, and returns all that it printed."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words,
            cwd=ROOT,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
    except OSError as error:
        raise Failure(f"cannot run {words[0]}: {error.strerror}") from None
    if done.returncode != 0:
        raise Failure(f"{' '.join(words)} failed:\n{done.stdout[-3000:]}")
    return done.stdout.strip()


@functools.cache
def python_version(interpreter: str) -> str:
    return output(interpreter, "-c", "import platform; print(platform.python_version())")


@functools.cache
def python_label(interpreter: str) -> str:
    """Such as "3.13", or "3.14t" for a free-threaded build."""
    ask = "import sysconfig; print(sysconfig.get_config_var('Py_GIL_DISABLED') and 't' or '')"
    return python_version(interpreter).rpartition(".")[0] + output(interpreter, "-c", ask)


@functools.cache
def _sources_digest() -> str:
    digest = hashlib.sha256()
    listing = output("git", "ls-files", "-coz", "--exclude-standard", *_PACKAGE_SOURCES)
    for name in sorted(listing.split("\0")):
        if (ROOT / name).is_file():
            digest.update(name.encode() + b"\0" + (ROOT / name).read_bytes())
    return digest.hexdigest()


@functools.cache
def _virtual_environment(interpreter: str) -> Path:
    home = output(interpreter, "-c", "import sys; print(sys.base_prefix)")
    tag = hashlib.sha256(home.encode()).hexdigest()[:8]
    folder = WORK / f"python-{python_version(interpreter)}-{tag}"
    if not (folder / "bin/pip").exists():
        output(interpreter, "-m", "venv", folder)
    return folder


@functools.cache
def _install(folder: Path, requirement: str) -> str:
    """Returns the version. Ours is installed when its sources change, and a peer once a day."""
    ours = requirement == "."
    name = "sixphase" if ours else re.split(r"[^\w.-]", requirement)[0]
    state = _sources_digest() if ours else f"{requirement} {date.today()}"
    stamp = folder / f"{name}.installed"
    if not stamp.exists() or json.loads(stamp.read_text())[0] != state:
        print(f"Installing {name} in {folder.relative_to(ROOT)}", file=sys.stderr)
        output(folder / "bin/pip", "install", "--quiet", "--upgrade", requirement)
        ask = f"import importlib.metadata as m; print(m.version({name!r}))"
        stamp.write_text(json.dumps([state, output(folder / "bin/python", "-c", ask)]))
    return f"{name} {json.loads(stamp.read_text())[1]}"


@functools.cache
def _compile(source: Path, flags: tuple[str, ...]) -> Path:
    WORK.mkdir(parents=True, exist_ok=True)
    binary = WORK / source.stem
    fresh = WORK / f"{source.stem}.{os.getpid()}"
    output("cc", "-O2", "-Wall", "-Wextra", "-D_GNU_SOURCE", source, "-o", fresh, *flags)
    return fresh.replace(binary)


def _unpack(package: str) -> None:
    _UNPACKED.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        output("env", "--chdir", folder, "apt-get", "download", package)
        output("dpkg-deb", "--extract", *Path(folder).glob("*.deb"), _UNPACKED)


def load_generator() -> Path:
    flags = output("pkg-config", "--cflags", "--libs", "libllhttp", "libnghttp2", "openssl").split()
    return _compile(Path(__file__).with_name("load.c"), tuple(flags))


class Environment:
    """What a contender's function is given. A server listens on 127.0.0.1 at `port`, or $PORT."""

    def __init__(self, interpreter: str, scratch: Path) -> None:
        self.interpreter = interpreter
        self.scratch = scratch
        self.port = free_port()
        self.versions: set[str] = set()

    @property
    def python_release(self) -> tuple[int, ...]:
        return tuple(map(int, python_version(self.interpreter).split(".")[:2]))

    def pip(self, *requirements: str) -> Path:
        """Installs Python packages, "." being sixphase, and returns the bin folder."""
        folder = _virtual_environment(self.interpreter)
        self.versions.add(f"Python {python_version(self.interpreter)}")
        self.versions.update(_install(folder, requirement) for requirement in requirements)
        return folder / "bin"

    def python(self, *requirements: str) -> Path:
        """As `pip`, but returns the interpreter."""
        return self.pip(*requirements) / "python"

    def debian(self, *packages: str) -> None:
        output(ROOT / "tools/setup.sh", *packages)

    def tool(
        self, name: str, package: str, version_flag: str = "--version", *, service: bool = False
    ) -> str:
        """Finds a program on PATH, where a newer release can be put, or installs Debian's.

        The package of a `service` is only unpacked, since installing it would start the service.
        """
        path = f"{os.environ['PATH']}:{_UNPACKED}/usr/sbin:{_UNPACKED}/usr/bin"
        if not shutil.which(name, path=path):
            (_unpack if service else self.debian)(package)
        program = shutil.which(name, path=path) or name
        version = re.search(r"\d+(\.\d+)+", output(program, version_flag))
        self.versions.add(f"{name} {version[0]}" if version else name)
        return program

    def library(self, module: str, package: str) -> list[str]:
        """Installs Debian's package of a C library, and returns pkg-config's flags for it."""
        self.debian(package)
        self.versions.add(f"{module} {output('dpkg-query', '-Wf', '${Version}', package)}")
        return output("pkg-config", "--cflags", "--libs", module).split()

    def compile(self, source: str, *flags: str) -> Path:
        """Builds a C file of programs/."""
        return _compile(PROGRAMS / source, flags)

    def compile_ours(self, source: str) -> Path:
        """Builds a C file of programs/ against the shared library, as a user's program is."""
        prefix = ROOT / ".venv"
        link = [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lsixphase"]
        return self.compile(source, f"-I{prefix}/include", *link)
