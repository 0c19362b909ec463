"""10,000 Deployments on a real API server."""

import concurrent.futures
import itertools
import json
import math
import re
import signal
import statistics
import time
from collections.abc import Callable, Iterable

import load
from load import CRON_JOBS, HPAS, NAMESPACES, NODES, PODS, WATCHED_NODES, WORKLOADS, name_of, namespace_of, path_of
from plane import MERGE_PATCH, ROOT, Plane, timestamp, wait_for
from subject import BINARY, Daemon, run, show

NIGHT = ["--grace-period=0", "--default-downtime=always"]
DAY: list[str] = []
FLOOR_VALUES = itertools.count(1)


def for_each(numbers: range, request: Callable[[int], object]) -> float:
    """Seconds that it takes over 8 connections."""
    began = time.monotonic()
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda first: [request(number) and None for number in numbers[first::8]], range(8)))
    return time.monotonic() - began


def soon(seconds: int) -> tuple[int, str]:
    edge = math.ceil(time.time()) + seconds
    return edge, timestamp(edge + 0.5 - time.time())


def set_downtime(plane: Plane, number: int, spans: str | None) -> None:
    plane.send("PATCH", path_of(number), {"metadata": {"annotations": {"downscaler/downtime": spans}}}, MERGE_PATCH)


def await_metric(daemon: Daemon, name: str, value: float) -> None:
    deadline = time.monotonic() + 900
    while daemon.metric(name) < value:
        if time.monotonic() > deadline:
            raise TimeoutError(f"{name} did not reach {value}")
        time.sleep(1)


def floor_time(plane: Plane) -> float:
    """Changes one number of each spec, as scaling does, but one that sleeping workloads may have."""
    patch = {"spec": {"revisionHistoryLimit": next(FLOOR_VALUES)}}
    return for_each(range(WORKLOADS), lambda number: plane.send("PATCH", path_of(number), patch, MERGE_PATCH))


def floors_under(floors: list[float]) -> float:
    """Summed over the waves between them, each of which gets the mean of its two."""
    return sum(floors) - (floors[0] + floors[-1]) / 2


def listed(seconds: Iterable[float]) -> str:
    return ", ".join(f"{one:.1f} s" for one in seconds)


def single_passes(plane: Plane) -> float:
    """The server's speed drifts, so each wave stands between two floors. Returns the last."""
    floors, waves = [floor_time(plane)], []
    for flags in [NIGHT, DAY, NIGHT]:
        waves.append(run(plane.kubeconfig, "--once", *flags))
        floors.append(floor_time(plane))
        show(f"A wave with `--once` ({waves[-1].log.count('INFO: scale ')} writes)", str(waves[-1]))
    show(f"The floors around them, for Deployments of {len(plane.send('GET', path_of(0)))} bytes", listed(floors))
    total = floors_under(floors)
    show("Those waves against their floors", f"{sum(wave.seconds for wave in waves) / total:.2f} x, "
         f"and {sum(wave.cpu_seconds for wave in waves) / total:.3f} x in CPU")
    show("A pass with nothing to do", str(run(plane.kubeconfig, "--once", *NIGHT)))
    return floors[-1]


def morning(plane: Plane, floor: float) -> None:
    (edge, dawn), (own_edge, own_dawn) = soon(8), soon(11)
    set_downtime(plane, 0, f"until {own_dawn}")
    set_downtime(plane, 1, "always")
    with Daemon(plane.kubeconfig, f"--default-downtime=until {dawn}") as daemon:
        time.sleep(own_edge + 2 - time.time())
        changed = time.time()
        set_downtime(plane, 1, None)
        await_metric(daemon, "api_requests_total{code=\"201", WORKLOADS)
        wave = max(daemon.times_of("scale up")) - edge
        for what, number, since in [("edge", 0, own_edge), ("annotation change", 1, changed)]:
            delay = daemon.times_of(f"scale up .*{name_of(number)}")[0] - since
            show(f"One workload's {what} during that wave, to its write", f"{delay * 1000:.0f} ms")
        show("The daemon after that wave and its Events", f"{daemon.cpu_seconds():.2f} s CPU, {daemon.megabytes():.1f} MB")
        churn(plane, daemon)
        single_edges(plane, daemon)
    after = floor_time(plane)
    show("The waking wave, with Events on, to its last write",
         f"{wave:.1f} s; {2 * wave / (floor + after):.2f} x its floors of {floor:.1f} and {after:.1f} s")


