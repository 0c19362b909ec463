"""One test's application behind a Service and an Ingress, and the ways to call it."""

import http.client
import socket

from application import PORTS
from objects import deployment, resource
from plane import ApiError, wait_for
from proxies import INGRESS_PORT, backends
from space import Live, eventually

ADDRESS = "198.18.0.10"
PAGE = {"Accept": "text/html,*/*", "User-Agent": "Mozilla/5.0"}


def service(name="web", ports=PORTS, app="web", **spec):
    listed = [{"name": port, "port": PORTS[port]} for port in ports]
    return resource("v1", "Service", name, {"selector": {"app": app}, "ports": listed} | spec)


def until_closed(connection):
    try:
        return connection.makefile("rb").read()
    except ConnectionResetError:
        return b""


class Shop:
    def __init__(self, ns, **settings):
        self.ns = ns
        self.web = ns.create(deployment(replicas=2, **settings))
        self.service = ns.create(service())
        self.cluster_ip = self.service.spec()["clusterIP"]
        self.host = f"{ns.name}.localhost"
        self.url = f"http://{self.host}:{INGRESS_PORT}"
        backend = {"service": {"name": "web", "port": {"name": "http"}}}
        ns.create(resource("networking.k8s.io/v1", "Ingress", "web", {"rules": [
            {"host": self.host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}]}))
        self.own_slice = Live(ns.plane, ns.collection("discovery.k8s.io/v1", "EndpointSlice") + "/web-downscaler")

    def slice(self):
        try:
            return self.own_slice.get()
        except ApiError:
            return None

    def address(self):
        found = self.slice()
        return found and found["endpoints"][0]["addresses"][0]

    def fall_asleep(self):
        self.ns.night()
        self.await_sleep()

    def await_sleep(self):
        """Until both proxies lead to the activator alone."""
        eventually(self.web.replicas, 0)
        eventually(lambda: self.ns.pods("app%3Dweb"), [])
        wait_for(lambda: all(self.probe(direct) == b"this service is asleep\n" for direct in [True, False]), "the proxies")
        # A proxy may still list a deleted pod, on whose address the application answers too. Probes can miss that.
        eventually(lambda: backends(self.ns.name, "web"), {self.address()})

    def probe(self, direct):
        try:
            return self.ask(headers={"User-Agent": "kube-probe/1.34"}, direct=direct, timeout=1).content
        except OSError:
            return None

    def ask(self, method="GET", path="/", body=None, headers=None, direct=False, timeout=60):
        """Through Traefik, or with `direct` through kube-proxy."""
        target = (self.cluster_ip, PORTS["http"]) if direct else ("127.0.0.1", INGRESS_PORT)
        connection = http.client.HTTPConnection(*target, timeout=timeout)
        connection.request(method, path, body, {"Host": self.host, "User-Agent": "tester/1"} | (headers or {}))
        reply = connection.getresponse()
        reply.content = reply.read()
        connection.close()
        return reply

    def connect(self, port="http", sends=b"", source=""):
        connection = socket.create_connection((self.cluster_ip, PORTS[port]), timeout=60, source_address=(source, 0))
        connection.sendall(sends)
        return connection
