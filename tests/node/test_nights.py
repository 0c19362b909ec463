"""A night breaks nothing: what real pods need, beyond getting their count back."""

import json
import time

import pytest

from charts import Helm
from dump import changed
from objects import resource, statefulset
from plane import wait_for
from programs import PATIENCE, answer_of, await_activator, await_pods, execute, idle_pod, running, server, service
from release import only
from space import eventually


def await_warning(space, words):
    """The message of the daemon's warning that has those words."""
    def messages():
        return [event["message"] for event in space.events() if event["type"] == "Warning" and words in event["message"]]

    return wait_for(messages, f"a warning with '{words}'")[0]


@pytest.fixture
def status(cli, apps):
    """The state and the warning codes of the only workload."""
    def read():
        item, = json.loads(cli("status", "-n", apps.name, "-o", "json"))["items"]
        return item["state"], [warning["code"] for warning in item["warningDetails"]]

    return read


def test_a_failed_release_keeps_its_old_pods_until_it_is_undone(plane, release, apps, status):
    web, front = apps.create(server()), apps.create(service())
    release.apply(**only(apps))
    await_pods(web, 2)
    old = {pod.path for pod in apps.pods()}
    web.patch({"spec": server(version="2", starts=False)["spec"]})
    eventually(lambda: web.get()["status"]["replicas"], 3)

    apps.night()
    await_warning(apps, "its rollout has not finished")
    assert status() == ("hold", ["unfinished-rollout"])
    assert (web.replicas(), answer_of(front)) == (2, "1") and old < {pod.path for pod in apps.pods()}

    plane.run("kubectl", "-n", apps.name, "rollout", "undo", "deployment/web")
    await_pods(web, 0)
    apps.day()
    await_pods(web, 2)
    eventually(lambda: answer_of(front), "1")


def test_a_database_in_an_empty_dir_sleeps_only_if_its_data_is_disposable(release, apps, status):
    db = apps.create(running(statefulset(replicas=1), {
        "image": "postgres:1", "volumeMounts": [{"name": "data", "mountPath": "/var/lib/postgresql"}],
        "readinessProbe": {"exec": {"command": ["pg_isready"]}, "periodSeconds": 1, "timeoutSeconds": 5}},
        volumes=[{"name": "data", "emptyDir": {}}]))
    release.apply(**only(apps))
    await_pods(db, 1)
    execute(apps, "db-0", "psql", "-c", "create table orders as select 'a teapot' as item")

    apps.night()
    await_warning(apps, "its data would be gone")
    assert status() == ("hold", ["deletes-data"])
    assert (db.replicas(), execute(apps, "db-0", "psql", "-Atc", "select item from orders")) == (1, "a teapot")

    db.annotate(disposable_data="true")
    await_pods(db, 0)


def test_a_deploy_at_night_of_a_version_that_never_starts_fails(release, apps, tmp_path):
    helm, web = Helm(apps, tmp_path), apps.find(server())
    helm.release(server())
    apps.night()
    # The application cannot sleep before this has passed, and Helm must give up well within it.
    release.apply(arguments=["--grace-period=30s"], **only(apps))
    await_pods(web, 0)

    with pytest.raises(RuntimeError, match="not ready|deadline exceeded"):
        helm.release(server(version="2", starts=False), flags=["--wait", "--timeout=10s"])


def test_the_activator_is_no_way_around_a_network_policy(plane, release, apps, new_space):
    ingress, stranger = new_space(), new_space()
    for space in [ingress, stranger]:
        space.create(idle_pod("caller"))
    web, front = apps.create(server(wake_on_request="1h")), apps.create(service())
    admitted = [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": space.name}}} for space in [ingress, release.space]]
    policy = resource("networking.k8s.io/v1", "NetworkPolicy", "only-the-ingress", {"podSelector": {}, "ingress": [{"from": admitted}]})
    plane.run("kubectl", "-n", apps.name, "create", "-f", "-", stdin=json.dumps(policy))
    apps.night()
    release.apply(activator={"enabled": True}, **only(apps))
    await_pods(web, 0)
    await_activator(front)

    def call_from(space):
        plane.run("kubectl", "-n", space.name, "wait", "--for=condition=Ready", "pod/caller", f"--timeout={PATIENCE}s")
        return execute(space, "caller", "timeout", PATIENCE, "wget", "-qO-", f"http://{front.spec()['clusterIP']}/")

    with pytest.raises(RuntimeError, match="wget: "):
        call_from(stranger)
    assert "NetworkPolicy only-the-ingress" in await_warning(apps, "woke nothing")
    assert (web.replicas(), apps.events("ScaleUp")) == (0, [])

    assert call_from(ingress) == "1"
    await_pods(web, 2)


def test_an_unready_pod_that_keeps_a_statefulset_from_shrinking_is_named(release, apps, cli):
    db = apps.create(server("db", replicas=3, downtime_replicas=1) | {"kind": "StatefulSet"})
    release.apply(**only(apps))
    await_pods(db, 3)
    execute(apps, "db-0", "rm", "/tmp/index.html")
    eventually(lambda: db.get()["status"]["readyReplicas"], 2, PATIENCE)

    apps.night()
    eventually(db.replicas, 1)
    for command in [["status"], ["explain", "statefulset/db"]]:
        said = cli(*command, "-n", apps.name)
        assert "db-0" in said and "OrderedReady" in said, said
    assert len(apps.pods()) == 3


def test_a_database_outlasts_the_draining_of_its_application(release, apps):
    db = apps.create(server("db", replicas=1))
    # As process 1, its server ignores SIGTERM, and so takes all of this time.
    web = apps.create(changed(server(replicas=1, wake_after="deployment/db"), spec__template__spec__terminationGracePeriodSeconds=20))
    release.apply(**only(apps))
    await_pods(db, 1)
    await_pods(web, 1)

    evening = time.monotonic()
    apps.night()
    eventually(db.replicas, 0, PATIENCE)
    assert time.monotonic() - evening > 15, "the pod did not drain, or was not waited for"
    # A pod whose containers have ended is listed for a moment longer.
    assert apps.plane.run("kubectl", "-n", apps.name, "get", "pods", "-l", "app=web", "--field-selector=status.phase=Running",
                          "-o", "name") == ""
