"""Child processes, with piped streams and a channel for messages."""

from __future__ import annotations

import asyncio
import collections
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from subprocess import DEVNULL, PIPE, STDOUT
from typing import TYPE_CHECKING, Any

from sixphase import _child, _native  # noqa: F401 (importing _child is what it is for)
from sixphase import _raw as raw
from sixphase._resource import Resource, fileno
from sixphase._running import get_loop
from sixphase.errors import Error, from_status
from sixphase.stream import COLLECT_LIMIT, Stream

if TYPE_CHECKING:
    from collections.abc import Callable

    from _typeshed import FileDescriptorLike, ReadableBuffer, StrOrBytesPath
    from typing_extensions import Self

__all__ = ["DEVNULL", "PIPE", "STDOUT", "Channel", "Process", "fork", "parent", "run", "spawn"]

_PLACES = {PIPE: raw.SIX_STDIO_PIPE, DEVNULL: raw.SIX_STDIO_NULL, STDOUT: raw.SIX_STDIO_STDOUT}


def _command(
    args: Sequence[StrOrBytesPath],
    env: Mapping[str, str | None] | None,
    cwd: StrOrBytesPath | None,
    stdio: Sequence[FileDescriptorLike | None],
    flags: int,
) -> _native.Object:
    if isinstance(args, str | bytes) or not args:
        raise ValueError(f"a command is a list of a program and its arguments, not {args!r}")
    command = raw.six_command_new(os.fspath(args[0]))
    for argument in args[1:]:
        raw.six_command_add_argument(command, os.fspath(argument))
    for name, value in (env or {}).items():
        if not name or "=" in name:
            raise ValueError(f"{name!r} cannot be the name of an environment variable")
        raw.six_command_set_env(command, name, value)
    if cwd is not None:
        raw.six_command_set_cwd(command, cwd)
    for fd, target in enumerate(stdio):
        if target is not None:
            raw.six_command_set_stdio(command, fd, _PLACES.get(fileno(target), fileno(target)))
    raw.six_command_set_flags(command, flags)
    return command


def _spawn_error(error: Error, program: StrOrBytesPath, cwd: StrOrBytesPath | None) -> Error:
    if cwd is not None and error.status == raw.SIX_ENOTDIR:
        return from_status(error.status, f"cannot enter {os.fsdecode(cwd)}: no such folder")
    name = os.fsdecode(program)
    return from_status(error.status, f"cannot spawn {name}: {error}", name)


class _Sender(Resource):
    """Something that sends messages through a bounded queue, and emits "drain"."""

    def __init__(self, handle: _native.Object) -> None:
        super().__init__(handle)
        self._full = False
        if not self.closed:
            self._add("drain", self._drained, 0)

    def _drained(self) -> None:
        self._full = False

    def _send_by(self, send: Callable[..., int], *args: object) -> bool:
        try:
            self._full = send(self, *args) == raw.SIX_FULL
        except Error as error:
            self._full |= error.status == raw.SIX_ELIMIT
            if error.status == raw.SIX_EINVAL:
                raise TypeError(
                    "a message holds only None, bools, numbers, bytes, valid text, lists and dicts"
                ) from None
            raise
        return not self._full

    async def drain(self) -> None:
        """Waits until there is room to send more."""
        if self._full:
            await self._next("drain")


class Channel(_Sender, kind="channel"):
    """Carries messages between two processes: None, bools, numbers, bytes, text, lists, dicts.

    It emits "message" (message, descriptor), "drain", "disconnect", "error" and "close". The
    descriptor is -1, or valid until the listener returns. Or else iterate over it with `async for`.
    """

    def __init__(self, handle: _native.Object) -> None:
        super().__init__(handle)
        self._inbox: collections.deque[tuple[Any, int | None]] = collections.deque()
        self._changed: asyncio.Event | None = None
        self._error: BaseException | None = None
        self._gone = False
        self._add("errorMonitor", self._note_error, 0)
        self._add("close", self._note_close, 0)

    def send(self, message: object, file: FileDescriptorLike | None = None) -> bool:
        """Sends a message, and a duplicate of `file`. False means: `await drain()` before more."""
        return self._send_by(raw.six_channel_send, message, -1 if file is None else fileno(file))

    def end(self) -> None:
        """Closes the channel once all is sent."""
        if not self.closed:
            raw.six_channel_end(self)

    def pause(self) -> Self:
        """Stops "message" events, which in time makes the sender wait."""
        if not self.closed:
            raw.six_channel_pause(self)
        return self

    def resume(self) -> Self:
        """Starts or restarts "message" events. The first "message" listener starts them too."""
        if not self.closed:
            raw.six_channel_resume(self)
        return self

    async def receive(self) -> Any:
        """Returns the next message, or raises EOFError once the other end has closed."""
        message, fd = await self.receive_with_fd()
        if fd is not None:
            os.close(fd)
        return message

    async def receive_with_fd(self) -> tuple[Any, int | None]:
        """Likewise, with the descriptor that came along, if any. The caller closes it."""
        if self._changed is None:
            self._changed = asyncio.Event()
            if not self._gone:
                self._add("message", self._collect, 0)
                self._add("error", self._note_error, 0)
        while not self._inbox:
            if self._gone:
                raise self._error or EOFError("the channel is closed")
            self._changed.clear()
            self.resume()
            await self._changed.wait()
        return self._inbox.popleft()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        try:
            return await self.receive()
        except EOFError:
            raise StopAsyncIteration from None

    def _collect(self, message: object, fd: int) -> None:
        self._inbox.append((message, None if fd < 0 else os.dup(fd)))
        self.pause()
        self._wake()

    def _note_error(self, error: BaseException) -> None:
        self._error = error

    def _note_close(self, _: bool) -> None:
        self._gone = True
        self._wake()

    def _wake(self) -> None:
        if self._changed is not None:
            self._changed.set()


