"""The rest of uvicorn's and gunicorn's command lines, and `sixphase.serve`."""

import json
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from command import Command, until

import sixphase
from sixphase.cli import environment, parse

APP = """
import asyncio, json, os

def make(*args, **keywords):
    async def app(scope, receive, send):
        assert scope["type"] == "http"
        if scope["path"] == "/slow":
            print("slow began", flush=True)
            while not os.path.exists("open"):
                await asyncio.sleep(0.005)
        facts = {key: scope[key] for key in ("client", "scheme")}
        facts |= {"made": [args, keywords], "pid": os.getpid()}
        facts["env"] = {name: value for name, value in os.environ.items() if name[:2] == "T_"}
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": json.dumps(facts).encode()})
    return app

app = make()
"""
FORWARDED = {"x-forwarded-for": "192.0.2.1, 10.0.0.1", "x-forwarded-proto": "https"}


@pytest.fixture
def start(tmp_path):
    (tmp_path / "main.py").write_text(APP)
    return lambda *arguments, **options: Command(*arguments, **{"cwd": tmp_path, **options})


@pytest.mark.parametrize(
    ("flags", "env", "client", "scheme"),
    [
        ([], {}, "10.0.0.1", "https"),
        (["--forwarded-allow-ips", "127.0.0.1,10.0.0.0/8"], {}, "192.0.2.1", "https"),
        ([], {"FORWARDED_ALLOW_IPS": "10.0.0.1"}, "127.0.0.1", "http"),
        (["--no-proxy-headers", "--forwarded-allow-ips", "*"], {}, "127.0.0.1", "http"),
    ],
)
def test_proxy_headers(start, flags, env, client, scheme):
    with start("main:app", "--port", 0, *flags, env=env) as server:
        facts = server.client.get(server.url, headers=FORWARDED).json()
        assert (facts["client"][0], facts["scheme"]) == (client, scheme)
        server.expect(rf'{client}\S* - "GET')
        assert server.client.get(server.url).json()["client"][0] == "127.0.0.1"


def test_a_command_line_of_gunicorn(start, tmp_path):
    line = "-w 2 -k uvicorn.workers.UvicornWorker -b 127.0.0.1:0 -b unix:s --timeout 60"
    line += " --graceful-timeout 5 --keep-alive 9 --max-requests 1000 --max-requests-jitter 9"
    line += f" --access-logfile log --error-logfile - -e T_A=b=c --chdir {tmp_path.name}"
    with start(*line.split(), "main:make(1, mode='x')", cwd=tmp_path.parent) as server:
        facts = server.get().json()
        assert (facts["made"], facts["env"]) == ([[1], {"mode": "x"}], {"T_A": "b=c"})
        server.expect(r"Running on http://\S+ and unix:\S*s ")
        with httpx.Client(transport=httpx.HTTPTransport(uds=str(tmp_path / "s"))) as client:
            assert client.get("http://t/", headers=FORWARDED).json()["client"] == ["10.0.0.1", 0]
        assert server.stop() == 0
        assert "GET" not in server.output
    lines = (tmp_path / "log").read_text().splitlines()
    assert sorted(re.split("[: ]", line)[0] for line in lines) == ["10.0.0.1", "127.0.0.1"]


@pytest.mark.parametrize("mode", [[], ["-w", 1]], ids=["alone", "cluster"])
def test_second_address_in_use_fails_the_start(start, mode):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        flags = ["-b", "127.0.0.1:0", "-b", f"127.0.0.1:{taken.getsockname()[1]}", *mode]
        with start("main:app", "--lifespan", "off", *flags) as server:
            assert server.wait() == 1
            (line,) = server.output.splitlines()
            assert "address in use" in line


def test_headers_concurrency_and_a_json_log(start, tmp_path):
    flags = ["--header", "x-a: é", "--header", "server:s", "--limit-concurrency", 1]
    flags += ["--access-log-format", "json", "--loop", "uvloop", "--no-server-header"]
    with start("main:app", "--port", 0, *flags) as server, ThreadPoolExecutor() as threads:
        slow = threads.submit(server.get, "/slow")
        server.expect("slow began")
        refused = server.get()
        (tmp_path / "open").touch()
        assert (refused.status_code, refused.headers["server"]) == (503, "s")
        assert (slow.result().status_code, slow.result().headers["x-a"]) == (200, "é")
        entry = json.loads(server.expect(r"(?m)^\{.*/slow.*\}$")[0])
        assert (entry["method"], entry["status"], entry["duration_ms"] > 0) == ("GET", 200, True)


def test_reload_reads_the_env_file_again(start, tmp_path):
    (tmp_path / ".env").write_text("WEB_CONCURRENCY=1\nT_A=1\nT_B=2\nT_SET=file\n")
    with start("main:app", "--port", 0, "--env-file", ".env", env={"T_SET": "kept"}) as server:
        assert server.get().json()["env"] == {"T_A": "1", "T_B": "2", "T_SET": "kept"}
        (tmp_path / ".env").write_text("T_A=3\n")
        server.process.send_signal(signal.SIGHUP)
        until(lambda: server.get().json()["env"] == {"T_A": "3", "T_SET": "kept"})


