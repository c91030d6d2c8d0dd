"""Starts a pinned program, and accounts for it together with all its threads and processes."""

import contextlib
import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from .model import Failure

Command = Sequence[object]

_CORES = sorted(os.sched_getaffinity(0))
SERVER_CORE, LOAD_CORE = _CORES[-1], _CORES[0]
_TICK_NS = 10**9 // os.sysconf("SC_CLK_TCK")
# Fields of /proc/PID/stat, counted from the one after the name.
_PARENT, _SESSION, _REAPED_USER, _REAPED_SYSTEM = 1, 3, 13, 14


def pin(command: Command, core: int | None) -> list[str]:
    """Puts a command on one core, and has it told to end if the harness is killed."""
    pinning = [] if core is None else ["taskset", "--cpu-list", core]
    return [str(word) for word in ("setpriv", "--pdeathsig", "TERM", *pinning, *command)]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _stat(pid: int) -> list[bytes]:
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()


def _cpu_clock(pid: int) -> int:
    """Returns what clock_getcpuclockid(3) does. That clock counts ended threads too."""
    return (~pid << 3) | 2


class Process:
    """A program in a session of its own, with its output in a file. Leaving `with` ends it all."""

    def __init__(
        self,
        command: Command,
        *,
        port: int = 0,
        pinned: bool = True,
        cwd: Path | None = None,
    ) -> None:
        self.port = port
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115 - closed by __exit__
        self._counted = 0
        self._child = subprocess.Popen(
            pin(command, SERVER_CORE if pinned else None),
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            cwd=cwd,
            env={**os.environ, "PORT": str(port)},
            start_new_session=True,
        )

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        # Twice, in case a supervisor replaced a worker in between.
        for _attempt in range(2):
            for pid in self.family():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        self._child.wait()
        self._log.close()

    def family(self) -> list[int]:
        """Lists the members of its session, and their descendants."""
        stats = {}
        for name in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                stats[int(name)] = _stat(int(name))
        stats = {pid: stat for pid, stat in stats.items() if stat}
        found = [pid for pid, stat in stats.items() if int(stat[_SESSION]) == self._child.pid]
        for parent in found:
            found += [p for p, s in stats.items() if int(s[_PARENT]) == parent and p not in found]
        return found

    def cpu_ns(self) -> int:
        """Returns its user and system time, once it has finished what it had put off."""
        family = self.family()
        total = self._cpu_ns(family)
        for _ in range(50):
            time.sleep(0.002)
            earlier, total = total, self._cpu_ns(family)
            if total - earlier < 50_000:
                break
        return total

    @staticmethod
    def _cpu_ns(family: list[int]) -> int:
        total = 0
        for pid in family:
            with contextlib.suppress(OSError, IndexError):
                stat = _stat(pid)
                total += (int(stat[_REAPED_USER]) + int(stat[_REAPED_SYSTEM])) * _TICK_NS
                total += time.clock_gettime_ns(_cpu_clock(pid))
        return total

    def rss(self) -> int:
        """Returns its resident bytes, from the page tables: the kernel's counters are rounded."""
        total = 0
        for pid in self.family():
            with contextlib.suppress(OSError, IndexError):
                rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
                total += int(rollup.partition("\nRss:")[2].split()[0]) * 1024
        return total

    def new_lines(self) -> int:
        """Counts the lines that it has written since the last call."""
        lines = 0
        while block := os.pread(self._log.fileno(), 1 << 20, self._counted):
            self._counted += len(block)
            lines += block.count(b"\n")
        return lines

    def last_words(self) -> str:
        start = max(0, os.fstat(self._log.fileno()).st_size - 1500)
        return os.pread(self._log.fileno(), 1500, start).decode(errors="replace").strip()

    def wait_until_listening(self, seconds: float = 60) -> None:
        deadline = time.monotonic() + seconds
        while self._child.poll() is None:
            with contextlib.suppress(OSError):
                socket.create_connection(("127.0.0.1", self.port), timeout=1).close()
                return
            if time.monotonic() > deadline:
                raise Failure(f"not listening after {seconds:g} s: {self.last_words()}")
            time.sleep(0.01)
        raise Failure(f"exited with {self._child.returncode}: {self.last_words()}")

    def wait_for_output(self, seconds: float = 120) -> str:
        """Waits for a successful exit, and returns the end of its output."""
        try:
            status = self._child.wait(seconds)
        except subprocess.TimeoutExpired:
            raise Failure(f"still running after {seconds:g} s") from None
        if status != 0:
            raise Failure(f"exited with {status}: {self.last_words()}")
        return self.last_words()
