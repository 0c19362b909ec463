"""Waking on request through the real kube-proxy, Traefik and Chromium, with the chart's rights. Run it through scripts/isolated."""

import concurrent.futures
import contextlib
import hashlib
import json
import os
import socket
import ssl
import struct
import subprocess
import time

import pytest
from selenium.common.exceptions import WebDriverException
from selenium.webdriver import ActionChains, Keys

import application
from browser import chromium
from gateway import gateway, http_route, install_gateway_api
from kubelet import CONTROLLERS, Kubelet
from monitoring import prometheus
from objects import BINARY, definition, deployment, hpa, resource, statefulset
from plane import ROOT, Plane, timestamp, wait_for
from proxies import INGRESS_METRICS_PORT, INGRESS_PORT, kube_proxy, traefik
from shop import ADDRESS, PAGE, Shop, service, until_closed
from space import Live, Space, eventually, install

GET = b"GET /held HTTP/1.1\r\nHost: shop\r\n\r\n"


@pytest.fixture(scope="module")
def plane():
    with Plane(AUDIT="1", CONTROLLERS=CONTROLLERS) as started:
        limits = [f"activator.admissionPolicy={str(started.minor >= 30).lower()}"]
        limits += ["activator.podCIDRs={198.18.0.0/16}"] * (started.minor >= 31)
        started.run("helm", "install", "downscaler", ROOT / "manifests/chart", "-n", "downscaler", "--create-namespace",
                    "--set", ",".join(["activator.enabled=true", *limits]))
        application.serve(started)
        install_gateway_api(started)
        with Kubelet(started) as started.kubelet, kube_proxy(started), traefik(started, "--providers.kubernetesgateway"):
            yield started


@pytest.fixture
def activate(start):
    return lambda *arguments, address=ADDRESS, **more: start(
        f"--activator-address={address}", "--include-resources=deployments,statefulsets", *arguments, serve=True, **more)


@pytest.fixture
def shop(ns):
    return Shop(ns, wake_on_request="1h")


@pytest.fixture
def stuck(plane, ns):
    """No pod turns ready until this is called."""
    plane.kubelet.stuck.add(ns.name)
    return lambda: plane.kubelet.stuck.discard(ns.name)


def test_a_request_wakes_it_and_then_we_are_out_of_the_path(ns, shop, activate):
    daemon = activate()
    wait_for(lambda: b"The shop" in (shop.probe(direct=False) or b""))
    assert shop.slice() is None
    shop.fall_asleep()
    ours = [entry["objectRef"]["resource"] for entry in ns.plane.audit()
            if entry["verb"] in ("create", "patch") and entry["objectRef"].get("namespace") == ns.name]
    assert [resource for resource in ours if resource != "configmaps"][:2] == ["endpointslices", "deployments"]
    assert shop.slice()["metadata"]["ownerReferences"][0]["uid"] == shop.service.get()["metadata"]["uid"]

    body = os.urandom(20 << 20)
    reply = shop.ask("POST", "/cart?secret=1", body, {"User-Agent": 'curl/8 "%s"\t{}', "Cookie": "private=1"})
    assert reply.content.endswith(f"POST /cart?secret=1 {hashlib.sha256(body).hexdigest()}".encode())
    assert reply.headers["X-Client"] == ADDRESS and shop.web.replicas() == 2
    eventually(shop.slice, None)
    wait_for(lambda: shop.ask(direct=True).headers["X-Client"] != ADDRESS)

    event = wait_for(lambda: ns.events("ScaleUp"))[0]["message"]
    for said in [daemon.says("scale up"), event]:
        assert "wake-on-request 1h" in said and "to Service web from 198.18." in said and 'curl/8 "%s"' in said
    assert not any(word in daemon.log() + event for word in ["cart", "secret", "private", "WARNING"])
    assert shop.web.annotation("downscaler/last-request") >= timestamp(-60) and len(ns.writes("deployments")) == 2
    assert daemon.metric(f'activator_wakes_total{{namespace="{ns.name}"}}') == 1
    assert daemon.metric("activator_time_to_serve_seconds_count") >= 1
    eventually(lambda: daemon.metric("activator_joined_connections"), 0)

    daemon.stop()
    activate()
    ns.stays(lambda: (shop.web.replicas(), shop.slice()), (2, None), seconds=1)
    shop.web.annotate(wake_on_request="1s")
    shop.await_sleep()


