"""What the commands say goes by what the cluster shows. test_portal.py has the same for the portal."""

import json
import re

import pytest

from objects import definition, deployment, resource, statefulset
from plane import ROOT, timestamp, wait_for
from space import eventually, install, refusing_zero

BOTH = "--include-resources=deployments,statefulsets"


@pytest.fixture
def item(ns, admin):
    return lambda: json.loads(admin("status", "-n", ns.name, "-o", "json").stdout)["items"][0]


@pytest.fixture
def findings(ns, admin):
    def of(*arguments, code=1):
        listed = json.loads(admin("doctor", "-n", ns.name, "-o", "json", *arguments, code=code).stdout)["findings"]
        return {finding["check"]: f"{finding['message']}; {finding['fix']}" for finding in listed}

    return of


@pytest.fixture
def editor(ns, plane):
    """A kubeconfig with the two parts of the cluster's own role `edit`, in one namespace."""
    plane.run("kubectl", "-n", ns.name, "create", "serviceaccount", "editor")
    for part in ["edit", "view"]:
        plane.run("kubectl", "-n", ns.name, "create", "rolebinding", part, f"--clusterrole=system:aggregate-to-{part}",
                  f"--serviceaccount={ns.name}:editor")
    return plane.write_kubeconfig({"token": plane.token_of(ns.name, "editor")}, namespace=ns.name)


def await_entry(ns, plane):
    wait_for(lambda: ns.name + "$" in json.dumps(plane.call("GET", "/api/v1/namespaces/downscaler/configmaps")))


def test_pods_that_keda_does_not_remove_are_no_saving(ns, plane, start, item, findings):
    install(plane, definition("keda.sh", "v1alpha1", "ScaledObject", "scaledobjects"))
    web = ns.create(deployment())
    ns.create(resource("keda.sh/v1alpha1", "ScaledObject", "web", {"scaleTargetRef": {"name": "web"}}))
    eventually(lambda: web.get()["status"].get("replicas"), 3)
    daemon = start("--ready-timeout=2", serve=True)
    ns.night()
    daemon.says("WARNING", "still has 3 pods", "KEDA is running")
    eventually(lambda: [warning["code"] for warning in item().get("warningDetails", [])], ["still-running"])
    assert (item()["state"], item()["phase"]) == ("down", "falling-asleep") and "KEDA" in findings(code=0)["still-running"]
    freed = f'current_saved_cpu_cores{{namespace="{ns.name}"}}'
    assert daemon.metric(freed) == daemon.metric(f'saved_cpu_core_seconds_total{{namespace="{ns.name}"}}') == 0

    web.scale(0)
    eventually(lambda: (item()["phase"], item()["obstacle"], round(daemon.metric(freed), 3)), ("asleep", None, 0.3))


def test_a_pod_that_cannot_start_is_named_with_its_cause_and_fix(ns, start, admin, item, findings):
    web = ns.create(deployment(replicas=0, original_replicas=1))
    start("--ready-timeout=1")
    waiting = {"waiting": {"reason": "ImagePullBackOff", "message": "no such image"}}
    wait_for(ns.pods)[0].patch({"status": {"containerStatuses": [
        {"name": "app", "image": "app:1", "imageID": "", "ready": False, "restartCount": 0, "state": waiting}]}}, subresource="/status")
    wait_for(lambda: ns.events("NotReady") and web.get()["status"].get("replicas"))
    assert [item()[key] for key in ("state", "phase", "readyReplicas")] == ["up", "waking", 0]
    for said in [admin("status", "-n", ns.name).stdout, admin("status", "namespaces", "-n", ns.name).stdout,
                 admin("explain", "deploy/web", "-n", ns.name).stdout, findings("--ready-timeout=1")["not-ready"]]:
        assert "ImagePullBackOff: no such image" in said and "the pull secret" in said


def test_a_refused_scale_down_is_shown_with_its_fix(ns, start, admin, item, findings, editor):
    ns.create(deployment())
    start()
    with refusing_zero(ns):
        ns.night()
        eventually(lambda: (item()["phase"], item()["obstacle"]["failed"]), ("falling-asleep", True))
        for said in [admin("status", kubeconfig=editor).stdout, findings()["write-failed"]]:
            assert "keep one" in said and "admission policies" in said


