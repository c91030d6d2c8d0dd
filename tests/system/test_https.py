"""The `sixphase` command with TLS: real clients, new certificates, and a cluster's reload."""

import contextlib
import http.client
import json
import os
import signal
import socket
import ssl
import subprocess
import threading
import time
import types

import pytest
import trustme
from clusters import free_port
from command import PROGRAM, Command, until
from websockets.sync.client import connect

APP = """
import asyncio, json, os

async def app(scope, receive, send):
    if scope["type"] == "websocket":
        await receive()
        await send({"type": "websocket.accept"})
        await send({"type": "websocket.send", "text": scope["scheme"]})
        while data := (await receive()).get("bytes"):
            await send({"type": "websocket.send", "bytes": data})
        return
    body = b""
    while True:
        message = await receive()
        body += message["body"]
        if not message["more_body"]:
            break
    facts = {"scheme": scope["scheme"], "version": scope["http_version"], "pid": os.getpid()}
    await send({"type": "http.response.start", "status": 200})
    if scope["path"] == "/endless":
        await send({"type": "http.response.body", "body": b"x", "more_body": True})
        await receive()
    await send({"type": "http.response.body", "body": body or json.dumps(facts).encode()})
    if scope["path"] == "/background":
        await asyncio.sleep(0.2)
        print("background work is done", flush=True)
"""

WSGI_APP = """
import json, os

def app(environ, start_response):
    start_response("200 OK", [])
    return [json.dumps({"pid": os.getpid()}).encode()]
"""

NODE = """
const [url, file] = process.argv.slice(1), ca = require("fs").readFileSync(file);
require("https").get(url, { ca, agent: false }, (response) => {
  response.on("data", (part) => console.log(`${part}`)).on("end", () => {
    const session = require("http2").connect(url, { ca });
    session.request().on("data", (part) => console.log(`${part}`)).on("end", () => session.close());
  });
});
"""

# It prints each new worker's pid, and fails at the first error of a request that it has sent. Node
# itself drops one that is still in its queue when a GOAWAY arrives, with "frameError".
NODE_POSTS = """
const [url, file] = process.argv.slice(1), ca = require("fs").readFileSync(file), pids = new Set();
let session;
process.stdin.resume().on("end", () => process.exit(0));
function post() {
  if (!session || session.closed) session = require("http2").connect(url, { ca });
  let text = "";
  const request = session.request({ ":method": "POST" }).end();
  request.on("frameError", () => {
    request.removeAllListeners("end").on("error", () => {});
    setImmediate(post);
  });
  request.on("data", (part) => (text += part)).on("end", () => {
    const { pid } = JSON.parse(text);
    if (!pids.has(pid)) pids.add(pid), console.log(pid);
    post();
  });
}
for (let i = 0; i < 4; i++) post();
"""


class Site:
    def __init__(self, folder):
        self.folder = folder
        self.authority = trustme.CA()
        self.ca = str(folder / "ca.pem")
        self.authority.cert_pem.write_to_path(self.ca)
        self.client = ssl.create_default_context(cafile=self.ca)
        (folder / "app.py").write_text(APP)
        self.issue("first")

    def issue(self, name, stem="site", host="127.0.0.1"):
        made = self.authority.issue_cert(host, common_name=name)
        made.cert_chain_pems[0].write_to_path(self.folder / f"{stem}.pem")
        made.private_key_pem.write_to_path(self.folder / f"{stem}.key")

    def command(self, *flags):
        usual = ["--port", 0, "--lifespan", "off", "--no-access-log"]
        files = ["--ssl-certfile", "site.pem", "--ssl-keyfile", "site.key"]
        return Command("app:app", *usual, *files, *flags, cwd=self.folder)

    def connect(self, server, session=None):
        connection = http.client.HTTPConnection("127.0.0.1", port_of(server), timeout=60)
        plain = socket.create_connection((connection.host, connection.port), 60)
        connection.sock = self.client.wrap_socket(
            plain, server_hostname=connection.host, session=session
        )
        connection.auto_open = False
        return connection

    def served_name(self, server):
        with contextlib.closing(self.connect(server)) as connection:
            return dict(part[0] for part in connection.sock.getpeercert()["subject"])["commonName"]

    def run(self, *command, check=True, **options):
        options = {"cwd": self.folder, "capture_output": True, "timeout": 60, **options}
        return subprocess.run(command, check=check, **options)

    def curl(self, *arguments, **options):
        return self.run("curl", "-sS", "--noproxy", "*", "--cacert", self.ca, *arguments, **options)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def port_of(server):
    return int(server.url.rpartition(":")[2])


