"""`explain`, `status` and `lint` from files, and how the commands behave in a terminal."""

import json
import os
import pty
import subprocess

import pytest
import yaml

from objects import BINARY, OFFICE, deployment, hpa, run
from plane import ROOT

EXAMPLES = ["-f", ROOT / "manifests/examples", "--at=2027-01-08T20:00:00Z"]


def test_explain_shows_settings_autoscaler_rule_and_week():
    done = run("explain", "deploy/api", *EXAMPLES, "--wake-ahead=30m", env={"TZ": "Europe/Berlin"})
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    for line in ["State: down", "Autoscaler: HorizontalPodAutoscaler shop/api, 2-6 replicas", "Next change: Mon 11 Jan 07:00 CET",
                 "uptime Mon-Fri 07:30-20:30 Europe/Berlin namespace shop", "downtime-replicas 1 Deployment api",
                 "wake-ahead 30m --wake-ahead", "grace-period 15m the default",
                 "Sun 10 Jan " + "·" * 48, "Mon 11 Jan " + "·" * 14 + "█" * 27 + "·" * 7]:
        assert line in lines
    assert "Settings: the defaults (no daemon was found), --wake-ahead" in done.stderr


def test_explain_as_json_and_by_the_hpas_name():
    item, = json.loads(run("explain", "HPA", "web", *EXAMPLES, "-ojson").stdout)["items"]
    assert (item["name"], item["autoscalers"][0]["maxReplicas"]) == ("web", 10)
    assert [(phase["from"], phase["state"]) for phase in item["week"][:2]] == [
        ("2027-01-08T20:00:00Z", "down"), ("2027-01-11T06:30:00Z", "up")]
    assert run("explain", "deploy/gone", *EXAMPLES).returncode == 1
    assert "the nearest is deployments" in run("explain", "deploymnt/web", *EXAMPLES).stderr


def test_status_takes_selectors_and_a_daemon_among_the_files():
    web, api = deployment(replicas=0, original_replicas=3), deployment("api")
    web["metadata"]["labels"], api["metadata"]["labels"] = {"tier": "front"}, {"tier": "back"}
    daemon = deployment("py-kube-downscaler")
    daemon["spec"]["template"]["spec"]["containers"][0] |= {
        "args": ["--default-uptime=$(HOURS)"], "env": [{"name": "HOURS", "value": OFFICE}]}
    for selector in ["tier=front", "tier, tier notin (back)"]:
        done = run("status", "-f", "-", "-l", selector, "--at", "2027-01-09 12:00", stdin=yaml.safe_dump_all([web, api, daemon]),
                   env={"TZ": "Asia/Tokyo", "DEFAULT_UPTIME": "always"})
        assert [" ".join(line.split()[:10]) for line in done.stdout.splitlines()[1:]] == [
            "default deployment/web down 0 3 Mon 11 Jan 17:00 JST"]
        assert done.stderr == "Settings: Deployment default/py-kube-downscaler\n"


HEAD = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\n  annotations:\n"


@pytest.mark.parametrize("annotations, line, severity, words", [
    (["downscaler/uptime: Mon-Fri 08:00-18:00 CEST"], 6, "error", "Europe/Berlin"),
    (["a: b", "downscaler/downtimePeriod: always"], 7, "error", "the nearest is downscaler/down"),
    (["kube-downscaler/uptime: always"], 6, "error", "the nearest is downscaler/uptime"),
    (["downscaler/exclude: true"], 6, "error", "quotes"),
    (["downscaler/downscale-replicas: few"], 6, "error", "downscale-replicas"),
    (["downscaler/holidays: 25-12"], 6, "error", "month-day"),
    (["downscaler/downtime: Mon 08:00-08:00 UTC"], 6, "warning", "never matches"),
    (["downscaler/downtime: until 2020-01-01T00:00:00Z"], 6, "warning", "in the past"),
    (["downscaler/downtime: Mon-Fri 07:00-19:00 UTC", f"downscaler/uptime: {OFFICE}"], 7, "error", "covers the whole uptime"),
    (["downscaler/downtime: Mon-Fri 20:00-08:00 UTC"], 6, "warning", "Monday morning is in and Saturday morning is not"),
    (["downscaler/peak: Mon 08:00-09:00 UTC"], 6, "warning", "peak-replicas")])
def test_lint_gives_file_and_line(tmp_path, annotations, line, severity, words):
    (tmp_path / "web.yaml").write_text(HEAD + "".join(f"    {entry}\n" for entry in annotations))
    done = run("lint", "-f", tmp_path)
    finding, = done.stdout.splitlines()
    assert finding.startswith(f"{tmp_path}/web.yaml:{line}: {severity}: Deployment default/web: ") and words in finding
    assert done.returncode == (severity == "error")


def test_lint_passes_what_is_right():
    fine = deployment(downtime="Mon-Sun 20:00-08:00 UTC", uptime=OFFICE, downtime_replicas=1)
    done = run("lint", "-f", ROOT / "manifests/examples", "-f", "-", stdin=yaml.safe_dump_all([fine, hpa(downtime_replicas=1)]))
    assert (done.returncode, done.stdout) == (0, "")


