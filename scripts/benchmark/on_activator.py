"""2,000 sleeping Services on a real API server. No controller runs, so the benchmark writes the pods' slices."""

import asyncio
import multiprocessing
import resource
import socket
import statistics
import time

import load
from kubelet import require_isolation
from load import NAMESPACES, name_of, namespace_of
from on_real_server import await_metric, for_each, set_downtime, soon
from plane import Plane, wait_for
from subject import Daemon, show

SERVICES, WAKES, HELD = 2_000, 200, 5_000
ADDRESS, POD = "198.18.0.10", ("198.18.128.1", 8080)
NIGHT = ["--default-downtime=always"]
LONGEST_PAUSE_OF_A_STATUS = 15
GIBIBYTE = 1 << 30
WAKES_ON_REQUEST = {"downscaler/wake-on-request": "1h"}


def slices_path(number: int) -> str:
    return f"/apis/discovery.k8s.io/v1/namespaces/{namespace_of(number)}/endpointslices"


def door_of(plane: Plane, number: int) -> tuple[str, int]:
    return ADDRESS, plane.call("GET", f"{slices_path(number)}/{name_of(number)}-downscaler")["ports"][0]["port"]


def make_ready(plane: Plane, number: int) -> None:
    labels = {"kubernetes.io/service-name": name_of(number), "endpointslice.kubernetes.io/managed-by": "endpointslice-controller.k8s.io"}
    pod = {"addresses": [POD[0]], "targetRef": {"kind": "Pod", "namespace": namespace_of(number), "name": "it"}}
    plane.send("POST", slices_path(number), {"metadata": {"name": name_of(number), "labels": labels}, "addressType": "IPv4",
                                             "endpoints": [pod], "ports": [{"name": "http", "port": POD[1]}]})


def request(number: int) -> bytes:
    return f"GET /{number} HTTP/1.1\r\nHost: shop\r\nUser-Agent: bench/1\r\nCookie: {'c' * 900}\r\n\r\n".encode()


def spread(seconds: list[float]) -> str:
    return f"median {statistics.median(seconds) * 1000:.0f} ms, p99 {statistics.quantiles(seconds, n=100)[-1] * 1000:.0f} ms"


def single_wakes(plane: Plane, daemon: Daemon, pod: socket.socket) -> None:
    sent, forwarded = [], []
    for number in range(WAKES):
        with socket.create_connection(door_of(plane, number)) as client:
            sent.append(time.time())
            client.sendall(request(number))
            wait_for(lambda: daemon.log().count("scale up") > number)
            began = time.monotonic()
            make_ready(plane, number)
            with pod.accept()[0] as served:
                served.recv(1)
                forwarded.append(time.monotonic() - began)
        time.sleep(0.05)
    show(f"A first byte to the reply to the waking write ({WAKES} wakes)",
         spread([written - at for written, at in zip(daemon.times_of("scale up"), sent)]))
    show("The start of the write that makes a pod ready, to the first byte at that pod", spread(forwarded))


