"""An ASGI application that computes for a few milliseconds at each request."""

from asgi_apps import hello


async def app(scope, receive, send):
    sum(number * number for number in range(60_000))
    await hello(scope, receive, send)
