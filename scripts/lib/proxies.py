"""The real kube-proxy and Traefik, for a control plane inside scripts/isolated."""

import contextlib
import json
import os
import re
import subprocess
import urllib.parse
import urllib.request
from collections.abc import Iterator

from kubelet import NODE, require_isolation
from plane import Plane

INGRESS_PORT = 8000
INGRESS_METRICS_PORT = 9100
INGRESS_API = "127.0.0.1:9101"


@contextlib.contextmanager
def running(plane: Plane, program: str, *arguments: str) -> Iterator["subprocess.Popen[bytes]"]:
    """Its log is in the plane's folder."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(plane.folder), "KUBECONFIG": str(plane.kubeconfig)}
    with open(plane.folder / f"{program}.log", "wb") as log:
        process = subprocess.Popen([program, *arguments], env=environment, cwd=plane.folder, stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def kube_proxy(plane: Plane) -> contextlib.AbstractContextManager[object]:
    require_isolation()  # It rewrites the firewall.
    return running(plane, "kube-proxy", f"--kubeconfig={plane.kubeconfig}", "--proxy-mode=iptables", f"--hostname-override={NODE}",
                   "--conntrack-max-per-core=0", "--conntrack-tcp-timeout-established=0", "--conntrack-tcp-timeout-close-wait=0",
                   "--nodeport-addresses=198.18.0.0/16", "--iptables-min-sync-period=100ms", "--oom-score-adj=0")


def traefik(plane: Plane, *arguments: str) -> contextlib.AbstractContextManager[object]:
    require_isolation()
    return running(plane, "traefik", "--providers.kubernetesingress", "--providers.providersthrottleduration=100ms",
                   f"--entrypoints.web.address=127.0.0.1:{INGRESS_PORT}", "--global.checknewversion=false",
                   f"--entrypoints.metrics.address=127.0.0.1:{INGRESS_METRICS_PORT}", "--metrics.prometheus.entrypoint=metrics",
                   f"--entrypoints.traefik.address={INGRESS_API}", "--api.insecure",
                   "--global.sendanonymoususage=false", *arguments)


def backends(namespace: str, service: str) -> set[str | None]:
    """Every address to which either proxy would now send a request for the Service."""
    rules = subprocess.run(["iptables-save", "-t", "nat"], check=True, capture_output=True, text=True).stdout
    with urllib.request.urlopen(f"http://{INGRESS_API}/api/http/services?search={namespace}-{service}-") as reply:
        servers = [server for found in json.load(reply) for server in found.get("loadBalancer", {}).get("servers", [])]
    return {*re.findall(rf'"{namespace}/{service}:\w+ -> ([\d.]+):', rules),
            *(urllib.parse.urlsplit(server["url"]).hostname for server in servers)}
