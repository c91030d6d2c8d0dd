"""The flags of other servers that have no work to do here, or that have no counterpart."""

import argparse
import os
from typing import Any

# These choose among implementations, or ask for what is so anyway.
_IGNORED_WITH_VALUE = (
    "--loop --http --reload-delay --worker-tmp-dir --reload-engine --asgi-loop --http-parser"
)
_IGNORED = (
    "--http2 --no-server-header --date-header --use-colors --no-use-colors --reset-contextvars"
    " --capture-output -R --enable-stdio-inheritance --no-control-socket"
    " --disable-redirect-access-to-syslog --suppress-ragged-eofs --do-handshake-on-connect"
)
_SUPERVISOR = "leave that to systemd, sixctl or the container"
_ADVICE = {
    "--server-header": "use --header server:NAME",
    "--no-date-header": "every response has a Date, as HTTP requires",
    "--timeout-lame-duck": "use --drain-delay",
    "--limit-connection-max-age": "use --limit-max-age, which replaces a worker",
    "--h11-max-incomplete-event-size --limit-request-line --limit-request-field_size": (
        "use --limit-request-head"
    ),
    "--worker-connections": "use --limit-concurrency",
    "--access-logformat": "use --access-log-format text, timed or json",
    "--error-logfile --log-file --logger-class --log-config-json": "use --log-config, or stderr",
    "--log-syslog --log-syslog-to --log-syslog-prefix --log-syslog-facility": (
        "use --log-config, with a SysLogHandler"
    ),
    "--asgi-lifespan": "use --lifespan",
    "--asgi-disconnect-grace-period": "a request's task is not cancelled when its client leaves",
    "--websocket-max-message-size": "use --ws-max-size",
    "--http-protocols --http2-cleartext": "HTTP/1.1 and HTTP/2 are both served, also without TLS",
    "--http2-max-header-list-size": "use --limit-request-head",
    "--http2-max-concurrent-streams": "use --limit-concurrency; a connection has 128 streams",
    "--http2-initial-window-size --http2-max-frame-size": "leave it out; these sizes are fixed",
    "--protocol --uwsgi-allow-from": "have the proxy speak HTTP, as nginx's proxy_pass does",
    "--permit-obsolete-folding --strip-header-spaces --casefold-http-method"
    " --permit-unconventional-http-method --permit-unconventional-http-version": (
        "requests are parsed strictly; repair them in a proxy"
    ),
    "--forwarder-headers --header-map": "WSGI drops headers with an underscore; use --root-path",
    "--no-sendfile": "return an iterable of your own in the place of wsgi.file_wrapper",
    "--paste --paster --paste-global": "name a factory that calls paste.deploy.loadapp",
    "--check-config --print-config": "there are only flags; --help lists their defaults",
    "--spew": "use --watchdog, which logs the stack that blocks the loop",
    "--control-socket --control-socket-mode": "use SIGHUP, SIGTTIN and SIGTTOU, or sixctl",
    "--dirty-app --dirty-workers --dirty-threads --dirty-timeout --dirty-graceful-timeout": (
        "use --threads, or run that work as another program under sixctl"
    ),
    "--pythonpath": "use --app-dir, or set PYTHONPATH",
    "--reload-extra-file": "use --reload-include",
    "--preload": "each worker imports the application, which is how a reload gets new code",
    "--reuse-port": "workers share a port without it, and SIGHUP reloads them",
    "--statsd-host --statsd-prefix --dogstatsd-tags --enable-backlog-metric": (
        "use --monitor, which serves Prometheus metrics"
    ),
    "-c --config": "pass flags, or call sixphase.serve from a program",
    "-D --daemon -p --pid -u --user -g --group -m --umask -n --name --initgroups": _SUPERVISOR,
}
_GRANIAN_ADVICE = {
    "--no-ws": "use --ws none",
    "--no-log": "use --log-level critical",
    "--access-log-fmt": "use --access-log-format text, timed or json",
    "--blocking-threads": "use --threads",
    "--runtime-threads --runtime-blocking-threads --runtime-mode": "a process has one loop; use -w",
    "--backpressure": "use --limit-concurrency",
    "--ssl-certificate": "use --ssl-certfile",
    "--ssl-protocol-min": "use --ssl-min-version",
    "--ssl-ca": "use --ssl-ca-certs",
    "--ssl-client-verify": "use --ssl-cert-reqs required",
    "--url-path-prefix": "use --root-path",
    "--respawn-failed-workers --respawn-interval": "--workers replaces a worker that fails",
    "--workers-lifetime": "use --limit-max-age",
    "--workers-max-rss": "use --limit-max-memory",
    "--workers-kill-timeout": "use --timeout-graceful-shutdown",
    "--working-dir": "use --chdir",
    "--env-files": "use --env-file",
    "--metrics --metrics-address --metrics-port": "use --monitor [HOST:]PORT",
    "--reload-paths": "use --reload-dir",
    "--reload-ignore-dirs --reload-ignore-patterns --reload-ignore-paths": "use --reload-exclude",
    "--process-name --pid-file": _SUPERVISOR,
}
# gunicorn's own default for its error log, which is where messages go here too.
_STDERR_FLAGS = ("--error-logfile", "--log-file")
_VARIABLES = ("UVICORN_", "GUNICORN_CMD_ARGS")
_CONFIG_FILE = "gunicorn.conf.py"


class _Advise(argparse.Action):
    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        if values != "-" or option_string not in _STDERR_FLAGS:
            parser.error(f"there is no {option_string}: {self.const}")


def unread_settings() -> list[str]:
    """Names the places, besides flags, where uvicorn or gunicorn would find settings here."""
    found = [name for name in sorted(os.environ) if name.startswith(_VARIABLES)]
    return found + [_CONFIG_FILE] * os.path.exists(_CONFIG_FILE)


def add_flags(parser: argparse.ArgumentParser) -> None:
    hidden: dict[str, Any] = {"help": argparse.SUPPRESS, "dest": "ignored"}
    # The application itself shows which interface it speaks.
    parser.add_argument("-k", "--worker-class", *_IGNORED_WITH_VALUE.split(), **hidden)
    parser.add_argument(*_IGNORED.split(), action="store_true", **hidden)
    for flags, advice in (_ADVICE | _GRANIAN_ADVICE).items():
        parser.add_argument(*flags.split(), action=_Advise, nargs="?", const=advice, **hidden)
