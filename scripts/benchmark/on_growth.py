"""Each feature at a usual size and at ten times that, through the daemon, the commands and the portal."""

import concurrent.futures
import contextlib
import dataclasses
import http.client
import json
import pathlib
import tempfile
import threading
import time
from collections.abc import Callable, Iterator

from on_portal import timed
from plane import Json, Plane, timestamp, wait_for
from subject import Daemon, run

COMMANDS = [["plan"], ["status", "-A"], ["explain", "namespace/team-0"], ["report", "-A"], ["doctor", "-A"]]
PLURALS = {"Deployment": "/apis/apps/v1/namespaces/{}/deployments", "CronJob": "/apis/batch/v1/namespaces/{}/cronjobs"}


@dataclasses.dataclass
class Cluster:
    objects: list[Json]
    settings: dict[str, str] = dataclasses.field(default_factory=dict)  # Of one rule for all.
    limits: dict[str, str] = dataclasses.field(default_factory=dict)


def metadata(name: str, ns: str, settings: dict[str, str]) -> Json:
    return {"name": name, "namespace": ns, "annotations": {f"downscaler/{key}": value for key, value in settings.items()}}


def workload(number: int, settings: dict[str, str] | None = None, ns: str = "team-0") -> Json:
    labels = {"app": f"app-{number}"}
    pod = {"containers": [{"name": "app", "image": "example.com/app:1", "resources": {"requests": {"cpu": "100m"}}}]}
    return {"kind": "Deployment", "metadata": metadata(f"app-{number}", ns, settings or {}),
            "spec": {"replicas": 2, "selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}}


def night_job(number: int, schedule: str, length: str) -> Json:
    pod = {"restartPolicy": "Never", "containers": [{"name": "job", "image": "example.com/job:1"}]}
    return {"kind": "CronJob", "metadata": metadata(f"job-{number}", "team-0", {"wake-on-job": length}),
            "spec": {"schedule": schedule, "jobTemplate": {"spec": {"template": {"spec": pod}}}}}


def after(number: int) -> dict[str, str]:
    return {"wake-after": f"deployment/app-{number}"}


def plain(size: int) -> list[Json]:
    return [workload(number) for number in range(size)]


def sharing(size: int, services: int) -> Cluster:
    """Each service has a list of its own, and there are ten workloads in a namespace."""
    shared = [workload(number, after(services), "data") for number in range(services)] + [workload(services, ns="data")]
    return Cluster(shared + [workload(number, ns=f"team-{number // 10}") for number in range(size)],
                   {"wake-after": ", ".join(f"data/deployment/app-{number}" for number in range(services))})


def woken_from_one_role(size: int) -> Cluster:
    spans = [{"from": timestamp(-600 * turn - 60), "until": timestamp(500 - 600 * turn)} for turn in range(10)]
    wakes = {f"wake.ci-{turn}": json.dumps(span | {"reach": "namespace"}) for turn, span in enumerate(spans)}
    return Cluster([workload(number, wakes) for number in range(size)], limits={"maxOptOut": "7d"})


FEATURES: dict[str, tuple[int, Callable[[int], Cluster]]] = {
    "Workloads in one namespace": (150, lambda size: Cluster(plain(size))),
    "A chain of `wake-after`": (60, lambda size: Cluster([workload(0)] + [workload(n, after(n - 1)) for n in range(1, size)])),
    "Workloads that share one database": (150, lambda size: sharing(size, 1)),
    "Workloads that share six services": (40, lambda size: sharing(size, 6)),
    "Workloads beside a job that runs every minute": (100, lambda size: Cluster([*plain(size), night_job(0, "* * * * *", "2h")])),
    "Night jobs, and as many workloads": (
        30, lambda size: Cluster(plain(size) + [night_job(n, f"{n % 60} {n % 3} * * 0", "20m") for n in range(size)])),
    "Workloads under overtime and idleness": (100, lambda size: Cluster(plain(size), {"overtime": "3h", "idle-after": "3d"})),
    "Workloads that were just deployed": (100, lambda size: Cluster(plain(size), {"wake-on-deploy": "1h"})),
    "Workloads with ten wakes each": (60, woken_from_one_role),
}


@contextlib.contextmanager
def filled(plane: Plane, cluster: Cluster) -> Iterator[pathlib.Path]:
    """Gives the policy file, whose hours ended long ago and begin again in three hours."""
    namespaces = {one["metadata"]["namespace"] for one in cluster.objects}
    existing = {one["metadata"]["name"] for one in plane.call("GET", "/api/v1/namespaces")["items"]}
    for ns in namespaces - existing:
        plane.call("POST", "/api/v1/namespaces", {"metadata": {"name": ns}})
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda one: plane.call("POST", PLURALS[one["kind"]].format(one["metadata"]["namespace"]), one), cluster.objects))
    hour = (time.gmtime().tm_hour + 3) % 24
    rule = {"name": "all", "set": {"uptime": f"Mon-Sun {hour:02}:00-{hour + 1:02}:00 UTC"} | cluster.settings} | cluster.limits
    with tempfile.TemporaryDirectory() as folder:
        policy = pathlib.Path(folder, "policy.json")
        policy.write_text(json.dumps({"rules": [rule]}))
        yield policy
    for ns in namespaces:
        for path in PLURALS.values():
            plane.call("DELETE", path.format(ns))


