# The image that cibuildwheel builds in. From the top folder:
#   docker build --file packaging/python/Dockerfile --tag localhost/sixphase-wheels .
# The manylinux images' libraries are too old, so this is the Debian that the tests run on.
FROM debian:12
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
COPY tools/setup.sh tools/debian-packages.txt /setup/
COPY packaging/python/interpreters.sh packaging/python/requirements.txt /setup/
RUN /setup/setup.sh
# cibuildwheel runs its own scripts with 3.9.
RUN /setup/interpreters.sh /opt/python all && /setup/interpreters.sh /opt/python 3.9
RUN python3 -m venv /opt/tools && /opt/tools/bin/pip install --requirement /setup/requirements.txt \
    && ln -s /opt/tools/bin/auditwheel /opt/tools/bin/patchelf /usr/local/bin/
