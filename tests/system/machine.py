"""A real systemd, as process 1 of new namespaces and in a root of its own. It needs root.

Of the machine it sees /usr, the interpreter and this repository, all read-only. It has only the
units below, so it sets up no device, mount or kernel setting, and only a new control group.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from clusters import ROOT, wait_until
from hosts import install

UNITS = Path("/usr/lib/systemd/system")
JOURNAL = ("systemd-journald.service", "systemd-journald.socket", "systemd-journald-dev-log.socket")
OWN_UNITS = {
    "sysinit.target": "DefaultDependencies=no\nWants=systemd-journald.service",
    "sockets.target": "",
    "basic.target": "Requires=sysinit.target sockets.target\nAfter=sysinit.target sockets.target",
    "multi-user.target": "Requires=basic.target\nAfter=basic.target",
    "shutdown.target": "DefaultDependencies=no",
}
# What systemd needs to start a service as another user and in a sandbox.
CAPABILITIES = """chown dac_override dac_read_search fowner kill net_bind_service setgid
    setpcap setuid sys_admin sys_chroot sys_ptrace sys_resource"""


class Machine:
    def __init__(self, folder):
        install("systemd", "bubblewrap")
        self.root = folder / "root"
        for name in ("var", "root", "home/ann", "units"):
            (self.root / name).mkdir(parents=True)
        os.chown(self.root / "home/ann", 1000, 1000)
        for name in ("bin", "lib", "lib64", "sbin"):
            (self.root / name).symlink_to(f"usr/{name}")
        self.write("etc/passwd", "root:x:0:0::/root:/bin/sh\nann:x:1000:1000::/home/ann:/bin/sh\n")
        self.write("etc/group", "root:x:0:\nann:x:1000:\n")
        self.write("etc/machine-id", f"{os.urandom(16).hex()}\n")
        shutil.copy("/etc/ld.so.cache", self.root / "etc")
        for name, text in OWN_UNITS.items():
            self.write(f"units/{name}", f"[Unit]\n{text}\n")
        for name in JOURNAL:
            shutil.copy(UNITS / name, self.root / "units")
        self.binds = {Path(path): path for path in ("/usr", sys.base_prefix, ROOT)}
        self._process = None

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def boot(self):
        mount = subprocess.check_output(["findmnt", "-fnt", "cgroup2", "-o", "TARGET"], text=True)
        own = Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip()
        self._group = Path(mount.strip() + own) / f"sixphase-test-{os.getpid()}"
        self._group.mkdir()
        command = ["sh", "-c", 'echo 0 > "$0/cgroup.procs" && exec "$@"', self._group]
        command += ["bwrap", "--as-pid-1", "--die-with-parent", "--new-session", "--clearenv"]
        command += [f"--unshare-{kind}" for kind in ("pid", "net", "ipc", "uts", "cgroup")]
        command += ["--cap-drop", "ALL"]
        for name in CAPABILITIES.split():
            command += ["--cap-add", f"cap_{name}"]
        command += ["--bind", self.root, "/", "--proc", "/proc", "--dev", "/dev"]
        command += ["--ro-bind", "/proc/sys", "/proc/sys", "--ro-bind", "/sys", "/sys"]
        command += ["--tmpfs", "/sys/fs", "--bind", self._group, "/sys/fs/cgroup"]
        command += ["--tmpfs", "/run", "--perms", "1777", "--tmpfs", "/tmp"]
        for inside, outside in self.binds.items():
            (self.root / inside.relative_to("/")).mkdir(parents=True, exist_ok=True)
            command += ["--ro-bind", outside, inside]
        command += ["--ro-bind", self.root / "units", UNITS, "--tmpfs", f"{UNITS}-generators"]
        command += ["--setenv", "container", "test", "/usr/lib/systemd/systemd"]
        self._process = subprocess.Popen([*command, "--unit=multi-user.target"])
        children = Path(f"/proc/{self._process.pid}/task/{self._process.pid}/children")
        self.pid = int(wait_until(children.read_text))
        wait_until(lambda: Path(f"/proc/{self.pid}/comm").read_text() == "systemd\n")
        self.network = ["nsenter", f"--target={self.pid}", "--net"]
        self.enter = ["nsenter", f"--target={self.pid}", "--all", "--root", "--wd"]
        self.enter += ["env", "-i", "PATH=/usr/bin", "HOME=/root"]
        wait_until(lambda: self.is_active("multi-user.target"))

    def run(self, *command):
        words = list(map(str, [*self.enter, *command]))
        return subprocess.run(words, capture_output=True, text=True, timeout=100, check=False)

    def __call__(self, *command):
        done = self.run(*command)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def is_active(self, unit):
        return self.run("systemctl", "is-active", unit).stdout == "active\n"

    def show(self, unit, name):
        return self("systemctl", "show", "--value", "-p", name, unit)

    def journal(self):
        lines = self.run("journalctl", "-o", "cat").stdout.splitlines(keepends=True)
        return "".join(line for line in lines if '"POST /' not in line)

    def shut_down(self):
        """Stops the services in order, as the machine's shutdown would."""
        if self._process is None:
            return
        try:
            print(self.journal())
            self("systemctl", "start", "shutdown.target")
        finally:
            self._process.kill()
            self._process.wait()
            self._process = None
            wait_until(lambda: "populated 0" in (self._group / "cgroup.events").read_text())
            for folder, _, _ in os.walk(self._group, topdown=False):
                os.rmdir(folder)
