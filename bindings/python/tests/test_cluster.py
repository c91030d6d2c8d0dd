"""The cluster's Python interface. tests/system has its behaviour."""

import asyncio
import sys
import textwrap

import pytest

import sixphase
from sixphase import cluster, net
from sixphase.process import PIPE

PRELUDE = """
import asyncio, os, sixphase
from sixphase import cluster, net
member = cluster.member()
"""


def start(body, **options):
    source = PRELUDE + textwrap.dedent(body) + "\nsixphase.run()"
    return cluster.Cluster([sys.executable, "-c", source], main=False, **options)


def test_a_member_knows_whether_it_is_stopping():
    body = """
        print(member.stopping, flush=True)
        member.on("stopping", lambda: print(member.stopping, flush=True)).ready()
    """

    async def main():
        async with start(body, stdout=PIPE) as primary:
            worker = primary.fork()
            output = worker.process.stdout
            await primary
            worker.withdraw()
            assert await output.read_all() == b"False\nTrue\n"

    sixphase.run(main())


def test_a_worker_tells_of_itself():
    body = "net.Server().listen(); member.send({'id': cluster.worker_id(), 'pid': os.getpid()})"

    async def main():
        async with start(body) as primary:
            worker = primary.fork()
            assert (worker.state, worker.slot, worker.restarts) == ("starting", 0, 0)
            assert await worker.wait_for("message") == ({"id": 1, "pid": worker.pid},)
            assert (await primary).workers == [worker]
            assert worker.state == "ready"
            assert worker.memory_bytes > 0 < worker.uptime
        assert (worker.state, worker.returncode, worker.kill()) == ("exited", 0, False)

    assert cluster.is_primary()
    sixphase.run(main())


def test_a_reload_changes_the_environment_and_a_failed_one_does_not():
    body = "assert 'BAD' not in os.environ; member.ready(); print(os.environ.get('A'), flush=True)"

    async def line(primary):
        return await primary.workers[-1].process.stdout.read_line()

    async def main():
        options = {"env": {"A": "1"}, "stdout": PIPE, "stderr": PIPE, "workers": 1}
        async with start(body + "; member.on('message', int)", **options) as primary:
            assert await line(primary) == b"1\n"
            with pytest.raises(sixphase.Error, match="cannot reload: worker 2"):
                await primary.reload(env={"BAD": "1"})
            await primary.reload()
            assert await line(primary) == b"1\n"
            await primary.reload(env={})
            assert await line(primary) == b"None\n"

    sixphase.run(main())


def test_a_worker_that_is_not_ready_gets_no_connection():
    body = """
        net.create_server(lambda stream: stream.resume().end(state)).listen()
        state = "early"
        @member.on("message")
        def go(_):
            global state
            state = "ready"
            member.ready()
    """

    async def main():
        primary = start(body, workers=1, ready_when="called")
        worker, host, port = await primary.wait_for("listening")
        async with net.connect(host, port) as client:
            worker.send("go")
            assert await client.read_all() == b"ready"
        primary.stop()
        await primary.wait()

    sixphase.run(main())


@pytest.mark.parametrize(("call", "size"), [("withdraw(replace=True)", 1), ("withdraw()", 0)])
def test_a_worker_asks_to_be_withdrawn(call, size):
    async def main():
        body = f"member.on('message', lambda _: member.{call})"
        async with start(body, workers=1, ready_when="online") as primary:
            primary.workers[0].send(None)
            worker, code, _ = await primary.wait_for("exit")
            assert (worker.id, code, primary.size) == (1, 0, size)
            assert [(other.id, other.restarts) for other in primary.workers] == [(2, 1)] * size

    sixphase.run(main())


def test_a_flood_of_broadcasts_waits_for_a_blocked_worker_and_none_is_lost(tmp_path):
    flood = """
        async def flood(_):
            for sent in range(200):
                try:
                    member.broadcast("data", bytes(500_000))
                except sixphase.Error as error:
                    print(error.code, sent, flush=True)
                    return
                await asyncio.sleep(0)
        member.on("message", flood)
    """
    listen = f"""
        import itertools, time
        member.ready()
        while not os.path.exists({str(tmp_path / "go")!r}):
            time.sleep(0.005)
        count = itertools.count(1)
        member.on("broadcast", lambda *_: member.send(next(count)))
    """

    async def main():
        async with start(listen, workers=1, ready_when="online", stdout=PIPE) as primary:
            counts = asyncio.Queue()
            primary.workers[0].on("message", counts.put_nowait)
            source = PRELUDE + textwrap.dedent(flood) + "sixphase.run()"
            sender = primary.fork(command=[sys.executable, "-c", source])
            sender.send("start")
            code, sent = (await sender.process.stdout.read_line()).split()
            assert (code, int(sent) < 80) == (b"ELIMIT", True)
            # The sender can reach its limit before the primary has read enough to be full.
            total = int(sent) + 1
            while primary.broadcast("own"):
                total += 1
                await asyncio.sleep(0.01)
            (tmp_path / "go").touch()
            await primary.drain()
            while await counts.get() < total:
                pass

    sixphase.run(main())


def test_bad_settings_are_named():
    async def main():
        with pytest.raises(ValueError, match="policy is one of round-robin, shared"):
            start("", policy="random")
        with pytest.raises(TypeError, match="no setting 'graceful'"):
            start("", graceful=1)
        with pytest.raises(ValueError, match="grace cannot be negative"):
            start("", grace=-1)
        with pytest.raises(ValueError, match="cannot set stop_signal to 99"):
            start("", stop_signal=99)
        with pytest.raises(ValueError, match="from 0 to 1024 workers"):
            start("", workers=5000)
        with pytest.raises(sixphase.Error, match="this process is no worker"):
            cluster.member()

    sixphase.run(main())


@pytest.mark.parametrize("ready", ["listening", "online"])
def test_a_failed_start_is_raised(ready):
    async def main():
        with pytest.raises(sixphase.Error, match="exited with code 4 before") as caught:
            async with start("sixphase.get_loop().close(); exit(4)", workers=2, ready_when=ready):
                pass
        assert caught.value.code == "EWORKER"

    sixphase.run(main())
