"""The Dockerfile, built and run by Buildah, and the manifests, read by a real API server."""

import json
import os
import shutil
import signal
import ssl
import subprocess
from pathlib import Path

import pytest
from clusters import ROOT
from command import Command, until
from hosts import PACKAGING, Host, install

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]


def output(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options).strip()


@pytest.fixture(scope="module")
def pod(tmp_path_factory):
    """The Deployment's pod, as an API server stores it after a strict check of all the objects."""
    install("iproute2")
    folder, prefix = tmp_path_factory.mktemp("kubernetes"), ROOT / "build/kubernetes"
    if not (prefix / "bin/kubectl").exists():
        packages = "etcd", "kubernetes-client", "kubernetes-server"
        output("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages)
    output("openssl", "genrsa", "-out", folder / "key")
    (folder / "tokens").write_text("secret,admin,1,system:masters\n")
    flags = """--etcd-servers http://127.0.0.1:2379 --cert-dir . --token-auth-file tokens
        --bind-address 127.0.0.1 --advertise-address 192.0.2.1 --endpoint-reconciler-type none
        --service-cluster-ip-range 198.51.100.0/24 --service-account-issuer https://localhost
        --service-account-key-file key --service-account-signing-key-file key"""
    with (
        Host() as host,
        Command(program=(*host.enter, prefix / "bin/etcd"), cwd=folder),
        Command(*flags.split(), program=(*host.enter, prefix / "bin/kube-apiserver"), cwd=folder),
    ):
        kubectl = [*host.enter, prefix / "bin/kubectl", f"--kubeconfig={os.devnull}"]
        kubectl += ["--server=https://127.0.0.1:6443", "--token=secret", "--warnings-as-errors"]
        kubectl += ["--insecure-skip-tls-verify", f"--cache-dir={folder}"]
        strictest = "pod-security.kubernetes.io/warn=restricted"
        until(lambda: subprocess.call([*kubectl, "label", "namespace/default", strictest]) == 0)
        output(*kubectl, "apply", "--validate=strict", "-f", PACKAGING / "kubernetes")
        stored = json.loads(output(*kubectl, "get", "deployment/app", "-o", "json"))
    return stored["spec"]["template"]["spec"]


def test_the_pod_has_time_to_drain(pod):
    arguments = pod["containers"][0]["args"]
    delay = int(arguments[arguments.index("--drain-delay") + 1])
    assert pod["terminationGracePeriodSeconds"] > delay + 30 + 10


def make_base(root):
    """A minimal Debian 13 stands in for the registry's. Its pip is set up as this machine's."""
    targets = output("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian")
    output("debootstrap", "--variant=minbase", "trixie", root, targets.split()[0])
    shutil.copy(ssl.get_default_verify_paths().cafile, root / "etc/pip.pem")
    index = os.environ.get("PIP_INDEX_URL")
    (root / "etc/pip.conf").write_text(
        "[global]\ncert = /etc/pip.pem\n" + (f"index-url = {index}\n" if index else "")
    )


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The example image's files and its configuration."""
    install("buildah", "debootstrap", "bubblewrap")
    folder = tmp_path_factory.mktemp("image")
    buildah = ["buildah", "--storage-driver=vfs", f"--root={folder}/s", f"--runroot={folder}/r"]
    try:
        base = output(*buildah, "from", "scratch")
        make_base(Path(output(*buildah, "mount", base)))
        output(*buildah, "commit", "--rm", base, "localhost/base")
        build = (
            "bud --isolation chroot --pull-never --format docker --build-arg BASE=localhost/base"
        )
        recipe = PACKAGING / "docker/Dockerfile"
        files = ["-f", recipe, "--ignorefile", f"{recipe}.dockerignore"]
        subprocess.run([*buildah, *build.split(), *files, "-t", "example", ROOT], check=True)
        facts = json.loads(output(*buildah, "inspect", "--type=image", "localhost/example"))
        container = output(*buildah, "from", "--pull-never", "localhost/example")
        yield output(*buildah, "mount", container), facts["Docker"]["config"]
    finally:
        shutil.rmtree(folder)


def test_the_image_runs_as_the_pod_says(image, pod):
    (root, config), (container,) = image, pod["containers"]
    user, group = config["User"].split(":")
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    sandbox = f"""bwrap --unshare-pid --as-pid-1 --unshare-net --die-with-parent --ro-bind {root} /
        --proc /proc --dev /dev --tmpfs /tmp --chdir {config["WorkingDir"]}""".split()
    as_user = ["setpriv", "--reuid", user, "--regid", group, "--clear-groups", "--no-new-privs"]
    as_user += ["env", "-i", *config["Env"]]
    with Command(*config["Entrypoint"], *container["args"], program=sandbox + as_user) as running:
        running.expect(r"Running on http://0.0.0.0:8000 \(pid 1, 2 workers")
        outer = running.process.pid
        init = int(Path(f"/proc/{outer}/task/{outer}/children").read_text())

        def curl(port, path, *flags):
            url = f"http://127.0.0.1:{ports[port]}{path}"
            return output(
                "nsenter", f"-t{init}", "-n", "curl", "-sS", "--noproxy", "*", *flags, url
            )

        def probe(kind):
            target = container[f"{kind}Probe"]["httpGet"]
            return curl(target["port"], target["path"], "-o", os.devnull, "-w", "%{http_code}")

        def is_healthy():
            inside = ["nsenter", f"-t{init}", "-n", "-m", *as_user]
            return subprocess.call([*inside, *config["Healthcheck"]["Test"][1:]]) == 0

        assert [probe(kind) for kind in ("startup", "readiness", "liveness")] == ["200"] * 3
        assert is_healthy()
        os.kill(init, signal.SIGHUP)
        running.expect("reloaded")
        os.kill(init, signal.SIGTERM)
        until(lambda: probe("readiness") == "503")
        assert (probe("liveness"), curl("http", "/")) == ("200", '{"message":"Hello, World!"}')
        assert not is_healthy()
        assert running.wait() == 0
