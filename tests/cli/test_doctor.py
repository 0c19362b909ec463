"""Each check, on a dump that has the fault and a twin that does not."""

import json

import pytest
import yaml

from dump import api_service, as_list, at_cpu, bare_pod, changed, event, node, pods
from objects import OFFICE, cronjob, deployment, hpa, pod_spec, resource, run

AT = "--at=2027-01-08T12:00:00Z"
WEB, SCALER = deployment(), hpa(cpu=50)
SHARED = {"app": "web", "role": "other"}
CANARY = deployment("next", labels=SHARED) | {"kind": "ReplicaSet"}
ROLLOUT = WEB | {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}
ROLLOUT_HPA = at_cpu(hpa(cpu=50, kind="Rollout", api_version="argoproj.io/v1alpha1"), 42)
FAILING = changed(SCALER, status__conditions=[
    {"type": "ScalingActive", "status": "False", "reason": "FailedGetResourceMetric", "message": "no samples"}])
ASLEEP = deployment(replicas=0, original_replicas=3, downtime="always")
BIG = deployment("big", 1, cpu="2500m")
SLEEPY = changed(BIG, metadata__annotations={"downscaler/uptime": OFFICE})
AGENT = deployment("agent", 1, cpu="1") | {"kind": "DaemonSet"}
HALF = deployment("half", 1, cpu="1500m")
BUDGET = resource("policy/v1", "PodDisruptionBudget", "web", {"minAvailable": 3, "selector": {"matchLabels": {"app": "web"}}})
DAEMON = deployment("downscaler", 1)
DNS = changed(deployment("dns"), metadata__namespace="kube-system")
AMBIGUOUS = changed(SCALER, status__conditions=[
    {"type": "ScalingActive", "status": "False", "reason": "AmbiguousSelector", "message": "the HPA front has them too"}])
BLUE_GREEN = changed(ROLLOUT, status={"replicas": 6, "HPAReplicas": 3, "selector": "app=web,rollouts-pod-template-hash=blue"})
POOLED = changed(node("a"), metadata__labels={"karpenter.sh/nodepool": "default"})
PROMETHEUS_SET = changed(ASLEEP | {"kind": "StatefulSet"}, metadata__ownerReferences=[
    {"apiVersion": "monitoring.coreos.com/v1", "kind": "Prometheus", "name": "main", "controller": True}])
DAEMON_WITH_ALL_KINDS = changed(DAEMON, spec__template__spec__containers=[
    {"name": "downscaler", "args": ["--include-resources=deployments,cronjobs,clusters"]}])
PEER = changed(deployment("py", 1), spec__template__spec__containers=[{"name": "py", "image": "team/py-kube-downscaler:26"}])
ORDERS = resource("postgresql.cnpg.io/v1", "Cluster", "orders", {"instances": 2}, uptime=OFFICE)
WIKI = changed(deployment(uptime=OFFICE), spec__template__spec__volumes=[{"name": "pages", "persistentVolumeClaim": {"claimName": "a"}}])
SYNCED = changed(resource("v1", "Pod", "tenant", pod_spec("8")), metadata__labels={"vcluster.loft.sh/managed-by": "vc"},
                 metadata__ownerReferences=[{"apiVersion": "v1", "kind": "Service", "name": "vc", "controller": True}])


def scheduled_backup(schedule):
    return resource("postgresql.cnpg.io/v1", "ScheduledBackup", "nightly", {"schedule": schedule, "cluster": {"name": "orders"}})


def velero(schedule, **template):
    body = resource("velero.io/v1", "Schedule", "files", {"schedule": schedule, "template": template})
    return changed(body, metadata__namespace="velero")


def undisturbed(pod, value):
    return changed(pod, metadata__annotations={"karpenter.sh/do-not-disrupt": value}, status__startTime="2027-01-08T10:00:00Z")


def pool(policy):
    return resource("karpenter.sh/v1", "NodePool", "default", {"disruption": {"consolidationPolicy": policy}})


