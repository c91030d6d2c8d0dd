"""The core's errors as exceptions."""

import functools
import socket
from typing import Any

from sixphase import _raw as raw

__all__ = ["Error", "UnhandledError"]


class Error(OSError):
    """A failure in the core. It is also the built-in exception that fits, if one does.

    `code` is its name, such as "ENOENT". `filename` is the path or address concerned, or None.
    """

    code = "EUNKNOWN"
    status = raw.SIX_EUNKNOWN

    def __str__(self) -> str:
        return str(self.strerror)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_status, (self.status, str(self), self.filename or "")


class UnhandledError(Exception):
    """An "error" event had no listener, and its argument, `args[0]`, was not an exception."""

    def __str__(self) -> str:
        return f'nobody listens to "error", which was emitted with {self.args[0]!r}'


_ALSO: dict[int, type[Exception]] = {
    raw.SIX_EINVAL: ValueError,
    raw.SIX_ERANGE: ValueError,
    raw.SIX_EHEADER: ValueError,
    raw.SIX_ECLOSED: RuntimeError,
    raw.SIX_ESTALE: RuntimeError,
    raw.SIX_ESTATE: RuntimeError,
    raw.SIX_EWRONGTHREAD: RuntimeError,
    raw.SIX_EFORKED: RuntimeError,
    raw.SIX_ENOTFOUND: socket.gaierror,
}


@functools.cache
def _error_class(status: int) -> type[Error]:
    builtin = _ALSO.get(status) or type(OSError(raw.six_status_to_errno(status), ""))
    bases = (Error,) if builtin is OSError else (Error, builtin)
    name = builtin.__name__ if builtin is not OSError and issubclass(builtin, OSError) else "Error"
    members = {"__module__": "sixphase", "status": status, "code": raw.six_status_name(status)}
    return type(name, bases, members)


def from_status(status: int, message: str = "", subject: str = "") -> Error:
    """Makes the exception for one of the core's codes."""
    number = socket.EAI_NONAME if status == raw.SIX_ENOTFOUND else raw.six_status_to_errno(status)
    error = _error_class(status)(number or None, message or raw.six_status_message(status))
    if subject:
        error.filename = subject
    return error
