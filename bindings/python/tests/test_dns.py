"""Name lookups, against a dnsmasq on loopback.

What depends on the system's configuration runs in a network and mount namespace of its own.
"""

import asyncio
import contextlib
import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest

import sixphase
from sixphase import dns, net

DNSMASQ = shutil.which("dnsmasq", path=f"{os.defpath}:/usr/sbin:/usr/local/sbin")
MANY = [f"192.0.2.{number}" for number in range(1, 101)]
RECORDS = [
    "--host-record=a.test,192.0.2.200,2001:db8::1",
    "--host-record=xn--bcher-kva.test,192.0.2.201",
    "--cname=alias.test,a.test",
    "--mx-host=mail.test,a.test,5",
    "--txt-record=text.test,one,two",
    "--srv-host=_web._tcp.test,a.test,8080,1,2",
    "--dns-rr=zone.test,2,0161047465737400",
    *(f"--host-record=many.test,{address}" for address in MANY),
]


@contextlib.contextmanager
def dnsmasq(host, port, *records):
    """Yields whether it has started, which it cannot if its port is taken."""
    command = [DNSMASQ, "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts"]
    command += ["--bind-interfaces", f"--listen-address={host}", f"--port={port}"]
    command += ["--local=/test/", "--local-ttl=60", *records]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env={}) as process:
        try:
            yield any(b"started" in line for line in process.stderr)
        finally:
            process.kill()


@contextlib.contextmanager
def silent_server():
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        yield "{}:{}".format(*udp.getsockname())


@pytest.fixture(scope="module")
def server():
    for _ in range(10):
        with silent_server() as address:
            pass
        with dnsmasq(*address.split(":"), *RECORDS) as started:
            if started:
                yield address
                return
    pytest.fail("dnsmasq did not start")


def resolve(servers, *query, timeout=60):
    return sixphase.run(dns.Resolver(servers, timeout=timeout).resolve(*query))


@pytest.mark.parametrize(
    ("name", "type", "record"),
    [
        ("a.test", "A", dns.Address("192.0.2.200", 60)),
        ("alias.test", "A", dns.Address("192.0.2.200", 60)),
        ("b\xfccher.test", "A", dns.Address("192.0.2.201", 60)),
        ("a.test.", "AAAA", dns.Address("2001:db8::1", 60)),
        ("alias.test", "CNAME", dns.Name("a.test", 60)),
        ("mail.test", "MX", dns.Mx(5, "a.test", 60)),
        ("text.test", "TXT", dns.Txt([b"one", b"two"], 60)),
        ("_web._tcp.test", "SRV", dns.Srv(1, 2, 8080, "a.test", 60)),
        ("zone.test", "NS", dns.Name("a.test", 60)),
        ("192.0.2.200", "PTR", dns.Name("a.test", 60)),
        ("2001:db8::1", "PTR", dns.Name("a.test", 60)),
    ],
)
def test_each_type_of_record(server, name, type, record):
    assert resolve([server], name, type) == [record]


def test_answer_too_large_for_udp_comes_whole(server):
    assert {record.address for record in resolve([server], "many.test")} == set(MANY)


@pytest.mark.parametrize(
    ("name", "type", "code"),
    [
        ("missing.test", "A", "ENOTFOUND"),
        ("a.test", "MX", "ENODATA"),
        ("refused.example", "A", "EDNS"),
        ("x" * 64 + ".test", "A", "EINVAL"),
    ],
)
def test_failure_has_its_own_code(server, name, type, code):
    with pytest.raises(sixphase.Error, match=f"cannot resolve {name}") as raised:
        resolve([server], name, type)
    assert raised.value.code == code


