"""The asyncio loop: scheduling, threads, signals, and the life of a process."""

import asyncio
import contextlib
import contextvars
import gc
import os
import signal
import socket
import subprocess
import sys
import textwrap
import threading
import time
import weakref
from pathlib import Path

import pytest

import sixphase


def trace(factory):
    async def main():
        loop, order = asyncio.get_running_loop(), []
        reader, writer = os.pipe()
        os.write(writer, b"x")
        loop.call_at(loop.time() - 1, order.append, "late timer")
        loop.call_at(loop.time() - 2, order.append, "later timer")
        loop.add_reader(reader, lambda: (order.append("read"), loop.remove_reader(reader)))
        assert os.get_blocking(reader)
        loop.call_soon(loop.call_soon, order.append, "next turn")
        loop.call_soon(order.append, "soon")
        loop.call_soon(order.append, "cancelled").cancel()
        await asyncio.sleep(0.001)
        while len(order) < 5:
            await asyncio.sleep(0)
        os.close(reader)
        os.close(writer)
        return order

    loop = factory()
    try:
        return loop.run_until_complete(main())
    finally:
        loop.close()


def test_order_of_callbacks_io_and_timers_is_asyncios():
    assert trace(sixphase.new_event_loop) == trace(asyncio.SelectorEventLoop)


def test_stop_ends_the_batch_and_the_next_run_goes_on(loop):
    order = []
    loop.call_soon(loop.stop)
    loop.call_soon(loop.call_soon, order.append, "next")
    loop.call_soon(order.append, "same")
    loop.run_forever()
    assert order == ["same"]
    loop.stop()
    loop.run_forever()
    assert order == ["same", "next"]


def test_timer_is_never_early_by_the_loops_clock():
    async def main():
        loop = asyncio.get_running_loop()
        for n in range(100):
            fired = loop.create_future()
            handle = loop.call_later(n * 1e-5, lambda f: f.set_result(loop.time()), fired)
            assert await fired >= handle.when()

    sixphase.run(main())


def test_failing_callback_goes_to_the_handler_and_the_loop_runs_on(loop):
    contexts = []
    loop.set_exception_handler(lambda _, context: contexts.append(context))
    handle = loop.call_soon(divmod, 1, 0)
    loop.run_until_complete(asyncio.sleep(0))
    (context,) = contexts
    assert context["handle"] is handle
    assert context["message"].startswith("Exception in callback divmod(")
    assert isinstance(context["exception"], ZeroDivisionError)


def test_system_exit_ends_the_run_and_keeps_the_rest(loop):
    order = []
    loop.call_soon(sys.exit, 3)
    loop.call_soon(order.append, "kept")
    with pytest.raises(SystemExit):
        loop.run_forever()
    assert order == []
    loop.run_until_complete(asyncio.sleep(0))
    assert order == ["kept"]


def test_cancelled_handle_lets_go_of_its_arguments_even_from_its_own_call(loop):
    argument = threading.Event()
    alive, seen = weakref.ref(argument), []
    timer = loop.call_later(1000, print, argument)
    handle = loop.call_soon(lambda a: (handle.cancel(), seen.append(a.is_set())), argument)
    del argument
    timer.cancel()
    loop.run_until_complete(asyncio.sleep(0))
    assert (seen, alive()) == ([False], None)
    assert repr(timer).startswith("<TimerHandle cancelled when=")


def test_context_is_copied_or_given(loop):
    variable, seen = contextvars.ContextVar("variable", default="unset"), []
    variable.set("caller")
    loop.call_soon(variable.set, "changed")
    loop.call_soon(lambda: seen.append(variable.get()))
    loop.call_later(0, lambda: seen.append(variable.get()), context=contextvars.Context())
    loop.run_until_complete(asyncio.sleep(0.001))
    assert seen == ["caller", "unset"]