def test_every_protocol_is_held_on_its_own_port_and_arrives_intact(plane, shop, activate, stuck):
    daemon = activate()
    shop.fall_asleep()
    payload = b"\0" + os.urandom(3 << 20)

    def tls():
        context = ssl.create_default_context(cafile=plane.authority)
        with context.wrap_socket(shop.connect("tls"), server_hostname="api.test") as secure:
            secure.sendall(GET)
            return b"GET /held" in secure.makefile("rb").read(300)

    def server_speaks_first():
        connection = shop.connect("greeter")
        greeting = connection.recv(100)
        connection.sendall(b"hello\n")
        return greeting + until_closed(connection) == b"220 ready\nHELLO\n"

    def half_closed(data):
        connection = shop.connect("digest", data)
        connection.shutdown(socket.SHUT_WR)
        return until_closed(connection) == hashlib.sha256(data).hexdigest().encode()

    def websocket():
        connection = socket.create_connection(("127.0.0.1", INGRESS_PORT), timeout=60)
        connection.sendall(f"GET /live HTTP/1.1\r\nHost: {shop.host}\r\nAccept: text/html\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                           "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: MDEyMzQ1Njc4OWFiY2RlZg==\r\n\r\n".encode())
        reply = connection.makefile("rb")
        head = list(iter(reply.readline, b"\r\n"))
        connection.sendall(b"\x81\x84\0\0\0\0ping")
        return b" 101 " in head[0] and reply.read(6) == b"\x81\x04ping"

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        calls = [pool.submit(tls), pool.submit(server_speaks_first), pool.submit(websocket),
                 *(pool.submit(half_closed, data) for data in [payload, b"GE", b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"])]
        eventually(lambda: daemon.metric("activator_held_connections"), len(calls))
        stuck()
        assert [call.result() for call in calls] == [True] * len(calls)


def test_a_request_through_the_gateway_api_wakes_it(ns, shop, activate):
    activate()
    shop.host = f"gateway-{shop.host}"
    ns.create(gateway(INGRESS_PORT))
    ns.create(http_route(shop.host))
    shop.fall_asleep()
    assert b"GET /cart " in shop.ask(path="/cart").content and shop.web.replicas() == 2
    eventually(shop.slice, None)
    wait_for(lambda: shop.ask().headers["X-Client"] != ADDRESS)


def test_a_real_redis_client_is_served_through_a_wake(ns, shop, activate, stuck, tmp_path):
    cache = ns.create(resource("v1", "Service", "cache", {"selector": {"app": "web"}, "ports": [{"port": 6379}]}))
    # Debian's redis-tools has the server under another name, and starts no system service.
    server = subprocess.Popen(["redis-server", "--protected-mode", "no", "--save", ""], executable="redis-check-rdb", cwd=tmp_path)
    try:
        daemon = activate()
        shop.fall_asleep()
        client = subprocess.Popen(["redis-cli", "-h", cache.spec()["clusterIP"], "INCRBY", "orders", "7"], stdout=subprocess.PIPE)
        eventually(lambda: (shop.web.replicas(), daemon.metric("activator_held_connections")), (2, 1))
        stuck()
        assert client.communicate(timeout=60)[0] == b"7\n"
    finally:
        server.kill()


def test_a_request_wakes_an_operators_database(plane, ns, activate):
    install(plane, definition("postgresql.cnpg.io", "v1", "Cluster", "clusters"))
    database = ns.create(resource("postgresql.cnpg.io/v1", "Cluster", "db", {"instances": 1}, wake_on_request="1h"))
    primary = ns.create(service("db-rw", ["digest"], selector={"cnpg.io/cluster": "db", "cnpg.io/instanceRole": "primary"}))
    ns.create(deployment("lonely", wake_on_request="1h"))
    ns.night()
    daemon = activate("--include-resources=deployments,clusters", kubeconfig=plane.kubeconfig)
    eventually(lambda: database.annotation("cnpg.io/hibernation"), "on")
    daemon.says("WARNING", "lonely", "no Service has a selector")

    def call():
        with contextlib.suppress(OSError):
            connection = socket.create_connection((primary.spec()["clusterIP"], application.PORTS["digest"]), timeout=1)
            connection.settimeout(60)
            return connection

    held = wait_for(call)
    held.sendall(b"\0")
    held.shutdown(socket.SHUT_WR)
    eventually(lambda: database.annotation("cnpg.io/hibernation"), None)
    ns.create(deployment("db-1", 1, labels=primary.spec()["selector"], exclude="true"))  # As the operator would.
    assert until_closed(held) == hashlib.sha256(b"\0").hexdigest().encode()


def test_a_request_is_served_once_the_only_daemon_has_its_lease_again(plane, ns, shop, activate):
    daemon = activate("--leader-election")
    shop.fall_asleep()
    lease = Live(plane, "/apis/coordination.k8s.io/v1/namespaces/downscaler/leases/downscaler-lease")
    lease.patch({"spec": {"holderIdentity": "another", "leaseDurationSeconds": 8}})
    daemon.says("no longer leading")
    assert shop.ask().status == 200 and len(daemon.lines("INFO: leading")) == 2


def test_doctor_reads_the_routes_in_front_of_it(plane, ns, shop, cli):
    plane.call("POST", "/apis/networking.k8s.io/v1/ingressclasses",
               {"metadata": {"name": "inc"}, "spec": {"controller": "nginx.org/ingress-controller"}})
    ns.create(resource("networking.k8s.io/v1", "Ingress", "other", {
        "ingressClassName": "inc", "defaultBackend": {"service": {"name": "web", "port": {"name": "http"}}}}))
    assert f"Ingress {ns.name}/other" in cli("doctor", "-n", ns.name, kubeconfig=plane.kubeconfig, code=1).stdout


def test_probes_robots_and_bad_requests_wake_nothing(ns, shop, activate):
    daemon = activate("--activator-ignore-agents=default,^Our-Monitor", "--activator-ignore-paths=/healthz")
    shop.fall_asleep()
    slow = shop.connect(sends=b"GET / HTTP/1.1\r\nHost: shop\r\n")
    shop.connect().close()
    for agent, status in [("Prometheus/3.0", 503), ("Mozilla/5.0 (compatible; Googlebot/2.1)", 503), ("our-monitor/2", 503),
                          ("ELB-HealthChecker/2.0", 200)]:
        assert shop.ask(headers=PAGE | {"User-Agent": agent}).status == status
    assert shop.ask(path="/healthz?full=1").status == 200
    assert until_closed(shop.connect(sends=b"GET / HTTP/1.1\r\nno colon\r\n\r\n")).startswith(b"HTTP/1.1 400")
    assert until_closed(shop.connect(sends=b"GET /" + b"a" * 100_000)).startswith(b"HTTP/1.1 431")
    assert until_closed(slow).startswith(b"HTTP/1.1 408")
    ns.stays(shop.web.replicas, 0, seconds=0.5)
    assert daemon.metric("activator_held_connections") == 0


def test_a_caller_that_has_given_up_is_not_served(ns, shop, activate, stuck):
    daemon = activate()
    shop.fall_asleep()
    order = f"POST /{ns.name} HTTP/1.1\r\nHost: shop\r\nContent-Length: 2\r\n\r\n{{}}".encode()
    tries = [shop.connect(sends=order) for _ in range(4)]
    opaque = shop.connect("digest", b"\0")
    eventually(lambda: daemon.metric("activator_held_connections"), 5)
    opaque.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    for connection in [opaque, *tries[:2]]:
        connection.close()
    eventually(lambda: daemon.metric("activator_held_connections"), 2)
    tries[2].close()
    stuck()
    assert b"The shop" in until_closed(tries[3])
    ns.stays(lambda: application.SERVED.count("/" + ns.name), 1, seconds=0.5)


def pod_address(ns, app):
    return wait_for(lambda: next((pod.get()["status"].get("podIP") for pod in ns.pods("app%3D" + app)), None))


def test_a_pod_that_we_put_down_wakes_nothing(plane, ns, shop, activate):
    elsewhere = Space(plane, "-callers")
    worker = elsewhere.create(deployment("worker", 1))
    source = pod_address(elsewhere, "worker")
    plane.kubelet.lingering.add(elsewhere.name)
    daemon = activate(f"--exclude-namespaces=(?!({ns.name}|{elsewhere.name})$).*")
    shop.fall_asleep()
    elsewhere.night()
    eventually(worker.replicas, 0)
    assert until_closed(shop.connect("digest", b"\0", source)) == b""
    assert until_closed(shop.connect(sends=GET, source=source)).endswith(b"this service is asleep\n")
    ns.stays(shop.web.replicas, 0, seconds=1)

    worker.annotate(exclude="true")
    eventually(worker.replicas, 1)
    assert b"The shop" in until_closed(shop.connect(sends=GET, source=source))
    daemon.says("scale up", f"from {source} (Pod {elsewhere.name}/worker-")
    plane.kubelet.lingering.clear()
    elsewhere.empty()


def test_a_namespace_that_keeps_waking_names_its_caller(ns, activate):
    shop = Shop(ns, wake_on_request="2s")
    daemon = activate()
    ns.night()
    for _ in range(3):
        assert not daemon.lines("three sleeps")
        shop.await_sleep()
        assert shop.ask(headers={"User-Agent": "poller/1"}).status == 200
    daemon.says("WARNING", "three sleeps in a row", "poller/1")


def test_the_shortest_stay_lasts_until_the_held_request_is_served(ns, activate, stuck):
    shop = Shop(ns, wake_on_request="1s")
    daemon = activate()
    shop.fall_asleep()
    held = shop.connect(sends=GET)
    eventually(shop.web.replicas, 2)
    time.sleep(4)
    assert len(daemon.lines("scale down")) == 1
    stuck()
    assert b"GET /held" in until_closed(held)


def test_what_is_held_keeps_asking(ns, activate, stuck):
    shop = Shop(ns, wake_on_request="1h")
    api = ns.create(deployment("api", wake_on_request="1h"))
    activate()
    shop.fall_asleep()
    held = shop.connect(sends=GET)
    eventually(shop.web.replicas, 2)
    shop.service.patch({"spec": {"selector": {"app": "api"}, "ports": [{"name": "renamed", "port": 8080}]}})
    eventually(api.replicas, 3)
    stuck()
    assert b"GET /held" in until_closed(held)


def test_the_stay_counts_from_readiness_and_lasts_while_we_carry_bytes(ns, activate, stuck):
    shop = Shop(ns, wake_on_request="4s")
    daemon = activate()
    shop.fall_asleep()
    assert shop.ask(headers=PAGE).status == 503
    eventually(shop.web.replicas, 2)
    time.sleep(6)

    connection = shop.connect("greeter")
    eventually(lambda: daemon.metric("activator_held_connections"), 1)
    stuck()
    assert connection.recv(100) == b"220 ready\n"
    for _ in range(14):
        connection.sendall(b"ping\n")
        assert connection.recv(100) == b"pong\n"
        time.sleep(0.5)
    assert len(daemon.lines("scale down")) == 1
    eventually(shop.web.replicas, 0)


def test_a_visitor_goes_first_under_the_wake_rate(ns, shop, activate):
    others = [ns.create(deployment(f"app-{number}", 2)) for number in range(8)]
    activate("--wake-rate=40")
    shop.fall_asleep()
    ns.day()
    eventually(others[0].replicas, 2)
    assert shop.ask().status == 200
    assert others[4].replicas() == 0


def test_a_selector_may_use_the_labels_that_a_controller_adds(ns, activate):
    db, other = (ns.create(statefulset(name, wake_on_request="1h")) for name in ["db", "db-1"])
    shop = Shop(ns)
    shop.service.patch({"spec": {"selector": {"app": None, "statefulset.kubernetes.io/pod-name": "db-1"}}})
    activate()
    shop.fall_asleep()
    assert shop.ask().status == 200
    assert (db.replicas(), other.replicas()) == (2, 0)


def test_listeners_leave_open_files_for_connections(ns, shop, activate):
    daemon = activate(command=("prlimit", "--nofile=320", BINARY))
    shop.fall_asleep()
    wide = service("wide")
    wide["spec"]["ports"] = [{"name": f"port-{number}", "port": number} for number in range(1, 101)]
    ns.create(wide)
    daemon.says("WARNING", "the limit on open files is reached")
    assert shop.ask().status == 200


def test_a_clean_stop_says_so_to_those_who_wait(shop, activate, stuck):
    daemon = activate()
    shop.fall_asleep()
    held = shop.connect(sends=GET)
    eventually(shop.web.replicas, 2)
    daemon.stop()
    assert b"the downscaler stopped" in until_closed(held)


def test_a_client_cannot_choose_where_we_connect(shop, activate):
    activate()
    shop.fall_asleep()
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        place = f"127.0.0.1:{elsewhere.getsockname()[1]}"
        reply = until_closed(shop.connect(sends=f"GET http://{place}/ HTTP/1.1\r\nHost: {place}\r\n\r\n".encode()))
        assert b"The shop" in reply
        elsewhere.setblocking(False)
        with pytest.raises(BlockingIOError):
            elsewhere.accept()


def test_what_outranks_a_request_turns_it_away_at_once(ns, shop, activate):
    activate()
    ns.annotate(sleep_until="2036-01-07T08:00:00Z", downtime="until 2036-01-07T08:00:00Z")
    shop.await_sleep()
    page = shop.ask(headers=PAGE)
    assert page.status == 503 and b"Mon 07 Jan 08:00 UTC" in page.content and b"<button" not in page.content
    assert shop.ask().status == 503 and until_closed(shop.connect("digest", b"\0")) == b""
    assert shop.web.replicas() == 0 and shop.web.annotation("downscaler/last-request") is None


def test_a_pause_keeps_holding_those_who_wait_and_a_sleep_turns_them_away(ns, shop, activate, stuck):
    daemon = activate()
    shop.fall_asleep()
    held = shop.connect(sends=GET)
    eventually(shop.web.replicas, 2)
    ns.annotate(paused_until="forever")
    ns.stays(lambda: (shop.address(), daemon.metric("activator_held_connections")), (ADDRESS, 1))
    ns.annotate(paused_until=None, sleep_until=timestamp(600))
    assert until_closed(held).endswith(b"this service is asleep\n")


def test_a_pod_that_never_gets_ready(shop, activate, stuck):
    activate("--activator-timeout=2")
    shop.fall_asleep()
    opaque = shop.connect("digest", b"\0")
    reply = shop.ask()
    assert (reply.status, reply.content, until_closed(opaque)) == (503, b"this service did not wake in time\n", b"")
    wait_for(lambda: b"It has not woken up" in shop.ask(headers=PAGE).content)
    assert shop.address() == ADDRESS


def test_it_wakes_under_an_hpa_and_after_its_database(ns, activate, metrics, stuck):
    shop = Shop(ns, wake_on_request="1h", wake_after="statefulset/db")
    db, other, scaler = ns.create(statefulset()), ns.create(deployment("other")), ns.create(hpa())
    activate()
    shop.fall_asleep()
    eventually(db.replicas, 0)
    held = shop.connect(sends=GET)
    eventually(db.replicas, 2)
    wait_for(lambda: b"Waiting its turn" in shop.ask(headers=PAGE).content)
    assert shop.web.replicas() == 0
    stuck()
    assert b"GET /held" in until_closed(held)
    assert (shop.web.replicas(), scaler.bounds(), other.replicas()) == (2, (2, 10), 0)


def test_services_that_cannot_or_need_not_lead_to_us(ns, shop, activate):
    ns.create(service("headless", clusterIP="None"))
    mixed = service("mixed", ["http"])
    mixed["spec"]["ports"].append({"name": "dns", "port": 53, "protocol": "UDP"})
    ns.create(mixed)
    ns.create(deployment("plain"))
    ns.create(service("plain", app="plain"))
    ns.create(deployment("stable", labels={"app": "pair", "is": "stable"}, exclude="true"))
    ns.create(deployment("canary", labels={"app": "pair", "is": "canary"}, wake_on_request="1h"))
    ns.create(service("pair", app="pair"))
    daemon = activate()
    shop.fall_asleep()
    daemon.says("WARNING", "Service headless is headless")
    daemon.says("WARNING", "Service mixed has the ports 53/UDP")
    wait_for(lambda: len(ns.events("CannotWakeOnRequest")) == 2)

    def ours():
        found = ns.plane.call("GET", shop.own_slice.path.rpartition("/")[0] + "?labelSelector=downscaler/instance")["items"]
        return {item["metadata"]["name"]: len(item["ports"]) for item in found}

    assert ours() == {"web-downscaler": 4, "mixed-downscaler": 1}
    ns.create(service("late", ["http", "tls"]))
    eventually(ours, {"web-downscaler": 4, "mixed-downscaler": 1, "late-downscaler": 2})


def test_a_service_deleted_at_night_answers_those_who_wait_and_keeps_its_ports_from_others(ns, shop, activate, stuck):
    daemon = activate("--activator-ports=21000-21004")
    shop.fall_asleep()
    held = shop.connect(sends=GET)
    eventually(lambda: daemon.metric("activator_held_connections"), 1)
    shop.service.delete()
    assert until_closed(held).endswith(b"this service was deleted\n")
    eventually(shop.slice, None)
    api = ns.create(deployment("api", wake_on_request="1h"))
    ns.create(service("api", ["http", "tls"], app="api"))
    daemon.says("WARNING", "every port of --activator-ports is taken")
    eventually(api.replicas, 0)


def test_a_kill_while_connections_are_held_and_a_fail_over(ns, shop, activate, stuck):
    leader = activate("--leader-election")
    leader.says("INFO: leading")
    standby = activate("--leader-election", address="198.18.0.11")
    shop.fall_asleep()
    held = shop.connect(sends=GET)
    eventually(shop.web.replicas, 2)
    leader.kill()
    assert until_closed(held) == b""
    eventually(shop.address, "198.18.0.11")
    wait_for(lambda: shop.probe(direct=True))
    held = shop.connect(sends=GET)
    eventually(lambda: standby.metric("activator_held_connections"), 1)
    stuck()
    assert b"GET /held" in until_closed(held)
    eventually(shop.slice, None)


def test_nothing_is_left_that_leads_to_a_dead_daemon(ns, plane, shop, activate, cli):
    def stale():
        done = cli("doctor", "-n", ns.name, "-o", "json", kubeconfig=plane.kubeconfig, code=None)
        return [finding["name"] for finding in json.loads(done.stdout)["findings"] if finding["check"] == "stale-slice"]

    own_pod = wait_for(lambda: plane.call("GET", "/api/v1/namespaces/downscaler/pods")["items"][0]["status"].get("podIP"))
    daemon = activate("--activator-target-ref", address=own_pod, env={"POD_NAME": "it", "POD_UID": "1", "NODE_NAME": "node-1"})
    shop.fall_asleep()
    endpoint = shop.slice()["endpoints"][0]
    assert (endpoint["targetRef"], endpoint["nodeName"]) == ({"kind": "Pod", "namespace": "downscaler", "name": "it", "uid": "1"}, "node-1")
    assert stale() == []
    daemon.stop()
    assert shop.slice() is None

    def leave_one_behind():
        killed = activate()
        eventually(shop.address, ADDRESS)
        killed.kill()

    leave_one_behind()
    assert stale() == ["web-downscaler"]
    cli("restore", "--include-resources=deployments", "--dry-run")
    assert shop.address() == ADDRESS
    cli("restore", "--include-resources=deployments")
    assert shop.slice() is None

    leave_one_behind()
    shop.web.annotate(wake_on_request=None)
    activate()
    eventually(shop.slice, None)


def test_a_slice_that_cannot_be_written_does_not_cost_the_night(shop, activate, account):
    rights = {"deployments statefulsets horizontalpodautoscalers namespaces pods services endpointslices": "get list watch patch"}
    daemon = activate(kubeconfig=account(rights, wide=True))
    shop.ns.night()
    eventually(shop.web.replicas, 0)
    daemon.says("WARNING", "Service web cannot be led to the activator", "403")


def test_two_daemons_with_no_election_do_not_race_for_a_slice(ns, shop, activate):
    activate()
    shop.fall_asleep()
    activate(address="198.18.0.11")
    time.sleep(4)
    assert len([entry for entry in ns.plane.audit() if entry["verb"] == "update"
                and entry["objectRef"].get("namespace") == ns.name]) <= 14


def test_the_account_may_write_only_its_own_slices(plane, ns, shop, shipped, activate):
    if plane.minor < 30:
        pytest.skip("admission policies need Kubernetes 1.30")
    activate()
    shop.fall_asleep()
    good = shop.slice()
    theirs = next(item for item in plane.call("GET", shop.own_slice.path.rpartition("/")[0])["items"]
                  if item["metadata"]["name"] != "web-downscaler")

    def refusal(verb, body):
        with pytest.raises(RuntimeError) as error:
            plane.run("kubectl", "--kubeconfig", shipped, verb, "-f", "-", *["--validate=false"] * (verb != "delete"), stdin=json.dumps(
                body | {"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice"}))
        return str(error.value)

    assert "only its own slices" in refusal("delete", theirs)
    assert "only its own slices" in refusal("create", good | {"metadata": {"name": "other", "namespace": ns.name}})
    assert "the activator's ports" in refusal("replace", good | {"ports": [{"name": "http", "port": 5432}]})
    if plane.minor >= 31:
        assert "a pod's address" in refusal("replace", good | {"endpoints": [{"addresses": ["192.0.2.7"]}]})


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


def shown(browser, words):
    def has_them():
        try:
            return words in browser.execute_script("return document.title + document.body.innerText")
        except WebDriverException:
            return False  # It is reloading.

    wait_for(has_them, words)


@pytest.mark.parametrize("scripts", [True, False], ids=["scripts", "no scripts"])
def test_the_page_wakes_by_keyboard_and_reloads_into_the_application(ns, activate, browser, stuck, scripts):
    shop = Shop(ns)
    other = ns.create(deployment("search"))
    ns.annotate(wake_on_click="1h", downtime="until 2036-01-07T08:00:00Z")
    activate()
    shop.await_sleep()
    page = shop.ask(headers=PAGE)
    assert (page.status, page.headers["Cache-Control"], page.headers["Retry-After"]) == (503, "no-store", "20")
    assert shop.ask().status == 503

    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not scripts})
    browser.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Tokyo"})
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {"width": 320, "height": 640, "deviceScaleFactor": 1, "mobile": True})
    browser.get_log("performance")
    browser.get(shop.url + "/cart?item=7#total")
    shown(browser, "05:00" if scripts else "Asleep until Mon 07 Jan 08:00 UTC")
    assert browser.execute_script("return document.documentElement.scrollWidth") == 320
    sent = [entry for entry in browser.get_log("performance") if '"Network.requestWillBeSent"' in entry["message"]]
    assert len([entry for entry in sent if '"url":"data:' not in entry["message"]]) == 1 and shop.web.replicas() == 0

    ActionChains(browser).send_keys(Keys.TAB, Keys.ENTER).perform()
    shown(browser, "0 of 2 ready")
    eventually(other.replicas, 3)
    stuck()
    shown(browser, "GET /cart?item=7 ")
    assert browser.current_url == shop.url + "/cart?item=7" + "#total" * scripts


def open_with_scripts(browser, url):
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})
    browser.get(url)