def made(pod, time):
    return changed(pod, metadata__creationTimestamp=f"2027-01-08T{time}:00Z")


def containers(workload, **resources):
    return changed(workload, spec__template__spec__containers=[{"name": "app", "resources": resources}])


def woken(ready):
    return changed(deployment(uptime=OFFICE), status={"replicas": 3, "readyReplicas": ready})


def reverted(times):
    applied = json.dumps({"value": 0, "reverts": {"argocd-controller": times}})
    return deployment(replicas=0, downtime="always", original_replicas=3, applied=applied)


def evictable(value):
    return {"cluster-autoscaler.kubernetes.io/safe-to-evict": value}


# The check, the object, words of its evidence or fix, the dump with the fault, and its twin.
CASES = {
    "idle beside busy": (
        "overlapping-selector", "web", ["1 pod of Deployment busy", "ceil(25% / 40% x 4 pods) = 3"],
        [WEB, deployment("busy", 1, SHARED), at_cpu(hpa(cpu=40), 25)], [WEB, deployment("busy", 1), at_cpu(hpa(cpu=40), 25)]),
    "pods of an unread workload": (
        "overlapping-selector", "web", ["2 pods of Deployment busy"],
        [WEB, SCALER, pods(WEB), pods(deployment("busy", 2, SHARED))], [WEB, SCALER, pods(WEB, count=4)]),
    "canary": (
        "canary-inflation", "web", ["3 pods of ReplicaSet next", "ceil(42% / 50% x 6 pods) = 6", "3 pods alone give 3"],
        [WEB, CANARY, at_cpu(SCALER, 42)], [WEB, deployment("next") | {"kind": "ReplicaSet"}, at_cpu(SCALER, 42)]),
    "rollout": (
        "canary-inflation", "web", ["= 6", "setCanaryScale"],
        [changed(ROLLOUT, status__HPAReplicas=6), ROLLOUT_HPA], [changed(ROLLOUT, status__HPAReplicas=3), ROLLOUT_HPA]),
    "failing metric": ("no-metrics", "web", ["FailedGetResourceMetric: no samples"], [WEB, FAILING], [ASLEEP, FAILING]),
    "intermittent metric": (
        "no-metrics", "web", ["at times", "3 times"],
        [WEB, SCALER, event(SCALER, "FailedGetResourceMetric", "2027-01-08T11:50:00Z")],
        [WEB, SCALER, event(SCALER, "FailedGetResourceMetric", "2027-01-08T09:00:00Z")]),
    "unavailable API": (
        "no-metrics", "web", ["metrics.k8s.io is unavailable"],
        [WEB, SCALER, api_service("v1beta1.metrics.k8s.io", False)], [WEB, SCALER, api_service("v1beta1.metrics.k8s.io", True)]),
    "no requests": ("no-requests", "web", ["container app"], [containers(WEB), SCALER], [containers(WEB, limits={"cpu": 1}), SCALER]),
    "default requests": (
        "no-requests", "web", ["resources.requests.cpu"], [containers(WEB), SCALER],
        [containers(WEB), SCALER, resource("v1", "LimitRange", "it", {"limits": [{"type": "Container", "default": {"cpu": 1}}]})]),
    "missing target": ("missing-target", "web", ["Deployment wbe"], [WEB, hpa(target="wbe")], [WEB, hpa()]),
    "two HPAs": ("duplicate-hpa", "web", ["again, web", "stops scaling"], [WEB, hpa(), hpa("again", target="web")], [WEB, hpa()]),
    "overdue": ("stranded", "web", ["0 -> 3", "restore"], [deployment(replicas=0, original_replicas=3)], [ASLEEP]),
    "out of scope": (
        "stranded", "web", ["kube-system"], [changed(ASLEEP, metadata__namespace="kube-system")], [ASLEEP]),
    "stopped daemon": ("stranded", "web", ["scaled to zero"], [ASLEEP, changed(DAEMON, spec__replicas=0)], [ASLEEP, DAEMON]),
    "fight": ("fight", "web", ["argocd-controller", "RespectIgnoreDifferences"], [reverted(2)], [reverted(1)]),
    "not ready": ("not-ready", "web", ["2027-01-08T08:00:00Z", "1 of 3"], [woken(1)], [woken(3)]),
    "requests": (
        "node-pinned", "a", ["62.5% of its CPU", "schedule or shrink Deployment default/big"],
        [node("a"), BIG, pods(BIG)], [node("a"), SLEEPY, pods(BIG)]),
    "limits are no requests": (
        "node-pinned", "a", ["62.5%"], [node("a"), BIG, pods(BIG)],
        [node("a"), BIG, pods(containers(BIG, requests={"cpu": 1}, limits={"cpu": 4}))]),
    "daemon sets": (
        "node-pinned", "a", ["DaemonSets make 25%", "--ignore-daemonsets-utilization"],
        [node("a"), pods(HALF), pods(AGENT)], [node("a"), pods(HALF)]),
    "bare pod": (
        "node-pinned", "a", ["debug has no controller"],
        [node("a"), bare_pod()], [node("a"), changed(bare_pod(), metadata__annotations=evictable("true"))]),
    "not safe to evict": (
        "node-pinned", "a", ["safe-to-evict", "let Deployment default/web sleep"],
        [node("a"), changed(pods(WEB)[0], metadata__annotations=evictable("false"))], [node("a"), pods(WEB)]),
    "local storage": (
        "node-pinned", "a", ["local storage"], [node("a"), pods(WEB, volumes=[{"name": "v", "emptyDir": {}}])],
        [node("a"), pods(WEB, volumes=[{"name": "v", "emptyDir": {"medium": "Memory"}}])]),
    "kube-system": (
        "node-pinned", "a", ["no PodDisruptionBudget"], [node("a"), made(pods(DNS)[0], "11:30")],
        [node("a"), made(pods(DNS)[0], "11:30"),
         changed(BUDGET, metadata__namespace="kube-system", spec={"maxUnavailable": 1, "selector": {}})]),
    "kube-system after an hour": (
        "node-pinned", "a", ["1.33"], [node("a"), made(pods(DNS)[0], "11:30")], [node("a"), made(pods(DNS)[0], "10:30")]),
    "low priority": ("node-pinned", "a", ["62.5%"], [node("a"), pods(BIG, priority=-10)], [node("a"), pods(BIG, priority=-11)]),
    "karpenter's own rules": (
        "node-pinned", "a", ["Karpenter keeps", "karpenter.sh/do-not-disrupt"], [POOLED, undisturbed(pods(AGENT)[0], "true")],
        [POOLED, bare_pod(), changed(pods(BIG, volumes=[{"name": "v", "emptyDir": {}}])[0], metadata__annotations=evictable("false"))]),
    "karpenter for a while": (
        "node-pinned", "a", ["do-not-disrupt"], [POOLED, undisturbed(pods(WEB)[0], "3h")], [POOLED, undisturbed(pods(WEB)[0], "1h30m")]),
    "karpenter's node": (
        "node-pinned", "a", ["it is annotated karpenter.sh/do-not-disrupt"], [undisturbed(POOLED, "true"), pods(WEB)],
        [undisturbed(node("a"), "true"), pods(WEB)]),
    "karpenter's budget": ("node-pinned", "a", ["Karpenter", "PodDisruptionBudget"], [POOLED, pods(WEB), BUDGET], [POOLED, pods(WEB)]),
    "karpenter when empty": (
        "node-pinned", "a", ["NodePool default", "WhenEmpty"], [POOLED, pool("WhenEmpty"), pods(WEB)],
        [POOLED, pool("WhenEmpty"), pods(AGENT)]),
    "blue-green": ("canary-inflation", "web", ["= 6"], [changed(ROLLOUT, status__replicas=6), ROLLOUT_HPA], [BLUE_GREEN, ROLLOUT_HPA]),
    "ambiguous selector": (
        "ambiguous-selector", "web", ["does not scale", "AmbiguousSelector: the HPA front"], [WEB, AMBIGUOUS], [WEB, SCALER]),
    "excluded": (
        "opt-out", "web", ["excludes 1 workload", "2026-11-02T09:00:00Z", "kubectl-annotate"],
        [changed(deployment(uptime=OFFICE, exclude="true"), metadata__managedFields=[{
            "manager": "kubectl-annotate", "time": "2026-11-02T09:00:00Z",
            "fieldsV1": {"f:metadata": {"f:annotations": {"f:downscaler/exclude": {}}}}}])],
        [deployment(uptime=OFFICE, exclude_until="2027-01-08T20:00:00Z")]),
    "woken for long": (
        "opt-out", "web", ["wakes", "asked by tester", "soak test"],
        [deployment(uptime=OFFICE, wake_until="2027-02-01", requested_by="tester", request_reason="soak test")],
        [deployment(uptime=OFFICE, wake_until="2027-01-09")]),
    "forced up": ("opt-out", "web", ["forces up"], [deployment(uptime=OFFICE, force_uptime="true")], [deployment(force_uptime="true")]),
    "forced by a pod": (
        "opt-out", "debug", ["--pod-force-uptime=namespace"],
        [deployment(uptime=OFFICE),
         changed(bare_pod(), spec__restartPolicy="Never", metadata__annotations={"downscaler/force-uptime": "true"})],
        [deployment(uptime=OFFICE), changed(bare_pod(), spec__restartPolicy="Never")]),
    "a night job's misspelt dependency": (
        "missing-dependency", "backup", ["deploy/wbe was not found"],
        [WEB, cronjob("backup", "0 2 * * *", wake_on_job="2h", wake_after="deploy/wbe")],
        [WEB, cronjob("backup", "0 2 * * *", wake_on_job="2h", wake_after="deploy/web")]),
    "a cycle": (
        "dependency-cycle", "web", ["leads back"], [deployment(wake_after="deploy/db"), deployment("db", wake_after="deploy/web")],
        [deployment(wake_after="deploy/db"), deployment("db")]),
    "an operator's copy": ("stranded", "web", ["--include-resources"], [ASLEEP | {"kind": "StatefulSet"}], [PROMETHEUS_SET]),
    "a CronJob whose runs are dropped": (
        "runs-in-downtime", "dump", ["will not happen", "startingDeadlineSeconds"],
        [DAEMON_WITH_ALL_KINDS, changed(cronjob("dump", "0 2 * * *", uptime=OFFICE), spec__startingDeadlineSeconds=600)],
        [DAEMON_WITH_ALL_KINDS, changed(cronjob("dump", "0 9 * * *", uptime=OFFICE), spec__startingDeadlineSeconds=600)]),
    "a CronJob that just catches up": (
        "runs-in-downtime", "dump", ["runs late"],
        [DAEMON_WITH_ALL_KINDS, changed(cronjob("dump", "55 2,7 * * *", uptime=OFFICE), spec__startingDeadlineSeconds=600)],
        [DAEMON_WITH_ALL_KINDS]),
    "a hibernated database's backup": (
        "missed-backup", "nightly", ["will not happen", "Cluster default/orders"],
        [DAEMON_WITH_ALL_KINDS, ORDERS, scheduled_backup("0 0 2 * * *")],
        [DAEMON_WITH_ALL_KINDS, ORDERS, scheduled_backup("0 0 2,9 * * *")]),
    "a file-system backup": (
        "missed-backup", "files", ["will not happen", "Deployment default/web"],
        [WIKI, velero("0 2 * * *", includedNamespaces=["def*"], defaultVolumesToFsBackup=True)],
        [WIKI, velero("CRON_TZ=America/Los_Angeles 0 2 * * *", defaultVolumesToFsBackup=True)]),
    "a backup that the pods ask for": (
        "missed-backup", "files", ["no pod mounts"],
        [changed(WIKI, spec__template__metadata__annotations={"backup.velero.io/backup-volumes": "pages"}), velero("@daily")],
        [WIKI, velero("@daily")]),
    "a virtual cluster's pod": (
        "unmanaged-pod", "tenant", ["8 cores", "virtual cluster"], [deployment(uptime=OFFICE), SYNCED], [WEB, SYNCED]),
    "a pod that ends by itself": (
        "unmanaged-pod", "tenant", ["1 smaller pod"], [deployment(uptime=OFFICE), SYNCED, bare_pod()],
        [deployment(uptime=OFFICE), changed(SYNCED, spec__restartPolicy="Never")]),
    "another downscaler": (
        "other-downscaler", "py", ["py-kube-downscaler"], [DAEMON_WITH_ALL_KINDS, PEER],
        [DAEMON_WITH_ALL_KINDS, changed(PEER, spec__replicas=0)]),
    "a budget that the night exhausts": (
        "node-pinned", "a", ["PodDisruptionBudget default/web"],
        [node("a"), deployment(uptime=OFFICE, downtime_replicas=1), pods(WEB), changed(BUDGET, spec__minAvailable=1)],
        [node("a"), WEB, pods(WEB), changed(BUDGET, spec__minAvailable="50%")]),
}


