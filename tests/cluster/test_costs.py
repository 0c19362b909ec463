"""GPUs, cloud databases, node groups and nodes that go away. Small definitions stand in for the operators' kinds."""

import json
import re
import tempfile
import time
import urllib.parse

import pytest

from daemon import free_port
from dump import changed
from kubelet import Kubelet
from node_remover import GPU_TOLERATIONS, NodeRemover, add_node
from objects import annotations, definition, deployment, hpa, resource, run
from plane import ROOT, timestamp
from proxy import delaying, refusal
from reports import ledger
from space import Live, Space, eventually, install

# The example file, and the manual's entry for RDS.
KINDS = tempfile.NamedTemporaryFile("w", suffix=".yaml")
print((ROOT / "manifests/kinds.example.yaml").read_text(),
      re.search(r"^kinds:\n(.*?)```", (ROOT / "docs/kinds.md").read_text(), re.MULTILINE | re.DOTALL)[1], sep="", file=KINDS, flush=True)
EXAMPLE = f"--kinds-file={KINDS.name}"
RDS = "/apis/rds.aws.upbound.io/v1beta1/instancestates"
POOLS = "/apis/karpenter.sh/v1/nodepools"


@pytest.fixture(scope="module", autouse=True)
def definitions(plane):
    for arguments in [("rds.aws.upbound.io", "v1beta1", "InstanceState", "instancestates", None, "Cluster"),
                      ("karpenter.sh", "v1", "NodePool", "nodepools", None, "Cluster"),
                      ("sql.cnrm.cloud.google.com", "v1beta1", "SQLInstance", "sqlinstances"),
                      ("cluster.x-k8s.io", "v1beta2", "MachineDeployment", "machinedeployments"),
                      ("kubeflow.org", "v1", "Notebook", "notebooks"),
                      ("kubevirt.io", "v1", "VirtualMachine", "virtualmachines"),
                      ("ray.io", "v1", "RayCluster", "rayclusters"),
                      ("serving.kserve.io", "v1beta1", "InferenceService", "inferenceservices")]:
        install(plane, definition(*arguments))


@pytest.fixture(scope="module")
def shipped(plane):
    """The chart's own rights, with those that it derives from these kinds."""
    rights = plane.run("helm", "template", "costs", ROOT / "manifests/chart", "-n", "downscaler", "-f", KINDS.name,
                       "--set=includedResources={deployments,services,rayclusters,inferenceservices,notebooks,virtualmachines}",
                       "--set=fullnameOverride=costs", "--no-hooks")
    kinds = ("kind: ClusterRole", "kind: Role", "kind: ServiceAccount")
    plane.run("kubectl", "apply", "-n", "downscaler", "-f", "-",
              stdin="---\n".join(one for one in rights.split("---\n") if any(f"\n{kind}" in one for kind in kinds)))
    return plane.write_kubeconfig({"token": plane.token_of("downscaler", "costs")})


@pytest.fixture
def cluster_scoped(plane):
    made = []

    def create(collection, kind, name, spec, labels=None, **settings):
        body = changed(resource(collection.removeprefix("/apis/").rpartition("/")[0], kind, name, spec, **settings),
                       metadata__labels=labels)
        plane.call("POST", collection, body)
        made.append(Live(plane, f"{collection}/{name}"))
        return made[-1]

    yield create
    for live in made:
        live.delete()


@pytest.fixture
def database(cluster_scoped):
    live = cluster_scoped(RDS, "InstanceState", "orders", {"forProvider": {"state": "available"}}, {"env": "dev"})
    live.wanted = lambda: live.spec()["forProvider"]["state"]
    live.report = lambda state: live.patch({"status": {"atProvider": {"state": state}}})
    live.report("available")
    return live


def policy(tmp_path, *rules):
    (tmp_path / "policy.yaml").write_text(json.dumps({"rules": rules}))
    return f"--policy={tmp_path}/policy.yaml"


def test_a_cluster_scoped_object_ignores_the_default_schedule_and_is_restored(ns, start, cli, database):
    web = ns.create(deployment())
    daemon = start(EXAMPLE, "--default-downtime=always")
    eventually(web.replicas, 0)
    ns.stays(database.wanted, "available", seconds=1)
    database.annotate(downtime="always")
    eventually(database.wanted, "stopped")
    daemon.stop()
    assert not daemon.lines("WARNING")
    cli("restore", EXAMPLE, kubeconfig=ns.plane.kubeconfig)
    assert (database.wanted(), database.state(), web.replicas()) == ("available", {}, 3)

    cli("--once", EXAMPLE, f"--namespace={ns.name}")
    assert database.wanted() == "available"


