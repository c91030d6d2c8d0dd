"""The loop's subprocesses start just as those of asyncio's own loop do."""

import asyncio
import os
import signal
import subprocess
from pathlib import Path
from unittest import mock

import pytest

import sixphase

PIPE = subprocess.PIPE


def outcome(run, *args, start=asyncio.create_subprocess_exec, **options):
    async def main():
        try:
            child = await start(*args, **{"stdin": PIPE, "stdout": PIPE, **options})
        except (OSError, ValueError, TypeError) as error:
            return type(error), str(error)
        popen = child._transport.get_extra_info("subprocess")
        assert isinstance(popen, subprocess.Popen)
        return *await child.communicate(b"input"), await child.wait(), popen.wait(), popen.args

    # libuv keeps a pipe from a process's first loop.
    sixphase.new_event_loop().close()
    before = os.listdir("/proc/self/fd")
    result = run(main())
    assert len(os.listdir("/proc/self/fd")) <= len(before)
    return result


def agreed(*args, **options):
    ours = outcome(sixphase.run, *args, **options)
    assert ours == outcome(asyncio.run, *args, **options)
    return ours


@pytest.mark.parametrize("cat", ["cat", "/bin/cat", b"cat", Path("/bin/cat")])
def test_a_program_is_found_and_keeps_its_name(cat):
    assert agreed(cat, "-", Path("/proc/self/cmdline"))[0].startswith(b"input" + os.fsencode(cat))


@pytest.mark.parametrize("stdout", [PIPE, subprocess.DEVNULL, 2])
@pytest.mark.parametrize("stderr", [PIPE, subprocess.STDOUT, subprocess.DEVNULL, None, 1])
def test_output_goes_where_it_is_sent(stdout, stderr, capfd):
    script = "cat; echo error >&2; exit 3"
    options = {"start": asyncio.create_subprocess_shell, "stdout": stdout, "stderr": stderr}
    ours = outcome(sixphase.run, script, **options), capfd.readouterr()
    assert ours == (outcome(asyncio.run, script, **options), capfd.readouterr())
    assert ours[0][2] == 3


def test_a_child_inherits_no_other_descriptor():
    with open(os.devnull) as file:
        os.set_inheritable(file.fileno(), True)
        path = f"/proc/self/fd/{file.fileno()}"
        assert agreed("test", "-e", path)[2] == 1
        assert agreed("test", "-e", path, close_fds=False)[2] == 0


def test_a_child_ignores_what_its_parent_chose_to_but_not_sigpipe():
    previous = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        script = "kill -HUP $$; kill -PIPE $$"
        assert agreed(script, start=asyncio.create_subprocess_shell)[2] == -signal.SIGPIPE
    finally:
        signal.signal(signal.SIGHUP, previous)


def test_a_child_sees_the_present_environment(monkeypatch):
    monkeypatch.setenv("LATE", "yes")
    assert agreed("printenv", "LATE")[0] == b"yes\n"
    assert agreed("printenv", "LATE", env={})[0] == b""


def test_what_cannot_start_raises_what_asyncio_raises(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    (tmp_path / "forbidden").write_text("#!/bin/sh\n")
    for name, text in (("garbled", "true\n"), ("orphan", "#!/no/such/shell\n")):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    for name in ("missing", "forbidden", "garbled", "orphan", ""):
        assert issubclass(agreed(name)[0], OSError)
        assert issubclass(agreed(tmp_path / name)[0], OSError)
    assert agreed("echo", "a\0b")[0] is agreed("ec\0ho")[0] is ValueError
    assert agreed("echo", 1)[0] is agreed(None)[0] is TypeError


def test_a_replaced_popen_is_used():
    with mock.patch("subprocess.Popen", side_effect=OSError("mocked")):
        assert agreed("true") == (OSError, "mocked")
