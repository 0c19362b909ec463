"""What the daemon says in each namespace, and what the commands make of it."""

import functools
import json
import re
import time

import pytest

from objects import deployment, hpa, statefulset
from plane import ApiError, timestamp
from space import Live, Space, eventually, refusing_zero

BOTH = "--include-resources=deployments,statefulsets"
HOSTILE = "\x1b[2J<b>x</b>\u202e"


def status_of(space):
    return Live(space.plane, f"{space.path}/configmaps/downscaler-status")


def part(space, name):
    """Empty until it is written."""
    try:
        return next((value for key, value in status_of(space).get().get("data", {}).items() if key.startswith(name)), "")
    except ApiError:
        return ""


def events(space):
    return [entry["event"] for entry in json.loads(part(space, "history") or '{"entries": []}')["entries"]]


def member(plane, admin, space, name, reads_status=True):
    """Runs commands with the Roles of the manual's CI account."""
    kubectl = functools.partial(plane.run, "kubectl", "-n", space.name, "create")
    kubectl("serviceaccount", name)
    roles = {"waker": ["--verb=get,list,watch,patch", "--resource=deployments,statefulsets"],
             "status-reader": ["--verb=get,list,watch", "--resource=configmaps", "--resource-name=downscaler-status"]}
    for role in list(roles)[:1 + reads_status]:
        kubectl("role", f"{role}-{name}", *roles[role])
        kubectl("rolebinding", f"{role}-{name}", f"--role={role}-{name}", f"--serviceaccount={space.name}:{name}")
    return functools.partial(admin, kubeconfig=plane.write_kubeconfig({"token": plane.token_of(space.name, name)}, namespace=space.name))


@pytest.fixture
def team(plane, admin, ns):
    return member(plane, admin, ns, "developer")


@pytest.fixture
def with_policy(start, tmp_path):
    def start_with(*rules, flags=()):
        (tmp_path / "policy.yaml").write_text(json.dumps({"rules": rules}))
        return start(BOTH, f"--policy={tmp_path}/policy.yaml", *flags)

    return start_with


@pytest.fixture
def asleep(ns, start):
    web = ns.create(deployment())
    ns.night()
    web.daemon = start(BOTH)
    eventually(lambda: events(ns), ["slept"])
    return web


def test_one_role_sees_the_real_hours_by_day(ns, with_policy, team):
    ns.create(deployment())
    dusk = timestamp(7200)
    with_policy({"name": "office", "set": {"uptime": f"until {dusk}"}, "maxOptOut": "7d"})
    eventually(lambda: "State: up" in part(ns, "about"), True)
    [item] = json.loads(team("status", "-o", "json").stdout)["items"]
    assert (item["state"], item["nextChange"]) == ("up", dusk) and "from rule office" in item["reason"]
    done = team("explain", "deploy/web")
    assert re.search(r"maxOptOut +7d +rule office", done.stdout) and "?" not in done.stdout and "warning" not in done.stderr


def test_a_wake_past_the_limit_is_told_so_and_a_later_one_still_wakes(ns, plane, admin, with_policy, team):
    web = ns.create(deployment())
    with_policy({"name": "office", "set": {"downtime": "always"}, "maxOptOut": "7d"})
    eventually(lambda: events(ns), ["slept"])
    done = team("wake", "--for=30d", code=1)
    assert "maxOptOut" in done.stdout + done.stderr
    assert "is awake until" in member(plane, admin, ns, "ci")("wake", "--id=ci-1", "--for=2h").stdout
    assert web.replicas() == 3


def test_the_role_without_the_status_still_wakes_and_waits(ns, plane, admin, asleep):
    ci, db = member(plane, admin, ns, "ci", reads_status=False), ns.create(statefulset(replicas=1))
    eventually(db.replicas, 0)
    done = ci("wake", "--id=ci-1", "--for=1h")
    assert asleep.replicas() == 3 and "ask for the right to list and watch ConfigMap downscaler-status" in done.stderr
    eventually(lambda: len(ns.pods()), 4)
    ns.make_ready("app=web")
    assert "StatefulSet" in ci("wake", "--id=ci-1", "--for=1h", "--wait", "--timeout=2s", code=1).stderr
    ns.make_ready()
    ci("wake", "--id=ci-1", "--for=1h", "--wait", "--timeout=30s")
    assert "downscaler-status" in ci("history", code=1).stderr


