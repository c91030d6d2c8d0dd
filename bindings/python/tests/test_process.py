"""Child processes and their channels."""

import asyncio
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import sixphase
from sixphase import process
from sixphase.process import PIPE, STDOUT

ECHO = """
    async for message in channel:
        if not channel.send(message):
            await channel.drain()
"""


def child(body):
    """Forks a Python child that runs `body` with its `channel`."""
    source = "import os, sixphase\nfrom sixphase import process\nasync def main():\n"
    source += "    channel = process.parent()\n" + textwrap.indent(textwrap.dedent(body), "    ")
    return process.fork("-c", source + "sixphase.run(main())")


def test_run_collects_output_errors_and_the_code():
    script = 'tr a-z A-Z; echo "$0" >&2; exit 3'
    done = sixphase.run(process.run(["sh", "-c", script, "a b; $x"], input=b"abc" * 100_000))
    assert (done.returncode, done.stdout, done.stderr) == (3, b"ABC" * 100_000, b"a b; $x\n")
    with pytest.raises(subprocess.CalledProcessError):
        sixphase.run(process.run(["false"], check=True))


def test_a_child_may_exit_without_reading_its_input():
    assert sixphase.run(process.run(["true"], input=bytes(1 << 20))).returncode == 0


def test_output_past_the_limit_is_refused_and_the_child_killed():
    with pytest.raises(sixphase.Error, match="more than 1000 bytes"):
        sixphase.run(process.run(["yes"], limit=1000))


def test_environment_folder_and_redirection(tmp_path, monkeypatch):
    monkeypatch.setenv("KEPT", "1")
    monkeypatch.setenv("DROPPED", "1")
    script = 'echo "$KEPT,$DROPPED,$ADDED"; pwd >&2'
    options = {"env": {"DROPPED": None, "ADDED": "a=b"}, "cwd": tmp_path, "stderr": STDOUT}
    with open(tmp_path / "out", "w") as file:
        sixphase.run(process.run(["sh", "-c", script], stdout=file, **options))
    assert (tmp_path / "out").read_text() == f"1,,a=b\n{tmp_path}\n"
    assert sixphase.run(process.run(["env"], inherit_env=False, env={"A": ""})).stdout == b"A=\n"


def test_failures_name_their_cause(tmp_path):
    async def main():
        with pytest.raises(FileNotFoundError, match="cannot spawn nowhere: no such") as caught:
            process.spawn(["nowhere"])
        assert caught.value.filename == "nowhere"
        with pytest.raises(NotADirectoryError, match="cannot enter /nowhere"):
            process.spawn(["true"], cwd="/nowhere")
        with pytest.raises(PermissionError):
            process.spawn([tmp_path])
        with pytest.raises(ValueError, match="a list of a program"):
            process.spawn("ls -l")
        with pytest.raises(ValueError, match="null byte"):
            process.spawn(["echo", "a\0b"])

    sixphase.run(main())


def test_events_and_signals():
    async def main():
        seen = []
        sleeper = process.spawn(["sleep", "60"]).on("exit", lambda *args: seen.append(args))
        assert sleeper.kill(signal.SIGUSR1)
        assert await sleeper.wait() == -signal.SIGUSR1
        assert seen == [(-1, signal.SIGUSR1)]
        assert not sleeper.kill()

    sixphase.run(main())


def test_output_can_be_read_after_the_exit():
    async def main():
        echo = process.spawn(["echo", "late"], stdout=PIPE)
        await echo.wait()
        return await echo.stdout.read_all()

    assert sixphase.run(main()) == b"late\n"


def test_cancelling_kills_and_reaps(tmp_path):
    async def main():
        file = tmp_path / "pid"
        task = asyncio.create_task(process.run(["sh", "-c", f"echo $$ >{file}; exec sleep 60"]))
        while not (file.exists() and file.read_text()):
            await asyncio.sleep(0.005)
        task.cancel()
        await asyncio.wait([task])
        assert not os.path.exists(f"/proc/{int(file.read_text())}")

    sixphase.run(main())


def test_messages_come_back_whole_in_order_and_with_back_pressure():
    messages = [None, {"a": [1, 2.5, {3: b"\0"}], "": True}, "é", *(bytes(300_000),) * 20, []]

    async def main():
        async with child(ECHO) as echo:
            assert not all([echo.channel.send(message) for message in messages])  # noqa: C419
            assert [await echo.channel.receive() for _ in messages] == messages
            await echo.channel.drain()
            for bad in (object(), {(1, 2): 3}, "\udc80"):
                with pytest.raises(TypeError, match="a message holds only"):
                    echo.channel.send(bad)
            with pytest.raises(sixphase.Error, match="too long"):
                echo.channel.send(bytes(16 << 20))
            echo.channel.end()
            assert await echo.wait() == 0
            with pytest.raises(EOFError):
                await echo.channel.receive()

    sixphase.run(main())


def test_a_descriptor_travels_with_a_message(tmp_path):
    body = """
        text, fd = await channel.receive_with_fd()
        os.write(fd, text)
        channel.send("written")
        os._exit(0)
    """

    async def main():
        async with child(body) as writer:
            with open(tmp_path / "file", "wb") as file:
                writer.channel.send(b"through", file)
            await writer.wait()
            assert [message async for message in writer.channel] == ["written"]

    sixphase.run(main())
    assert (tmp_path / "file").read_bytes() == b"through"


def test_a_process_with_no_channel_has_no_parent():
    async def main():
        return process.parent()

    assert sixphase.run(main()) is None


def test_the_example_computes_in_children():
    example = Path(__file__).parents[1] / "examples/child_processes.py"
    output = subprocess.check_output([sys.executable, example, "20000"], text=True, timeout=60)
    assert [line.split(";")[0] for line in output.splitlines()] == [
        "on the loop: 2262 primes",
        "in children: 2262 primes",
    ]
