"""Bare WSGI views, each under its own name."""

import contextlib
import ctypes
import gzip
import io
import json
import os
import sys
import threading
import time
from pathlib import Path
from wsgiref.validate import validator

TEXT = [("Content-Type", "text/plain")]
local = threading.local()
meeting = threading.Barrier(3, timeout=50)


def say(text):
    os.write(2, f"{text}\n".encode())


class Closing:
    def __init__(self, name, parts):
        self.name, self.parts = name, parts

    def __iter__(self):
        return iter(self.parts)

    def close(self):
        say(f"closed {self.name}")


def wait_for_file(name):
    say(f"waiting for {name}")
    while not os.path.exists(name):
        time.sleep(0.01)


def forever():
    while True:
        yield b"tick\n"
        time.sleep(0.01)


def app(environ, start_response):
    name, query = environ["PATH_INFO"].split("/")[1], environ["QUERY_STRING"]
    body = environ["wsgi.input"]

    def answer(parts, *headers):
        start_response("200 OK", [*TEXT, *headers])
        return parts

    def recover():
        try:
            raise LookupError("as asked")
        except LookupError:
            start_response("502 Bad Gateway", TEXT, sys.exc_info())
        return [b"recovered"]

    match name:
        case "environ":
            plain = {key: value for key, value in environ.items() if isinstance(value, str | bool)}
            return answer([json.dumps(plain).encode()])
        case "lines":
            parts = [body.read(2), body.readline(), body.readline(2), *body.readlines()]
            return answer([b"|".join([*parts, body.read(1)])])
        case "declared":
            say("reading")
            try:
                return answer([body.read(int(environ["CONTENT_LENGTH"]))])
            except OSError as error:
                say(f"caught {type(error).__name__}")
                raise
        case "write":
            write = start_response("200 OK", TEXT)
            write(b"written ")
            if query:
                wait_for_file(query)
            return [b"returned"]
        case "recover":
            write = start_response("200 OK", [*TEXT, ("X-First", "1")])
            if query:
                write(b"part")
            return recover()
        case "count":
            local.count = getattr(local, "count", 0) + 1
            return answer([b"%d" % local.count])
        case "meet":
            return answer([b"%d" % meeting.wait()])
        case "wait":
            wait_for_file(query)
            say("view ended")
            return answer([b"waited"])
        case "hold-gil":
            pipe = os.open(query, os.O_RDWR)
            # Neither call drops the GIL.
            libc = ctypes.PyDLL(None)
            libc.write(2, b"holding\n", 8)
            libc.read(pipe, ctypes.create_string_buffer(1), 1)
            return answer([b"held"])
        case "forever":
            return answer(Closing(query, forever()))
        case "closing":
            return answer(Closing(query, [b"a", b"", b"b"]))
        case "file":
            file = gzip.open("data.gz") if query == "gzip" else open("data", "rb")  # noqa: SIM115
            file.read(5)
            length = [("Content-Length", query)] if query.isdigit() else []
            return answer(environ["wsgi.file_wrapper"](file), *length)
        case "file-start":
            file = environ["wsgi.file_wrapper"](io.BytesIO(b"0123456789"), 3)
            return answer(file, ("Content-Length", query))
        case "large":
            return answer([Path("data").read_bytes()])
        case "raise":
            raise RuntimeError("as asked")
        case "exit":
            sys.exit(3)
        case "text":
            return answer(Closing("text", ["text"]))
        case "none":
            return answer(None)
        case "unstarted":
            return [b"body"]
        case "twice":
            return answer(answer([]))
        case "retry":
            with contextlib.suppress(ValueError):
                start_response("OK", [])
            return answer([])
        case "status":
            return start_response("OK", [])
        case "header":
            return answer([], ("X-Value", "a\nb"))
        case "long":
            return answer([b"abc"], ("Content-Length", "2"))
        case _:
            return answer([b"%d" % os.getpid()])


validated = validator(app)


def untold(*arguments):
    """An ASGI application that nothing shows to be one."""

    async def run(scope, receive, send):
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": b"asgi"})

    return run(*arguments)