def doctor(objects, *arguments):
    done = run("doctor", "-f", "-", AT, "-o", "json", *arguments, stdin=yaml.safe_dump(as_list(*objects)))
    result = json.loads(done.stdout)
    assert done.returncode == any(finding["severity"] == "error" for finding in result["findings"])
    return result


@pytest.mark.parametrize("check, name, words, faulty, twin", CASES.values(), ids=CASES)
def test_the_fault_is_found_and_its_twin_is_healthy(check, name, words, faulty, twin):
    findings = doctor(faulty)["findings"]
    assert {finding["check"] for finding in findings} == {check}
    finding = next(finding for finding in findings if finding["name"] == name)
    assert list(finding) == ["check", "severity", "kind", "namespace", "name", "message", "fix"] and finding["fix"]
    for part in words:
        assert part in finding["message"] + finding["fix"]
    assert doctor(twin)["findings"] == []


def routed(controller, *ports, **annotations):
    """A workload that wakes on request, behind an Ingress of that controller."""
    service = resource("v1", "Service", "web", {"selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": one} for one in ports]})
    spec = {"ingressClassName": "main", "defaultBackend": {"service": {"name": "web"}}}
    ingress = resource("networking.k8s.io/v1", "Ingress", "web", spec)
    return [deployment(uptime=OFFICE, wake_on_request="1h"), service, changed(ingress, metadata__annotations=annotations),
            resource("networking.k8s.io/v1", "IngressClass", "main", {"controller": controller})]