class Process(Resource, kind="process"):
    """A child. It emits "exit" (code, signal) and "close". Closing it kills it.

    `stdin`, `stdout`, `stderr` and `channel` are None unless they were asked for.
    """

    def __init__(self, handle: _native.Object) -> None:
        super().__init__(handle)
        self.pid = raw.six_process_pid(self)
        #: As in `subprocess`: None while it runs, and the negated number if a signal ended it.
        self.returncode: int | None = None
        self.stdin, self.stdout, self.stderr = (self._take_pipe(fd) for fd in range(3))
        self.channel: Channel | None = None
        if not self.closed:
            self._add("exit", self._exited, 0)

    def _take_pipe(self, fd: int) -> Stream | None:
        try:
            return Stream(raw.six_process_stream(self, fd))
        except Error as error:
            if error.status in (raw.SIX_ESTATE, raw.SIX_ECLOSED):
                return None
            raise

    def _exited(self, code: int, number: int) -> None:
        self.returncode = _returncode(code, number)
        if self.stdin is not None:
            self.stdin.close()

    def kill(self, number: int = signal.SIGTERM, *, group: bool = False) -> bool:
        """Signals the child, or the group of one with a `session`. False means it has exited."""
        if self.closed or self.returncode is not None:
            return False
        raw.six_process_kill(self, number, group)
        return True

    async def wait(self) -> int:
        """Waits for the exit, and returns `returncode`."""
        await self.wait_closed()
        if self.returncode is None:
            raise from_status(raw.SIX_ECLOSED, "the process was closed before it exited")
        return self.returncode

    async def communicate(
        self, input: ReadableBuffer | str | None = None, *, limit: int = COLLECT_LIMIT
    ) -> tuple[bytes, bytes]:
        """Sends `input`, and returns up to `limit` bytes each of output and errors at the exit."""
        if self.stdin is not None and not self.stdin.closed:
            # A child is free to exit without reading it all.
            self.stdin.on("error", lambda _: None).end(input)
        elif input is not None and self.stdin is None:
            raise ValueError("input needs stdin=PIPE")

        async def collect(stream: Stream | None) -> bytes:
            return b"" if stream is None else await stream.read_all(limit)

        output = await asyncio.gather(collect(self.stdout), collect(self.stderr))
        await self.wait()
        return output[0], output[1]

    def close(self) -> None:
        """Kills the child unless it may `outlive` this, and closes its pipes and its channel."""
        super().close()
        for part in (self.stdin, self.stdout, self.stderr, self.channel):
            if part is not None:
                part.close()


def _returncode(code: int, number: int) -> int:
    # 255 is what asyncio reports too for a child that someone else has reaped.
    return -number if number else code if code >= 0 else 255


def spawn(
    args: Sequence[StrOrBytesPath],
    *,
    stdin: FileDescriptorLike | None = None,
    stdout: FileDescriptorLike | None = None,
    stderr: FileDescriptorLike | None = None,
    env: Mapping[str, str | None] | None = None,
    inherit_env: bool = True,
    cwd: StrOrBytesPath | None = None,
    channel: bool = False,
    session: bool = False,
    outlive: bool = False,
) -> Process:
    """Starts a program, with no shell.

    The three streams take what `subprocess` does. `env` changes the parent's environment, and None
    there removes a variable. `session` puts the child out of reach of the terminal's signals, and
    `outlive` leaves it running when it or the loop is closed.
    """
    flags = (
        raw.SIX_SPAWN_CHANNEL * channel
        | raw.SIX_SPAWN_EMPTY_ENV * (not inherit_env)
        | raw.SIX_SPAWN_SESSION * session
        | raw.SIX_SPAWN_OUTLIVE * outlive
    )
    command = _command(args, env, cwd, (stdin, stdout, stderr), flags)
    try:
        process = Process(raw.six_spawn(get_loop(), command))
    except Error as error:
        raise _spawn_error(error, args[0], cwd) from None
    if channel:
        process.channel = Channel(raw.six_process_channel(process))
    return process


def fork(script: StrOrBytesPath, *args: StrOrBytesPath, **options: Any) -> Process:
    """Spawns this interpreter on a script, with a channel. The script finds that by `parent()`."""
    return spawn([sys.executable, script, *args], channel=True, **options)


async def run(
    args: Sequence[StrOrBytesPath],
    *,
    input: ReadableBuffer | str | None = None,
    check: bool = False,
    limit: int = COLLECT_LIMIT,
    **options: Any,
) -> subprocess.CompletedProcess[bytes]:
    """Runs a program to its end, and collects its output. Cancelling kills it."""
    stdin = DEVNULL if input is None else PIPE
    options = {"stdin": stdin, "stdout": PIPE, "stderr": PIPE, **options}
    async with spawn(args, **options) as process:
        output, errors = await process.communicate(input, limit=limit)
        result = subprocess.CompletedProcess(args, await process.wait(), output, errors)
    if check:
        result.check_returncode()
    return result


_parent: Channel | None = None


def parent() -> Channel | None:
    """Returns this process's channel to its parent, or None if it was given none."""
    global _parent
    if _parent is None:
        try:
            _parent = Channel(raw.six_parent_channel(get_loop()))
        except Error as error:
            if error.status != raw.SIX_ENOTCONN:
                raise
    return _parent