def test_lint_goes_on_past_a_broken_file_and_sees_each_definition(tmp_path):
    (tmp_path / "a.yaml").write_text("a: 1\nb: [")
    (tmp_path / "b.yaml").write_text(yaml.safe_dump(deployment(uptime="soon")))
    (tmp_path / "c.yaml").write_text(yaml.safe_dump_all([deployment(downtime_replicas=0), hpa(downtime_replicas=1)]))
    findings = json.loads(run("lint", "-f", tmp_path, "-o", "json").stdout)["findings"]
    assert [(os.path.basename(finding["file"]), finding["severity"]) for finding in findings] == [
        ("a.yaml", "error"), ("b.yaml", "error"), ("c.yaml", "warning")]
    assert findings[0]["line"] == 2 and "disagrees" in findings[2]["message"]
    assert [finding["code"] for finding in findings] == ["unreadable-file", "invalid-value", "conflicting-settings"]


@pytest.mark.parametrize("arguments, warning", [
    ("status --once --leader-election --dry-run", "--once, --leader-election have no effect on status"),
    ("lint --namespace=shop", "--namespace has no effect on lint"), ("plan --wake-rate=5", "--wake-rate has no effect on plan"),
    ("explain deploy/web --context=prod", "--context has no effect on files"),
    ("report --currency=EUR", "--currency has no effect without --cpu-price, --memory-price or --price")])
def test_a_flag_that_is_taken_and_has_no_effect_says_so(arguments, warning):
    done = run(*arguments.split(), *EXAMPLES)
    assert done.returncode == 0 and done.stderr.splitlines()[0] == f"warning: {warning}"


@pytest.mark.parametrize("arguments", ["-ojson -n shop status", "status --output json --namespace=shop --explicit-include false",
                                       "-o=json status --exclude-deployments= --qps -1 -dry-run"])
def test_flags_may_stand_anywhere_and_be_spelt_as_for_the_peers(arguments):
    assert {item["state"] for item in json.loads(run(*arguments.split(), *EXAMPLES).stdout)["items"]} == {"down"}


def test_colour_only_on_a_terminal():
    def on_terminal(**env):
        reader, writer = pty.openpty()
        subprocess.run([BINARY, "status", *EXAMPLES], stdout=writer, env=env, check=True)
        return os.read(reader, 65536)

    assert b"\x1b[34mdown" in on_terminal() and b"\x1b" not in on_terminal(NO_COLOR="1")
    assert "\x1b" not in run("status", *EXAMPLES).stdout


def test_it_is_a_kubectl_plugin_with_completion(tmp_path):
    for name in ["downscaler", "kubectl-downscaler", "kubectl_complete-downscaler"]:
        (tmp_path / name).symlink_to(BINARY)
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert "kubectl downscaler wake namespace/shop" in run("downscaler", "wake", "--help", binary="kubectl", env=path).stdout
    assert "name a command" in run("downscaler", "-n", "shop", binary="kubectl", env=path).stderr
    assert "explain" in run("__complete", "downscaler", "ex", binary="kubectl", env=path).stdout.split()
    for words, expected in [("wa", "wake"), ("wake --fo", "--for"), ("explain statef", "statefulset/")]:
        script = (f"source <(downscaler completion bash); COMP_WORDS=(downscaler {words}); COMP_CWORD={len(words.split())}; "
                  '_downscaler; echo "${COMPREPLY[@]}"')
        assert run("-c", script, binary="bash", env=path).stdout == expected + "\n"


@pytest.mark.parametrize("arguments, message", [
    ("wake ns/shop", "one of --for"), ("sleep ns/shop --for=1h --cancel", "one of --for"), ("sleep --for=1h", "--yes"),
    ("sleep -A --for=1h", "--yes"), ("status -w -f -", "--watch"), ("status --state=asleep", "unknown"), ("frobnicate", "see --help"),
    ("pause --for=1h --until=18:00", "only one"), (f"wake --for=1h --reason={'x' * 161}", "160"),
    ("wake ns/shop --until=2020-01-01", "not in the future"), ("status -f - -l a=b=c", "selector"),
    ("plan --calendar=office", "NAME=FILE"), (f"plan --calendar=office={ROOT}/README.md", "README.md: it has no BEGIN"),
    ("plan --holidays=office", "--calendar"), ("--wake-rate=-1", "from 0 up"),
    (f"explain web -f {ROOT}/manifests/examples", "write deploy/web or ns/web"),
    (f"status deploymnets -f {ROOT}/manifests/examples", "the nearest is deployments"),
    (f"status pods -f {ROOT}/manifests/examples", "pods do not sleep"), ("doctor shop", "after --namespace"),
    ("status --for=1h", "not a flag of status"), ("--default-uptime --once", "needs a value"), ("--uptme always", "not a flag")])
def test_wrong_usage(arguments, message):
    done = run(*arguments.split())
    assert done.returncode == 2 and message in done.stderr
