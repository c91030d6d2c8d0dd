"""usage: loops.py LOOP WORK. Prints the CPU nanoseconds that one operation takes on a loop."""

import asyncio
import importlib
import resource
import ssl
import subprocess
import sys
import tempfile
import time

MESSAGE = bytes(1024)
CONNECTIONS = 32


async def chained(count):
    loop = asyncio.get_running_loop()
    done = loop.create_future()

    def step(left):
        if left:
            loop.call_soon(step, left - 1)
        else:
            done.set_result(None)

    step(count)
    await done


async def batched(count):
    loop, calls = asyncio.get_running_loop(), []
    record = calls.append
    for _ in range(count // 1000):
        for n in range(1000):
            loop.call_soon(record, n)
        await asyncio.sleep(0)
        assert len(calls) == 1000
        calls.clear()


async def timers(count):
    loop = asyncio.get_running_loop()
    for _ in range(count // 1000):
        for _ in range(1000):
            loop.call_later(10, sys.exit, "a cancelled timer fired").cancel()
        await asyncio.sleep(0)


async def executor(count):
    loop = asyncio.get_running_loop()
    for n in range(count):
        assert await loop.run_in_executor(None, abs, -n) == n


class Echo(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.transport.write(data)


class Caller(Echo):
    def __init__(self, trips):
        self.left = trips * len(MESSAGE)
        self.done = asyncio.get_running_loop().create_future()

    def data_received(self, data):
        self.left -= len(data)
        if not self.left:
            self.transport.close()
            self.done.set_result(None)
        elif self.left % len(MESSAGE) == 0:
            self.transport.write(MESSAGE)


async def tcp(count, server_tls=None, client_tls=None):
    loop = asyncio.get_running_loop()

    async def call(port):
        caller = Caller(count // CONNECTIONS)
        await loop.create_connection(lambda: caller, "127.0.0.1", port, ssl=client_tls)
        caller.transport.write(MESSAGE)
        await caller.done

    server = await loop.create_server(Echo, "127.0.0.1", ssl=server_tls)
    await asyncio.gather(*(call(server.sockets[0].getsockname()[1]) for _ in range(CONNECTIONS)))
    server.close()


def make_contexts():
    with tempfile.NamedTemporaryFile() as pem:
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bench"
        extra = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "-"]
        made = subprocess.run(
            ["openssl", *request.split(), *extra], capture_output=True, check=True
        )
        pem.write(made.stdout)
        pem.flush()
        server, client = (
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        )
        server.load_cert_chain(pem.name)
        client.load_verify_locations(pem.name)
    return server, client


async def streams(count):
    async def echo(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()
        writer.close()

    async def call(address):
        reader, writer = await asyncio.open_connection(*address)
        for _ in range(count // CONNECTIONS):
            writer.write(MESSAGE)
            assert await reader.readexactly(len(MESSAGE)) == MESSAGE
        writer.write_eof()
        await reader.read()
        writer.close()

    server = await asyncio.start_server(echo, "127.0.0.1")
    await asyncio.gather(*(call(server.sockets[0].getsockname()) for _ in range(CONNECTIONS)))
    server.close()


async def spawn(count):
    for _ in range(count):
        process = await asyncio.create_subprocess_exec("/bin/echo", stdout=subprocess.PIPE)
        assert (await process.communicate())[0] == b"\n"


WORK = {
    "chained": (chained, 400_000),
    "batched": (batched, 1_500_000),
    "timers": (timers, 600_000),
    "executor": (executor, 15_000),
    "tcp": (tcp, 32_000),
    "tls": (tcp, 16_000),
    "streams": (streams, 16_000),
    "subprocess": (spawn, 200),
}


def cpu():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


async def main(name):
    work, count = WORK[name]
    args = make_contexts() if name == "tls" else ()
    await work(count // 10, *args)
    started = cpu()
    await work(count, *args)
    print((cpu() - started) / count * 1e9)


if __name__ == "__main__":
    loop = importlib.import_module(sys.argv[1]).new_event_loop()
    loop.run_until_complete(main(sys.argv[2]))
    loop.close()
