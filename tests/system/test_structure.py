"""The rules of the tree's layout and of the ABI that no compiler checks."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "libcore/src"
LAYERS = ["base", "events", "loop", "stream", "pool", "ops", "net", "http", "cluster"]


def c_files(*folders):
    found = [path for folder in folders for path in (ROOT / folder).rglob("*.[ch]")]
    assert found
    return [path for path in found if "generated" not in path.parts]


def code_of(path):
    return re.sub(r'/\*.*?\*/|"(?:\\.|[^"\\\n])*"', " ", path.read_text(), flags=re.DOTALL)


def includes_of(path):
    return re.findall(r'^#include [<"](.+)[">]', path.read_text(), re.MULTILINE)


def test_a_layer_includes_only_itself_and_those_below_it():
    assert sorted(LAYERS) == sorted(folder.name for folder in SOURCE.iterdir())
    for path in c_files("libcore/src"):
        above = LAYERS[LAYERS.index(path.parent.name) + 1 :]
        assert not [name for name in includes_of(path) if name.split("/")[0] in above], path


def test_sixctl_and_the_bindings_see_only_the_public_headers():
    for path in c_files("libcore/ctl", "libcore/examples", "bindings"):
        assert not re.search(r"\bsx_\w", code_of(path)), path
        assert not [name for name in includes_of(path) if (SOURCE / name).exists()], path


def test_public_headers_hold_nothing_that_is_hard_to_bind():
    for path in c_files("libcore/include"):
        for name in includes_of(path):
            assert re.fullmatch(r"sixphase/\w+\.h|std(bool|def|int)\.h", name), path
        hard = r"\b(long|int|unsigned|ssize_t|union)\b|\.\.\.|\w *: *\d"
        assert not re.findall(hard, code_of(path)), path


def test_every_internal_function_is_used():
    code = {path: code_of(path) for path in c_files("libcore/src")}
    words = re.findall(r"\bsx_\w+", " ".join(code.values()))
    for path, text in code.items():
        if path.suffix == ".h":
            for start, name in re.findall(r"^(\w[\w *]*[ *])(sx_\w+)\(", text, re.MULTILINE):
                mentions_if_unused = 1 if "inline" in start else 2
                assert words.count(name) > mentions_if_unused, name