def test_a_wait_names_the_shared_database_that_is_stuck(ns, plane, with_policy, team):
    data = Space(plane)
    ns.create(deployment())
    data.create(statefulset())
    with_policy({"name": "all", "set": {"downtime": "always"}},
                {"name": "app", "namespaces": ns.name, "set": {"wake-after": f"{data.name}/statefulset/db"}},
                flags=[f"--exclude-namespaces=(?!({ns.name}|{data.name})$).*"])
    eventually(lambda: (events(ns)[-1:], events(data)[-1:]), (["slept"], ["slept"]))
    assert f"waiting for {data.name}/statefulset/db" in team("wake", "--for=1h", "--wait", "--timeout=8s", code=1).stderr
    data.empty()


def test_a_stand_down_and_a_refused_write_show_with_one_role(ns, start, team):
    web = ns.create(deployment())
    start(BOTH)
    with refusing_zero(ns):
        ns.night()
        eventually(lambda: events(ns), ["refused"])
        [item] = json.loads(team("status", "-o", "json").stdout)["items"]
        assert item["phase"] == "falling-asleep" and "keep one" in item["obstacle"]["cause"]
    for _ in range(3):
        eventually(web.replicas, 0)
        web.patch({"spec": {"replicas": 2}}, manager="argocd-controller")
    eventually(lambda: [(one["state"], one["replicas"]) for one in json.loads(team("status", "-o", "json").stdout)["items"]], [("hold", 2)])
    assert "standing down" in team("explain", "deploy/web").stdout


def test_a_wake_that_no_daemon_answers_fails_and_stays_in_force(ns, admin, start, asleep):
    asleep.daemon.stop()
    done = admin("wake", f"ns/{ns.name}", "--for=1h", "--timeout=2s", code=1)
    assert "No daemon has answered" in done.stderr and "is awake" not in done.stdout
    assert "not confirmed" in admin("wake", f"ns/{ns.name}", "--for=2h", "--timeout=0").stdout
    start(BOTH)
    eventually(asleep.replicas, 3)


def test_doctor_blames_a_daemon_whose_pod_is_pending_and_not_the_team(ns, admin):
    ns.create(deployment(replicas=0, original_replicas=3, asleep_until=timestamp(-3600)))
    [finding] = [one for one in json.loads(admin("doctor", "-n", ns.name, "-o", "json", code=1).stdout)["findings"]
                 if one["check"] == "stranded"]
    assert (finding["namespace"], finding["name"]) == ("downscaler", "downscaler") and "Pending" in finding["fix"]


def test_a_status_whose_next_change_is_long_past_says_that_the_daemon_has_not_acted(ns, start, team):
    ns.create(deployment())
    dawn, past = timestamp(7200), timestamp(-600)
    ns.annotate(downtime=f"until {dawn}")
    daemon = start(BOTH)
    eventually(lambda: events(ns), ["slept"])
    daemon.stop()
    status_of(ns).patch({"data": {key: value.replace(dawn, past) for key, value in status_of(ns).get()["data"].items()}})
    [item] = json.loads(team("status", "-o", "json").stdout)["items"]
    assert (item["state"], item["phase"]) == ("up", "waking") and f"the daemon has not acted since {past}" in item["obstacle"]["cause"]


def test_a_wait_fails_for_a_workload_with_a_sleep_of_its_own(ns, admin, asleep):
    ns.create(deployment("api", sleep_until=timestamp(7200)))
    eventually(lambda: "deployment/api" in part(ns, "history"), True)
    assert f"Deployment {ns.name}/api will not be ready" in admin("wake", f"ns/{ns.name}", "--for=1h", "--wait", code=1).stderr


