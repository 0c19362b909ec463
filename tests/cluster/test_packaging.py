"""What scripts/release makes of a fresh clone. Each part runs the main job, but the image, which tests/node runs."""

import json
import os
import re
import shutil
import socket
import subprocess
import threading

import pytest
import yaml

from objects import deployment, run
from plane import ROOT
from space import eventually

VERSION = yaml.safe_load((ROOT / "manifests/chart/Chart.yaml").read_text())["version"]


def shell(*command, **more):
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True, **more).stdout


ARCH = shell("dpkg", "--print-architecture").strip()
ARCHIVE = f"downscaler_{VERSION}_linux_{ARCH}.tar.gz"


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """Beside it is `prefix`, with what CMake installs."""
    folder = tmp_path_factory.mktemp("release")
    origin, clone = folder / "origin", folder / "clone"
    shutil.copytree(ROOT, origin, symlinks=True, ignore=lambda place, _: ["build", "dist", ".git"] if place == str(ROOT) else [])
    for words in ["init -q", "add -A", "-c user.name=test -c user.email=test@example.com commit -qm source"]:
        shell("git", *words.split(), cwd=origin)
    shell("git", "clone", "-q", f"file://{origin}", clone)
    # The other tests have the optimised link, which takes minutes.
    shell(clone / "scripts/release", "--repository", "Some-Owner/Downscaler", env=os.environ | {"LDFLAGS": "-fno-lto"})
    assert shell("git", "status", "--short", cwd=clone) == ""
    shell("cmake", "--install", clone / "build", "--prefix", folder / "prefix")
    shutil.move(clone / "dist", folder)
    shutil.rmtree(clone)
    return folder / "dist"


@pytest.fixture
def main_job(ns, start):
    def check(command):
        web = ns.create(deployment(downtime="Mon-Sun 00:00-24:00 europe/berlin"))
        start(command=command)
        eventually(web.replicas, 0)
        web.annotate(downtime="never")
        eventually(web.replicas, 3)

    return check


def test_each_file_has_its_checksum_and_the_version(dist):
    names = [ARCHIVE, f"downscaler_{VERSION}_{ARCH}.deb", f"downscaler_{VERSION}_image.tar", f"downscaler-{VERSION}.tgz",
             "downscaler.yaml", "licenses.txt"]
    assert sorted(shell("sha256sum", "--check", "checksums.txt", cwd=dist).splitlines()) == sorted(f"{name}: OK" for name in names)
    assert len(list(dist.iterdir())) == len(names) + 1
    assert f"\n## {VERSION}\n" in (ROOT / "CHANGELOG.md").read_text()
    assert re.search(r"^OpenSSL +openssl 3\S+ +Apache-2.0$", (dist / "licenses.txt").read_text(), re.MULTILINE)


def test_the_chart_and_the_krew_manifest_point_to_the_repository(dist):
    assert f'image: "ghcr.io/some-owner/downscaler:{VERSION}"' in shell("helm", "template", dist / f"downscaler-{VERSION}.tgz")
    platform, = yaml.safe_load((dist / "downscaler.yaml").read_text())["spec"]["platforms"]
    assert platform["uri"] == f"https://github.com/Some-Owner/Downscaler/releases/download/v{VERSION}/{ARCHIVE}"
    assert f"{platform['sha256']}  {ARCHIVE}" in (dist / "checksums.txt").read_text()
    assert {file["from"] for file in platform["files"]} <= set(shell("tar", "-tf", dist / ARCHIVE).split())


def test_the_archive_is_a_kubectl_plugin(dist, plane, tmp_path):
    shell("tar", "-xf", dist / ARCHIVE, "-C", tmp_path)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "KUBECONFIG": str(plane.kubeconfig)}
    assert run("downscaler", "version", binary="kubectl", env=env).stdout == f"downscaler {VERSION}\n"
    assert "status" in run("__complete", "downscaler", "sta", binary="kubectl", env=env).stdout


@pytest.fixture
def name_server():
    """It says that every name is 127.0.0.1. These tests have a network of their own."""
    def serve():
        while True:
            question, asker = server.recvfrom(512)
            if not question:
                return
            end = question.index(b"\0", 12) + 5
            answer = bytes.fromhex("c00c 0001 0001 0000003c 0004 7f000001") if question[end - 4:end - 2] == b"\0\1" else b""
            server.sendto(question[:2] + bytes.fromhex(f"8180 0001 000{len(answer) // 16} 0000 0000") + question[12:end] + answer, asker)

    if "DOWNSCALER_ISOLATED" not in os.environ:
        pytest.fail("run this through scripts/isolated")
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 53))
        thread = threading.Thread(target=serve)
        thread.start()
        yield "127.0.0.1"
        server.sendto(b"", server.getsockname())
        thread.join()


