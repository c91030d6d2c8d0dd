"""What the command says."""

import importlib
import json
import logging
import select
import sys

from sixphase.cli.descriptors import STDERR

LEVELS = {
    "critical": logging.CRITICAL,
    "error": logging.ERROR,
    "warning": logging.WARNING,
    "info": logging.INFO,
    "debug": logging.DEBUG,
    "trace": logging.DEBUG,
}

# How long a primary waits for the reader of its log.
LOG_PATIENCE_MS = 1000

logger = logging.getLogger("sixphase")


class StartError(Exception):
    """Why the command cannot serve. It has a cause only if the application's code raised."""


def prefix(level: int) -> str:
    return f"{logging.getLevelName(level) + ':':<9} "


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return prefix(record.levelno) + record.message


class _Impatience(logging.Filter):
    """Drops records while stderr is full, and then says how many."""

    def __init__(self) -> None:
        super().__init__()
        self._dropped = 0
        self._stderr = select.poll()
        self._stderr.register(STDERR, select.POLLOUT)

    def filter(self, record: logging.LogRecord) -> bool:
        if not self._stderr.poll(0 if self._dropped else LOG_PATIENCE_MS):
            self._dropped += 1
            return False
        dropped, self._dropped = self._dropped, 0
        if dropped:
            logger.warning("Dropped %d messages, because nobody was reading this log", dropped)
        return True


def never_stall() -> None:
    """A primary that waited for its log would hand out no connections, and obey no signal."""
    for handler in logger.handlers:
        if isinstance(handler, logging.StreamHandler) and handler.stream is sys.stderr:
            handler.addFilter(_Impatience())


def set_up(level: str) -> None:
    """Sends the package's loggers to stderr, and leaves the root logger to the application."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter())
    logger.handlers = [handler]
    logger.propagate = False
    logger.setLevel(LEVELS[level])


def configure(path: str) -> None:
    """Applies a file for logging.config. If that does not name our logger, uvicorn's stands in."""
    from logging import config

    ours = list(logger.handlers)
    try:
        with open(path, encoding="utf-8") as file:
            if path.endswith(".json"):
                config.dictConfig(json.load(file))
            elif path.endswith((".yaml", ".yml")):
                config.dictConfig(importlib.import_module("yaml").safe_load(file))
            else:
                config.fileConfig(file, disable_existing_loggers=False)
    except Exception as error:
        logger.handlers = ours
        reason = f"{error}: {error.__cause__}" if error.__cause__ else error
        raise StartError(f"cannot use the log configuration {path!r}: {reason}") from None
    if logger.handlers == ours:
        others = (logging.getLogger(name).handlers for name in ("uvicorn.error", "uvicorn", None))
        logger.handlers = list(next(filter(None, others), ours))
    revive()


def revive() -> None:
    """An application's dictConfig disables the loggers that it does not name, and so its errors."""
    for name, each in logging.root.manager.loggerDict.items():
        if name.partition(".")[0] == logger.name and isinstance(each, logging.Logger):
            each.disabled = False


def failure(error: BaseException) -> None:
    """Says why the command fails, at any level, with a traceback only if the application raised."""
    revive()
    logger.log(max(logging.ERROR, logger.level), "%s", error, exc_info=error.__cause__)


def url(host: str, port: int, secure: bool = False) -> str:
    if port < 0:
        return f"unix:{host}"
    scheme = "https" if secure else "http"
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"
