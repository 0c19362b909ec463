"""Every kind down and up, and the saved state of both peers."""

import json

import pytest

from objects import PAUSE, definition, deployment, hpa, pod_spec, pods_of, resource, statefulset
from plane import ROOT
from space import eventually, install, plural_of

PY_SELECTOR, GO_SELECTOR = "kube-downscaler-non-existent", "downscaler/match-none"
JOB = {"template": {"spec": pod_spec(restartPolicy="Never")}}
CRON = {"schedule": "0 3 * * *", "jobTemplate": {"spec": JOB}}
PODS = pods_of({"app": "it"})
BALANCER = {"type": "LoadBalancer", "ports": [{"port": 80}], "externalTrafficPolicy": "Local"}
ROUTE = {"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}}

# API version, kind, spec, the field, its value by night, and what is saved.
BUILT_IN = [
    ("apps/v1", "Deployment", deployment()["spec"], "spec replicas", 0, "3"),
    ("apps/v1", "StatefulSet", statefulset()["spec"], "spec replicas", 0, "2"),
    ("apps/v1", "DaemonSet", PODS, f"spec template spec nodeSelector {PY_SELECTOR}", "true", "1"),
    ("batch/v1", "CronJob", CRON, "spec suspend", True, "1"),
    ("batch/v1", "Job", JOB, "spec suspend", True, "1"),
    ("policy/v1", "PodDisruptionBudget", {"minAvailable": "50%"}, "spec minAvailable", 0, "50%"),
    ("v1", "Service", BALANCER, "spec type", "ClusterIP", "LoadBalancer"),
    ("networking.k8s.io/v1", "Ingress", ROUTE | {"ingressClassName": "nginx"}, "spec ingressClassName",
     "kube-downscaler-ingress-class", "nginx"),
]
CUSTOM = [
    ("argoproj.io/v1alpha1", "Rollout", {"replicas": 3}, "spec replicas", 0, "3"),
    ("zalando.org/v1", "Stack", {"autoscaler": {"maxReplicas": 4}}, "spec replicas", 0, "4"),
    ("actions.github.com/v1alpha1", "AutoscalingRunnerSet", {"minRunners": 3}, "spec minRunners", 0, "3"),
    ("monitoring.coreos.com/v1", "Prometheus", {"replicas": 2, "storage": {"volumeClaimTemplate": {}}}, "spec replicas", 0, "2"),
    ("acid.zalan.do/v1", "postgresql", {"numberOfInstances": 2}, "spec numberOfInstances", 0, "2"),
    ("postgresql.cnpg.io/v1", "Cluster", {"instances": 3}, "metadata annotations cnpg.io/hibernation", "on", "null"),
    ("apps.openshift.io/v1", "DeploymentConfig", {"replicas": 2}, "spec replicas", 0, "2"),
    ("apps.kruise.io/v1alpha1", "CloneSet", {"replicas": 2}, "spec replicas", 0, "2"),
    ("kafka.strimzi.io/v1beta2", "KafkaConnect", {"replicas": 2}, "spec replicas", 0, "2"),
    ("kafka.strimzi.io/v1", "KafkaMirrorMaker2", {"replicas": 2}, "spec replicas", 0, "2"),
    ("kafka.strimzi.io/v1", "KafkaBridge", {"replicas": 2}, "spec replicas", 0, "2"),
    ("gateway.networking.k8s.io/v1", "Gateway", {"gatewayClassName": "istio"}, "spec gatewayClassName",
     "kube-downscaler-gateway-class", "istio"),
    ("keda.sh/v1alpha1", "ScaledObject", {"scaleTargetRef": {"name": "elsewhere"}}, f"metadata annotations {PAUSE}",
     "0", "-1"),
    ("keda.sh/v1alpha1", "ScaledJob", {}, "metadata annotations autoscaling.keda.sh/paused", "true", "null"),
]
PLURALS = [plural_of(row[1]) for row in BUILT_IN + CUSTOM]
EVERYTHING = "--include-resources=" + ",".join(PLURALS)


@pytest.fixture(scope="module", autouse=True)
def definitions_and_rights(plane):
    """The rights are the chart's for these kinds."""
    for api_version, kind, *_ in CUSTOM:
        install(plane, definition(*api_version.split("/"), kind, plural_of(kind),
                                  scale=".spec.replicas" if kind == "Rollout" else None))
    included = json.dumps(PLURALS + ["widgets.example.com", "gadgets.example.com", "latecomers.example.com", "pools.example.com"])
    rbac = plane.run("helm", "template", "downscaler", ROOT / "manifests/chart", "-n", "downscaler",
                     "-s", "templates/rbac.yaml", "--set-json", f"includedResources={included}")
    plane.run("kubectl", "apply", "-f", "-", stdin=rbac)


def value_at(live, field):
    value = live.get()
    for key in field.split():
        value = value.get(key) if isinstance(value, dict) else None
    return value


def test_every_kind_goes_down_and_comes_back_as_it_was(ns, start):
    rows = BUILT_IN + CUSTOM
    lives = [ns.create(resource(api_version, kind, "it", spec)) for api_version, kind, spec, *_ in rows]

    def now():
        return {row[1]: (value_at(live, row[3]), live.original()) for row, live in zip(rows, lives)}

    by_day = now()
    daemon = start(EVERYTHING)
    ns.night()
    eventually(now, {row[1]: row[4:] for row in rows})
    ns.day()
    eventually(now, by_day)
    assert lives[6].spec()["externalTrafficPolicy"] == "Local"
    ns.is_clean()
    assert ["it is part of Prometheus" in line for line in daemon.lines("WARNING")] == [True]


def selecting(key):
    return pods_of({"app": "it"}, nodeSelector={key: "true", "disk": "ssd"})


def paused(name, level, **state):
    body = resource("keda.sh/v1alpha1", "ScaledObject", name, {"scaleTargetRef": {"name": name}}, **state)
    body["metadata"]["annotations"][PAUSE] = level
    return body


def test_what_either_peer_put_down_wakes(ns, cli):
    selector, pause = "spec template spec nodeSelector", f"metadata annotations {PAUSE}"
    cases = [
        (deployment(replicas=0, original_replicas=3), "spec replicas", 3),
        (deployment("other-t", 2, original_replicas=5), "spec replicas", 5),
        (hpa("lone", 1, 4, original_replicas=6), "spec minReplicas", 4),
        (resource("batch/v1", "CronJob", "py", CRON | {"suspend": True}, original_replicas=1), "spec suspend", False),
        (resource("batch/v1", "CronJob", "go", CRON | {"suspend": True}, original_replicas="false"), "spec suspend", False),
        (resource("batch/v1", "Job", "go", JOB | {"suspend": True}, original_replicas="false"), "spec suspend", False),
        (resource("apps/v1", "DaemonSet", "py", selecting(PY_SELECTOR), original_replicas=1), selector, {"disk": "ssd"}),
        (resource("apps/v1", "DaemonSet", "go", selecting(GO_SELECTOR), original_replicas="false"), selector, {"disk": "ssd"}),
        (resource("policy/v1", "PodDisruptionBudget", "max", {"maxUnavailable": 0}, original_replicas="25%"),
         "spec maxUnavailable", "25%"),
        (resource("v1", "Service", "go", {"ports": [{"port": 80}]}, original_replicas="LoadBalancer"),
         "spec type", "LoadBalancer"),
        (paused("unpaused", "0", original_replicas=-1), pause, None),
        (paused("old-py", "0", original_replicas=1), pause, None),
        (paused("py", "0", original_replicas=2, original_pause_replicas=2), pause, "2"),
        (paused("go", "0", original_replicas=3), pause, "3"),
    ]
    lives = [ns.create(body, manager="peer") for body, *_ in cases]
    cli("--once", EVERYTHING + ",horizontalpodautoscalers")
    assert [value_at(live, case[1]) for live, case in zip(lives, cases)] == [case[2] for case in cases]
    ns.is_clean()


def test_a_swap_in_the_middle_of_the_night_keeps_the_peers_count(ns, start):
    web = ns.create(deployment(replicas=0, original_replicas=3, downscale_replicas=0), manager="peer")
    ns.night()
    start("--interval=1m30s", "-max-retries-on-conflict", "3", "--admission-controller=kyverno").says("suspended instead")
    ns.stays(web.original, "3", seconds=1)
    ns.day()
    eventually(web.replicas, 3)


def test_what_was_stopped_or_loose_by_day_is_left_alone(ns, cli):
    ns.create(resource("batch/v1", "CronJob", "by-hand", CRON | {"suspend": True}))
    ns.create(resource("policy/v1", "PodDisruptionBudget", "max", {"maxUnavailable": 1}))
    ns.create(resource("policy/v1", "PodDisruptionBudget", "low", {"minAvailable": 1}, downtime_replicas=2))
    ns.create(resource("batch/v1", "CronJob", "t-above-zero", CRON, downtime_replicas=1))
    for downtime in ["always", "never"]:
        cli("--once", EVERYTHING, f"--default-downtime={downtime}")
    assert ns.writes() == []


def test_jobs_follow_their_cronjob_only_with_scale_children(ns, cli):
    parent = ns.create(resource("batch/v1", "CronJob", "nightly", CRON))
    body = resource("batch/v1", "Job", "nightly-1", JOB)
    body["metadata"]["ownerReferences"] = [{"apiVersion": "batch/v1", "kind": "CronJob", "name": "nightly",
                                            "uid": parent.get()["metadata"]["uid"], "controller": True}]
    job = ns.create(body)
    for arguments, suspended in [(["--default-downtime=always"], False),
                                 (["--default-downtime=always", "--scale-children"], True), ([], False)]:
        cli("--once", "--include-resources=cronjobs", *arguments)
        assert job.spec()["suspend"] == suspended


def test_kinds_of_ones_own(ns, plane, cli, tmp_path):
    install(plane, definition("example.com", "v2", "Widget", "widgets", scale=".spec.size"))
    install(plane, definition("example.com", "v1", "Gadget", "gadgets"))
    widget = ns.create(resource("example.com/v2", "Widget", "it", {"size": 4}))
    gadget = ns.create(resource("example.com/v1", "Gadget", "it", {"power": {"mode": "on"}}))
    (tmp_path / "kinds.yaml").write_text("- {resource: gadgets.example.com, field: spec.power.mode, down: standby}")
    own = ["--once", "--include-resources=widgets.example.com", "--kinds-file", tmp_path / "kinds.yaml"]
    cli(*own, "--default-downtime=always")
    assert (widget.spec(), gadget.spec()) == ({"size": 0}, {"power": {"mode": "standby"}})
    cli(*own)
    assert (widget.spec(), gadget.spec()) == ({"size": 4}, {"power": {"mode": "on"}})


def has_status(ns):
    return "downscaler-status" in ns.plane.run("kubectl", "-n", ns.name, "get", "configmaps")


def test_restore_in_parts_names_what_is_left_and_keeps_its_copies(ns, plane, start, admin):
    install(plane, definition("example.com", "v1", "Gizmo", "gizmos", scale=".spec.size"))
    gizmo = ns.create(resource("example.com/v1", "Gizmo", "it", {"size": 4}))
    web, db = ns.create(deployment()), ns.create(statefulset())
    daemon = start("--include-resources=deployments,statefulsets,gizmos.example.com", "--default-downtime=always",
                   kubeconfig=plane.kubeconfig)

    def sizes():
        return web.replicas(), db.replicas(), gizmo.spec()["size"]

    def restore(*arguments):
        return admin("restore", f"--namespace={ns.name}", *arguments).stderr

    eventually(sizes, (0, 0, 0))
    daemon.stop()
    for live in [gizmo, db]:
        live.annotate(original_replicas=None, applied=None)
    assert "WARNING" not in restore("--include-resources=deployments") and sizes() == (3, 0, 0)
    for more in [["--dry-run"], []]:
        assert "also put down Gizmo.example.com, which" in restore(*more)
    assert sizes() == (3, 2, 0)
    assert "WARNING" not in restore("--include-resources=gizmos.example.com")
    assert sizes() == (3, 2, 4) and not has_status(ns)


def test_restore_keeps_the_status_beside_what_the_flags_leave_asleep(ns, start, admin):
    web, db = ns.create(deployment()), ns.create(statefulset())
    ns.create(hpa("db", kind="StatefulSet"))
    daemon = start("--include-resources=deployments,statefulsets", "--default-downtime=always")
    eventually(lambda: (web.replicas(), db.replicas()), (0, 0))
    daemon.stop()
    for flag in ["--include-resources=deployments", "--exclude-deployments=db"]:
        said = admin("restore", f"--namespace={ns.name}", flag).stderr
        assert (web.replicas(), db.replicas()) == (3, 0) and has_status(ns)
    assert "the flags leave 1 object asleep" in said


def test_restore_needs_no_right_to_the_namespace_itself(ns, admin, account):
    web = ns.create(deployment(replicas=0, original_replicas=3))
    team = account({"deployments horizontalpodautoscalers scaledobjects": "get list patch"})
    said = admin("restore", f"--namespace={ns.name}", "--include-resources=deployments", kubeconfig=team).stderr
    assert web.replicas() == 3 and "restored what was asked for" in said and "namespaces/" not in said


def test_several_fields_a_default_and_a_minimum(ns, plane, cli, tmp_path):
    schema = definition("example.com", "v1", "Pool", "pools")
    schema["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] = {"spec": {
        "type": "object", "x-kubernetes-preserve-unknown-fields": True, "properties": {"size": {"type": "integer", "minimum": 1}}}}
    install(plane, schema)
    by_day = {"size": 4, "readers": {"count": 3}}
    pool = ns.create(resource("example.com/v1", "Pool", "it", by_day))
    (tmp_path / "kinds.yaml").write_text(json.dumps([{"resource": "pools.example.com"} | entry for entry in [
        {"field": "spec.size"}, {"field": "spec.readers.count"}, {"field": "spec.writers", "default": 2}]]))
    own = ["--once", "--kinds-file", tmp_path / "kinds.yaml"]
    assert "minimum of 1 for spec.size" in cli(*own, "--default-downtime=always").stderr
    cli(*own, "--default-downtime=always", "--downtime-replicas=1")
    assert pool.spec() == {"size": 1, "readers": {"count": 1}, "writers": 1}
    cli(*own)
    assert (pool.spec(), pool.state()) == (by_day, {})
    eventually(lambda: len(ns.writes()), 2)