def test_closed_loop_refuses_as_asyncio_does(loop):
    loop.close()
    for call in (loop.call_soon, loop.call_soon_threadsafe):
        with pytest.raises(RuntimeError, match="Event loop is closed"):
            call(print)
    with pytest.raises(RuntimeError, match="Event loop is closed"):
        loop.call_later(1, print)
    with pytest.raises(RuntimeError, match="Event loop is closed"):
        loop.run_in_executor(None, print)


def test_loop_made_here_runs_elsewhere_and_keeps_each_threads_order(loop):
    seen = {name: [] for name in range(4)}
    runner = threading.Thread(target=loop.run_forever)
    runner.start()

    def post(name):
        for n in range(5000):
            loop.call_soon_threadsafe(seen[name].append, n)

    posters = [threading.Thread(target=post, args=[name]) for name in seen]
    for poster in posters:
        poster.start()
    for poster in posters:
        poster.join()
    assert asyncio.run_coroutine_threadsafe(asyncio.sleep(0, "done"), loop).result(30) == "done"
    loop.call_soon_threadsafe(loop.stop)
    runner.join()
    assert all(numbers == list(range(5000)) for numbers in seen.values())


def test_default_executor_gives_results_and_failures_and_skips_what_is_cancelled():
    async def main():
        loop, gate, ran = asyncio.get_running_loop(), threading.Event(), []
        assert await asyncio.to_thread(divmod, 7, 2) == (3, 1)
        with pytest.raises(ZeroDivisionError):
            await asyncio.to_thread(divmod, 1, 0)
        with pytest.raises(RuntimeError, match="StopIteration"):
            await asyncio.to_thread(next, iter([]))
        busy = [loop.run_in_executor(None, gate.wait) for _ in range(40)]
        loop.run_in_executor(None, ran.append, 1).cancel()
        gate.set()
        await asyncio.gather(*busy)
        await loop.shutdown_default_executor()
        assert ran == []

    sixphase.run(main())


def test_default_executor_runs_jobs_side_by_side_and_reuses_idle_threads():
    async def main():
        barrier = threading.Barrier(5)
        await asyncio.gather(*(asyncio.to_thread(barrier.wait, 30) for _ in range(5)))
        threads = {await asyncio.to_thread(threading.current_thread) for _ in range(200)}
        assert len(threads) <= 5
        return threads

    assert not any(thread.is_alive() for thread in sixphase.run(main()))


def test_debug_mode_names_slow_callbacks_and_wrong_threads(caplog):
    async def main():
        loop = asyncio.get_running_loop()
        loop.slow_callback_duration = 0.001
        assert __file__ in repr(loop.call_soon(time.sleep, 0.002))
        with pytest.raises(RuntimeError, match="Non-thread-safe"):
            await asyncio.to_thread(loop.call_soon, print)
        with pytest.raises(TypeError, match="coroutines cannot be used"):
            loop.call_soon(main)

    sixphase.run(main(), debug=True)
    assert "Executing <Handle sleep(" in caplog.text


def test_task_factory_and_keywords_are_honoured(loop):
    made = []

    def factory(loop, coroutine, **options):
        made.append(asyncio.Task(coroutine, loop=loop, **options))
        return made[-1]

    loop.set_task_factory(factory)
    tasks = [loop.create_task(asyncio.sleep(0)), loop.create_task(asyncio.sleep(0), name="n")]
    assert tasks == made
    assert tasks[1].get_name() == "n"
    loop.run_until_complete(asyncio.wait(tasks))


def test_loop_that_nobody_closed_is_collected_with_its_descriptors():
    sixphase.new_event_loop().close()
    gc.collect()
    before = os.listdir("/proc/self/fd")
    loop = sixphase.new_event_loop()
    loop.call_soon(print, loop)
    with pytest.warns(ResourceWarning, match="unclosed event loop"):
        del loop
        gc.collect()
    assert os.listdir("/proc/self/fd") == before


