# From the root of the repository:
#   docker build -f packaging/docker/Dockerfile --target sixphase -t sixphase .   a base for your app
#   docker build -f packaging/docker/Dockerfile -t sixphase-example .             the example app
ARG BASE=debian:trixie-slim

FROM $BASE AS runtime
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ca-certificates libcares2 libnghttp2-14 libssl3t64 libuv1t64 python3 zlib1g \
    && rm -rf /var/lib/apt/lists/*

FROM runtime AS build
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        cmake gcc libc-ares-dev libc6-dev libjson-c-dev libllhttp-dev libncurses-dev \
        libnghttp2-dev libssl-dev libuv1-dev libyaml-dev libzstd-dev ninja-build pkg-config \
        python3-dev python3-venv zlib1g-dev
COPY . /src
RUN python3 -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir /src

FROM runtime AS sixphase
COPY --from=build /opt/venv /opt/venv
# The primary is process 1: it reaps orphans, drains on SIGTERM and reloads on SIGHUP.
ENV PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1 WEB_CONCURRENCY=2
WORKDIR /app
EXPOSE 8000 9000
HEALTHCHECK --start-period=2m CMD ["python3", "-c", \
    "import http.client as h; c = h.HTTPConnection('127.0.0.1:9000'); c.request('GET', '/ready'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["sixphase", "--host", "0.0.0.0", "--port", "8000", "--monitor", "0.0.0.0:9000"]
CMD ["app:app"]
USER 10001:10001

# An image of your own begins with "FROM sixphase", and goes on like this one.
FROM sixphase AS example
USER root
RUN pip install --no-cache-dir fastapi httpx python-multipart
COPY bindings/python/examples/app.py .
USER 10001:10001
