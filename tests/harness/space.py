"""One test's namespace."""

import contextlib
import itertools
import json
import time

import pytest

from objects import annotations
from plane import MERGE_PATCH, ApiError, timestamp, wait_for

NUMBERS = itertools.count(1)
STATE = ("downscaler/original-", "downscaler/applied", "downscaler/waiting-since", "downscaler/asleep-")


def plural_of(kind):
    word = kind.lower()
    return word + ("es" if word.endswith("s") else "s")


def install(plane, definition):
    plane.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
    spec = definition["spec"]

    def served():
        try:
            listed = plane.call("GET", f"/apis/{spec['group']}/{spec['versions'][0]['name']}")["resources"]
            return any(resource["name"] == spec["names"]["plural"] for resource in listed)
        except ApiError:
            return False

    wait_for(served, "the definition")


@contextlib.contextmanager
def refusing_zero(space):
    """An admission policy keeps the namespace's Deployments above zero. Its first object must be one."""
    plane, base = space.plane, "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic"
    if plane.minor < 30:
        pytest.skip("it needs a ValidatingAdmissionPolicy")
    rules = [{"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["deployments"]}]
    check = {"expression": f"object.metadata.namespace != '{space.name}' || object.spec.replicas > 0", "message": "keep one"}
    metadata = {"metadata": {"name": space.name}}
    plane.call("POST", base + "ies", metadata | {"spec": {"matchConstraints": {"resourceRules": rules}, "validations": [check]}})
    plane.call("POST", base + "ybindings", metadata | {"spec": {"policyName": space.name, "validationActions": ["Deny"]}})

    def is_refused():
        try:
            return not plane.call("PATCH", space.created[0].path + "?dryRun=All", {"spec": {"replicas": 0}}, MERGE_PATCH)
        except ApiError as error:
            return "keep one" in str(error)

    wait_for(is_refused, "the policy")
    yield
    plane.call("DELETE", f"{base}ybindings/{space.name}")


def eventually(probe, expected, seconds=40):
    deadline = time.monotonic() + seconds
    while (found := probe()) != expected and time.monotonic() < deadline:
        time.sleep(0.05)
    assert found == expected, f"{found} is not {expected}"


class Live:
    """An object in the cluster."""

    def __init__(self, plane, path):
        self.plane, self.path = plane, path

    def get(self):
        return self.plane.call("GET", self.path)

    def spec(self):
        return self.get()["spec"]

    def replicas(self):
        return self.spec()["replicas"]

    def bounds(self):
        spec = self.spec()
        return spec["minReplicas"], spec["maxReplicas"]

    def annotation(self, key):
        return self.get()["metadata"].get("annotations", {}).get(key)

    def wakes(self):
        """Those that a command wrote and that have not ended, the last to end first."""
        found = [json.loads(value) for key, value in self.get()["metadata"].get("annotations", {}).items() if "/wake." in key]
        return sorted((wake for wake in found if wake["until"] > timestamp()), key=lambda wake: wake["until"], reverse=True)

    def original(self):
        return self.annotation("downscaler/original-replicas")

    def state(self):
        found = self.get()["metadata"].get("annotations", {})
        return {key: value for key, value in found.items() if key.startswith(STATE)}

    def patch(self, body, manager="tester", subresource=""):
        return self.plane.call("PATCH", f"{self.path}{subresource}?fieldManager={manager}", body, MERGE_PATCH)

    def annotate(self, **settings):
        self.patch({"metadata": {"annotations": annotations(**settings)}})

    def scale(self, replicas):
        self.patch({"spec": {"replicas": replicas}}, subresource="/scale")

    def delete(self):
        self.plane.call("DELETE", self.path + "?propagationPolicy=Background")


class Space(Live):
    def __init__(self, plane, suffix=""):
        self.name = f"test-{next(NUMBERS)}{suffix}"
        super().__init__(plane, f"/api/v1/namespaces/{self.name}")
        plane.call("POST", "/api/v1/namespaces", {"metadata": {"name": self.name}})
        self.created = []

    def collection(self, api_version, kind):
        return f"/{'apis' if '/' in api_version else 'api'}/{api_version}/namespaces/{self.name}/{plural_of(kind)}"

    def find(self, body):
        return Live(self.plane, f"{self.collection(body['apiVersion'], body['kind'])}/{body['metadata']['name']}")

    def create(self, body, manager="tester"):
        self.plane.call("POST", f"{self.collection(body['apiVersion'], body['kind'])}?fieldManager={manager}", body)
        self.created.append(self.find(body))
        return self.created[-1]

    def night(self):
        self.annotate(downtime="always")

    def day(self):
        self.annotate(downtime="never")

    def pods(self, selector=""):
        listed = self.plane.call("GET", f"{self.path}/pods?labelSelector={selector}")["items"]
        return [Live(self.plane, f"{self.path}/pods/{pod['metadata']['name']}") for pod in listed]

    def make_ready(self, selector=""):
        """Stands in for the kubelet."""
        long_ago = "2020-01-01T00:00:00Z"
        status = {"phase": "Running", "startTime": long_ago,
                  "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": "2020-01-01T01:00:00Z"}]}
        for pod in self.pods(selector):
            try:
                pod.patch({"status": status}, subresource="/status")
            except ApiError as error:
                assert error.status == 404

    def events(self, reason=None):
        listed = self.plane.call("GET", f"{self.path}/events?fieldSelector=source%3Ddownscaler")["items"]
        return [event for event in listed if reason in (None, event["reason"])]

    def writes(self, resource=None):
        """The patches that the server accepted from anyone but its administrator. Those of the status have to be asked for."""
        return [entry for entry in self.plane.audit()
                if entry["verb"] == "patch" and entry["responseStatus"]["code"] == 200
                and entry["objectRef"].get("namespace") == self.name
                and (entry["objectRef"]["resource"] == resource if resource else entry["objectRef"]["name"] != "downscaler-status")]

    def stays(self, probe, expected, seconds=2.5):
        """Holds through a few rounds of the HPA controller, with no write of ours."""
        eventually(probe, expected)
        time.sleep(0.2)
        before = len(self.writes())
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            eventually(probe, expected, seconds=0)
            time.sleep(0.1)
        assert self.writes()[before:] == [], "the daemon kept writing"

    def is_clean(self):
        eventually(lambda: [state for live in self.created if (state := self.state_of(live))], [])

    @staticmethod
    def state_of(live):
        try:
            return live.state()
        except ApiError:
            return {}

    def empty(self):
        for api_version, kind in [("autoscaling/v2", "HorizontalPodAutoscaler"), ("apps/v1", "Deployment"),
                                  ("apps/v1", "StatefulSet"), ("apps/v1", "ReplicaSet")]:
            self.plane.call("DELETE", self.collection(api_version, kind))
        self.plane.call("DELETE", f"{self.path}/pods?gracePeriodSeconds=0")