def test_edit_in_one_namespace_knows_the_schedule_its_limit_and_a_pause(ns, plane, start, admin, editor, tmp_path):
    web = ns.create(deployment())
    dusk = timestamp(7200)
    (tmp_path / "policy.yaml").write_text(f"rules: [{{name: dev, set: {{downtime: from {dusk}}}, maxOptOut: 7d}}]")
    start(f"--policy={tmp_path}/policy.yaml")
    wait_for(lambda: "downscaler-status" in json.dumps(plane.call("GET", f"{ns.path}/configmaps")))
    done = admin("explain", "deploy/web", "-o", "json", kubeconfig=editor)
    told = json.loads(done.stdout)["items"][0]
    assert (told["state"], told["nextChange"], [entry["state"] for entry in told["week"]]) == ("up", dusk, ["up", "down"])
    assert "the status of the daemon" in done.stderr and "warning" not in done.stderr
    assert "at most 7d" in admin("wake", "--for=30d", kubeconfig=editor, code=1).stderr

    ns.night()
    eventually(web.replicas, 0)
    admin("pause", "-A")
    try:
        done = admin("wake", "--for=1h", kubeconfig=editor, code=1)
        assert "is awake" not in done.stdout and "a pause with no end" in done.stderr
    finally:
        admin("resume", "-A")


def test_an_override_names_the_kinds_that_it_could_not_reach(ns, plane, start, admin, account):
    web, db = ns.create(deployment(replicas=1)), ns.create(statefulset())
    ns.night()
    start(BOTH)
    eventually(lambda: (web.replicas(), db.replicas()), (0, 0))
    await_entry(ns, plane)
    narrow = account({"deployments configmaps": "get list watch patch"})
    assert "statefulsets.apps" in admin("pause", f"namespace/{ns.name}", "--for=2s", kubeconfig=narrow, code=1).stderr
    admin("resume", f"namespace/{ns.name}", kubeconfig=narrow)
    admin("wake", f"namespace/{ns.name}", "--for=1h", kubeconfig=narrow)
    eventually(db.replicas, 2)
    eventually(lambda: ns.make_ready() or web.get()["status"].get("readyReplicas"), 1)
    assert "statefulsets.apps" in admin("wake", f"namespace/{ns.name}", "--for=1h", "--wait", kubeconfig=narrow, code=1).stderr
    assert "statefulsets.apps" in admin("status", kubeconfig=narrow).stderr


def test_a_user_who_cannot_match_the_rules_is_told_nothing_false(ns, plane, start, admin, account, tmp_path):
    (tmp_path / "policy.yaml").write_text("rules: [{namespaceSelector: env=dev, set: {downtime: always}, locked: true}]")
    ns.patch({"metadata": {"labels": {"env": "dev"}}})
    web = ns.create(deployment(replicas=1, exclude="true"))
    start(f"--policy={tmp_path}/policy.yaml")
    eventually(web.replicas, 0)
    await_entry(ns, plane)
    narrow = account({"deployments": "get list watch patch"})
    assert "there is no forecast" in admin("report", "-n", ns.name, kubeconfig=narrow, code=1).stderr
    done = admin("wake", "deploy/web", "--for=1h", "--wait", "--timeout=2s", kubeconfig=narrow, code=1)
    assert "not confirmed" in done.stdout and "not ready after" in done.stderr and web.replicas() == 1


def test_doctor_does_not_call_stranded_what_a_rule_that_the_user_cannot_match_has_put_down(ns, plane, start, admin, account, tmp_path):
    (tmp_path / "policy.yaml").write_text("rules: [{namespaceSelector: env=dev, set: {downtime: always}}]")
    ns.patch({"metadata": {"labels": {"env": "dev"}}})
    web = ns.create(deployment())
    start(f"--policy={tmp_path}/policy.yaml")
    eventually(web.replicas, 0)
    await_entry(ns, plane)
    done = admin("doctor", "-n", ns.name, kubeconfig=account({"deployments": "get list watch patch"}))
    assert "stranded" not in done.stdout and "is put down" not in done.stderr


