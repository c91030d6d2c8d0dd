"""The `sixphase` command as a function."""

import signal
from collections.abc import Callable, Iterator, Mapping
from typing import Any

# The keywords of uvicorn.run whose flags are named otherwise.
_FLAGS = {
    "headers": "header",
    "reload_dirs": "reload_dir",
    "reload_includes": "reload_include",
    "reload_excludes": "reload_exclude",
}
# The flags that are on unless turned off, and the one that takes the word.
_NEGATED = ("access_log", "proxy_headers", "server_header", "date_header")
_WORDED = ("ws_per_message_deflate",)


def _words(name: str, value: Any) -> Iterator[str]:
    flag = _FLAGS.get(name, name).replace("_", "-")
    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, bool) and name not in _WORDED:
        if value or name in _NEGATED:
            yield f"--{flag}" if value else f"--no-{flag}"
    elif not isinstance(value, list | tuple):
        yield f"--{flag}={value}"
    elif name in ("forwarded_allow_ips", "proxy_allow_from"):
        yield f"--{flag}={','.join(value)}"
    else:
        separator = "=" if name == "env" else ":"
        for item in value:
            yield f"--{flag}={separator.join(item) if isinstance(item, list | tuple) else item}"


def serve(app: str | Callable[..., object], **flags: Any) -> None:
    """Serves an application, or one named as "module:attribute", until a signal stops it.

    The keywords are the command's flags, such as `port=8000, workers=4, access_log=False`. A wrong
    one raises ValueError, and a failure to serve raises SystemExit after logging why. The workers
    for an application given as an object run this program again, up to this call.
    """
    from sixphase import cli, cluster

    words = [
        word for name, value in flags.items() if value is not None for word in _words(name, value)
    ]
    named = isinstance(app, str)
    options = cli.parse([str(app) if named else "__main__:app", *words], exits=False)
    options.reruns = not named
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        status = cli.execute(options, None if named else app)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
    if status or (options.needs_cluster and not cluster.is_primary()):
        raise SystemExit(status)