def test_a_pause_holds_it_and_a_sleep_of_the_cluster_leaves_it_alone(ns, start, admin, database):
    web = ns.create(deployment(downtime="never"))
    database.annotate(downtime="never")
    start(EXAMPLE)
    admin("sleep", "-A", "--for=1h", "--yes")
    eventually(web.replicas, 0)
    ns.stays(database.wanted, "available", seconds=1)
    admin("sleep", "-A", "--cancel")
    admin("pause", "-A")
    time.sleep(0.5)
    database.annotate(downtime="always")
    time.sleep(1)
    assert database.wanted() == "available"
    admin("resume", "-A")
    eventually(database.wanted, "stopped")


def test_a_shared_database_stays_up_for_any_dependent_and_is_ready_before_they_start(ns, plane, start, admin, database, tmp_path):
    other = Space(plane)
    webs = [space.create(deployment()) for space in (ns, other)]
    rules = policy(tmp_path, {"selector": "env=dev", "set": {"downtime": "always"}},
                   {"namespaces": f"{ns.name}|{other.name}", "set": {"wake-after": "instancestate/orders"}})
    daemon = start(EXAMPLE, rules, f"--exclude-namespaces=(?!({ns.name}|{other.name})$).*")
    ns.night()
    eventually(webs[0].replicas, 0)
    ns.stays(database.wanted, "available", seconds=1)
    other.night()
    eventually(database.wanted, "stopped")
    database.report("stopped")

    ns.annotate(wake_until=timestamp(600))
    eventually(database.wanted, "available")
    ns.stays(webs[0].replicas, 0, seconds=1.5)
    assert "waiting for instancestate/orders to be ready" in admin("status", "-n", ns.name, EXAMPLE, rules).stdout
    assert "is up, and wakes after this" in admin("explain", "instancestate/orders", EXAMPLE, rules, "--grace-period=0").stdout
    database.report("available")
    eventually(webs[0].replicas, 3)
    assert webs[1].replicas() == 0 and not daemon.lines("WARNING")
    other.empty()


def test_a_wait_for_another_namespace_is_named_and_a_sleep_there_warns(ns, plane, start, admin, tmp_path):
    data = Space(plane)
    web, postgres = ns.create(deployment(downtime="always")), data.create(deployment("pg", downtime="always"))
    rules = policy(tmp_path, {"namespaces": ns.name, "set": {"wake-after": f"{data.name}/deploy/pg"}})
    start(rules, f"--exclude-namespaces=(?!({ns.name}|{data.name})$).*")
    eventually(lambda: (web.replicas(), postgres.replicas()), (0, 0))
    web.annotate(downtime="never")
    eventually(lambda: web.annotation("downscaler/waiting-since") is not None, True)
    assert f"waiting for {data.name}/deployment/pg to be ready" in admin("status", "-n", ns.name, rules).stdout
    assert "stranded" not in admin("doctor", "-n", ns.name, rules).stdout
    assert "a workload in another namespace wakes after it" in admin("sleep", f"ns/{data.name}", "--for=1h", rules).stderr
    data.empty()


def test_a_shared_dependency_follows_an_excluded_workload_and_outlasts_its_own_list(ns, plane, start, admin, tmp_path):
    data = Space(plane)
    web, postgres = ns.create(deployment(downtime="always")), data.create(deployment("pg", downtime="always"))
    ns.create(deployment("cache", 0))
    rules = policy(tmp_path, {"namespaces": ns.name, "set": {"wake-after": f"{data.name}/deploy/pg"}})
    start(rules, f"--exclude-namespaces=(?!({ns.name}|{data.name})$).*")
    eventually(lambda: (web.replicas(), postgres.replicas()), (0, 0))
    web.annotate(exclude="true")
    eventually(lambda: (web.replicas(), postgres.replicas()), (3, 3))
    for own_list in ["deploy/cache", f"{data.name}/deploy/pg"]:  # The second is invalid in an annotation.
        web.annotate(wake_after=own_list)
        ns.stays(postgres.replicas, 3, seconds=1.5)
    assert "Not checked: missing-dependency" in admin("doctor", "-n", ns.name, rules).stderr
    data.empty()