def test_a_cancel_says_what_still_keeps_it_up(ns, admin, asleep):
    admin("wake", f"ns/{ns.name}", "--for=1h")
    asleep.annotate(wake_on_request="2h", last_request=timestamp())
    eventually(lambda: "wake-on-request" in part(ns, "status"), True)
    done = admin("wake", f"ns/{ns.name}", "--cancel")
    assert "back on its schedule" not in done.stdout and re.search(r"It stays up until .*: wake-on-request 2h", done.stdout)


def test_a_booking_is_listed_with_its_owner_in_local_time(ns, plane, admin, asleep, team):
    admin("wake", f"ns/{ns.name}", "--id=release", "--from=2036-03-01T08:00:00Z", "--for=36h")
    for command in [("status",), ("explain", "deploy/web"), ("explain", f"namespace/{ns.name}")]:
        done = team(*command)
        assert re.search(r"release.*1 Mar.*08:00.*2 Mar.*20:00", done.stdout + done.stderr) and '{"' not in done.stdout
    [listed] = json.loads(team("status", "-o", "json").stdout)["overrides"]
    assert listed["id"] == "release" and bool(listed["by"]) == (plane.minor >= 28)


def test_a_time_in_the_past_points_to_the_history(ns, admin, asleep):
    assert "downscaler history" in admin("explain", "deploy/web", "-n", ns.name, f"--at={timestamp(-7200)}").stderr


def test_the_history_outlasts_a_restart_and_is_filtered(ns, admin, start, asleep, team):
    ns.create(statefulset())
    eventually(lambda: "statefulset/db" in part(ns, "history"), True)
    asleep.daemon.kill()
    start(BOTH)
    team("wake", "deploy/web", "--for=1h", "--reason=hotfix")
    admin("pause", f"ns/{ns.name}")
    admin("resume", f"ns/{ns.name}")
    eventually(lambda: events(ns), ["slept", "woke", "paused", "resumed"])
    slept, woke, *_ = json.loads(team("history", "-o", "json").stdout)["items"]
    assert slept["workloads"] == ["deployment/web", "statefulset/db"] and slept["namespace"] == ns.name
    assert (woke["reason"], woke["workloads"]) == ("a wake: hotfix", ["deployment/web"])
    assert "woke" not in team("history", "sts/db").stdout and "woke" in team("history", "deploy/web", "--since=1h").stdout
    time.sleep(2)
    assert team("history", "--since=1s").stdout == ""
    assert f"{ns.name} " in admin("history", "-A").stdout


def test_a_wake_on_a_namespace_takes_few_requests(ns, plane, admin, proxy, asleep):
    config = plane.write_kubeconfig({"token": plane.token}, {"server": proxy.url})
    assert "is awake until" in admin("wake", f"ns/{ns.name}", "--for=1h", kubeconfig=config).stdout
    assert len(proxy.heads) <= 8, [head.split()[1] for head in proxy.heads]


def test_sizes_that_vanish_with_no_daemon_come_back(ns, start):
    web, api, parked = (ns.create(deployment(name, replicas=4, downtime_replicas="1")) for name in ["web", "api", "parked"])
    autoscaler = ns.create(hpa("api", low=4, high=9))
    ns.night()
    daemon = start(BOTH)
    eventually(lambda: (web.replicas(), parked.replicas(), autoscaler.bounds()[0]), (1, 1, 1))
    api.patch({"spec": {"replicas": 1}}, manager="kube-controller-manager", subresource="/scale")
    eventually(lambda: set(events(ns)), {"slept"})
    daemon.kill()
    autoscaler.delete()
    for live in [web, parked]:
        live.patch({"metadata": {"annotations": dict.fromkeys(live.state())}})
    parked.patch({"spec": {"replicas": 0}}, manager="kubectl-edit")
    ns.day()
    start(BOTH)
    ns.stays(lambda: (web.replicas(), api.replicas(), parked.replicas()), (4, 4, 0), seconds=1)
    eventually(lambda: "original" in part(ns, "sizes"), False)