def idle(plane: Plane) -> None:
    with Daemon(plane.kubeconfig, "--debug", "--default-uptime=Mon-Sun 00:00-24:00 UTC") as daemon:
        time.sleep(2)
        before, cpu = len(daemon.log()), daemon.cpu_seconds()
        time.sleep(120)
        requests = re.findall(r"DEBUG: [A-Z]+ /\S+", daemon.log()[before:])
        renewals = sum("watch=true" in request for request in requests)
        show("Two minutes idle", f"{renewals} watch renewals, {len(requests) - renewals} other requests, "
             f"{(daemon.cpu_seconds() - cpu) * 1000:.0f} ms CPU")


def churn(plane: Plane, daemon: Daemon) -> None:
    decisions, before = daemon.metric("decisions_total"), daemon.megabytes("VmRSS")
    for ready in [1, 2]:
        status = {"status": {"replicas": 3, "readyReplicas": ready}}
        for_each(range(WORKLOADS), lambda number: plane.send("PATCH", path_of(number) + "/status", status, MERGE_PATCH))
    show("Two status changes on every workload", f"{daemon.metric('decisions_total') - decisions:.0f} decisions, "
         f"{before:.1f} MB before and {daemon.megabytes('VmRSS'):.1f} MB after")


def single_edges(plane: Plane, daemon: Daemon) -> None:
    count, writes = 50, daemon.metric("writes_total")
    first, _ = soon(3)
    for index in range(count):
        dusk, dawn = (timestamp(first + index + offset + 0.5 - time.time()) for offset in (0, count))
        set_downtime(plane, 100 + index, f"{dusk}-{dawn}")
    time.sleep(first + 2 * count - time.time())
    await_metric(daemon, "writes_total", writes + 2 * count)
    delays = sorted(at - first - index for index, at in enumerate(daemon.times_of("scale")[-2 * count:]))
    show(f"One workload's edge to its write ({len(delays)} edges)",
         ", ".join(f"{name} {delays[index] * 1000:.0f} ms" for name, index in [("least", 0), ("median", count), ("p99", -2)]))
    for_each(range(150), lambda number: set_downtime(plane, number, None))


def failover(plane: Plane) -> None:
    for how, sign in [("a clean stop", signal.SIGTERM), ("a kill", signal.SIGKILL)]:
        with Daemon(plane.kubeconfig, "--leader-election") as leader, Daemon(plane.kubeconfig, "--leader-election") as standby:
            stopped = time.time()
            leader.stop(sign)
            show(f"From {how} of the leader until the standby leads",
                 f"{wait_for(lambda: standby.times_of('leading'))[0] - stopped:.1f} s")


def short_period(plane: Plane) -> None:
    edge, start = soon(5)
    with Daemon(plane.kubeconfig, f"--downscale-period={start}-{soon(65)[1]}", "--qps=125", "--burst=10") as daemon:
        await_metric(daemon, "writes_total", WORKLOADS)
        seconds = max(daemon.times_of("scale down")) - edge
        show("A one-minute period under `--qps=125`",
             f"{daemon.metric('writes_total'):.0f} writes in {seconds:.0f} s, {WORKLOADS / seconds:.1f} a second")
    run(plane.kubeconfig, "--once")


