"""A shared cluster: the policy file, pauses, and what a team with one Role can see and ask for."""

import functools
import json
import os
import pty
import subprocess
import time

import pytest

from daemon import Daemon
from objects import BINARY, deployment, pod_spec, resource, statefulset
from plane import MERGE_PATCH, ROOT, timestamp, wait_for
from space import Live, Space, eventually

BOTH = "--include-resources=deployments,statefulsets"
DAEMON = "/apis/apps/v1/namespaces/downscaler/deployments/downscaler"
CONTROL = "/api/v1/namespaces/downscaler/configmaps/downscaler-control"


@pytest.fixture
def team_config(account):
    """Much what the role `edit` gives."""
    return account({"deployments statefulsets cronjobs horizontalpodautoscalers services pods configmaps": "get list watch patch"})


@pytest.fixture
def team(admin, team_config):
    return functools.partial(admin, kubeconfig=team_config)


@pytest.fixture
def asleep(ns, start):
    """By a flag of the daemon's, and with a calendar that only the daemon has."""
    web, db = ns.create(deployment(holidays="none")), ns.create(statefulset())
    web.dawn = timestamp(7200)
    web.daemon = start(BOTH, f"--default-downtime=until {web.dawn}")
    eventually(lambda: (web.replicas(), db.replicas()), (0, 0))
    return web, db


def label(space, **labels):
    space.patch({"metadata": {"labels": labels}})


def test_rules_follow_labels_and_the_file(ns, plane, start, tmp_path):
    def publish(content):
        (tmp_path / "next").write_text(content)
        (tmp_path / "next").replace(tmp_path / "policy.yaml")

    rules = "rules: [{name: dev, namespaceSelector: env=dev, locked: true, set: {downtime: %s}}]"
    publish(rules % "always")
    web = ns.create(deployment(exclude="true"))
    daemon = start(f"--policy={tmp_path}/policy.yaml")
    label(ns, env="dev")
    eventually(web.replicas, 0)
    eventually(lambda: ["rule dev is locked" in event["message"] for event in ns.events("SuspiciousConfiguration")], [True])
    assert web.annotation("downscaler/asleep-because") == "inside downtime always, from rule dev"
    publish(rules % "sometimes")
    daemon.says("WARNING", "keeping the last good policy", "policy.yaml:1")
    publish("# The same.\n" + rules % "always")
    daemon.says("read the policy again")
    ns.stays(web.replicas, 0, seconds=1)
    assert len(ns.writes()) == 1
    publish(rules % "never")
    eventually(web.replicas, 3)
    publish(rules % "always")
    eventually(web.replicas, 0)
    label(ns, env="prod")
    eventually(lambda: (web.replicas(), web.state()), (3, {}))


def test_without_the_status_one_role_sees_what_the_daemon_wrote_and_no_guess(ns, asleep, admin, account):
    team = functools.partial(admin, kubeconfig=account({"deployments statefulsets": "get list watch patch"}))
    web, _ = asleep
    ns.create(deployment("awake", exclude="true"))
    web.daemon.stop()
    web.annotate(holidays="office")
    done = team("status", "-o", "json")
    items = {item["name"]: item for item in json.loads(done.stdout)["items"]}
    assert {name: (item["state"], item["nextChange"]) for name, item in items.items()} == {
        "web": ("down", web.dawn), "db": ("down", web.dawn), "awake": ("unknown", None)}
    assert "from --default-downtime" in items["db"]["reason"] and items["web"]["warnings"] == [] and "warning" not in done.stderr
    week = json.loads(team("explain", "deploy/web", "-o", "json").stdout)["items"][0]["week"]
    assert [(phase["state"], phase["until"] == web.dawn) for phase in week] == [("down", True), ("unknown", False)]
    assert "? unknown" in team("explain", "deploy/web").stdout