def test_many_timers_and_callbacks_leave_nothing_behind(loop):
    loop.set_debug(False)  # or its warnings pile up in the captured log

    async def churn():
        for _ in range(20):
            for n in range(1000):
                loop.call_later(100, print, n).cancel()
                loop.call_later(0, int, n)
                loop.call_soon(int, n)
            await asyncio.sleep(0.001)

    loop.run_until_complete(churn())
    gc.collect()
    blocks, references = sys.getallocatedblocks(), sys.getrefcount(loop)
    loop.run_until_complete(churn())
    gc.collect()
    assert sys.getallocatedblocks() - blocks < 200
    assert sys.getrefcount(loop) == references


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_memory_is_flat_over_a_million_timers_and_messages(run_script):
    done = run_script(
        """
        import asyncio, sixphase
        async def echo(reader, writer):
            while data := await reader.read(100):
                writer.write(data)
        async def call(address):
            reader, writer = await asyncio.open_connection(*address)
            for _ in range(100):
                asyncio.get_running_loop().call_later(0, int)
                writer.write(b"x")
                await reader.readexactly(1)
            writer.write_eof()
            await reader.read()
            writer.close()
        async def serve(reader, writer):
            await echo(reader, writer)
            writer.close()
        async def main():
            server = await asyncio.start_server(serve, "127.0.0.1")
            address = server.sockets[0].getsockname()
            for rounds in (20, 200):
                for _ in range(rounds):
                    await asyncio.gather(*(call(address) for _ in range(50)))
                print(open("/proc/self/status").read().split("VmRSS:")[1].split()[0])
        sixphase.run(main())
    """,
        timeout=500,
    )
    warm, last = map(int, done.stdout.split())
    assert last - warm < 3000  # kB: under 3 bytes a message


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_memory_and_references_are_flat_over_a_million_requests_that_set_timers(run_script):
    done = run_script(
        """
        import asyncio, gc, sys, sixphase
        from sixphase import asgi
        START = {"type": "http.response.start", "status": 200}
        BODY = {"type": "http.response.body", "body": b"!"}
        async def app(scope, receive, send):
            loop = asyncio.get_running_loop()
            loop.call_later(0, id, BODY)
            loop.call_later(100, id, BODY).cancel()
            await receive()
            await send(START)
            await send(BODY)
        async def ask(address):
            reader, writer = await asyncio.open_connection(*address)
            for _ in range(40):
                writer.write(b"GET / HTTP/1.1\\r\\nhost: a\\r\\n\\r\\n" * 25)
                for _ in range(25):
                    await reader.readuntil(b"!")
            writer.close()
            await writer.wait_closed()
        async def main():
            async with asgi.Server(app).listen() as server:
                for rounds in (5, 100):
                    for _ in range(rounds):
                        await asyncio.gather(*(ask(server.address) for _ in range(10)))
                    while server.connections:
                        await asyncio.sleep(0.001)
                    await asyncio.sleep(0.001)
                    gc.collect()
                    watched = (asyncio.get_running_loop(), app, START, BODY, server._dispatcher)
                    rss = open("/proc/self/status").read().split("VmRSS:")[1].split()[0]
                    print(rss, *map(sys.getrefcount, watched))
                    del watched
        sixphase.run(main())
    """,
        timeout=500,
    )
    warm, last = ([int(word) for word in line.split()] for line in done.stdout.splitlines())
    assert last[0] - warm[0] < 3000  # kB: under 3 bytes a request
    assert last[1:] == warm[1:]


