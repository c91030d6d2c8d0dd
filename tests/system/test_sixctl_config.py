"""Ecosystem files, good and bad."""

import pytest
from sixctl import SLEEPER

JSON = """// The apps
{"apps": [{
  "name": "café", "script": "app.sh", /* two of them */ "instances": "2",
  "args": "-p 'a b' c\\\\ d", "max_memory_restart": "300M", "kill_timeout": "2s", "min_uptime": 0,
  "autorestart": "false", "stop_exit_codes": 0,
  "env": {"A": 1, "B": "x",}, "env_live": {"B": true},
},]} // end"""
YAML = """x-common: &common {script: app.sh, min_uptime: 0, instances: 1}
apps:
  - <<: *common
    name: café
    instances: 2
    args: [-p, a b, c d]
    max_memory_restart: 300 MB
    kill_timeout: 2000
    autorestart: no
    cwd:
    stop_exit_codes: [0]
    env: {A: 1, B: x}
    env_live:
      B: true
"""
OBJECT = """{apps: [{
  name: 'café', script: './app.sh', instances: 1 + 1, args: ['-p', 'a b', 'c d'], min_uptime: 0,
  max_memory_restart: 300 * 2 ** 20, kill_timeout: 2e3, autorestart: false, stop_exit_codes: ['0'],
  env: {A: 1, B: 'x', C: undefined}, env_live: {B: true},
}]}"""
FILES = {
    "a.json": JSON,
    "A.YML": YAML,
    "a.config.js": f"console.log('noise'); setInterval(() => 0, 9); module.exports = {OBJECT}",
    "a.config.mjs": f"export default {OBJECT}",
}


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_app(ctl, name, windows):
    ctl.write("app.sh", SLEEPER)
    ctl.write(name, "\ufeff" + FILES[name].replace("\n", "\r\n") if windows else FILES[name])
    assert "warning" not in ctl.run("start", name, "--env", "live").stderr
    expected = {
        "name": "café",
        "args": ["-p", "a b", "c d"],
        "max_memory_restart": 300 << 20,
        "kill_timeout": 2000,
        "autorestart": False,
        "stop_exit_codes": [0],
        "A": "1",
        "B": "true",
    }
    assert [{key: row["pm2_env"][key] for key in expected} for row in ctl.rows()] == [expected] * 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '{\n"apps": [\n{"name" "x"}]}', "a.json:3: not JSON"),
        ("a.json", "", "a.json:1: not JSON"),
        ("a.json", "{}\n{}", "more follows its end"),
        ("a.json", "{}".encode("utf-16"), "save it as UTF-8"),
        ("a.json", '{"apps": []}', "a.json: apps: expected a list"),
        ("a.json", "[1]", "apps[0]: expected a map"),
        ("a.yml", "apps:\n  - name: x\n\tscript: y", "a.yml:3: not YAML: a tab"),
        ("a.yml", "name: a\nname: b", "a.yml:2: name is given twice"),
        ("a.yml", "&a [*a]", "32 levels"),
        ("a.config.js", "\nmodule.exports = {apps: nothing}", "a.config.js:2"),
    ],
)
def test_a_broken_file_is_named_with_its_line(ctl, name, content, message):
    assert message in ctl.refusal("start", ctl.write(name, content))


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("instances", 1.5),
        ("max_memory_restart", "300 apples"),
        ("kill_timeout", -1),
        ("kill_timeout", "1,600"),
        ("autorestart", "perhaps"),
        ("args", "an 'open quote"),
        ("args", ["a\0b"]),
        ("env", ["A=1"]),
        ("env_test", {"A=B": 1}),
        ("exec_mode", "threads"),
        ("cron_restart", "61 * * * *"),
        ("cron_restart", "* * *"),
        ("stop_exit_codes", [256]),
        ("socket", "127.0.0.1:70000"),
        ("health_url", "http://127.0.0.1/\r\nX: y"),
        ("log_retain", 0),
        ("script", "missing.sh"),
        ("name", "app"),
    ],
)
def test_a_bad_value_is_named_and_nothing_changes(ctl, key, value):
    ctl.sleeper()
    before = ctl.pids()
    good = {"name": "app", "script": "sleeper.sh"}
    file = ctl.ecosystem(good, good | {"name": "other", key: value})
    assert f"apps.json: apps[1]: {key}: " in ctl.refusal("reload", file)
    assert ctl.pids() == before


@pytest.mark.parametrize(("needed", "message"), [("a", "leads back"), ("c", 'no app "c"')])
def test_a_dependency_that_cannot_be_met_starts_nothing(ctl, needed, message):
    a = {"name": "a", "script": ctl.write("app.sh", SLEEPER), "depends_on": "b"}
    assert message in ctl.refusal(
        "start", ctl.ecosystem(a, a | {"name": "b", "depends_on": needed})
    )
    assert ctl.rows() == []


def test_an_unknown_key_gets_a_warning(ctl):
    file = ctl.ecosystem({"script": ctl.write("app.sh", SLEEPER), "instancse": 2})
    done = ctl.run("start", file)
    assert done.returncode == 0
    assert "warning: apps.json: apps[0]: instancse: unknown key" in done.stderr


def test_a_reload_follows_the_file(ctl):
    ctl.write("app.sh", 'echo "[$A$B]"\n' + SLEEPER)
    app = {"script": "app.sh", "min_uptime": 0, "merge_logs": True}
    ctl("start", ctl.ecosystem(app | {"env": {"A": "a", "B": "b"}}))
    ctl.await_log("[ab]")
    ctl("reload", ctl.ecosystem(app | {"env": {"A": "a"}, "instances": 2}))
    ctl.await_log("[a]", times=2)


def test_only_picks_apps_and_a_file_is_a_target(ctl):
    ctl.write("app.sh", SLEEPER)
    file = ctl.ecosystem(*({"name": name, "script": "app.sh"} for name in "abc"))
    ctl("start", file, "--only", "a,c")
    ctl("stop", file, "--only", "c")
    assert ctl.fields("status") == ["online", "stopped"]
    ctl("delete", file)
    assert ctl.rows() == []