def test_a_shared_dependency_stays_up_for_a_workload_that_cannot_be_put_down(ns, plane, start, tmp_path):
    data = Space(plane)
    web, postgres = ns.create(deployment(downtime="always")), data.create(deployment("pg", downtime="always"))
    _, second = (ns.create(hpa(name, low=3, target="web")) for name in ["one", "two"])
    rules = policy(tmp_path, {"namespaces": ns.name, "set": {"wake-after": f"{data.name}/deploy/pg"}})
    start(rules, f"--exclude-namespaces=(?!({ns.name}|{data.name})$).*")
    ns.stays(lambda: (web.replicas(), postgres.replicas()), (3, 3), seconds=1.5)
    second.delete()
    eventually(lambda: (web.replicas(), postgres.replicas()), (0, 0))
    data.empty()


def test_a_shared_dependency_stays_up_for_a_workload_whose_manager_erases_our_annotations(ns, plane, start, tmp_path):
    data = Space(plane)
    web, postgres = ns.create(deployment(downtime="always")), data.create(deployment("pg", downtime="always"))
    rules = policy(tmp_path, {"namespaces": ns.name, "set": {"wake-after": f"{data.name}/deploy/pg", "wake-after-timeout": "1s"}})
    daemon = start(rules, f"--exclude-namespaces=(?!({ns.name}|{data.name})$).*")
    as_in_git = {"metadata": {"annotations": {"downscaler/original-replicas": None, "downscaler/applied": None}}, "spec": {"replicas": 3}}
    for _ in range(3):
        eventually(web.replicas, 0)
        web.patch(as_in_git, "argocd-controller")
    daemon.says("standing down")
    web.patch(as_in_git, "argocd-controller")
    eventually(postgres.replicas, 3)
    ns.stays(lambda: (web.replicas(), postgres.replicas()), (3, 3))
    data.empty()


def test_a_dependency_that_is_misspelt_or_unmanaged_is_named_in_full(ns, cli, tmp_path):
    ns.create(deployment())
    rules = policy(tmp_path, {"namespaces": ns.name, "set": {"wake-after": f"data/deploy/pg, {ns.name}/deploy/wbe"}})
    said = cli("plan", rules).stderr
    assert "data/deploy/pg is outside what this daemon manages" in said and f"{ns.name}/deploy/wbe was not found" in said


def test_a_slow_list_in_the_namespace_of_a_shared_dependency_only_delays_the_others(ns, plane, start, proxy, tmp_path):
    data = Space(plane)
    web = ns.create(deployment(replicas=0, original_replicas=3))
    rules = policy(tmp_path, {"selector": "needs", "set": {"wake-after": f"{data.name}/deploy/pg"}})
    proxy.rule = delaying(f"/namespaces/{data.name}/deployments?limit", 1.5)
    start(rules, f"--namespace={ns.name},{data.name}", "--exclude-namespaces=none", kubeconfig=proxy.kubeconfig)
    eventually(web.replicas, 3)


def test_a_shared_dependency_stays_up_while_its_dependents_cannot_be_read(ns, plane, start, proxy, tmp_path):
    data = Space(plane)
    web, postgres = ns.create(deployment(downtime="always")), data.create(deployment("pg", downtime="always"))
    rules = policy(tmp_path, {"namespaces": ns.name, "set": {"wake-after": f"{data.name}/deploy/pg"}})
    proxy.rule = lambda link, head: refusal(500) if f"/namespaces/{ns.name}/deployments" in head else None
    start(rules, f"--namespace={ns.name},{data.name}", "--exclude-namespaces=none", kubeconfig=proxy.kubeconfig)
    ns.stays(postgres.replicas, 3, seconds=2)
    proxy.rule = lambda link, head: None
    eventually(lambda: (web.replicas(), postgres.replicas()), (0, 0))
    data.empty()


def test_an_annotation_cannot_name_what_is_outside_its_namespace(ns, start, database):
    database.annotate(downtime="always")
    ns.create(deployment("one", wake_after="instancestate/orders"))
    ns.create(deployment("two", wake_after="kube-system/deploy/dns"))
    daemon = start(EXAMPLE)
    eventually(database.wanted, "stopped")
    for name in ["one", "two"]:
        daemon.says("WARNING", f"{ns.name}/{name}", "rule")


