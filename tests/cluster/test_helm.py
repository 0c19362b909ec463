"""Our chart under real Helm, and users' charts while their workloads sleep. tests/node runs the chart's pods."""

import json
import shutil
import subprocess

import pytest
import yaml

from charts import CHART, Helm, hooks_of
from objects import definition, deployment, hpa
from plane import ROOT
from space import eventually, install


@pytest.fixture
def helm(ns, tmp_path):
    return Helm(ns, tmp_path)


def test_two_releases_share_the_ingress_class(plane, helm):
    values = {"includedResources": ["ingresses"], "restoreOnUninstall": False}
    for command, name in [("install", "one"), ("install", "two"), ("upgrade", "one"), ("upgrade", "two")]:
        helm(command, name, CHART, **values)
    helm("uninstall", "two")
    assert "downscaler.invalid/nobody" in plane.run("kubectl", "get", "ingressclass", "kube-downscaler-ingress-class")
    helm("uninstall", "one")


def test_the_kustomize_base_is_the_chart():
    rendered = subprocess.run([ROOT / "scripts/render-base"], check=True, capture_output=True, text=True).stdout
    assert rendered == (ROOT / "manifests/base/downscaler.yaml").read_text()


def test_the_schema_refuses_wrong_values(helm):
    for values, named in [({"replicaCount": "two"}, "replicaCount"), ({"argumnets": []}, "argumnets"),
                          ({"includedResources": ["deploymnts"]}, "deploymnts")]:
        with pytest.raises(RuntimeError, match=named):
            helm("template", "it", CHART, **values)


def granted(objects, role, verb):
    """The resources on which the Roles and ClusterRoles of that name allow the verb, apart from the status."""
    return {resource for item in objects if item["metadata"]["name"] == role
            for rule in item.get("rules", []) if verb in rule["verbs"] and rule.get("resourceNames") != ["downscaler-status"]
            for resource in rule["resources"]}


@pytest.mark.parametrize("values", [
    {"includedResources": ["DaemonSets"]},
    {"arguments": ["--interval=60", "--include-resources=daemonsets"]},
    {"extraArguments": ["--include-resources", "daemonsets"]},
    {"extraConfig": 'INCLUDE_RESOURCES: "daemonsets"\nDEFAULT_UPTIME: "{{ .Release.Name }}"'},
    {"extraEnv": [{"name": "INCLUDE_RESOURCES", "value": "daemonsets"}]}])
def test_rbac_follows_the_kinds_wherever_they_are_given(helm, values):
    assert granted(helm.render("it", **values), "it-downscaler", "patch") == {"daemonsets", "horizontalpodautoscalers", "scaledobjects"}


@pytest.mark.parametrize("scope", [{}, {"constrainedNamespaces": ["shop"]}], ids=["cluster-wide", "roles only"])
@pytest.mark.parametrize("activator, reads, flags", [
    ({}, False, []),
    ({"enabled": True}, True, []),
    ({"enabled": True, "honorNetworkPolicies": False}, False, ["--activator-honor-network-policies=false"])])
def test_only_an_activator_that_honors_network_policies_reads_them(helm, scope, activator, reads, flags):
    objects = helm.render("it", activator=activator, **scope)
    assert [verb for verb in ["get", "list", "watch", "patch"] if "networkpolicies" in granted(objects, "it-downscaler", verb)] == (
        ["list", "watch"] if reads else [])
    pod = next(item for item in objects if item["kind"] == "Deployment")["spec"]["template"]["spec"]
    assert [word for word in pod["containers"][0]["args"] if "honor" in word] == flags


def test_a_rendered_chart_gives_its_jobs_only_the_kinds_that_they_wake(helm):
    objects = helm.render("it")
    dropped = granted(objects, "it-downscaler-dropped", "patch")
    assert "cronjobs" in dropped and not dropped & {"deployments", "statefulsets"}
    assert granted(objects, "it-downscaler-restore", "patch") == granted(objects, "it-downscaler", "patch")
    assert not [item for item in helm.render("it", restoreOnUpgrade=False, restoreOnUninstall=False) if hooks_of(item)]