def test_the_page_outlasts_a_restart_of_the_daemon(shop, activate, browser, stuck):
    daemon = activate()
    shop.fall_asleep()
    open_with_scripts(browser, shop.url + "/cart")
    shown(browser, "0 of 2 ready")
    daemon.stop()
    shown(browser, "Nothing answers here")
    activate()
    eventually(shop.address, ADDRESS)
    wait_for(lambda: "Nothing answers" not in browser.execute_script("return document.body.innerText"))
    stuck()
    shown(browser, "GET /cart ")


def test_a_form_that_is_not_delivered_gets_the_page(ns, activate, browser):
    shop = Shop(ns, wake_on_click="1h")
    activate()
    shop.fall_asleep()
    open_with_scripts(browser, f"data:text/html,<form method=post action={shop.url}/{ns.name}><button>Buy</button></form>")
    ActionChains(browser).send_keys(Keys.TAB, Keys.ENTER).perform()
    shown(browser, "Your form was not delivered")
    ActionChains(browser).send_keys(Keys.TAB).perform()
    assert browser.execute_async_script('poll().then(arguments[0])') == "waiting"
    assert shop.web.replicas() == 0 and browser.switch_to.active_element.text == "Wake it up"
    ActionChains(browser).send_keys(Keys.ENTER).perform()
    shown(browser, "It is awake")
    shown(browser, "send it again")


