"""Objects with their status, as `kubectl get -o yaml` gives them."""

import copy

from objects import pod_spec, resource


def changed(body, **paths):
    """A copy with values set; `spec__replicas=2` sets spec.replicas."""
    body = copy.deepcopy(body)
    for path, value in paths.items():
        *parents, last = path.split("__")
        place = body
        for key in parents:
            place = place.setdefault(key, {})
        place[last] = value
    return body


def node(name, cpu="4"):
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name},
            "status": {"allocatable": {"cpu": cpu, "memory": "16Gi"}}}


def pods(workload, node="a", count=None, **spec):
    name, kind, template = workload["metadata"]["name"], workload["kind"], workload["spec"]["template"]
    owner = {"apiVersion": workload["apiVersion"], "kind": kind, "name": name, "controller": True}
    if kind == "Deployment":
        owner |= {"kind": "ReplicaSet", "name": f"{name}-abc"}
    return [{"apiVersion": "v1", "kind": "Pod", "spec": template["spec"] | {"nodeName": node} | spec,
             "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
             "metadata": {"name": f"{name}-{node}-{index}", "namespace": workload["metadata"].get("namespace", "default"),
                          "labels": template["metadata"]["labels"] | {"pod-template-hash": "abc"}, "ownerReferences": [owner]}}
            for index in range(count or workload["spec"]["replicas"])]


def bare_pod(name="debug"):
    return resource("v1", "Pod", name, pod_spec(nodeName="a"))


def at_cpu(scaler, percent):
    metric = {"type": "Resource", "resource": {"name": "cpu", "current": {"averageUtilization": percent, "averageValue": "1m"}}}
    return changed(scaler, status__currentMetrics=[metric])


def event(about, reason, time, message="it happened"):
    return {"apiVersion": "v1", "kind": "Event", "metadata": {"name": reason}, "reason": reason, "message": message,
            "count": 3, "lastTimestamp": time,
            "involvedObject": {"apiVersion": about["apiVersion"], "kind": about["kind"], "name": about["metadata"]["name"]}}


def api_service(name, available):
    return {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": name},
            "status": {"conditions": [{"type": "Available", "status": str(available), "reason": "MissingEndpoints"}]}}


def as_list(*objects):
    flat = [item for entry in objects for item in (entry if isinstance(entry, list) else [entry])]
    return {"apiVersion": "v1", "kind": "List", "items": flat}