@pytest.mark.parametrize("target", [["-l", "!zzz"], ["namespace/NAME"], []], ids=["selector", "namespace", "nothing"])
def test_one_role_wakes_all_of_it(ns, plane, asleep, team, target):
    web, db = asleep
    target = [word.replace("NAME", ns.name) for word in target]
    done = team("wake", *target, "--for=2h", "--reason=a demo")
    assert [line.split()[:3] for line in done.stdout.splitlines()] == [["deployment/web", "is", "awake"], ["statefulset/db", "is", "awake"]]
    eventually(lambda: (web.replicas(), db.replicas()), (3, 2))
    asked = f', asked by system:serviceaccount:{ns.name}:limited-{ns.name}: "a demo"' if plane.minor >= 28 else ': "a demo"'
    web.daemon.says("scale up StatefulSet", asked)
    eventually(lambda: [asked in event["message"] for event in ns.events("ScaleUp")], [True, True])
    assert team("status").stdout.count(asked) == 2
    team("wake", *target, "--cancel")
    eventually(lambda: (web.replicas(), db.replicas(), web.wakes()), (0, 0, []))


def test_a_request_that_nothing_will_follow_fails(ns, plane, admin):
    web = ns.create(deployment(replicas=0, original_replicas=3, sleep_until=timestamp(7200)))
    done = admin("wake", f"ns/{ns.name}", "--for=1h", "--wait", code=1)
    assert "is awake" not in done.stdout and "web will not follow: sleep-until" in done.stderr
    web.annotate(sleep_until=None)
    ns.annotate(exclude="true")
    done = admin("sleep", f"ns/{ns.name}", "--for=1h", code=1)
    assert "is asleep" not in done.stdout and "exclude true" in done.stderr
    plane.call("PATCH", DAEMON, {"spec": {"replicas": 0}}, MERGE_PATCH)
    try:
        done = admin("wake", "deploy/web", "-n", ns.name, "--for=1h", code=1)
        assert "is awake" not in done.stdout and "scaled to zero" in done.stderr
    finally:
        plane.call("PATCH", DAEMON, {"spec": {"replicas": 1}}, MERGE_PATCH)


def test_each_person_has_a_wake_of_their_own(ns, plane, admin, team):
    web = ns.create(deployment())
    admin("wake", "deploy/web", "-n", ns.name, "--for=3d", "--reason=a release")
    [first] = web.wakes()
    if plane.minor >= 28:
        assert "It stays awake after that" in team("wake", "deploy/web", "--for=10m").stdout
        team("wake", "deploy/web", "--for=5d")
        assert "It still has the wake" in team("wake", "deploy/web", "--cancel").stdout
        team("pause", "deploy/web", "--for=1h", "--reason=a test")
        team("resume", "deploy/web")
        assert web.wakes() == [first]
    assert "shortens" in team("wake", "deploy/web", "--for=1h", "--replace").stdout and web.wakes()[0]["until"] < first["until"]
    done = team("wake", "deploy/web", "--for=200")
    assert "stays awake until" in done.stdout and "200 counts in seconds" in done.stderr
    assert time.strftime(" %Y ", time.gmtime(time.time() + 3650 * 86400)) in team("wake", "deploy/web", "--for=3650d").stdout


def test_what_one_role_asks_of_a_namespace_ranks_as_if_it_were_written_there(ns, plane, asleep, admin, team):
    if plane.minor < 28:
        pytest.skip("everyone shares one wake")
    web, db = asleep
    whole = f"namespace/{ns.name}"
    admin("wake", whole, "--id=ci", "--for=1h")
    assert "the wake ci" in team("sleep", whole, "--for=1h", code=1).stderr
    eventually(lambda: (web.replicas(), db.replicas()), (3, 2))
    admin("wake", whole, "--id=ci", "--cancel")

    team("wake", whole, "--for=1h")
    admin("sleep", "deploy/web", "-n", ns.name, "--for=1h")
    eventually(lambda: (web.replicas(), db.replicas()), (0, 2))
    assert admin("wake", whole, "--cancel").stdout.count("It still has the wake user-") == 1
    assert admin("wake", whole, "--cancel", "--replace").stdout.count("this ends a wake") == 1
    eventually(lambda: (db.replicas(), web.wakes(), db.wakes()), (0, [], []))

    team("pause", "deploy/web", "--for=2h")
    assert "stays paused until" in admin("pause", "deploy/web", "-n", ns.name, "--for=1m").stdout


