"""usage: echo_server.py LOOP protocol|streams PORT [--certificate PEM --ssl-keyfile PEM]"""

import argparse
import asyncio
import importlib
import ssl


class Echo(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.transport.write(data)


async def echo(reader, writer):
    try:
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()
    except ConnectionError:
        pass
    writer.close()


parser = argparse.ArgumentParser(usage=__doc__)
for name in ("loop", "style", "port", "--certificate", "--ssl-keyfile"):
    parser.add_argument(name)
options = parser.parse_args()
context = None
if options.certificate:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(options.certificate, options.ssl_keyfile)

loop = importlib.import_module(options.loop).new_event_loop()
listen, handler = {
    "protocol": (loop.create_server, Echo),
    "streams": (asyncio.start_server, echo),
}[options.style]
server = loop.run_until_complete(
    listen(handler, "127.0.0.1", int(options.port), ssl=context, backlog=4096)
)
loop.run_forever()
