"""TLS, HTTP/2 and WebSocket from Python, against granian and uvicorn."""

import subprocess

from harness import Http, Row

from rows.asgi import HELLO, faster, granian, sixphase, uvicorn

QUIET = "--no-access-log"
ECHO = "asgi_apps:websocket"


def secured(contender, certificate_flag):
    def command(env):
        pem = env.scratch / "both.pem"
        if not pem.exists():
            make = "openssl req -x509 -noenc -subj /CN=localhost"
            make += " -newkey ec -pkeyopt ec_paramgen_curve:P-256"
            subprocess.run(
                [*make.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True
            )
        return [*contender(env), certificate_flag, pem, "--ssl-keyfile", pem]

    return command


TLS = {
    "sixphase": secured(sixphase(HELLO, QUIET), "--ssl-certfile"),
    "granian": secured(granian(HELLO, QUIET), "--ssl-certificate"),
    "uvicorn": secured(uvicorn(HELLO, QUIET, parser="zttp"), "--ssl-certfile"),
}
HTTP2 = {
    "sixphase": sixphase(HELLO, QUIET),
    "granian": granian(HELLO, QUIET, "--http", "2"),
    "uvicorn": uvicorn(HELLO, QUIET, "--http2", parser="zttp"),
}
WEBSOCKET = {
    "sixphase": sixphase(ECHO, QUIET, "--ws-ping-interval", "0"),
    "granian": granian(ECHO, QUIET, "--ws"),
    "uvicorn": uvicorn(
        ECHO, QUIET, "--ws", "websockets-sansio", "--ws-ping-interval", "0", needs=["websockets"]
    ),
}

ROWS = [
    Row("asgi-tls", "ASGI, hello over TLS", Http(protocol="tls"), TLS, [faster(2)], python=True),
    Row(
        "asgi-h2",
        "ASGI, hello over HTTP/2",
        Http(protocol="h2"),
        HTTP2,
        [faster(2)],
        python=True,
    ),
    Row(
        "asgi-websocket",
        "ASGI, WebSocket echo",
        Http(protocol="websocket"),
        WEBSOCKET,
        [faster(2)],
        python=True,
    ),
]
