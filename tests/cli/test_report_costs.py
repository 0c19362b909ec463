"""What `report` says of GPUs, databases and nodes."""

import csv
import json

import pytest

from dump import as_list, changed, node, pods
from objects import OFFICE, deployment, resource, run
from reports import MONTHS, NIGHTS, WEB, placed, report

GPU = "nvidia.com/gpu"
MODEL = placed(deployment("model", 2, cpu="1", uptime=OFFICE), "ml")
MODEL["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {GPU: "4"}


def test_gpus_and_an_hourly_cost_are_priced_and_compared_with_no_sleep():
    licensed = placed(deployment("erp", 1, cpu="", uptime=OFFICE, hourly_cost=" 0.5"), "finance")
    cluster = as_list(MODEL, licensed)
    result = json.loads(report("-o", "json", "--cpu-price=0.1", f"--price={GPU}=2", cluster=cluster))
    hourly = 2 * 0.1 + 8 * 2 + 0.5
    assert result["total"]["resourceHoursFreed"] == {GPU: 8 * NIGHTS}
    assert [result["total"][key] for key in ["money", "baselineMoney", "percent"]] == pytest.approx(
        [hourly * NIGHTS, hourly * 168, 100 * NIGHTS / 168], abs=0.001)
    assert result["notPriced"] == ["memory"]
    assert f"with no price, and so not in the money: memory, {GPU}." in report("--cpu-price=0.1", cluster=cluster)
    row = list(csv.DictReader(report("-o", "csv", cluster=cluster).splitlines()))[1]
    assert (list(row)[8], row[f"resourceHoursFreed.{GPU}"]) == ("memoryGiBHoursFreed", str(8 * NIGHTS))


def test_a_mistyped_hourly_cost_is_named():
    def headline(cost):
        return report(cluster=as_list(placed(deployment("erp", uptime=OFFICE, hourly_cost=cost), "finance")))

    assert "hourly-cost of Deployment finance/erp is not counted" in headline("1,5 EUR")
    assert "not counted" not in headline("1.5")


def test_a_load_balancer_counts_and_a_claim_is_listed_as_not_counted():
    service = resource("v1", "Service", "web", {"type": "LoadBalancer"}, uptime=OFFICE)
    claiming = changed(deployment(uptime=OFFICE), spec__template__spec__resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"}])
    arguments = ["--include-resources=deployments,services", "--price=loadbalancer=0.02"]
    result = json.loads(report("-o", "json", *arguments, cluster=as_list(service, claiming)))
    assert result["total"]["money"] == pytest.approx(0.02 * NIGHTS) and len(result["resourcesNotCounted"]) == 1
    assert "DRA" in report(*arguments, cluster=as_list(service, claiming))


@pytest.mark.parametrize("arguments, words", [
    (["--price=gpu"], "--price"), ([f"--price={GPU}=-1"], "--price"), (["--month=2027-03..2027-01"], "ends before it begins"),
    (["--contexts=a,b"], "goes with --month"), (["-o", "name"], "goes with --unused")])
def test_a_mistake_is_named(arguments, words):
    done = run("report", "-f", "-", *arguments, stdin=json.dumps(MODEL))
    assert done.returncode == 2 and words in done.stderr


def test_a_range_adds_up_and_what_an_earlier_release_did_not_record_is_unknown():
    arguments = ["--month=2026-11..2026-12", "--cpu-price=1"]
    result = json.loads(report(*arguments, "-o", "json", cluster=as_list(MONTHS), at=None))
    assert (result["month"], result["until"], result["partial"]) == ("2026-11..2026-12", "2027-01-01T00:00:00Z", True)
    assert result["total"]["money"] == 167
    assert {result["total"][key]
            for key in ["baselineMoney", "percent", "resourceHoursFreed", "cpuCoreHoursRemoved", "nodeHours"]} == {None}
    assert "With no sleep: unknown" in report(*arguments, cluster=as_list(MONTHS), at=None)


def test_a_clean_up_script_gets_no_name_of_what_is_excluded_or_essential():
    def old(body, namespace):
        return changed(placed(body, namespace), metadata__creationTimestamp="2026-10-01T00:00:00Z")

    critical = changed(deployment(), metadata__labels={"app.kubernetes.io/name": "karpenter"})
    cluster = as_list(old(deployment(), "old"), old(deployment(exclude="true"), "kept"), old(critical, "karpenter"),
                      old(deployment(), "mixed"), old(deployment("db", exclude="true"), "mixed"))
    assert report("--unused=21d", "-o", "name", cluster=cluster) == "namespace/old\n"


@pytest.mark.parametrize("disruption, words",
                         [({}, None), ({"budgets": [{"nodes": "0"}]}, "budget"), ({"consolidateAfter": "Never"}, "consolidateAfter")])
def test_the_estimate_and_doctor_obey_a_node_pool(disruption, words):
    pool = resource("karpenter.sh/v1", "NodePool", "general", {"disruption": disruption})
    cluster = as_list(WEB, pool, changed(node("a"), metadata__labels={"karpenter.sh/nodepool": "general"}), pods(WEB, "a"))
    assert json.loads(report("-o", "json", cluster=cluster))["nodes"]["couldEmpty"] == ([] if words else ["a"])
    findings = run("doctor", "-f", "-", "--at=2027-01-08T12:20:00Z", stdin=json.dumps(cluster)).stdout
    assert (words in findings) if words else "NodePool" not in findings