def test_a_cycle_across_namespaces_is_named_and_holds_nothing_up(ns, plane, start, tmp_path):
    other = Space(plane)
    webs = [space.create(deployment(downtime="always")) for space in (ns, other)]
    rules = policy(tmp_path, *({"namespaces": one.name, "set": {"wake-after": f"{two.name}/deploy/web"}} for one,
                               two in [(ns, other), (other, ns)]))
    daemon = start(rules, f"--exclude-namespaces=(?!({ns.name}|{other.name})$).*")
    eventually(lambda: [web.replicas() for web in webs], [0, 0])
    for web in webs:
        web.annotate(downtime="never")
    eventually(lambda: [web.replicas() for web in webs], [3, 3])
    daemon.says("WARNING", "cycle")
    other.empty()


def test_the_node_pool_of_the_daemons_own_pod_is_refused(plane, start, cluster_scoped):
    plane.call("POST", "/api/v1/nodes", {"metadata": {"name": "ours", "labels": {"karpenter.sh/nodepool": "system"}}})
    system, gpus = (cluster_scoped(POOLS, "NodePool", name, {"limits": {"cpu": "100"}}, downtime="always", hourly_cost=cost)
                    for name, cost in [("system", "10"), ("gpus", "1")])
    # The forecast would otherwise also go by what the daemons of other tests have published.
    plane.run("kubectl", "-n", "downscaler", "patch", "configmap", "downscaler-settings", "--type=merge", "-p", '{"data": null}')
    daemon = start(EXAMPLE, env={"NODE_NAME": "ours"})
    eventually(gpus.spec, {"limits": {"cpu": "0"}})
    daemon.says("WARNING", "system", "daemon")
    assert system.spec() == {"limits": {"cpu": "100"}}

    def states():
        data = plane.call("GET", "/api/v1/namespaces/downscaler/configmaps/downscaler-settings").get("data", {})
        decisions = [one for key, value in data.items() if key.startswith("status.") for one in json.loads(value)["decisions"]]
        return {name: one["state"] for one in decisions for name in one["workloads"].get("NodePool.karpenter.sh", [])}

    eventually(states, {"system": "hold", "gpus": "down"})

    def forecast():
        """From a dump, since this daemon has no Deployment and the cluster has that of another."""
        dump = plane.run("kubectl", "-n", "downscaler", "get", "-o", "json", "configmaps,nodepools")
        return json.loads(run("report", "-f", "-", "-o", "json", stdin=dump).stdout)["total"].get("hourlyCostFreed")

    eventually(forecast, 168)
    gpus.annotate(downtime="never")
    eventually(gpus.spec, {"limits": {"cpu": "100"}})
    plane.call("DELETE", "/api/v1/nodes/ours")


def test_restore_finds_the_copy_of_a_cluster_scoped_size(plane, start, admin, cluster_scoped):
    pool = cluster_scoped(POOLS, "NodePool", "spot", {"limits": {"cpu": "64"}}, downtime="always")
    daemon = start(EXAMPLE)
    eventually(pool.spec, {"limits": {"cpu": "0"}})
    daemon.stop()
    pool.annotate(original_replicas=None, applied=None)
    said = admin("restore", EXAMPLE, "--namespace=default").stderr
    assert "restored what was asked for" in said and "nodepools" not in said.splitlines()[-1]
    said = admin("restore").stderr
    assert "also put down NodePool.karpenter.sh" in said and "everything is restored" not in said
    assert "dry run: nothing was changed" in admin("restore", EXAMPLE, "--dry-run").stderr
    assert "everything is restored" in admin("restore", EXAMPLE).stderr
    assert pool.spec() == {"limits": {"cpu": "64"}}
    left = plane.call("GET", "/api/v1/namespaces/downscaler/configmaps/downscaler-settings")["data"]
    assert left and not [key for key in left if key.startswith(("status.", "sizes.", "history."))]


def test_up_is_written_where_the_field_was_absent_and_a_wake_waits_for_readiness(ns, start, cli):
    sql = ns.create(resource("sql.cnrm.cloud.google.com/v1beta1", "SQLInstance", "sql", {"settings": {}}))
    ray = ns.create(resource("ray.io/v1", "RayCluster", "ray", {}))
    model = ns.create(resource("serving.kserve.io/v1beta1", "InferenceService", "model", {"predictor": {}}))
    settings = [EXAMPLE, "--include-resources=rayclusters,inferenceservices"]
    start(*settings)
    ns.night()
    eventually(lambda: [sql.spec(), ray.spec(), model.annotation("serving.kserve.io/stop")],
               [{"settings": {"activationPolicy": "NEVER"}}, {"suspend": True}, "true"])

    wake = ["wake", f"ns/{ns.name}", "--for=1h", "--wait", "--timeout=2s", *settings]
    assert "sql" in cli(*wake, kubeconfig=ns.plane.kubeconfig, code=1).stderr
    assert [sql.spec(), ray.spec(), model.annotation("serving.kserve.io/stop")] == [{"settings": {"activationPolicy": "ALWAYS"}},
                                                                                    {"suspend": False}, None]
    for live in (sql, ray, model):
        live.patch({"status": {"conditions": [{"type": name, "status": "True"}
                                              for name in ["Ready", "HeadPodReady", "RayClusterProvisioned"]]}})
    cli(*wake, kubeconfig=ns.plane.kubeconfig)
    ns.is_clean()


