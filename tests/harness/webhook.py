"""A real mutating webhook, on the downscaler's writes to one namespace's Deployments."""

import base64
import json

from json_server import serve_json
from plane import wait_for

CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"


class Webhook:
    """`mutate(old, new)` returns JSON patch operations."""

    def __init__(self, space, probe):
        self.plane, self.name = space.plane, space.name
        self.mutate = lambda old, new: []
        self.calls = 0
        port = serve_json(self.plane, lambda _, review: review | {"request": None, "response": self.answer(review["request"])})
        self.plane.call("POST", CONFIGURATIONS, {"metadata": {"name": self.name}, "webhooks": [{
            "name": "mutate.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": self.name}},
            "rules": [{"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["deployments"]}],
            "clientConfig": {"url": f"https://127.0.0.1:{port}",
                             "caBundle": base64.b64encode(self.plane.authority.read_bytes()).decode()}}]})
        wait_for(lambda: probe.patch({}) and self.calls, "the webhook to be called")

    def answer(self, request):
        self.calls += 1
        ours = (request["options"].get("fieldManager") or "").startswith("downscaler")
        response = {"uid": request["uid"], "allowed": True}
        if operations := self.mutate(request["oldObject"], request["object"]) if ours else []:
            response |= {"patchType": "JSONPatch", "patch": base64.b64encode(json.dumps(operations).encode()).decode()}
        return response


def drop_our_annotations(old, new):
    return [{"op": "remove", "path": "/metadata/annotations/" + key.replace("/", "~1")}
            for key in new["metadata"].get("annotations", {}) if key.startswith("downscaler/")]


def keep_the_count(old, new):
    return [{"op": "replace", "path": "/spec/replicas", "value": old["spec"]["replicas"]}]