def test_a_zalando_database_follows_what_its_statefulset_does_with_volumes(ns, start, cli, account):
    database = ns.create(resource("acid.zalan.do/v1", "postgresql", "db", {"numberOfInstances": 2}, downtime="always"))
    blind = account({"postgresqls horizontalpodautoscalers": "get list watch patch", "namespaces": "get"})
    assert "StatefulSet db cannot be read" in cli("--once", "-n", ns.name, "--include-resources=postgresqls", kubeconfig=blind).stderr
    assert database.spec() == {"numberOfInstances": 2}
    body = statefulset()
    body["spec"]["persistentVolumeClaimRetentionPolicy"] = {"whenScaled": "Delete"}
    child = ns.create(body)
    if "persistentVolumeClaimRetentionPolicy" not in child.spec():
        pytest.skip("Kubernetes has this field from 1.27")
    start("--include-resources=postgresqls").says("StatefulSet db holds its data")
    ns.stays(database.spec, {"numberOfInstances": 2}, seconds=1)
    child.patch({"spec": {"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Retain"}}})
    eventually(database.spec, {"numberOfInstances": 0})
    database.delete()


RANGES = "service.beta.kubernetes.io/load-balancer-source-ranges"


def balancer(first_port):
    ports = [{"name": "http", "port": 80, "nodePort": first_port}, {"name": "dns", "port": 53, "nodePort": first_port + 1}]
    body = resource("v1", "Service", "web", BALANCER | {"ports": ports, "healthCheckNodePort": first_port + 2})
    body["metadata"]["annotations"][RANGES] = "192.0.2.0/24"
    return body


