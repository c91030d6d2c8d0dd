"""Answers every request with "Hello, World!", on 127.0.0.1:$PORT."""

import os

import sixphase
from sixphase import http


def hello(request: http.Request, response: http.Response) -> None:
    response.write_head(200, {"content-type": "text/plain"}).end("Hello, World!")


http.create_server(hello).listen(int(os.environ.get("PORT", 8000)))
sixphase.run()
