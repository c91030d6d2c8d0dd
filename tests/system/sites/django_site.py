"""A Django project in one file, which knows nothing of its server."""

import hashlib

from django.conf import settings
from django.core.asgi import get_asgi_application
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.http import FileResponse, HttpResponse, JsonResponse, StreamingHttpResponse
from django.urls import path, reverse

settings.configure(
    ALLOWED_HOSTS=["127.0.0.1"],
    DATABASES={
        "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "site.db", "CONN_MAX_AGE": None}
    },
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",
    ],
    ROOT_URLCONF=__name__,
    SECRET_KEY="for tests",
    SESSION_ENGINE="django.contrib.sessions.backends.signed_cookies",
)


def greet(request, name):
    visits = request.session["visits"] = request.session.get("visits", 0) + 1
    return JsonResponse({"name": name, "q": request.GET["q"], "visits": visits})


def where(request):
    url = request.build_absolute_uri(reverse("where"))
    return JsonResponse({"url": url, "client": request.META["REMOTE_ADDR"]})


def upload(request):
    digest = hashlib.sha256(request.FILES["file"].read()).hexdigest()
    return JsonResponse({"note": request.POST["note"], "digest": digest})


def uses_of_connection(request):
    with connection.cursor() as cursor:
        cursor.execute("create temporary table if not exists uses (one)")
        cursor.execute("insert into uses values (1)")
        return HttpResponse(str(cursor.execute("select count(*) from uses").fetchone()[0]))


urlpatterns = [
    path("greet/<name>", greet),
    path("where", where, name="where"),
    path("upload", upload),
    path("echo", lambda request: HttpResponse(request.body)),
    path("stream", lambda request: StreamingHttpResponse(f"/stream{n}\n" for n in range(3))),
    path("file", lambda request: FileResponse(open(__file__, "rb"))),  # noqa: SIM115
    path("uses", uses_of_connection),
]

wsgi = get_wsgi_application()
asgi = get_asgi_application()
