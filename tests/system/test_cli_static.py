"""The flags for static files and compression, in front of a Starlette application."""

from command import Command

APP = """
from starlette.applications import Starlette
from starlette.responses import FileResponse
from starlette.routing import Route

app = Starlette(routes=[Route("/download", lambda request: FileResponse("assets/index.html"))])
"""
PAGE = "<p>text</p>" * 20_000


def test_mounts_and_a_file_response_are_served_and_compressed(tmp_path):
    (tmp_path / "main.py").write_text(APP)
    (tmp_path / "assets").mkdir()
    (tmp_path / "assets/index.html").write_text(PAGE)
    flags = "--port 0 --gzip --static-path-mount assets --static-path-expires 60"
    with Command("main:app", *flags.split(), cwd=tmp_path) as server:
        for path, caching in (("/static/", "max-age=60"), ("/download", None)):
            got = server.get(path)
            assert (got.text, got.headers["content-encoding"]) == (PAGE, "gzip")
            assert got.headers.get("cache-control") == caching
        assert server.get("/static/none").status_code == 404
        server.expect('"GET /static/ HTTP/1.1" 200')


def test_each_folder_needs_its_route(tmp_path):
    with Command("main:app", *["--static-path-mount", tmp_path] * 2) as server:
        assert server.wait() == 2
        assert "one --static-path-route for each" in server.output
