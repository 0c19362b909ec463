"""Waking by hand, holidays, order, rate and peaks."""

import concurrent.futures
import datetime
import json
import os
import pty
import subprocess
import time

import pytest

from objects import BINARY, deployment, hpa, statefulset
from plane import ROOT, timestamp, wait_for
from space import eventually

BOTH = "--include-resources=deployments,statefulsets"
ALL_WEEK = "Mon-Sun 00:00-24:00 UTC"


@pytest.fixture
def person(plane, cli):
    return lambda *arguments, **more: cli(*arguments, **{"kubeconfig": plane.kubeconfig} | more)


def become_ready(ns, live, count):
    selector = "app%3D" + live.path.rpartition("/")[2]
    eventually(lambda: ns.make_ready(selector) or live.get()["status"].get("readyReplicas"), count)


def test_a_wake_up_expires_by_itself_and_needs_only_the_right_to_patch(ns, start, cli, account):
    web = ns.create(deployment(force_uptime="false", downtime="always"))
    daemon = start()
    eventually(web.replicas, 0)
    done = cli("wake", "deploy/web", "--for=5s", kubeconfig=account({"deployments": "patch"}))
    assert done.stdout.startswith("deployment/web is to be awake until") and "not confirmed" in done.stdout
    daemon.says("0 -> 3", "a wake until")
    eventually(web.replicas, 0)
    assert web.annotation("downscaler/force-uptime") == "false"


def test_sleep_and_cancel_on_a_namespace(ns, start, person):
    web, _ = ns.create(deployment()), ns.create(deployment("forced", force_uptime="true"))
    before = ns.get()["metadata"].get("annotations")
    start("--grace-period=1h")
    assert f"{ns.name}/forced will not follow" in person("sleep", f"namespace/{ns.name}", "--until", timestamp(3600)).stderr
    eventually(web.replicas, 0)
    person("sleep", "ns", ns.name, "--cancel")
    eventually(web.replicas, 3)
    assert ns.get()["metadata"].get("annotations") == before
    assert "not found" in person("sleep", "deploy/gone", "-n", ns.name, "--for=1h", code=1).stderr


@pytest.mark.parametrize("ending", ["expires", "is cancelled"])
def test_under_periods_it_sleeps_again(ns, start, person, ending):
    body = deployment(replicas=0, original_replicas=3)
    body["metadata"]["labels"] = {"team": "shop"}
    web = ns.create(body)
    daemon = start(f"--downscale-period={timestamp(-200)}-{timestamp(-100)}", f"--upscale-period={timestamp(900)}-{timestamp(999)}")
    person("wake", "-n", ns.name, "-l", "team=shop", "--for", "6s" if ending == "expires" else "1h")
    daemon.says("0 -> 3", "a wake until")
    if ending != "expires":
        person("wake", "-n", ns.name, "deploy/web", "--cancel")
    eventually(web.replicas, 0)


def test_wake_waits_until_ready(ns, start, person):
    web = ns.create(deployment(replicas=0, original_replicas=2))
    ns.night()
    start()
    wake = ["wake", f"ns/{ns.name}", "--for=1h", "--wait"]
    assert f"not ready after 1s: Deployment {ns.name}/web" in person(*wake, "--timeout=1s", code=1).stderr
    with concurrent.futures.ThreadPoolExecutor() as pool:
        waiting = pool.submit(person, *wake)
        time.sleep(1)
        assert not waiting.done()
        become_ready(ns, web, 2)
        waiting.result()


def test_progress_shows_only_on_a_terminal(ns, plane, person):
    web = ns.create(deployment(replicas=2))
    wake = ["wake", f"ns/{ns.name}", "--for=1h", "--wait"]
    assert "waiting for" not in person(*wake, "--timeout=2s", code=1).stderr
    reader, writer = pty.openpty()
    with subprocess.Popen([BINARY, *wake, "--timeout=1m"], stderr=writer, env={"KUBECONFIG": str(plane.kubeconfig)}) as waiting:
        # With our end closed, reading fails if the command ends without the line.
        os.close(writer)
        shown = b""
        while f"0 of 1 ready; waiting for Deployment {ns.name}/web\r".encode() not in shown:
            shown += os.read(reader, 4096)
        become_ready(ns, web, 2)
    assert waiting.returncode == 0


def calendar(*days_from_now):
    days = [datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(days=offset) for offset in days_from_now]
    events = "".join(f"BEGIN:VEVENT\nDTSTART;VALUE=DATE:{day:%Y%m%d}\nSUMMARY:Day off\nEND:VEVENT\n" for day in days)
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{events}END:VCALENDAR\n"


def test_a_calendar_is_read_again_and_a_broken_one_is_not_used(ns, start, tmp_path):
    def publish(version, content):
        """As the kubelet updates a ConfigMap volume."""
        (tmp_path / version).mkdir()
        (tmp_path / version / "office.ics").write_text(content)
        (tmp_path / "..next").symlink_to(version)
        (tmp_path / "..next").replace(tmp_path / "..data")

    web, always = ns.create(deployment(uptime=ALL_WEEK)), ns.create(deployment("always"))
    publish("1", calendar(30))
    (tmp_path / "office.ics").symlink_to("..data/office.ics")
    daemon = start(f"--calendar=office={tmp_path}/office.ics", "--holidays=office")
    publish("2", calendar(0, 1))
    daemon.says("scale down", '"Day off" in holidays office')
    publish("3", calendar(30)[:-20])
    daemon.says("WARNING", "keeping the last good calendar office")
    assert (web.replicas(), always.replicas()) == (0, 3)
    publish("4", calendar(30))
    eventually(web.replicas, 3)


