"""An upgrade at night. With scripts/test-upgrade the earlier release really runs, and otherwise what it stored stands in for it."""

import base64
import gzip
import json
import os
import re
import time

from charts import CHART
from objects import cronjob, hpa, run
from plane import MERGE_PATCH, ROOT, timestamp
from programs import PATIENCE, await_pods, server
from release import DEFAULTS, NAME, only
from space import STATE, eventually

EARLIER = os.environ.get("EARLIER_RELEASE")
FIXTURE = ROOT / "tests/data/earlier-night.json"
SIZES = ["replicas", "minReplicas", "maxReplicas", "suspend"]
SCOPE = {"includedResources": ["deployments", "statefulsets", "cronjobs"]}


def requesting(body):
    body["spec"]["template"]["spec"]["containers"][0]["resources"] = {"requests": {"cpu": "50m", "memory": "8Mi"}}
    return body


def sizes_of(live):
    return {key: value for key, value in live.spec().items() if key in SIZES}


def ledger_path(release):
    return f"{release.space.path}/configmaps/downscaler-ledger-{timestamp()[:7]}"


def report(plane, release, **more):
    done = run("report", f"--month={timestamp()[:7]}", f"--daemon={release.space.name}/night-downscaler", "-o", "json",
               env={"KUBECONFIG": str(plane.kubeconfig)}, **more)
    assert done.returncode == 0, done.stderr
    return {row["namespace"]: row["cpuCoreHoursFreed"] for row in json.loads(done.stdout)["namespaces"]}


def save_the_ledger(release):
    """A daemon writes it when it stops."""
    old, = release.pods()
    old.delete()
    eventually(lambda: old.path in [pod.path for pod in release.pods()], False, PATIENCE)
    await_pods(release.deployment, 1)


def run_the_earlier_release(plane, release, apps, objects):
    release.helm("install", NAME, f"{EARLIER}/manifests/chart", "--wait", image={"repository": "earlier"}, **DEFAULTS | SCOPE | only(apps))
    for name, count in [("web", 0), ("api", 1), ("db", 0)]:
        await_pods(objects[name], count)
    time.sleep(120)
    save_the_ledger(release)
    ledger = plane.call("GET", ledger_path(release))
    stored = {name: {"spec": sizes_of(live), "metadata": {"annotations": {
        key: value for key, value in live.get()["metadata"].get("annotations", {}).items() if key.startswith(STATE)}}}
        for name, live in objects.items()}
    night = {"objects": stored, "ledger": {key: ledger[key] for key in ["data", "binaryData"]},
             "reported": report(plane, release, binary=f"{EARLIER}/build/downscaler")}
    FIXTURE.write_text(json.dumps(night, indent=1) + "\n")


def put_back_what_it_stored(plane, release, objects):
    """The ledger is moved to the present, so that the daemon has to add to it."""
    night, month = json.loads(FIXTURE.read_text()), timestamp()[:7]
    for name in ["web-hpa", "api-hpa", "web", "api", "db", "backup"]:
        plane.call("PATCH", objects[name].path + "?fieldManager=downscaler", night["objects"][name], MERGE_PATCH)
    files = night["ledger"]["binaryData"]
    for name, packed in files.items():
        content = re.sub(r"\d{4}-\d\d-\d\dT[\d:]{8}Z", timestamp(), gzip.decompress(base64.b64decode(packed)).decode())
        files[name] = base64.b64encode(gzip.compress(content.encode())).decode()
    plane.call("POST", f"{release.space.path}/configmaps",
               night["ledger"] | {"metadata": {"name": f"downscaler-ledger-{month}", "labels": {"downscaler/ledger": month}}})


def test_after_an_upgrade_at_night_everything_wakes_at_its_size_and_the_month_is_whole(plane, release, apps, cli):
    bodies = {"web": requesting(server(replicas=3)), "api": requesting(server("api", 2, downtime_replicas=1)),
              "db": requesting(server("db", 2)) | {"kind": "StatefulSet"}, "web-hpa": hpa("web", 3), "api-hpa": hpa("api"),
              "backup": cronjob("backup", "0 0 29 2 *")}
    objects = {name: apps.create(body) for name, body in bodies.items()}
    by_day = {name: sizes_of(live) for name, live in objects.items()}
    for name in ["web", "api", "db"]:
        await_pods(objects[name], by_day[name]["replicas"])
    apps.night()
    if EARLIER:
        run_the_earlier_release(plane, release, apps, objects)
        release.helm("upgrade", NAME, CHART, "--reset-then-reuse-values", "--set=image.repository=downscaler", "--wait")
    else:
        put_back_what_it_stored(plane, release, objects)
        release.apply(**SCOPE | only(apps))
    night = json.loads(FIXTURE.read_text())
    assert night["ledger"]["data"]["format"] == "1" and max(night["reported"].values()) > 0

    eventually(lambda: "the status of the daemon" in run("status", "-n", apps.name, env={"KUBECONFIG": str(plane.kubeconfig)}).stderr, True)
    assert {item["state"] for item in json.loads(cli("status", "-n", apps.name, "-o", "json"))["items"]} == {"down"}
    assert {name: sizes_of(live) for name, live in objects.items()} == {name: one["spec"] for name, one in night["objects"].items()}
    await_pods(objects["web"], 0)
    time.sleep(10)

    apps.day()
    eventually(lambda: {name: sizes_of(live) for name, live in objects.items()}, by_day)
    for name in ["web", "api", "db"]:
        await_pods(objects[name], by_day[name]["replicas"])
    assert [live.state() for live in objects.values()] == [{}] * len(objects)
    assert "scale down" not in release.log() and "WARNING" not in release.log()

    save_the_ledger(release)
    assert plane.call("GET", ledger_path(release))["data"]["format"] == "2"
    month = report(plane, release)
    assert all(month[name] >= hours for name, hours in night["reported"].items()) and sum(month.values()) > sum(night["reported"].values())
