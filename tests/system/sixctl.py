"""A sixctl with a home of its own, and the apps that its tests run."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

from clusters import PATIENCE, is_running, wait_until

PROGRAM = Path(sys.prefix) / "bin/sixctl"
SLEEPER = "exec sleep 600\n"
# Answers as clusters.Client expects: its process id, and the body.
NODE_SERVER = """
const server = require('http').createServer((request, response) => {
  const parts = [];
  request.on('data', (part) => parts.push(part)).on('end', () => {
    response.end(`${process.pid} ${Buffer.concat(parts)}`);
  });
});
server.listen(process.env.PORT, '127.0.0.1');
process.on('SIGINT', () => server.close((error) => console.log('closed', error ?? 'well')));
console.log('main', require.main === module, process.execArgv.length);
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Sixctl:
    def __init__(self, folder):
        self.folder = folder / "work"
        self.folder.mkdir()
        self.home = folder / "a home"
        self.env = {**os.environ, "SIXCTL_HOME": str(self.home)}
        self._seen = set()

    def popen(self, *words, env=(), wrapper=(), **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        command = [*wrapper, PROGRAM, *map(str, words)]
        return subprocess.Popen(command, cwd=self.folder, env={**self.env, **dict(env)}, **options)

    def run(self, *words, **options):
        with self.popen(*words, **options) as process:
            try:
                out, error = process.communicate(timeout=2 * PATIENCE)
            finally:
                process.kill()
        return subprocess.CompletedProcess(words, process.returncode, out, error)

    def __call__(self, *words, **options):
        done = self.run(*words, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def refusal(self, *words, **options):
        done = self.run(*words, **options)
        assert done.returncode == 1, done.stdout
        return done.stderr

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def ecosystem(self, *apps):
        return self.write("apps.json", json.dumps({"apps": apps}))

    def sleeper(self, name="app", *flags):
        self("start", self.write("sleeper.sh", SLEEPER), "--name", name, "--min-uptime", 0, *flags)

    def rows(self, name=None):
        rows = json.loads(self("jlist"))
        self._seen.update(pid for row in rows for pid in (row["pid"], row["sixctl"]["primary"]))
        return [row for row in rows if name in (None, row["name"])]

    def pids(self, name=None):
        return [row["pid"] for row in self.rows(name)]

    def fields(self, field, name=None):
        return [row["pm2_env"][field] for row in self.rows(name)]

    def daemon(self):
        return int(self("ping").split()[-1])

    def log(self, name="app-out"):
        path = self.home / f"logs/{name}.log"
        return path.read_text() if path.exists() else ""

    def await_log(self, text, name="app-out", times=1):
        wait_until(lambda: self.log(name).count(text) >= times)

    def finish(self):
        self.rows()
        self._seen.add(self.daemon())
        self("kill")
        wait_until(lambda: not any(map(is_running, self._seen - {0})))
