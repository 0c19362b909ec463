"""What a reply proves: a refusal says nothing about what exists, and a write is done when its effect shows."""

import itertools
import json
import os
import shutil
import signal
import threading
import time

import pytest

from objects import definition, deployment, hpa, resource, statefulset
from plane import timestamp, wait_for
from proxy import refusal
from space import Space, eventually, install
from webhook import Webhook, drop_our_annotations, keep_the_count


def answers(*steps):
    """A rule that gives each (words, status) once, in order, to the next request that has those words."""
    left = list(steps)

    def rule(link, head):
        if left and all(word in head.split("\r\n")[0] for word in left[0][0].split()):
            return refusal(left.pop(0)[1])

    rule.left = left
    return rule


def always(words, status):
    """With no status, such requests hang."""

    def rule(link, head):
        if words in head.split("\r\n")[0]:
            link.silent = status is None
            return status and refusal(status)

    return rule


@pytest.fixture
def asleep(ns):
    ns.night()
    return ns.create(deployment(replicas=0, original_replicas=3))


@pytest.mark.parametrize("steps", [[("PATCH /apis/", 404)], [("PATCH /apis/", 409), ("GET /deployments/web", 404)]],
                         ids=["patch", "read"])
def test_a_404_in_the_morning_is_retried(ns, start, proxy, asleep, steps):
    start(kubeconfig=proxy.kubeconfig)
    proxy.rule = answers(*steps)
    ns.day()
    eventually(asleep.replicas, 3)
    assert proxy.rule.left == []
    ns.is_clean()


def test_an_object_that_is_deleted_during_a_single_pass_is_no_failure(ns, cli, proxy, asleep):
    proxy.rule = lambda link, head: asleep.delete() if head.startswith("PATCH") and proxy.heads.count(head) == 1 else None
    ns.day()
    assert "scale up" not in cli("--once", kubeconfig=proxy.kubeconfig).stderr


@pytest.mark.parametrize("path", ["/apis/apps/v1", "/apis/apps", "/apis/autoscaling"])
def test_a_404_from_discovery_is_retried(ns, start, proxy, asleep, path):
    ns.day()
    proxy.rule = answers((path, 404))
    daemon = start(kubeconfig=proxy.kubeconfig)
    eventually(asleep.replicas, 3)
    assert proxy.rule.left == [] and not daemon.lines("watching 0 units")


def test_a_custom_kind_is_not_gone_while_it_is_defined(ns, plane, start, proxy):
    install(plane, definition("argoproj.io", "v1alpha1", "Rollout", "rollouts", scale=".spec.replicas"))
    rollout = ns.create(resource("argoproj.io/v1alpha1", "Rollout", "web", {"replicas": 0}, original_replicas=2))
    proxy.rule = answers(*[("/apis/argoproj.io", 404)] * 3)
    daemon = start("--include-resources=rollouts", kubeconfig=plane.write_kubeconfig({"token": plane.token}, {"server": proxy.url}))
    eventually(rollout.replicas, 2)
    assert not daemon.lines("the cluster has no")


@pytest.mark.parametrize("namespaces", [1, 2])
@pytest.mark.parametrize("plural", ["deployments", "horizontalpodautoscalers"])
def test_a_404_on_a_watch_at_night_causes_no_write(ns, plane, start, proxy, plural, namespaces):
    web = ns.create(deployment(downtime="always", downtime_replicas=1))
    scaler = ns.create(hpa())
    scope = [f"--namespace={ns.name},{Space(plane).name}"] if namespaces == 2 else []
    start(*scope, kubeconfig=proxy.kubeconfig)
    eventually(lambda: (scaler.bounds(), web.replicas()), ((1, 1), 1))
    proxy.rule = answers((f"/{plural}?watch=", 404))
    proxy.cut()
    eventually(lambda: proxy.rule.left, [])
    ns.stays(lambda: (scaler.bounds(), web.replicas()), ((1, 1), 1))
    assert len(ns.writes()) == 1
    web.annotate(downtime="never")
    eventually(scaler.bounds, (2, 10))
    ns.is_clean()


@pytest.mark.parametrize("words, status", [
    ("/statefulsets?", 429), ("/pods?", 429), ("/statefulsets?", None), ("/apis/keda.sh", None), ("/namespaces?", 429)])
