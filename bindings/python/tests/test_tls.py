"""TLS streams, against each other and against Python's ssl."""

import asyncio
import datetime
import random
import socket
import ssl
import subprocess
import threading

import pytest
import trustme

import sixphase
from sixphase import http, net, tls
from sixphase.stream import Stream

AUTHORITY = trustme.CA()
TRUST = AUTHORITY.cert_pem.bytes()
VERSIONS = pytest.mark.parametrize("version", ["1.2", "1.3"])


def pem(*names, authority=AUTHORITY, **options):
    return authority.issue_cert(*names, **options).private_key_and_cert_chain_pem.bytes()


LOCAL = pem("127.0.0.1", "localhost")


def theirs():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    AUTHORITY.configure_trust(context)
    return context


async def echo(stream):
    async for chunk in stream:
        await stream.send(chunk)


async def meet(server, client, host="localhost"):
    """Returns each side's session or error, after a byte each way."""

    async def greet(stream):
        try:
            async with stream:
                seen = tls.session(stream)
                stream.end("x")
                assert await stream.read_all() == b"x"
                return seen
        except sixphase.Error as error:
            return error

    first, second = Stream.pair()
    return await asyncio.gather(greet(server.wrap(first)), greet(client.wrap(second, host)))


def met(*arguments):
    return sixphase.run(meet(*arguments))


@VERSIONS
def test_writes_of_any_size_arrive_whole(version):
    chance = random.Random(7)
    payload = chance.randbytes(6 << 20)

    async def main():
        context = tls.ServerContext(LOCAL, max_version=version)
        async with tls.create_server(context, echo).listen() as server:
            client = tls.connect(*server.address, tls.ClientContext(trust=TRUST))
            reading = asyncio.create_task(client.read_all())
            start = 0
            while start < len(payload):
                size = chance.choice([1, 100, 16383, 16384, 16385, 65537, 1 << 20])
                await client.send(payload[start : start + size])
                start += size
            assert tls.session(client).version == f"TLSv{version}"
            assert client.remote_address == server.address
            client.end()
            return await reading

    assert sixphase.run(main()) == payload


def test_client_that_never_reads_loses_nothing_by_closing():
    async def main():
        sizes = asyncio.Queue()

        async def count(stream):
            sizes.put_nowait(len(await stream.read_all()))

        async with tls.create_server(tls.ServerContext(LOCAL), count).listen() as server:
            async with tls.connect(*server.address, tls.ClientContext(trust=TRUST)) as client:
                client.write(bytes(8 << 20))
            return await asyncio.wait_for(sizes.get(), 30)

    assert sixphase.run(main()) == 8 << 20


PAST = datetime.datetime(2020, 1, 1)


@pytest.mark.parametrize(
    ("certificate", "host", "reason"),
    [
        (LOCAL, "other.test", "hostname mismatch"),
        (LOCAL, "127.0.0.2", "IP address mismatch"),
        (pem("*.a.test"), "b.c.a.test", "hostname mismatch"),
        (pem("localhost", authority=trustme.CA()), "localhost", "local issuer"),
        (pem("localhost", not_after=PAST), "localhost", "expired"),
    ],
    ids=["name", "address", "wildcard", "authority", "expired"],
)
def test_client_rejects_a_wrong_certificate(certificate, host, reason):
    server = tls.ServerContext(certificate)
    told, error = met(server, tls.ClientContext(trust=TRUST), host)
    assert (error.code, told.code) == ("EAUTH", "EPROTO")
    assert f"with {host}: " in str(error) and reason in str(error)
    assert met(server, tls.ClientContext(verify="none"), host)[1].peer_subject


def test_client_trusts_the_store_that_the_system_has_at_run_time(tmp_path, monkeypatch):
    assert met(tls.ServerContext(LOCAL), tls.ClientContext())[1].code == "EAUTH"
    AUTHORITY.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    chained = pem("localhost", authority=AUTHORITY.create_child_ca())
    assert met(tls.ServerContext(chained), tls.ClientContext(), "localhost.")[1].peer_subject


