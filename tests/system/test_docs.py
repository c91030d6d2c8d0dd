"""The manual: its links lead somewhere, its limits are the source's, and its examples work."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import traffic
import trustme
from clusters import BUILT, ROOT, free_port, refuses, rust_worker, wait_until
from command import Command
from sixctl import NODE_SERVER, SLEEPER
from websockets.sync.client import connect

PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
WRITTEN = [page for page in PAGES if page.parent.name != "reference"]
FENCE = re.compile(r"(?ms)^```(\S*)\n(.*?)^```$")
EXAMPLES = ROOT / "bindings/python/examples"


def blocks(*kinds):
    for page in WRITTEN:
        text = page.read_text()
        for block in FENCE.finditer(text):
            if block[1] in kinds:
                line = text.count("\n", 0, block.start()) + 1
                yield pytest.param(block[2], id=f"{page.name}:{line}")


def commands(program):
    for block in blocks("sh"):
        for number, line in enumerate(re.findall(rf"(?m)^{program} .*", block.values[0])):
            yield pytest.param(line, id=f"{block.id}.{number}")


def prose_of(page):
    return FENCE.sub("", page.read_text())


def links_of(page):
    """Yields each link within the repository, as a path and an anchor."""
    for target in re.findall(r"\]\(([^)\s]+)", re.sub(r"`[^`\n]*`", "", prose_of(page))):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"\]\(.*?\)", "", prose_of(page)))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [*PAGES, *ROOT.glob("tests/*/README.md")], ids=lambda page: str(page.relative_to(ROOT))
)
def test_links_lead_somewhere(page):
    links = set(links_of(page))
    assert not [path for path, _ in links if not path.exists()]
    assert not [(path.name, name) for path, name in links if name and name not in anchors_of(path)]


def test_the_readme_lists_every_page():
    listed = {path for path, _ in links_of(ROOT / "README.md")}
    assert not set(ROOT.glob("docs/*.md")) - listed


def test_the_c_names_in_the_manual_exist():
    headers = " ".join(path.read_text() for path in ROOT.glob("libcore/include/sixphase/*.h"))
    known = set(re.findall(r"\w+", re.sub(r"\bX\(", "SIX_", headers)))
    for page in WRITTEN:
        names = re.findall(r"`((?:six|SIX)_\w+[a-zA-Z0-9])`", page.read_text())
        assert not set(names) - known, page.name


SIZES = {"": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "M": 1 << 20}
NANOSECONDS = {"ms": 10**6, "s": 10**9, "h": 3600 * 10**9}
LIMITS = re.findall(r'\[([^]]+)\]\((\S+) "(\w+)"\)', (ROOT / "docs/limits.md").read_text())


def amount(text, nanoseconds_in_one):
    number, unit = re.fullmatch(r"([\d,]+) ?(\w*)", text.replace("None", "0")).groups()
    scale = SIZES.get(unit) or NANOSECONDS[unit] / nanoseconds_in_one
    return pytest.approx(int(number.replace(",", "")) * scale, rel=1e-12)


@pytest.mark.parametrize(("stated", "path", "name"), LIMITS, ids=[each[2] for each in LIMITS])
def test_a_limit_is_the_sources(stated, path, name):
    source = (ROOT / "docs" / path).read_text()
    if row := re.search(rf'\{{"{name}", \w+, "(\w+)"', source):
        assert amount(row[1], 10**6).expected == amount(stated, 10**6)
        return
    definition = rf"(?:#define {name} |\b{name}(?:\)\]?|\]|: int)? = \{{?)([^,;}}\n]+)"
    units = {"MILLISECOND": NANOSECONDS["ms"], "SECOND": NANOSECONDS["s"], "UINT64_C": int}
    value = eval(re.search(definition, source)[1].replace("SX_", ""), units)
    assert value == amount(stated, 10**9 if path.endswith(".py") else 1)


def test_every_setting_that_limits_has_its_row():
    headers = " ".join(path.read_text() for path in ROOT.glob("libcore/include/sixphase/*.h"))
    settings = set(re.findall(r"\b(SIX_\w+_(?:MAX_\w+|MIN_\w+|TIMEOUT_NS)) = ", headers))
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs/limits.md").read_text()))
    assert not {name for name in settings - listed if not re.search("VERSION|JITTER|LAG", name)}


@pytest.mark.parametrize("source", list(blocks("python")))
def test_block_runs_to_its_end(source, tmp_path):
    (tmp_path / "example.py").write_text(source)
    command = [sys.executable, "example.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    # A loop logs some failures and carries on.
    assert "Traceback" not in done.stderr or "# logs a traceback" in source, done.stderr


@pytest.mark.parametrize("excerpt", list(blocks("py", "c", "go", "rs")))
def test_excerpt_is_from_an_example(excerpt):
    folders = ["libcore", "bindings/python", "bindings/go", "bindings/rust/sixphase"]
    files = [path for folder in folders for path in (ROOT / folder).glob("examples/**/*.*")]
    assert any(excerpt.encode() in path.read_bytes() for path in files)


HELLOS = {
    "c": lambda: [ROOT / "build/examples/hello-c"],
    "python": lambda: [sys.executable, EXAMPLES / "hello.py"],
    "go": lambda: [ROOT / "build/examples/hello-go"],
    "rust": lambda: [ROOT / "build/examples/hello-rust"],
    "rust-axum": lambda: [rust_worker()[0].with_name("axum")],
}


@pytest.mark.parametrize("name", [name for name in HELLOS if name.partition("-")[0] in BUILT])
def test_hello_serves_in_a_cluster_and_alone(launch, name):
    command = [str(word) for word in HELLOS[name]()]
    primary, port = launch(command).started(), free_port()
    with Command(program=command, env={"PORT": str(port)}) as alone:
        wait_until(lambda: not refuses(port) or alone.process.poll() is not None)
        for each in (port, primary.port):
            assert traffic.Target(None, each).ask("/") == (200, traffic.HELLO)


@pytest.mark.parametrize("name", ["routes"] if "rust" in BUILT else [])
def test_rusts_routes_echo_and_chat(name):
    port = free_port()
    with Command(program=[rust_worker()[0].with_name(name)], env={"PORT": str(port)}) as app:
        wait_until(lambda: not refuses(port) or app.process.poll() is not None)
        url = f"http://127.0.0.1:{port}"
        assert app.client.get(url).content == traffic.HELLO
        assert app.client.post(f"{url}/echo", content=b"a" * 300_000).content == b"a" * 300_000
        assert app.client.get(f"{url}/other").status_code == 404
        with connect(f"ws://127.0.0.1:{port}/chat", proxy=None) as socket:
            socket.send("hi")
            assert socket.recv() == "hi"


def test_the_clock_ends_its_stream_at_a_stop():
    with (
        Command(program=[sys.executable, EXAMPLES / "clock.py"], env={"PORT": "0"}) as server,
        httpx.stream("GET", server.url, trust_env=False, timeout=60) as response,
    ):
        lines = response.iter_lines()
        assert next(lines).startswith("data: ") and response.headers["server"] == "clock"
        server.process.terminate()
        # A stream that was cut would raise.
        list(lines)
        assert server.wait() == 0


APP = """
def app(environ, start_response):
    start_response("200 OK", [])
    return [b"Hello, World!"]