def test_a_pause_of_the_cluster_is_one_write_and_holds_both_ways(ns, plane, start, admin):
    down = ns.create(deployment(downtime="always"))
    daemon = start(serve=True)
    eventually(down.replicas, 0)
    try:
        assert admin("pause", "-A", "--reason=upgrade").stdout == "the cluster is paused until it is resumed\n"
        eventually(lambda: daemon.metric(f'paused_workloads{{namespace="{ns.name}"}}'), 1)
        later = ns.create(deployment("later", downtime="always"))
        down.annotate(downtime="never")
        ns.stays(lambda: (down.replicas(), later.replicas()), (0, 3), seconds=1)
        assert "a pause with no end" in admin("wake", "deploy/web", "-n", ns.name, "--for=1h", code=1).stderr
        findings = json.loads(admin("doctor", "-n", ns.name, "-o", "json").stdout)["findings"]
        assert [(finding["check"], "upgrade" in finding["message"]) for finding in findings] == [("paused", True)]
    finally:
        admin("resume", "-A")
    eventually(lambda: (down.replicas(), later.replicas()), (3, 0))
    assert "annotations" not in plane.call("GET", CONTROL)["metadata"]
    admin("wake", "-A", "--for=1h")
    eventually(later.replicas, 3)
    admin("wake", "-A", "--cancel")
    eventually(later.replicas, 0)


def test_restore_ignores_a_pause_and_namespaces_go_by_label(ns, plane, admin):
    other, web = Space(plane), ns.create(deployment(replicas=0, original_replicas=3))
    for space in [ns, other]:
        label(space, team=ns.name)
    assert admin("pause", "namespace", "-l", f"team={ns.name}", "--for=1h").stdout.count("is to be paused until") == 2
    assert "for ever" in admin("pause", "deploy/web", "-n", ns.name, code=2).stderr
    admin("restore", "-n", ns.name)
    assert (web.replicas(), other.annotation("downscaler/pause") is None) == (3, False)
    assert "no namespace matches" in admin("resume", "namespace", "-l", "team=nobody", code=1).stderr


@pytest.mark.parametrize("answer, code", [("n", 1), ("y", 0)])
def test_a_bare_sleep_asks_first(ns, plane, answer, code):
    ns.create(deployment())
    ours, theirs = pty.openpty()
    os.write(ours, f"{answer}\n".encode())
    done = subprocess.run([BINARY, "sleep", "-n", ns.name, "--for=1h"], stdin=theirs, capture_output=True, text=True,
                          env={"KUBECONFIG": str(plane.kubeconfig)})
    assert f"Put namespace {ns.name} down" in done.stderr
    assert (done.returncode, ns.annotation("downscaler/sleep") is None) == (code, code == 1)


def test_a_rollback_revives_no_request_and_no_note(ns, plane, asleep, admin):
    web, _ = asleep

    def replica_sets():
        return [one["metadata"]["annotations"] for one in plane.call("GET", ns.collection("apps/v1", "ReplicaSet"))["items"]
                if one["metadata"]["name"].startswith("web")]

    admin("wake", "deploy/web", "-n", ns.name, "--for=1h")
    eventually(lambda: (web.replicas(), ["downscaler/wake." in "".join(one) for one in replica_sets()]), (3, [True]))
    plane.run("kubectl", "-n", ns.name, "set", "image", "deploy/web", "app=app:2")
    eventually(lambda: len(replica_sets()), 2)
    admin("wake", "deploy/web", "-n", ns.name, "--cancel")
    eventually(web.replicas, 0)
    plane.run("kubectl", "-n", ns.name, "rollout", "undo", "deploy/web")
    web.daemon.says("a rollback has brought")
    ns.stays(lambda: (web.replicas(), web.original()), (0, "3"), seconds=1)
    admin("wake", "deploy/web", "-n", ns.name, "--for=2h")
    eventually(lambda: (web.replicas(), web.state()), (3, {}))