def test_a_kind_that_cannot_be_read_holds_up_no_other(ns, start, proxy, asleep, words, status):
    ns.day()
    proxy.rule = always(words, status)
    # Nothing times out, so only the gate can let the Deployment through.
    start("--include-resources=deployments,statefulsets", "--api-server-timeout=10m", kubeconfig=proxy.kubeconfig)
    eventually(asleep.replicas, 3)


def test_unread_pods_stop_sleeping_and_wake_nothing(ns, start, proxy, asleep, cli):
    awake = ns.create(deployment("awake"))
    proxy.rule = always("/pods?", 500)
    daemon = start(kubeconfig=proxy.kubeconfig)
    daemon.says("cannot list pods")
    ns.stays(lambda: (awake.replicas(), asleep.replicas()), (3, 0), seconds=1)
    assert "but pods could not be read" in cli("plan", "-n", ns.name, kubeconfig=proxy.kubeconfig, code=1).stdout
    proxy.rule = lambda link, head: None
    eventually(awake.replicas, 0)


def test_a_webhook_that_drops_the_saved_state_leaves_the_workload_up(ns, start, cli):
    web = ns.create(deployment())
    hook = Webhook(ns, web)
    hook.mutate = drop_our_annotations
    ns.night()
    assert "admission dropped the saved state" in cli("--once", code=1).stderr
    assert web.replicas() == 3
    daemon = start()
    daemon.says("WARNING", "admission dropped the saved state")
    ns.stays(web.replicas, 3)
    assert not daemon.lines("scale down") and len(ns.writes()) == 4
    assert len(ns.events("ScaleFailed")) == 1 and ns.events("ScaleDown") == []
    assert "does not keep the annotation" in cli("wake", "deploy/web", "-n", ns.name, "--for=1h", code=1).stderr

    hook.mutate = lambda old, new: []
    ns.day()
    daemon.stop()
    ns.night()
    cli("--once")
    assert (web.replicas(), web.original()) == (0, "3")


def test_a_webhook_that_keeps_the_count_at_zero_does_not_cost_the_size(ns, start, asleep):
    hook = Webhook(ns, asleep)
    hook.mutate = keep_the_count
    daemon = start()
    ns.day()
    daemon.says("WARNING", "admission made spec.replicas 0")
    wait_for(lambda: len(ns.writes()) >= 3, "a retry")
    daemon.kill()
    assert (asleep.replicas(), asleep.original()) == (0, "3") and not daemon.lines("scale up")
    hook.mutate = lambda old, new: []
    start()
    eventually(asleep.replicas, 3)
    ns.is_clean()


def test_a_single_pass_with_no_right_to_patch_ends(ns, cli, account):
    ns.create(statefulset(replicas=0, original_replicas=1))
    ns.create(deployment(replicas=0, original_replicas=2, wake_after="statefulset/db"))
    config = account({"deployments statefulsets horizontalpodautoscalers namespaces pods": "get list watch"})
    done = cli("--once", "-n", ns.name, "--include-resources=deployments,statefulsets", kubeconfig=config, code=1)
    assert "cannot patch" in done.stderr


def test_the_kinds_of_hpas_that_are_gone_are_forgotten(ns, plane, start, proxy):
    start("--include-resources=deployments,horizontalpodautoscalers", kubeconfig=proxy.kubeconfig)
    for number in range(400):
        ns.create(hpa(f"it-{number}", kind=f"Invented{number}", api_version="invented.example.com/v1"))
    plane.call("DELETE", ns.collection("autoscaling/v2", "HorizontalPodAutoscaler"))
    # Changes to HPAs come in order, so this one shows that the daemon has seen the others go.
    eventually(ns.create(hpa("last", downtime="always")).bounds, (1, 10))
    before = len(proxy.heads)
    install(plane, definition("invented.example.com", "v1", "Thing", "things"))
    time.sleep(2)
    assert [head for head in proxy.heads[before:] if "invented" in head] == []