@pytest.mark.parametrize("body, asleep, ready", [
    (resource("kubeflow.org/v1", "Notebook", "it", {}), {}, {"readyReplicas": 1}),
    (resource("kubevirt.io/v1", "VirtualMachine", "it", {"runStrategy": "Always"}, disposable_data="true"), {"runStrategy": "Halted"},
     {"ready": True}),
    (resource("cluster.x-k8s.io/v1beta2", "MachineDeployment", "it", {"replicas": 4}), {"replicas": 0},
     {"conditions": [{"type": "Available", "status": "True"}]}),
], ids=["Notebook", "VirtualMachine", "MachineDeployment"])
def test_a_wake_waits_for_each_kinds_own_sign_of_readiness(ns, start, admin, body, asleep, ready):
    live = ns.create(body)
    settings = [EXAMPLE, "--include-resources=notebooks,virtualmachines"]
    start(*settings)
    ns.night()
    eventually(lambda: (bool(live.state()), live.spec()), (True, asleep))
    wake = ["wake", f"ns/{ns.name}", "--for=1h", "--wait", "--timeout=1s", *settings]
    assert f"{body['kind']} {ns.name}/it" in admin(*wake, code=1).stderr
    eventually(lambda: (live.state(), live.spec()), ({}, body["spec"]))
    live.patch({"status": ready})
    admin(*wake)


def test_a_sleeping_load_balancer_is_in_the_metrics_and_the_ledger(ns, plane, start, admin):
    plane.call("DELETE", "/api/v1/namespaces/downscaler/configmaps?labelSelector=downscaler/ledger")
    service = ns.create(resource("v1", "Service", "door", {"type": "LoadBalancer", "ports": [{"port": 80}]}, downtime="always"))
    began = time.monotonic()
    daemon = start("--include-resources=services", serve=True)
    eventually(lambda: service.spec()["type"], "ClusterIP")
    eventually(lambda: daemon.metric(f'current_saved_resources{{namespace="{ns.name}",resource="loadbalancer"}}'), 1)
    time.sleep(4)
    daemon.stop()
    ran = time.monotonic() - began
    report = admin("report", "--month", timestamp()[:7], "--daemon=none", "--price=loadbalancer=3600", "-o", "json")
    total = json.loads(report.stdout)["total"]
    assert 3 <= total["money"] <= ran + 1