@pytest.mark.parametrize("case", ["nothing else", "a hosts file", "a name server", "an exec plugin", "another distribution's authorities"])
def test_the_archive_runs_in_an_empty_root(dist, plane, token, ns, tmp_path, request, case):
    def put(path, content):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(content)

    shell("tar", "-xf", dist / ARCHIVE, "-C", tmp_path)
    user, cluster = {"token": token}, {"certificate-authority": "/ca.crt"}
    put("ca.crt", plane.authority.read_text())
    if case in ["a hosts file", "a name server"]:
        cluster["server"] = plane.url.replace("127.0.0.1", "api.test")
        put("etc/nsswitch.conf", "hosts: resolve [!UNAVAIL=return] mdns4_minimal myhostname\n")
    if case == "a hosts file":
        put("etc/hosts", "127.0.0.1 api.test\n")
    if case == "a name server":
        put("etc/resolv.conf", f"nameserver {request.getfixturevalue('name_server')}\n")
    if case == "an exec plugin":
        api = "client.authentication.k8s.io/v1"
        put("credential", json.dumps({"apiVersion": api, "kind": "ExecCredential", "status": {"token": token}}))
        shell("cp", "--parents", "/bin/cat", *re.findall(r"/\S+", shell("ldd", "/bin/cat")), tmp_path)
        user = {"exec": {"apiVersion": api, "command": "cat", "args": ["/credential"], "interactiveMode": "Never"}}
    if case == "another distribution's authorities":
        put("etc/pki/tls/certs/ca-bundle.crt", plane.authority.read_text())
        cluster["certificate-authority"] = None
    put("config", plane.write_kubeconfig(user, cluster).read_text())

    def downscaler(*arguments):
        done = run(tmp_path, "/downscaler", *arguments, "--kubeconfig=/config", "-n", ns.name, binary=shutil.which("chroot"),
                   env={"PATH": "/bin", "TZ": "America/Vancouver"})
        assert done.returncode == 0, done.stderr
        return done.stdout

    web = ns.create(deployment())
    downscaler("--once", "--grace-period=0", "--default-downtime=Mon-Sun 00:00-24:00 Europe/Berlin")
    assert web.replicas() == 0
    downscaler("--once")
    assert web.replicas() == 3
    assert json.loads(downscaler("plan", "--at=2036-01-11 08:00", "-o", "json"))["at"] == "2036-01-11T15:00:00Z"


def test_the_image_holds_only_what_the_binary_needs(dist, tmp_path):
    (tmp_path / "layout").mkdir()
    shell("tar", "-xf", dist / f"downscaler_{VERSION}_image.tar", "-C", tmp_path / "layout")
    shell("umoci", "unpack", "--rootless", "--image", f"{tmp_path}/layout:{VERSION}", tmp_path / "bundle")
    root = tmp_path / "bundle/rootfs"
    process = json.loads((tmp_path / "bundle/config.json").read_text())["process"]
    assert (process["user"]["uid"], process["args"]) == (1000, ["/usr/bin/downscaler"])
    assert int(shell("du", "-sb", root).split()[0]) <= 25_000_000
    files = sorted(str(path.relative_to(root)) for path in root.rglob("*") if path.is_file())
    assert [file for file in files if "zoneinfo/" not in file] == ["usr/bin/downscaler", "usr/share/doc/downscaler/licenses.txt"]


def test_the_debian_package(dist, main_job, tmp_path):
    package = dist / f"downscaler_{VERSION}_{ARCH}.deb"
    assert shell("dpkg-deb", "-f", package, "Depends", "Architecture") == f"Architecture: {ARCH}\n"
    shell("dpkg-deb", "-x", package, tmp_path / "root")
    assert (tmp_path / "root/usr/share/doc/downscaler/licenses.txt").exists()
    main_job([tmp_path / "root/usr/bin/downscaler"])


def test_an_install_from_a_clone(dist, main_job):
    main_job([dist.parent / "prefix/bin/downscaler"])
