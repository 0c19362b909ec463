"""The image and the chart, installed with Helm and run by Kubernetes."""

import http.client
import json
import urllib.request

import pytest

from issuer import Issuer
from objects import resource
from plane import wait_for
from programs import PATIENCE, answer_of, await_activator, await_pods, server, service
from release import FULL_NAME, NAME, only
from space import Live, eventually

HOST = "portal.example.com"


def restarts(pods):
    return {pod.path: pod.get()["status"]["containerStatuses"][0]["restartCount"] for pod in pods}


@pytest.mark.parametrize("roles_only", [False, True], ids=["cluster-wide", "roles only"])
def test_install_sleep_and_uninstall(release, apps, roles_only):
    web, front = apps.create(server()), apps.create(service())
    await_pods(web, 2)
    apps.night()
    release.apply(replicaCount=2, **{"constrainedNamespaces": [apps.name]} if roles_only else only(apps))
    assert ("kind: ClusterRole" in release.helm("get", "all", NAME)) != roles_only
    await_pods(web, 0)
    eventually(lambda: len(apps.events("ScaleDown")), 1)
    assert "WARNING" not in release.log()

    def statuses():
        return apps.plane.run("kubectl", "-n", apps.name, "get", "cm", "--field-selector=metadata.name=downscaler-status", "-o=yaml")

    eventually(lambda: '"event":"slept"' in statuses(), True)
    release.uninstall()
    assert "slept" not in statuses()
    assert (web.replicas(), web.state(), release.leftovers()) == (2, {}, [])
    eventually(lambda: answer_of(front), "1", PATIENCE)
    eventually(release.pods, [], PATIENCE)
    assert web.replicas() == 2


def test_the_probes_pass_and_a_changed_policy_needs_no_restart(release, apps):
    web = apps.create(server())
    every_second = {"enabled": True, "periodSeconds": 1}
    values = only(apps) | {"healthProbes": {"startupProbe": every_second | {"failureThreshold": 60},
                                            "livenessProbe": every_second, "readinessProbe": every_second}}
    release.apply(policy={"rules": [{"name": "all", "set": {"downtime": "always"}}]}, **values)
    await_pods(web, 0)
    pods = restarts(release.pods())

    release.apply(policy={"rules": [{"name": "all", "set": {"downtime": "never"}}]}, **values)
    await_pods(web, 2)
    assert restarts(release.pods()) == pods and list(pods.values()) == [0]


def test_after_an_upgrade_at_night_a_request_wakes_the_application(release, apps, cli):
    web, front = apps.create(server(wake_on_request="1h")), apps.create(service())
    apps.night()
    values = only(apps) | {"activator": {"enabled": True}}
    release.apply(**values)
    await_pods(web, 0)
    await_activator(front)
    old, = release.pods()

    release.apply(podLabels={"upgraded": "yes"}, **values)
    eventually(lambda: old.path in [pod.path for pod in release.pods()], False, PATIENCE)
    await_activator(front)
    assert (web.replicas(), web.original(), apps.events("ScaleUp")) == (0, "2", [])

    assert answer_of(front) == "1"
    await_pods(web, 2)
    assert json.loads(cli("status", "-n", apps.name, "-o", "json"))["items"][0]["warnings"] == []


def browser_that_resolves(addresses):
    class Resolver(urllib.request.HTTPHandler):
        def http_open(self, request):
            return self.do_open(lambda host, **more: http.client.HTTPConnection(addresses.get(host, host), **more), request)

    return urllib.request.build_opener(Resolver, urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())


def test_the_portal_signs_in_a_tester_and_wakes_with_its_own_account(plane, release, apps):
    web = apps.create(server())
    apps.night()
    issuer = Issuer.start(plane.folder / "tls.key", plane.call("GET", "/api/v1/nodes")["items"][0]["status"]["addresses"][0]["address"])
    issuer.claims = {"email": "tester@example.com", "email_verified": True, "groups": ["testers"]}
    secrets = {"CLIENT_ID": "portal", "CLIENT_SECRET": "unused", "COOKIE_SECRET": "x" * 32}
    release.space.create(resource("v1", "Secret", "sign-in", None) | {
        "stringData": {f"OAUTH2_PROXY_{key}": value for key, value in secrets.items()}})
    release.apply(**only(apps), portal={"enabled": True, "host": HOST, "proxy": {
        "image": "oauth2-proxy:1", "existingSecret": "sign-in",
        "arguments": ["--provider=oidc", f"--oidc-issuer-url={issuer.url}", "--email-domain=example.com", "--cookie-secure=false"]}})
    plane.run("kubectl", "-n", apps.name, "create", "rolebinding", "wakers", "--clusterrole=downscaler-waker", "--group=testers")
    await_pods(web, 0)

    front = Live(plane, f"{release.space.path}/services/{FULL_NAME}-portal")
    wait_for(lambda: answer_of(front), "kube-proxy", PATIENCE)
    browser = browser_that_resolves({HOST: front.spec()["clusterIP"]})
    browser.open(f"http://{HOST}/").close()
    namespaces = f"http://{HOST}/api/v1/namespaces"
    eventually(lambda: [(item["name"], item["phase"]) for item in json.load(browser.open(namespaces))["items"]], [(apps.name, "asleep")])

    browser.open(urllib.request.Request(f"{namespaces}/{apps.name}/wake", b'{"for": "1h"}', {"Content-Type": "application/json"})).close()
    await_pods(web, 2)
    assert "tester@example.com" in json.dumps(apps.get()["metadata"]["annotations"])
