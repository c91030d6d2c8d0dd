"""How sixctl restarts and stops apps, and keeps their logs."""

import itertools
import os
import re
import signal
import sys
import time

from clusters import PATIENCE, is_running, wait_until
from sixctl import SLEEPER, free_port


def await_status(ctl, status):
    wait_until(lambda: ctl.fields("status") == [status])


def test_a_killed_app_comes_back(ctl):
    ctl.sleeper()
    (pid,) = ctl.pids()
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: ctl.pids()[0] not in (0, pid))
    assert ctl.fields("restart_time") == [1]


def test_an_app_that_keeps_exiting_is_given_up_after_16_runs(ctl):
    ctl("start", ctl.write("app.sh", "echo run"), "--min-uptime", "1m")
    await_status(ctl, "errored")
    assert ctl.fields("restart_time") == [15]
    ctl.await_log("run", times=16)


def test_a_listed_exit_code_stops_the_app(ctl):
    ctl("start", ctl.write("app.sh", "exit 3"), "--stop-exit-codes", 0, 3)
    await_status(ctl, "stopped")
    assert (ctl.fields("restart_time"), ctl.fields("exit_code")) == ([0], [3])


def test_a_delayed_restart_waits_and_can_be_stopped(ctl):
    ctl("start", ctl.write("app.sh", "exit 1"), "--restart-delay", "1h")
    await_status(ctl, "waiting restart")
    ctl("stop", "app")
    assert ctl.fields("status") == ["stopped"]


def test_back_off_grows_by_half(ctl):
    ctl.write("app.sh", "date +%s%N")
    ctl("start", "app.sh", "--exp-backoff-restart-delay=60", "--max-restarts=5", "--min-uptime=1m")
    ctl.await_log("\n", times=5)
    times = [int(line) / 1e6 for line in ctl.log().split()]
    for step, (before, after) in enumerate(itertools.pairwise(times)):
        assert after - before >= 60 * 1.5**step


def test_a_stop_is_sigint_and_then_sigkill(ctl):
    script = "import signal, time\nsignal.signal(2, lambda *_: print('asked', flush=True))\n"
    script += "print('set', flush=True)\ntime.sleep(600)"
    ctl("start", ctl.write("app.py", script), "--interpreter", sys.executable)
    ctl.await_log("set")
    (pid,) = ctl.pids()
    began = time.monotonic()
    with ctl.popen("stop", "app") as stop:
        assert stop.wait(PATIENCE) == 0
    assert time.monotonic() - began >= 1.6
    assert ctl.log() == "set\nasked\n"
    assert not is_running(pid)


def test_a_stop_reaches_the_whole_tree(ctl):
    script = """
        sleep 600 & echo $!
        setsid sleep 600 & echo $!
        (sleep 600 & echo $!)
        (setsid sleep 600 & echo $!)
        wait
    """
    ctl("start", ctl.write("app.sh", script), "--kill-timeout", 50)
    ctl.await_log("\n", times=4)
    family = [int(pid) for pid in ctl.log().split()]
    assert all(map(is_running, family))
    ctl("stop", "app")
    assert not any(map(is_running, family))


def test_orphans_are_reaped(ctl):
    ctl("start", ctl.write("app.sh", "(true & echo $!)\n" + SLEEPER))
    ctl.await_log("\n")
    wait_until(lambda: not os.path.exists(f"/proc/{int(ctl.log())}"))
    assert ctl.fields("restart_time") == [0]


def test_too_much_memory_restarts(ctl):
    ctl.sleeper("app", "--max-memory-restart", "1K")
    wait_until(lambda: ctl.fields("restart_time")[0] > 0)


def test_cron_runs_a_job_again(ctl):
    ctl("start", ctl.write("app.sh", "echo run"), "--no-autorestart", "--cron", "* * * * * *")
    ctl.await_log("run", times=2)


def test_a_changed_file_restarts_and_an_ignored_one_does_not(ctl):
    for name in ["lib/deep/code", "node_modules/x", "data/x", "lib/x.tmp"]:
        ctl.write(name, "")
    ctl.write("app.sh", "echo saw $(cat lib/deep/code)\n" + SLEEPER)
    ctl("start", "app.sh", "--watch", "--ignore-watch", "data *.tmp", "--watch-delay=0", "-o", "o")
    wait_until(lambda: "watching" in (ctl.home / "sixctl.log").read_text())
    for name in ["node_modules/x", "data/x", "lib/x.tmp", ".git/x"]:
        ctl.write(name, "changed")
    ctl("reset", "app")
    assert "has changed" not in (ctl.home / "sixctl.log").read_text()
    ctl.write("lib/deep/code", "news")
    wait_until(lambda: "saw news" in (ctl.folder / "o").read_text())


HEALTHY = """
const fs = require('fs');
const born = fs.existsSync('sick');
require('http').createServer((request, response) => {
  response.statusCode = request.url === '/up' && (born || !fs.existsSync('sick')) ? 200 : 503;
  response.end();
}).listen(process.env.PORT, '127.0.0.1', () => fs.writeFileSync('listening', ''));
"""


