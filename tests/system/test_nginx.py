"""nginx in front of the command: with the shipped configuration, and with nginx's defaults."""

import os
import random
import signal
import socket

import httpx
import pytest
from clusters import free_port, refuses
from command import Command, until
from hosts import PACKAGING, Load, install, replaced
from websockets.sync.client import connect

APP = """
import asyncio, os
from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route, WebSocketRoute

async def echo(request):
    body = b"%d %s" % (os.getpid(), await request.body())
    return Response(body, headers={"x-host": "", "x-client": request.client.host})

async def facts(request):
    return JSONResponse([request.scope["http_version"], str(request.url), *request.client])

async def count(request):
    return StreamingResponse(f"{number}," for number in range(1000))

async def events(request):
    async def parts():
        yield "data: first\\n\\n"
        await asyncio.Event().wait()
    return StreamingResponse(parts(), media_type="text/event-stream")

async def talk(socket):
    await socket.accept()
    await socket.send_text(socket.client.host)
    async for message in socket.iter_bytes():
        await socket.send_bytes(message)

routes = [Route(f"/{view.__name__}", view) for view in (facts, count, events)]
app = Starlette(routes=[*routes, Route("/", echo, methods=["POST"]), WebSocketRoute("/", talk)])
"""
NGINX = """
daemon off; master_process off; pid pid; load_module /usr/lib/nginx/modules/ngx_stream_module.so;
events {}
http {
    access_log off;
    client_max_body_size 0;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t;
    uwsgi_temp_path t; scgi_temp_path t;
    SHIPPED
    server { listen 127.0.0.1:PLAIN; location / { proxy_pass http://UPSTREAM; } }
}
stream { server { listen 127.0.0.1:STREAM; proxy_pass BEHIND; proxy_protocol on; } }
"""
# Clients come from here. The proxy's own address is the only trusted one.
CLIENT = "127.0.0.7"


@pytest.fixture(scope="module")
def nginx(tmp_path_factory):
    install("nginx", "libnginx-mod-stream")
    folder = tmp_path_factory.mktemp("nginx")
    (folder / "app.py").write_text(APP)
    flags = ["app:app", "--port", 0, "--no-access-log", "--forwarded-allow-ips", "127.0.0.1"]
    with (
        Command(*flags, "--workers", 2, cwd=folder) as server,
        Command(*flags, "--proxy-protocol", cwd=folder) as behind,
    ):
        upstream, other = (each.url.removeprefix("http://") for each in (server, behind))
        ports = {name: free_port() for name in ("SHIPPED", "PLAIN", "STREAM")}
        changes = {"127.0.0.1:8000": upstream, "listen 80": f"listen 127.0.0.1:{ports['SHIPPED']}"}
        shipped = replaced((PACKAGING / "nginx/app.conf").read_text(), changes)
        changes = {"UPSTREAM": upstream, "BEHIND": other, **ports, "SHIPPED": shipped}
        (folder / "nginx.conf").write_text(replaced(NGINX, changes))
        program = ["/usr/sbin/nginx", "-e", "stderr", "-p", folder, "-c", "nginx.conf"]
        with Command(program=program) as proxy:
            until(lambda: not any(map(refuses, ports.values())), lambda: proxy.output)
            proxy.ports, proxy.server = ports, server
            yield proxy
            assert proxy.output == ""


def client_of(nginx, kind):
    transport = httpx.HTTPTransport(local_address=CLIENT, verify=False)
    url = f"http://127.0.0.1:{nginx.ports[kind]}"
    return httpx.Client(base_url=url, transport=transport, timeout=60)


@pytest.mark.parametrize(
    ("kind", "version"), [("SHIPPED", "1.1"), ("PLAIN", "1.0"), ("STREAM", "1.1")]
)
def test_bodies_pass_both_ways(nginx, kind, version):
    body = random.Random(0).randbytes(3_000_000)
    with client_of(nginx, kind) as client:
        assert client.get("/facts").json()[0] == version
        assert client.get("/count").text == "".join(f"{number}," for number in range(1000))
        for content in (body, iter([body[:9], body[9:]])):
            assert client.post("/", content=content).content.partition(b" ")[2] == body
        assert client.head("/facts").status_code == 200


@pytest.mark.parametrize("kind", ["SHIPPED", "STREAM"])
def test_the_application_sees_the_client_whatever_that_claims(nginx, kind):
    claims = {"x-forwarded-for": "192.0.2.1", "x-forwarded-proto": "https"}
    with client_of(nginx, kind) as client:
        response = client.get("/facts?a=b", headers=claims)
        assert response.json()[1:3] == [str(response.url), CLIENT]


def test_upstream_connections_are_kept_alive(nginx):
    # The primary would hand each new connection to the other worker.
    with client_of(nginx, "SHIPPED") as client:
        assert len({client.post("/").text for _ in range(10)}) == 1


def test_an_event_is_not_held_back(nginx):
    with client_of(nginx, "SHIPPED") as client, client.stream("GET", "/events") as response:
        assert next(response.iter_lines()) == "data: first"


@pytest.mark.parametrize("kind", ["SHIPPED", "STREAM"])
def test_websocket(nginx, kind):
    plain = socket.create_connection(("127.0.0.1", nginx.ports[kind]), source_address=(CLIENT, 0))
    with connect("ws://site.test/", sock=plain, max_size=None) as peer:
        assert peer.recv() == CLIENT
        peer.send(message := os.urandom(2_000_000))
        assert peer.recv() == message
    assert peer.close_code == 1000


@pytest.mark.parametrize("kind", ["SHIPPED", "PLAIN"])
def test_a_reload_loses_no_request(nginx, kind):
    with Load([], nginx.ports[kind]) as load:
        old = {load.newcomer(), load.newcomer()}
        count = nginx.server.output.count("reloaded")
        nginx.server.process.send_signal(signal.SIGHUP)
        assert len(old | {load.newcomer(), load.newcomer()}) == 4
        until(lambda: nginx.server.output.count("reloaded") > count)
