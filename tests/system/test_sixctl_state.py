"""sixctl's daemon, its saved list and its unit file."""

import json
import os
import signal
import stat

import pytest
from clusters import PATIENCE, is_running, wait_until
from sixctl import PROGRAM, SLEEPER


def kill(pid):
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not is_running(pid))


def test_killing_or_replacing_the_daemon_disturbs_no_app(ctl):
    ctl.sleeper("one", "-i", 2)
    ctl.sleeper("two")
    before = ctl.pids()
    kill(ctl.daemon())
    assert ctl.pids() == before
    second = ctl.daemon()
    ctl("update")
    assert not is_running(second)
    ctl.sleeper("three")
    assert ctl.pids()[:3] == before
    assert ctl.fields("pm_id") == [0, 1, 2, 3]


@pytest.mark.parametrize("daemon_too", [False, True])
def test_a_killed_primary_is_replaced_and_nothing_runs_twice(ctl, daemon_too):
    ctl.sleeper("app", "-i", 2)
    ctl("stop", 1)
    row = ctl.rows()[0]
    if daemon_too:
        kill(ctl.daemon())
    kill(row["sixctl"]["primary"])
    assert ctl.fields("status") == ["online", "stopped"]
    assert ctl.pids()[0] != row["pid"]
    assert not is_running(row["pid"])


def test_apps_of_an_earlier_boot_are_forgotten(ctl):
    ctl.sleeper()
    (path,) = ctl.home.glob("run/*.json")
    record = json.loads(path.read_text())
    ctl("kill")
    path.write_text(json.dumps(record | {"boot": "another"}))
    assert ctl.rows() == []


def test_commands_at_the_same_time_are_safe(ctl):
    file = ctl.ecosystem({"name": "app", "script": ctl.write("app.sh", "echo $$\n" + SLEEPER)})

    def together(commands):
        for process in [ctl.popen(*words) for words in commands]:
            _, error = process.communicate(timeout=PATIENCE)
            assert process.returncode == 0, error

    together(
        [["start", file]] * 4 + [["start", "sleep", "-n", f"n{i}", "--", 600] for i in range(4)]
    )
    assert sorted(ctl.fields("pm_id")) == list(range(5))
    together([["scale", "app", "+1"], ["restart", "app"], ["list"], ["save"]] * 3)
    pids = set(ctl.pids("app"))
    assert len(pids) == 4
    wait_until(lambda: {pid for pid in map(int, ctl.log().split()) if is_running(pid)} == pids)


def test_state_is_private(ctl):
    ctl.sleeper()
    ctl("save")
    for name in ["", "run", "dump.json"]:
        assert stat.S_IMODE((ctl.home / name).stat().st_mode) & 0o077 == 0
    (ctl.home / "run").chmod(0o755)
    assert "open to other users" in ctl.refusal("list")
    (ctl.home / "run").chmod(0o700)


def test_a_home_may_have_a_long_path(ctl):
    ctl.env["SIXCTL_HOME"] = str(ctl.home / ("long" * 50))
    ctl.sleeper()
    assert ctl.fields("status") == ["online"]


def test_resurrect_brings_back_what_was_saved_once(ctl):
    ctl("start", ctl.write("app.sh", 'echo "is $WORD"\n' + SLEEPER), env={"WORD": "kept"})
    ctl.await_log("is kept")
    ctl.sleeper("idle")
    ctl("stop", "idle")
    ctl("scale", "app", 2)
    ctl("save")
    ctl("kill")
    ctl("flush")
    assert "nothing to save" in ctl.run("save").stderr
    ctl("resurrect")
    pids = ctl.pids()
    ctl("resurrect")
    assert ctl.pids() == pids
    assert ctl.fields("status") == ["online", "online", "stopped"]
    ctl.await_log("is kept", times=3)


def test_a_save_that_cannot_be_written_leaves_the_old_list(ctl):
    ctl.sleeper("one")
    ctl("save")
    before = (ctl.home / "dump.json").read_bytes()
    ctl.sleeper("two")
    assert "unchanged" in ctl.refusal("save", wrapper=["prlimit", "--fsize=500"])
    assert [path.read_bytes() for path in ctl.home.glob("dump*")] == [before]


@pytest.mark.parametrize("calls", ["write", "fsync,fdatasync"])
def test_a_save_that_is_killed_leaves_the_old_list(ctl, calls):
    ctl.sleeper("one")
    ctl("save")
    before = (ctl.home / "dump.json").read_bytes()
    ctl.sleeper("two")
    killer = ["strace", "-f", "-o", os.devnull, "-e", f"inject={calls}:signal=KILL"]
    assert ctl.run("save", wrapper=killer).returncode == -signal.SIGKILL
    assert (ctl.home / "dump.json").read_bytes() == before
    ctl("save")
    assert len(json.loads((ctl.home / "dump.json").read_text())["apps"]) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"version": 2, "apps": []}', "format version 2"),
        ('{"version": 1, "apps": [{"na', "damaged"),
        ('{"version": 1, "apps": [7]}', "apps[0] is damaged"),
    ],
)
def test_a_list_that_cannot_be_trusted_is_refused(ctl, text, message):
    ctl("ping")
    (ctl.home / "dump.json").write_text(text)
    assert message in ctl.refusal("resurrect")


def test_startup_writes_and_enables_a_unit(ctl):
    ctl.write("bin/systemctl", '#!/bin/sh\necho "$2 $3" >> calls\n')
    (ctl.folder / "bin/systemctl").chmod(0o755)
    env = {"PATH": str(ctl.folder / "bin"), "SIXCTL_HOME": str(ctl.folder / '100% "odd"\n')}
    ctl("startup", "--unit-dir", "units", env=env)
    (unit,) = ctl.folder.glob("units/*.service")
    lines = unit.read_text().splitlines()
    assert f'Environment="SIXCTL_HOME={ctl.folder}/100%% \\x22odd\\x22\\x0a"' in lines
    assert f'ExecStart="-{PROGRAM.resolve()}" resurrect' in lines
    ctl("unstartup", "systemd", "--unit-dir", "units", env=env)
    assert not unit.exists()
    assert (ctl.folder / "calls").read_text() == f"enable {unit}\ndisable {unit.name}\n"
