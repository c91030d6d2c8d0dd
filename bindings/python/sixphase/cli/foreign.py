"""The flags of uvicorn and gunicorn that have no work to do here, or that have no counterpart."""

import argparse
from typing import Any

# These choose among implementations, or ask for what is so anyway.
_IGNORED_WITH_VALUE = "--loop --http --reload-delay --worker-tmp-dir --reload-engine"
_IGNORED = (
    "--http2 --no-server-header --date-header --use-colors --no-use-colors --reset-contextvars"
    " --capture-output --enable-stdio-inheritance"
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
    "--error-logfile --log-file --log-syslog --logger-class": "use --log-config, or stderr",
    "--certfile": "use --ssl-certfile",
    "--keyfile": "use --ssl-keyfile",
    "--ca-certs": "use --ssl-ca-certs",
    "--pythonpath": "use --app-dir, or set PYTHONPATH",
    "--reload-extra-file": "use --reload-include",
    "--preload": "each worker imports the application, which is how a reload gets new code",
    "--reuse-port": "workers share a port without it, and SIGHUP reloads them",
    "--statsd-host --statsd-prefix": "use --monitor, which serves Prometheus metrics",
    "-c --config": "pass flags, or call sixphase.serve from a program",
    "-D --daemon -p --pid -u --user -g --group -m --umask -n --name": _SUPERVISOR,
}
# gunicorn's own default for its error log, which is where messages go here too.
_STDERR_FLAGS = ("--error-logfile", "--log-file")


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


def add_flags(parser: argparse.ArgumentParser) -> None:
    hidden: dict[str, Any] = {"help": argparse.SUPPRESS, "dest": "ignored"}
    # The application itself shows which interface it speaks.
    parser.add_argument("-k", "--worker-class", *_IGNORED_WITH_VALUE.split(), **hidden)
    parser.add_argument(*_IGNORED.split(), action="store_true", **hidden)
    for flags, advice in _ADVICE.items():
        parser.add_argument(*flags.split(), action=_Advise, nargs="?", const=advice, **hidden)
