"""Libraries that people run on asyncio, unmodified, against real servers."""

import asyncio
import getpass
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import aiohttp
import anyio
import asyncpg
import httpx
import pytest
import redis.asyncio
import uvicorn
import websockets
from aiohttp import web

import sixphase

BODY = bytes(range(256)) * 8192


def test_aiohttp_serves_its_own_client_and_httpx_over_tls(tls, tmp_path):
    async def echo(request):
        return web.Response(body=await request.read())

    async def main():
        (tmp_path / "file").write_bytes(BODY)
        app = web.Application(client_max_size=2 * len(BODY))
        app.add_routes([web.post("/", echo), web.static("/files", tmp_path)])
        runner = web.AppRunner(app)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls.server).start()
        for scheme, (_, port) in zip(["http", "https"], runner.addresses, strict=True):
            url = f"{scheme}://127.0.0.1:{port}/"
            async with aiohttp.ClientSession() as session:
                assert (
                    await (await session.post(url, data=BODY[:999], ssl=tls.client)).read()
                    == BODY[:999]
                )
                assert await (await session.get(url + "files/file", ssl=tls.client)).read() == BODY
            async with httpx.AsyncClient(verify=tls.client, trust_env=False) as client:
                replies = await asyncio.gather(*(client.post(url, content=BODY) for _ in range(4)))
                assert [reply.content == BODY for reply in replies] == [True] * 4
        await runner.cleanup()

    sixphase.run(main())


def test_anyio_runs_task_groups_threads_processes_and_sockets():
    async def shout(stream):
        async with stream:
            await stream.send((await stream.receive()).upper())

    async def main():
        assert isinstance(asyncio.get_running_loop(), sixphase.Loop)
        assert await anyio.to_thread.run_sync(anyio.from_thread.run, anyio.sleep, 0) is None
        assert (await anyio.run_process(["cat"], input=b"piped")).stdout == b"piped"
        listener = await anyio.create_tcp_listener(local_host="127.0.0.1")
        address = listener.extra(anyio.abc.SocketAttribute.local_address)
        async with listener, anyio.create_task_group() as tasks:
            tasks.start_soon(listener.serve, shout)
            async with await anyio.connect_tcp(*address) as stream:
                await stream.send(b"quiet")
                assert await stream.receive() == b"QUIET"
            tasks.cancel_scope.cancel()
        with pytest.raises(TimeoutError), anyio.fail_after(0.001):
            await anyio.sleep_forever()

    anyio.run(main, backend_options={"loop_factory": sixphase.new_event_loop})


def test_websockets_echo(tls):
    async def echo(connection):
        async for message in connection:
            await connection.send(message)

    async def main():
        async with websockets.serve(echo, "127.0.0.1", 0, ssl=tls.server) as server:
            url = f"wss://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            async with websockets.connect(url, ssl=tls.client, proxy=None) as connection:
                for message in ("text", BODY[:500_000]):
                    await connection.send(message)
                    assert await connection.recv() == message

    sixphase.run(main())


def test_uvicorn_serves_on_the_loop():
    async def app(scope, receive, send):
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": BODY})

    async def main(listener):
        server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_config=None))
        serving = asyncio.create_task(server.serve([listener]))
        async with httpx.AsyncClient(trust_env=False) as client:
            reply = await client.get(f"http://127.0.0.1:{listener.getsockname()[1]}")
        server.should_exit = True
        await serving
        return reply.content

    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert sixphase.run(main(listener)) == BODY


def wait_until(ready, process):
    while not ready():
        assert process.poll() is None
        time.sleep(0.01)


@pytest.fixture
def postgres():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    # It refuses to run as root.
    user = {"user": "postgres"} if getpass.getuser() == "root" else {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        data = f"{folder}/data"
        initdb = [programs / "initdb", "--no-sync", "--auth=trust", "--username=test", data]
        subprocess.run(initdb, check=True, cwd=folder, **user)
        command = [programs / "postgres", "-F", "-D", data, "-k", folder, "-h", ""]
        probe = [programs / "pg_isready", "--quiet", "--host", folder]
        with subprocess.Popen(command, cwd=folder, **user) as server:
            try:
                wait_until(lambda: subprocess.call(probe) == 0, server)
                yield folder
            finally:
                server.send_signal(signal.SIGINT)


@pytest.mark.slow
def test_asyncpg_queries_copies_and_times_out(postgres):
    async def main():
        async with asyncpg.create_pool(host=postgres, user="test", database="postgres") as pool:
            doubled = await asyncio.gather(*(pool.fetchval("select $1 * 2", n) for n in range(99)))
            assert doubled == list(range(0, 198, 2))
            assert await pool.fetchval("select $1::bytea", BODY) == BODY
            await pool.execute("create table numbers (n int)")
            await pool.copy_records_to_table("numbers", records=[(n,) for n in range(100_000)])
            with pytest.raises(asyncio.TimeoutError):
                await pool.execute("select pg_sleep(100)", timeout=0.05)
            assert len(await pool.fetch("select * from numbers")) == 100_000

    sixphase.run(main())


@pytest.mark.slow
def test_redis_pipelines_and_blocks(tmp_path):
    async def main(path):
        async with redis.asyncio.Redis(unix_socket_path=path) as client:
            pipeline = client.pipeline()
            for _ in range(1000):
                pipeline.incr("counter")
            assert await pipeline.execute() == list(range(1, 1001))
            popped, _ = await asyncio.gather(client.blpop("queue"), client.rpush("queue", BODY))
            assert popped[1] == BODY

    path = tmp_path / "redis"
    command = ["redis-server", "--port", "0", "--save", "", "--unixsocket", path]
    with subprocess.Popen(command, cwd=tmp_path) as server:
        try:
            wait_until(path.exists, server)
            sixphase.run(main(str(path)))
        finally:
            server.terminate()
