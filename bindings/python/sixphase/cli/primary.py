"""The primary of a cluster. It never imports the application, so a reload gets new code."""

import asyncio
import os
import subprocess
import sys

from sixphase.cli import output
from sixphase.cli.options import Options
from sixphase.cli.output import logger
from sixphase.cli.sources import Sources
from sixphase.cluster import Cluster, Worker
from sixphase.errors import Error

# Time after the graceful shutdown's deadline for cancelled requests and lifespan's shutdown.
EXIT_TIMEOUT = 10.0
# Not "-m", which would put the current folder on the path of a worker, whatever --app-dir says.
_WORKER = "import sys; sys.path[:] = filter(None, sys.path); from sixphase.cli import main"
_WORKER += "; sys.exit(main())"


def _worker_command(options: Options) -> list[str] | None:
    if options.reruns:
        return None
    flags: list[str] = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
    return [sys.executable, *flags, "-c", _WORKER, *options.arguments]


class _Run:
    """One cluster, from its start to its stop."""

    def __init__(self, options: Options) -> None:
        self.started = False
        self._addresses: list[str] = []
        self._secure = bool(options.ssl_certfile)
        self._last_exit = 0
        self._failed_at_stop = False
        self.cluster = Cluster(
            _worker_command(options),
            workers=options.workers or 1,
            # Cached bytecode tells versions apart only by their size and their time in seconds.
            env={"PYTHONDONTWRITEBYTECODE": "1"} if options.reload else None,
            cwd=options.origin,
            # Not at its first address, since a later one may fail.
            ready_when="called",
            grace=options.grace,
            exit_timeout=EXIT_TIMEOUT,
            **options.cluster_settings,
        )
        self.cluster.on("listening", self._note_address).on("start", self._announce)
        self.cluster.on("exit", self._note_exit).on("stopping", self._note_stop)
        if options.monitor is not None:
            self.cluster.on("monitor", self._announce_monitor)
            self.cluster.monitor(options.monitor[1], options.monitor[0])

    def _note_address(self, _: Worker, host: str, port: int) -> None:
        url = output.url(host, port, self._secure)
        if url not in self._addresses:
            self._addresses.append(url)

    def _announce(self) -> None:
        self.started = True
        workers = f"{self.cluster.size} worker{'s' * (self.cluster.size != 1)}"
        details = f"pid {os.getpid()}, {workers}; Ctrl-C stops it"
        logger.info("Running on %s (%s)", " and ".join(self._addresses), details)

    def _announce_monitor(self, host: str, port: int) -> None:
        logger.info("Health and metrics on %s", output.url(host, port))

    def _note_exit(self, _: Worker, code: int, __: int) -> None:
        self._last_exit = self._last_exit if self.started or code <= 0 else code

    def _note_stop(self) -> None:
        if self.started:
            self.cluster.on("exit", self._note_last_exit)

    def _note_last_exit(self, _: Worker, code: int, __: int) -> None:
        self._failed_at_stop |= code > 0

    async def wait(self) -> bool:
        """Returns whether it stopped in good order, and otherwise says why not."""
        try:
            await self.cluster.wait()
        except Error as error:
            # A worker that exits with 1 has given the reason itself.
            if error.code != "EWORKER" or self._last_exit != 1:
                output.failure(error)
            return False
        return not self._failed_at_stop


async def _reload_on_changes(cluster: Cluster, sources: Sources) -> None:
    while True:
        logger.info("Reloading, because %r has changed", await sources.changed())
        try:
            await cluster.reload()
        except Error as error:
            logger.debug("%s", error)


async def _develop(options: Options) -> bool:
    folders = options.reload_dirs or [options.app_dir]
    sources = Sources(folders, options.reload_includes, options.reload_excludes)
    logger.info("Watching %s for changes", ", ".join(map(os.path.abspath, folders)))
    while True:
        run = _Run(options)
        watching = asyncio.create_task(_reload_on_changes(run.cluster, sources))
        succeeded = await run.wait()
        watching.cancel()
        if succeeded or run.started:
            return succeeded
        logger.warning("Waiting for a change, to try again")
        await sources.changed()


async def supervise(options: Options) -> bool:
    """Keeps workers running until it is stopped, and returns whether that was in good order."""
    output.never_stall()
    return await (_develop(options) if options.reload else _Run(options).wait())