def behind_envoy(**rule):
    group = "gateway.networking.k8s.io/v1"
    route = {"parentRefs": [{"name": "edge", "namespace": "infra"}], "rules": [{"backendRefs": [{"name": "web"}]} | rule]}
    return [*routed("none")[:2], resource(group, "HTTPRoute", "web", route),
            changed(resource(group, "Gateway", "edge", {"gatewayClassName": "eg"}), metadata__namespace="infra"),
            resource(group, "GatewayClass", "eg", {"controllerName": "gateway.envoyproxy.io/gatewayclass-controller"})]


def on_openshift(port):
    route = resource("route.openshift.io/v1", "Route", "web", {"to": {"name": "web"}, "port": {"targetPort": port}})
    return [*routed("none")[:2], changed(route, metadata__annotations={"haproxy.router.openshift.io/timeout": "2m"})]


NGINX, PATIENT = "k8s.io/ingress-nginx", {"nginx.ingress.kubernetes.io/proxy-read-timeout": "120"}
ALB = routed("ingress.k8s.aws/alb", **{"alb.ingress.kubernetes.io/target-type": "ip"})


@pytest.mark.parametrize("words, faulty, twin, flags", [
    ("proxy-read-timeout", routed(NGINX, 80), routed(NGINX, 80, **PATIENT), []),
    ("own health or metrics server", routed(NGINX, 80, 8081, **PATIENT), routed(NGINX, "http", "admin", **PATIENT), []),
    ("use-cluster-ip", routed("nginx.org/ingress-controller"), routed("traefik.io/ingress-controller"), []),
    ("does not follow", routed("azure/application-gateway"), routed("azure/application-gateway")[1:], []),
    ("activator.targetRef", ALB, ALB, ["--activator-target-ref"]),
    ("timeouts.request", behind_envoy(), behind_envoy(timeouts={"request": "2m"}), []),
    ("after 5 s", behind_envoy(timeouts={"request": "5s"}), behind_envoy(timeouts={"request": "0s"}), []),
    ("spec.port.targetPort", on_openshift(8080), on_openshift("http"), []),
    ("no Service has a selector", [routed(NGINX)[0], changed(routed(NGINX)[1], spec__selector={"app": "api"})], routed(NGINX)[:2], []),
])
def test_what_keeps_a_request_from_the_activator_is_named(words, faulty, twin, flags):
    finding, = doctor(faulty, "--namespace=default")["findings"]
    assert finding["check"] == "unserved-service" and words in finding["message"] + finding["fix"]
    daemon = changed(DAEMON, spec__template__spec__containers=[{"name": "downscaler", "args": flags}])
    assert doctor([twin, daemon])["findings"] == []


