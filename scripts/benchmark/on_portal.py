"""The portal behind a proxy, beside a daemon with 10,000 Deployments."""

import concurrent.futures
import contextlib
import http.client
import json
import re
import selectors
import socket
import statistics
import threading
import time
from collections.abc import Iterator

from load import NAMESPACES, WORKLOADS, namespace_of
from on_real_server import await_metric, fill
from plane import MERGE_PATCH, Plane, timestamp, wait_for
from subject import Daemon, show

PAGES, USERS = 200, 20
HOUR = {"for": "1h"}


def headers_of(user: int) -> dict[str, str]:
    groups = "wakers" if user < USERS else "staff"
    return {"Host": "localhost", "X-Forwarded-Email": f"user-{user}@example.com", "X-Forwarded-Groups": groups}


def timed(portal: Daemon, route: str, body: object = None, user: int = 0, status: int = 200) -> float:
    """In milliseconds."""
    began = time.monotonic()
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", portal.port)) as connection:
        connection.request("POST" if body else "GET", f"/api/v1/{route}", json.dumps(body) if body else None,
                           headers_of(user) | {"Content-Type": "application/json"})
        response = connection.getresponse()
        content = response.read()
    if response.status != status:
        raise RuntimeError(content)
    return (time.monotonic() - began) * 1000


class Pages:
    """Open event streams. `seen` has the time at which each first got the awaited text."""

    def __init__(self, portal: Daemon) -> None:
        self.awaited = b'"whole":true'
        self.seen: dict[int, float] = {}
        self.ended = 0
        self._selector = selectors.DefaultSelector()
        threading.Thread(target=self._read, daemon=True).start()
        for number in range(PAGES):
            page = socket.create_connection(("127.0.0.1", portal.port))
            fields = "".join(f"{name}: {value}\r\n" for name, value in headers_of(number % USERS).items())
            page.sendall(f"GET /api/v1/events HTTP/1.1\r\n{fields}\r\n".encode())
            self._selector.register(page, selectors.EVENT_READ, (page, bytearray()))

    def _read(self) -> None:
        while True:
            for key, _ in self._selector.select(0.1):
                page, text = key.data
                text += (more := page.recv(1 << 20))
                if self.awaited in text:
                    self.seen.setdefault(key.fd, time.monotonic())
                del text[:-100]
                if not more:
                    self.ended += 1
                    self._selector.unregister(page)

    def last_arrival(self) -> float:
        wait_for(lambda: len(self.seen) == PAGES, "every page", 120)
        return max(self.seen.values())


def delay_of_changes(plane: Plane, pages: Pages, first: int) -> str:
    delays = []
    for number in range(first, first + 10):
        pages.awaited, pages.seen = f"change-{number}-".encode(), {}
        began = time.monotonic()
        annotations = {"downscaler/wake-until": timestamp(3600), "downscaler/request-reason": pages.awaited.decode()}
        plane.call("PATCH", f"/api/v1/namespaces/{namespace_of(number)}", {"metadata": {"annotations": annotations}}, MERGE_PATCH)
        delays.append((pages.last_arrival() - began) * 1000)
    return f"median {statistics.median(delays):.0f} ms, most {max(delays):.0f} ms"


def crowd(plane: Plane, portal: Daemon) -> None:
    """Each has a RoleBinding in one namespace, and all open the page at once."""
    users = range(1000, 1100)
    owned = {user: namespace_of(NAMESPACES - 1 - user % 1000) for user in users}
    for user, namespace in owned.items():
        plane.call("POST", f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}/rolebindings", {
            "metadata": {"name": "own"}, "roleRef": {"kind": "ClusterRole", "name": "patcher"},
            "subjects": [{"kind": "User", "name": headers_of(user)["X-Forwarded-Email"]}]})
    time.sleep(1)
    began = time.monotonic()

    def open_page(user: int) -> tuple[float, http.client.HTTPResponse]:
        connection = http.client.HTTPConnection("127.0.0.1", portal.port)
        connection.request("GET", "/api/v1/events", headers=headers_of(user))
        page = connection.getresponse()
        while f'"{owned[user]}"'.encode() not in page.readline():
            pass
        return time.monotonic() - began, page

    with concurrent.futures.ThreadPoolExecutor(len(users)) as pool:
        pages = list(pool.map(open_page, users))
    show(f"{len(users)} new users at once, until the last sees their own namespace", f"{max(seconds for seconds, _ in pages):.1f} s")
    show("A wake by one of them, while the rest is being checked",
         f"{timed(portal, f'namespaces/{owned[users[0]]}/wake', HOUR, users[0]):.0f} ms")
    show("The whole list for one more, meanwhile", f"a 503 after {timed(portal, 'namespaces', user=users.stop, status=503):.0f} ms")
    show("The portal with that crowd", f"{portal.megabytes():.1f} MB")


def pages_through_a_dusk(plane: Plane, portal: Daemon, dusk: int) -> None:
    before = len(portal.log())
    first, cached = timed(portal, "namespaces"), [timed(portal, "namespaces") for _ in range(21)]
    show(f"The portal's list of {NAMESPACES} namespaces",
         f"{first:.0f} ms with its reviews; then median {statistics.median(cached):.0f} ms, most {max(cached):.0f} ms")
    show("A namespace; the savings, and again",
         ", ".join(f"{timed(portal, route):.0f} ms" for route in [f"namespaces/{namespace_of(1)}", "savings", "savings"]))
    pages = Pages(portal)
    pages.last_arrival()
    lists = re.findall(r"DEBUG: GET \S+limit=", portal.log()[before:])
    show(f"Lists that those views and {PAGES} open pages of {USERS} users caused", str(len(lists)))
    show("A wake through the portal, until the daemon's answer", f"{timed(portal, f'namespaces/{namespace_of(0)}/wake', HOUR):.0f} ms")
    show("From a change to the last of those pages (10 changes)", delay_of_changes(plane, pages, 1))
    time.sleep(dusk + 5 - time.time())
    show(f"The same while {WORKLOADS} workloads go down", delay_of_changes(plane, pages, NAMESPACES - 10))
    time.sleep(dusk + 60 - time.time())
    show("The portal after all that", f"{portal.cpu_seconds():.1f} s CPU, {portal.megabytes():.1f} MB, {pages.ended} pages cut off")


@contextlib.contextmanager
def portal_on(plane: Plane, *flags: str) -> Iterator[Daemon]:
    with Daemon(plane.kubeconfig, "ui", "--behind-proxy", *flags) as portal:
        wait_for(lambda: "read the cluster" in portal.log(), "the portal's first read")
        time.sleep(2)
        yield portal


def measure(plane: Plane) -> None:
    fill(plane)
    plane.run("kubectl", "create", "namespace", "downscaler")
    plane.run("kubectl", "create", "clusterrole", "patcher", "--verb=patch", "--resource=namespaces")
    plane.run("kubectl", "create", "clusterrolebinding", "patcher", "--clusterrole=patcher", "--group=wakers")
    plane.run("kubectl", "config", "set-context", "--current", "--namespace=downscaler")
    dusk = (int(time.time()) // 60 + 2) * 60
    dawn, evening = (time.strftime("%H:%M", time.gmtime(moment)) for moment in [dusk - 10 * 3600, dusk])
    with Daemon(plane.kubeconfig, f"--default-uptime=Mon-Sun {dawn}-{evening} UTC") as daemon:
        await_metric(daemon, "api_requests_total{code=\"201", NAMESPACES)
        with portal_on(plane, "--debug") as portal:
            pages_through_a_dusk(plane, portal, dusk)
        with portal_on(plane) as portal:
            crowd(plane, portal)
