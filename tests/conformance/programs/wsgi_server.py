"""The conformance routes, as a WSGI application."""

import os
import time
from urllib.parse import urlsplit

import sixphase
from sixphase import wsgi

progress = {"blocks": 0, "ended": 0}


def endless():
    try:
        while True:
            progress["blocks"] += 1
            yield bytes(16384)
    finally:
        progress["ended"] += 1


def fail_midway():
    yield b"part"
    raise RuntimeError("as asked")


def app(environ, start_response):
    def answer(parts, *headers, status="200 OK"):
        start_response(status, list(headers))
        return parts

    body, query = environ["wsgi.input"], environ["QUERY_STRING"]
    match environ["PATH_INFO"].split("/")[1]:
        case "hello":
            return answer([b"Hello, World!"], ("content-type", "text/plain"))
        case "info":
            tests = environ["HTTP_X_TEST"].split(",") if "HTTP_X_TEST" in environ else []
            lines = [environ["REQUEST_METHOD"], urlsplit(environ["RAW_URI"]).path, query, *tests]
            return answer([f"{line}\n".encode("latin-1") for line in lines])
        case "echo":
            return answer([body.read()])
        case "pipe":
            return answer(iter(lambda: body.read1(65536), b""))
        case "slow":
            time.sleep(0.05)
            return answer([b"slow"])
        case "status":
            return answer([b"body"], status=f"{query} Asked")
        case "cookies":
            return answer([], ("set-cookie", "a=1"), ("set-cookie", "b=2"))
        case "trailers":
            return answer(iter([b"body"]))
        case "endless":
            return answer(endless())
        case "progress":
            return answer(["{blocks} {ended}".format(**progress).encode()])
        case "short":
            return answer(iter([b"abc"]), ("content-length", "10"))
        case "inject":
            return answer([], ("x-value", "a\r\nx-injected: b"))
        case "fail-midway":
            return answer(fail_midway())
        case _:
            raise RuntimeError("as asked")


if __name__ == "__main__":
    wsgi.Server(app).listen(int(os.environ["PORT"]))
    sixphase.run()
