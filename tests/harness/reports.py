"""A small cluster to report on, and ledgers as the daemon saves them."""

import base64
import calendar
import gzip
import json

from dump import as_list, changed, node, pods
from objects import OFFICE, deployment, hpa, resource, run

HOSTILE = '=cmd|"</script><img src=x onerror="document.title=1">'
NIGHTS = 168 - 5 * 10


def placed(body, namespace):
    return changed(body, metadata__namespace=namespace)


WEB = placed(deployment(replicas=4, cpu="500m", uptime=OFFICE), "shop")
API = placed(deployment("api", 3, cpu="1", uptime=OFFICE, downtime_replicas=1), "shop")
ERP = placed(deployment("erp", 1, cpu="3", exclude="true"), "finance")
CLUSTER = as_list(WEB, API, placed(hpa("api"), "shop"), ERP, placed(deployment(uptime="Mon-Sun 00:00-12:00 UTC"), HOSTILE),
                  node("a"), node("b"), node("c"), pods(WEB, "a"), pods(API, "b"), pods(ERP, "c"))


def report(*arguments, cluster=CLUSTER, at="2027-01-08T12:20:00Z", zone="UTC"):
    done = run("report", "-f", "-", *(["--at", at] if at else []), *arguments, stdin=json.dumps(cluster), env={"TZ": zone})
    assert done.returncode == 0, done.stderr
    return done.stdout


def team(name, owner):
    return changed(resource("v1", "Namespace", name, {}), metadata__labels={"team": owner} if owner else {})


def ledger(month, covered_hours, until, dropped=(), **namespaces):
    """Format 1. Each namespace is its team, and the core-hours that were asleep, woken and opted out, with 2 GiB a core."""
    rows = [{"name": name.replace("_", "-"), "labels": {"team": owner} if owner else {}, "secondsAsleep": 3600 * len(name)}
            | {part: {"coreSeconds": cores * 3600, "gibSeconds": cores * 7200}
               for part, cores in zip(["asleep", "woken", "optedOut"], hours)}
            for name, (owner, *hours) in namespaces.items()]
    content = {"countedUntil": until + "T00:00:00Z", "coveredSeconds": covered_hours * 3600, "droppedLabels": dropped, "namespaces": rows}
    return {"apiVersion": "v1", "kind": "ConfigMap", "data": {"format": "1"},
            "metadata": {"name": f"downscaler-ledger-{month}", "namespace": "downscaler", "labels": {"downscaler/ledger": month}},
            "binaryData": {"ledger.json.gz": base64.b64encode(gzip.compress(json.dumps(content).encode())).decode()}}


def month_of(month, **namespaces):
    """Format 2, wholly covered. Each namespace has its `team`, the `cores` and `gpus` hours that slept, and a late morning."""
    def row(name, team, cores, gpus=0):
        asleep = {"cores": cores * 3600} | ({"nvidia.com/gpu": gpus * 3600} if gpus else {})
        morning = {"dueAt": f"{month}-01T08:00:00Z", "secondsAhead": 0, "lastWorkload": "Deployment web", "cause": "no room on any node"}
        return {"labels": {"team": team}, "secondsAsleep": 360000, "asleep": asleep, "baseline": {"cores": cores * 7200}} | (
            {"name": name.replace("_", "-"), "mornings": [morning]} if name else {})

    year, number = map(int, month.split("-"))
    seconds = calendar.monthrange(year, number)[1] * 86400
    content = {"countedUntil": {"all": f"{year + number // 12}-{number % 12 + 1:02}-01T00:00:00Z"}, "coveredSeconds": seconds,
               "nodes": {"coveredSeconds": seconds, "nodeSeconds": seconds, "removed": {"cores": 3600}},
               "namespaces": [row(name, **its) for name, its in namespaces.items()]}
    return changed(ledger(month, 0, month + "-01"), data={"format": "2"},
                   binaryData={"ledger.json.gz": base64.b64encode(gzip.compress(json.dumps(content).encode())).decode()})


QUARTER = [month_of(month, shop={"team": team, "cores": cores, "gpus": 4}, lab={"team": "lab", "cores": 10})
           for month, team, cores in [("2026-10", "old", 2500), ("2026-11", "old", 2600), ("2026-12", "new", 1590)]]
TEAMS = [item
         for name, owner, cpu in [("shop-dev", "shop", "1"), ("shop-dev2", "shop", "2"), ("payments-dev", "pay", "4"), ("lab", "", "8")]
         for item in [team(name, owner), placed(deployment(cpu=cpu, uptime=OFFICE), name)]]
MONTHS = [ledger("2026-11", 240, "2026-12-01", shop_dev=("shop", 10, 0, 0)),
          ledger("2026-12", 744, "2027-01-01", shop_dev=("shop", 100, 5, 1), gone=("shop", 50, 0, 2), lab=(None, 7, 0, 0))]
