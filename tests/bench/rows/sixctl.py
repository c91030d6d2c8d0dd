"""sixctl beside PM2: the memory of the manager's own processes, and the time of `list`."""

import contextlib
import json
import os
import statistics
import subprocess
import time
from pathlib import Path

from harness import ROOT, Failure, Row, Target
from harness.environment import WORK, output

NATIVE = ROOT / ".venv/bin/sixctl"


class Manager:
    """A process manager with a home of its own. Its apps only sleep, and are not counted."""

    def __init__(self, program, env):
        self.command = [program]
        self.folder = env.scratch
        self.variables = {**os.environ, "SIXCTL_HOME": env.scratch, "PM2_HOME": env.scratch}

    def __call__(self, *words):
        done = subprocess.run(
            [*self.command, *words],
            cwd=self.folder,
            env=self.variables,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        if done.returncode != 0:
            raise Failure(done.stderr or done.stdout)
        return done.stdout

    def start(self, apps, instances):
        app = {"script": "/bin/sleep", "args": "3600", "interpreter": "none", "exec_mode": "fork"}
        listed = [app | {"name": f"app{i}", "instances": instances} for i in range(apps)]
        (self.folder / "apps.json").write_text(json.dumps({"apps": listed}))
        self("start", "apps.json")
        states = [row["pm2_env"]["status"] for row in json.loads(self("jlist"))]
        if states != ["online"] * (apps * instances):
            raise Failure(f"not all are online: {states}")

    def own_processes(self):
        primaries = {row["sixctl"]["primary"] for row in json.loads(self("jlist"))}
        return [int(self("ping").split()[-1]), *primaries]

    def megabytes(self, field):
        total = 0
        for pid in self.own_processes():
            text = Path(f"/proc/{pid}/smaps_rollup").read_text()
            total += int(text.partition(f"\n{field}:")[2].split()[0])
        return total * 1024 / 1e6

    def list_milliseconds(self):
        times = []
        for _ in range(5):
            began = time.perf_counter()
            self("list")
            times.append(time.perf_counter() - began)
        return statistics.median(times) * 1e3


class Pm2(Manager):
    """It checks for updates, so it runs in a network namespace with no way out."""

    def __init__(self, env):
        folder = WORK / "pm2"
        output(env.tool("npm", "npm"), "install", "--silent", "--prefix", folder, "pm2@latest")
        package = json.loads((folder / "node_modules/pm2/package.json").read_text())
        env.versions.add(f"PM2 {package['version']}")
        env.tool("node", "nodejs")
        super().__init__(folder / "node_modules/.bin/pm2", env)
        self.command[:0] = ["unshare", "--net", *(["--map-current-user"] if os.geteuid() else [])]

    def own_processes(self):
        return [int((self.folder / "pm2.pid").read_text())]


class Managed:
    """Takes a figure from a manager that runs so many apps of so many instances."""

    sweeps = False

    def __init__(self, unit, take, apps, instances):
        self.unit, self.take, self.shape = unit, take, (apps, instances)

    @contextlib.contextmanager
    def enter(self, manager, port):
        try:
            manager.start(*self.shape)
            yield lambda setting, seconds: {"figure": self.take(manager)}
        finally:
            manager("kill")


CONTENDERS = {"sixphase": lambda env: Manager(NATIVE, env), "PM2": Pm2}
WHEEL = {"sixphase, from the wheel": lambda env: Manager(env.pip(".") / "sixctl", env)}


def rows(suffix, title, apps, instances):
    one = apps * instances == 1
    # RSS would count the pages that our processes share once for each of them.
    field = "Rss" if one else "Pss"
    return [
        Row(
            f"ctl-memory{suffix}",
            f"The process manager's own processes with {title}, {field.upper()}",
            Managed("MB", lambda manager: manager.megabytes(field), apps, instances),
            CONTENDERS,
            [Target(10, "PM2")] if one else [],
        ),
        Row(
            f"ctl-list{suffix}",
            f"The process manager's `list` with {title}, elapsed",
            Managed("ms", Manager.list_milliseconds, apps, instances),
            CONTENDERS | WHEEL if one else CONTENDERS,
            [Target(10, "PM2")] if one else [],
        ),
    ]


ROWS = [
    *rows("", "one app", 1, 1),
    *rows("-20", "20 apps", 20, 1),
    *rows("-200", "200 apps", 200, 1),
    *rows("-10x20", "10 apps of 20 instances", 10, 20),
]