def node_ports(service):
    spec = service.spec()
    return [port.get("nodePort") for port in spec["ports"]] + [spec.get("healthCheckNodePort")]


def test_a_balancer_gets_its_ports_and_source_ranges_back_in_one_write(ns, cli):
    web = ns.create(balancer(30010))
    by_day = web.spec()
    cli("--once", "--include-resources=services", "--default-downtime=always")
    assert (web.spec()["type"], web.annotation(RANGES), node_ports(web)) == ("ClusterIP", None, [None] * 3)
    cli("--once", "--include-resources=services")
    assert (web.spec(), web.annotation(RANGES), web.state()) == (by_day, "192.0.2.0/24", {})
    eventually(lambda: len(ns.writes()), 2)


def test_ports_that_were_taken_overnight_do_not_keep_a_balancer_down(ns, cli):
    web = ns.create(balancer(30020))
    cli("--once", "--include-resources=services", "--default-downtime=always")
    ns.create(resource("v1", "Service", "thief", {"type": "NodePort", "ports": [
        {"name": f"p{port}", "port": port, "nodePort": port} for port in [30020, 30022]]}))
    said = cli("--once", "--include-resources=services").stderr
    assert [f"node port {port} was taken" in said for port in [30020, 30021, 30022]] == [True, False, True]
    first, second, health = node_ports(web)
    assert second == 30021 and not {first, health} & {None, 30020, 30022}
    assert (web.spec()["type"], web.annotation(RANGES), web.state()) == ("LoadBalancer", "192.0.2.0/24", {})


