"""Logs, Events, metrics, the dry run and leader election."""

import json
import re
import socket
import subprocess
import time

from daemon import Daemon, stop_all
from objects import BINARY, deployment, hpa
from plane import ROOT, timestamp, wait_for
from proxy import refusal
from space import eventually


def test_the_dry_run_and_plan_agree_and_write_nothing(ns, plane, start, cli):
    ns.create(deployment(downtime_replicas=1))
    ns.create(hpa())
    ns.create(deployment("bad", uptime="soon"))
    ns.night()
    before = len(plane.audit())
    daemon = start("--dry-run", "--leader-election")
    daemon.says("dry run: would scale down", "spec.maxReplicas 10 -> 1")
    items = json.loads(cli("plan", "-n", ns.name, "-o", "json", code=1).stdout)["items"]
    assert [(item["name"], item["state"]) for item in items] == [("bad", "invalid"), ("web", "down")]
    assert items[1]["changes"][1] == {"kind": "HorizontalPodAutoscaler", "name": "web", "field": "spec.maxReplicas",
                                      "from": 10, "to": 1}
    daemon.stop()
    assert {entry["verb"] for entry in plane.audit()[before:]} <= {"get", "list", "watch"}


def test_each_change_has_one_log_line_and_one_event(ns, start):
    web = ns.create(deployment())
    daemon = start("--json-logs")
    ns.night()
    eventually(lambda: len(ns.events("ScaleDown")), 1)
    ns.day()
    eventually(lambda: sorted(event["reason"] for event in ns.events()), ["ScaleDown", "ScaleUp"])
    assert ns.events()[0]["involvedObject"]["uid"] == web.get()["metadata"]["uid"]
    lines = [json.loads(line) for line in daemon.log().splitlines()]
    assert all({"time", "severity", "message"} <= set(line) for line in lines)
    assert [(line["action"], line["name"], line["reason"]) for line in lines if "action" in line] == [
        ("scale down", "web", f"inside downtime always, from namespace {ns.name}"),
        ("scale up", "web", f"outside downtime never, from namespace {ns.name}")]


def test_once_posts_events_only_when_asked(ns, cli):
    ns.create(deployment())
    cli("--once", "--default-downtime=always")
    cli("--once", "--enable-events")
    assert [event["reason"] for event in ns.events()] == ["ScaleUp"]


def test_lists_come_in_pages(ns, cli, proxy):
    for number in range(260):
        ns.create(deployment(f"app-{number}", 0))
    assert len(json.loads(cli("plan", "-n", ns.name, "-o", "json", kubeconfig=proxy.kubeconfig).stdout)["items"]) == 260
    assert any("/deployments?" in head and "continue=" in head for head in proxy.heads)


def test_idle_and_status_churn_cost_no_request_and_no_decision(ns, start, proxy):
    web = ns.create(deployment(replicas=0, uptime=f"until {timestamp(3600)}"))
    daemon = start("--interval=1", kubeconfig=proxy.kubeconfig, serve=True)
    # With pods, HPAs, CronJobs, namespaces, nodes, definitions, two kinds of webhook, APIServices, and four of ConfigMaps.
    eventually(lambda: sum("watch=true" in head for head in proxy.heads), 14)
    wait_for(lambda: any(head.startswith("PATCH") and "downscaler-status" in head for head in proxy.heads))
    wait_for(lambda: any(head.startswith("PATCH") and "downscaler-settings" in head for head in proxy.heads))
    wait_for(lambda: any("downscaler-ledger-" in head for head in proxy.heads))
    time.sleep(2)  # The writes of its start follow each other.
    before = len(proxy.heads), daemon.metric("decisions_total")
    for count in range(20):
        web.patch({"status": {"collisionCount": count}}, subresource="/status")
        time.sleep(0.1)
    assert (len(proxy.heads), daemon.metric("decisions_total")) == before


def test_a_status_that_is_out_of_scope_is_not_read_again_once_it_is_emptied(ns, start, proxy):
    web = ns.create(deployment(downtime="always"))
    earlier = start()
    eventually(web.replicas, 0)
    earlier.stop()
    start("--exclude-namespaces=.*", kubeconfig=proxy.kubeconfig)

    def verbs():
        return [head.split()[0] for head in proxy.heads if f"{ns.path}/configmaps/downscaler-status" in head]

    ns.stays(lambda: verbs()[-1:], ["PATCH"], seconds=4)


def test_metrics_describe_the_night_and_cover_the_alerts_and_dashboard(ns, start):
    web = ns.create(deployment())
    ns.create(deployment("kept", exclude="true"))
    ns.create(deployment("bad", uptime="soon"))
    daemon = start("--ready-timeout=1", serve=True)
    ns.annotate(downtime=f"from {timestamp(4)}")

    def gauge(name):
        return daemon.metric(f'{name}{{namespace="{ns.name}"}}')

    eventually(lambda: daemon.metric("edge_lateness_seconds_count"), 1)
    names = ["downscaled_workloads", "excluded_workloads", "invalid_workloads", "current_saved_memory_bytes"]
    eventually(lambda: [gauge(name) for name in names], [1, 1, 1, 3 * 64 << 20])
    assert round(gauge("current_saved_cpu_cores"), 3) == 0.3
    page = daemon.fetch("/metrics")[1]
    assert subprocess.run(["promtool", "check", "metrics"], input=page, text=True).returncode == 0
    for file in ["alerts.yaml", "dashboard.json"]:
        for name in re.findall(r"kubedownscaler_\w+", (ROOT / "manifests/chart/files" / file).read_text()):
            assert name in page
    ns.day()
    eventually(lambda: (gauge("not_ready_workloads"), len(ns.events("NotReady"))), (1, 1))
    eventually(lambda: ns.make_ready() or web.get()["status"].get("readyReplicas"), 3)
    eventually(lambda: gauge("not_ready_workloads"), 0)


def test_readiness_waits_for_the_caches(start, proxy):
    proxy.rule = lambda link, head: refusal(429) if "/deployments" in head else None
    daemon = start(kubeconfig=proxy.kubeconfig, serve=True, synced=False)
    wait_for(lambda: any("/deployments" in head for head in proxy.heads))
    assert [daemon.fetch(path)[0] for path in ["/healthz", "/readyz", "/other"]] == [200, 503, 404]
    proxy.rule = lambda link, head: None
    eventually(lambda: daemon.fetch("/readyz")[0], 200)


def test_the_server_limits_size_time_and_connections(start):
    daemon = start(serve=True)
    with socket.create_connection(("127.0.0.1", daemon.port)) as large:
        large.sendall(b"GET /healthz HTTP/1.1\r\nX: " + b"x" * 8200)
        assert b" 431 " in large.recv(100)
    idle = [socket.create_connection(("127.0.0.1", daemon.port), timeout=30) for _ in range(40)]
    assert daemon.fetch("/healthz")[0] == 200
    assert [connection.recv(1) for connection in idle] == [b""] * 40


def test_a_busy_port_is_an_error_only_if_it_was_chosen(cli, shipped, flags):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        done = cli("--bind-address=127.0.0.1", "--metrics=false", f"--health-port={busy.getsockname()[1]}", code=1)
        assert "cannot listen" in done.stderr
    command = [BINARY, *flags, "--bind-address=127.0.0.1", "--metrics=false"]
    daemons = [Daemon(command, {"KUBECONFIG": str(shipped)}) for _ in range(2)]
    try:
        for daemon in daemons:
            daemon.says("synced")
        assert any(daemon.lines("WARNING", "cannot listen on port 8081") for daemon in daemons)
    finally:
        stop_all(daemons)
