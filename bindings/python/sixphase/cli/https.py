"""The flags for TLS, and the context that they describe."""

from __future__ import annotations

import argparse
from itertools import zip_longest
from typing import TYPE_CHECKING

from sixphase import tls
from sixphase.cli.output import logger
from sixphase.errors import Error

if TYPE_CHECKING:
    from sixphase.cli.options import Options

# uvicorn takes the numbers of the constants in Python's ssl module.
_VERIFY: dict[str | None, tls.Verify] = {"0": "none", "1": "optional", "2": "required"}
_VERIFY |= {name: name for name in _VERIFY.values()}
_NEWEST: dict[str | None, tls.Version] = {"2": "1.3", "5": "1.2", "17": "1.3"}
_OLDEST: dict[str | None, tls.Version] = {"1.2": "1.2", "1.3": "1.3"}


def add_flags(parser: argparse.ArgumentParser) -> None:
    about = "A certificate turns on HTTPS. SIGHUP reads the files again."
    add = parser.add_argument_group("TLS", about).add_argument
    for flag, text in (
        ("--ssl-certfile --certfile", "a certificate and its chain; repeat it for more names"),
        ("--ssl-keyfile --keyfile", "the key of each certificate, unless it is in the same file"),
    ):
        add(*flag.split(), metavar="FILE", action="append", default=[], help=text)
    add("--ssl-keyfile-password", metavar="TEXT", help="for encrypted keys")
    add(
        "--ssl-ca-certs",
        "--ca-certs",
        metavar="FILE",
        help="the authorities of clients' certificates",
    )
    asked = "what is asked of clients' certificates (none)"
    add("--ssl-cert-reqs", "--cert-reqs", choices=_VERIFY, help=asked)
    add("--ssl-ciphers", "--ciphers", metavar="LIST", help="TLS 1.2's suites (ECDHE with AEAD)")
    add("--ssl-min-version", choices=_OLDEST, help="the oldest version of TLS (1.2)")
    add("--ssl-version", choices=_NEWEST, help="as uvicorn's: 5 is TLS 1.2 only (17)")


def check_flags(parser: argparse.ArgumentParser, options: Options) -> None:
    if not options.ssl_certfile:
        for name, value in vars(options).items():
            if name.startswith("ssl_") and value not in (None, []):
                parser.error(f"--{name.replace('_', '-')} needs --ssl-certfile")
    if len(options.ssl_keyfile) not in (0, len(options.ssl_certfile)):
        parser.error("give one --ssl-keyfile for each --ssl-certfile, or none")
    if _VERIFY.get(options.ssl_cert_reqs, "none") != "none" and not options.ssl_ca_certs:
        parser.error("--ssl-cert-reqs needs --ssl-ca-certs")
    if options.ssl_version == "5" and options.ssl_min_version == "1.3":
        parser.error("--ssl-version 5 rules out --ssl-min-version 1.3")


def context(options: Options) -> tls.ServerContext | None:
    if not options.ssl_certfile:
        return None
    if options.ssl_ca_certs and options.ssl_cert_reqs is None:
        logger.warning("Clients are not verified: --ssl-ca-certs needs --ssl-cert-reqs for that")
    made = tls.ServerContext(
        trust=options.ssl_ca_certs,
        verify=_VERIFY.get(options.ssl_cert_reqs, "none"),
        ciphers=options.ssl_ciphers,
        min_version=_OLDEST.get(options.ssl_min_version),
        max_version=_NEWEST.get(options.ssl_version),
    )
    for certificate, key in zip_longest(options.ssl_certfile, options.ssl_keyfile):
        made.add_certificate(certificate, key, options.ssl_keyfile_password)
    return made


def reload(current: tls.ServerContext) -> None:
    try:
        current.reload()
    except Error as error:
        logger.error("The old certificates stay in use: %s", error)
    else:
        logger.info("Reloaded the certificates")