def test_an_undo_with_no_daemon_brings_back_no_earlier_size_and_no_false_advice(ns, plane, start, team, asleep):
    asleep.patch({"spec": {"template": {"metadata": {"annotations": {"version": "2"}}}}})
    eventually(lambda: asleep.annotation("deployment.kubernetes.io/revision"), "2")
    asleep.patch({"spec": {"replicas": 7}})
    eventually(lambda: '"7"' in part(ns, "sizes") and (asleep.replicas(), asleep.original()), (0, "7"))
    asleep.daemon.stop()
    plane.run("kubectl", "-n", ns.name, "rollout", "undo", "deployment/web")
    assert asleep.original() == "3"
    ns.day()
    daemon = start(BOTH)
    eventually(asleep.replicas, 7)

    ns.night()
    eventually(lambda: '"asleep":true' in part(ns, "status"), True)
    daemon.stop()
    asleep.patch({"metadata": {"annotations": dict.fromkeys(asleep.state())}})
    shown = team("status").stdout
    assert " down " in shown and "scale it up" not in shown


def test_explain_does_not_deny_an_hpa_that_one_role_cannot_see(ns, asleep, team):
    assert "Autoscaler:  none" in team("explain", "deploy/web").stdout
    ns.create(hpa())
    eventually(lambda: "Autoscaler:  unknown" in team("explain", "deploy/web").stdout, True)


def test_a_teams_edits_stay_text_and_are_written_over(ns, asleep, team, start):
    asleep.daemon.stop()
    data = status_of(ns).get()["data"]
    status_of(ns).patch({"data": {key: value.replace("inside downtime", json.dumps(HOSTILE)[1:-1]) for key, value in data.items()}})
    for command in [("status",), ("explain", "deploy/web"), ("history",)]:
        shown = team(*command).stdout
        assert "<b>x</b>" in shown and "\x1b" not in shown and "\u202e" not in shown
    start(BOTH)
    eventually(lambda: "inside downtime" in part(ns, "status"), True)
    status_of(ns).delete()
    eventually(lambda: "original-replicas" in part(ns, "sizes"), True)


def test_a_quota_costs_one_warning_and_no_scaling(ns, plane, start, admin):
    quota = ns.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "none"}, "spec": {"hard": {"configmaps": "0"}}})
    quota.patch({"status": {"hard": {"configmaps": "0"}, "used": {"configmaps": "0"}}}, subresource="/status")
    web = ns.create(deployment())
    ns.night()
    daemon = start(BOTH)
    eventually(web.replicas, 0)
    daemon.says("cannot write the status", "quota")
    assert "missing-status" in admin("doctor", "-n", ns.name).stdout
    ns.day()
    eventually(web.replicas, 3)
    assert len(daemon.lines("cannot write the status")) == 1


def test_doctor_believes_the_status_of_a_daemon_whose_settings_it_lacks(ns, admin, start):
    web = ns.create(deployment())
    start("--default-downtime=always")
    eventually(lambda: (web.replicas(), events(ns)), (0, ["slept"]))
    assert "stranded" not in admin("doctor", "-n", ns.name, "--daemon=none").stdout
    assert "write deploy/web" in admin("history", "web", "-n", ns.name).stderr


def test_doctor_misses_no_status_that_is_there(ns, admin, asleep):
    assert "missing-status" not in admin("doctor", "-n", ns.name).stdout


def test_a_restore_that_cannot_read_a_kind_keeps_the_copies(ns, cli, account, asleep):
    asleep.daemon.stop()
    kubeconfig = account({"deployments horizontalpodautoscalers namespaces": "get list patch", "configmaps": "get list delete"}, wide=True)
    cli("restore", kubeconfig=kubeconfig, code=1)
    assert asleep.replicas() == 3 and "original-replicas" in part(ns, "sizes")


def test_a_dry_run_and_a_single_pass_write_none_and_restore_removes_it(ns, plane, start, cli, asleep):
    assert "app.kubernetes.io/instance" not in status_of(ns).get()["metadata"]["labels"]
    asleep.daemon.stop()
    cli("restore", kubeconfig=plane.kubeconfig)
    assert asleep.replicas() == 3 and part(ns, "") == ""
    start(BOTH, "--dry-run").says("scale down")
    cli("--once", BOTH)
    assert asleep.replicas() == 0 and part(ns, "") == ""
