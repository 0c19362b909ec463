"""Named wakes, overtime, night jobs, measured mornings and notices, with the real Job and CronJob controllers."""

import concurrent.futures
import datetime
import http.server
import json
import threading
import time

import pytest
import yaml

from monitoring import ASK, prometheus
from objects import cronjob, deployment, job
from plane import MERGE_PATCH, ROOT, Plane, timestamp, wait_for
from space import Live, eventually


@pytest.fixture(scope="module")
def plane():
    with Plane(AUDIT="1", CONTROLLERS="deployment,replicaset,job,cronjob") as started:
        started.run("kubectl", "apply", "-k", ROOT / "manifests")
        yield started


@pytest.fixture
def shipped(plane, token):
    return plane.write_kubeconfig({"token": token}, namespace="downscaler")


def finish_jobs(ns):
    def finish():
        pods = ns.pods("job-name")
        for pod in pods:
            ns.plane.call("PATCH", pod.path + "/status", {"status": {"phase": "Succeeded"}}, MERGE_PATCH)
        return pods
    wait_for(finish, "a Job's pod")


def wakes_of(ns):
    return sorted(key.removeprefix("downscaler/wake.") for key in ns.get()["metadata"]["annotations"] if "/wake." in key)


def test_named_wakes_disturb_neither_each_other_nor_a_persons_own(ns, start, admin):
    web, target = ns.create(deployment()), f"namespace/{ns.name}"
    ns.night()
    start()
    admin("wake", target, "--for=1h", "--reason=debugging")
    with concurrent.futures.ThreadPoolExecutor(10) as pool:
        list(pool.map(lambda number: admin("wake", target, "--for=1h", f"--id=CI-{number}"), range(19)))
    assert "limit of 20 wakes" in admin("wake", target, "--for=1h", "--id=more", code=1).stderr
    for number in range(1, 19):
        assert "still has the wake user-" in admin("wake", target, "--cancel", f"--id=ci-{number}").stdout
    assert "has no wake ci-1" in admin("wake", target, "--cancel", "--id=ci-1").stdout
    said = admin("wake", target, "--cancel").stdout
    assert "still kept awake; this ends a wake until" in said and "asked by" in said and "It still has the wake ci-0" in said
    assert "gives way to the wake ci-0" in admin("sleep", target, "--for=1h", code=1).stdout
    ns.stays(web.replicas, 3, seconds=1)
    admin("wake", target, "--cancel", "--id=ci-0")
    eventually(web.replicas, 0)
    admin("wake", target, "--cancel", "--id=", code=2)


def test_a_role_can_clean_up_twice_and_a_cancel_names_the_wakes_of_the_other_level(ns, start, admin, account):
    web, target = ns.create(deployment(downtime="always")), f"namespace/{ns.name}"
    role = {"kubeconfig": account({"deployments statefulsets": "get list watch patch"})}
    start()
    admin("wake", target, "--id=ci", "--for=1h", **role)
    eventually(web.replicas, 3)
    later = ns.create(deployment("later", downtime="always"))
    ns.stays(later.replicas, 3, seconds=1)
    done = admin("wake", target, "--cancel")
    assert "back on its schedule" not in done.stdout and "It still has the wake ci" in done.stdout
    admin("wake", target, "--id=ci", "--cancel", **role)
    assert "has no wake ci on its workloads" in admin("wake", target, "--id=ci", "--cancel", **role).stdout
    assert "has no wake of yours on its workloads" in admin("wake", target, "--cancel", **role).stdout
    eventually(web.replicas, 0)
    admin("wake", target, "--id=person", "--for=1h")
    assert ": the wake person" in admin("wake", "deploy/web", "-n", ns.name, "--cancel").stdout


def test_a_booking_begins_and_ends_by_itself_and_stays_as_a_part_of_its_stretch(ns, start, admin):
    web, target = ns.create(deployment()), f"namespace/{ns.name}"
    ns.night()
    start()
    eventually(web.replicas, 0)
    [item] = json.loads(admin("wake", target, f"--from={timestamp(12)}", "--for=4s", "-o", "json").stdout)["items"]
    assert wakes_of(ns) == [item["id"]] and web.replicas() == 0
    week = json.loads(admin("explain", target, "--grace-period=0", "-o", "json").stdout)["items"][0]["week"]
    assert [(entry["state"], entry["until"]) for entry in week[:2]] == [("down", item["from"]), ("up", item["until"])]
    eventually(web.replicas, 3)
    eventually(web.replicas, 0)
    admin("wake", target, "--for=1s", "--id=next")
    assert wakes_of(ns) == [item["id"], "next"]


