"""The policy file, and kubectl's habits, on files."""

import json

import pytest
import yaml

from dump import changed
from objects import OFFICE, annotations, deployment, hpa, pod_spec, resource, run, statefulset
from plane import ROOT

NIGHT = "--at=2027-01-08T19:00:00Z"
EXAMPLE = ROOT / "manifests/policy.example.yaml"
SCHEMA = json.loads((ROOT / "manifests/policy.schema.json").read_text())


def namespace(name, **labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def inside(name, body):
    return changed(body, metadata__namespace=name)


def daemon(policy):
    container = {"name": "downscaler", "args": ["--policy=/etc/it/policy.yaml"], "volumeMounts": [{"name": "it", "mountPath": "/etc/it"}]}
    pod = {"containers": [container], "volumes": [{"name": "it", "configMap": {"name": "files"}}]}
    return [inside("tools", changed(deployment("downscaler", 1), spec__template__spec=pod)),
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "files", "namespace": "tools"},
             "data": {"policy.yaml": json.dumps(policy)}}]


def hours(selector, uptime=OFFICE, **more):
    return {"name": selector, "namespaceSelector": selector, "set": {"uptime": uptime} | more}


TEAMS = [namespace("a", env="dev"), namespace("b", env="test"), namespace("c", env="prod"),
         *[inside(name, deployment()) for name in "abc"], inside("a", deployment("api", 0, original_replicas=2)), inside("a", hpa())]
CLUSTER = TEAMS + daemon({"rules": [hours("env=dev")]})


def on(objects, *arguments, code=0, **more):
    done = run(*arguments, "-f", "-", NIGHT, stdin=yaml.safe_dump_all(objects), **more)
    assert done.returncode == code, done.stderr
    return done


def lines(done):
    return [" ".join(line.split()) for line in done.stdout.splitlines()]


@pytest.fixture
def policy(tmp_path):
    def write(content):
        (tmp_path / "policy.yaml").write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return f"--policy={tmp_path}/policy.yaml"

    return write


def test_the_shipped_example_is_sound():
    done = run("lint", "--policy", EXAMPLE)
    assert (done.returncode, done.stdout) == (0, "")


def test_lint_gives_every_flaw_a_line_and_start_up_stops_at_the_first(policy):
    flag = policy(b"rules:\n  - name: a\n    set: {uptme: always}\n  - name: b\n    selector: a=b=c\n    set: {schedule: office}\n")
    done = run("lint", flag)
    assert done.returncode == 1 and [line.split(":")[1:3] for line in done.stdout.splitlines()] == [
        ["3", " error"], ["5", " error"], ["6", " error"]]
    done = run("--once", flag)
    assert done.returncode == 2 and "policy.yaml:3:" in done.stderr


def test_lint_knows_the_schedules_and_locks_of_the_policy(policy):
    flag = policy({"schedules": {"office": {"uptime": OFFICE}}, "rules": [{"name": "all", "locked": True, "allow": ["schedule"]}]})
    assert on([deployment(schedule="office")], "lint", flag).stdout == ""
    assert "the nearest is office" in on([deployment(schedule="ofice")], "lint", flag, code=1).stdout
    assert "rule all is locked" in on([deployment(exclude="true")], "lint", flag).stdout


@pytest.mark.parametrize("content", [
    "---\r\n---\r\nRules:\r\n- NamespaceSelector: ' env = dev '\r\n  name: env=dev\r\n  set:\r\n    downscaler/Uptime: {}\r\n",
    "\ufeffschedules:\nrules:\n- {{name: env=dev, namespaceSelector: [env=dev], locked: no, set: {{uptime: [{}]}}}}"])
def test_a_policy_as_people_type_it(policy, content):
    clean = on(TEAMS, "plan", policy({"rules": [hours("env=dev")]})).stdout
    assert "3 -> 0" in clean and on(TEAMS, "plan", policy(content.format(OFFICE).encode())).stdout == clean


