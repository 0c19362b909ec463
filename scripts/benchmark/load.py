"""The objects of the benchmark."""

import base64
import gzip
import json

from plane import Json, timestamp

NAMESPACES, WORKLOADS, HPAS, PODS, NODES, RULES = 700, 10_000, 3_000, 30_000, 60, 200
CRON_JOBS, WATCHED_NODES = 2000, 1000


def namespace_of(number: int) -> str:
    return f"team-{number % NAMESPACES:03}"


def namespace(number: int) -> Json:
    return {"metadata": {"name": namespace_of(number), "labels": {"env": "dev", "team": f"t{number % RULES}"}}}


def policy(changed: bool) -> Json:
    """Locked rules by label, by pattern and by workload. The change puts one namespace down."""
    rules: list[Json] = [{"name": f"t{team}", "locked": True, "maxOptOut": "7d", "set": {"schedule": "open"}}
                         | [{"namespaceSelector": f"env=dev,team=t{team}"}, {"namespaces": f"team-.{team % 100:02}"}][team % 2]
                         | {"selector": f"tier in (backend,t{team})"} for team in range(1, RULES)]
    first = {"name": "one", "namespaces": namespace_of(1), "set": {"downtime": "always" if changed else "never"}}
    return {"schedules": {"open": {"uptime": "Mon-Sun 00:00-24:00 Europe/Berlin"}}, "rules": [first, *rules]}


def history(entries: int) -> str:
    """Of the last ten days. Its entries have 20 different reasons, and name 20 different groups of workloads."""
    names = [f"deployment/{name_of(number)}" for number in range(0, WORKLOADS, NAMESPACES)]
    kinds = range(min(entries, 20))
    plain = json.dumps({
        "statusFormat": 1, "texts": [f"pod {name_of(kind)}-6fcfdffb8d-779r2: Unschedulable: Insufficient cpu" for kind in kinds],
        "groups": [(names * 2)[kind % 10:][:10 + kind // 10] for kind in kinds],
        "entries": [{"at": timestamp(1728 * (index - entries) - 7200 - index**2 % 997), "event": "late",
                     "reason": index % 20, "group": index % 20} for index in range(entries)]}, separators=(",", ":"))
    # As the daemon stores a long one.
    return json.dumps({"statusFormat": 1, "gzip": base64.b64encode(gzip.compress(plain.encode())).decode()}) if entries else plain


def name_of(number: int) -> str:
    return f"checkout-service-{number:06}"


def deployments_path(number: int) -> str:
    return f"/apis/apps/v1/namespaces/{namespace_of(number)}/deployments"


def path_of(number: int) -> str:
    return f"{deployments_path(number)}/{name_of(number)}"


def labels_of(number: int) -> dict[str, str]:
    return {"app.kubernetes.io/name": name_of(number), "app.kubernetes.io/part-of": "shop", "tier": "backend"}


def pod_spec(number: int, variables: int) -> Json:
    probe = {"httpGet": {"path": "/healthz", "port": 8080}}
    return {"containers": [{
        "name": "app", "image": f"example.com/shop/{name_of(number)}:1.0", "ports": [{"containerPort": 8080}],
        "env": [{"name": f"SETTING_{index}", "value": f"value-{index}-of-{name_of(number)}"} for index in range(variables)],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}}, "livenessProbe": probe, "readinessProbe": probe}]}


def deployment(number: int) -> Json:
    """About 5 KB as the server returns it."""
    return {"metadata": {"name": name_of(number), "labels": labels_of(number)},
            "spec": {"replicas": 2, "selector": {"matchLabels": labels_of(number)},
                     "template": {"metadata": {"labels": labels_of(number)}, "spec": pod_spec(number, 16)}}}


def cron_job(number: int) -> Json:
    pod = {"restartPolicy": "Never", "containers": [{"name": "backup", "image": "example.com/backup:1"}]}
    return {"metadata": {"name": f"backup-{number}", "annotations": {"downscaler/wake-on-job": "2h"}},
            "spec": {"schedule": f"{number % 60} 2 * * *", "timeZone": "Europe/Berlin",
                     "jobTemplate": {"spec": {"template": {"spec": pod}}}}}


def hpa(number: int) -> Json:
    return {"metadata": {"name": name_of(number)},
            "spec": {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name_of(number)},
                     "minReplicas": 2, "maxReplicas": 10}}


def pod(number: int) -> Json:
    workload = number % WORKLOADS
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"{name_of(workload)}-5d4f8c7b9",
             "uid": str(workload), "controller": True}
    return {"metadata": {"name": f"{name_of(workload)}-5d4f8c7b9-{number:05}", "ownerReferences": [owner],
                         "labels": labels_of(workload) | {"pod-template-hash": "5d4f8c7b9"}},
            "spec": pod_spec(workload, 8) | {"nodeName": f"node-{number % NODES}"}}


def node(number: int) -> Json:
    """With the 50 images that a kubelet lists, which make up most of a real one."""
    images = [{"names": [f"example.com/shop/{name_of(index)}@sha256:{index:064}"], "sizeBytes": 10**8} for index in range(50)]
    return {"metadata": {"name": f"node-{number}"}, "status": {"allocatable": {"cpu": "64", "memory": "256Gi"}, "images": images}}