def test_the_commands_use_the_installed_daemons_settings(ns, plane, person, account, cli, tmp_path):
    ns.create(statefulset(replicas=0, original_replicas=2, uptime=ALL_WEEK))
    (tmp_path / "values.json").write_text(json.dumps({
        "arguments": ["--holidays=office"], "extraConfig": "DOWNTIME_REPLICAS: 0", "constrainedNamespaces": [ns.name],
        "calendars": {"office": calendar(0, 1)}}))
    plane.run("helm", "install", "own", ROOT / "manifests/chart", "-n", "default", "-f", tmp_path / "values.json")
    try:
        status = json.loads(person("status", "-n", ns.name, "-o", "json", "--daemon=default/own-downscaler").stdout)
        assert status["settingsFrom"].startswith("Deployment default/own-downscaler")
        assert [(item["name"], item["state"], item["savedReplicas"]) for item in status["items"]] == [("db", "down", 2)]
        done = person("explain", "sts/db", "-n", ns.name)
        assert "DOWNTIME_REPLICAS" in done.stdout and "Day off" in done.stdout and "default/own-downscaler" in done.stderr
        manifest = json.dumps(deployment(holidays="office"))
        assert "--calendar" in person("lint", "-f", "-", stdin=manifest, code=1).stdout
        person("lint", "-f", "-", "--daemon=default/own-downscaler", stdin=manifest)
        plane.run("kubectl", "-n", "downscaler", "patch", "configmap", "downscaler-settings", "-p", '{"data": null}')
        limited = cli("status", kubeconfig=account({"*": "get list"}))
        assert "no daemon was found in the namespaces that you may read" in limited.stderr
    finally:
        plane.run("helm", "uninstall", "own", "-n", "default", "--no-hooks")


def test_order_in_both_directions_and_across_a_restart(ns, start):
    db, web = ns.create(statefulset(replicas=1)), ns.create(deployment(wake_after="statefulset/db"))
    become_ready(ns, web, 3)
    daemon = start(BOTH)
    ns.night()
    eventually(lambda: (web.replicas(), db.replicas(), ns.pods()), (0, 0, []))
    eventually(lambda: [line.split()[5] for line in daemon.lines("scale down")], ["Deployment", "StatefulSet"])
    ns.day()
    eventually(lambda: (db.replicas(), "downscaler/waiting-since" in web.state()), (1, True))
    daemon.kill()
    start(BOTH)
    ns.stays(web.replicas, 0, seconds=1)
    become_ready(ns, db, 1)
    eventually(web.replicas, 3)
    ns.is_clean()


def test_a_timeout_a_cycle_and_a_missing_name_wake_anyway_even_with_once(ns, cli):
    ns.create(statefulset())
    lists = {"slow": "sts/db", "a": "deploy/b", "b": "deploy/a", "lost": "deploy/gone"}
    lives = [ns.create(deployment(name, 0, original_replicas=2, wake_after=after)) for name, after in lists.items()]
    log = cli("--once", "--wake-after-timeout=2s").stderr
    assert [live.replicas() for live in lives] == [2] * 4
    assert all(words in log for words in ["after waiting 2s for statefulset/db", "cycle", "deploy/gone was not found"])
    ns.is_clean()


def test_the_wake_rate_spaces_wake_ups_but_not_sleep(ns, start):
    lives = [ns.create(deployment(f"app-{number}", 0, original_replicas=2)) for number in range(4)]
    ns.create(deployment("z-night", downtime="always"))
    daemon = start("--wake-rate=120", serve=True)
    assert daemon.metric(f'waking_workloads{{namespace="{ns.name}"}}') == 4
    eventually(lambda: [live.replicas() for live in lives], [2] * 4)
    eventually(lambda: len(ns.writes()), 5)
    times = {write["objectRef"]["name"]: datetime.datetime.fromisoformat(write["requestReceivedTimestamp"])
             for write in ns.writes()}
    assert (times["app-3"] - times["app-0"]).total_seconds() > 2 and times["z-night"] < times["app-1"]


def test_wake_ahead(ns, start):
    early = timestamp(4)
    ns.create(deployment(replicas=0, original_replicas=3, uptime=f"from {timestamp(604)}", wake_ahead="10m"))
    start().says("0 -> 3", "wake-ahead 10m")
    assert wait_for(ns.writes)[0]["requestReceivedTimestamp"][:19] >= early[:19]


def test_from_peak_straight_to_downtime_and_back(ns, start):
    plain, web, scaler = ns.create(deployment("plain")), ns.create(deployment()), ns.create(hpa(high=5))
    start()
    ns.annotate(peak="always", peak_replicas=7)
    eventually(lambda: (plain.replicas(), web.replicas(), scaler.bounds()), (7, 7, (7, 7)))
    assert len(ns.writes("deployments")) == 1
    ns.night()
    eventually(lambda: (plain.replicas(), web.replicas(), scaler.bounds()), (0, 0, (2, 5)))
    ns.annotate(peak="never", downtime="never")
    eventually(lambda: (plain.replicas(), web.replicas(), scaler.bounds()), (3, 3, (2, 5)))
    ns.is_clean()
