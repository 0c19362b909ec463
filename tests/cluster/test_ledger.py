"""The ledger on a real API server, with the shipped rights. Its arithmetic over months is in tests/unit/ledger_test.cpp."""

import json
import time

import pytest

from objects import deployment, run
from plane import timestamp
from reports import ledger
from space import Live, eventually

LEDGERS = "/api/v1/namespaces/downscaler/configmaps"


@pytest.fixture
def this_month(plane):
    plane.call("DELETE", LEDGERS + "?labelSelector=downscaler/ledger")
    return Live(plane, f"{LEDGERS}/downscaler-ledger-{timestamp()[:7]}")


def month(kubeconfig, *arguments):
    return run("report", "--month", timestamp()[:7], "-o", "json", *arguments, env={"KUBECONFIG": str(kubeconfig)})


def test_two_daemons_book_one_sleep_and_it_outlasts_the_namespace_and_the_daemon(ns, plane, start, this_month):
    plane.call("POST", LEDGERS, ledger("2020-01", 1, "2020-02-01"))
    ns.patch({"metadata": {"labels": {"team": "shop"}}})
    web = ns.create(deployment(replicas=4, cpu="900"))  # One core-hour a second.
    daemons = [start(serve=True), start()]
    ns.night()
    eventually(web.replicas, 0)
    began = time.time()
    time.sleep(5)
    web.delete()
    slept = time.time() - began
    time.sleep(1)
    assert daemons[0].metric(f'saved_cpu_core_seconds_total{{namespace="{ns.name}"}}') / 3600 == pytest.approx(slept, abs=2)
    ns.delete()
    for daemon in daemons:
        daemon.stop()
        assert not daemon.lines("WARNING")
    assert [item["metadata"]["name"] for item in plane.call("GET", LEDGERS + "?labelSelector=downscaler/ledger")["items"]] == [
        this_month.get()["metadata"]["name"]]

    for how in [[], ["--daemon=none"]]:
        result = json.loads(month(plane.kubeconfig, "--group-by=team", *how).stdout)
        assert result["partial"] and [group["name"] for group in result["groups"]] == ["shop"]
        assert result["total"]["cpuCoreHoursFreed"] == pytest.approx(slept, abs=2)
    page = run("report", "--html=-", env={"KUBECONFIG": str(plane.kubeconfig)}).stdout
    assert f'"month":"{timestamp()[:7]}"' in page


def test_a_ledger_that_cannot_be_read_is_reported_and_never_overwritten(ns, plane, start, this_month):
    before = plane.call("POST", LEDGERS, ledger(timestamp()[:7], 1, "2020-01-01") | {"data": {"format": "99"}})
    web = ns.create(deployment(downtime="always"))
    daemon = start()
    eventually(web.replicas, 0)
    daemon.says("WARNING", "is left as it is")
    time.sleep(1.5)
    daemon.stop()
    done = month(plane.kubeconfig)
    assert this_month.get() == before and done.returncode == 1 and '"99"' in done.stderr


def test_without_the_right_it_is_off_with_one_line(ns, start, account):
    web = ns.create(deployment(downtime="always"))
    daemon = start(kubeconfig=account({"deployments horizontalpodautoscalers namespaces pods nodes": "get list watch patch"}, wide=True))
    eventually(web.replicas, 0)
    time.sleep(1.5)
    daemon.stop()
    assert len(daemon.lines("ledger")) == len(daemon.lines("INFO: the ledger is off")) == 1