def test_a_flood_of_unrelated_edits_stops_neither_sleeping_nor_waking(ns, start, proxy):
    web = ns.create(deployment(uptime="always", note="<a & b>"))
    beats, patches = itertools.count(), []

    def edit_before_each_write(link, head):
        if head.startswith("PATCH /apis/"):
            patches.append("json-patch" in head)
            web.patch({"metadata": {"annotations": {"example.com/beat": str(next(beats))}}})

    proxy.rule = edit_before_each_write
    start("--deployment-time-annotation=downscaler/note", kubeconfig=proxy.kubeconfig)
    over = threading.Event()

    def flood():
        while not over.wait(1 / 80):
            web.patch({"metadata": {"annotations": {"example.com/flood": str(next(beats))}}})

    threading.Thread(target=flood).start()
    try:
        ns.night()
        eventually(lambda: (web.replicas(), web.original()), (0, "3"))
        ns.day()
        eventually(lambda: (web.replicas(), web.state()), (3, {}))
    finally:
        over.set()
    assert patches == [False, True, False, True]


@pytest.mark.parametrize("change, outcome", [
    ({"metadata": {"annotations": {"downscaler/exclude": "true"}}}, (3, None)), ({"spec": {"replicas": 5}}, (0, "5"))])
def test_a_patch_without_a_version_still_loses_to_a_change_that_matters(ns, start, proxy, change, outcome):
    web = ns.create(deployment())
    edits = [{"metadata": {"annotations": {"example.com/beat": "1"}}}, change]
    proxy.rule = lambda link, head: web.patch(edits.pop(0)) and None if head.startswith("PATCH /apis/") and edits else None
    start(kubeconfig=proxy.kubeconfig)
    ns.night()
    eventually(lambda: edits, [])
    assert any("json-patch" in head for head in proxy.heads)
    ns.stays(lambda: (web.replicas(), web.original()), outcome, seconds=1)


@pytest.mark.parametrize("command", ["wake", "sleep"])
def test_a_dry_run_of_a_request_writes_nothing(ns, plane, cli, command):
    web = ns.create(deployment())
    before = len(plane.audit())
    request = [command, "-n", ns.name, "--for=1h", "--dry-run"]
    assert "deployment/web would be" in cli(*request, "deploy/web").stdout
    assert json.loads(cli(*request, f"ns/{ns.name}", "-ojson").stdout)["dryRun"] is True
    assert "not found" in cli(*request, "deploy/gone", code=1).stderr
    assert {entry["verb"] for entry in plane.audit()[before:] if "selfsubjectreviews" not in entry["requestURI"]} <= {"get", "list"}
    assert (web.wakes(), web.annotation("downscaler/sleep")) == ([], None)


def test_wait_watches_and_does_not_list_again(ns, cli, proxy, asleep):
    done = cli("wake", "deploy/web", "-n", ns.name, "--for=1h", "--wait", "--timeout=8s", "--daemon=none",
               kubeconfig=proxy.kubeconfig, code=1)
    assert "not ready after 8s" in done.stderr
    assert [sum(f"/deployments?{verb}=" in head for head in proxy.heads) for verb in ["limit", "watch"]] == [1, 1]


def test_etcd_is_restored_from_the_night_after_the_morning(ns, plane, start):
    """It comes last, since the controller manager does not get over it."""

    def send(program, sign):
        os.kill(int((plane.folder / f"{program}.pid").read_text()), sign)

    web = ns.create(deployment())
    start(f"--default-downtime=until {timestamp(10)}")
    eventually(web.replicas, 0)
    send("etcd", signal.SIGSTOP)
    shutil.copytree(plane.folder / "etcd", plane.folder / "snapshot")
    send("etcd", signal.SIGCONT)
    eventually(lambda: (web.replicas(), web.state()), (3, {}))
    for beat in range(200):
        web.patch({"metadata": {"labels": {"beat": str(beat)}}})

    send("etcd", signal.SIGKILL)
    wait_for(lambda: not os.path.exists(f"/proc/{int((plane.folder / 'etcd.pid').read_text())}"))
    shutil.rmtree(plane.folder / "etcd")
    (plane.folder / "snapshot").rename(plane.folder / "etcd")
    send("apiserver", signal.SIGKILL)
    wait_for(lambda: not (plane.folder / "ready").exists())
    plane.await_ready()
    eventually(lambda: (web.replicas(), web.state(), "beat" in web.get()["metadata"].get("labels", {})), (3, {}, False))
    assert len(ns.writes()) == 3
