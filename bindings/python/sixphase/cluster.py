"""A primary that keeps workers running on shared ports, and a worker's view of it."""

from __future__ import annotations

import asyncio
import logging
import os
import signal
import sys
from collections.abc import Generator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from sixphase import _native
from sixphase import _raw as raw
from sixphase._resource import wrap
from sixphase._running import get_loop
from sixphase.errors import Error, from_status
from sixphase.net import _check_port
from sixphase.process import Process, _command, _returncode, _Sender, _spawn_error
from sixphase.timers import nanoseconds

if TYPE_CHECKING:
    from _typeshed import FileDescriptorLike, StrOrBytesPath
    from typing_extensions import Self, TypedDict, Unpack

    class Settings(TypedDict, total=False):
        """Times are in seconds, and a limit of 0 is none. docs/cluster.md has the defaults."""

        policy: Literal["round-robin", "shared"]
        ready_when: Literal["listening", "called", "online", "spawned"]
        main: bool
        respawn: bool
        start_timeout: float
        grace: float
        exit_timeout: float
        drain_delay: float
        hang_timeout: float
        stall_timeout: float
        min_uptime: float
        backoff: float
        max_backoff: float
        max_failures: int
        max_requests: int
        max_requests_jitter: int
        max_memory_bytes: int
        max_age: float
        stop_signal: int


__all__ = ["Cluster", "Member", "Worker", "is_primary", "member", "notify_systemd", "worker_id"]

_logger = logging.getLogger("sixphase.cluster")

_CHOICES = {
    "policy": (raw.SIX_CLUSTER_POLICY, ("round-robin", "shared")),
    "ready_when": (raw.SIX_CLUSTER_READY_WHEN, ("listening", "called", "online", "spawned")),
}
_DURATIONS = {
    "start_timeout": raw.SIX_CLUSTER_START_TIMEOUT_NS,
    "grace": raw.SIX_CLUSTER_GRACE_NS,
    "exit_timeout": raw.SIX_CLUSTER_EXIT_TIMEOUT_NS,
    "drain_delay": raw.SIX_CLUSTER_DRAIN_DELAY_NS,
    "hang_timeout": raw.SIX_CLUSTER_HANG_TIMEOUT_NS,
    "stall_timeout": raw.SIX_CLUSTER_STALL_TIMEOUT_NS,
    "min_uptime": raw.SIX_CLUSTER_MIN_UPTIME_NS,
    "backoff": raw.SIX_CLUSTER_BACKOFF_NS,
    "max_backoff": raw.SIX_CLUSTER_MAX_BACKOFF_NS,
    "max_age": raw.SIX_CLUSTER_MAX_AGE_NS,
}
_NUMBERS = {
    "main": raw.SIX_CLUSTER_MAIN,
    "respawn": raw.SIX_CLUSTER_RESPAWN,
    "max_failures": raw.SIX_CLUSTER_MAX_FAILURES,
    "max_requests": raw.SIX_CLUSTER_MAX_REQUESTS,
    "max_requests_jitter": raw.SIX_CLUSTER_MAX_REQUESTS_JITTER,
    "max_memory_bytes": raw.SIX_CLUSTER_MAX_MEMORY_BYTES,
    "stop_signal": raw.SIX_CLUSTER_STOP_SIGNAL,
}
_STATES = ("starting", "ready", "leaving", "exited")


def worker_id() -> int:
    """Returns this process's id as a worker, from 1 up, or 0 if it is none."""
    return raw.six_cluster_worker_id()


def is_primary() -> bool:
    """Whether this process is no cluster's worker."""
    return not worker_id()


def notify_systemd(state: str) -> bool:
    """Sends systemd a state such as "READY=1", if it listens. A `Cluster` does so by itself."""
    return bool(raw.six_systemd_notify(state))


def _setting(name: str, value: Any) -> tuple[int, int]:
    if name in _CHOICES:
        setting, choices = _CHOICES[name]
        if value not in choices:
            raise ValueError(f"{name} is one of {', '.join(choices)}, not {value!r}")
        return setting, choices.index(value)
    if name not in _DURATIONS and name not in _NUMBERS:
        raise TypeError(f"a cluster has no setting {name!r}")
    if value < 0:
        raise ValueError(f"{name} cannot be negative: {value}")
    if name in _DURATIONS:
        return _DURATIONS[name], min(nanoseconds(value), 2**63 - 1)
    return _NUMBERS[name], value


