"""A Flask application that knows nothing of its server."""

import hashlib
import io

from flask import Flask, request, send_file, session, stream_with_context, url_for

app = Flask(__name__)
app.secret_key = "for tests"


@app.get("/greet/<name>")
def greet(name):
    session["visits"] = session.get("visits", 0) + 1
    return {"name": name, "q": request.args["q"], "visits": session["visits"]}


@app.get("/where")
def where():
    return {"url": url_for("where", _external=True), "client": request.remote_addr}


@app.post("/upload")
def upload():
    digest = hashlib.sha256(request.files["file"].read()).hexdigest()
    return {"note": request.form["note"], "digest": digest}


@app.post("/echo")
def echo():
    return request.get_data()


@app.get("/stream")
def stream():
    return stream_with_context(f"{request.path}{number}\n" for number in range(3))


@app.get("/file")
def file():
    return send_file(__file__)


@app.get("/video")
def video():
    return send_file(request.args["path"])


@app.post("/lines")
def lines():
    with io.TextIOWrapper(request.stream) as text:
        return text.readlines()
