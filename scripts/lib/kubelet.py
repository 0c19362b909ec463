"""Stands in for a node: each pod turns ready, and inside scripts/isolated gets an address. No container runs."""

import ipaddress
import os
import sys
import threading
import time

from plane import MERGE_PATCH, ApiError, Json, Plane

CONTROLLERS = "deployment,replicaset,statefulset,horizontalpodautoscaling,endpointslice,garbagecollector"
NODE = "node-1"


def require_isolation() -> None:
    if not os.environ.get("DOWNSCALER_ISOLATED"):
        sys.exit("this needs a network of its own; run it through scripts/isolated")


class Kubelet:
    def __init__(self, plane: Plane, seconds_to_start: float = 0, with_addresses: bool = True, schedules: bool = True) -> None:
        if with_addresses:
            require_isolation()
        self.stuck: set[str] = set()  # Namespaces whose pods do not turn ready.
        self.lingering: set[str] = set()  # Namespaces whose pods do not finish terminating.
        self.missing_images: set[str] = set()
        self._with_addresses = with_addresses
        self._schedules = schedules
        self._plane = plane
        self._seconds_to_start = seconds_to_start
        self._addresses = ipaddress.ip_network("198.18.128.0/17").hosts()
        self._bound_at: dict[str, float] = {}
        self._stopped = threading.Event()
        if schedules:
            plane.call("POST", "/api/v1/nodes", {"metadata": {"name": NODE},
                                                 "status": {"addresses": [{"type": "InternalIP", "address": "198.18.0.1"}]}})
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def __enter__(self) -> "Kubelet":
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopped.wait(0.15):
            for pod in self._plane.call("GET", "/api/v1/pods?resourceVersion=0")["items"]:
                try:
                    self._tend(pod)
                except ApiError as error:
                    if error.status not in (404, 409):
                        raise

    def _tend(self, pod: Json) -> None:
        metadata = pod["metadata"]
        path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}"
        if "deletionTimestamp" in metadata:
            if metadata["namespace"] not in self.lingering:
                self._plane.call("DELETE", path + "?gracePeriodSeconds=0")
        elif "nodeName" not in pod["spec"]:
            if self._schedules:
                self._plane.call("POST", path + "/binding", {"metadata": {"name": metadata["name"]}, "target": {"name": NODE}})
        elif pod["status"]["phase"] != "Running" and metadata["namespace"] not in self.stuck:
            if time.monotonic() >= self._bound_at.setdefault(metadata["uid"], time.monotonic()) + self._seconds_to_start:
                patch = {"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": self._status_of(pod)}
                self._plane.call("PATCH", path + "/status", patch, MERGE_PATCH)

    def _status_of(self, pod: Json) -> Json:
        container = pod["spec"]["containers"][0]
        if container["image"] in self.missing_images:
            waiting = {"reason": "ImagePullBackOff", "message": f"Back-off pulling image {container['image']}"}
            return {"containerStatuses": [{"name": container["name"], "image": container["image"], "imageID": "", "ready": False,
                                           "restartCount": 0, "state": {"waiting": waiting}}]}
        status: Json = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}], "containerStatuses": None}
        address = str(next(self._addresses))
        return status | ({"podIP": address, "podIPs": [{"ip": address}]} if self._with_addresses else {})