def ask(connection):
    connection.request("POST", "/")
    return json.load(connection.getresponse())


def is_running(pid):
    return os.path.exists(f"/proc/{pid}")


def reload(server, times=1):
    server.process.send_signal(signal.SIGHUP)
    until(lambda: server.output.count("reloaded") == times, lambda: server.output)


def test_real_clients_agree(site):
    site.issue("second", "other", "other.test")
    with site.command("--ssl-certfile", "other.pem", "--ssl-keyfile", "other.key") as server:
        assert server.url.startswith("https://")
        payload = os.urandom(3 << 20)
        for flag, version in [("--http1.0", "1.0"), ("--http1.1", "1.1"), ("--http2", "2")]:
            for newest in ("1.2", "1.3"):
                arguments = flag, "--tls-max", newest, server.url
                facts = json.loads(site.curl(*arguments).stdout)
                assert (facts["scheme"], facts["version"]) == ("https", version)
                assert site.curl("--data-binary", "@-", *arguments, input=payload).stdout == payload
        lines = site.run("node", "-e", NODE, server.url, site.ca).stdout.splitlines()
        assert [json.loads(line)["version"] for line in lines] == ["1.1", "2"]
        s_client = ["openssl", "s_client", "-connect", f"127.0.0.1:{port_of(server)}"]
        checks = ["-CAfile", site.ca, "-verify_return_error", "-verify_hostname", "other.test"]
        request = b"GET / HTTP/1.0\r\n\r\n"
        told = site.run(*s_client, *checks, "-servername", "other.test", "-ign_eof", input=request)
        # It says "closed" for close_notify.
        assert b"CN = second" in told.stdout and told.stdout.endswith(b"closed\n")
        old = site.run(*s_client, "-tls1_1", "-cipher", "ALL:@SECLEVEL=0", input=b"", check=False)
        assert b"alert protocol version" in old.stderr


def test_websocket_runs_over_tls(site):
    with site.command() as server:
        url = server.url.replace("https", "wss")
        with connect(url, ssl=site.client, proxy=None, max_size=None) as peer:
            assert peer.recv() == "wss"
            for size in (1, 3 << 20):
                message = os.urandom(size)
                peer.send(message)
                assert peer.recv() == message
        assert peer.close_code == 1000


def test_client_certificates_can_be_required(site):
    site.issue("client", "client")
    with site.command("--ssl-ca-certs", "ca.pem", "--ssl-cert-reqs", 2) as server:
        assert (
            b"https" in site.curl("--cert", "client.pem", "--key", "client.key", server.url).stdout
        )
        refused = site.curl(server.url, check=False)
        assert refused.returncode and not refused.stdout


@pytest.mark.parametrize("flags", [[], ["--workers", 2]], ids=["alone", "cluster"])
def test_wrong_key_is_named_at_start_and_at_reload_the_old_one_stays(site, flags):
    key = site.folder / "site.key"
    with site.command(*flags) as server:
        assert site.served_name(server) == "first"
        stale = key.read_bytes()
        site.issue("second")
        fresh = key.read_bytes()
        key.write_bytes(stale)
        with site.command(*flags) as failing:
            assert failing.wait() == 1
            assert failing.output.count("site.key") == 1 and "Traceback" not in failing.output
        server.process.send_signal(signal.SIGHUP)
        server.expect(r"site\.key: it is not the key of the certificate site\.pem")
        server.expect("cannot reload|stay in use")
        assert site.served_name(server) == "first"
        key.write_bytes(fresh)
        server.process.send_signal(signal.SIGHUP)
        server.expect("[Rr]eloaded")
        assert site.served_name(server) == "second"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--ssl-keyfile", "a"], "needs --ssl-certfile"),
        (["--ssl-certfile", "a", "--ssl-cert-reqs", "2"], "needs --ssl-ca-certs"),
        (["--ssl-certfile", "a", "--ssl-certfile", "b", "--ssl-keyfile", "a"], "for each"),
    ],
)
def test_flags_that_do_not_fit_are_refused(flags, message):
    with Command("app:app", *flags) as command:
        assert command.wait() == 2
        assert message in command.output