def test_helm_itself_runs_no_job_and_leaves_no_rights_of_one_at_an_install(plane):
    plane.run("helm", "install", "first", CHART, "-n", "brand-new", "--create-namespace")
    hooks = yaml.safe_load_all(plane.run("helm", "get", "hooks", "first", "-n", "brand-new"))
    assert {hook for item in hooks if item for hook in hooks_of(item)} == {"post-delete"}
    plane.run("helm", "uninstall", "first", "-n", "brand-new", "--no-hooks")


@pytest.mark.parametrize("enabled", [True, False])
def test_the_chart_can_be_a_conditional_dependency(helm, tmp_path, enabled):
    shutil.copytree(CHART, tmp_path / "platform/charts/downscaler")
    (tmp_path / "platform/Chart.yaml").write_text(json.dumps({"apiVersion": "v2", "name": "platform", "version": "1.0.0", "dependencies": [
        {"name": "downscaler", "version": "*", "condition": "downscaler.enabled"}]}))
    assert ("kind: Deployment" in helm("template", "it", tmp_path / "platform", downscaler={"enabled": enabled})) == enabled


def test_the_optional_parts_install(ns, plane, helm):
    for kind in ["PodMonitor", "PrometheusRule"]:
        install(plane, definition("monitoring.coreos.com", "v1", kind, kind.lower() + "s"))
    on = {"enabled": True}
    helm("install", "all", CHART, podMonitor=on, prometheusRule=on, dashboard=on, constrainedDownscaler=True,
         kinds=[{"resource": "gadgets.example.com", "field": "spec.mode", "down": "off"}],
         nodeSelector={"pool": "system"}, podLabels={"team": "platform"}, startupProbe={"tcpSocket": {"port": 8081}})
    listed = plane.run("kubectl", "-n", ns.name, "get", "podmonitors,prometheusrules,configmaps,roles", "-o", "yaml")
    assert all(word in listed for word in ["honorLabels", "DownscalerNotRunning", "downscaler.json", "kinds.yaml", "- gadgets"])


def released(live):
    return all(entry["manager"] != "downscaler" for entry in live.get()["metadata"]["managedFields"])


def test_helm_upgrade_succeeds_by_night_and_by_day(ns, start, helm):
    web = ns.find(deployment())
    helm.release(deployment())
    daemon = start()
    ns.night()
    for count in [3, 5]:
        eventually(lambda: (web.replicas(), released(web)), (0, True))
        helm.release(deployment(replicas=count))
    eventually(lambda: (web.replicas(), web.original()), (0, "5"))
    ns.day()
    eventually(lambda: (web.replicas(), web.state(), released(web)), (5, {}, True))
    helm.release(deployment(replicas=2))
    assert web.replicas() == 2 and not daemon.lines("standing down")


def test_helm_upgrade_of_an_hpa_at_night(ns, start, helm):
    ns.create(deployment(downtime_replicas=1))
    scaler = ns.find(hpa())
    helm.release(hpa())
    ns.night()
    start()
    eventually(lambda: (scaler.bounds(), released(scaler)), ((1, 1), True))
    helm.release(hpa(low=3, high=12))
    eventually(lambda: (scaler.bounds(), scaler.original()), ((1, 1), "3"))
    ns.day()
    eventually(scaler.bounds, (3, 12))


@pytest.mark.parametrize("managers", [["argocd-controller"], ["helm", "argocd-controller"]], ids=["its own", "adopted"])
def test_argo_cd_has_our_entry_to_ignore_at_night_and_not_by_day(ns, plane, cli, managers):
    for manager in managers:
        plane.run("kubectl", "apply", "-n", ns.name, "--server-side", f"--field-manager={manager}", "-f", "-",
                  stdin=json.dumps(deployment()))
    web = ns.find(deployment())
    cli("--once", "--default-downtime=always")
    assert (web.replicas(), released(web)) == (0, False)
    cli("--once")
    assert (web.replicas(), released(web)) == (3, True)
