"""A WSGI application. As a program, it runs under the server that its argument names."""

import importlib
import os
import sys


def app(environ, start_response):
    start_response("200 OK", [("Content-Type", "text/plain"), ("Content-Length", "13")])
    return [b"Hello, World!"]


if __name__ == "__main__":
    importlib.import_module(sys.argv[1]).run(app, "127.0.0.1", int(os.environ["PORT"]))
