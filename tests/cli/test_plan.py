"""`plan` from files, and the command line itself."""

import datetime
import json
import subprocess
import zoneinfo

import pytest
import yaml

from objects import BINARY, OFFICE, cronjob, deployment, hpa, resource, run
from plane import ROOT

NIGHT = "--at=2027-01-08T19:00:00Z"
WEB = deployment(uptime=OFFICE)


def plan(*arguments, stdin=json.dumps(WEB), code=0, **more):
    done = run("plan", "-f", "-", NIGHT, "-o", "json", *arguments, stdin=stdin, **more)
    assert done.returncode == code, done.stderr
    return json.loads(done.stdout)["items"]


def test_the_kinds_file_says_what_is_cluster_scoped():
    pool = resource("karpenter.sh/v1", "NodePool", "gpus", {"limits": {"cpu": "64"}}, downtime="always")
    [item] = plan(f"--kinds-file={ROOT}/manifests/kinds.example.yaml", stdin=json.dumps(pool))
    assert (item["namespace"], [change["to"] for change in item["changes"]]) == ("", ["0"])


@pytest.mark.parametrize("settings, warns", [({"uptime": OFFICE}, True), ({"wake_on_job": "2h"}, False)])
def test_a_kind_that_is_left_out_is_named_unless_its_setting_works_anyway(settings, warns):
    done = run("plan", "-f", "-", stdin=yaml.safe_dump_all([WEB, cronjob("backup", "0 2 * * *", **settings)]))
    assert ("leaves them out" in done.stderr) == warns


def test_the_json_format():
    shop = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default", "annotations": {"downscaler/uptime": OFFICE}}}
    done = run("plan", "-f", "-", NIGHT, "-o", "json", stdin=yaml.safe_dump_all([shop, deployment(), hpa(low=1, downtime_replicas=1)]))
    assert json.loads(done.stdout) == {"at": "2027-01-08T19:00:00Z", "items": [{
        "kind": "Deployment", "namespace": "default", "name": "web", "state": "down", "peak": False,
        "reason": f"outside uptime {OFFICE}, from namespace default; the HPA's max is capped at 1",
        "nextChange": "2027-01-11T08:00:00Z", "warnings": [],
        "changes": [{"kind": "HorizontalPodAutoscaler", "name": "web", "field": "spec.maxReplicas", "from": 10, "to": 1}]}]}


def test_the_examples_as_a_table():
    lines = run("plan", "-f", ROOT / "manifests/examples", "--at", "2027-01-08 20:00").stdout.splitlines()
    assert [line.split()[1:3] for line in lines] == [
        ["NAME", "STATE"], ["deployment/api", "down"], ["deployment/web", "down"], ["deployment/worker", "down"]]


@pytest.mark.parametrize("content", [
    yaml.safe_dump(WEB).encode(),
    ("\ufeff---\n# Source: chart\n---\n" + yaml.safe_dump(WEB) + "---\n").replace("\n", "\r\n").encode(),
    yaml.safe_dump(WEB).encode("utf-16"),
    yaml.safe_dump(WEB).replace("\n", "\r").encode(),
    yaml.safe_dump(deployment(replicas="3", uptime=OFFICE)).encode(),
    json.dumps(deployment(replicas=3.0, uptime=OFFICE)).encode(),
    json.dumps({"apiVersion": "v1", "kind": "List", "items": [WEB]}, indent="\t").encode("utf-8-sig"),
    json.dumps({"apiVersion": "apps/v1", "kind": "DeploymentList", "items": [{key: WEB[key] for key in ["metadata", "spec"]}]}).encode(),
], ids=["plain", "windows", "utf-16", "carriage returns", "quoted count", "count with a point", "list", "typed list"])
def test_files_as_people_save_them(tmp_path, content):
    (tmp_path / "Web.YML").write_bytes(content)
    assert plan("-f", tmp_path, stdin="") == plan()


@pytest.mark.parametrize("content, message", [
    ("kind: Deployment\nmetadata: [\n", "bad.yaml:3: not valid YAML"),
    ("a: 1\n---\napiVersion: apps/v1\nkind: Deployment\nspec: {}", "bad.yaml:3: a Deployment has no metadata.name"),
    ("metadata:\n  name: {{ .Release.Name }}", "render it first"),
    (json.dumps(deployment(replicas="${COUNT}")), 'spec.replicas "${COUNT}" is not a whole number'),
    ("[" * 5000 + "]" * 5000, "deeper than 100")], ids=["syntax", "no name", "template", "count", "nesting"])
def test_a_bad_file_says_what_and_where(tmp_path, content, message):
    (tmp_path / "bad.yaml").write_text(content)
    done = run("plan", "-f", tmp_path / "bad.yaml")
    assert done.returncode == 1 and message in done.stderr