def test_silent_server_is_passed_over_timed_out_or_cancelled(server):
    async def cancel(address):
        resolver = dns.Resolver([address], timeout=1000)
        query = asyncio.create_task(resolver.resolve("a.test"))
        await asyncio.sleep(0)
        query.cancel()
        resolver.set_servers([server])
        answers = await asyncio.gather(*(resolver.resolve("a.test") for _ in range(50)))
        return query.cancelled(), {records[0].address for records in answers}

    with silent_server() as silent:
        assert resolve([silent, server], "a.test", timeout=8)
        with pytest.raises(TimeoutError):
            resolve([silent], "a.test", timeout=0.05)
        assert sixphase.run(cancel(silent)) == (True, {"192.0.2.200"})


def test_server_that_refuses_is_passed_over(server):
    for _ in range(10):
        with silent_server() as other:
            pass
        with dnsmasq(*other.split(":"), "--host-record=refused.example,192.0.2.9") as started:
            if started:
                assert resolve([server, other], "refused.example")[0].address == "192.0.2.9"
                return
    pytest.fail("dnsmasq did not start")


def test_bad_arguments_are_named():
    async def main():
        with pytest.raises(ValueError, match="IP addresses"):
            dns.Resolver(["ns.test"])
        with pytest.raises(ValueError, match="the types are"):
            await dns.resolve("a.test", "SOA")
        with pytest.raises(ValueError, match="family"):
            await dns.lookup("localhost", 5)

    sixphase.run(main())


async def follows_the_configuration():
    with (
        dnsmasq("127.0.0.1", 53, "--host-record=a.test,192.0.2.1"),
        dnsmasq("127.0.0.20", 53, "--host-record=a.test,192.0.2.2,2001:db8::2"),
    ):
        assert await dns.resolve("a.test") == [("192.0.2.1", 60)]
        assert await dns.lookup("a.test") == ["192.0.2.1"]
        Path("resolv.conf").write_text("nameserver 127.0.0.20\n")
        assert await dns.resolve("a.test") == [("192.0.2.2", 60)]
        assert await dns.lookup("a.test", socket.AF_INET6) == ["2001:db8::2"]
        with pytest.raises(socket.gaierror, match=r"cannot look up b\.test"):
            await dns.lookup("b.test")
        with pytest.raises(socket.gaierror, match=r"cannot connect to b\.test:80"):
            await net.connect("b.test", 80)
    with pytest.raises(ConnectionRefusedError, match="no name server"):
        await dns.resolve("a.test")


async def connects_to_the_address_that_answers():
    hosts = ["127.0.0.2", "127.0.0.4", "127.0.0.8"]
    with dnsmasq("127.0.0.1", 53, *(f"--host-record=a.test,{host}" for host in hosts)):
        for turn in range(3):
            # The third refuses. A full backlog makes the second drop connections unanswered.
            good, silent, _ = hosts[turn:] + hosts[:turn]
            port = 8000 + turn
            with (
                socket.create_server((good, port)),
                socket.create_server((silent, port), backlog=0),
                socket.create_connection((silent, port)),
                await net.connect("a.test", port) as stream,
            ):
                assert stream.remote_address == (good, port)


@pytest.mark.parametrize("case", [follows_the_configuration, connects_to_the_address_that_answers])
def test_with_the_systems_resolver(case, tmp_path):
    command = ["unshare", "--map-root-user", "--mount", "--net", sys.executable, __file__]
    subprocess.run([*command, case.__name__], cwd=tmp_path, check=True, timeout=60)


def isolate():
    """Brings up the namespace's loopback, and points its resolver there."""
    assert Path("/proc/self/uid_map").read_text().split()[2] == "1", "run this through pytest"
    set_flags, up = 0x8914, 1
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", up))
    files = {"resolv.conf": "nameserver 127.0.0.1\n", "nsswitch.conf": "hosts: dns\n"}
    for name, text in files.items():
        Path(name).write_text(text)
        subprocess.run(["mount", "--bind", name, f"/etc/{name}"], check=True)


if __name__ == "__main__":
    isolate()
    sixphase.run(globals()[sys.argv[1]]())