@pytest.mark.parametrize("host", ["", ".test", "a" * 256])
def test_host_that_would_match_anything_is_refused(host):
    async def main():
        with pytest.raises(ValueError, match="host name or IP address"):
            tls.ClientContext().wrap(Stream.pair()[0], host)

    sixphase.run(main())


def test_name_chooses_the_certificate():
    server = tls.ServerContext(pem("first.test", common_name="first"))
    server.add_certificate(pem("*.a.test", common_name="wildcard"))
    server.add_certificate(pem("exact.a.test", common_name="exact"))
    client = tls.ClientContext(verify="none")
    for host, name in [
        ("EXACT.a.test", "exact"),
        ("other.a.test", "wildcard"),
        ("unknown.test", "first"),
        ("127.0.0.1", "first"),
    ]:
        heard, seen = met(server, client, host)
        assert f"CN={name}" in seen.peer_subject
        assert heard.server_name == (None if host == "127.0.0.1" else host)


def test_one_name_can_have_two_types_of_key():
    server = tls.ServerContext(pem("localhost", common_name="ECDSA"), max_version="1.2")
    server.add_certificate(pem("localhost", common_name="RSA", key_type=trustme.KeyType.RSA))
    for kind in ("ECDSA", "RSA"):
        client = tls.ClientContext(trust=TRUST, ciphers=f"ECDHE+a{kind}")
        assert f"CN={kind}" in met(server, client)[1].peer_subject


def test_alpn_follows_the_servers_preference():
    server = tls.ServerContext(LOCAL, protocols=["b", "a"])
    for offered, chosen in [(["a", "b"], "b"), (["c", "a"], "a"), ([], None)]:
        both = met(server, tls.ClientContext(trust=TRUST, protocols=offered))
        assert [side.protocol for side in both] == [chosen, chosen]
    _, error = met(server, tls.ClientContext(trust=TRUST, protocols=["c"]))
    assert "no application protocol" in str(error)


@VERSIONS
def test_client_certificates(version):
    known = tls.ClientContext(pem("me.test", common_name="me"), trust=TRUST)
    stranger = tls.ClientContext(pem("me.test", authority=trustme.CA()), trust=TRUST)
    nobody = tls.ClientContext(trust=TRUST)
    strict = tls.ServerContext(LOCAL, trust=TRUST, max_version=version)
    lenient = tls.ServerContext(LOCAL, trust=TRUST, verify="optional", max_version=version)
    for resumed in (False, True):
        seen, _ = met(strict, known)
        assert "CN=me" in seen.peer_subject and seen.resumed == resumed
        assert seen.peer_certificate.startswith("-----BEGIN CERTIFICATE")
    assert met(lenient, nobody)[0].peer_subject is None
    assert [error.code for error in met(strict, nobody)] == ["EPROTO", "EPROTO"]
    assert met(strict, stranger)[0].code == met(lenient, stranger)[0].code == "EAUTH"


def test_session_does_not_outlive_the_trust_that_admitted_it(tmp_path):
    path = tmp_path / "ca.pem"
    path.write_bytes(TRUST)
    server = tls.ServerContext(LOCAL, trust=path)
    client = tls.ClientContext(pem("me.test"), trust=TRUST)
    met(server, client)
    server.reload()
    assert met(server, client)[0].resumed
    trustme.CA().cert_pem.write_to_path(path)
    server.reload()
    assert met(server, client)[0].code == "EAUTH"


def test_versions_that_do_not_overlap_fail():
    server = tls.ServerContext(LOCAL, min_version="1.3")
    _, error = met(server, tls.ClientContext(trust=TRUST, max_version="1.2"))
    assert "protocol version" in str(error)