def test_a_balancer_that_is_edited_at_night_keeps_the_edits(ns, cli):
    web = ns.create(balancer(30030))
    night = ["--once", "--include-resources=services", "--default-downtime=always"]
    cli(*night)
    web.patch({"metadata": {"annotations": {RANGES: "198.51.100.0/24"}},
               "spec": {"type": "LoadBalancer", "ports": [{"name": "dns", "port": 5353}, {"name": "renamed", "port": 80}]}})
    cli(*night)
    cli(*night[:2])
    assert (node_ports(web), web.annotation(RANGES)) == ([30031, 30030, 30032], "198.51.100.0/24")


def test_a_definition_comes_and_goes_without_a_restart(ns, plane, start):
    ns.night()
    daemon = start("--include-resources=deployments,latecomers.example.com")
    daemon.says("the cluster has no latecomers.example.com")
    for version in ["v1", "v2"]:
        install(plane, definition("example.com", version, "Latecomer", "latecomers", scale=".spec.replicas"))
        eventually(ns.create(resource(f"example.com/{version}", "Latecomer", "it", {"replicas": 2})).replicas, 0)
        plane.run("kubectl", "delete", "crd", "latecomers.example.com")
        eventually(ns.create(deployment(version)).replicas, 0)


def test_an_hpa_pairs_with_a_rollout(ns, start):
    body = resource("argoproj.io/v1alpha1", "Rollout", "web", {"replicas": 4}, downtime_replicas=1)
    rollout = ns.create(body | {"status": {"replicas": 4, "selector": "app=web"}})
    scaler = ns.create(hpa(kind="Rollout", api_version="argoproj.io/v1alpha1"))
    ns.night()
    start("--include-resources=rollouts")
    eventually(lambda: (scaler.bounds(), rollout.replicas()), ((1, 1), 1))
    assert ns.writes("rollouts") == []
    ns.day()
    eventually(lambda: (scaler.bounds(), rollout.replicas()), ((2, 10), 2))


