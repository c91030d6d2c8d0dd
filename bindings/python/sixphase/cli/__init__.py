"""The `sixphase` command: an ASGI server, alone or as a cluster."""

import asyncio
from collections.abc import Sequence

import sixphase
from sixphase import cluster
from sixphase.asgi import LifespanError
from sixphase.cli import loading, output, primary, worker
from sixphase.cli.options import parse

__all__ = ["main"]

FAILED = 1
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit status."""
    options = parse(arguments)
    output.set_up(options.log_level)
    try:
        if options.needs_cluster and cluster.is_primary():
            return 0 if sixphase.run(primary.supervise(options)) else FAILED
        # No loop runs during the import, but what that schedules is for the one that will.
        asyncio.set_event_loop(sixphase.get_loop())
        found = loading.find(options.app, options.app_dir)
        output.revive()
        sixphase.run(worker.serve(found, options))
    except (loading.LoadError, LifespanError, sixphase.Error) as error:
        output.failure(error)
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0
