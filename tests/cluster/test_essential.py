"""What must run for others to wake, with a real webhook that answers only while its Deployment is up."""

import base64
import json

import pytest

from json_server import serve_json
from objects import deployment, resource, run
from plane import ApiError, wait_for
from proxy import refusal
from space import Live, eventually

CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
NIGHT = "--default-downtime=always"
KARPENTER = {"app.kubernetes.io/name": "karpenter"}


class Guard:
    """A webhook on the Deployments of a namespace. Its backend is the Deployment `guard`."""

    def __init__(self, ns):
        self.ns, self.calls = ns, 0
        self.backend = ns.create(deployment("guard", 2))
        # The name leads the API server to our port. The selector leads the daemon to the pods.
        ns.create(resource("v1", "Service", "guard", {"type": "ExternalName", "externalName": "localhost", "selector": {"app": "guard"}}))
        self.configuration = Live(ns.plane, f"{CONFIGURATIONS}/{ns.name}")
        self.authority = ns.plane.folder / f"{ns.name}.crt"
        ns.plane.run("openssl", "req", "-x509", "-key", ns.plane.folder / "tls.key", "-subj", "/CN=guard", "-out", self.authority,
                     "-addext", f"subjectAltName=DNS:guard.{ns.name}.svc")
        self.port = serve_json(ns.plane, self.answer, certificate=self.authority)

    def answer(self, _, review):
        self.calls += 1
        if self.backend.replicas() == 0:
            return None
        return review | {"request": None, "response": {"uid": review["request"]["uid"], "allowed": True}}

    def watch_over(self, probe, failure_policy="Fail", **object_selector):
        self.ns.plane.call("POST", CONFIGURATIONS, {"metadata": {"name": self.ns.name}, "webhooks": [{
            "name": "guard.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None", "failurePolicy": failure_policy,
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": self.ns.name}}, "objectSelector": object_selector,
            "rules": [{"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["deployments"]}],
            "clientConfig": {"service": {"namespace": self.ns.name, "name": "guard", "port": self.port},
                             "caBundle": base64.b64encode(self.authority.read_bytes()).decode()}}]})

        def is_called():
            try:
                probe.patch({})
            except ApiError as error:
                assert "failed calling webhook" in str(error)  # Its backend may be asleep.
            return self.calls

        wait_for(is_called, "the webhook to be called")

    def spare_itself(self, probe):
        probe.patch({"metadata": {"labels": {"guarded": "yes"}}})
        self.watch_over(probe, matchLabels={"guarded": "yes"})


@pytest.fixture
def guard(ns, plane):
    yield Guard(ns)
    plane.call("DELETE", CONFIGURATIONS)


def planned(cli, *arguments):
    return {item["name"]: item for item in json.loads(cli("plan", "-o", "json", *arguments).stdout)["items"]}


def test_the_backend_of_a_webhook_stays_up_and_so_the_morning_comes(ns, guard, start, cli):
    web = ns.create(deployment())
    guard.watch_over(web)
    daemon = start(NIGHT)
    ns.stays(lambda: (web.replicas(), guard.backend.replicas()), (0, 2), seconds=1)
    item = planned(cli, NIGHT, "-n", ns.name)["guard"]
    assert item["state"] == "excluded" and "guard.example.com" in item["reason"]

    guard.backend.annotate(downtime="always")
    daemon.says("WARNING", "guard", "its own wake")
    assert guard.backend.replicas() == 2
    daemon.stop()
    cli("restore", "--include-resources=deployments")
    assert (web.replicas(), web.state()) == (3, {})


def test_a_backend_that_is_asleep_is_restored_when_its_webhook_comes_to_matter(ns, guard, start):
    web = ns.create(deployment())
    start(NIGHT, "--upscale-excluded=false")
    eventually(lambda: (web.replicas(), guard.backend.replicas()), (0, 0))
    guard.spare_itself(web)
    eventually(lambda: (guard.backend.replicas(), guard.backend.state()), (2, {}))
    guard.configuration.delete()
    eventually(guard.backend.replicas, 0)


def test_a_backend_sleeps_if_its_webhook_may_fail(ns, guard, cli):
    guard.watch_over(guard.backend, failure_policy="Ignore")
    cli("--once", NIGHT)
    assert guard.backend.replicas() == 0


def test_a_backend_that_someone_chose_sleeps_with_a_warning(ns, guard, start):
    web = ns.create(deployment(downtime="always"))
    guard.spare_itself(web)
    daemon = start()
    eventually(web.replicas, 0)
    guard.backend.annotate(downtime="always")
    eventually(guard.backend.replicas, 0)
    daemon.says("WARNING", "guard.example.com")
    guard.backend.annotate(downtime=None)
    eventually(guard.backend.replicas, 2)
    web.annotate(downtime="never")
    eventually(web.replicas, 3)


def test_the_backend_of_an_api_stays_up(ns, plane, guard, cli):
    service = Live(plane, "/apis/apiregistration.k8s.io/v1/apiservices/v1.guard.example.com")
    plane.call("POST", service.path.rpartition("/")[0], {"metadata": {"name": "v1.guard.example.com"}, "spec": {
        "group": "guard.example.com", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100,
        "insecureSkipTLSVerify": True, "service": {"namespace": ns.name, "name": "guard", "port": guard.port}}})
    try:
        cli("--once", NIGHT)
        assert guard.backend.replicas() == 2 and "v1.guard.example.com" in planned(cli, NIGHT, "-n", ns.name)["guard"]["reason"]
    finally:
        service.delete()


def test_while_the_webhooks_cannot_be_read_nothing_new_goes_down_and_wakes_go_on(ns, start, proxy):
    web, asleep = ns.create(deployment(downtime="always")), ns.create(deployment("asleep", 0, original_replicas=2))
    proxy.rule = lambda link, head: refusal(503) if "validatingwebhookconfigurations" in head else None
    start(kubeconfig=proxy.kubeconfig, synced=False)
    ns.stays(lambda: (web.replicas(), asleep.replicas()), (3, 2))
    proxy.rule = lambda link, head: None
    eventually(web.replicas, 0)


def test_without_the_right_only_the_labels_count(ns, guard, start, account):
    web, karpenter = ns.create(deployment()), ns.create(deployment("karpenter", labels=KARPENTER))
    guard.spare_itself(ns.create(deployment("probe", exclude="true")))
    daemon = start(NIGHT, kubeconfig=account({"deployments horizontalpodautoscalers namespaces pods": "get list watch patch"}, wide=True))
    ns.stays(lambda: (web.replicas(), guard.backend.replicas(), karpenter.replicas()), (0, 0, 3), seconds=1)
    assert len(daemon.lines("recognised by their labels")) == 1


def test_doctor_counts_no_saving_names_a_borrowed_label_and_reads_a_dump_alike(ns, plane, guard, tmp_path):
    def ask(*arguments, **more):
        done = run(*arguments, "--daemon=none", "--grace-period=0", env={"KUBECONFIG": str(plane.kubeconfig)}, **more)
        assert done.returncode in (0, 1), done.stderr
        return done.stdout

    ns.create(deployment("borrower", labels=KARPENTER))
    ns.create(deployment("prometheus", labels={"app.kubernetes.io/name": "prometheus"}))
    guard.watch_over(guard.backend)
    (tmp_path / "policy.yaml").write_text("rules: [{name: all, locked: true, set: {downtime: always}}]")
    policy = f"--policy={tmp_path}/policy.yaml"
    findings = json.loads(ask("doctor", "-n", ns.name, policy, "-o", "json"))["findings"]
    assert {(finding["name"], finding["check"]) for finding in findings} >= {("prometheus", "platform-workload"), ("borrower", "opt-out")}
    assert "prometheus" not in ask("doctor", "-n", ns.name).lower()

    dump = plane.run("kubectl", "-n", ns.name, "get", "-o", "yaml", "deploy,svc,validatingwebhookconfigurations")
    for source in [["-n", ns.name], ["-f", "-"]]:
        items = json.loads(ask("plan", *source, policy, "-o", "json", stdin=dump))["items"]
        assert {item["name"]: item["state"] for item in items} == {"guard": "excluded", "borrower": "excluded", "prometheus": "down"}
