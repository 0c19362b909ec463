"""`report` in the terminal, JSON and CSV. Its page is in test_report_page.py."""

import csv
import json

import pytest

from dump import as_list, changed, node, pods
from objects import OFFICE, deployment, hpa, run, statefulset
from reports import API, HOSTILE, MONTHS, NIGHTS, TEAMS, WEB, ledger, placed, report


def test_the_figures():
    result = json.loads(report("-o", "json", "--cpu-price=0.05", "--memory-price=0.01"))
    freed, by_day = 4 * 0.05 + 6 / 16 * 0.01, 5 * 0.05 + 7 / 16 * 0.01
    assert result["namespaces"][2] == {
        "namespace": "shop", "workloads": 2, "sleepingWorkloads": 2, "hoursAsleep": NIGHTS, "cpuCores": 5, "cpuCoresFreed": 4,
        "memoryGiBFreed": 6 / 16, "cpuCoreHoursFreed": 4 * NIGHTS, "memoryGiBHoursFreed": 6 / 16 * NIGHTS,
        "money": pytest.approx(NIGHTS * freed, abs=0.001), "baselineMoney": pytest.approx(168 * by_day, abs=0.001),
        "baselineCpuCoreHours": 5 * 168, "percent": pytest.approx(100 * NIGHTS * freed / 168 / by_day, abs=0.001), "resourceHoursFreed": {}}
    assert [(item["name"], item["cpuCores"]) for item in result["neverAsleep"]] == [("erp", 3)]
    assert (result["nodes"]["couldEmpty"], result["nodes"]["estimate"]) == (["a", "b"], True)
    assert "money" not in json.loads(report("-o", "json"))["total"]


def test_a_mistyped_key_is_not_passed_over():
    said = report(cluster=as_list(deployment("typo", uptme=OFFICE), deployment("right", uptime=OFFICE)))
    assert 'no such setting: "downscaler/uptme" on Deployment typo.' in " ".join(said.split()) and "no such setting" not in report()


def test_a_node_whose_pods_fit_nowhere_stays():
    tight = as_list(API, node("b"), pods(API, "b"))
    assert json.loads(report("-o", "json", cluster=tight))["nodes"]["couldEmpty"] == []


def test_the_figures_are_the_same_by_night():
    asleep = placed(deployment(replicas=0, cpu="500m", uptime=OFFICE, original_replicas=4), "shop")
    by_night = json.loads(report("-o", "json", cluster=asleep, at="2027-01-09T03:00:00Z"))
    assert by_night["total"] == json.loads(report("-o", "json", cluster=WEB))["total"]


def test_a_node_that_sleep_has_emptied_is_credited_to_sleep_by_night_too():
    asleep = deployment(replicas=0, cpu="1", uptime=OFFICE, original_replicas=3)
    nodes = json.loads(report("-o", "json", cluster=as_list(asleep, node("a"), node("b", cpu="500m"), pods(API, "gone")),
                              at="2027-01-09T03:00:00Z"))["nodes"]
    assert (nodes["couldEmpty"], nodes["couldEmptyWithoutSleep"]) == (["a", "b"], ["b"])


def test_periods_and_holidays_count():
    periods = deployment(upscale_period="Mon-Fri 08:00-08:01 UTC", downscale_period="Mon-Fri 18:00-18:01 UTC", holidays="01-12")
    assert json.loads(report("-o", "json", cluster=periods))["namespaces"][0]["hoursAsleep"] == NIGHTS + 10


def test_the_table_and_the_csv():
    table = report("--cpu-price=1", "--currency=EUR")
    assert all(words in table for words in ["EUR", "an estimate: 2 of 3", "by requests alone", "Deployment finance/erp"])
    rows = list(csv.DictReader(report("-o", "csv").splitlines()))
    assert [(row["namespace"], row["hoursAsleep"]) for row in rows] == [("'" + HOSTILE, "84"), ("finance", "0"), ("shop", "118")]


def test_unused_namespaces_are_listed_with_what_they_request():
    def made(body, namespace, day):
        return changed(placed(body, namespace), metadata__creationTimestamp=day + "T00:00:00Z")

    cluster = as_list(made(deployment(cpu="1"), "old", "2026-10-01"), made(statefulset(cpu="2"), "old", "2026-11-01"),
                      made(deployment(replicas=0, original_replicas=2), "asleep", "2026-10-01"),
                      made(deployment(), "new", "2026-10-01"), made(statefulset(), "new", "2027-01-01"),
                      made(deployment(last_active="2027-01-02"), "marked", "2026-10-01"),
                      made(deployment(last_request="2027-01-02"), "visited", "2026-10-01"),
                      made(deployment(wake_until="2027-02-01"), "woken", "2026-10-01"),
                      made(deployment(), "kube-system", "2026-10-01"))
    found = json.loads(report("--unused=21d", "-o", "json", cluster=cluster))["namespaces"]
    assert [(row["namespace"], row["workloads"], row["cpuCores"], row["lastActive"][:10]) for row in found] == [
        ("old", 2, 7, "2026-11-01"), ("asleep", 1, 0.2, "2026-10-01")]
    assert "the creation of StatefulSet db" in report("--unused=21d", cluster=cluster)
    assert report("--unused=90d", "-o", "csv", cluster=cluster).splitlines()[1:] == ["asleep,1,0.2,0.125,2026-10-01T00:00:00Z"]


