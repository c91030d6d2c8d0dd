"""Turns SWIG's wrapper into type stubs, from the marks that the typemaps leave in it."""

import keyword
import re
import sys

PREAMBLE = """\
# Written by ./dev generate.
from collections.abc import Callable, Iterable
from os import PathLike
from typing import TypeAlias

from _typeshed import ReadableBuffer

from sixphase._native import Object

Callback: TypeAlias = Callable[..., object]
Data: TypeAlias = str | ReadableBuffer
Text: TypeAlias = str | bytes | PathLike[str] | PathLike[bytes]
"""


def signature(name: str, body: str) -> str:
    returned = re.findall(r'RETURNS\("(.*?)"\)', body)
    if not returned or re.search(r"SWIG_(Convert|AsVal|AsChar)", body):
        sys.exit(f"{name} fits no pattern of bindings/python/typemaps.i")
    parameters = [
        f"{parameter}{'_' * keyword.iskeyword(parameter)}: {kind}"
        for parameter, kind in re.findall(r'TAKES\("(\w+)", *"(.*?)"\)', body)
    ]
    outputs = re.findall(r'GIVES\("(.*?)"\)', body)
    results = [kind for kind in returned if kind not in ("Status", "None")] + outputs
    results = results or [returned[0].replace("Status", "int")]
    result = results[0] if len(results) == 1 else f"tuple[{', '.join(results)}]"
    return f"def {name}({', '.join([*parameters, '/'] if parameters else [])}) -> {result}: ..."


def main() -> None:
    source = sys.stdin.read()
    print(PREAMBLE)
    for name in re.findall(r'SWIG_Python_SetConstant\(d, "(SIX_\w+)"', source):
        print(f"{name}: int")
    print()
    for name, body in re.findall(r"(?ms)^SWIGINTERN PyObject \*_wrap_(\w+)\((.*?)^}", source):
        print(signature(name, body))


main()