def test_the_commands_know_the_charts_policy_and_its_limit(ns, plane, admin, tmp_path):
    ns.create(deployment())
    policy = {"rules": [{"name": "dev", "set": {"downtime": "always", "grace-period": "0"}, "maxOptOut": "1d"}]}
    (tmp_path / "values.json").write_text(json.dumps({"policy": policy, "constrainedNamespaces": [ns.name]}))
    plane.run("helm", "install", "own", ROOT / "manifests/chart", "-n", "default", "-f", tmp_path / "values.json")
    own = ["-n", ns.name, "--daemon=default/own-downscaler"]
    try:
        assert "rule dev" in admin("explain", "deploy/web", *own).stdout
        for refused in [["wake", "--for=2d"], ["wake", "deploy/web", "--for=2d"], ["pause"]]:
            assert "at most 24h" in admin(*refused, *own, code=1).stderr
        assert not [key for live in [ns, *ns.created] for key in live.get()["metadata"].get("annotations", {}) if "until" in key]
        (tmp_path / "new.yaml").write_text("rules: []")
        assert "Hours asleep: 168 -> 0" in admin("plan", "--diff", "--policy", tmp_path / "new.yaml", *own).stdout
        admin("wake", "--for=23h", *own)
    finally:
        plane.run("helm", "uninstall", "own", "-n", "default", "--no-hooks")


def test_status_watches_impersonates_and_reads_far_pods_only_if_it_must(ns, plane, start, admin, team_config):
    web = ns.create(deployment())
    start()
    watcher = Daemon([BINARY, "status", "-w", "--grace-period=0", "-n", ns.name], {"KUBECONFIG": str(plane.kubeconfig)})
    watcher.says("deployment/web", "up")
    ns.night()
    watcher.says("deployment/web", "down", " 0 ")
    watcher.stop()
    assert len(watcher.lines("NAMESPACE")) == 1
    assert "/api/v1/pods" not in admin("status", "-n", ns.name, "--debug").stderr
    pod = Space(plane).create(resource("v1", "Pod", "batch", deployment()["spec"]["template"]["spec"], force_uptime="true"))
    eventually(web.replicas, 3)
    assert "from pod" in admin("status", "-n", ns.name, "--grace-period=0").stdout
    assert " unknown " in admin("status", "-n", ns.name, "--grace-period=0",
                                f"--as=system:serviceaccount:{ns.name}:limited-{ns.name}").stdout
    plane.call("DELETE", pod.path + "?gracePeriodSeconds=0")


def test_a_wait_that_times_out_says_why(ns, admin):
    ns.create(deployment(replicas=1))
    eventually(lambda: len(ns.pods()), 1)
    waiting = {"waiting": {"reason": "ImagePullBackOff", "message": "no such image"}}
    ns.pods()[0].patch({"status": {"containerStatuses": [{"name": "app", "image": "app:1", "imageID": "", "ready": False,
                                                          "restartCount": 0, "state": waiting}]}}, subresource="/status")
    done = admin("wake", "-n", ns.name, "--for=1h", "--wait", "--timeout=1s", code=1)
    assert "container app: ImagePullBackOff: no such image" in done.stderr


def test_completion_offers_live_names(ns, admin):
    ns.create(deployment())
    assert admin("__complete", "wake", "-n", ns.name, "deploy/").stdout == "deploy/web\n"
    assert admin("__complete", "explain", "-n", ns.name, "deploy", "w").stdout == "web\n"
    assert ns.name in admin("__complete", "status", "-n", "test-").stdout.split()


def test_a_pod_under_a_lock_and_a_bad_pause_of_the_cluster_get_warnings(ns, plane, start, tmp_path):
    (tmp_path / "policy.yaml").write_text("rules: [{name: dev, locked: true, set: {downtime: always}}]")
    web = ns.create(deployment())
    ns.create(resource("v1", "Pod", "runner", pod_spec(), force_uptime="true"))
    daemon = start(f"--policy={tmp_path}/policy.yaml")
    eventually(lambda: [event["involvedObject"]["kind"] for event in ns.events("SuspiciousConfiguration")], ["Pod"])
    eventually(web.replicas, 0)

    def warned():
        listed = plane.call("GET", "/api/v1/namespaces/downscaler/events?fieldSelector=involvedObject.name%3Ddownscaler-control")
        return " ".join(event["message"] for event in listed["items"])

    plane.run("kubectl", "apply", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {
        "name": "downscaler-control", "namespace": "downscaler"}}))
    control = Live(plane, CONTROL)
    try:
        for key, named in [("paused_until", "tomorrow"), ("pased_until", "pased-until")]:
            control.annotate(**{key: "tomorrow"})
            daemon.says("WARNING", named)
            wait_for(lambda: named in warned())
    finally:
        control.annotate(paused_until=None, pased_until=None)
