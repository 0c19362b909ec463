"""The forecast of what operators run, and of which nodes could go."""

import json

import pytest

from dump import as_list, changed, node, pods
from objects import OFFICE, deployment, pod_spec, resource
from reports import NIGHTS, placed, report

SIZE = {"resources": {"requests": {"cpu": "2"}}}
POD = {"spec": {"containers": [{"name": "app"} | SIZE]}}
EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"


def forecast(*objects, flags=()):
    return json.loads(report("-o", "json", f"--default-uptime={OFFICE}", *flags, cluster=as_list(*objects)))


@pytest.mark.parametrize("api_version, kind, plural, spec", [
    ("postgresql.cnpg.io/v1", "Cluster", "clusters.postgresql.cnpg.io", {"instances": 3} | SIZE),
    ("kafka.strimzi.io/v1", "KafkaConnect", "kafkaconnects", {"replicas": 3, "template": {"pod": {}}} | SIZE),
    ("monitoring.coreos.com/v1", "Prometheus", "prometheuses",
     {"replicas": 1, "shards": 3, "storage": {"volumeClaimTemplate": {"spec": {}}}} | SIZE),
    ("ray.io/v1", "RayCluster", "rayclusters", {"workerGroupSpecs": [{"replicas": 0, "minReplicas": 2, "template": POD},
                                                                     {"replicas": 9, "maxReplicas": 1, "template": POD}]}),
    ("serving.kserve.io/v1beta1", "InferenceService", "inferenceservices",
     {"predictor": {"model": SIZE, "workerSpec": {"pipelineParallelSize": 3} | POD["spec"]}})])
def test_an_operators_three_pods_of_two_cores_free_six(api_version, kind, plural, spec):
    result = forecast(resource(api_version, kind, "one", spec), flags=[f"--include-resources={plural}"])
    assert (result["total"]["cpuCoresFreed"], result["notSized"]) == (6, [])


def test_a_model_under_knative_counts_once_and_a_machine_of_an_instance_type_is_listed():
    model = resource("serving.kserve.io/v1beta1", "InferenceService", "model", {"predictor": {"model": SIZE}})
    owner = {"apiVersion": "serving.knative.dev/v1", "kind": "Revision", "name": "model-1", "controller": True}
    its = changed(deployment("model-1", 1, cpu="2"), metadata__ownerReferences=[owner],
                  metadata__labels={"serving.kserve.io/inferenceservice": "model"})
    machine = resource("kubevirt.io/v1", "VirtualMachine", "box", {
        "runStrategy": "Always", "instancetype": {"name": "u1.large"},
        "template": {"spec": {"volumes": [{"dataVolume": {"name": "root"}}]}}})
    result = forecast(model, its, machine, deployment("tiny", cpu=""), flags=["--include-resources=deployments,isvc,virtualmachines"])
    assert result["total"]["cpuCoresFreed"] == 2 and [one["name"] for one in result["notSized"]] == ["box"]


@pytest.mark.parametrize("flags", [[], ["--prometheus=http://127.0.0.1:1", "--activity-query=up"]], ids=["alone", "with a query"])
def test_a_preview_that_is_in_use_is_taken_to_stay_so(flags):
    preview = [resource("v1", "Namespace", "preview", {}, idle_after="2h"), placed(deployment(replicas=1, cpu="1"), "preview")]
    result = forecast([changed(one, metadata__creationTimestamp="2027-01-08T12:00:00Z") for one in preview], flags=flags)
    assert result["total"]["cpuCoreHoursFreed"] == NIGHTS and any("idle-after" in one for one in result["caveats"])


def test_a_what_if_says_where_a_rule_wins(tmp_path):
    (tmp_path / "policy.yaml").write_text("rules: [{name: office, namespaces: shop, set: {uptime: Mon-Fri 06:00-22:00 UTC}}]")
    [caveat] = forecast(placed(deployment(), "shop"), deployment(), flags=[f"--policy={tmp_path}/policy.yaml"])["caveats"]
    assert caveat.startswith("For 1 workload, the policy wins over --default-uptime, by the rule office.") and "--policy" in caveat


def test_a_rollout_that_is_under_way_changes_no_figure():
    web = deployment(replicas=4, cpu="1")
    rolling = changed(web, status={"replicas": 6, "updatedReplicas": 2, "readyReplicas": 4, "availableReplicas": 4})
    old_pods = pods(deployment(replicas=4, cpu="250m"), "a")
    assert forecast(rolling, old_pods)["total"]["cpuCoreHoursFreed"] == forecast(web)["total"]["cpuCoreHoursFreed"] == 4 * NIGHTS
    failed = changed(rolling, status__conditions=[{"type": "Progressing", "reason": "ProgressDeadlineExceeded"}])
    assert forecast(failed)["total"]["cpuCoreHoursFreed"] == 0


def guest(namespace="infra", **changes):
    """A pod on node b that could move."""
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "guest", "controller": True}
    return changed(placed(resource("v1", "Pod", "guest", {"nodeName": "b", "containers": [{"name": "app"}]}), namespace),
                   metadata__ownerReferences=[owner], metadata__labels={"app": "guest"},
                   metadata__creationTimestamp="2027-01-01T00:00:00Z", **changes)


def budget(name):
    spec = {"maxUnavailable": 1, "selector": {"matchLabels": {"app": "guest"}}}
    return placed(resource("policy/v1", "PodDisruptionBudget", name, spec), "infra")


@pytest.mark.parametrize("objects, goes", [
    ([guest()], True),
    ([guest("kube-system", spec__volumes=[{"name": "tmp", "emptyDir": {}}])], True),
    ([guest(spec__volumes=[{"name": "tmp", "emptyDir": {}}])], False),
    ([guest(), budget("one")], True),
    ([guest(), budget("one"), budget("two")], False),
    ([guest(metadata__annotations={EVICT: "on-completion"})], False),
    ([guest(spec__containers=[{"name": "app", "resources": {"limits": {"nvidia.com/mig-1g.5gb": "1"}}}])], False),
    ([guest(spec__overhead={"cpu": "3"})], False)])
def test_what_keeps_a_node(objects, goes):
    anchor = placed(resource("v1", "Pod", "anchor", pod_spec(cpu="2", nodeName="a")), "infra")
    assert forecast(node("a"), node("b"), anchor, *objects)["nodes"]["couldEmpty"] == ["b"] * goes


def test_a_fargate_node_goes_with_its_pod_and_a_virtual_one_is_no_node():
    web, stays = deployment(replicas=1), deployment("dns", 1, exclude="true")
    fargate = [changed(node(name), metadata__labels={"eks.amazonaws.com/compute-type": "fargate"}) for name in "ab"]
    virtual = changed(node("v"), metadata__labels={"type": "virtual-kubelet"})
    nodes = forecast(web, stays, pods(web, "a"), pods(stays, "b"), fargate, virtual)["nodes"]
    assert (nodes["total"], nodes["couldEmpty"], nodes["couldEmptyWithoutSleep"]) == (2, ["a"], [])


def test_what_fell_idle_minutes_ago_stays_idle():
    preview = [resource("v1", "Namespace", "preview", {}, idle_after="2h", last_active="2027-01-08T10:17:00Z"),
               placed(deployment(replicas=0, original_replicas=1, cpu="1"), "preview")]
    cluster = as_list(*(changed(one, metadata__creationTimestamp="2027-01-01T00:00:00Z") for one in preview))
    result = json.loads(report("-o", "json", cluster=cluster, at="2027-01-08T12:20:00Z"))
    assert result["total"]["cpuCoreHoursFreed"] == 168