def test_counts_are_integers_and_labels_of_namespaces_select_and_group():
    text = report("-o", "json", "--group-by=team", cluster=as_list(TEAMS))
    result = json.loads(text)
    assert isinstance(result["total"]["workloads"], int) and isinstance(result["groups"][0]["sleepingWorkloads"], int)
    assert [(group["name"], group["cpuCoreHoursFreed"] / NIGHTS, group["hoursAsleep"]) for group in result["groups"]] == [
        ("", 24, NIGHTS), ("pay", 12, NIGHTS), ("shop", 9, NIGHTS)]
    assert json.loads(report("-o", "json", "-l", "team=shop", cluster=as_list(TEAMS)))["total"]["cpuCoreHoursFreed"] == 9 * NIGHTS
    assert [row["name"] for row in csv.DictReader(report("-o", "csv", "--group-by=team", cluster=as_list(TEAMS)).splitlines())] == [
        "", "pay", "shop"]
    assert "(none)" in report("--group-by=team", cluster=as_list(TEAMS))


@pytest.mark.parametrize("spelling", ["2026-12", " 2026/12", "12/2026", "2026\u201312"])
def test_a_month_from_the_ledger(spelling):
    result = json.loads(report("--month", spelling, "--group-by=team", "--cpu-price=1", "--memory-price=0.5", "-o", "json",
                               cluster=as_list(MONTHS), at=None))
    assert {key: value for key, value in result["total"].items() if value is not None} == {
        "cpuCoreHoursFreed": 157, "memoryGiBHoursFreed": 314, "money": 314,
        "cpuCoreHoursWoken": 5, "memoryGiBHoursWoken": 10, "moneyWoken": 10,
        "cpuCoreHoursOptedOut": 3, "memoryGiBHoursOptedOut": 6, "moneyOptedOut": 6}
    assert [(group["name"], group["money"]) for group in result["groups"]] == [("", 14), ("shop", 300)]
    assert (result["from"], result["until"], result["partial"]) == ("2026-12-01T00:00:00Z", "2027-01-01T00:00:00Z", False)


def test_a_month_that_is_partial_missing_or_unreadable_says_so():
    def month(name, *arguments, cluster=MONTHS):
        return run("report", "-f", "-", "--month", name, *arguments, stdin=json.dumps(as_list(cluster)))

    partial = month("2026-11")
    assert "only partly covered" in partial.stdout and "240 of its 720 hours" in partial.stderr
    assert month("2026-12", "-o", "csv", "-l", "team=shop", "-n", "gone").stdout.splitlines()[1:] == ["gone,4,50,100,0,0,2,4,,"]
    for done, code, words in [(month("2026-10"), 1, "no ledger for 2026-10"), (month("2026-13"), 2, "a year and a month"),
                              (month("2026-12", cluster=[changed(MONTHS[1], data__format="3")]), 1, "use a newer one"),
                              (month("2026-12", cluster=[MONTHS[1] | {"binaryData": {"ledger.json.gz": "H4sI"}}]), 1, "gzip")]:
        assert (done.returncode, done.stdout) == (code, "") and words in done.stderr


def test_each_workload_that_never_shrinks_has_its_own_reason():
    cluster = as_list(deployment("kept", uptime=OFFICE, downtime_replicas=1, downtime_max_replicas="keep"), hpa("kept"),
                      deployment("twice", uptime=OFFICE), hpa("twice"), hpa("again", target="twice"),
                      deployment("small", 1, uptime=OFFICE, downtime_replicas=1))
    reasons = {item["name"]: item["reason"] for item in json.loads(report("-o", "json", cluster=cluster))["neverAsleep"]}
    assert "max is kept" in reasons["kept"] and "both Horizontal" in reasons["twice"] and "already no more" in reasons["small"]


def test_the_ledgers_of_two_clusters_add_up_and_two_dumps_of_one_do_not():
    def dump(uid, hours, until):
        return changed(ledger("2026-12", 744, until, shop=("shop", hours, 0, 0)), metadata__uid=uid)

    def total(*ledgers):
        return json.loads(report("--month=2026-12", "-o", "json", cluster=as_list(*ledgers), at=None))["total"]["cpuCoreHoursFreed"]

    assert total(dump("a", 10, "2027-01-01"), dump("b", 5, "2027-01-01")) == 15
    assert total(dump("", 10, "2027-01-01"), dump("", 5, "2027-01-01")) == 15
    assert total(dump("a", 4, "2026-12-10"), dump("a", 10, "2027-01-01"), dump("a", 4, "2026-12-10")) == 10
