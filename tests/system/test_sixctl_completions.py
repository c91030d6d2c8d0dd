"""sixctl's completions, by pressing Tab in real shells."""

import os
import pty
import select
import subprocess

import pytest
from clusters import wait_until
from hosts import install
from sixctl import PROGRAM

SHARE = PROGRAM.parent.parent / "share"
# Each shell loads the installed file, and then has a sixctl that notes the words of a typed line.
SHELLS = {
    "bash": ("bash --norc", f". '{SHARE}/bash-completion/completions/sixctl'"),
    "zsh": (
        "zsh -f",
        f"fpath+=('{SHARE}/zsh/vendor-completions'); autoload compinit; compinit -uD",
    ),
    "fish": ("fish --no-config", f"source '{SHARE}/fish/vendor_completions.d/sixctl.fish'"),
}
NOTER = f"""#!/bin/sh
[ "$1" = targets ] && exec '{PROGRAM}' targets
printf '%s|' "$@" >> typed; echo >> typed
"""
LINES = {
    "resu\t": "resurrect|",
    "gracefulR\t": "gracefulReload|",
    "stop my\t": "stop|my app|",
    "start my\t": "start|my app|",
    "logs it\t --nos\t": "logs|it's $(odd)|--nostream|",
    "restart al\t --upd\t": "restart|all|--update-env|",
    "start slee\t --max-m\t": "start|sleeper.sh|--max-memory-restart|",
    "sendSignal SIGUSR2 my\t": "sendSignal|SIGUSR2|my app|",
    "save --f\t": "save|--force|",
    "startup --un\t": "startup|--unit-dir|",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_flags_names_and_files(ctl, shell):
    install(shell)
    ctl.sleeper("my app")
    ctl.sleeper("it's $(odd)")
    (ctl.folder / ctl.write("bin/sixctl", NOTER)).chmod(0o755)
    typed = ctl.folder / ctl.write("typed", "")
    command, load = SHELLS[shell]
    env = {"PATH": f"{ctl.folder}/bin:/usr/bin:/bin", "HOME": ctl.folder, "TERM": "dumb"}
    env["SIXCTL_HOME"] = ctl.home
    keyboard, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    words = ["setsid", "-c", *command.split()]
    process = subprocess.Popen(words, cwd=ctl.folder, env=env, **streams)

    def enter(line):
        def noted():
            while select.select([keyboard], [], [], 0)[0]:
                print(os.read(keyboard, 4096).decode(errors="replace"), end="")
            return typed.read_text().splitlines(keepends=True)[count:]

        count = typed.read_text().count("\n")
        os.write(keyboard, f"{line}\n".encode())
        return wait_until(lambda: "".join(noted()).endswith("\n") and noted())[0][:-1]

    try:
        assert enter(f"{load}; sixctl loaded") == "loaded|"
        assert {line: enter(f"sixctl {line}") for line in LINES} == LINES
    finally:
        process.kill()
        process.wait()
        os.close(keyboard)
        os.close(terminal)