def test_a_name_that_kubernetes_refuses_gets_a_warning():
    assert 'refuses the name "Web "' in run("plan", "-f", "-", stdin=json.dumps(deployment("Web "))).stderr


def test_a_file_past_the_limit_is_refused(tmp_path):
    with open(tmp_path / "large.yaml", "wb") as file:
        file.truncate(257 << 20)
    assert "limit of 256 MiB" in run("plan", "-f", tmp_path / "large.yaml").stderr
    assert "limit of 4 MiB" in run("plan", "--kinds-file", tmp_path / "large.yaml").stderr


def test_an_invalid_value_exits_1_and_stays_text():
    done = run("plan", "-f", "-", stdin=json.dumps(deployment(uptime="x\n\x1b[2Jy")))
    assert done.returncode == 1 and "\x1b" not in done.stdout + done.stderr and len(done.stdout.splitlines()) == 2


def test_the_deployment_time_annotation_delays_sleep():
    body = deployment(downtime="always")
    body["metadata"]["annotations"]["example.com/deployed"] = "2027-01-08T18:55:00Z"
    assert plan(stdin=json.dumps(body))[0]["state"] == "down"
    item, = plan("--deployment-time-annotation=example.com/deployed", stdin=json.dumps(body))
    assert (item["state"], item["nextChange"]) == ("hold", "2027-01-08T19:10:00Z")


def test_a_warning_has_a_code_and_a_fix():
    item, = plan(stdin=json.dumps(deployment(downtimes="always")))
    assert item["warningDetails"] == [{
        "kind": "Deployment", "namespace": "default", "name": "web", "code": "unknown-key",
        "message": '"downscaler/downtimes" is not a setting and is ignored', "fix": "the nearest is downscaler/downtime"}]


def test_flags_beat_variables():
    bare = json.dumps(deployment())
    variables = {"DEFAULT_UPTIME": "08:00-18:00", "DEFAULT_TIMEZONE": "UTC", "DEFAULT_WEEKFRAME": "Mon-Fri", "DOWNTIME_REPLICAS": "2"}
    assert plan(stdin=bare, env=variables)[0]["changes"][0]["to"] == 2
    assert plan("--downtime-replicas", "1", stdin=bare, env=variables)[0]["changes"][0]["to"] == 1


@pytest.mark.parametrize("arguments", [
    "--dry --debug --once --interval=60 --grace-period=300 --upscale-target-only --enable-events --api-server-timeout 10 "
    "--max-retries-on-throttling=3 --max-retries-on-conflict=2 --qps=0 --burst=0 --json-logs --deployment-time-annotation=t "
    "--exclude-namespaces=kube-system,a-.* --exclude-deployments= --admission-controller=gatekeeper --matching-labels=",
    "-dry-run=false -interval 1m30s --include-resources=Deployments,awsnlbservices --explicit-include=false --metrics "
    "--upscale-excluded --scale-children --leader-election --force-uptime=false --qps=-1 -k /nonexistent",
], ids=["python", "go"])
def test_the_peers_arguments_are_taken(arguments):
    assert plan(*arguments.split())[0]["state"] == "down"


@pytest.mark.parametrize("argument, message", [
    ("--default-uptme=always", "--default-uptime"), ("--default-uptime=Mon-Fri 08:00-18:00 PST", "America/Los_Angeles"),
    ("--include-resources=deploymnts", "the nearest is deployments"), ("--exclude-namespaces=*-dev", "regular expression"),
    ("--downtime-replicas=few", "whole number"), ("--interval=soon", "duration"), ("--kinds-file=/nonexistent", "/nonexistent"),
    ("--namespace=dev-*", "exact names"), ("paln", "the nearest is plan")])
def test_wrong_usage_exits_2_with_a_fix(argument, message):
    done = run(argument)
    assert done.returncode == 2 and message in done.stderr


@pytest.mark.parametrize("content, message", [
    ("clusters: [", "not valid YAML"), ("current-context: gone", "gone"),
    ("{current-context: a, contexts: [{name: a, context: {cluster: lost}}]}", "lost")])
def test_a_bad_kubeconfig_says_what(tmp_path, content, message):
    (tmp_path / "config").write_text(content)
    done = run("plan", "--kubeconfig", tmp_path / "config")
    assert done.returncode == 1 and message in done.stderr and str(tmp_path) in done.stderr


def test_help_and_version():
    assert "Examples:" in run("--help").stdout and "--at" in run("plan", "--help").stdout
    places = [run("--help").stdout.index(f"\n  {word}")
              for word in ["status", "--policy", "--grace-period", "--qps", "--admission-controller"]]
    assert places == sorted(places)
    chart = yaml.safe_load((ROOT / "manifests/chart/Chart.yaml").read_text())
    assert run("--version").stdout == f"downscaler {chart['appVersion']}\n"


