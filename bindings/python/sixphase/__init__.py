"""Node's engine for Python: a phased event loop, emitters, streams, HTTP and a cluster."""

# A process gets one libssl.so.3. Python's own may be newer than the core's, and Python needs it.
import ssl as _ssl  # noqa: F401

from sixphase import _native  # noqa: F401 (it provides the other native modules)

# isort: split
from sixphase import _child, _raw  # noqa: F401 (importing _child sets up a worker)
from sixphase._loop import Loop
from sixphase._running import get_loop, new_event_loop, run
from sixphase._serve import serve
from sixphase.errors import Error, UnhandledError
from sixphase.events import EventEmitter, MaxListenersExceededWarning
from sixphase.timers import Immediate, Timeout, next_tick, set_immediate, set_interval, set_timeout

__version__ = _raw.six_version()

__all__ = [
    "Error",
    "EventEmitter",
    "Immediate",
    "Loop",
    "MaxListenersExceededWarning",
    "Timeout",
    "UnhandledError",
    "get_loop",
    "new_event_loop",
    "next_tick",
    "run",
    "serve",
    "set_immediate",
    "set_interval",
    "set_timeout",
]