def test_sessions_resume_in_every_worker_and_after_a_reload(site):
    def visit(server, session=None):
        with contextlib.closing(site.connect(server, session)) as connection:
            return ask(connection)["pid"], connection.sock.session, connection.sock.session_reused

    with site.command("--workers", 2) as server, site.command() as stranger:
        for count, version in enumerate([ssl.TLSVersion.TLSv1_3, ssl.TLSVersion.TLSv1_2], 1):
            site.client.maximum_version = version
            _, session, _ = visit(server)
            pids = set()
            for wanted in (2, 4):
                while len(pids) < wanted:
                    pid, session, resumed = visit(server, session)
                    assert resumed
                    pids.add(pid)
                if wanted == 2:
                    reload(server, count)
            assert not visit(stranger, session)[2]


def test_reloads_lose_no_request(site):
    failures, pids, done = [], set(), threading.Event()

    def post_without_retrying(server):
        try:
            while not done.is_set():
                with contextlib.closing(site.connect(server)) as connection:
                    # A response with "Connection: close" takes the socket away.
                    while connection.sock and not done.is_set():
                        pids.add(ask(connection)["pid"])
        except Exception as error:
            failures.append(error)

    with site.command("--workers", 2) as server:
        server.expect("Running")
        threads = [threading.Thread(target=post_without_retrying, args=[server]) for _ in range(4)]
        for thread in threads:
            thread.start()
        try:
            for count in (1, 2, 3):
                reload(server, count)
                until(lambda least=count: len(pids) > least or failures)
        finally:
            done.set()
            for thread in threads:
                thread.join()
    assert not failures


@pytest.mark.parametrize("app", [APP, WSGI_APP], ids=["asgi", "wsgi"])
def test_reloads_lose_no_request_over_http2(site, app):
    (site.folder / "app.py").write_text(app)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        site.command("--workers", 2) as server,
        subprocess.Popen(["node", "-e", NODE_POSTS, server.url, site.ca], **pipes) as client,
    ):
        assert client.stdout.readline()
        for count in (1, 2):
            reload(server, count)
            assert client.stdout.readline()
        client.communicate(timeout=60)
        assert client.returncode == 0


def test_idle_connections_outlast_the_grace_of_a_reload_but_not_a_stop(site):
    with site.command("--workers", 1, "--timeout-graceful-shutdown", 1.5) as server:
        idle, forgotten, busy = (site.connect(server) for _ in range(3))
        old = ask(idle)["pid"]
        ask(forgotten)
        busy.request("GET", "/endless")
        endless = busy.getresponse()
        reload(server)
        with pytest.raises(http.client.IncompleteRead):
            endless.read()
        server.expect("connections cut: 1")
        assert ask(idle)["pid"] == old and idle.sock is None
        assert is_running(old)
        server.process.terminate()
        assert forgotten.sock.recv(1) == b""
        assert server.wait() == 0


@pytest.mark.slow
def test_late_request_to_a_withdrawn_worker_keeps_its_background_work(site):
    with site.command("--workers", 1, "--timeout-graceful-shutdown", 2) as server:
        idle = site.connect(server)
        ask(idle)
        reload(server)
        past_the_grace = time.monotonic() + 2.5
        until(lambda: time.monotonic() > past_the_grace)
        idle.request("GET", "/background")
        assert idle.getresponse().read()
        server.expect("background work is done")


def test_withdrawn_worker_exits_when_its_keep_alive_ends(site):
    with site.command("--workers", 1, "--timeout-keep-alive", 2) as server:
        idle = site.connect(server)
        old = ask(idle)["pid"]
        reload(server)
        assert idle.sock.recv(1) == b""
        until(lambda: not is_running(old))
        assert "WARNING" not in server.output


def test_idle_connections_hold_up_no_command_of_sixctl(site, ctl):
    server = types.SimpleNamespace(url=f"https://127.0.0.1:{free_port()}")
    flags = ["--port", port_of(server), "--lifespan", "off", "--timeout-keep-alive", 3600]
    flags += ["--ssl-certfile", "site.pem", "--ssl-keyfile", "site.key"]
    ctl("start", PROGRAM, "-i", 2, "--cwd", site.folder, "--min-uptime=1m", "--", "app:app", *flags)
    with contextlib.ExitStack() as stack:
        idle = [stack.enter_context(contextlib.closing(site.connect(server))) for _ in range(2)]
        owners = {ask(connection)["pid"]: connection for connection in idle}
        first, second = (owners[pid] for pid in ctl.pids())
        ctl("reload", 0)
        assert owners[ask(first)["pid"]] is first
        ctl("stop", 1)
        assert second.sock.recv(1) == b""
