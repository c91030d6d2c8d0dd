"""The process that serves: the only one, or one of a cluster's workers."""

import asyncio
import contextlib
import gc
import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from typing import Any

from sixphase import asgi, cluster, health, wsgi
from sixphase.cli import https, loading, output
from sixphase.cli.options import Options
from sixphase.cli.output import logger
from sixphase.errors import Error

Server = asgi.Server | wsgi.Server

STDOUT, STDERR = 1, 2
# Time for cancelled requests to clean up.
CANCEL_TIMEOUT = 1.0
# A server that closes this long after its deadline was not closed by it.
LINGERED = 0.25
# Time for what they have left running, such as threads, once lifespan's shutdown is over.
LEFTOVER_TIMEOUT = 2.0
# One Ctrl-C can arrive twice: from the terminal, and from a wrapper that passes it on.
REPEAT_DELAY = 1.0


def _exit_now(reason: str) -> None:
    """It takes no lock, since whatever it has interrupted may hold any."""
    with contextlib.suppress(OSError):
        os.write(STDERR, f"{output.prefix(logging.WARNING)}{reason}\n".encode())
    os._exit(1)


class _Service:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._loop = asyncio.get_running_loop()
        self._pid = os.getpid()
        self._has_cancelled = False
        self._alone = cluster.is_primary()
        self._tls = https.context(options)
        self._server: Server | None = None
        self._signalled: float | None = None
        self._deadline: float | None = None

    async def run(self, found: object) -> None:
        work = self._work = asyncio.create_task(self._live(found), name="sixphase")
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)
        if self._alone and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            self._loop.add_signal_handler(signal.SIGHUP, self._on_hangup)
        await asyncio.wait([work])
        if self._has_cancelled:
            reason = "Exiting without waiting for what the cancelled calls have left running"
            timer = threading.Timer(LEFTOVER_TIMEOUT, _exit_now, [reason])
            timer.daemon = True
            timer.start()
        if not work.cancelled():
            work.result()

    def _on_hangup(self) -> None:
        if self._tls is not None:
            https.reload(self._tls)
        else:
            logger.warning("SIGHUP reloads only a cluster: start with --workers 1 or more")

    def _on_signal(self, number: int, _: object) -> None:
        """Python calls this, not the loop, so that a repeat ends a blocked loop too."""
        if os.getpid() != self._pid:
            # A child that the application forked has inherited the handler.
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        elif self._signalled is None:
            self._signalled = time.monotonic()
            if not self._loop.is_closed():
                self._loop.call_soon_threadsafe(self._stop)
        elif time.monotonic() - self._signalled >= REPEAT_DELAY:
            _exit_now("Stopping at once")

    def _stop(self) -> None:
        if self._server is None:
            logger.info("Stopping before the application has started")
            self._work.cancel()
        elif self._alone:
            logger.info("Stopping when the requests in progress have finished")
            cluster.notify_systemd("STOPPING=1")
            self._server.stop(self._options.grace)
        else:
            # The primary refuses only if it is withdrawing this worker already.
            with contextlib.suppress(Error):
                cluster.member().withdraw(replace=True)

    async def _live(self, found: object) -> None:
        options = self._options
        app, is_wsgi = await loading.application(
            found, options.app, options.factory, options.interface
        )
        if is_wsgi:
            output.revive()
            await self._serve(lambda: self._wsgi_server(app))
            return
        lifespan = asgi.Lifespan(app, required=options.lifespan == "on")
        if options.lifespan != "off":
            await lifespan.startup()
        output.revive()
        try:
            await self._serve(lambda: self._asgi_server(app, lifespan.state))
        except Exception:
            await lifespan.shutdown()
            raise
        await lifespan.shutdown()

    def _wsgi_server(self, app: wsgi.Application) -> Server:
        options = self._options
        return wsgi.Server(
            app,
            threads=options.threads,
            root_path=options.root_path,
            multiprocess=not self._alone,
            idle_timeout=options.idle_timeout,
            gzip_level=options.gzip_level,
            **options.http_settings,
        )

    def _asgi_server(self, app: asgi.Application, state: dict[str, Any]) -> Server:
        options = self._options
        return asgi.Server(
            app,
            root_path=options.root_path,
            state=state,
            idle_timeout=options.idle_timeout,
            websockets=options.ws != "none",
            max_message_bytes=options.ws_max_size,
            ping_interval=options.ws_ping_interval,
            ping_timeout=options.ws_ping_timeout,
            message_deflate=options.ws_per_message_deflate,
            gzip_level=options.gzip_level,
            **options.http_settings,
        )

    async def _serve(self, make_server: Callable[[], Server]) -> None:
        options = self._options
        # What start-up made lives on, so no later collection needs to walk it.
        gc.collect()
        gc.freeze()
        server = make_server()
        with server:
            self._server = server
            for route, folder in zip(options.static_routes, options.static_folders, strict=True):
                server.mount(
                    route or "/", folder, index=options.static_index, max_age=options.static_expires
                )
            server.on("stopping", self._note_stop)
            server.on("timeout", self._note_cut)
            if self._tls is not None:
                server.use_tls(self._tls)
                server.on("handshakeError", lambda error: logger.debug("%s", error))
            if options.access_log:
                self._start_log(server)
            if options.watchdog and logger.isEnabledFor(logging.WARNING):
                health.Watchdog(options.watchdog, prefix=output.prefix(logging.WARNING))
            await self._listen(server)
            await server.wait_closed()
        left = 0 if self._deadline is None else self._deadline - self._loop.time()
        if (self._tls is not None or options.proxy_protocol) and left < -LINGERED:
            # It has served idle connections past the grace, so the last request's work is recent.
            left = options.grace
        if running := await server.wait_idle(left):
            self._has_cancelled = True
            if isinstance(server, wsgi.Server):
                logger.warning("Leaving %d unfinished calls of the application", running)
                return
            logger.warning("Cancelling %d unfinished calls of the application", running)
            server.cancel()
            await server.wait_idle(CANCEL_TIMEOUT)

    def _start_log(self, server: Server) -> None:
        path, form = self._options.access_logfile, self._options.access_log_format
        if path is None:
            if logger.isEnabledFor(logging.INFO):
                prefix = "" if form == "json" else output.prefix(logging.INFO)
                server.log_to(STDOUT, prefix, format=form)
        elif path == "-":
            server.log_to(STDOUT, format=form)
        else:
            try:
                with open(path, "ab") as file:
                    server.log_to(file, format=form)
            except OSError as error:
                raise output.StartError(f"cannot log to {path!r}: {error.strerror}") from None

    async def _listen(self, server: Server) -> None:
        backlog, urls = self._options.backlog, []
        secure = self._tls is not None
        server.on("listening", lambda host, port: urls.append(output.url(host, port, secure)))
        for address in self._options.addresses:
            if isinstance(address, str):
                server.listen_unix(
                    address, backlog=backlog, permissions=self._options.uds_permissions
                )
            elif isinstance(address, int):
                server.listen_fd(address, backlog=backlog)
            else:
                server.listen(address[1], address[0], backlog=backlog)
        errors: list[Error] = []
        server.on("error", errors.append)
        with contextlib.suppress(Error):
            await server
        if errors:
            raise errors[0]
        if server.closed:
            return
        server.off("error", errors.append).on("error", lambda error: logger.error("%s", error))
        if not self._alone:
            with contextlib.suppress(Error):
                cluster.member().ready()
        elif self._deadline is None:
            logger.info("Running on %s (pid %d; Ctrl-C stops it)", " and ".join(urls), self._pid)
            cluster.notify_systemd("READY=1")

    def _note_stop(self) -> None:
        self._deadline = self._loop.time() + self._options.grace

    def _note_cut(self, connections: int) -> None:
        self._deadline = self._loop.time()
        logger.warning("Cutting %d connections that outlasted the graceful shutdown", connections)


async def serve(found: object, options: Options) -> None:
    """Serves until it is stopped."""
    await _Service(options).run(found)