def test_a_limit_refuses_a_chain_of_bookings(ns, admin, tmp_path):
    ns.create(deployment())
    (tmp_path / "policy.yaml").write_text("rules: [{maxOptOut: 2h}]")
    book = ["wake", f"namespace/{ns.name}", "--for=2h", f"--policy={tmp_path}/policy.yaml"]
    admin(*book, "--from=2036-01-05T08:00:00Z")
    assert "at most 2h at a stretch" in admin(*book, "--from=2036-01-05T10:00:00Z", code=1).stderr
    admin(*book, "--from=2036-01-05T11:00:01Z")
    assert len(wakes_of(ns)) == 2


def test_a_running_job_delays_the_sleep_through_a_failover(ns, start, admin, account):
    web = ns.create(deployment())
    ns.create(job("migrate"))
    ns.annotate(downtime=f"from {timestamp(3)}", overtime="1h")
    rights = account({"deployments horizontalpodautoscalers namespaces": "get list watch patch", "jobs": "list watch", "leases": "*"})
    leader, _ = (start("--leader-election", "--quiet-period=1s", f"--namespace={ns.name}", kubeconfig=rights) for _ in range(2))
    status = ["status", "-n", ns.name, "--grace-period=0", "--quiet-period=1s"]
    eventually(lambda: "Job migrate is running; down by" in admin(*status).stdout, True)
    leader.stop()
    ns.stays(web.replicas, 3, seconds=4)
    finish_jobs(ns)
    eventually(web.replicas, 0)
    ns.create(job("another"))
    ns.stays(web.replicas, 0, seconds=1)


def test_traffic_delays_the_sleep_through_a_restart_and_an_empty_answer_does_not(ns, start, admin, server, traffic):
    rates, port = traffic
    rates[ns.name] = 1
    flags = [f"--prometheus=http://{prometheus(server, port)}", "--activity-query=visits > 0", "--interval=1", "--quiet-period=8s"]
    web = ns.create(deployment())
    daemon = start(*flags)
    wait_for(lambda: web.annotation("downscaler/last-active"), "some traffic")
    ns.annotate(downtime=f"from {timestamp(3)}", overtime="1h")
    status = ["status", "-n", ns.name, "--grace-period=0", "--quiet-period=8s"]
    eventually(lambda: "it is in use, going by last-active" in admin(*status).stdout, True)
    daemon.kill()
    time.sleep(9)
    start(*flags)
    time.sleep(2)
    assert (web.replicas(), web.original()) == (3, None)
    rates[ns.name] = 0
    eventually(web.replicas, 0)


def test_a_failing_query_delays_the_sleep_only_until_overtime_ends(ns, start, server, traffic):
    web, end = ns.create(deployment()), timestamp(8)
    ns.annotate(downtime=f"from {timestamp(2)}", overtime="6s")
    start(f"--prometheus=http://{prometheus(server, traffic[1])}", "--activity-query=(", "--interval=1", "--quiet-period=3s")
    eventually(web.replicas, 0)
    assert timestamp() >= end


def test_a_night_job_runs_on_time_with_what_it_needs(ns, start, account):
    web, other = ns.create(deployment()), ns.create(deployment("other"))
    run = (datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(seconds=78)).replace(second=0, microsecond=0)
    nightly = ns.create(cronjob("nightly", f"{run.minute} {run.hour} * * *", wake_on_job="1h", wake_ahead="4s", wake_after="deploy/web"))
    plain = ns.create(cronjob("plain", "* * * * *"))
    ns.night()
    flags = ["--include-resources=deployments,cronjobs", f"--namespace={ns.name}"]
    rights = account({"deployments cronjobs horizontalpodautoscalers namespaces": "get list watch patch"})
    daemon = start(*flags, kubeconfig=rights)
    eventually(lambda: (web.replicas(), other.replicas(), plain.spec()["suspend"]), (0, 0, True))
    eventually(web.replicas, 3, seconds=90)
    assert run.timestamp() - 4 <= time.time() < run.timestamp() and "lastScheduleTime" not in nightly.get()["status"]
    wait_for(lambda: nightly.get()["status"].get("active"), "the run")
    daemon.kill()
    start(*flags, kubeconfig=rights)
    ns.stays(lambda: (web.replicas(), other.replicas()), (3, 0), seconds=2)
    finish_jobs(ns)
    eventually(web.replicas, 0)
    plain.delete()


