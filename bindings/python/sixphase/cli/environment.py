"""Reading a file of environment variables, in the usual ".env" form."""

import os
import re

_ENTRY = re.compile(
    r"""
    [ \t]*
    (?: (?:export[ \t]+)? (?P<name>[A-Za-z_][\w.]*) [ \t]*=
        (?: [ \t]* '(?P<single>[^']*)'
          | [ \t]* "(?P<double>(?:\\.|[^"\\])*)"
          | (?![ \t]*['"]) (?P<bare>(?:[ \t]*[^\s\#]|(?<![ \t])\#)*)
        )
        [ \t]*
    )?
    (?:\#[^\n]*)? (?:\n|\Z)
    """,
    re.VERBOSE | re.DOTALL,
)
_REFERENCE = r"\$\{(?P<name>\w+)(?::-(?P<usual>[^}]*))?\}"
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\", "$": "$"}


def read(path: str) -> dict[str, str]:
    """Returns the file's variables that are not set already. Raises OSError or ValueError."""
    with open(path, encoding="utf-8-sig") as file:
        text = file.read()
    found: dict[str, str] = {}

    def replace(match: re.Match[str]) -> str:
        if match["name"] is None:
            return _ESCAPES.get(match[0][1], match[0])
        return os.environ.get(match["name"], found.get(match["name"])) or match["usual"] or ""

    at = 0
    while at < len(text):
        entry = _ENTRY.match(text, at)
        if entry is None or "\0" in entry[0]:
            # Not the line itself, which may hold a secret.
            number = text.count("\n", 0, at) + 1
            raise ValueError(f"line {number} is not NAME=VALUE")
        at = entry.end()
        if entry["single"] is not None:
            found[entry["name"]] = entry["single"]
        elif entry["double"] is not None:
            found[entry["name"]] = re.sub(rf"\\.|{_REFERENCE}", replace, entry["double"])
        elif entry["bare"] is not None:
            found[entry["name"]] = re.sub(_REFERENCE, replace, entry["bare"].strip())
    return {name: value for name, value in found.items() if name not in os.environ}