def test_the_schema_has_the_keys_that_the_program_and_the_chart_have(policy):
    definitions = SCHEMA["definitions"]
    assert definitions.items() <= json.loads((ROOT / "manifests/chart/values.schema.json").read_text())["definitions"].items()
    assert run("lint", policy({"rules": [{"locked": True, "allow": definitions["settingKey"]["enum"]}]})).returncode == 0
    said = run("lint", policy({"rules": [{"zzz": 1}]})).stdout
    assert said.strip().endswith("write one of " + ", ".join(definitions["rule"]["properties"]))


def test_diff_names_the_namespaces_whose_week_changes(policy):
    flag = policy({"rules": [hours("env=dev", **{"downtime-replicas": 1}), hours("env=test")]})
    changes = json.loads(on(CLUSTER, "plan", flag, "--diff", "-o", "json").stdout)["changes"]
    assert {(one["namespace"], one["before"]["hoursAsleep"], one["after"]["hoursAsleep"], one["after"]["replicas"]) for one in changes} == {
        ("a", 118, 118, 1), ("b", 0, 118, None)}
    done = on(CLUSTER, "plan", flag, "--diff")
    assert lines(done)[-4:] == ["namespace b: deployment/web",
                                "Hours asleep: 0 -> 118 in the coming week, 0 -> 6160 in the year. First on Fri 08 Jan 19:00 UTC:",
                                "- up: no schedule is set", f"+ down: outside uptime {OFFICE}, from rule env=test"]
    assert "changes in 2 of 4 namespaces" in done.stderr
    assert on(CLUSTER, "plan", flag, "--diff", "--exit-code", code=1).stdout == done.stdout
    assert on(CLUSTER, "plan", policy({"rules": [hours("env in (dev)")]}), "--diff", "--exit-code").returncode == 0
    assert on(CLUSTER, "plan", policy({"rules": [hours("env in (dev)")]}), "--diff").stdout == ""


def test_diff_groups_what_changes_alike_and_begins_with_those_who_lose_their_hours(policy):
    teams = [item for number in range(40) for name in [f"team-{number:02}"]
             for item in [namespace(name, env="dev"), inside(name, deployment(name)), inside(name, deployment("db"))]]
    for number in [17, 23, 38]:
        teams[number * 3]["metadata"]["annotations"] = annotations(uptime="Mon-Sat 06:00-22:00 UTC")
    flag = policy({"rules": [hours("env=dev") | {"locked": True}]})
    shown = lines(on(teams + daemon({"rules": []}), "plan", flag, "--diff"))
    assert shown[:2] == ["3 namespaces, with 6 workloads: team-17, team-23, team-38", "! The team's own uptime would be ignored."]
    assert len(shown) == 12 and shown[7].startswith("37 namespaces, with 74 workloads: team-00, team-01")


@pytest.mark.parametrize(("rule", "expected"), [
    (hours("env=dev", holidays="01-18..12-31"), "! It would sleep through nearly all of the coming year."),
    (hours("env=dev", holidays="12-24"), "Hours asleep: 118 -> 118 in the coming week, 6160 -> 6170 in the year. First on Fri 24 Dec 2027"),
    (hours("env=dev", OFFICE + ", last Sat 08:00-20:00 UTC"), "First on Sat 30 Jan 08:00 UTC"),
    (hours("env=dev", downtime="2029-02-01 13:00-24:00 UTC"), "First on Thu 01 Feb 2029 13:00 UTC"),
    (hours("env=dev", **{"wake-on-deploy": "off"}), "Settings: wake-on-deploy unset -> off"),
    (hours("env=dev") | {"maxOptOut": "3d"}, "Settings: maxOptOut unset -> 3d"),
    (hours("env=dev", **{"wake-on-request": "60m", "wake-ahead": "auto"}),
     "Settings: wake-ahead unset -> auto; wake-on-request unset -> 1h")])
def test_diff_sees_what_the_coming_week_does_not_show(policy, rule, expected):
    assert expected in on(CLUSTER, "plan", policy({"rules": [rule]}), "--diff", "--exit-code", code=1).stdout


