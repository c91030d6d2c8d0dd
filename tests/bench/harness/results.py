"""The file of latest results: one line of JSON for each row, interpreter and setting."""

import json
import os
import platform
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from .model import SETTINGS, Row, Setting, Verdict
from .rounds import Summaries


@dataclass(frozen=True)
class Result:
    row: str
    python: str  # Such as "3.13", or empty for a row that has no Python in it.
    setting: str
    date: str
    machine: str
    versions: list[str]
    contenders: Summaries

    @property
    def key(self) -> tuple[str, str, str]:
        return self.row, self.python, self.setting

    @property
    def judged(self) -> bool:
        """Targets hold from Python 3.12; older interpreters are only reported."""
        return not self.python or tuple(map(int, self.python.rstrip("t").split("."))) >= (3, 12)

    @property
    def figures(self) -> dict[str, float]:
        return {name: summary["figure"] for name, summary in self.contenders.items()}

    def verdicts(self, row: Row) -> list[Verdict]:
        return row.judge(self.figures, parse_setting(self.setting))


def parse_setting(text: str) -> Setting:
    return {str(setting): setting for setting in SETTINGS}[text]


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    kernel = platform.release().partition("-")[0]
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    processor = model[1] if model else platform.machine()
    return f"{os.cpu_count()} cores of {processor}, Linux {kernel}, {system}"


def load(path: Path) -> list[Result]:
    lines = path.read_text().splitlines() if path.exists() else []
    return [Result(**json.loads(line)) for line in lines]


def merge(path: Path, result: Result) -> None:
    """Replaces the one result for the same row, interpreter and setting."""
    results = {old.key: old for old in load(path)} | {result.key: result}
    lines = [json.dumps(asdict(results[key]), separators=(",", ":")) for key in sorted(results)]
    path.write_text("\n".join(lines) + "\n")