async def crowd(plane: Plane, daemon: Daemon, pod: socket.socket) -> None:
    async def echo(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.write(await reader.readuntil(b"\r\n\r\n"))
        writer.close()

    async def is_intact(number: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> bool:
        reply = await reader.read()
        writer.close()
        return reply == request(number)

    door, before = door_of(plane, WAKES), daemon.megabytes("VmRSS")
    edges = [soon(2), soon(5)]
    for offset, (_, dawn) in enumerate(edges, 1):
        set_downtime(plane, WAKES + offset, f"until {dawn}")
    # One edge falls while they arrive, and one while they are joined.
    time.sleep(edges[0][0] - 0.5 - time.time())
    writes = daemon.metric("writes_total")
    time.sleep(edges[0][0] - 0.1 - time.time())
    clients = []
    for number in range(HELD):
        clients.append(await asyncio.open_connection(*door))
        clients[-1][1].write(request(number))
    await_metric(daemon, "activator_held_connections", HELD)
    async with await asyncio.start_server(echo, sock=pod.dup(), backlog=4096):
        time.sleep(max(edges[1][0] - 0.1 - time.time(), 0))
        make_ready(plane, WAKES)
        intact = await asyncio.gather(*(is_intact(number, *client) for number, client in enumerate(clients)))
    time.sleep(1)
    late = [daemon.times_of(f"scale up .*{name_of(WAKES + offset)}")[0] - edge for offset, (edge, _) in enumerate(edges, 1)]
    show(f"{HELD} connections of 1 KB, held and then joined", f"{sum(intact)} intact, {daemon.megabytes() - before:.1f} MB more, "
         f"{daemon.metric('writes_total') - writes - len(edges):.0f} writes to the workload")
    show("Another workload's edge while they arrive, and while they are joined", " and ".join(f"{one * 1000:.0f} ms" for one in late))


def discard(pod: socket.socket) -> None:
    buffer = bytearray(1 << 20)
    pod.setblocking(True)
    while True:
        with pod.accept()[0] as served:
            while served.recv_into(buffer):
                pass


def gigabytes_a_second(address: tuple[str, int]) -> float:
    block, began = bytes(1 << 20), time.monotonic()
    with socket.create_connection(address) as client:
        for _ in range(4 * GIBIBYTE // len(block)):
            client.sendall(block)
        client.shutdown(socket.SHUT_WR)
        client.recv(1)
    return 4 * GIBIBYTE / 1e9 / (time.monotonic() - began)


def throughput(door: tuple[str, int], pod: socket.socket) -> None:
    sink = multiprocessing.Process(target=discard, args=(pod,), daemon=True)
    sink.start()
    speeds = [gigabytes_a_second(address) for address in [POD, door] * 5]
    direct, joined = statistics.median(speeds[::2]), statistics.median(speeds[1::2])
    sink.kill()
    show("Joined throughput against a direct connection's, medians of 5",
         f"{joined:.2f} against {direct:.2f} GB/s, {joined / direct:.2f} x")


def create(plane: Plane, number: int, namespace: str, annotated: bool = True) -> None:
    workload = load.deployment(number)
    workload["metadata"] |= {"namespace": namespace, "annotations": WAKES_ON_REQUEST if annotated else {}}
    plane.send("POST", f"/apis/apps/v1/namespaces/{namespace}/deployments", workload)
    plane.send("POST", f"/api/v1/namespaces/{namespace}/services", {
        "metadata": {"name": name_of(number)}, "spec": {"selector": load.labels_of(number), "ports": [{"name": "http", "port": 80}]}})


def cost_of_a_request(plane: Plane, workloads: int) -> None:
    namespace, requests = f"of-{workloads}", 100
    plane.send("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
    for_each(range(workloads), lambda number: create(plane, number, namespace))
    with Daemon(plane.kubeconfig, f"--activator-address={ADDRESS}", f"--namespace={namespace}", *NIGHT) as daemon:
        await_metric(daemon, "api_requests_total{code=\"201", 2 * workloads)
        slices = plane.call("GET", f"/apis/discovery.k8s.io/v1/namespaces/{namespace}/endpointslices")["items"]
        time.sleep(1)
        before = daemon.cpu_seconds()
        for number, found in enumerate(slices[:requests]):
            with socket.create_connection((ADDRESS, found["ports"][0]["port"])) as client:
                client.sendall(request(number))
                wait_for(lambda: daemon.log().count("scale up") > number)
        time.sleep(LONGEST_PAUSE_OF_A_STATUS + 1)
        show(f"A request that wakes one of {workloads} workloads in a namespace, with its write, its Event and its share of the status",
             f"{(daemon.cpu_seconds() - before) / requests * 1000:.1f} ms CPU")


def cost_of_a_later_request(plane: Plane, workloads: int) -> None:
    """The first wakes the whole namespace. No pod becomes ready, so the others reach the activator too."""
    namespace, requests = f"whole-{workloads}", 99
    plane.send("POST", "/api/v1/namespaces", {"metadata": {"name": namespace, "annotations": WAKES_ON_REQUEST}})
    for_each(range(workloads), lambda number: create(plane, number, namespace, annotated=False))
    with Daemon(plane.kubeconfig, f"--activator-address={ADDRESS}", f"--namespace={namespace}", *NIGHT) as daemon:
        await_metric(daemon, "api_requests_total{code=\"201", 2 * workloads)
        slices = plane.call("GET", f"/apis/discovery.k8s.io/v1/namespaces/{namespace}/endpointslices")["items"]
        before = 0.0
        for number, found in enumerate(slices[:requests + 1]):
            with socket.create_connection((ADDRESS, found["ports"][0]["port"])) as client:
                client.sendall(request(number))
                time.sleep(0.05)
            if number == 0:
                await_metric(daemon, "api_requests_total{code=\"201", 3 * workloads)
                time.sleep(1)
                before = daemon.cpu_seconds()
        show(f"A further request while that setting is on a namespace of {workloads} workloads",
             f"{(daemon.cpu_seconds() - before) / requests * 1000:.1f} ms CPU")


def measure(plane: Plane) -> None:
    require_isolation()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    for_each(range(1, NAMESPACES), lambda number: plane.send("POST", "/api/v1/namespaces", load.namespace(number)))
    for_each(range(SERVICES), lambda number: create(plane, number, namespace_of(number)))
    with Daemon(plane.kubeconfig, f"--activator-address={ADDRESS}", *NIGHT) as daemon, socket.create_server(POD) as pod:
        await_metric(daemon, "api_requests_total{code=\"201", 2 * SERVICES)
        with Daemon(plane.kubeconfig, *NIGHT, "--dry-run") as plain:
            show(f"{daemon.metric('activator_services'):.0f} sleeping Services",
                 f"{daemon.megabytes('VmRSS') - plain.megabytes('VmRSS'):.1f} MB more than with the activator off")
        single_wakes(plane, daemon, pod)
        door = door_of(plane, WAKES)
        asyncio.run(crowd(plane, daemon, pod))
        throughput(door, pod)
        began = time.monotonic()
    show("A clean stop, which deletes the slices of those that still sleep", f"{time.monotonic() - began:.1f} s")
    for workloads in [100, 1000]:
        cost_of_a_request(plane, workloads)
        cost_of_a_later_request(plane, workloads)