def test_a_wake_does_not_call_awake_what_stays_at_zero(ns, admin):
    ns.create(deployment(replicas=0))
    done = admin("wake", "deploy/web", "-n", ns.name, "--for=1h", code=1)
    assert "is awake" not in done.stdout and "0 replicas by day too" in done.stderr


def test_a_pause_does_not_hide_that_it_is_not_ready(ns, start):
    web = ns.create(deployment(replicas=0, original_replicas=1))
    daemon = start("--ready-timeout=1", serve=True)
    wait_for(lambda: ns.events("NotReady"))
    web.annotate(paused_until=timestamp(3600))
    eventually(lambda: daemon.metric(f'paused_workloads{{namespace="{ns.name}"}}'), 1)
    assert daemon.metric(f'not_ready_workloads{{namespace="{ns.name}"}}') == 1


def test_what_we_have_stood_down_from_is_awake(ns, start, item):
    web = ns.create(deployment())
    ns.night()
    start()
    for _ in range(3):
        eventually(web.replicas, 0)
        web.scale(3)
    wait_for(lambda: item()["state"] == "hold")
    assert (item()["phase"], item()["reason"].count("standing down")) == ("awake", 1)


def test_a_deployment_that_is_made_with_a_wake_stays_up(ns, plane, start):
    ns.night()
    daemon = start()
    for name, verb in [("applied", "apply"), ("created", "create")]:
        body = deployment(name, wake_until=timestamp(3600), requested_by="ci")
        plane.run("kubectl", "-n", ns.name, verb, "-f", "-", stdin=json.dumps(body))
        ns.stays(ns.find(body).replicas, 3, seconds=1)
    assert not daemon.lines("rollback")


def test_a_rules_wake_after_reads_a_kind_that_is_not_included(ns, start, tmp_path):
    (tmp_path / "policy.yaml").write_text("rules: [{name: all, set: {wake-after: statefulset/db}}]")
    web, db = ns.create(deployment(replicas=0, original_replicas=1)), ns.create(statefulset(replicas=1))
    daemon = start(f"--policy={tmp_path}/policy.yaml", kubeconfig=ns.plane.kubeconfig)
    daemon.says("waiting for statefulset/db to be ready")
    assert web.replicas() == 0
    eventually(lambda: ns.make_ready() or db.get()["status"].get("readyReplicas"), 1)
    eventually(web.replicas, 1)


def test_the_manuals_dump_gives_the_live_answer(ns, plane, admin, tmp_path):
    web = ns.create(deployment())
    created = web.get()["metadata"]["creationTimestamp"]
    wait_for(lambda: timestamp(-1) > created)
    plane.run("kubectl", "-n", ns.name, "set", "image", "deploy/web", "app=app:2")
    command = re.search(r"^(kubectl get .*) >dump.yaml$", (ROOT / "docs/doctor.md").read_text(), re.MULTILINE)[1]
    (tmp_path / "dump.yaml").write_text(plane.run(*command.split()))
    unused = ["report", "--unused=1h", "-n", ns.name, "-o", "json", "--at", timestamp(7200)]
    live, dumped = admin(*unused), admin(*unused, "-f", tmp_path / "dump.yaml")
    assert "a deploy of Deployment web" in live.stdout
    assert (dumped.stdout, dumped.stderr) == (live.stdout, live.stderr)


@pytest.mark.parametrize("workload", [deployment, statefulset])
def test_a_quota_that_refuses_the_mornings_pods_is_quoted(ns, start, admin, workload):
    limit = {"hard": {"pods": "0"}}
    quota = ns.create(resource("v1", "ResourceQuota", "small", limit))
    quota.patch({"status": limit | {"used": {"pods": "0"}}}, subresource="/status")
    ns.create(workload(replicas=0, original_replicas=2))
    kinds = "--include-resources=deployments,statefulsets"
    start(kinds)
    wait_for(lambda: "exceeded quota: small" in admin("status", "-n", ns.name, kinds).stdout)
    assert ("/events?" in admin("status", "-n", ns.name, kinds, "--debug").stderr) == (workload is statefulset)