def test_an_app_waits_for_a_healthy_one_which_is_replaced_when_it_fails(ctl):
    port = free_port()
    later = {"name": "app", "script": ctl.write("app.sh", "ls\n" + SLEEPER), "depends_on": "api"}
    api = {
        "script": ctl.write("api.js", HEALTHY),
        "env": {"PORT": port},
        "health_url": f"http://127.0.0.1:{port}/up",
        "health_interval": 20,
        "health_timeout": "30s",
    }
    ctl("start", ctl.ecosystem(later, api))
    ctl.await_log("listening")
    assert ctl.rows("api")[0]["sixctl"]["health"] == "passing"
    ctl.write("sick", "")
    wait_until(lambda: ctl.fields("restart_time", "api") == [1])


def test_the_restart_after_a_crash_gets_the_health_grace_again(ctl):
    port = free_port()
    check = {"health_url": f"http://127.0.0.1:{port}/up", "health_interval": "1h"}
    script = f"[ -e listening ] && exec sleep 600; exec node {ctl.write('api.js', HEALTHY)}"
    app = {"name": "app", "script": ctl.write("app.sh", script), "env": {"PORT": port}}
    ctl("start", ctl.ecosystem(app | check))
    wait_until(lambda: ctl.rows()[0]["sixctl"]["health"] == "passing")
    [first] = ctl.pids()
    os.kill(first, signal.SIGKILL)
    wait_until(lambda: ctl.pids()[0] not in (0, first))
    assert ctl.rows()[0]["sixctl"]["health"] == "unknown"


def test_an_app_starts_after_a_job_but_not_after_a_failed_one(ctl):
    job = {"autorestart": False, "min_uptime": "1m"}
    file = ctl.ecosystem(
        {"name": "after good", "script": ctl.write("app.sh", SLEEPER), "depends_on": ["good"]},
        {"name": "after bad", "script": "app.sh", "depends_on": ["bad"]},
        {"script": ctl.write("good.sh", "exit 0"), **job},
        {"script": ctl.write("bad.sh", "exit 1"), **job},
    )
    assert "after bad: not started, because bad is not running" in ctl.refusal("start", file)
    assert ctl.fields("name") == ["good", "after good", "bad"]


def test_wait_ready_holds_the_status_at_launching(ctl):
    script = "setInterval(() => require('fs').existsSync('go') && process.send('ready'), 10)"
    with ctl.popen(
        "start", ctl.write("app.js", script), "--wait-ready", "--listen-timeout=1m"
    ) as start:
        await_status(ctl, "launching")
        assert start.poll() is None
        ctl.write("go", "")
        assert "online" in start.stdout.read()


def test_logs_prints_the_last_lines_follows_and_flushes(ctl):
    script = "seq 30; echo bad >&2; until [ -e go ]; do sleep 0.01; done; printf later"
    ctl("start", ctl.write("app.sh", script), "--no-autorestart")
    ctl.await_log("30\n")
    ctl.await_log("bad", "app-error")
    assert ctl("logs", "--nostream", "--lines", 2) == "0|app | 29\n0|app | 30\n0|app | bad\n"
    assert len(ctl("logs", "app", "--nostream", "--out").splitlines()) == 15
    with ctl.popen("logs", "--lines=1", "--out", "--raw") as logs:
        try:
            assert logs.stdout.readline() == "30\n"
            ctl.write("go", "")
            assert logs.stdout.readline() == "later\n"
        finally:
            logs.kill()
    ctl("flush")
    assert ctl("logs", "--nostream") == ""


def test_each_instance_has_its_own_dated_log(ctl):
    ctl("start", ctl.write("app.sh", "echo $pm_id\n" + SLEEPER), "-i2", "--time", "--min-uptime=0")
    for number in range(2):
        ctl.await_log("\n", f"app-out-{number}")
        assert re.fullmatch(
            rf"\d{{4}}-\d\d-\d\dT[\d:]{{8}}: {number}\n", ctl.log(f"app-out-{number}")
        )


def rotated(ctl, *flags):
    """Has two instances write into one log, and returns its files, oldest first."""
    ctl.write("app.sh", 'seq -f "$pm_id %g and some more words" 20000')
    ctl("start", "app.sh", "-i2", "--merge-logs", "--no-autorestart", "--log-max-size=100K", *flags)
    ctl("stop", "app")
    files = sorted(ctl.home.glob("logs/app-out.log.*"), key=lambda path: -int(path.suffix[1:]))
    return [path.read_text() for path in [*files, ctl.home / "logs/app-out.log"]]


def test_rotation_neither_loses_nor_splits_a_line(ctl):
    texts = rotated(ctl, "--log-retain=100", "--min-uptime=1m")
    assert len(texts) > 5
    assert all(text.endswith("\n") and len(text) <= 100 << 10 for text in texts)
    lines = "".join(texts).splitlines()
    for writer in "01":
        expected = [f"{writer} {number} and some more words" for number in range(1, 20001)]
        assert [line for line in lines if line[0] == writer] == expected


def test_rotation_keeps_five_old_files(ctl):
    assert len(rotated(ctl, "--min-uptime=1m")) == 6


def test_what_python_prints_is_logged_at_once_behind_a_launcher(ctl):
    ctl.write("main.py", "import time\nprint('awake')\ntime.sleep(600)\n")
    ctl("start", "env", "--name", "app", "--", sys.executable, "main.py")
    ctl.await_log("awake")