class Worker(_Sender, kind="worker"):
    """A worker, as its primary sees it.

    It emits "online", "listening" (host, port), "ready", "message" (message), "drain",
    "idle", "disconnect", "exit" (code, signal) and "close".
    """

    def __init__(self, handle: _native.Object) -> None:
        super().__init__(handle)
        self.id = raw.six_worker_get(self, raw.SIX_WORKER_ID)
        self.pid = raw.six_worker_get(self, raw.SIX_WORKER_PID)
        #: From 0 up, and the same for the worker that replaces it.
        self.slot = raw.six_worker_get(self, raw.SIX_WORKER_SLOT)
        #: How many workers its slot had before it.
        self.restarts = raw.six_worker_get(self, raw.SIX_WORKER_RESTARTS)
        self.process: Process = wrap(raw.six_worker_process(self))
        self.returncode: int | None = None
        if not self.closed:
            self._add("exit", self._exited, 0)

    def __repr__(self) -> str:
        return f"<Worker {self.id}, pid {self.pid}, {self.state}>"

    def _exited(self, code: int, number: int) -> None:
        self.returncode = _returncode(code, number)

    @property
    def state(self) -> str:
        """One of "starting", "ready", "leaving" and "exited"."""
        return _STATES[raw.six_worker_get(self, raw.SIX_WORKER_STATE)]

    @property
    def uptime(self) -> float:
        """Seconds since it was spawned."""
        return raw.six_worker_get(self, raw.SIX_WORKER_UPTIME_NS) / 1e9

    @property
    def memory_bytes(self) -> int:
        """Its resident bytes."""
        return raw.six_worker_get(self, raw.SIX_WORKER_MEMORY_BYTES)

    @property
    def connections(self) -> int:
        """Its open connections. Like the two below, as of its last report."""
        return raw.six_worker_get(self, raw.SIX_WORKER_CONNECTIONS)

    @property
    def requests(self) -> int:
        """The requests that it has answered."""
        return raw.six_worker_get(self, raw.SIX_WORKER_REQUESTS)

    @property
    def lag(self) -> float:
        """How many seconds late its loop ran the report."""
        return raw.six_worker_get(self, raw.SIX_WORKER_LAG_NS) / 1e9

    def send(self, message: object) -> bool:
        """Has its `member()` emit "message". False means: `await drain()` before sending more."""
        return self._send_by(raw.six_worker_send, message)

    def withdraw(self, *, replace: bool = False) -> None:
        """Lets it finish its requests and exit: with `replace`, once a successor is ready."""
        if not self.closed:
            raw.six_worker_withdraw(self, replace)

    def kill(self, number: int = signal.SIGTERM) -> bool:
        """Signals it. If that ends it, it is replaced. False means that it has exited."""
        return self.returncode is None and self.process.kill(number)


