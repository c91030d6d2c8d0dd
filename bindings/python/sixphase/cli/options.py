"""The command line."""

import argparse
import contextlib
import math
import os
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import sixphase
from sixphase import wsgi
from sixphase._http_server import LOG_FORMATS, LogFormat
from sixphase.cli import environment, foreign, https, loading
from sixphase.cli.output import LEVELS

# A host and a port, a Unix socket's path, or a descriptor.
Address = tuple[str, int] | str | int

MAX_WORKERS = 1024
USUAL_PORT = 8000
# The flags that are settings of the cluster, by the names that it has for them.
_CLUSTER_SETTINGS = (
    "policy",
    "max_requests",
    "max_requests_jitter",
    "max_memory_bytes",
    "max_age",
    "start_timeout",
    "hang_timeout",
    "drain_delay",
)
_GUNICORN_NAMES = {
    "max_requests": ["--max-requests"],
    "max_requests_jitter": ["--max-requests-jitter"],
    "hang_timeout": ["-t", "--timeout"],
}


class Options(argparse.Namespace):
    arguments: list[str]
    #: Where the command was started, and whether its workers are the running program again.
    origin: str
    reruns = False
    #: What --env-file and --env add to the application's environment.
    variables: dict[str, str]
    app: str
    app_dir: str
    factory: bool
    interface: str
    threads: int
    root_path: str
    lifespan: str
    host: str
    port: int
    uds: str | None
    uds_permissions: int
    fd: int | None
    bind: list[Address]
    backlog: int | None
    proxy_headers: bool
    forwarded_allow_ips: str | None
    proxy_protocol: bool
    proxy_allow_from: str
    header: list[tuple[str, str]]
    limit_concurrency: int
    limit_request_head: int
    limit_request_fields: int
    ssl_certfile: list[str]
    ssl_keyfile: list[str]
    ssl_keyfile_password: str | None
    ssl_ca_certs: str | None
    ssl_cert_reqs: str | None
    ssl_ciphers: str | None
    ssl_version: str | None
    ssl_min_version: str | None
    idle_timeout: float
    grace: float
    ws: str
    ws_max_size: int
    ws_ping_interval: float
    ws_ping_timeout: float
    ws_per_message_deflate: bool
    static_routes: list[str]
    static_folders: list[str]
    static_index: str
    static_expires: int
    gzip_level: int
    log_level: str
    log_config: str | None
    access_log: bool
    access_logfile: str | None
    access_log_format: LogFormat
    watchdog: float
    workers: int | None
    monitor: tuple[str, int] | None
    reload: bool
    reload_dirs: list[str]
    reload_includes: list[str]
    reload_excludes: list[str]

    @property
    def addresses(self) -> list[Address]:
        other = self.fd if self.uds is None else self.uds
        return self.bind or [(self.host, self.port) if other is None else other]

    @property
    def http_settings(self) -> dict[str, Any]:
        proxies = self.forwarded_allow_ips if self.proxy_headers else ""
        settings = {
            "trusted_proxies": proxies,
            "proxy_protocol_from": self.proxy_allow_from if self.proxy_protocol else None,
            "common_headers": self.header or None,
            "max_exchanges": self.limit_concurrency,
            "max_head_bytes": self.limit_request_head,
            "max_fields": self.limit_request_fields,
        }
        return {name: value for name, value in settings.items() if value is not None}

    @property
    def cluster_settings(self) -> dict[str, Any]:
        given = {name: getattr(self, name) for name in _CLUSTER_SETTINGS}
        return {name: value for name, value in given.items() if value is not None}

    @property
    def needs_cluster(self) -> bool:
        return bool(self.workers or self.reload or self.monitor or self.cluster_settings)


def _refuse(text: str, wanted: str) -> argparse.ArgumentTypeError:
    return argparse.ArgumentTypeError(f"expected {wanted}, not {text!r}")


def _integer(least: int, most: int = 2**31 - 1) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not re.fullmatch("[0-9]{1,19}", text) or not least <= int(text) <= most:
            raise _refuse(text, f"a number from {least} to {most}")
        return int(text)

    return convert


_port = _integer(0, 65535)
_workers = _integer(1, MAX_WORKERS)


def _permissions(text: str) -> int:
    if not re.fullmatch("0?[0-7]{3}", text) or not int(text, 8):
        raise _refuse(text, "permissions in octal, such as 660")
    return int(text, 8)