def with_hpas_and_pods(plane: Plane) -> None:
    for_each(range(HPAS), lambda number: plane.send(
        "POST", f"/apis/autoscaling/v2/namespaces/{namespace_of(number)}/horizontalpodautoscalers", load.hpa(number)))
    for_each(range(NODES), lambda number: plane.send("POST", "/api/v1/nodes", load.node(number)))
    for_each(range(PODS), lambda number: plane.send(
        "POST", f"/api/v1/namespaces/{namespace_of(number % WORKLOADS)}/pods", load.pod(number)))
    with Daemon(plane.kubeconfig, *NIGHT, "--downtime-replicas=1") as daemon:
        await_metric(daemon, "api_requests_total{code=\"201", WORKLOADS)
        show("With 3,000 HPAs and 30,000 pods: the daemon, all down to 1",
             f"{daemon.metric('writes_total'):.0f} writes, {daemon.cpu_seconds():.2f} s CPU, {daemon.megabytes():.1f} MB")


def status_of_one_namespace(plane: Plane) -> None:
    def seconds(*command: object) -> float:
        began = time.monotonic()
        plane.run(*command, "-n", namespace_of(1))
        return time.monotonic() - began

    plane.run("kubectl", "apply", "-k", ROOT / "manifests")
    pairs = [(seconds(BINARY, "status"), seconds("kubectl", "get", "deploy")) for _ in range(21)]
    ours, theirs = (statistics.median(times) for times in zip(*pairs))
    show("`status -n NAME` against `kubectl get deploy -n NAME`, medians of 21",
         f"{ours * 1000:.0f} ms against {theirs * 1000:.0f} ms, {ours / theirs:.2f} x")


def wake_of_one_namespace(plane: Plane) -> None:
    with Daemon(plane.kubeconfig, *NIGHT, "--downtime-replicas=1"):
        time.sleep(10)
        cost = run(plane.kubeconfig, "wake", f"namespace/{namespace_of(1)}", "--for=1h", "--debug")
        requests = len(re.findall(r"[A-Z]+ /api\S+", cost.log))
        show("`wake` on a Namespace, until the daemon's answer", f"{cost.seconds * 1000:.0f} ms, {requests} requests")


def long_histories(plane: Plane) -> None:
    """Dusks with an empty history in each namespace, and with a full one."""
    def status_path(number: int) -> str:
        return f"/api/v1/namespaces/{namespace_of(number)}/configmaps/downscaler-status"

    def dusk(entries: int) -> tuple[float, float, float]:
        """Seconds to the last write, seconds of CPU, and megabytes."""
        history = load.history(entries)
        key = next(key for key in plane.call("GET", status_path(0))["data"] if key.startswith("history"))
        for_each(range(NAMESPACES), lambda number: plane.send("PATCH", status_path(number), {"data": {key: history}}, MERGE_PATCH))
        edge, evening = soon(40)  # By then it has read each status, as a daemon that runs all day has.
        with Daemon(plane.kubeconfig, f"--default-downtime=from {evening}") as daemon:
            await_metric(daemon, "api_requests_total{code=\"201", WORKLOADS)
            wait_for(lambda: history not in plane.call("GET", status_path(NAMESPACES - 1))["data"].values(), "the histories", 120)
            return max(daemon.times_of("scale down")) - edge, daemon.cpu_seconds(), daemon.megabytes()

    for entries in [0, 500]:
        floors, dusks = [floor_time(plane)], []
        for _ in range(3):
            dusks.append(dusk(entries))
            floors.append(floor_time(plane))
            run(plane.kubeconfig, "--once")
        waves, cpu_seconds, megabytes = zip(*dusks)
        show(f"The daemon's sleeping waves, with histories of {entries} entries",
             f"{listed(waves)}; {sum(waves) / floors_under(floors):.2f} x their floors of {listed(floors)}; "
             f"at most {max(cpu_seconds):.2f} s CPU, {max(megabytes):.1f} MB")
    show("`history -n NAME`", str(run(plane.kubeconfig, "history", "-n", namespace_of(1))))
    show("`history -A --since 1h`", str(run(plane.kubeconfig, "history", "-A", "--since=1h")))