class Cluster(_Sender, kind="cluster"):
    """A primary, whose `workers` run `command`: by default this program with its arguments.

    It emits "fork" (worker); each worker's "online", "listening", "ready", "message", "disconnect"
    and "exit", with the worker first; "start", "reload" (error or None), "broadcast" (worker, name,
    message), "monitor" (host, port), "stopping", "error" and "close".

    It logs to "sixphase.cluster". Unless `main` is False it handles SIGTERM, SIGINT, SIGHUP,
    SIGTTIN and SIGTTOU. Awaiting it waits until every worker is ready.
    """

    def __init__(
        self,
        command: Sequence[StrOrBytesPath] | None = None,
        *,
        workers: int = 0,
        env: Mapping[str, str | None] | None = None,
        cwd: StrOrBytesPath | None = None,
        stdout: FileDescriptorLike | None = None,
        stderr: FileDescriptorLike | None = None,
        **settings: Unpack[Settings],
    ) -> None:
        if command is None and not is_primary():
            raise RuntimeError("a worker would spawn itself without end: check is_primary() first")
        self._args = [sys.executable, *sys.orig_argv[1:]] if command is None else command
        self._env = dict(env or {})
        self._cwd = cwd
        self._stdio = (None, stdout, stderr)
        super().__init__(raw.six_cluster_new(get_loop(), self._command(self._args, None)))
        self._started = False
        self._error: BaseException | None = None
        self._add("log", _logger.log, 0)
        # Wrapping a worker as it is forked takes its pipes, and keeps the wrapper until its close.
        self._add("fork", lambda _: None, 0)
        self._add("start", self._note_start, 0)
        self._add("errorMonitor", self._note_error, 0)
        try:
            settings.setdefault("main", True)
            self.configure(**settings).scale(workers)
        except BaseException:
            self.close()
            raise

    def _command(
        self, args: Sequence[StrOrBytesPath], env: Mapping[str, str | None] | None
    ) -> _native.Object:
        return _command(args, {**self._env, **(env or {})}, self._cwd, self._stdio, 0)

    def _note_start(self) -> None:
        self._started = True

    def _note_error(self, error: BaseException) -> None:
        self._error = error

    def configure(self, **settings: Unpack[Settings]) -> Self:
        """Changes settings."""
        for name, value in settings.items():
            try:
                raw.six_cluster_set(self, *_setting(name, value))
            except Error as error:
                raise from_status(error.status, f"cannot set {name} to {value}: {error}") from None
        return self

    @property
    def size(self) -> int:
        """How many workers it keeps running."""
        return raw.six_cluster_size(self)

    @property
    def workers(self) -> list[Worker]:
        """The workers that have not exited, oldest first."""
        found: list[Worker] = []
        raw.six_cluster_workers(self, lambda *handles: found.extend(map(wrap, handles)))
        return found

    def scale(self, workers: int) -> Self:
        """Changes how many workers it keeps running."""
        if not 0 <= workers <= 1024:
            raise ValueError(f"a cluster has from 0 to 1024 workers, not {workers}")
        raw.six_cluster_scale(self, workers)
        return self

    def fork(
        self,
        env: Mapping[str, str | None] | None = None,
        *,
        command: Sequence[StrOrBytesPath] | None = None,
    ) -> Worker:
        """Adds a worker. Its replacements get the same `env` and `command`."""
        args = self._args if command is None else command
        own = None if env is None and command is None else self._command(args, env)
        try:
            return Worker(raw.six_cluster_fork(self, own))
        except Error as error:
            raise _spawn_error(error, args[0], self._cwd) from None

    async def reload(
        self,
        command: Sequence[StrOrBytesPath] | None = None,
        *,
        env: Mapping[str, str | None] | None = None,
    ) -> None:
        """Replaces the workers one by one, losing no request.

        `command` and `env` take the place of the cluster's. If a new worker fails, this raises, the
        old ones serve on, and the cluster's command is what it was.
        """
        before = self._args, self._env
        self._use(self._args if command is None else command, self._env if env is None else env)
        raw.six_cluster_reload(self)
        (error,) = await self._next("reload")
        if error is not None:
            if not self.closed:
                self._use(*before)
            raise error

    def _use(self, args: Sequence[StrOrBytesPath], env: Mapping[str, str | None]) -> None:
        raw.six_cluster_set_command(self, _command(args, env, self._cwd, self._stdio, 0))
        self._args, self._env = args, dict(env)

    def broadcast(self, name: str, message: object = None) -> bool:
        """Has every worker's `member()` emit "broadcast". False means: `await drain()`."""
        return self._send_by(raw.six_cluster_broadcast, name, message)

    def monitor(self, port: int, host: str = "127.0.0.1") -> Self:
        """Serves /live, /ready and /metrics from the primary."""
        raw.six_cluster_monitor(self, host, _check_port(port))
        return self

    def monitor_unix(self, path: StrOrBytesPath) -> Self:
        """Likewise on a Unix socket."""
        raw.six_cluster_monitor(self, os.fspath(path), -1)
        return self

    def stop(self) -> None:
        """Lets the workers finish their requests and exit, and then closes."""
        if not self.closed:
            raw.six_cluster_stop(self)

    async def wait(self) -> None:
        """Waits until it has stopped, and raises the failure that stopped it, if one did."""
        if not self.closed:
            self._add("error", self._note_error, 0)
        await self.wait_closed()
        if self._error is not None:
            raise self._error

    async def _wait_for_start(self) -> Self:
        if self._error is not None:
            raise self._error
        if not self._started:
            await self._next("start")
        return self

    def __await__(self) -> Generator[Any, None, Self]:
        return self._wait_for_start().__await__()

    async def _opened(self) -> Self:
        return await self if self.size else self

    async def __aexit__(self, *failure: object) -> None:
        try:
            self.stop()
            await (self.wait() if failure[0] is None else self.wait_closed())
        except asyncio.CancelledError:
            self.close()
            raise


class Member(_Sender, kind="member"):
    """A worker's view of its cluster.

    It emits "message" (message), "broadcast" (name, message), "drain", "stopping" and "close".
    """

    @property
    def stopping(self) -> bool:
        """Whether it has emitted "stopping"."""
        return bool(raw.six_member_is_stopping(self))

    def send(self, message: object) -> bool:
        """Has the primary emit "message". False means: `await drain()` before sending more."""
        return self._send_by(raw.six_member_send, message)

    def broadcast(self, name: str, message: object = None) -> bool:
        """Has the primary and every worker, this one too, emit "broadcast"."""
        return self._send_by(raw.six_member_broadcast, name, message)

    def ready(self) -> None:
        """Tells the primary that this worker is ready, which by default listening does."""
        raw.six_member_ready(self)

    def withdraw(self, *, replace: bool = False) -> None:
        """Asks to be withdrawn: with `replace`, once a successor is ready."""
        raw.six_member_withdraw(self, replace)


def member() -> Member:
    """Returns this worker's member. Only the first loop that listens or asks can have it."""
    try:
        found: Member = wrap(raw.six_member_get(get_loop()))
    except Error as error:
        if error.status != raw.SIX_ENOTCONN:
            raise
        why = "this process is no worker" if is_primary() else "it has left, or is on another loop"
        raise from_status(error.status, f"cannot reach the cluster: {why}") from None
    return found