def test_the_manuals_traefik_query_keeps_a_busy_namespace_up(plane, start, server):
    query = next(line for line in (ROOT / "docs/activity.md").read_text().splitlines() if "traefik_service_requests_total" in line)
    busy, unseen = (Shop(Space(plane, suffix)) for suffix in ["-dev", "-demo"])
    address = prometheus(server, INGRESS_METRICS_PORT, target_labels={"namespace": "traefik", "service": "traefik-metrics"})
    for shop in [busy, unseen]:
        wait_for(lambda: shop.ask().status == 200)
    daemon = start(f"--exclude-namespaces=(?!({busy.ns.name}|{unseen.ns.name})$).*", f"--prometheus=http://{address}",
                   f"--activity-query={query.replace('[5m]', '[8s]')}", "--interval=1")
    for shop in [busy, unseen]:
        shop.ns.annotate(idle_after="10s", last_active=timestamp())
    eventually(lambda: busy.ask() and unseen.web.replicas(), 0)
    assert (busy.ask().status, busy.web.replicas()) == (200, 2) and not daemon.lines("scale down", busy.ns.name)
    assert [unseen.ns.name in line for line in daemon.lines("WARNING", "no series for it")] == [True]
    eventually(busy.web.replicas, 0)
    busy.ns.empty()
    unseen.ns.empty()


