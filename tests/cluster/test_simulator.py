"""Scripted nights must go the same way in the simulator and on the real control plane, step by step."""

import json
import os

import pytest

from objects import annotations, deployment, hpa, resource, run
from plane import MERGE_PATCH, ApiError
from space import eventually, plural_of

WEB, SCALER = deployment(replicas=4), hpa()
JOB = resource("batch/v1", "CronJob", "job", {"schedule": "0 0 * * *", "suspend": False, "jobTemplate": {"spec": {
    "template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "app", "image": "app:1"}]}}}}})
NIGHT, DAY = ("annotate", None, {"downtime": "always"}), ("annotate", None, {"downtime": "never"})

SCRIPTS = {
    "hands at night": [("create", WEB), ("create", JOB), "start", NIGHT, ("scale", WEB, 7), ("set", WEB, {"replicas": 5}), DAY],
    "lowered bounds": [("create", WEB), ("create", SCALER), ("annotate", WEB, {"downtime_replicas": 1}), "start", NIGHT,
                       ("set", SCALER, {"minReplicas": 3, "maxReplicas": 8}), DAY],
    "zero under an HPA": [("create", WEB), ("create", SCALER), "start", NIGHT, ("annotate", WEB, {"downtime_replicas": 1}),
                          ("annotate", WEB, {"downtime_replicas": 0}), ("set", SCALER, {"maxReplicas": 3}), DAY],
    "an HPA that leaves": [("create", WEB), ("create", SCALER), ("annotate", WEB, {"downtime_replicas": 1}), "start", NIGHT,
                           ("delete", SCALER), DAY],
    "an unseen night": [("create", WEB), "start", NIGHT, "kill", ("scale", WEB, 6), DAY, "start"],
    "a fight": [("create", WEB), "start", NIGHT, *[("set", WEB, {"replicas": 4})] * 3, DAY],
}


def request_of(ns, verb, body, detail=None):
    path = ns.find(body).path if body else ns.path
    method, path, content = {
        "create": lambda: ("POST", path.rpartition("/")[0], body),
        "delete": lambda: ("DELETE", path, None),
        "annotate": lambda: ("PATCH", path, {"metadata": {"annotations": annotations(**detail)}}),
        "set": lambda: ("PATCH", path, {"spec": detail}),
        "scale": lambda: ("PATCH", path + "/scale", {"spec": {"replicas": detail}}),
    }[verb]()
    return {"method": method, "path": path + "?fieldManager=tester", "body": content}


def essence(found):
    """Fingerprints differ, since only the real server fills in defaults."""
    if not found:
        return None
    state = {key: value for key, value in found["metadata"].get("annotations", {}).items() if key.startswith("downscaler/")}
    applied = json.loads(state.pop("downscaler/applied", "{}"))
    return (state, [applied.get(key) for key in ["value", "second", "reverts", "targetReplicas"]],
            [found["spec"].get(key) for key in ["replicas", "minReplicas", "maxReplicas", "suspend"]])


@pytest.mark.parametrize("name", SCRIPTS)
def test_it_ends_the_same(ns, plane, start, name):
    steps = [step if isinstance(step, str) else request_of(ns, *step) for step in SCRIPTS[name]]
    namespace = {"method": "POST", "path": "/api/v1/namespaces", "body": {"metadata": {"name": ns.name}}}
    done = run("--script=-", stdin=json.dumps([namespace, *steps]), binary=os.environ["SIMULATE"])
    assert done.returncode == 0, done.stderr
    simulated = [[essence(state.get(f"{plural_of(body['kind'])}/{ns.name}/{body['metadata']['name']}"))
                  for body in (WEB, SCALER, JOB)] for state in json.loads(done.stdout)[1:]]
    assert any(found and "downscaler/original-replicas" in found[0] for state in simulated for found in state)

    def real(body):
        try:
            return essence(ns.find(body).get())
        except ApiError:
            return None

    admin, daemon = plane.kubeconfig, None
    for step, expected in zip(steps, simulated, strict=True):
        if step == "start":
            daemon = start("--include-resources=deployments,cronjobs", kubeconfig=admin)
        elif step == "kill":
            daemon.kill()
        else:
            plane.call(*step.values(), MERGE_PATCH if step["method"] == "PATCH" else "application/json")
        eventually(lambda: [real(body) for body in (WEB, SCALER, JOB)], expected)
    ns.stays(lambda: [real(body) for body in (WEB, SCALER, JOB)], simulated[-1], seconds=1.5)
