"""The shipped units and sixctl's, under a real systemd."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from clusters import wait_until
from hosts import ECHO_APP, PACKAGING, Load
from machine import Machine
from sixctl import PROGRAM as SIXCTL

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]


@pytest.fixture
def machine(tmp_path):
    made = Machine(tmp_path)
    yield made
    made.shut_down()


@pytest.fixture
def site(machine):
    machine.write("srv/app/app.py", ECHO_APP)
    machine.binds[Path("/srv/app/.venv")] = sys.prefix
    # The interpreter may be in a home folder.
    machine.write(
        "etc/systemd/system/app.service.d/home.conf", "[Service]\nProtectHome=read-only\n"
    )
    shutil.copytree(PACKAGING / "systemd", machine.root / "etc/systemd/system", dirs_exist_ok=True)
    machine.boot()
    assert machine.run("systemd-analyze", "verify", "app.service", "app.socket").stderr == ""
    machine("systemctl", "enable", "--now", "app.socket")
    return machine


def test_a_request_starts_the_service_and_no_reload_or_restart_loses_one(site):
    assert not site.is_active("app.service")
    with Load(site.network, 8000) as load:

        def await_workers():
            assert len({load.newcomer() for _ in range(4)}) == 4

        await_workers()
        wait_until(lambda: site.is_active("app.service"))
        primary = site.show("app.service", "MainPID")
        assert site("stat", "-c", "%u", f"/proc/{primary}") != "0"
        site("systemctl", "reload", "app.service")
        await_workers()
        wait_until(lambda: site.is_active("app.service"))
        assert site.show("app.service", "MainPID") == primary
        site("systemctl", "restart", "app.service")
        await_workers()
    site("systemctl", "stop", "app.service")
    assert (site.show("app.service", "Result"), site.show("app.service", "NRestarts")) == (
        "success",
        "0",
    )


def test_broken_code_fails_a_start_but_leaves_a_running_service_serving(site):
    site("systemctl", "start", "app.service")
    site.write("srv/app/app.py", "raise ValueError('broken')")
    with Load(site.network, 8000) as load:
        load.newcomer()
        site.run("systemctl", "reload", "app.service")
        wait_until(lambda: "cannot reload" in site.journal() and site.is_active("app.service"))
    assert site.run("systemctl", "restart", "app.service").returncode != 0


def test_the_watchdog_replaces_a_primary_that_stands_still(site):
    site.write("etc/systemd/system/app.service.d/soon.conf", "[Service]\nWatchdogSec=3\n")
    site("systemctl", "daemon-reload")
    site("systemctl", "start", "app.service")
    fed = site.show("app.service", "WatchdogTimestampMonotonic")
    wait_until(lambda: int(site.show("app.service", "WatchdogTimestampMonotonic")) > int(fed) + 4e6)
    assert site.show("app.service", "NRestarts") == "0"
    site("systemctl", "kill", "--kill-whom=main", "--signal=STOP", "app.service")
    wait_until(lambda: site.show("app.service", "NRestarts") == "1")
    assert site("curl", "-fsS", "-d", "again", "http://127.0.0.1:8000").endswith(" again")


APP = "trap 'echo stopped; exit' INT; echo \"$(id -un) $WORD\"; while :; do sleep 0.1; done\n"
AS_ANN = ["setpriv", "--reuid=1000", "--regid=1000", "--clear-groups", "env", "HOME=/home/ann"]


@pytest.mark.parametrize("user", ["root", "ann"])
def test_sixctl_startup_brings_the_saved_apps_back_at_boot(machine, user):
    home = '/root/100% "odd" $HOME' if user == "root" else "/home/ann/.sixctl"
    prefix = ["env", f"SIXCTL_HOME={home}"] if user == "root" else AS_ANN
    unit, log = f"sixctl-{user}.service", machine.root / home[1:] / "logs/app-out.log"
    flags = [] if user == "root" else ["--user", "ann"]
    admin = [*prefix, SIXCTL] if user == "root" else [SIXCTL]

    def ctl(*words):
        return machine(*prefix, "WORD=kept", SIXCTL, *words)

    def pids():
        return [row["pid"] for row in json.loads(ctl("jlist"))]

    machine.write("srv/app.sh", APP)
    machine.boot()
    ctl("start", "/srv/app.sh", "--min-uptime", 0)
    ctl("save")
    machine(*admin, "startup", *flags)
    ctl("kill")
    log.unlink()
    machine.shut_down()

    machine.boot()
    wait_until(lambda: log.exists() and log.read_text() == f"{user} kept\n")
    (before,) = pids()
    assert unit in machine("cat", f"/proc/{before}/cgroup")
    ctl("update")
    assert (pids(), machine.is_active(unit)) == ([before], True)
    machine("systemctl", "reload", unit)
    assert pids() not in ([before], [0])
    wait_until(lambda: log.read_text().count("kept") == 2)
    machine.shut_down()
    assert log.read_text().count("stopped") == 2

    machine.boot()
    running = pids()
    machine(*admin, "unstartup", *flags)
    machine("systemctl", "daemon-reload")
    assert pids() == running != []
    machine.shut_down()

    machine.boot()
    assert pids() == []


def test_sixctl_startup_without_root_installs_a_user_unit(machine):
    manager = "[Service]\nType=notify\nUser=ann\nDelegate=yes\nRuntimeDirectory=user/1000\n"
    manager += (
        "Environment=XDG_RUNTIME_DIR=/run/user/1000\nExecStart=/usr/lib/systemd/systemd --user\n"
    )
    machine.write("etc/systemd/system/ann.service", manager)
    machine.write("srv/app.sh", APP)
    ann = [*AS_ANN, "XDG_RUNTIME_DIR=/run/user/1000", SIXCTL]
    machine.boot()
    machine(*ann, "start", "/srv/app.sh")
    machine(*ann, "save")
    refused = machine.run(*ann, "startup")
    assert refused.returncode == 1
    machine("systemctl", "start", "ann.service")
    machine(*ann, "startup")
    machine(*ann, "kill")
    machine("systemctl", "restart", "ann.service")
    wait_until(lambda: "online" in machine(*ann, "list"))
    machine(*ann, "unstartup")
    machine("systemctl", "restart", "ann.service")
    assert machine(*ann, "jlist") == "[]"