@pytest.mark.parametrize("start", ["sixphase.run(main())", "set_immediate(main); sixphase.run()"])
def test_ctrl_c_ends_a_waiting_loop_and_unwinds_its_tasks(start):
    source = f"""
        import asyncio, signal, sixphase
        from sixphase import set_immediate
        signal.signal(signal.SIGINT, signal.default_int_handler)
        async def main():
            loop = asyncio.get_running_loop()
            loop.add_signal_handler(signal.SIGUSR1, print)
            loop.remove_signal_handler(signal.SIGUSR1)
            try:
                print("waiting", flush=True)
                await asyncio.sleep(1000)
            finally:
                print("unwound")
        {start}
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", textwrap.dedent(source)], **pipes) as child:
        assert child.stdout.readline() == "waiting\n"
        while "\nState:\tS" not in Path(f"/proc/{child.pid}/status").read_text():
            time.sleep(0.001)
        child.send_signal(signal.SIGINT)
        output, errors = child.communicate(timeout=30)
    assert output == "unwound\n"
    assert errors.endswith("KeyboardInterrupt\n")


def test_forked_child_gets_a_loop_of_its_own_and_leaves_the_parents_alone(run_script):
    done = run_script("""
        import asyncio, multiprocessing, sixphase
        async def inner():
            return await asyncio.to_thread(str, "child")
        def child():
            print(sixphase.run(inner()), flush=True)
        async def echo(reader, writer):
            writer.write(await reader.readline())
            writer.close()
        async def main():
            await asyncio.to_thread(int)
            server = await asyncio.start_server(echo, "127.0.0.1")
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            process = multiprocessing.get_context("fork").Process(target=child)
            process.start()
            await asyncio.to_thread(process.join)
            writer.write(b"parent\\n")
            print((await reader.readline()).decode(), process.exitcode)
        sixphase.run(main())
    """)
    assert done.stdout.split() == ["child", "parent", "0"], done.stderr


def test_interpreter_exits_cleanly_with_loops_and_threads_still_going(run_script):
    done = run_script("""
        import asyncio, threading, time, sixphase
        from sixphase import net
        started = threading.Event()
        async def spin():
            started.set()
            while True:
                await asyncio.sleep(0)
        threading.Thread(target=sixphase.run, args=[spin()], daemon=True).start()
        started.wait()
        sixphase.get_loop().run_in_executor(None, time.sleep, 0.05)
        sixphase.set_timeout(print, 0, "never run")
        net.Server().listen()
    """)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_uvloop_and_sixphase_share_a_process(run_script):
    done = run_script("""
        import asyncio, ssl, threading, uvloop, sixphase
        async def main():
            process = await asyncio.create_subprocess_exec("echo", "hi", stdout=-1)
            print(type(asyncio.get_running_loop()).__module__, (await process.communicate())[0])
        uvloop.run(main())
        asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
        sixphase.run(main())
        uvloop.run(main())
        maps = open("/proc/self/maps").read().split()
        print(len({word for word in maps if "libsixphase" in word}))
    """)
    expected = ["uvloop b'hi\\n'", "sixphase._loop b'hi\\n'", "uvloop b'hi\\n'", "1"]
    assert done.stdout.splitlines() == expected, done.stderr


def test_policy_makes_asyncio_run_use_the_loop(run_script):
    done = run_script("""
        import asyncio, sixphase.policy
        async def main():
            print(asyncio.get_running_loop() is sixphase.get_loop())
        asyncio.set_event_loop_policy(sixphase.policy.EventLoopPolicy())
        asyncio.run(main())
    """)
    assert done.stdout == "True\n", done.stderr


def test_readers_and_writers_are_replaced_and_removed_as_in_asyncio():
    def trace(make_loop):
        loop, seen = make_loop(), []

        def turn():
            loop.run_until_complete(asyncio.sleep(0.001))
            heard = sorted(set(seen))
            seen.clear()
            return heard

        near, far = socket.socketpair()
        with contextlib.closing(loop), near, far:
            far.send(b"x")
            loop.add_reader(near, seen.append, "first")
            loop.add_writer(near.fileno(), seen.append, "writer")
            loop.add_reader(near, seen.append, "second")
            steps = [turn(), loop.remove_writer(near), loop.remove_writer(near), turn()]
            steps.append(os.get_blocking(near.fileno()))
            near.close()
            steps += [loop.remove_reader(near), turn()]
            for bad in (near, -1, "text"):
                with pytest.raises(ValueError) as refusal:
                    loop.add_reader(bad, print)
                steps.append(str(refusal.value))
        return [*steps, loop.remove_reader(0)]

    assert trace(sixphase.new_event_loop) == trace(asyncio.SelectorEventLoop)