def test_wrong_files_are_named_and_a_failed_reload_keeps_the_old(tmp_path):
    chain, key = tmp_path / "chain.pem", tmp_path / "key.pem"

    def issue(name):
        made = AUTHORITY.issue_cert("localhost", common_name=name)
        return made.cert_chain_pems[0].bytes(), made.private_key_pem.bytes()

    def served():
        return met(server, tls.ClientContext(trust=TRUST))[1].peer_subject

    with pytest.raises(FileNotFoundError, match=r"chain\.pem"):
        tls.ServerContext(chain, key)
    old, new = issue("old"), issue("new")
    chain.write_bytes(old[0])
    key.write_bytes(old[1])
    server = tls.ServerContext(chain, key)
    for contents, culprit, reason in [
        ((b"", new[1]), chain, "no certificate"),
        ((new[0] + new[0][:200], new[1]), chain, "damaged"),
        ((new[0], b"text"), key, "no private key"),
        ((new[0], old[1]), key, "not the key of the certificate"),
    ]:
        chain.write_bytes(contents[0])
        key.write_bytes(contents[1])
        for load in (server.reload, lambda: tls.ServerContext(chain, key)):
            with pytest.raises(sixphase.Error, match=reason) as caught:
                load()
            assert caught.value.filename == str(culprit) and str(culprit) in str(caught.value)
        assert "CN=old" in served()
    key.write_bytes(new[1])
    server.reload()
    assert "CN=new" in served()
    with pytest.raises(sixphase.Error) as caught:
        tls.ServerContext(new[0], old[1])
    assert "BEGIN" not in str(caught.value)


def test_encrypted_key_needs_its_password():
    command = ["openssl", "pkey", "-aes128", "-passout", "pass:secret"]
    key = subprocess.run(command, input=LOCAL, capture_output=True, check=True).stdout
    for password, reason in [(None, "needs a password"), ("guess", "password is wrong")]:
        with pytest.raises(sixphase.Error, match=reason):
            tls.ServerContext(LOCAL, key, password)
    assert met(tls.ServerContext(LOCAL, key, "secret"), tls.ClientContext(trust=TRUST))[1].cipher


@pytest.mark.parametrize(
    "settings",
    [
        {"ciphers": "none such"},
        {"protocols": ["a", ""]},
        {"protocols": ["a" * 256]},
        {"protocols": "h2"},
        {"min_version": "1.1"},
        {"min_version": "1.3", "max_version": "1.2"},
        {"verify": False},
        {"handshake_timeout": -1},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValueError):
        tls.ServerContext(LOCAL, **settings)


def test_context_that_cannot_serve_is_refused_at_once():
    async def main():
        for context, reason in [
            (tls.ServerContext(), "no certificate"),
            (tls.ServerContext(LOCAL, verify="required"), "trusts no authority"),
            (tls.ClientContext(), "server's context"),
        ]:
            with pytest.raises(sixphase.Error, match=reason):
                tls.create_server(context)

    sixphase.run(main())


@pytest.mark.parametrize("allowed", [False, True])
def test_close_without_close_notify_is_not_an_end(allowed):
    def cut(address):
        with theirs().wrap_socket(
            socket.create_connection(address), server_hostname=address[0]
        ) as s:
            s.sendall(b"part")
            assert s.recv(1) == b"!"

    async def main():
        context = tls.ServerContext(LOCAL, allow_truncation=allowed)
        async with tls.create_server(context).listen() as server:
            arrival = server.wait_for("connection")
            cutting = asyncio.create_task(asyncio.to_thread(cut, server.address))
            (stream,) = await arrival
            await stream.send("!")
            await cutting
            assert await stream.read_exactly(4) == b"part"
            try:
                return await stream.read()
            except sixphase.Error as error:
                return error.code

    assert sixphase.run(main()) == (b"" if allowed else "ETRUNCATED")


@pytest.mark.parametrize(
    ("sent", "timeout", "codes"),
    [
        (b"", 0.05, []),
        (b"\x16\x03\x01", 60, ["ECONNRESET"]),
        (b"GET / HTTP/1.1\r\n\r\n", 60, ["EPROTO"]),
    ],
    ids=["silent", "cut off", "plain HTTP"],
)
def test_failed_handshake_reaches_no_handler(sent, timeout, codes):
    async def main():
        handled, errors = [], []
        context = tls.ServerContext(LOCAL, handshake_timeout=timeout)
        async with tls.create_server(context, handled.append).listen() as server:
            server.on("handshakeError", lambda error: errors.append(error.code))
            with socket.create_connection(server.address, 30) as peer:
                if sent:
                    peer.sendall(sent)
                    peer.shutdown(socket.SHUT_WR)
                assert await asyncio.to_thread(peer.recv, 100) == b""
        return handled, errors

    assert sixphase.run(main()) == ([], codes)


def test_client_hears_of_refusal_and_of_silence():
    async def main():
        with socket.socket() as quiet:
            quiet.bind(("127.0.0.1", 0))
            with pytest.raises(ConnectionRefusedError):
                await tls.connect(*quiet.getsockname(), tls.ClientContext(trust=TRUST))
            quiet.listen()
            context = tls.ClientContext(trust=TRUST, handshake_timeout=0.05)
            with pytest.raises(TimeoutError, match="handshake timed out"):
                await tls.connect(*quiet.getsockname(), context)

    sixphase.run(main())


def test_client_talks_to_pythons_server():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    AUTHORITY.issue_cert("localhost").configure_cert(context)

    def serve(listener):
        with context.wrap_socket(listener.accept()[0], server_side=True) as peer:
            peer.sendall(peer.recv(100).upper())
            peer.unwrap().close()

    async def main(port):
        async with tls.connect("localhost", port, tls.ClientContext(trust=TRUST)) as client:
            await client.send("hello")
            return await client.read_all()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=serve, args=[listener])
        thread.start()
        assert sixphase.run(main(listener.getsockname()[1])) == b"HELLO"
        thread.join()