def _seconds(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not (value == 0 or 0.001 <= value <= 1e9):
        raise _refuse(text, "seconds: 0, or from 0.001 to 1e9")
    return value


def _size(text: str) -> int:
    match = re.fullmatch("([0-9]{1,12})(?:([KMG])i?)?B?", text, re.IGNORECASE)
    if not match or (match[2] and len(match[1]) > 9):
        raise _refuse(text, "a size such as 500M")
    return int(match[1]) << 10 * " KMG".index((match[2] or " ").upper())


def _truth(text: str) -> bool:
    for truth, words in ((True, "true yes on 1"), (False, "false no off 0")):
        if text.lower() in words.split():
            return truth
    raise _refuse(text, "true or false")


def _host_and_port(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    return host.strip("[]") or "127.0.0.1", _port(port)


def _address(text: str) -> Address:
    """As gunicorn reads it, where no host means every interface."""
    if text.startswith("unix:"):
        return text.removeprefix("unix:").removeprefix("//")
    if text.startswith("fd://"):
        return _integer(0)(text.removeprefix("fd://"))
    match = re.fullmatch(r"(?:tcp://)?(?:\[(.+)\]|([^:/]*))(?::([^:]+))?", text)
    if not text or not match:
        raise _refuse(text, "HOST:PORT, [IPv6]:PORT, unix:PATH or fd://N")
    return match[1] or match[2] or "0.0.0.0", _port(match[3]) if match[3] else USUAL_PORT


def _pair(separator: str) -> Callable[[str], tuple[str, str]]:
    def convert(text: str) -> tuple[str, str]:
        name, found, value = text.partition(separator)
        if not name or not found:
            raise _refuse(text, f"NAME{separator}VALUE")
        return name, value

    return convert


def _header(text: str) -> tuple[str, str]:
    # The server sends a character as one byte, and these are the bytes that were typed.
    return _pair(":")(os.fsencode(text).decode("latin-1"))


def _application(text: str) -> str:
    if ":" not in text and not text.endswith(".py"):
        # As gunicorn reads "mysite.wsgi".
        text += ":application"
    module, _, attribute = text.partition(":")
    if not re.fullmatch(r"[^./:\s]+(\.[^./:\s]+)*", module) or not attribute:
        raise _refuse(text, "MODULE:ATTRIBUTE, such as main:app or package.main:app")
    try:
        loading.split_call(text)
    except ValueError:
        raise _refuse(text, "a call with only literal arguments, such as main:make(1)") from None
    return text


def _folder(text: str) -> str:
    if not os.path.isdir(text):
        raise argparse.ArgumentTypeError(f"there is no folder {text!r}")
    return text


def _root_path(text: str) -> str:
    if text and not (text.startswith("/") and text.isprintable()):
        raise _refuse(text, "a path that starts with a slash")
    return text


def _add_application(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("application").add_argument
    add("app", metavar="MODULE:ATTRIBUTE", type=_application, help="an ASGI or WSGI application")
    add("--app-dir", metavar="FOLDER", type=_folder, default=".", help="import from here first (.)")
    add("--chdir", metavar="FOLDER", help="run there; other paths are then relative to it")
    add("--env-file", metavar="FILE", help="variables to set, unless they are set already")
    many: dict[str, Any] = {"action": "append", "default": []}
    add("-e", "--env", metavar="NAME=VALUE", type=_pair("="), help="a variable to set", **many)
    add("--factory", action="store_true", help="call the attribute to get the application")
    add("--root-path", metavar="PATH", type=_root_path, default="", help="a proxy's path prefix")
    interfaces = ("auto", "asgi", "asgi2", "asgi3", "wsgi")
    add("--interface", choices=interfaces, default="auto", help="what it speaks (auto)")
    threads, usual = _integer(1, wsgi.MAX_THREADS), wsgi.DEFAULT_THREADS
    add("--threads", metavar="N", type=threads, default=usual, help=f"for WSGI views ({usual})")
    add("--lifespan", choices=("auto", "on", "off"), default="auto", help="run lifespan (auto)")


def _add_network(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("network")
    add = group.add_argument
    add("--host", default="127.0.0.1", help="the address to listen on (127.0.0.1)")
    add("--port", type=_port, default=USUAL_PORT, help="the port, or 0 for any free one (8000)")
    either = group.add_mutually_exclusive_group().add_argument
    either("--uds", metavar="PATH", help="listen on a Unix socket instead")
    either("--fd", metavar="N", type=_integer(0), help="listen on an inherited socket instead")
    bind = "listen on HOST:PORT, unix:PATH or fd://N instead; it can be repeated"
    either("-b", "--bind", metavar="ADDRESS", type=_address, action="append", default=[], help=bind)
    who = "who may connect to a Unix socket (666)"
    add("--uds-permissions", metavar="OCTAL", type=_permissions, default=0o666, help=who)
    add("--backlog", metavar="N", type=_integer(1), help="connections that may wait (4096)")
    for flag, name, default, text in (
        ("--timeout-keep-alive --keep-alive", "idle_timeout", 65, "for an idle connection"),
        ("--timeout-graceful-shutdown --graceful-timeout", "grace", 30, "for a stop's requests"),
    ):
        text = f"{text} ({default})"
        add(*flag.split(), dest=name, metavar="SECONDS", type=_seconds, default=default, help=text)


def _add_http(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("HTTP").add_argument
    proxies = "believe a trusted proxy's X-Forwarded-For and X-Forwarded-Proto"
    add("--proxy-headers", action=argparse.BooleanOptionalAction, default=True, help=proxies)
    trusted = "the trusted addresses and networks, or * ($FORWARDED_ALLOW_IPS, or loopback)"
    add("--forwarded-allow-ips", metavar="LIST", help=trusted)
    add("--proxy-protocol", action="store_true", help="take the client from a PROXY header")
    senders = "the peers that must send one (loopback)"
    add("--proxy-allow-from", metavar="LIST", default="127.0.0.0/8,::1,unix", help=senders)
    header = "a header for each response that has none of that name"
    add("--header", metavar="NAME:VALUE", type=_header, action="append", default=[], help=header)
    for flag, convert, default, text in (
        ("--limit-concurrency", _integer(0), 0, "answer 503 past so many unanswered requests"),
        ("--limit-request-head", _integer(64, 2**26), 2**16, "bytes in a request's head (65536)"),
        ("--limit-request-fields", _integer(1, 2**20), 256, "headers in a request (256)"),
    ):
        add(flag, metavar="N", type=convert, default=default, help=text)


def _add_websocket(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("WebSocket").add_argument
    add("--ws", metavar="none", default="auto", help="serve a handshake as plain HTTP")
    size = _integer(1, 2**30)
    add("--ws-max-size", metavar="BYTES", type=size, default=2**24, help="of a message (16777216)")
    for name, text in (("interval", "ping a silent client"), ("timeout", "time for its answer")):
        add(f"--ws-ping-{name}", metavar="SECONDS", type=_seconds, default=20, help=f"{text} (20)")
    add(
        "--ws-per-message-deflate",
        metavar="BOOL",
        type=_truth,
        default=True,
        help="accept compression (true)",
    )
    # uvicorn counts waiting messages. Here their size is what is bounded.
    add("--ws-max-queue", help=argparse.SUPPRESS)


def _file_name(text: str) -> str:
    if text.startswith(".") or "/" in text:
        raise _refuse(text, "a plain file name")
    return text


def _add_files(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("static files and compression").add_argument
    repeated: dict[str, Any] = {"action": "append", "default": []}
    for flag, name, metavar, convert, more, text in (
        ("mount", "folders", "FOLDER", _folder, repeated, "serve this folder's files"),
        ("route", "routes", "PATH", _root_path, repeated, "where each folder appears (/static)"),
        (
            "dir-to-file",
            "index",
            "NAME",
            _file_name,
            {"default": "index.html"},
            "a directory's file (index.html)",
        ),
        (
            "expires",
            "expires",
            "SECONDS",
            _integer(0),
            {"default": 0},
            "time for clients to reuse a file (0)",
        ),
    ):
        add(
            f"--static-path-{flag}",
            dest=f"static_{name}",
            metavar=metavar,
            type=convert,
            help=text,
            **more,
        )
    add(
        "--gzip-level",
        metavar="N",
        type=_integer(0, 9),
        default=0,
        help="from 1 to 9; 0 is off (0)",
    )
    add(
        "--gzip", dest="gzip_level", action="store_const", const=4, help="compress text, at level 4"
    )


def _add_logging(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("logging").add_argument
    levels = f"one of {', '.join(LEVELS)} (info)"
    add("--log-level", metavar="LEVEL", type=str.lower, choices=LEVELS, default="info", help=levels)
    switch = argparse.BooleanOptionalAction
    add("--access-log", action=switch, default=True, help="a line on stdout for each response")
    add("--access-logfile", metavar="FILE", help="append those lines here; - is stdout")
    add("--access-log-format", choices=LOG_FORMATS, default="text", help="their form (text)")
    add("--log-config", metavar="FILE", help="a .json, .yaml or .ini file for logging.config")
    watchdog = "report code that blocks the loop this long; 0 is never (1)"
    add("--watchdog", metavar="SECONDS", type=_seconds, default=1, help=watchdog)


def _add_cluster(parser: argparse.ArgumentParser) -> None:
    about = "Any of these starts a primary with workers. SIGHUP then reloads, losing no request."
    add = parser.add_argument_group("cluster", about).add_argument
    add("-w", "--workers", metavar="N", type=_workers, help="processes ($WEB_CONCURRENCY, or 1)")
    add("--policy", choices=("round-robin", "shared"), help="how connections reach workers")
    monitor = "serve /live, /ready and /metrics here"
    add("--monitor", metavar="[HOST:]PORT", type=_host_and_port, help=monitor)
    count, size, time = ("N", _integer(0)), ("SIZE", _size), ("SECONDS", _seconds)
    for flag, name, (metavar, convert), text in (
        ("--limit-max-requests", "max_requests", count, "replace a worker after so many requests"),
        ("--limit-max-requests-jitter", "max_requests_jitter", count, "add up to so many to that"),
        ("--limit-max-memory", "max_memory_bytes", size, "replace a worker that grows past this"),
        ("--limit-max-age", "max_age", time, "replace a worker at this age"),
        ("--timeout-worker-start", "start_timeout", time, "time for a worker to start (120)"),
        ("--timeout-worker-healthcheck", "hang_timeout", time, "replace a hung worker (30)"),
        ("--drain-delay", "drain_delay", time, "at a stop, fail /ready and serve on this long (0)"),
    ):
        add(
            flag,
            *_GUNICORN_NAMES.get(name, ()),
            dest=name,
            metavar=metavar,
            type=convert,
            help=text,
        )


def _add_development(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("development").add_argument
    add("--reload", action="store_true", help="reload when a source file changes")
    for flag, metavar, convert, text in (
        ("dir", "FOLDER", _folder, "watch this folder (--app-dir)"),
        ("include", "GLOB", str, "watch these files besides *.py"),
        ("exclude", "GLOB", str, "do not watch these files or folders"),
    ):
        repeated: dict[str, Any] = {"action": "append", "default": [], "dest": f"reload_{flag}s"}
        add(f"--reload-{flag}", metavar=metavar, type=convert, help=text, **repeated)


class _RaisingParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def _folder_as_named() -> str:
    """The working folder with its links kept, since a deployment may point one at a new release."""
    named = os.environ.get("PWD", "")
    with contextlib.suppress(OSError):
        if os.path.isabs(named) and os.path.samefile(named, "."):
            return named
    return os.getcwd()


def _change_folder(parser: argparse.ArgumentParser, arguments: list[str]) -> None:
    """This comes first, since other flags name paths."""
    early = type(parser)(prog=parser.prog, usage=parser.usage, add_help=False, allow_abbrev=False)
    early.add_argument("--chdir", type=_folder)
    if folder := early.parse_known_args(arguments)[0].chdir:
        os.chdir(folder)


def _read_environment(parser: argparse.ArgumentParser, options: Options) -> None:
    try:
        options.variables = environment.read(options.env_file) if options.env_file else {}
    except (OSError, ValueError) as error:
        parser.error(f"cannot read {options.env_file!r}: {getattr(error, 'strerror', error)}")
    options.variables.update(options.env)
    variables = {**os.environ, **options.variables}
    if options.forwarded_allow_ips is None:
        options.forwarded_allow_ips = variables.get("FORWARDED_ALLOW_IPS")
    if options.workers is None and (usual := variables.get("WEB_CONCURRENCY")):
        try:
            options.workers = _workers(usual)
        except argparse.ArgumentTypeError as error:
            parser.error(f"WEB_CONCURRENCY: {error}")


def parse(arguments: Sequence[str] | None, *, exits: bool = True) -> Options:
    """Wrong arguments end the program with status 2 and a message, or else raise ValueError."""
    parser = (argparse.ArgumentParser if exits else _RaisingParser)(
        prog="sixphase",
        usage="%(prog)s MODULE:ATTRIBUTE [options]",
        description="Serves an ASGI or WSGI app. SIGTERM and Ctrl-C let its requests finish.",
        allow_abbrev=False,
    )
    version = f"sixphase {sixphase.__version__}"
    parser.add_argument("-v", "--version", action="version", version=version)
    for add in (
        _add_application,
        _add_network,
        https.add_flags,
        _add_http,
        _add_websocket,
        _add_files,
        _add_logging,
        _add_cluster,
        _add_development,
        foreign.add_flags,
    ):
        add(parser)
    given = list(sys.argv[1:] if arguments is None else arguments)
    options = Options(arguments=given, origin=_folder_as_named())
    _change_folder(parser, given)
    parser.parse_args(given, options)
    _read_environment(parser, options)
    https.check_flags(parser, options)
    if not options.reload and (
        options.reload_dirs or options.reload_includes or options.reload_excludes
    ):
        parser.error("--reload-dir, --reload-include and --reload-exclude need --reload")
    if len(options.static_folders) == 1 and not options.static_routes:
        options.static_routes = ["/static"]
    if len(options.static_folders) != len(options.static_routes):
        parser.error("give one --static-path-route for each --static-path-mount")
    return options
