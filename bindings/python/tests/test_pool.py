"""Python functions on the pool, and the pool across forks and exits."""

import asyncio
import contextvars
import threading
import time

import pytest

import sixphase
from sixphase import crypto, fs, pool


async def until(condition):
    while not condition():
        await asyncio.sleep(0.001)


def test_function_runs_on_another_thread_in_the_callers_context():
    variable = contextvars.ContextVar("variable")

    def work(first, *, second):
        return first + second, variable.get(), threading.get_ident()

    async def main():
        variable.set("seen")
        return await pool.run(work, 1, second=2)

    total, seen, thread = sixphase.run(main())
    assert (total, seen) == (3, "seen")
    assert thread != threading.get_ident()


@pytest.mark.parametrize("error", [KeyError("k"), StopIteration()])
def test_exception_reaches_the_caller(error):
    def fail():
        raise error

    with pytest.raises((KeyError, RuntimeError)) as raised:
        sixphase.run(pool.run(fail))
    assert error in (raised.value, raised.value.__cause__)


def test_resizing_lets_waiting_jobs_start():
    barrier = threading.Barrier(6)

    async def main():
        pool.use(pool.Pool(2))
        jobs = asyncio.gather(*(pool.run(barrier.wait, 60) for _ in range(6)))
        await until(lambda: pool.current().metrics("user")[:2] == (4, 2))
        with pytest.raises(RuntimeError, match="while it has jobs"):
            pool.use(pool.Pool())
        pool.current().size = 6
        assert sorted(await jobs) == list(range(6))
        return pool.current().metrics()

    metrics = sixphase.run(main())
    assert metrics.completed == 6
    assert metrics.total_wait > metrics.longest_wait > 0


@pytest.mark.parametrize("size", [-1, 0, 1025])
def test_bad_size_is_refused(size):
    with pytest.raises(ValueError, match="from 1 to 1024"):
        pool.Pool(size)


def test_full_queue_refuses_and_cancelled_jobs_stop():
    started = []

    def work(name):
        started.append(name)
        while not pool.cancelled():
            time.sleep(0.001)

    async def main():
        pool.use(pool.Pool(1, max_queued=1))
        running = asyncio.create_task(pool.run(work, "running"))
        await until(lambda: started)
        queued = asyncio.create_task(pool.run(work, "queued"))
        await until(lambda: pool.current().metrics().queued)
        with pytest.raises(sixphase.Error, match="the queue is full"):
            await pool.run(work, "refused")
        for task in (queued, running):
            task.cancel()
            await asyncio.wait([task])
        return await pool.run(pool.cancelled)

    assert sixphase.run(main()) is False
    assert started == ["running"]


def test_read_passes_endless_key_derivations():
    async def main():
        keys = [asyncio.create_task(crypto.pbkdf2("p", "s", 2**60, 32)) for _ in range(8)]
        await until(lambda: pool.current().metrics("cpu").running == pool.current().size)
        assert await fs.read_file(__file__)
        assert not any(key.done() for key in keys)

    sixphase.run(main())


def test_forked_child_gets_a_fresh_pool(run_script):
    result = run_script("""
        import asyncio, os, sys, time, warnings, sixphase
        from sixphase import crypto, pool

        warnings.simplefilter("ignore", DeprecationWarning)

        def spin():
            while not pool.cancelled():
                time.sleep(0.001)

        async def occupy():
            jobs = pool.run(spin), crypto.pbkdf2("p", "s", 2**60, 32)
            tasks = [asyncio.create_task(job) for job in jobs]
            while pool.current().metrics().running < 2:
                await asyncio.sleep(0.001)
            await crypto.pbkdf2("p", "s", 1, 32)
            return pool.current(), tasks

        async def child():
            await crypto.pbkdf2("p", "s", 10, 32)
            print(await pool.run(len, "abc"), pool.current().metrics().completed)

        loop = sixphase.new_event_loop()
        inherited, tasks = loop.run_until_complete(occupy())
        if os.fork() == 0:
            try:
                inherited.size
            except sixphase.Error as error:
                print(error.code)
            sixphase.run(child())
            sys.exit()
        print(os.wait()[1], inherited.metrics().running)
    """)
    assert (result.stdout, result.returncode) == ("EFORKED\n3 2\n0 2\n", 0), result.stderr


@pytest.mark.parametrize("where", ["main", "daemon"])
def test_interpreter_exits_while_pool_threads_run(run_script, where):
    result = run_script(f"""
        import asyncio, threading, time, sixphase
        from sixphase import crypto, pool

        started = threading.Event()
        tasks = []

        def work():
            started.set()
            while not pool.cancelled():
                time.sleep(0.001)
            print("stopped")

        async def start():
            pool.current().size = 3
            tasks.append(asyncio.create_task(pool.run(work)))
            tasks.append(asyncio.create_task(crypto.pbkdf2("p", "s", 2**60, 32)))
            for _ in range(500):
                tasks.append(asyncio.create_task(crypto.scrypt("p", "s", n=1024)))
            while not started.is_set():
                await asyncio.sleep(0.001)

        loop = sixphase.new_event_loop()
        loop.run_until_complete(start())
        if {where == "daemon"}:
            threading.Thread(target=loop.run_forever, daemon=True).start()
    """)
    assert (result.stdout, result.returncode) == ("stopped\n", 0), result.stderr


def test_thread_local_values_last_as_long_as_their_thread():
    local, freed = threading.local(), threading.Event()

    class Value:
        def __del__(self):
            freed.set()

    async def main():
        pool.use(pool.Pool(1))
        await pool.run(setattr, local, "value", Value())
        assert isinstance(await pool.run(getattr, local, "value"), Value)
        pool.use(pool.Pool(1))
        assert freed.is_set()
        freed.clear()
        await pool.run(lambda: setattr(local, "value", Value()))

    sixphase.run(main())
    assert freed.is_set()