application = app
create_app = lambda: app
"""


def furnish(folder):
    """Makes the files that the manual's commands name."""
    certificate = trustme.CA().issue_cert("localhost")
    files = dict.fromkeys(["main.py", "app.py", "mysite/wsgi.py"], APP)
    files |= {"app.js": NODE_SERVER, "api.js": NODE_SERVER, "assets/a": ""}
    files["fullchain.pem"] = certificate.cert_chain_pems[0].bytes().decode()
    files["privkey.pem"] = certificate.private_key_pem.bytes().decode()
    files |= {"npm": f"#!/bin/sh\n{SLEEPER}", "systemctl": "#!/bin/sh\n"}
    files["mailer.py"] = "import signal; signal.pause()"
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o700)


def words_of(line):
    """Keeps a command to loopback, and to a port from the kernel."""
    line = re.sub(r"--port \d+", "--port 0", line.replace("0.0.0.0", "127.0.0.1"))
    return shlex.split(re.sub(r"-b :\d+", "-b 127.0.0.1:0", line), comments=True)[1:]


@pytest.mark.slow
@pytest.mark.parametrize("line", list(commands("sixphase")))
def test_command_serves(line, tmp_path):
    furnish(tmp_path)
    words = words_of(line)
    words += [] if {"--port", "-b"} & set(words) else ["--port", "0"]
    with Command(*words, cwd=tmp_path) as server:
        assert server.get().content == traffic.HELLO
        assert server.stop() == 0


@pytest.mark.slow
@pytest.mark.parametrize("block", [each for each in blocks("sh") if "sixctl s" in each.values[0]])
def test_sixctl_commands_succeed(block, ctl):
    furnish(ctl.folder)
    ctl.env |= {
        "PORT": "0",
        "PATH": f"{ctl.folder}:{Path(sys.executable).parent}:{ctl.env['PATH']}",
    }
    # These would follow the logs for ever, and change this machine's own units.
    extra = {"logs": ["--nostream"], "startup": ["--unit-dir", str(ctl.folder)]}
    for line in re.findall(r"sixctl [^&\n]*", block):
        words = words_of(line)
        ctl(*words, *extra.get(words[0], []))
    wait_until(lambda: set(ctl.fields("status")) == {"online"})


@pytest.mark.slow
@pytest.mark.parametrize("block", [each for each in blocks("yaml") if "apps:" in each.values[0]])
def test_ecosystem_file_starts(block, ctl):
    furnish(ctl.folder)
    name = ctl.write("apps.yaml", block.replace("8000", str(free_port())))
    assert not ctl.run("start", name).stderr
    assert {row["name"] for row in ctl.rows() if row["pid"]} == {"api", "mailer"}