def test_diff_takes_other_words_for_the_same_for_no_change(policy):
    rule = hours("env=dev", "Mon-Thu 08:00-18:00 UTC, Fri 08:00-18:00 Etc/UTC", overtime="off", **{"wake-ahead": "0s"})
    assert on(CLUSTER, "plan", policy({"rules": [rule]}), "--diff", "--exit-code").stdout == ""


def test_diff_lets_a_shared_database_follow_its_users_all_year(policy):
    def rules(uptime):
        return {"rules": [hours("env=dev", uptime, **{"wake-after": "b/deployment/web"}), hours("env=test", "never")]}

    changes = json.loads(on(TEAMS + daemon(rules(OFFICE)), "plan", policy(rules(OFFICE + ", 12-25 08:00-18:00 UTC")), "--diff", "-o",
                            "json").stdout)["changes"]
    assert {one["namespace"]: one["after"]["hoursAsleepInAYear"] for one in changes} == {"a": 6150, "b": 6150}


def test_a_comma_within_braces_is_explained(policy):
    assert "in quotes" in run("lint", policy(b"rules: [{name: a, set: {uptime: Mon 08:00-09:00 UTC, last Sat 08:00-09:00 UTC}}]")).stdout


def test_lint_refuses_holidays_that_fill_the_year_wherever_they_are_written(policy):
    year = "01-11..12-31"
    for objects, flags in [([deployment(holidays=year)], []), ([], [f"--holidays={year}"]),
                           ([changed(namespace("a"), metadata__annotations=annotations(holidays=year))], [])]:
        assert "255 weekdays of the coming year" in on(objects, "lint", *flags, code=1).stdout
    for content in [{"rules": [hours("env=dev", holidays=year)]}, {"schedules": {"office": {"holidays": year}}}]:
        assert "255 weekdays of the coming year" in on([], "lint", policy(content), code=1).stdout
    assert on([deployment(holidays="07-01..08-31, 2026-01-11..2026-12-31")], "lint").stdout == ""


def test_plan_takes_a_selector_and_a_daemon_and_sums_up():
    assert on(CLUSTER, "plan", "--daemon=auto").stderr.splitlines()[-1] == "5 workloads: 2 up, 2 down, 1 excluded; 1 to change"
    assert on(CLUSTER, "plan").stderr.splitlines()[-1] == "5 workloads: 4 up, 1 excluded; 1 to change"
    tagged = changed(deployment("tagged"), metadata__labels={"tier": "db"})
    assert [line.split()[1] for line in lines(on([tagged, *TEAMS], "plan", "-l", "tier=db"))] == ["NAME", "deployment/tagged"]


def test_a_pod_may_force_only_its_own_namespace(tmp_path):
    (tmp_path / "policy.yaml").write_text("rules: []")
    policy = f"--policy={tmp_path}/policy.yaml"
    pod = inside("a", resource("v1", "Pod", "batch", pod_spec(), force_uptime="true"))
    for flags, up in [([], "abc"), (["--pod-force-uptime=namespace"], "a"), (["--pod-force-uptime", "namespace"], "a"),
                      ([policy], "a"), ([policy, "--pod-force-uptime", "cluster"], "abc"), ([policy, "--pod-force-uptime"], "abc")]:
        items = json.loads(on([pod, *TEAMS], "plan", "--default-downtime=always", "-o", "json", *flags).stdout)["items"]
        assert {item["namespace"] for item in items if item["state"] == "up"} == set(up)


