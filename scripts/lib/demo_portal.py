"""scripts/demo --ui: a made-up cluster of a few teams, with the daemon and the portal, until it is interrupted."""

import json
import os
import signal
import subprocess
import sys
import time

from kubelet import Kubelet
from node_remover import GPU, GPU_TOLERATIONS, NodeRemover
from plane import MERGE_PATCH, Json, Plane, timestamp, wait_for
from proxies import running

# Each namespace's team, environment, office, and workloads with their counts.
NAMESPACES: dict[str, tuple[str, str, str, dict[str, int]]] = {
    "shop-dev": ("shop", "dev", "east", {"web": 3, "api": 2, "worker": 1}),
    "shop-staging": ("shop", "staging", "west", {"web": 2, "api": 2}),
    "shop-prod": ("shop", "prod", "west", {"web": 4, "api": 3}),
    "payments-dev": ("payments", "dev", "east", {"gateway": 2, "ledger": 1}),
    "payments-staging": ("payments", "staging", "east", {"gateway": 2, "ledger": 2}),
    "search-dev": ("search", "dev", "west", {"indexer": 2, "query": 2}),
    "search-preview": ("search", "dev", "east", {"indexer": 1, "ranker": 1}),
    "search-models": ("search", "dev", "east", {}),
}
NODES: dict[str, Json] = {f"general-{number}": {"cpu": "4", "memory": "16Gi"} for number in range(1, 6)}
NODES["gpu-1"] = {"cpu": "2", "memory": "16Gi", GPU: "2"}
KINDS = {"kinds": [{"resource": "databases.example.com", "field": "spec.state", "down": "stopped",
                    "ready": {"field": "spec.state", "equals": "available"}}]}
MISSING_IMAGE = "example.com/ranker:1"


def office(first_hour: int) -> Json:
    """Ten hours a day, from that many hours ahead, so that one office is at work whenever this runs."""
    hour = time.gmtime().tm_hour + first_hour
    return {"uptime": f"Mon-Sun {hour % 24:02}:00-{(hour + 10) % 24:02}:00 UTC"}


def policy() -> Json:
    offices = {"west": office(-4), "east": office(9)}
    return {"schedules": offices,
            "rules": [{"name": "production", "namespaceSelector": "env=prod", "set": {"exclude": "true"}, "locked": True}]
            + [{"name": name, "namespaceSelector": f"office={name}", "set": {"schedule": name}, "maxOptOut": "12h"} for name in offices]}


def add_deployment(plane: Plane, namespace: str, name: str, replicas: int, container: Json | None = None, **pod: object) -> None:
    labels = {"app": name}
    app = {"name": name, "image": f"example.com/{name}:1", "resources": {"requests": {"cpu": "500m", "memory": "1Gi"}}}
    plane.call("POST", f"/apis/apps/v1/namespaces/{namespace}/deployments", {
        "metadata": {"name": name},
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels},
                 "template": {"metadata": {"labels": labels}, "spec": {"containers": [app | (container or {})]} | pod}}})


def add_teams(plane: Plane) -> None:
    for namespace, (team, environment, place, workloads) in NAMESPACES.items():
        labels = {"team": team, "env": environment, "office": place}
        plane.call("POST", "/api/v1/namespaces", {"metadata": {"name": namespace, "labels": labels}})
        for name, replicas in workloads.items():
            add_deployment(plane, namespace, name, replicas)
        plane.call("POST", f"/apis/networking.k8s.io/v1/namespaces/{namespace}/ingresses",
                   {"metadata": {"name": "web"}, "spec": {"rules": [{"host": f"{namespace}.example.com"}]}})
    plane.run("kubectl", "-n", "shop-dev", "autoscale", "deployment", "api", "--min=2", "--max=8")
    plane.run("kubectl", "-n", "shop-dev", "annotate", "deployment", "worker", "downscaler/downtime-replica=1")
    plane.call("PATCH", "/api/v1/namespaces/payments-staging", {"metadata": {"annotations": {
        "downscaler/wake-until": timestamp(3 * 3600), "downscaler/requested-by": "qa@example.com",
        "downscaler/request-reason": "release check"}}}, MERGE_PATCH)


def add_model_and_database(plane: Plane) -> None:
    add_deployment(plane, "search-models", "embedder", 2, {"resources": {"limits": {"cpu": "1", "memory": "8Gi", GPU: "1"}}},
                   tolerations=GPU_TOLERATIONS)
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    plane.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
        "metadata": {"name": "databases.example.com"},
        "spec": {"group": "example.com", "scope": "Namespaced", "names": {"kind": "Database", "plural": "databases"},
                 "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}]}})
    plane.run("kubectl", "wait", "--for=condition=Established", "crd/databases.example.com")
    plane.call("POST", "/apis/example.com/v1/namespaces/search-models/databases", {
        "apiVersion": "example.com/v1", "kind": "Database", "spec": {"state": "available"},
        "metadata": {"name": "vectors", "annotations": {"downscaler/hourly-cost": "0.85"}}})


def install(plane: Plane) -> list[str]:
    """No container runs here, so this Deployment only tells the portal what the real process goes by."""
    files = {"policy.yaml": json.dumps(policy()), "kinds.yaml": json.dumps(KINDS)}
    for name, content in files.items():
        (plane.folder / name).write_text(content)
    arguments = ["--grace-period=0", "--health-port=0", "--metrics=false", f"--policy={plane.folder}/policy.yaml",
                 f"--kinds-file={plane.folder}/kinds.yaml"]
    plane.call("POST", "/api/v1/namespaces/default/configmaps", {"metadata": {"name": "files"}, "data": files})
    add_deployment(plane, "default", "downscaler", 1, {"args": arguments, "volumeMounts": [{"name": "it", "mountPath": str(plane.folder)}]},
                   volumes=[{"name": "it", "configMap": {"name": "files"}}])
    return arguments


def record_first_ledger(plane: Plane, remover: NodeRemover, arguments: list[str]) -> None:
    """A daemon writes its ledger when it stops. This short run gives the Savings tab a month in which nodes went away."""
    print("Waiting for the first empty node to be removed.", flush=True)
    with running(plane, "downscaler", *arguments) as daemon:
        time.sleep(3)
        remover.start_removing()
        wait_for(remover.removed, "an empty node")
        time.sleep(15)
        daemon.terminate()
        daemon.wait()


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with (Plane() as plane, Kubelet(plane, seconds_to_start=4, with_addresses=False, schedules=False) as kubelet,
          NodeRemover(plane, NODES) as remover):
        kubelet.missing_images.add(MISSING_IMAGE)
        add_teams(plane)
        add_model_and_database(plane)
        arguments = install(plane)
        record_first_ledger(plane, remover, arguments)
        with running(plane, "downscaler", *arguments):
            print(f"Wake shop-dev, or search-preview, which lacks an image. Ctrl-C ends it all.\nKUBECONFIG={plane.kubeconfig}", flush=True)
            subprocess.run(["downscaler", "ui", "--cpu-price=0.04", "--memory-price=0.005", f"--price={GPU}=2.5", "--currency=EUR"],
                           check=True, env={"PATH": os.environ["PATH"], "KUBECONFIG": str(plane.kubeconfig)})


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        pass