class Prober:
    """Asks for a page that does not exist, again and again. The slowest answer shows how long the loop was blocked."""

    def __init__(self, port: int) -> None:
        self.slowest = 0.0
        self._port = port
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._probe)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def _probe(self) -> None:
        while not self._stopped.wait(0.02):
            began = time.monotonic()
            with contextlib.suppress(ConnectionError), contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._port)) as peer:
                peer.request("GET", "/nothing")
                peer.getresponse()
            self.slowest = max(self.slowest, time.monotonic() - began)


def served(plane: Plane, arguments: list[str], work: Callable[[Daemon], None]) -> tuple[float, float]:
    """Its CPU time, and the slowest probe."""
    probers: list[Prober] = []
    with Daemon(plane.kubeconfig, *arguments, on_start=lambda port: probers.append(Prober(port))) as server:
        try:
            work(server)
        finally:
            probers[0].stop()
        return server.cpu_seconds(), probers[0].slowest


def browse(portal: Daemon) -> None:
    def has_list() -> bool:
        with contextlib.suppress(RuntimeError):
            return timed(portal, "namespaces") > 0
        return False
    wait_for(has_list, "the portal's list")
    timed(portal, "namespaces/team-0")
    timed(portal, "savings")


def live_through_the_evening(daemon: Daemon) -> None:
    length = -1
    while length != len(daemon.log()):
        length = len(daemon.log())
        time.sleep(1.5)


def costs(plane: Plane, cluster: Cluster) -> tuple[list[float], float]:
    with filled(plane, cluster) as policy:
        flags = [f"--policy={policy}", "--grace-period=0"]
        cpu = [min(run(plane.kubeconfig, *command, *flags, "--daemon=none", code=None).cpu_seconds for _ in range(3))
               for command in COMMANDS]
        portal = served(plane, ["ui", "--behind-proxy", "--daemon=none", *flags], browse)
        daemon = served(plane, [*flags, "--ledger=false"], live_through_the_evening)
    return [daemon[0], *cpu, portal[0]], max(daemon[1], portal[1])


def measure(plane: Plane) -> None:
    plane.call("POST", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", {
        "metadata": {"name": "wakers"}, "subjects": [{"kind": "Group", "name": "wakers"}],
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}})
    print("| | Sizes | The daemon | " + " | ".join(f"`{command[0]}`" for command in COMMANDS) + " | The portal | Longest block |")
    for name, (size, make) in FEATURES.items():
        (usual, _), (large, block) = costs(plane, make(size)), costs(plane, make(10 * size))
        cells = [f"{much * 1000:.0f} ms, {much / little:.1f} x" for little, much in zip(usual, large)]
        print(f"| {name} | {size:,} and {10 * size:,} | {' | '.join(cells)} | {block * 1000:.0f} ms |", flush=True)
