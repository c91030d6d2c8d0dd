"""Flask and Django's WSGI, over TLS and HTTP/2."""

import hashlib
import random
import ssl
from pathlib import Path

import httpx
import pytest
import trustme
from command import Command

SITES = Path(__file__).with_name("sites")


@pytest.mark.parametrize("app", ["flask_site:app", "django_site:wsgi"])
def test_wsgi_over_tls_and_http2(app, tmp_path):
    authority, pem = trustme.CA(), tmp_path / "site.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    trust = ssl.create_default_context(cadata=authority.cert_pem.bytes().decode())
    data = random.Random(0).randbytes(1_000_000)
    source = (SITES / f"{app.partition(':')[0]}.py").read_bytes()
    flags = "--app-dir", SITES, "--port", 0, "--certfile", pem, "--keyfile", pem
    with Command(app, *flags, cwd=tmp_path) as server:
        for version in ("HTTP/1.1", "HTTP/2"):
            options = {"verify": trust, "http2": version == "HTTP/2", "trust_env": False}
            with httpx.Client(base_url=server.url, timeout=60, **options) as client:
                where = client.get("/where")
                assert (where.http_version, where.json()["url"]) == (version, str(where.url))
                assert [client.get("/greet/a?q=").json()["visits"] for _ in range(2)] == [1, 2]
                assert client.post("/echo", content=data).content == data
                upload = client.post("/upload", data={"note": ""}, files={"file": data})
                assert upload.json()["digest"] == hashlib.sha256(data).hexdigest()
                assert client.get("/stream").text == "/stream0\n/stream1\n/stream2\n"
                assert client.get("/file").content == source
        assert server.stop() == 0
        assert "Traceback" not in server.output