def test_restore_finds_every_kind_and_notices_a_running_daemon(ns, cli, start):
    web, cron = ns.create(deployment()), ns.create(resource("batch/v1", "CronJob", "it", CRON))
    ns.night()
    daemon = start(EVERYTHING)
    eventually(lambda: (web.replicas(), cron.spec()["suspend"]), (0, True))
    assert "stop the daemon" in cli("restore", code=1).stderr
    eventually(web.replicas, 0)
    daemon.stop()
    assert "would scale up" in cli("restore", "--dry-run").stderr and web.replicas() == 0
    cli("restore")
    assert (web.replicas(), cron.spec()["suspend"]) == (3, False)
    ns.is_clean()


def test_restore_can_keep_to_what_one_daemon_put_down(ns, cli):
    web, peers = ns.create(deployment()), ns.create(deployment("peers", 0, original_replicas=2))
    ns.night()
    cli("--once", "-n", ns.name, "--exclude-deployments=peers")
    slices = ns.collection("discovery.k8s.io/v1", "EndpointSlice")
    ns.plane.call("POST", slices, {"addressType": "IPv4", "metadata": {"name": "web-downscaler", "labels": {
        "endpointslice.kubernetes.io/managed-by": "downscaler", "downscaler/instance": "downscaler"}}})

    def restore(writer, code=0):
        said = cli("restore", "-n", ns.name, f"--written-by={writer}", code=code, kubeconfig=ns.plane.kubeconfig).stderr
        return said, (web.replicas(), peers.replicas(), len(ns.plane.call("GET", slices)["items"]))

    for wrong in ["", "downscaler/downscaler", "a,b"]:
        assert restore(wrong, code=2)[1] == (0, 0, 1)
    said, found = restore("elsewhere")
    assert "only what a daemon in namespace elsewhere put down" in said and found == (0, 0, 1)
    assert restore("downscaler")[1] == (3, 0, 0)


def test_restore_claims_no_more_than_it_could_read(ns, cli, account):
    web = ns.create(deployment(replicas=0, original_replicas=3))
    config = account({"deployments horizontalpodautoscalers": "get list watch patch", "namespaces": "get"})
    said = cli("restore", "-n", ns.name, kubeconfig=config, code=1).stderr.splitlines()[-1]
    assert "cronjobs.batch" in said and "could not be read" in said and web.replicas() == 3
    said = cli("restore", "-n", ns.name, "--include-resources=deployments", kubeconfig=config).stderr
    assert "deployments.apps, in " + ns.name in said and "everything" not in said
    ns.create(deployment("spared", 0, original_replicas=3))
    assert "leave 1 object asleep" in cli("restore", "-n", ns.name, "--exclude-deployments=spared").stderr


def test_a_cloudnative_cluster_loses_instances_only_if_their_volumes_may_go(ns, start):
    database = ns.create(resource("postgresql.cnpg.io/v1", "Cluster", "pg", {"instances": 3}, downtime="always", downtime_replicas=1))
    start("--include-resources=clusters").says("WARNING", "CloudNativePG deletes the volumes")
    ns.stays(database.spec, {"instances": 3}, seconds=1)
    database.annotate(allow_volume_deletion="true")
    eventually(database.spec, {"instances": 1})
    database.delete()