def test_the_forms_of_status():
    assert lines(on(CLUSTER, "status", "-o", "name", "--state=Down")) == ["deployment.apps/api", "deployment.apps/web"]
    assert lines(on(CLUSTER, "status", "--no-headers", "-n", "b"))[0].startswith("b deployment/web up 3")
    assert "hpa/web(2-10)" in on(CLUSTER, "status", "-o", "wide").stdout
    assert yaml.safe_load(on(CLUSTER, "status", "-o", "yaml").stdout) == json.loads(on(CLUSTER, "status", "-o", "json").stdout)
    assert lines(on(CLUSTER, "status", "namespaces", "-l", "env!=prod,env")) == [
        "NAMESPACE STATE ASLEEP NEXT CHANGE PHASE REASON",
        f"a down 1/2 Mon 11 Jan 08:00 UTC falling-asleep outside uptime {OFFICE}, from rule env=dev; still running: "
        "Deployment web: the daemon has not put it down yet; if this lasts, run `downscaler doctor`",
        "b up 0/1 - awake no schedule is set"]


def test_only_the_daemon_is_taken_for_the_daemon():
    def installed(ns, name, *flags, **labels):
        pod = {"containers": [{"name": "app", "args": list(flags)}]}
        return changed(inside(ns, deployment(name, 1)), spec__template__spec=pod, metadata__labels=labels)

    label = {"app.kubernetes.io/component": "downscaler"}
    images = installed("media", "image-downscaler", "--width=80")
    assert "no daemon was found" in on([*TEAMS, images], "status").stderr
    ours = installed("tools", "night", "--default-downtime=always", **label)
    for other in [images, installed("old", "kube-downscaler"), installed("lab", "theirs", "--default-uptime=soon", **label)]:
        done = on([*TEAMS, other, ours], "status", "-n", "b")
        assert "Settings: Deployment tools/night\n" in done.stderr and "from --default-downtime" in done.stdout


def test_a_namespace_says_what_runs_in_it_and_what_never_does():
    def told(*objects, **settings):
        space = changed(namespace("a"), metadata__annotations=annotations(**settings))
        done = on([space, *[inside("a", body) for body in objects]], "status", "namespaces", "-o", "json")
        return json.loads(done.stdout)["namespaces"][0]

    asleep = told(deployment(replicas=0, original_replicas=3), statefulset(), uptime=OFFICE)
    assert (asleep["phase"], [(one["name"], one["reason"]) for one in asleep["running"]]) == (
        "asleep", [("db", "its kind is not in --include-resources")])
    for uptime in [OFFICE, "always"]:
        empty = told(deployment(replicas=0), uptime=uptime)
        assert empty["phase"] == "asleep" and "0 replicas by day too" in empty["stopped"][0]["reason"]
    assert told(deployment(replicas=0), deployment("api"))["phase"] == "awake"


def test_explain_draws_each_week_of_a_namespace_once():
    done = on([*CLUSTER, inside("a", deployment("always", uptime="always"))], "explain", "namespace/a")
    assert (done.stdout.count("The coming week"), done.stdout.count("Deployment a/")) == (2, 3)


def test_a_far_time_has_its_year_and_a_time_may_have_a_zone():
    assert "Mon 22 Dec 2036" in on([deployment(downtime="always", wake_until="2036-12-22")], "status").stdout
    for typed, instant in [("2027-07-01 18:00 europe/berlin", "2027-07-01T16:00:00Z"), ("2027-07-01 18:00 UTC", "2027-07-01T18:00:00Z")]:
        assert json.loads(run("status", "-f", "-", "--at", typed, "-o", "json", stdin=json.dumps(deployment())).stdout)["at"] == instant
    assert json.loads(run("status", "-f", "-", "--at=18:00 Asia/Tokyo", "-o", "json", stdin=json.dumps(deployment())).stdout)[
        "at"].endswith("T09:00:00Z")


def test_report_says_what_it_did_not_count_until_a_daemon_is_installed():
    assert "leaves them out: statefulsets (1)" in on([*TEAMS, statefulset()], "report").stderr
    assert "leaves them out" not in on([*CLUSTER, statefulset()], "report").stderr


def test_version_and_suggestions():
    assert run("version").stdout == run("--version").stdout != ""
    assert "nearest" not in run("frobnicate").stderr + run("status", "--zzzzzz").stderr
    assert "nearest" not in on([deployment(frobnicate="1")], "plan").stderr
