"""The `sixphase` command: an ASGI and WSGI server, alone or as a cluster."""

import asyncio
import os
from collections.abc import Sequence

import sixphase
from sixphase import cluster
from sixphase.asgi import LifespanError
from sixphase.cli import descriptors, foreign, loading, output, primary, worker
from sixphase.cli.options import Options, parse

__all__ = ["execute", "main", "parse"]

FAILED = 1
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit status."""
    status = execute(parse(arguments))
    descriptors.drop_unwritable_output()
    return status


def execute(options: Options, app: object = None) -> int:
    """Serves `app`, or else the application that the options name."""
    descriptors.occupy_standard()
    descriptors.raise_limit()
    output.set_up(options.log_level)
    try:
        if options.log_config is not None:
            output.configure(options.log_config)
        if cluster.is_primary() and (unread := foreign.unread_settings()):
            output.logger.warning("Ignoring %s: give those settings as flags", ", ".join(unread))
        if options.needs_cluster and cluster.is_primary():
            return 0 if sixphase.run(primary.supervise(options)) else FAILED
        # Not in a primary, whose workers would inherit what a reload should have changed.
        os.environ.update(options.variables)
        # No loop runs during the import, but what that schedules is for the one that will.
        asyncio.set_event_loop(sixphase.get_loop())
        found = loading.find(options.app, options.app_dir) if app is None else app
        output.revive()
        sixphase.run(worker.serve(found, options))
    except (output.StartError, LifespanError, sixphase.Error) as error:
        output.failure(error)
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0