def test_lint_and_doctor_warn_of_an_unmatched_rule_and_of_runs_in_downtime(ns, admin, tmp_path):
    ns.create(cronjob("backup", "0 2 * * *"))
    ns.annotate(uptime="Mon-Fri 08:00-18:00 UTC")
    policy = tmp_path / "policy.yaml"
    policy.write_text("rules:\n- {name: all, namespaces: test-.*, maxOptOut: 1d}\n- {name: typo, namespaceSelector: evn=dev, locked: true}")
    assert admin("lint", f"--policy={policy}", "--daemon=auto").stdout.startswith(f'{policy}:3: warning: rule "typo" matches no namespace')
    findings = json.loads(admin("doctor", f"--policy={policy}", "-o", "json").stdout)["findings"]
    assert [one["name"] for one in findings if one["check"] == "unmatched-rule"] == ["typo"]
    assert ["wake-on-job" in one["fix"] for one in findings if one["name"] == "backup"] == [True]


def test_mornings_are_measured_and_auto_survives_a_restart(ns, plane, start, admin):
    web = ns.create(deployment())
    ns.annotate(downtime=f"until {timestamp(3600)}", wake_ahead="auto")
    daemon = start(serve=True)
    eventually(web.replicas, 0)
    eventually(lambda: web.get()["status"].get("replicas"), None)
    ns.annotate(downtime=f"until {timestamp(8)}")
    eventually(lambda: ns.make_ready() or daemon.metric("time_to_ready_seconds_count"), 1)
    settings = Live(plane, "/api/v1/namespaces/downscaler/configmaps/downscaler-settings")

    def published():
        return [json.loads(entry).get("wakeAheadSeconds") for entry in settings.get()["data"].values() if f"{ns.name}$" in entry]

    eventually(published, [{ns.name: 120}])
    daemon.stop()
    [row] = json.loads(admin("report", "--mornings", "-n", ns.name, "-o", "json").stdout)["mornings"]
    assert (row["wakes"], row["late"], row["lastWorkload"], row["cause"]) == (1, 0, "Deployment web", "") and row["slowestSeconds"] < 8

    dawn = timestamp(900)  # Beyond what the first lead of ten minutes may have woken for.
    ns.annotate(downtime=f"until {dawn}")
    start()
    eventually(web.replicas, 0)
    ahead = datetime.datetime.fromisoformat(dawn) - datetime.datetime.fromisoformat(web.annotation("downscaler/asleep-until"))
    assert ahead.total_seconds() == 120


@pytest.fixture
def chat():
    messages = []

    class Slack(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["attachments"][0]["text"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"ok")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Slack) as slack:
        threading.Thread(target=slack.serve_forever, daemon=True).start()
        yield messages, f"http://127.0.0.1:{slack.server_port}"
        slack.shutdown()


def test_notices_reach_a_teams_chat_unmuted_and_page_nobody(ns, start, admin, server, chat):
    messages, url = chat
    example = (ROOT / "manifests/alertmanager.example.yaml").read_text()
    configuration = yaml.safe_load(example.replace("shop-.*", ns.name).replace("https://hooks.slack.example/services/YOURS", url))
    configuration["route"] |= {"group_wait": "1s"}
    # These come with Alertmanager's templates, which are not installed.
    configuration["receivers"][-1]["slack_configs"][0] |= dict.fromkeys(
        ["username", "title", "title_link", "pretext", "icon_emoji", "icon_url", "fallback", "callback_id", "footer"], "-")
    manager = server("prometheus-alertmanager", configuration, "--storage.path=alerts", "--cluster.listen-address=")
    web = ns.create(deployment())
    ns.annotate(downtime=f"from {timestamp(600)}")
    daemon = start("--ready-timeout=3", serve=True)
    prometheus(server, daemon.port, rule_files=[str(ROOT / "manifests/chart/files" / name) for name in ("alerts.yaml", "notices.yaml")],
               alerting={"alertmanagers": [{"static_configs": [{"targets": [manager]}]}]})
    wait_for(lambda: messages, "a message")
    assert f"{ns.name} is due to sleep in 9m" in messages[0] and f"/?namespace={ns.name}" in messages[0]

    ns.annotate(downtime=f"{timestamp(-1)}-{timestamp(6)}")
    eventually(web.replicas, 0)
    eventually(lambda: web.get()["status"].get("replicas"), None)
    no_room = {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "Insufficient cpu"}]}
    eventually(lambda: len(ns.pods()), 3)
    for pod in ns.pods():
        pod.patch({"status": no_room}, subresource="/status")
    wait_for(lambda: messages[1:], "another message")
    assert "was not ready on time. Deployment web: pod" in messages[1] and "Insufficient cpu" in messages[1]
    paging = json.load(ASK(f"http://{manager}/api/v2/alerts?receiver=on-call"))
    assert [alert for alert in paging if alert["labels"]["alertname"].startswith("Namespace")] == []
    daemon.stop()
    assert "Insufficient cpu" in admin("report", "--mornings", "-n", ns.name).stdout
