"""Many threads at once. With the GIL they take turns; on a free-threaded build they truly race."""

import asyncio
import contextlib
import http.client
import sys
import sysconfig
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import sixphase
from sixphase import asgi, fs, pool, wsgi

THREADS = 4


@pytest.fixture(autouse=True)
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def together(work):
    """Calls work(0), work(1) and so on, each on a thread, and returns the results."""
    start = threading.Barrier(THREADS)

    def run(number):
        start.wait()
        return work(number)

    with ThreadPoolExecutor(THREADS) as threads:
        return list(threads.map(run, range(THREADS)))


@contextlib.contextmanager
def running(loop):
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


def test_importing_every_module_leaves_the_gil_as_the_build_has_it(run_script):
    done = run_script("""
        import importlib, pkgutil, sys, sixphase
        for module in pkgutil.walk_packages(sixphase.__path__, "sixphase."):
            if not module.name.endswith("__main__") and "libsixphase" not in module.name:
                importlib.import_module(module.name)
        print(getattr(sys, "_is_gil_enabled", lambda: True)())
    """)
    assert done.stdout == f"{not sysconfig.get_config_var('Py_GIL_DISABLED')}\n", done.stderr
    assert "GIL" not in done.stderr


def test_each_thread_runs_a_loop_of_its_own(tls, tmp_path):
    async def echo(reader, writer):
        while line := await reader.readline():
            writer.write(line)
        writer.close()

    async def main(number):
        server = await asyncio.start_server(echo, "127.0.0.1", ssl=tls.server)
        address = server.sockets[0].getsockname()
        reader, writer = await asyncio.open_connection(*address, ssl=tls.client)
        for n in range(200):
            line = f"{number} {n}\n".encode()
            writer.write(line)
            assert await asyncio.wait_for(reader.readline(), 60) == line
            assert await asyncio.to_thread(abs, -n) == await pool.run(abs, -n) == n
        await fs.write_file(tmp_path / str(number), line)
        writer.close()
        await writer.wait_closed()
        server.close()
        return await fs.read_file(tmp_path / str(number))

    assert together(lambda number: sixphase.run(main(number))) == [
        f"{number} 199\n".encode() for number in range(THREADS)
    ]


def test_calls_from_many_threads_run_once_and_in_order_while_the_loop_starts_and_stops(loop):
    count = 5000
    seen = [[] for _ in range(THREADS)]

    def send(number):
        for n in range(count):
            loop.call_soon_threadsafe(seen[number].append, n)

    with ThreadPoolExecutor(1) as background:
        sending = background.submit(together, send)
        while not sending.done():
            loop.call_later(0, loop.stop)
            loop.run_forever()
        sending.result()
    loop.stop()
    loop.run_forever()
    assert seen == [list(range(count))] * THREADS


def test_handle_cancelled_from_its_thread_runs_whole_or_not_at_all(loop):
    ran, failures = [], []
    loop.set_exception_handler(lambda _, context: failures.append(context))

    def send(number):
        for n in range(3000):
            handle = loop.call_soon_threadsafe(ran.append, [number, n])
            if n % 2:
                repr(handle)
                handle.cancel()

    with running(loop):
        together(send)
    assert not failures
    for number in range(THREADS):
        kept = [n for sender, n in ran if sender == number and n % 2 == 0]
        assert kept == list(range(0, 3000, 2))


def test_loop_closes_while_threads_call_it():
    def send(_):
        with pytest.raises(RuntimeError, match="closed"):
            while True:
                loop.call_soon_threadsafe(called.set)
                time.sleep(0.0001)  # or the queue outgrows the loop

    for _ in range(20):
        loop, called = sixphase.new_event_loop(), threading.Event()
        with ThreadPoolExecutor(1) as background:
            sending = background.submit(together, send)
            try:
                with running(loop):
                    called.wait()
            finally:
                loop.close()
            sending.result()


def test_threads_share_an_emitter_from_its_first_use():
    def use(number):
        heard = []
        for n in range(300):
            emitter.on(f"own {number}", heard.append)
            assert emitter.emit(f"own {number}", n)
            assert emitter.listener_count(f"own {number}") == 1
            assert f"own {number}" in emitter.event_names()
            emitter.off(f"own {number}", heard.append)
        return heard

    for _ in range(10):
        emitter = sixphase.EventEmitter()
        assert together(use) == [list(range(300))] * THREADS
        assert emitter.event_names() == []


def ask(port, number):
    """Header names that vary, and a value that must come back to the thread that sent it."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as client:
        for n in range(200):
            client.request("GET", f"/{n}", headers={f"x-{number}-{n}": "1", "x-from": number})
            assert client.getresponse().read() == f"/{n} {number}".encode()


def test_each_thread_runs_an_asgi_server_of_its_own():
    async def app(scope, receive, send):
        await receive()
        body = scope["raw_path"] + b" " + dict(scope["headers"])[b"x-from"]
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": body})

    async def main(number):
        async with asgi.Server(app).listen(0) as server:
            await asyncio.to_thread(ask, server.address[1], number)

    together(lambda number: sixphase.run(main(number)))


def test_wsgi_threads_keep_their_requests_apart():
    def app(environ, start_response):
        number, path = environ["HTTP_X_FROM"], environ["PATH_INFO"]
        assert environ[f"HTTP_X_{number}_{path[1:]}"] == "1"
        start_response("200 OK", [])
        return [f"{path} {number}".encode()]

    async def main():
        async with wsgi.Server(app).listen(0) as server:
            port = server.address[1]
            await asyncio.to_thread(together, lambda number: ask(port, number))

    sixphase.run(main())
