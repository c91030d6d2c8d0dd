"""usage: reference.py FOLDER

Writes the C reference into the folder: a page for each public header, from its comments.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HEADERS = Path(__file__).parents[1] / "libcore/include/sixphase"
NOTICE = "<!-- Written by ./dev generate, from the headers' comments. -->"

NAME = r"\b(?:six|SIX)_\w+"
COMMENT = r"/\*(?:(?!\*/).)*\*/"
# A documenting comment, if there is one, and the declaration that follows it.
DECLARATION = re.compile(
    rf"^(?:(?=/\*\*)({COMMENT})\s*)?"
    r"^(SIX_API [^;]*;|(?:enum|typedef struct \w+) \{.*?\} ?\w*;$|typedef [^;]*;)",
    re.MULTILINE | re.DOTALL,
)
# The header's first comment, and any other that stands by itself.
NOTE = re.compile(rf"\A{COMMENT}|^(?=/\* ){COMMENT}(?=\n\n)", re.MULTILINE | re.DOTALL)
CONSTANT = re.compile(
    rf"(?:(?=/\*\* |/\*\*\n)({COMMENT})\s*)?(SIX_\w+) = ([^,/}}\n]+),?"
    rf"(?: *(?=/\*\*<)({COMMENT}))?",
    re.DOTALL,
)


@dataclass
class Entry:
    """A declaration: a function or a type, or else a group of constants."""

    name: str
    comment: str
    code: str
    constants: list[tuple[str, str, str]]


def text_of(comment: str) -> str:
    inside = re.sub(r"^/\*\*?<?|\*/$", "", comment)
    return re.sub(r"(?m)^ *\*( |$)", "", inside).strip()


def entries_of(source: str) -> Iterator[Entry]:
    for comment, code in DECLARATION.findall(source):
        if code.startswith("enum"):
            constants = [
                (name, value.strip(), text_of(before or after))
                for before, name, value, after in CONSTANT.findall(code)
            ]
            if "SIX_STATUS_CONSTANT" in code:
                errors = re.findall(r'X\((\w+), (-\d+), "(.*)"\)', source)
                constants += [(f"SIX_{name}", value, text) for name, value, text in errors]
            yield Entry(constants[0][0], text_of(comment), "", constants)
        else:
            bare = re.sub(COMMENT, "", code, flags=re.DOTALL)
            found = re.search(r"\(\*(\w+)\)" if code.startswith("typedef") else r"(\w+)\(", bare)
            name = found[1] if found else re.findall(r"\w+", bare)[-1]
            if code.startswith("SIX_API "):
                code = code.removeprefix("SIX_API ").replace("\n" + " " * len("SIX_API "), "\n")
            yield Entry(name, text_of(comment), code, [])


def heading_of(entry: Entry) -> str:
    return f"{entry.name} and others" if len(entry.constants) > 1 else entry.name


def prose(text: str, page: str, links: dict[str, str]) -> str:
    """Makes Markdown of a comment: names become links, and nothing else takes a meaning."""

    def convert(match: re.Match[str]) -> str:
        word = match[0]
        if word in links:
            return f"[`{word}`]({links[word].removeprefix(page)})"
        if len(word) == 1:
            return f"\\{word}"
        return word if word.startswith("`") else f"`{word}`"

    return re.sub(rf"`[^`]*`|{NAME}|[*<\\\[]", convert, text)


def page_of(page: str, summary: str, entries: list[Entry], links: dict[str, str]) -> Iterator[str]:
    yield f"# sixphase/{page.removesuffix('.md')}.h\n\n{NOTICE}\n\n{prose(summary, page, links)}"
    for entry in entries:
        yield f"## {heading_of(entry)}"
        if entry.code:
            yield f"```c\n{entry.code}\n```"
        if entry.comment:
            yield prose(entry.comment, page, links)
        if entry.constants:
            rows = ["| Constant | Value | Meaning |", "|---|---|---|"]
            for name, value, text in entry.constants:
                meaning = " ".join(prose(text, page, links).split()).replace("|", "\\|")
                rows.append(f"| `{name}` | {value} | {meaning} |")
            yield "\n".join(rows)


def main(folder: Path) -> None:
    sources = {f"{path.stem}.md": path.read_text() for path in sorted(HEADERS.glob("*.h"))}
    pages = {page: list(entries_of(source)) for page, source in sources.items()}
    links = {
        name: f"{page}#{heading_of(entry).lower().replace(' ', '-')}"
        for page, entries in pages.items()
        for entry in entries
        for name in [entry.name, *(constant[0] for constant in entry.constants)]
    }
    index = [
        f"# The C reference\n\n{NOTICE}\n",
        "`<sixphase.h>` includes all of these. [Using the library from C](../c.md) has the rules",
        "that they share: errors, lifetimes and threads.\n",
        "| Header | Has |\n|---|---|",
    ]
    folder.mkdir(parents=True, exist_ok=True)
    for page, source in sources.items():
        declared = re.findall(r"(?m)^SIX_API [^(]*?(\w+)\(|\b(SIX_\w+) = ", source)
        if missing := {function or constant for function, constant in declared} - links.keys():
            sys.exit(f"tools/reference.py cannot read the declarations of {sorted(missing)}")
        summary = "\n\n".join(map(text_of, NOTE.findall(source)))
        blocks = page_of(page, summary, pages[page], links)
        (folder / page).write_text("\n\n".join(blocks) + "\n")
        first = " ".join(prose(summary, "README.md", links).partition("\n\n")[0].split())
        index.append(f"| [{page.removesuffix('.md')}.h]({page}) | {first} |")
    (folder / "README.md").write_text("\n".join(index) + "\n")


main(Path(sys.argv[1]))
