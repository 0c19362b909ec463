"""Each fault ends with every count right and no state left over."""

import os
import pathlib
import random
import re
import signal
import time

import pytest

from objects import deployment
from plane import ApiError, timestamp, wait_for
from proxy import refusal
from space import eventually


class Fleet:
    """Paused Deployments of several sizes, so that the controllers make no pods."""

    def __init__(self, ns, size):
        self.ns = ns
        self.sizes = {f"app-{number:03}": 1 + number % 5 for number in range(size)}
        for name, replicas in self.sizes.items():
            body = deployment(name, replicas)
            body["spec"]["paused"] = True
            ns.create(body)

    def counts(self):
        listed = self.ns.plane.call("GET", self.ns.collection("apps/v1", "Deployment"))["items"]
        return {item["metadata"]["name"]: item["spec"]["replicas"] for item in listed}

    def falls_asleep(self):
        eventually(self.counts, dict.fromkeys(self.sizes, 0), seconds=90)

    def wakes(self):
        eventually(self.counts, self.sizes, seconds=90)
        self.ns.is_clean()


@pytest.fixture
def fleet(ns):
    return Fleet(ns, 12)


def test_sigkill_at_random_points_of_a_wave(ns, start):
    fleet, chance, interrupted = Fleet(ns, 60), random.Random(1), 0
    for turn in range(16):
        begin, asleep = [(ns.night, 60), (ns.day, 0)][turn // 2 % 2]
        begin()
        daemon = start("--qps=100", "--burst=8")
        wait_for(lambda: daemon.lines("INFO: scale") or list(fleet.counts().values()).count(0) == asleep, "the wave")
        time.sleep(chance.uniform(0, 0.3))
        daemon.kill()
        interrupted += 0 < list(fleet.counts().values()).count(0) < 60
    assert interrupted > 0
    start()
    fleet.wakes()


def test_a_restart_of_the_api_server_across_an_edge(ns, plane, start, fleet):
    ns.night()
    start()
    fleet.falls_asleep()
    ns.annotate(downtime=f"until {timestamp(2)}")
    server = int((plane.folder / "apiserver.pid").read_text())
    for wait, sign in [(0.5, signal.SIGSTOP), (2.5, signal.SIGKILL)]:
        time.sleep(wait)
        os.kill(server, sign)
    wait_for(lambda: not (plane.folder / "ready").exists())
    plane.await_ready()
    fleet.wakes()
    ns.night()
    fleet.falls_asleep()
    ns.day()
    fleet.wakes()


def test_an_expired_watch_is_followed_by_a_list(ns, start, proxy, fleet):
    start(kubeconfig=proxy.kubeconfig)
    time.sleep(1.1)
    proxy.rule = lambda link, head: re.sub(r"resourceVersion=\d+", "resourceVersion=1", head)
    proxy.cut()
    ns.created.pop().delete()
    fleet.sizes.popitem()
    ns.night()
    fleet.falls_asleep()
    eventually(lambda: sum("/deployments?limit=" in head for head in proxy.heads) > 1, True)
    proxy.rule = lambda link, head: None
    ns.day()
    fleet.wakes()


def test_a_watch_that_ends_is_resumed_without_a_list(ns, start, proxy, fleet):
    start("--watch-timeout=2", kubeconfig=proxy.kubeconfig)
    wait_for(lambda: sum("/deployments?watch=" in head for head in proxy.heads) >= 3)
    ns.night()
    fleet.falls_asleep()
    assert sum("/deployments?limit=" in head for head in proxy.heads) == 1
    ns.day()
    fleet.wakes()


def test_connections_that_go_silent(ns, start, proxy, fleet):
    ns.night()
    start("--watch-timeout=2", "--api-server-timeout=3", kubeconfig=proxy.kubeconfig)
    fleet.falls_asleep()
    proxy.silence()
    ns.day()
    fleet.wakes()


def test_replies_that_are_lost_after_the_write_was_applied(ns, start, proxy, fleet):
    lost = set()

    def lose_each_first_reply(link, head):
        if head.startswith("PATCH /apis/") and head.split()[1] not in lost:
            lost.add(head.split()[1])
            link.loses_reply = True

    proxy.rule = lose_each_first_reply
    start(kubeconfig=proxy.kubeconfig)
    ns.night()
    fleet.falls_asleep()
    assert len(lost) == 12
    lost.clear()
    ns.day()
    fleet.wakes()
    assert len(ns.writes()) == 24


def test_a_storm_of_429s_and_409s(ns, start, proxy, fleet):
    chance, answers = random.Random(2), [refusal(429, "Retry-After: 1\r\n"), refusal(409), refusal(409), None, None]
    proxy.rule = lambda link, head: chance.choice(answers) if head.startswith("PATCH /apis/apps") else None
    daemon = start(kubeconfig=proxy.kubeconfig, serve=True)
    ns.night()
    eventually(lambda: daemon.metric("write_concurrency") < 8, True)
    fleet.falls_asleep()
    ns.day()
    fleet.wakes()
    assert daemon.metric('api_errors_total{code="429"}') > 0


def test_retry_after_is_honoured(ns, cli, proxy):
    web, times = ns.create(deployment(downtime="always")), []

    def refuse_once(link, head):
        if head.startswith("PATCH /apis/"):
            times.append(time.monotonic())
            return refusal(429, "Retry-After: 2\r\n") if len(times) == 1 else None

    proxy.rule = refuse_once
    cli("--once", kubeconfig=proxy.kubeconfig)
    assert web.replicas() == 0 and times[1] - times[0] >= 2


def test_an_admission_policy_that_rejects_one_object(ns, plane, start, cli, fleet):
    if plane.minor < 30:
        pytest.skip("admission policies need Kubernetes 1.30")
    policy = """
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: frozen}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments]}]
  validations: [{expression: "object.metadata.name != 'app-003'", message: it is frozen}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: frozen}
spec: {policyName: frozen, validationActions: [Deny]}
"""
    plane.run("kubectl", "apply", "-f", "-", stdin=policy)

    def is_enforced():
        try:
            ns.created[3].annotate(exclude="false")
        except ApiError as error:
            return "it is frozen" in str(error)

    wait_for(is_enforced)
    ns.night()
    assert "it is frozen" in cli("--once", code=1).stderr
    assert fleet.counts() == dict.fromkeys(fleet.sizes, 0) | {"app-003": 4}
    daemon = start()
    eventually(lambda: len(ns.events("ScaleFailed")), 1)
    plane.run("kubectl", "delete", "-f", "-", stdin=policy)
    fleet.falls_asleep()
    assert len(daemon.lines("app-003", "it is frozen")) == 1
    ns.day()
    fleet.wakes()


def test_an_object_deleted_and_recreated_while_asleep(ns, start):
    web = ns.create(deployment())
    ns.night()
    start()
    eventually(web.replicas, 0)
    web.delete()
    ns.create(deployment(replicas=2))
    eventually(lambda: (web.replicas(), web.original()), (0, "2"))
    ns.day()
    eventually(web.replicas, 2)
    ns.is_clean()


def test_two_daemons_without_election(ns, start, fleet):
    daemons = [start(), start()]
    for _ in range(3):
        ns.night()
        fleet.falls_asleep()
        ns.day()
        fleet.wakes()
    assert not any(daemon.lines("standing down") for daemon in daemons)


def test_a_step_of_the_clock_loses_no_edge(ns, start, fleet, tmp_path):
    clock = tmp_path / "clock"
    clock.write_text("+0")
    ns.annotate(downtime=f"{timestamp(3600)}-{timestamp(7200)}")
    start(env={
        "ASAN_OPTIONS": "verify_asan_link_order=0",
        "LD_PRELOAD": str(next(pathlib.Path("/usr/lib").glob("*/faketime/libfaketime.so.1"))),
        "FAKETIME_TIMESTAMP_FILE": str(clock), "FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1"})
    for offset, outcome in [(9000, fleet.wakes), (4000, fleet.falls_asleep), (8000, fleet.wakes)]:
        (tmp_path / "next").write_text(f"+{offset}")
        (tmp_path / "next").replace(clock)
        time.sleep(6 if offset == 9000 else 0)
        outcome()


def test_a_short_period_is_carried_out_in_full_by_a_slow_wave(ns, start, fleet):
    start("--qps=3", "--burst=1", "--enable-events=false")
    ns.annotate(downscale_period=f"{timestamp(2)}-{timestamp(3)}")
    fleet.falls_asleep()
    assert len({write["requestReceivedTimestamp"][:19] for write in ns.writes()}) >= 3
    ns.annotate(upscale_period=f"{timestamp(2)}-{timestamp(3)}")
    fleet.wakes()


def test_a_single_change_and_wake_ups_do_not_wait_behind_a_wave(ns, start):
    fleet = Fleet(ns, 60)
    early = ns.create(deployment("z-early", 0, original_replicas=2, downtime="never"))
    late = ns.create(deployment("z-late", downtime="never"))
    ns.night()
    start("--qps=10", "--burst=1")
    eventually(early.replicas, 2)
    late.annotate(downtime="always")
    eventually(late.replicas, 0)
    eventually(lambda: len(ns.writes()), 62)
    order = [write["objectRef"]["name"] for write in ns.writes()]
    assert order[0] == "z-early" and order.index("z-late") < len(fleet.sizes) - 5