def policy_reload(plane: Plane) -> None:
    path = plane.folder / "policy.yaml"
    path.write_text(json.dumps(load.policy(changed=False)))
    with Daemon(plane.kubeconfig) as plain:
        without = plain.megabytes("VmRSS")
    with Daemon(plane.kubeconfig, f"--policy={path}") as daemon:
        before, decisions, changed = daemon.megabytes("VmRSS"), daemon.metric("decisions_total"), time.time()
        path.write_text(json.dumps(load.policy(changed=True)))
        wait_for(lambda: daemon.metric("decisions_total") >= decisions + WORKLOADS)
        decided, read = time.time(), daemon.times_of("read the policy again")[0]
        time.sleep(5)
        show(f"A policy of {load.RULES} rules", f"{before - without:.1f} MB more than none")
        show(f"A reload of {load.RULES} rules that puts one namespace down",
             f"all decided {decided - read:.2f} s after the reload and {decided - changed:.2f} s after the edit; "
             f"{daemon.metric('writes_total'):.0f} writes; {daemon.megabytes('VmRSS') - before:.1f} MB more")
    run(plane.kubeconfig, "--once")


def night_jobs(plane: Plane) -> None:
    def megabytes() -> float:
        with Daemon(plane.kubeconfig, "--default-uptime=Mon-Sun 00:00-24:00 UTC") as daemon:
            return daemon.megabytes("VmRSS")

    before = megabytes()
    for_each(range(CRON_JOBS), lambda number: plane.send(
        "POST", f"/apis/batch/v1/namespaces/{namespace_of(number)}/cronjobs", load.cron_job(number)))
    show(f"{CRON_JOBS} CronJobs with `wake-on-job`", f"{megabytes() - before:.1f} MB more")
    for_each(range(NAMESPACES), lambda number: plane.send("DELETE", f"/apis/batch/v1/namespaces/{namespace_of(number)}/cronjobs"))


def watched_nodes(plane: Plane) -> None:
    with Daemon(plane.kubeconfig) as daemon:
        before = daemon.megabytes("VmRSS")
    for_each(range(WATCHED_NODES), lambda number: plane.send("POST", "/api/v1/nodes", load.node(number)))
    with Daemon(plane.kubeconfig) as daemon:
        decisions = daemon.metric("decisions_total")
        status = {"status": {"conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": timestamp()}]}}
        for_each(range(WATCHED_NODES), lambda number: plane.send("PATCH", f"/api/v1/nodes/node-{number}/status", status, MERGE_PATCH))
        show(f"{WATCHED_NODES} Nodes, and a status update of each",
             f"{daemon.megabytes('VmRSS') - before:.1f} MB more; {daemon.metric('decisions_total') - decisions:.0f} decisions")
    plane.send("DELETE", "/api/v1/nodes")


def fill(plane: Plane) -> None:
    for_each(range(1, NAMESPACES),
             lambda number: plane.send("POST", "/api/v1/namespaces", load.namespace(number)))
    for_each(range(WORKLOADS), lambda number: plane.send("POST", load.deployments_path(number), load.deployment(number)))


def measure(plane: Plane) -> None:
    fill(plane)
    morning(plane, single_passes(plane))
    idle(plane)
    long_histories(plane)
    failover(plane)
    short_period(plane)
    policy_reload(plane)
    night_jobs(plane)
    watched_nodes(plane)
    with_hpas_and_pods(plane)
    show("`doctor` on that cluster, with 60 nodes", str(run(plane.kubeconfig, "doctor", *NIGHT, code=1)))
    show("`report --html` on it", str(run(plane.kubeconfig, "report", "--html=-", *NIGHT)))
    wake_of_one_namespace(plane)
    status_of_one_namespace(plane)