def test_tls_starts_after_plain_text_but_not_over_unread_text():
    async def upgrade(plain):
        assert await plain.read_line() == b"STARTTLS\n"
        plain.write("OK\n")
        async with tls.ServerContext(LOCAL).wrap(plain) as secure:
            await echo(secure)

    async def main():
        context = tls.ClientContext(trust=TRUST)
        async with net.create_server(upgrade).listen() as server:
            plain = net.connect(*server.address)
            await plain.send("STARTTLS\n")
            assert tls.session(plain) is None
            assert await plain.read_exactly(2) == b"OK"
            with pytest.raises(sixphase.Error, match="unread"):
                context.wrap(plain, "localhost")
            await plain.read_line()
            secure = context.wrap(plain, "localhost")
            secure.end("secret")
            return await secure.read_all()

    assert sixphase.run(main()) == b"secret"


def test_http_request_knows_its_scheme_and_its_client():
    def describe(request, response):
        response.end(f"{request.scheme} {request.connection.tls.peer_subject}")

    async def main():
        server = http.create_server(describe).use_tls(tls.ServerContext(LOCAL, trust=TRUST))
        async with server.listen():
            context = tls.ClientContext(pem("me.test", common_name="me"), trust=TRUST)
            client = tls.connect(*server.address, context)
            client.write("GET / HTTP/1.0\r\n\r\n")
            return await client.read_all()

    assert b"\r\n\r\nhttps CN=me," in sixphase.run(main())


@pytest.mark.parametrize("sent", ["GET / HTTP/1.1\r\nhost: a\r\n\r\n", "nonsense\r\n"])
def test_client_that_chose_h2_gets_nothing_without_the_preface(sent):
    async def main():
        requests = []
        server = http.create_server(lambda request, _: requests.append(request))
        async with server.use_tls(tls.ServerContext(LOCAL)).listen():
            context = tls.ClientContext(trust=TRUST, protocols=["h2"], allow_truncation=True)
            client = tls.connect(*server.address, context)
            client.write(sent)
            return await client.read_all(), requests

    assert sixphase.run(main()) == (b"", [])
