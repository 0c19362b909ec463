"""Leader election, with the rights that the chart gives two replicas."""

import socket

import pytest

from objects import deployment
from plane import ROOT, ApiError, wait_for
from proxy import refusal
from space import eventually

LEASE = "/apis/coordination.k8s.io/v1/namespaces/downscaler/leases/downscaler-lease"


@pytest.fixture(autouse=True)
def rights_and_no_lease(plane):
    plane.run("kubectl", "apply", "-f", "-", stdin=plane.run(
        "helm", "template", "downscaler", ROOT / "manifests/chart", "-n", "downscaler", "-s", "templates/rbac.yaml",
        "--set", "replicaCount=2"))
    try:
        plane.call("DELETE", LEASE)
    except ApiError as error:
        assert error.status == 404


def test_the_standby_takes_over_after_a_kill_and_after_a_clean_stop(ns, plane, start):
    web = ns.create(deployment())
    first = start("--leader-election")
    first.says("INFO: leading")
    second = start("--leader-election", serve=True)
    ns.night()
    eventually(web.replicas, 0)
    assert second.metric("leader") == 0 and second.fetch("/readyz")[0] == 200 and not second.lines("scale down")
    assert plane.call("GET", LEASE)["spec"]["holderIdentity"].startswith(socket.gethostname() + "_")

    first.kill()
    ns.day()
    eventually(web.replicas, 3)
    second.says("scale up")
    lease = plane.call("GET", LEASE)["spec"]
    assert (lease["leaseTransitions"], lease["leaseDurationSeconds"]) == (1, 15)

    second.stop()
    assert not plane.call("GET", LEASE)["spec"].get("holderIdentity")
    start("--leader-election").says("INFO: leading")
    ns.is_clean()


def test_a_leader_that_cannot_renew_stops_writing(ns, start, proxy):
    web = ns.create(deployment())
    daemon = start("--leader-election", kubeconfig=proxy.kubeconfig)
    wait_for(lambda: daemon.lines("INFO: leading"))
    proxy.rule = lambda link, head: refusal(500) if "/leases" in head else None
    daemon.says("no longer leading")
    ns.night()
    ns.stays(web.replicas, 3)
    proxy.rule = lambda link, head: None
    eventually(web.replicas, 0)
