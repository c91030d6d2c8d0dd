"""The library has its recorded ABI, and the check of that notices each kind of change."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
INCLUDE = ROOT / "libcore/include"
LIBRARY = "build/libcore/libsixphase.so"
DEBIAN = "packaging/debian/libsixphase1.symbols"


def check(tree, *options):
    command = [sys.executable, tree / "tools/abi.py", *options]
    return subprocess.run(command, capture_output=True, text=True)


def refusal(tree, *options):
    result = check(tree, *options)
    assert result.returncode == 1
    return result.stderr


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def edit_header(tree, name, old, new):
    edit(tree / f"libcore/include/sixphase/{name}.h", old, new)


def relink(tree, remove=(), add=(), soname="libsixphase.so.1", node="SIXPHASE_1"):
    """Replaces the library by one that has the recorded functions, but for these changes."""
    _, *symbols = (tree / "packaging/abi/symbols.txt").read_text().split()
    names = {symbol.partition("@")[0] for symbol in symbols} - {*remove} | {*add}
    (tree / "a.c").write_text("".join(f"void {name}(void) {{}}\n" for name in names))
    (tree / "a.map").write_text(f"{node} {{ global: *; }};")
    options = f"-Wl,-soname,{soname},--version-script,a.map"
    subprocess.run(["cc", "-shared", options, "a.c", "-o", LIBRARY], cwd=tree, check=True)


@pytest.fixture
def tree(tmp_path):
    """A copy of all that the check reads."""
    for folder in "libcore/include", "packaging/abi":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for file in "CMakeLists.txt", "tools/abi.py", "tools/version.sh", DEBIAN, LIBRARY:
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / file, tmp_path / file)
    return tmp_path


def test_the_library_has_the_recorded_abi():
    result = check(ROOT)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("header", "old", "new", "named"),
    [
        ("timer", "uint64_t delay_ns", "uint32_t delay_ns", "six_timer_start"),
        ("timer", "uint64_t delay_ns", "int64_t delay_ns", "six_timer_start"),
        ("base", "six_now(void)", "six_now(int32_t clock)", "six_now"),
        ("base", "uint64_t six_now", "double six_now", "six_now"),
        ("value", "*owner;", "*owner; int32_t more;", "six_value"),
        ("value", "kind;\n    int32_t tag;", "tag;\n    int32_t kind;", "six_value"),
        ("value", "*args, size_t count)", "*args)", "six_callback"),
        ("value", "SIX_HOST = 10", "SIX_HOST = 11", "SIX_HOST 10"),
        ("status", "X(ENOENT, -2,", "X(ENOENT, -999,", "SIX_ENOENT -2"),
    ],
)
def test_a_changed_declaration_is_a_break(tree, header, old, new, named):
    edit_header(tree, header, old, new)
    message = refusal(tree)
    assert named in message
    assert "This breaks the ABI" in message


def test_a_removed_function_is_recorded_only_on_request(tree):
    relink(tree, remove=["six_now"])
    assert "six_now is declared but not exported" in refusal(tree)
    edit_header(tree, "base", "SIX_API uint64_t six_now(void);", "")
    assert "six_now@SIXPHASE_1 is gone" in refusal(tree, "--renew")
    assert check(tree, "--renew", "--allow-break").returncode == 0
    assert check(tree).returncode == 0


def test_another_soname_or_symbol_version_is_a_break(tree):
    relink(tree, soname="libsixphase.so.2", node="SIXPHASE_2")
    message = refusal(tree)
    assert "libsixphase.so.1 is gone" in message
    assert "six_now@SIXPHASE_1 is gone" in message


def test_an_addition_must_be_declared_and_recorded(tree):
    relink(tree, add=["six_novel"])
    assert "six_novel is exported but not declared" in refusal(tree, "--renew")
    novel = "enum { SIX_NOVEL = 7 }; SIX_API void six_novel(int32_t a); SIX_API uint64_t"
    edit_header(tree, "base", "SIX_API uint64_t", novel)
    message = refusal(tree)
    assert "six_novel@SIXPHASE_1 is new\nSIX_NOVEL 7 is new" in message
    assert "./dev abi --renew" in message

    edit(tree / "CMakeLists.txt", "sixphase VERSION ", "sixphase VERSION 99.0.0 ")
    assert check(tree, "--renew").returncode == 0
    added = {*(tree / DEBIAN).read_text().splitlines()} - {
        *(ROOT / DEBIAN).read_text().splitlines()
    }
    assert added == {" six_novel@SIXPHASE_1 99.0.0"}
    edit_header(tree, "base", "six_novel(int32_t a)", "six_novel(int64_t a)")
    assert "This breaks the ABI" in refusal(tree)


@pytest.mark.parametrize(
    ("language", "standard"), [("c", "c11"), ("c++", "c++11"), ("c++", "c++20")]
)
def test_each_header_compiles_alone(language, standard):
    headers = sorted(INCLUDE.rglob("*.h"))
    assert len(headers) > 1
    strict = "-Wall", "-Wextra", "-Wpedantic", "-Wundef", "-Wconversion", "-Werror"
    command = ["cc", "-x", language, f"-std={standard}", *strict, "-fsyntax-only", "-I", INCLUDE]
    subprocess.run([*command, *headers], check=True)


def test_cxx_links_every_function_by_its_c_name(tmp_path):
    _, *symbols = (ROOT / "packaging/abi/symbols.txt").read_text().split()
    addresses = ", ".join(f"(void *){symbol.partition('@')[0]}" for symbol in symbols)
    source = tmp_path / "all.cc"
    source.write_text(f"#include <sixphase.h>\nvoid *all[] = {{{addresses}}};\nint main() {{}}\n")
    subprocess.run(["c++", "-I", INCLUDE, source, ROOT / LIBRARY, "-o", tmp_path / "a"], check=True)


def test_ctypes_alone_serves_a_request():
    program = ROOT / "libcore/examples/ffi.py"
    command = [sys.executable, "-I", "-S", program, ROOT / LIBRARY]
    output = subprocess.check_output(command, text=True, timeout=60)
    assert output.splitlines() == ["Hello from GET /ctypes", "released", "refused: ESTALE"]