def test_the_ledger_has_what_a_node_autoscaler_really_removed(ns, plane, start, admin, database):
    """Of three nodes that the night frees, one stays for the daemon's own pod."""
    size = {"cpu": "3600", "memory": "16Gi", "nvidia.com/gpu": "1"}
    plane.call("DELETE", "/api/v1/namespaces/downscaler/configmaps?labelSelector=downscaler/ledger")
    add_node(plane, "kept", size | {"cpu": "3601"})
    for pod in plane.call("GET", "/api/v1/namespaces/downscaler/pods")["items"]:
        name = pod["metadata"]["name"]
        plane.call("POST", f"/api/v1/namespaces/downscaler/pods/{name}/binding", {"metadata": {"name": name}, "target": {"name": "kept"}})
    with (Kubelet(plane, with_addresses=False, schedules=False),
          NodeRemover(plane, {"a": size, "b": size}, pods=f"{ns.path}/pods") as remover):
        model = changed(deployment("model", 3, cpu="3600"), spec__template__spec__tolerations=GPU_TOLERATIONS)
        model["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {"nvidia.com/gpu": "1"}
        model = ns.create(model)
        eventually(lambda: model.get()["status"].get("readyReplicas"), 3)
        remover.start_removing()
        database.patch({"metadata": {"annotations": annotations(hourly_cost="3600")}})
        daemon = start(EXAMPLE, serve=True)
        time.sleep(2)
        ns.night()
        database.annotate(downtime="always")
        eventually(remover.removed, {"a", "b"})
        time.sleep(20)
        assert daemon.metric(f'current_saved_resources{{namespace="{ns.name}",resource="nvidia.com/gpu"}}') == 3
        database.report("stopped")
        time.sleep(20)
        database.annotate(downtime="never")
        ns.day()
        eventually(lambda: model.get()["status"].get("readyReplicas"), 3)
        daemon.stop()

    arguments = ["report", "--month", timestamp()[:7], "--daemon=none", "--cpu-price=1"]
    result = json.loads(admin(*arguments, "-o", "json").stdout)
    total = result["total"]
    print("removed:", total["cpuCoreHoursRemoved"], "against", remover.core_seconds() / 3600)
    assert total["cpuCoreHoursRemoved"] == pytest.approx(remover.core_seconds() / 3600, rel=0.05)
    assert total["cpuCoreHoursFreed"] == pytest.approx(total["cpuCoreHoursRemoved"] * 3 / 2, rel=0.1)
    assert total["resourceHoursRemoved"]["nvidia.com/gpu"] == pytest.approx(total["cpuCoreHoursRemoved"] / 3600, rel=0.01)
    assert total["hourlyCostFreed"] == pytest.approx(20, abs=2) and result["notPriced"] == ["memory", "nvidia.com/gpu"]
    assert "Still paid for, because nodes stayed" in admin(*arguments).stdout
    assert "cpuCoreHoursRemoved" not in admin(*arguments, "-n", ns.name, "-o", "json").stdout


def test_several_clusters_add_up_and_one_that_is_away_is_named(plane, admin, tmp_path, browser):
    arn = "arn:aws:eks:eu-west-1:1234:cluster/prod"
    for month in [ledger("2020-11", 720, "2020-12-01", shop=("shop", 720, 0, 0)),
                  ledger("2020-12", 744, "2021-01-01", shop=("shop", 778, 0, 0))]:
        plane.call("POST", "/api/v1/namespaces/downscaler/configmaps", month)
    config = json.loads(plane.write_kubeconfig({"token": plane.token}).read_text())
    config["clusters"].append({"name": "away", "cluster": {"server": f"https://127.0.0.1:{free_port()}"}})
    config["contexts"] += [{"name": name, "context": {"cluster": cluster, "user": "it"}} for name,
                           cluster in [("eu", "it"), ("us", "it"), (arn, "it"), ("away", "away")]]
    (tmp_path / "config").write_text(json.dumps(config))

    def report(contexts, *more, code=0):
        return admin("report", "--month=2020-11..2020-12", f"--contexts={contexts}", *more, code=code, kubeconfig=tmp_path / "config")

    result = json.loads(report("eu,us", "-o", "json", "--group-by=cluster").stdout)
    assert [(group["name"], group["cpuCoreHoursFreed"]) for group in result["groups"]] == [("eu", 1498), ("us", 1498)]
    assert not result["partial"] and {row["cluster"] for row in result["namespaces"]} == {"eu", "us"}
    done = report("eu,away", "-o", "json", code=1)
    assert "away" in done.stderr and json.loads(done.stdout)["partial"] and json.loads(done.stdout)["total"]["cpuCoreHoursFreed"] == 1498
    assert [row["cluster"] for row in json.loads(report(f"{arn},us", "-l", f"cluster={arn}", "-o", "json").stdout)["namespaces"]] == [arn]
    late = admin("report", "--month=2020-10..2020-12", "--contexts=eu,us", kubeconfig=tmp_path / "config").stderr
    assert "cluster eu lacks all of 2020-10; cluster us lacks all of 2020-10" in late
    plane.call("POST", "/api/v1/namespaces/downscaler/configmaps", ledger("2020-10", 240, "2020-11-01", shop=("shop", 1, 0, 0)))
    assert "cluster eu lacks 504 hours of 2020-10" in admin("report", "--month=2020-10..2020-12", "--contexts=eu,us",
                                                            kubeconfig=tmp_path / "config").stderr

    report(f"{arn},us", "--html", tmp_path / "page.html")
    for words, expected in [("sh*", [arn, "us"]), ("shop, lab", [arn, "us"]), ("us", ["us"]), (f"cluster={arn}", [arn]), ("prod", [])]:
        browser.get("about:blank")
        browser.get((tmp_path / "page.html").as_uri() + "#filter=" + urllib.parse.quote(words))
        shown = browser.execute_script("return [...document.querySelectorAll('#namespaces tbody td:first-child')].map(e => e.innerText)")
        assert sorted(shown) == [f"{cluster}/shop" for cluster in expected], words
