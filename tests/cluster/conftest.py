"""Each run of pytest gets a real control plane with the shipped manifests installed, and each test a namespace."""

import http.server
import threading

import pytest

import objects
from browser import chromium
from daemon import Daemon, free_port, stop_all
from installation import Installation
from metrics_api import MetricsApi
from monitoring import Servers
from plane import ROOT, Plane
from portal_page import Page
from proxy import Proxy
from space import Space


@pytest.fixture(scope="session")
def plane():
    with Plane(AUDIT="1") as started:
        started.run("kubectl", "apply", "-k", ROOT / "manifests")
        yield started


@pytest.fixture(scope="module")
def installed():
    """In place of `plane`: one with the chart, a daemon and a portal."""
    with Installation() as installation:
        yield installation.start()


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        started.execute_cdp_cmd("Network.enable", {})
        # On loopback, a reply nearly always comes before the next key, which hides races that users would meet.
        started.set_network_conditions(latency=150, throughput=-1)
        yield started


@pytest.fixture
def page(browser, installed):
    browser.set_window_size(1200, 1400)
    yield Page(browser, installed.portal)
    browser.get("about:blank")
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


@pytest.fixture(scope="module")
def metrics(plane):
    api = MetricsApi(plane)
    yield api
    api.unregister()


@pytest.fixture(scope="module")
def token(plane):
    return plane.token_of("downscaler", "downscaler")


@pytest.fixture(scope="module")
def shipped(plane, token):
    """A kubeconfig with the shipped RBAC."""
    return plane.write_kubeconfig({"token": token})


@pytest.fixture
def proxy(plane, token):
    started = Proxy(plane)
    started.kubeconfig = plane.write_kubeconfig({"token": token}, {"server": started.url})
    return started


@pytest.fixture
def server(tmp_path):
    servers = Servers(tmp_path)
    yield servers
    servers.kill()


@pytest.fixture
def traffic():
    """By namespace: what an ingress's metrics say."""
    rates = {}

    class Exporter(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write("".join(f'visits{{namespace="{name}"}} {rate}\n' for name, rate in rates.items()).encode())

        def log_message(self, *_):
            pass

    exporter = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Exporter)
    threading.Thread(target=exporter.serve_forever, daemon=True).start()
    yield rates, exporter.server_port
    exporter.shutdown()


@pytest.fixture
def ns(plane):
    space = Space(plane)
    yield space
    space.empty()


@pytest.fixture
def flags(ns):
    """Cluster-wide, as most people run it, but leaving other tests' namespaces alone."""
    return ["--grace-period=0", f"--exclude-namespaces=(?!{ns.name}$).*"]


@pytest.fixture
def start(shipped, flags):
    daemons = []

    def start_daemon(*arguments, kubeconfig=shipped, env=None, command=(objects.BINARY,), synced=True, serve=False):
        port = free_port() if serve else 0
        ports = [f"--health-port={port}", f"--metrics-port={port}", "--bind-address=127.0.0.1"]
        access = {"KUBECONFIG": str(kubeconfig)} if kubeconfig else {}
        daemon = Daemon([*command, *flags, *ports, *arguments], access | (env or {}))
        daemon.port = port
        daemons.append(daemon)
        if synced:
            daemon.says("synced; watching")
        return daemon

    yield start_daemon
    for daemon in daemons:
        print(daemon.log()[-5000:])
    stop_all(daemons)


@pytest.fixture
def cli(shipped, flags):
    """Runs a command that ends by itself, and checks its exit code."""

    def run(*arguments, kubeconfig=shipped, code=0, env=None, **more):
        done = objects.run(*flags, *arguments, env={"KUBECONFIG": str(kubeconfig)} | (env or {}), **more)
        assert code in (None, done.returncode), done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def admin(plane):
    """Runs a command with no flags of the test's own, as the administrator or with another kubeconfig."""

    def run(*arguments, code=0, kubeconfig=plane.kubeconfig):
        done = objects.run(*arguments, env={"KUBECONFIG": str(kubeconfig)})
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def account(plane, ns):
    """Makes a kubeconfig whose rights are these rules: in the test's namespace, or with `wide` everywhere."""

    def make(rules, wide=False):
        name = f"limited-{ns.name}"
        plane.call("POST", f"{ns.path}/serviceaccounts", {"metadata": {"name": name}})
        role = "ClusterRole" if wide else "Role"
        base = "/apis/rbac.authorization.k8s.io/v1" + ("" if wide else f"/namespaces/{ns.name}")
        plane.call("POST", f"{base}/{role.lower()}s", {"metadata": {"name": name}, "rules": [
            {"apiGroups": ["*"], "resources": resources.split(), "verbs": verbs.split()}
            for resources, verbs in rules.items()]})
        plane.call("POST", f"{base}/{role.lower()}bindings", {
            "metadata": {"name": name}, "roleRef": {"kind": role, "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": ns.name}]})
        return plane.write_kubeconfig({"token": plane.token_of(ns.name, name)}, namespace=ns.name)

    return make