def test_zone_rules_are_the_programs_own_whatever_the_host_has(tmp_path):
    """In this host's files, Vancouver's clocks still go back in winter."""
    (tmp_path / "old.zi").write_text("Z America/Vancouver -8 - PST\n")
    subprocess.run(["/usr/sbin/zic", "-d", tmp_path / "old", tmp_path / "old.zi"], check=True)
    for local in ["America/Vancouver", ":/usr/share/zoneinfo/America/Vancouver"]:
        done = run("-rm", "sh", "-c", 'mount --bind "$0" /usr/share/zoneinfo && exec "$@"', tmp_path / "old", BINARY, "plan", "-f", "-",
                   "--default-uptime=Mon 08:00-09:00 America/Vancouver", "--at=2027-01-11 07:00", "-o", "json",
                   binary="unshare", stdin=json.dumps(deployment()), env={"TZ": local})
        result = json.loads(done.stdout)
        assert (result["at"], result["items"][0]["nextChange"]) == ("2027-01-11T14:00:00Z", "2027-01-11T15:00:00Z")
    assert "2037" in run("plan", "--at=2040-01-01").stderr


def test_each_zone_agrees_with_another_reader_of_the_same_rules(tmp_path):
    subprocess.run(["/usr/sbin/zic", "-b", "slim", "-d", tmp_path, ROOT / "tzdata/tzdata.zi"], check=True)
    names = sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if path.is_file())
    objects = [deployment(f"z{index:03}", uptime=f"Wed 12:00-13:00 {name}") for index, name in enumerate(names)]
    for monday in ["2027-01-11", "2027-03-29", "2031-07-07", "2037-11-02"]:
        done = run("plan", "-f", "-", f"--at={monday}T00:00:00Z", "-o", "json", stdin=json.dumps({"kind": "List", "items": objects}))
        for name, item in zip(names, json.loads(done.stdout)["items"], strict=True):
            with (tmp_path / name).open("rb") as file:
                midnight = datetime.datetime.fromisoformat(monday).replace(tzinfo=zoneinfo.ZoneInfo.from_file(file))
            assert datetime.datetime.fromisoformat(item["nextChange"]) == midnight + datetime.timedelta(days=2, hours=12), name


@pytest.mark.parametrize(("local", "winter", "summer"), [("europe/berlin", "11", "10"), ("posix/Asia/Tokyo", "03", "03"),
                                                         ("CET-1CEST,M3.5.0,M10.5.0/3", "11", "10"),
                                                         ("FILE", "01", "02"), ("<+03>-3", "09", "09"), ("", "12", "12")])
def test_the_local_zone_may_be_a_name_a_rule_or_a_file(tmp_path, local, winter, summer):
    subprocess.run(["/usr/sbin/zic", "-b", "slim", "-d", tmp_path, ROOT / "tzdata/tzdata.zi"], check=True)
    for month, hour in [("01", winter), ("07", summer)]:
        done = run("plan", "-f", "-", f"--at=2027-{month}-11 12:00", "-o", "json", stdin=json.dumps(deployment()),
                   env={"TZ": local.replace("FILE", f"{tmp_path}/Australia/Sydney")})
        assert json.loads(done.stdout)["at"] == f"2027-{month}-11T{hour}:00:00Z"


@pytest.mark.parametrize(("local", "shown"), [("UTC+3", "05:00 -0300"), ("GMT-5:30", "13:30 +0530"), ("UTC0", "08:00 UTC")])
def test_a_zone_that_calls_itself_utc_and_is_not_shows_its_offset(local, shown):
    assert shown in run("status", "-f", "-", "--at=2027-01-09T12:00:00Z", env={"TZ": local},
                        stdin=json.dumps(deployment(uptime="Mon-Fri 08:00-18:00 UTC"))).stdout


def test_a_time_that_depends_on_a_mistyped_zone_is_refused():
    def plan(time):
        return run("plan", "-f", "-", f"--at={time}", stdin=json.dumps(deployment()), env={"TZ": "Europe/Berln"})

    assert all("TZ names no time zone" in plan(time).stderr for time in ["18:00", "2027-01-08 18:00"])
    assert [plan(time).returncode for time in ["18:00 Europe/Berlin", "2027-01-08T18:00:00Z"]] == [0, 0]
    assert all("write one like 18:00" in plan(time).stderr for time in ["25:00", "6pm"])


def test_the_alert_rules_fire_when_they_should():
    subprocess.run(["promtool", "check", "rules", ROOT / "manifests/chart/files/alerts.yaml"], check=True)
    assert subprocess.run(["promtool", "test", "rules", ROOT / "tests/data/alerts_test.yaml"]).returncode == 0