def test_a_pod_that_a_network_policy_refuses_wakes_nothing_and_is_not_passed_on(plane, ns, shop, activate, stuck):
    elsewhere = Space(plane, "-callers")
    for name in ["stranger", "ingress"]:
        elsewhere.create(deployment(name, 1))
    stranger, ingress = pod_address(elsewhere, "stranger"), pod_address(elsewhere, "ingress")
    daemon = activate()
    shop.fall_asleep()
    admitted = {"namespaceSelector": {}, "podSelector": {"matchLabels": {"app": "ingress"}}}
    plane.call("POST", f"/apis/networking.k8s.io/v1/namespaces/{ns.name}/networkpolicies", {
        "metadata": {"name": "only-ingress"}, "spec": {"podSelector": {}, "ingress": [{"from": [admitted]}]}})
    probe = GET.replace(b"Host", b"User-Agent: kube-probe/1\r\nHost")
    wait_for(lambda: until_closed(shop.connect(sends=probe, source=stranger)) == b"", "the policy")

    assert until_closed(shop.connect(sends=GET, source=stranger)) == b""
    ns.stays(shop.web.replicas, 0, seconds=1)
    [event] = wait_for(lambda: ns.events("CallerRefused"))
    assert "only-ingress" in event["message"] and f"{elsewhere.name}/stranger-" in event["message"]
    assert shop.ask(headers={"User-Agent": "kube-probe/1"}, direct=True).content == b"this service is asleep\n", "it is no pod"

    welcome = shop.connect(sends=GET, source=ingress)
    eventually(shop.web.replicas, 2)
    assert until_closed(shop.connect(sends=GET, source=stranger)) == b""
    daemon.stop()
    welcome.close()
    activate("--activator-honor-network-policies=false")
    eventually(shop.address, ADDRESS)
    wait_for(lambda: shop.probe(direct=True))
    assert until_closed(shop.connect(sends=probe, source=stranger)).endswith(b"asleep\n")
    elsewhere.empty()


