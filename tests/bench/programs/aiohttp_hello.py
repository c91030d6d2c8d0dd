"""usage: aiohttp_hello.py LOOP PORT. aiohttp's server on a loop."""

import importlib
import sys

from aiohttp import web


async def hello(request):
    return web.Response(body=b"Hello, World!")


app = web.Application()
app.router.add_get("/", hello)
loop = importlib.import_module(sys.argv[1]).new_event_loop()
web.run_app(app, host="127.0.0.1", port=int(sys.argv[2]), backlog=4096, access_log=None, loop=loop)
