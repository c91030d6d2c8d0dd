"""HAProxy, with the shipped configuration, in front of two hosts."""

import contextlib

from command import PROGRAM, Command
from hosts import ECHO_APP, PACKAGING, Host, Load, install, replaced

PROXY = "192.0.2.1"
HOSTS = {"one": "192.0.2.11", "two": "192.0.2.12"}


def test_hosts_restart_in_turn_and_lose_no_request(tmp_path):
    install("haproxy", "iproute2")
    (tmp_path / "app.py").write_text(ECHO_APP)
    shipped = (PACKAGING / "haproxy/haproxy.cfg").read_text()
    comment = shipped.partition("#   sixphase ")[2].partition("\ndefaults")[0]
    flags = replaced(comment, {"\\\n#": "", "PROXY_ADDRESS": PROXY}).split()
    # A retry would hide a refused connection.
    changes = {"defaults\n": "defaults\n retries 0\n log stdout format raw daemon notice\n"}
    (tmp_path / "haproxy.cfg").write_text(replaced(shipped, changes))

    with contextlib.ExitStack() as stack:
        front = stack.enter_context(Host())
        front.ip("link add lan up type bridge", f"address add {PROXY}/24 dev lan")
        hosts = {name: stack.enter_context(Host(front)) for name in HOSTS}
        for name, host in hosts.items():
            front.ip(f"link add {name} up master lan type veth peer eth0 netns {host.pid}")
            host.ip(f"address add {HOSTS[name]}/24 dev eth0", "link set eth0 up")

        def serve(name):
            program = (*hosts[name].enter, PROGRAM)
            variables = {"NAME": name}
            command = Command(*flags, program=program, cwd=tmp_path, env=variables)
            stack.enter_context(command).expect("Running on")
            return command

        servers = {name: serve(name) for name in HOSTS}
        program = (*front.enter, "/usr/sbin/haproxy")
        proxy = stack.enter_context(Command("-W", "-f", tmp_path / "haproxy.cfg", program=program))
        proxy.expect("Loading success")

        with Load(front.enter, 80) as load:
            first = [load.newcomer() for _ in range(4)]
            assert sorted(name for name, _, _ in first) == ["one", "one", "two", "two"]
            assert {client for _, _, client in first} == {"127.0.0.1"}
            for name in HOSTS:
                assert servers[name].stop() == 0
                proxy.expect(f"hosts/{name} is DOWN, reason: Layer7 wrong status, code: 503")
                serve(name)
                assert [load.newcomer()[0] for _ in range(2)] == [name, name]