def test_env_file_forms(tmp_path, monkeypatch):
    monkeypatch.setenv("T_OUTER", "out")
    lines = ["# note", "", "export T_A = a b # note", "T_B=", "T_C=a#b", "T_D='${T_A} #'"]
    lines += [r'T_E="1\n\"${T_A}', r'\${T_A}"', "T_F=${T_OUTER}${T_NONE:-/x}", "T_G= # note"]
    (tmp_path / "e").write_text("\r\n".join(lines))
    values = ["a b", "", "a#b", "${T_A} #", '1\n"a b\n${T_A}', "out/x", ""]
    assert list(environment.read(tmp_path / "e").values()) == values
    for wrong in ("secret", 'T_A="open', "=1"):
        (tmp_path / "e").write_text(f"T_Z=1\n{wrong}\n")
        with pytest.raises(ValueError, match=r"^line 2 is not NAME=VALUE$"):
            environment.read(tmp_path / "e")


@pytest.mark.parametrize("name", ["sixphase", "uvicorn"])
def test_log_config(start, tmp_path, name):
    configuration = {
        "version": 1,
        "formatters": {"f": {"format": "<%(levelname)s> %(message)s"}},
        "handlers": {"h": {"class": "logging.StreamHandler", "formatter": "f"}},
        "loggers": {name: {"handlers": ["h"]}},
    }
    (tmp_path / "log.json").write_text(json.dumps(configuration))
    with start("main:app", "--port", 0, "--log-config", "log.json") as server:
        server.expect("<INFO> Running on")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--log-config main.py", "cannot use the log configuration 'main.py'"),
        ("--access-logfile no/log -w 1", "cannot log to 'no/log': No such file"),
        ("--forwarded-allow-ips proxy", "it takes IP addresses, networks"),
        ("--header content-length:1", "a header is invalid, or is about the framing"),
    ],
)
def test_wrong_setting_gives_one_message(start, flags, message):
    with start("main:app", "--port", 0, "--lifespan", "off", *flags.split()) as server:
        assert server.wait() == 1
        assert message in server.output
        assert (server.output.count("ERROR"), server.output.count("Traceback")) == (1, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a:b --preload", "there is no --preload: each worker imports"),
        ("a:b --worker-connections 10", "use --limit-concurrency"),
        ("a:b --workers-lifetime 60", "use --limit-max-age"),
        ("--daemon a:b", "leave that to systemd"),
        ("a:b --error-logfile e", "use --log-config"),
        ("a:b(c)", "only literal arguments"),
        ("a:b()()", "only literal arguments"),
        ("a:b -b ::1", "expected HOST:PORT"),
        ("a:b --header x", "expected NAME:VALUE"),
        ("a:b --env-file no/file", "cannot read 'no/file': No such file"),
        ("a:b --chdir no/folder", "there is no folder"),
    ],
)
def test_wrong_flag_says_what_to_use(arguments, message):
    with pytest.raises(ValueError, match=message):
        parse(arguments.split(), exits=False)


@pytest.mark.parametrize("server", ["uvicorn", "gunicorn"])
def test_each_of_their_flags_is_taken_or_gets_advice(server):
    usage = subprocess.check_output([sys.executable, "-m", server, "--help"], text=True)
    heads = re.findall(r"(?m)^  (-.*?)(?:  |$)", usage)
    flags = set(re.findall(r"(?<!\S)--?\w[\w-]*", " ".join(heads)))
    assert len(flags) > 50

    def is_unknown(flag):
        try:
            parse(["a:b", flag], exits=False)
        except ValueError as error:
            return "unrecognized" in str(error)
        return False

    assert set(filter(is_unknown, flags - {"-h", "--help", "-v", "--version"})) == set()


def test_a_bare_module_is_served_and_settings_that_are_not_read_get_one_warning(start, tmp_path):
    (tmp_path / "site_.py").write_text("from main import app as application")
    (tmp_path / "gunicorn.conf.py").touch()
    with start("site_", "--port", 0, "-w", 2, env={"UVICORN_HOST": "0.0.0.0"}) as server:
        assert server.get().status_code == 200
        assert server.output.count("Ignoring UVICORN_HOST, gunicorn.conf.py: give those") == 1


def test_forms_of_bind():
    forms = [":80", "host", "[::1]:81", "tcp://h:82", "unix:///run/s", "fd://3"]
    expected = [("0.0.0.0", 80), ("host", 8000), ("::1", 81), ("h", 82), "/run/s", 3]
    assert parse(["a:b", *(f"--bind={form}" for form in forms)]).addresses == expected


@pytest.mark.parametrize(
    ("app", "workers"), [("main.app", None), ("main.app", 2), ('"main:app"', 1)]
)
def test_serve_from_a_program(start, tmp_path, app, workers):
    call = (
        f"sixphase.serve({app}, port=0, workers={workers}, access_log=False, headers={{'a': '1'}})"
    )
    (tmp_path / "run.py").write_text(f"import main, sixphase\n{call}\nprint('returned')\n")
    with start("run.py", program=[sys.executable]) as server:
        response = server.get()
        assert response.headers["a"] == "1"
        assert (response.json()["pid"] == server.process.pid) == (workers is None)
        assert server.stop() == 0
        assert (server.output.count("returned"), server.output.count("GET")) == (1, 0)


def test_serve_raises_for_a_wrong_keyword():
    with pytest.raises(ValueError, match="unrecognized arguments: --prot=1"):
        sixphase.serve("a:b", prot=1)
