"""Compares the built library and its headers with the recorded ABI, or renews the record."""

import argparse
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
INCLUDE = ROOT / "libcore/include"
LIBRARY = ROOT / "build/libcore/libsixphase.so"
BASELINE = ROOT / "packaging/abi/baseline.xml"
SYMBOLS = ROOT / "packaging/abi/symbols.txt"
CONSTANTS = ROOT / "packaging/abi/constants.txt"
DEBIAN = ROOT / "packaging/debian/libsixphase1.symbols"
DECLARATION = re.compile(r'__attribute__\(\(visibility\("default"\)\)\)([^;(]*?(\w+)\([^;]*);')


@dataclass
class Interface:
    soname: str
    symbols: list[str]
    declared: list[str]
    constants: list[str]
    types: Path


def run(*command: str | Path, text: str = "") -> str:
    result = subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True)
    if result.returncode != 0:
        sys.exit(f"{command[0]} failed")
    return result.stdout


def describe_types(headers: str, work: Path) -> Path:
    """Has abidw describe a library of empty functions, each defined from its public declaration.

    A function is exported only if its definition has seen that declaration, so the real library
    has the same signatures. Its debug data would add private types and the dependencies'.
    """
    source = headers + "".join(f"{head} {{}}\n" for head, _ in DECLARATION.findall(headers))
    library, description = work / "public.so", work / "public.xml"
    run("gcc", "-std=c11", "-gdwarf-4", "-w", "-shared", "-fPIC", "-nostdlib", "-o", library,
        "-xc", "-", text=source)  # fmt: skip
    run("abidw", "--no-architecture", "--no-corpus-path", "--no-comp-dir-path", "--no-show-locs",
        "--no-parameter-names", "--type-id-style", "hash", "--out-file", description,
        library)  # fmt: skip
    return description


def list_constants(headers: str, work: Path) -> list[str]:
    """Their enums have no names and are in no signature, so abidiff does not see them."""
    names = sorted(set(re.findall(r"\bSIX_\w+", headers)))
    calls = "".join(f'__builtin_printf("{name} %lld\\n", (long long){name});' for name in names)
    run("gcc", "-o", work / "constants", "-xc", "-", text=f"{headers} int main(void) {{{calls}}}")
    return run(work / "constants").splitlines()


def read_interface(work: Path) -> Interface:
    includes = "".join(f'#include "{path}"\n' for path in sorted(INCLUDE.rglob("*.h")))
    headers = run("gcc", "-std=c11", "-E", "-P", "-I", INCLUDE, "-xc", "-", text=includes)
    table = [line.split() for line in run("nm", "-D", "--defined-only", LIBRARY).splitlines()]
    return Interface(
        soname=re.findall(r"SONAME +(\S+)", run("objdump", "-p", LIBRARY))[0],
        symbols=sorted(name.replace("@@", "@") for _, kind, name in table if kind != "A"),
        declared=[name for _, name in DECLARATION.findall(headers)],
        constants=list_constants(headers, work),
        types=describe_types(headers, work),
    )


def lines(path: Path) -> list[str]:
    return path.read_text().splitlines()


def only_in(first: list[str], second: list[str], remark: str) -> list[str]:
    return [f"{entry} {remark}" for entry in sorted(set(first) - set(second))]


def find_mismatches(now: Interface) -> list[str]:
    exported = [symbol.partition("@")[0] for symbol in now.symbols]
    return [
        *only_in(now.declared, exported, "is declared but not exported"),
        *only_in(exported, now.declared, "is exported but not declared"),
    ]


def find_breaks(now: Interface) -> list[str]:
    # What abidiff calls harmless includes a change of a typedef, which breaks users' sources.
    command = "abidiff", "--no-default-suppression", "--no-added-syms", "--harmless"
    difference = subprocess.run([*command, BASELINE, now.types], stdout=subprocess.PIPE, text=True)
    return [
        *only_in(lines(SYMBOLS), [now.soname, *now.symbols], "is gone"),
        *only_in(lines(CONSTANTS), now.constants, "is gone or has another value"),
        *([difference.stdout or "abidiff failed"] if difference.returncode != 0 else []),
    ]


def debian_symbols(now: Interface) -> list[str]:
    """Each symbol keeps the version that first had it."""
    version = run(ROOT / "tools/version.sh").strip()
    since = dict(line.split() for line in lines(DEBIAN) if line.startswith(" "))
    nodes = sorted({symbol.partition("@")[2] for symbol in now.symbols})
    symbols = [f"{node}@{node}" for node in nodes] + now.symbols
    return [
        f"{now.soname} {now.soname.replace('.so.', '')} #MINVER#",
        "* Build-Depends-Package: libsixphase-dev",
        *(f" {symbol} {since.get(symbol, version)}" for symbol in symbols),
    ]


def find_additions(now: Interface) -> list[str]:
    return [
        *only_in(now.symbols, lines(SYMBOLS), "is new"),
        *only_in(now.constants, lines(CONSTANTS), "is new"),
        *([f"{DEBIAN.name} is stale"] if debian_symbols(now) != lines(DEBIAN) else []),
    ]


def renew(now: Interface) -> None:
    for path, content in (
        (BASELINE, lines(now.types)),
        (SYMBOLS, [now.soname, *now.symbols]),
        (CONSTANTS, now.constants),
        (DEBIAN, debian_symbols(now)),
    ):
        path.write_text("".join(f"{line}\n" for line in content))


def refuse(findings: list[str], verdict: str) -> None:
    if findings:
        sys.exit("\n".join([*findings, verdict]))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev abi", description=__doc__)
    parser.add_argument("--renew", action="store_true", help="record what has been added")
    parser.add_argument("--allow-break", action="store_true", help="with --renew: record anything")
    options = parser.parse_args()
    if options.allow_break and not options.renew:
        parser.error("--allow-break needs --renew")
    with tempfile.TemporaryDirectory() as work:
        now = read_interface(Path(work))
        refuse(find_mismatches(now), "The headers and the library disagree.")
        if not options.allow_break:
            refuse(find_breaks(now), "This breaks the ABI. docs/abi.md says what may change.")
        if options.renew:
            renew(now)
        refuse(find_additions(now), "The ABI has grown. To record that: ./dev abi --renew")
    print(f"{now.soname} has its {len(now.symbols)} functions and {len(now.constants)} constants.")


if __name__ == "__main__":
    main()