def test_no_command_says_that_a_running_activator_is_off(ns, activate, shop, admin, account):
    activate()
    shop.fall_asleep()
    team = account({"deployments statefulsets configmaps": "get list watch"})
    wait_for(lambda: "the status of the daemon" in admin("status", kubeconfig=team).stderr)
    for done in [admin("status", kubeconfig=team), admin("explain", "deploy/web", "-n", ns.name),
                 admin("status", "-n", ns.name, f"--at={timestamp(60)}")]:
        assert "web" in done.stdout and "activator" not in done.stdout + done.stderr


def test_a_link_that_the_application_does_not_have_ends_on_its_own_404(shop, activate, browser):
    activate()
    shop.fall_asleep()
    open_with_scripts(browser, shop.url + "/missing")
    shown(browser, "GET /missing ")


def test_a_forgotten_page_wakes_nothing(ns, shop, activate):
    activate()
    shop.fall_asleep()
    assert b"Wake it up" in until_closed(shop.connect(sends=GET.replace(b"Host", b"X-Downscaler-Page: 1\r\nHost")))
    ns.stays(shop.web.replicas, 0, seconds=1)


@pytest.mark.parametrize("stops", [False, True], ids=["it times out", "the daemon stops"])
def test_a_held_form_that_is_given_up_gets_the_page(shop, activate, stuck, stops):
    daemon = activate(*["--activator-timeout=2s"] * (not stops))
    shop.fall_asleep()
    held = shop.connect(sends=b"POST /buy HTTP/1.1\r\nHost: shop\r\nSec-Fetch-Mode: navigate\r\nAccept: text/html\r\n"
                              b"Content-Type: application/x-www-form-urlencoded\r\nContent-Length: 3\r\n\r\na=1")
    eventually(shop.web.replicas, 2)
    if stops:
        daemon.stop()
    assert b"Your form was not delivered" in until_closed(held)


def test_a_press_while_the_daemon_restarts_wakes_it(ns, activate, browser):
    shop, daemon = Shop(ns, wake_on_click="1h"), activate()
    shop.fall_asleep()
    open_with_scripts(browser, shop.url + "/cart")
    shown(browser, "Wake it up")
    daemon.stop()
    ActionChains(browser).send_keys(Keys.TAB, Keys.ENTER).perform()
    shown(browser, "Nothing answers here")
    activate()
    shown(browser, "GET /cart ")