def test_the_threshold_and_the_daemons_settings_count():
    assert doctor([node("a"), BIG, pods(BIG)], "--node-threshold=70%")["findings"] == []
    pinned = [node("a"), deployment(exclude="true"), pods(WEB), BUDGET]
    assert len(doctor(pinned)["findings"]) == 1
    relaxed = doctor(pinned, "--include-resources=deployments,pdb", f"--default-uptime={OFFICE}")["findings"]
    assert [finding["check"] for finding in relaxed] == ["opt-out"]


def test_a_dead_daemon_is_one_finding_and_a_pause_is_not_one():
    overdue = [deployment(f"app-{number}", 0, original_replicas=3) for number in range(9)]
    for daemon, words in [(changed(DAEMON, spec__replicas=0), "scaled to zero"), (DAEMON, "should be awake")]:
        finding, = doctor([overdue, daemon])["findings"]
        assert (finding["check"], finding["name"]) == ("stranded", "downscaler")
        assert words in finding["message"] and "9 workloads" in finding["message"]
    control = resource("v1", "ConfigMap", "downscaler-control", None, paused_until="forever", requested_by="ops")
    finding, = doctor([overdue, DAEMON, control])["findings"]
    assert (finding["check"], finding["severity"]) == ("paused", "warning") and "9 workloads, asked by ops" in finding["message"]


def test_it_says_what_it_could_not_check():
    found_its_target = changed(SCALER, status__conditions=[{"type": "AbleToScale", "status": "True"}])
    result = doctor([found_its_target])
    assert result["findings"] == []
    assert {"node-pinned: the files have no nodes", "the targets of kind Deployment: they were not read"} <= set(result["notChecked"])


def test_a_clean_result_claims_only_what_was_checked():
    done = run("doctor", "-f", "-", "-n", "shpo", AT, stdin=json.dumps(as_list(WEB)))
    assert done.stdout == "No findings in what was checked.\n" and "no workload was found in namespace shpo" in done.stderr


def test_text_from_the_cluster_stays_text():
    noisy = event(SCALER, "FailedGetPodsMetric", "2027-01-08T11:59:00Z", "one\n\x1b[2Jtwo")
    done = run("doctor", "-f", "-", AT, stdin=json.dumps(as_list(WEB, SCALER, noisy)))
    assert "warning no-metrics  HorizontalPodAutoscaler default/web" in done.stdout and "\x1b" not in done.stdout
