"""The C library: its HTTP server, emitter and timers."""

from harness import ROOT, Http, IdleMemory, Limit, Printed, Row, Target

from .asgi import HELLO, granian, uvicorn

NGINX_CONFIG = """
daemon off;
master_process off;
user root;  # Never switched to without a master, but the default may not exist.
pid nginx.pid;
events {{ worker_connections 8192; multi_accept on; }}
http {{
    access_log off;
    server_tokens off;
    keepalive_requests 1000000000;
    keepalive_timeout 600s;
    default_type text/plain;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port} backlog=4096;
        {serving}
    }}
}}
"""


def hello(env):
    return [ROOT / "build/examples/hello-c"]


def epoll(env):
    return [env.compile("epoll_hello.c"), env.port]


def nginx(env, serving='return 200 "Hello, World!";'):
    config = env.scratch / "nginx.conf"
    config.write_text(NGINX_CONFIG.format(port=env.port, serving=serving))
    return [
        env.tool("nginx", "nginx", "-v", service=True),
        "-p",
        env.scratch,
        "-c",
        config,
        "-e",
        "stderr",
    ]


def h2o(env):
    flags = env.library("libh2o-evloop", "libh2o-evloop-dev")
    return [env.compile("h2o_hello.c", *flags), env.port]


def node(*args):
    return lambda env: [env.tool("node", "nodejs"), *args]


def core(*args):
    return lambda env: [env.compile_ours("core.c"), *args]


def against_node(work, title, count, **others):
    contenders = {
        "sixphase": core(work, count),
        **others,
        "node": node("core.js", work, count),
    }
    return Row(f"c-{work}", title, Printed("ns"), contenders, [Target(2, "node")])


SERVERS = {
    "sixphase": hello,
    "epoll": epoll,
    "nginx": nginx,
    "h2o": h2o,
    "node": node("hello.js"),
}
IDLERS = {
    "sixphase": hello,
    "granian": granian(HELLO),
    "uvicorn": uvicorn(HELLO, "--no-access-log"),
}
EMITS = 20_000_000

ROWS = [
    Row(
        "c-hello",
        "C, hello",
        Http(),
        SERVERS,
        [Target(1 / 1.1, "epoll"), Target(1, "nginx", "h2o"), Target(3, "node")],
    ),
    Row(
        "c-pipelined",
        "C, pipelined 16 deep",
        Http(depth=16),
        SERVERS,
        [Target(8, "nginx")],
    ),
    Row("c-idle", "C, an idle connection", IdleMemory(), IDLERS, [Limit(1)]),
    against_node("emit", "C, emit", EMITS, **{"sixphase by name": core("emit-by-name", EMITS)}),
    against_node("timer", "C, timer set and cancel", 1_000_000),
    against_node("immediate", "C, chained immediate", 200_000),
]
