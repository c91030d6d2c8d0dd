"""Noticing that source files have changed, for --reload."""

import asyncio
import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

# The least pause between two scans. Longer ones keep a large tree to a fifth of a core.
PAUSE = 0.2
_NEVER = ("__pycache__", "node_modules", ".*")


class Sources:
    """Compares the times and sizes of files, which also works on shared and network folders."""

    def __init__(
        self, folders: Sequence[str], includes: Sequence[str], excludes: Sequence[str]
    ) -> None:
        self._folders = [os.path.abspath(folder) for folder in folders]
        self._includes = includes
        self._excludes = [os.path.normpath(pattern) for pattern in excludes]
        self._pause = PAUSE
        self._seen = self._scan()

    def _files(self, top: str, folder: str) -> Iterator[os.DirEntry[str]]:
        try:
            entries = list(os.scandir(folder))
        except OSError:
            return
        if folder != top and any(entry.name == "pyvenv.cfg" for entry in entries):
            return
        for entry in entries:
            names = (entry.name, entry.path[len(top) :].lstrip("/"), entry.path)
            if _matches(names, self._excludes):
                continue
            usual = not _matches(names[:1], _NEVER)
            if entry.is_dir(follow_symlinks=False):
                if usual:
                    yield from self._files(top, entry.path)
            elif (usual and entry.name.endswith(".py")) or _matches(names, self._includes):
                yield entry

    def _scan(self) -> dict[str, tuple[int, int]]:
        began = time.thread_time()
        found = {}
        for folder in self._folders:
            for entry in self._files(folder, folder):
                with contextlib.suppress(OSError):
                    found[entry.path] = entry.stat().st_mtime_ns, entry.stat().st_size
        self._pause = max(PAUSE, 4 * (time.thread_time() - began))
        return found

    async def changed(self) -> str:
        """Waits until a file has been changed, added or removed, and returns its path."""
        while True:
            await asyncio.sleep(self._pause)
            now = await asyncio.to_thread(self._scan)
            differences = now.items() ^ self._seen.items()
            self._seen = now
            if differences:
                return min(differences)[0]


def _matches(names: Sequence[str], patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns for name in names)
