"""A real mutating webhook, on the downscaler's writes to one namespace's Deployments."""

import base64
import http.server
import json
import ssl
import threading

from plane import wait_for

CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"


class Webhook:
    """`mutate(old, new)` returns JSON patch operations."""

    def __init__(self, space, probe):
        self.plane, self.name = space.plane, space.name
        self.mutate = lambda old, new: []
        self.calls = 0
        hook = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                body = json.dumps(review | {"request": None, "response": hook.answer(review["request"])}).encode()
                self.send_response(200)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.plane.authority, self.plane.folder / "tls.key")
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.plane.call("POST", CONFIGURATIONS, {"metadata": {"name": self.name}, "webhooks": [{
            "name": "mutate.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": self.name}},
            "rules": [{"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["deployments"]}],
            "clientConfig": {"url": f"https://127.0.0.1:{server.server_port}",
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
