"""The runaways happen under the real HPA controller; `doctor` names them; downtime still holds."""

import json

import pytest

import objects
from dump import changed, node
from objects import deployment, hpa, pod_spec, resource
from plane import wait_for
from space import eventually


@pytest.fixture
def doctor(plane, ns):
    def examine(*arguments, kubeconfig=plane.kubeconfig):
        done = objects.run("doctor", "-o", "json", *(arguments or ["-n", ns.name]), env={"KUBECONFIG": str(kubeconfig)})
        return json.loads(done.stdout)

    return examine


def found(result, ns):
    return {finding["check"]: finding for finding in result["findings"] if finding["namespace"] == ns.name}


def utilisation(scaler):
    metrics = scaler.get()["status"].get("currentMetrics") or [{}]
    return metrics[0].get("resource", {}).get("current", {}).get("averageUtilization")


def with_ready_pods(ns, count):
    eventually(lambda: len(ns.pods()), count)
    ns.make_ready()


def holds_at_t(ns, start, web):
    start()
    web.annotate(downtime="always", downtime_replicas=1)
    ns.stays(lambda: ns.make_ready() or web.replicas(), 1, seconds=3)


def test_an_idle_deployment_beside_a_busy_one_sits_at_three(ns, metrics, doctor, start):
    metrics.cpu[ns.name] = lambda labels: 100 if labels.get("role") == "busy" else 0
    web = ns.create(deployment())
    ns.create(deployment("busy", 1, {"app": "web", "role": "busy"}))
    with_ready_pods(ns, 4)
    scaler = ns.create(hpa(low=1, cpu=40))
    eventually(lambda: utilisation(scaler), 25)
    ns.stays(web.replicas, 3, seconds=3)
    finding = found(doctor(), ns)["overlapping-selector"]
    assert (finding["kind"], finding["name"]) == ("HorizontalPodAutoscaler", "web")
    assert "ceil(25% / 40% x 4 pods) = 3" in finding["message"]
    holds_at_t(ns, start, web)


def test_canaries_drive_the_count_up_under_target(ns, metrics, doctor, start):
    metrics.cpu[ns.name] = lambda labels: 42
    web = ns.create(deployment())
    # Its own labels differ, or the Deployment would adopt it.
    ns.create(deployment("next", labels={"app": "web", "track": "canary"}) | {
        "kind": "ReplicaSet", "metadata": {"name": "next", "labels": {"track": "canary"}}})
    with_ready_pods(ns, 6)
    ns.create(hpa(low=1, high=12, cpu=50))
    eventually(web.replicas, 6)
    eventually(lambda: ns.make_ready() or web.replicas(), 12)
    assert "3 pods of ReplicaSet next" in wait_for(lambda: found(doctor(), ns).get("canary-inflation"))["message"]
    holds_at_t(ns, start, web)


def test_their_twin_is_healthy_and_a_dump_says_the_same(ns, plane, metrics, doctor):
    metrics.cpu[ns.name] = lambda labels: 42
    web = ns.create(deployment())
    ns.create(deployment("other"))
    with_ready_pods(ns, 6)
    scaler = ns.create(hpa(low=1, cpu=50))
    eventually(lambda: utilisation(scaler), 42)
    assert (web.replicas(), doctor()["findings"]) == (3, [])
    del metrics.cpu[ns.name]
    eventually(lambda: list(found(doctor(), ns)), ["no-metrics"])
    dump = plane.run("kubectl", "-n", ns.name, "get", "-o", "yaml", "deploy,rs,hpa,pods,events")
    assert list(found(json.loads(objects.run("doctor", "-f", "-", "-o", "json", stdin=dump).stdout), ns)) == ["no-metrics"]


def test_a_real_fight_and_a_real_wake_up_that_is_not_ready(ns, start, doctor):
    web, slow = ns.create(deployment(downtime="always")), ns.create(deployment("slow", 0, original_replicas=2))
    start("--ready-timeout=1")
    for _ in range(3):
        eventually(web.replicas, 0)
        web.patch({"spec": {"replicas": 3}}, "kustomize-controller")
    eventually(lambda: (slow.replicas(), len(ns.events("NotReady"))), (2, 1))
    eventually(lambda: {check: finding["name"] for check, finding in found(doctor("-A", "--ready-timeout=1"), ns).items()},
               {"fight": "web", "not-ready": "slow"})


def test_it_only_reads_and_says_what_rights_it_lacks(ns, plane, doctor, account):
    plane.call("POST", "/api/v1/nodes", node("a"))
    ns.create(changed(resource("v1", "Pod", "debug", pod_spec()), spec__nodeName="a"))
    assert [finding["name"] for finding in doctor("-A")["findings"] if finding["check"] == "node-pinned"] == ["a"]
    limited = account({"deployments horizontalpodautoscalers namespaces pods": "get list"}, wide=True)
    assert "node-pinned: missing permission to list nodes" in doctor("-A", kubeconfig=limited)["notChecked"]
    assert objects.run("report", "--default-uptime=Mon-Fri 08:00-18:00 UTC", env={"KUBECONFIG": str(limited)}).returncode == 0
    assert {entry["verb"] for entry in plane.audit() if ns.name in entry["user"]["username"]} <= {"get", "list"}


def test_a_forbidden_namespace_hides_nothing_in_the_others(ns, doctor, account):
    ns.create(hpa(cpu=50))
    both = ["-n", f"default,{ns.name}"]
    assert "missing-target" in found(doctor(*both), ns)
    ns.create(deployment(cpu=None))
    partial = doctor(*both, kubeconfig=account({"*": "get list"}))
    assert "no-requests" in found(partial, ns)
    assert "the checks of HPAs: missing permission to list horizontalpodautoscalers" in partial["notChecked"]
