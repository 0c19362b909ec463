"""Credentials, TLS and limited rights."""

import base64
import json
import subprocess
import time

import pytest

from daemon import free_port
from objects import BINARY, deployment, pod_spec, resource, run, statefulset
from plane import MERGE_PATCH
from pod import in_pod, mount_account, pod_environment
from proxy import Proxy
from space import Space, eventually

READ, WRITE = "get list watch", "get list watch patch"
ACCOUNT = "system:serviceaccount:downscaler:downscaler"


@pytest.fixture
def works(ns, cli):
    web = ns.create(deployment())

    def check(kubeconfig, *arguments, **more):
        done = cli("--once", "--debug", "--default-downtime=always", *arguments, kubeconfig=kubeconfig, **more)
        assert web.replicas() == 0
        return done.stderr

    return check


def issue_certificate(plane, folder, user):
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "key", "-out", "crt",
                    "-subj", f"/CN={user}", "-CA", plane.authority, "-CAkey", plane.folder / "tls.key"],
                   cwd=folder, check=True, capture_output=True)


def test_a_rotated_certificate_is_used_without_a_restart(ns, plane, start, tmp_path):
    web = ns.create(deployment(downtime="always"))
    issue_certificate(plane, tmp_path, "nobody")
    config = plane.write_kubeconfig({"client-certificate": str(tmp_path / "crt"), "client-key": str(tmp_path / "key")})
    daemon = start(kubeconfig=config, synced=False)
    daemon.says("missing permission to list deployments")
    issue_certificate(plane, tmp_path, ACCOUNT)
    eventually(web.replicas, 0, seconds=90)
    (tmp_path / "key").write_text("half written")
    time.sleep(1.5)
    web.annotate(downtime="never")
    eventually(web.replicas, 3)


def test_impersonation_reaches_the_server_whole(ns, plane, works):
    identity = {"as": ACCOUNT, "as-uid": "1234", "as-groups": ["ops"], "as-user-extra": {"example.com/team": ["a", "b"]}}
    proxy = Proxy(plane)
    works(plane.write_kubeconfig({"token": plane.token} | identity, {"server": proxy.url}))
    assert {"Impersonate-Uid: 1234", "Impersonate-Group: ops", "Impersonate-Extra-example.com%2Fteam: a",
            "Impersonate-Extra-example.com%2Fteam: b"} <= set(proxy.heads[0].splitlines())


def test_in_a_pod_the_kubeconfig_comes_first_unless_it_is_empty(plane, token, tmp_path):
    account = mount_account(tmp_path / "account", plane, token, "downscaler")
    (tmp_path / ".kube").mkdir()
    for content, code in [(plane.write_kubeconfig({"token": "wrong"}).read_text(), 1), ("apiVersion: v1\nkind: Config", 0)]:
        (tmp_path / ".kube/config").write_text(content)
        binary, *arguments = in_pod(account, BINARY, "plan", "-n", "default")
        done = run(*arguments, binary=binary, env=pod_environment(plane) | {"HOME": str(tmp_path)})
        assert (done.returncode, "401" in done.stderr) == (code, code == 1)


def test_a_client_certificate(plane, works, tmp_path):
    issue_certificate(plane, tmp_path, ACCOUNT)
    key = base64.b64encode((tmp_path / "key").read_bytes()).decode()
    log = works(plane.write_kubeconfig({"client-certificate": str(tmp_path / "crt"), "client-key-data": key}))
    assert key[:40] not in log and "PRIVATE KEY" not in log


@pytest.mark.parametrize("version", ["v1", "v1beta1"])
def test_an_exec_plugin_is_asked_again_after_a_401(plane, works, token, tmp_path, version):
    api = f"client.authentication.k8s.io/{version}"
    for name, value in [("now", "stale"), ("next", token)]:
        (tmp_path / name).write_text(json.dumps({"apiVersion": api, "kind": "ExecCredential", "status": {"token": value}}))
    script = 'cd "$FOLDER"; echo "$KUBERNETES_EXEC_INFO" >>asked; cat now; cp next now'
    log = works(plane.write_kubeconfig({"exec": {
        "apiVersion": api, "command": "sh", "args": ["-c", script], "interactiveMode": "Never",
        "env": [{"name": "FOLDER", "value": str(tmp_path)}]}}))
    assert [json.loads(line)["apiVersion"] for line in (tmp_path / "asked").read_text().splitlines()] == [api, api]
    assert token not in log


def test_a_missing_exec_plugin_gives_its_hint(plane, cli):
    config = plane.write_kubeconfig({"exec": {"apiVersion": "client.authentication.k8s.io/v1beta1",
                                              "command": "no-such-login", "installHint": "Install the login helper"}})
    assert "Install the login helper" in cli("plan", kubeconfig=config, code=1).stderr


def test_a_list_of_kubeconfigs_and_a_context(shipped, works, tmp_path):
    (tmp_path / "first").write_text("current-context: wrong\ncontexts: [{name: right, context: {cluster: it, user: it}}]")
    works(f"{tmp_path}/missing:{tmp_path}/first:{shipped}", "--context=right")


def test_the_host_name_is_verified(plane, token, cli, works):
    wrong = plane.write_kubeconfig({"token": token}, {"tls-server-name": "other.test"})
    assert "certificate" in cli("plan", kubeconfig=wrong, code=1).stderr
    untrusted = plane.write_kubeconfig({"token": token}, {"certificate-authority": None})
    assert "certificate" in cli("plan", kubeconfig=untrusted, code=1).stderr
    works(plane.write_kubeconfig({"token": token}, {"tls-server-name": "api.test"}))


@pytest.mark.parametrize("source", ["kubeconfig", "environment"])
def test_an_http_proxy(plane, token, works, source):
    tunnel = Proxy(plane, tunnel=True)
    url = tunnel.url.replace("//", "//user:hunter2@")
    cluster = {"server": "https://api.test", "proxy-url": url if source == "kubeconfig" else None}
    log = works(plane.write_kubeconfig({"token": token}, cluster), env={"HTTPS_PROXY": url} if source != "kubeconfig" else {})
    assert tunnel.heads[0].startswith("CONNECT api.test:443 ")
    assert base64.b64encode(b"user:hunter2").decode() in tunnel.heads[0] and "hunter2" not in log


def test_commands_report_a_server_that_refuses_or_is_away(plane, cli):
    assert "401" in cli("--once", kubeconfig=plane.write_kubeconfig({"token": "wrong"}), code=1).stderr
    away = plane.write_kubeconfig({}, {"server": f"https://127.0.0.1:{free_port()}"})
    assert "refused" in cli("plan", kubeconfig=away, code=1).stderr


def test_a_rotated_token_is_read_after_a_401(ns, plane, start, token, tmp_path):
    web = ns.create(deployment())
    ns.night()
    (tmp_path / "token").write_text("expired")
    daemon = start(kubeconfig=plane.write_kubeconfig({"tokenFile": str(tmp_path / "token")}), synced=False)
    daemon.says("401", "trying again")
    (tmp_path / "token").write_text(token + "\n")
    eventually(web.replicas, 0)
    ns.day()
    eventually(web.replicas, 3)
    ns.is_clean()


def test_roles_alone_are_enough_and_the_namespace_is_polled(ns, start, account):
    web = ns.create(deployment())
    config = account({"deployments horizontalpodautoscalers": WRITE, "namespaces": "get", "pods": READ, "events": "create"})
    daemon = start(f"--namespace={ns.name}", "--interval=1", kubeconfig=config)
    ns.night()
    eventually(web.replicas, 0)
    ns.day()
    eventually(web.replicas, 3)
    assert ["downscaler-control" in line for line in daemon.lines("WARNING")] == [True]


def test_the_python_charts_rights_are_enough(ns, start, account):
    web = ns.create(deployment(downtime="always"))
    config = account({"pods namespaces": READ, "events": "get create watch list update patch",
                      "deployments statefulsets horizontalpodautoscalers scaledobjects": WRITE + " update"}, wide=True)
    daemon = start("--interval=60", "--include-resources=deployments,statefulsets,scaledobjects", kubeconfig=config)
    eventually(web.replicas, 0)
    web.annotate(downtime="never")
    eventually(web.replicas, 3)
    warnings = daemon.lines("WARNING: missing permission")
    assert len(warnings) == len(daemon.lines("downscaler-control") + daemon.lines("the backends of webhooks")) == 2


def test_a_forbidden_kind_or_namespace_warns_once_and_the_rest_goes_on(ns, plane, start, account):
    other = Space(plane)
    web, db = ns.create(deployment()), ns.create(statefulset())
    ns.night()
    config = account({"deployments horizontalpodautoscalers": WRITE, "namespaces": "get"})
    daemon = start(f"--namespace={ns.name},{other.name}", "--exclude-namespaces=", "--interval=1",
                   "--include-resources=deployments,statefulsets", kubeconfig=config)
    ns.stays(lambda: (web.replicas(), db.replicas()), (0, 2), seconds=4)
    assert len(daemon.lines(f"missing permission to list statefulsets.apps in namespace {ns.name};")) == 1
    assert len(daemon.lines(f"missing permission to list deployments.apps in namespace {other.name};")) == 1
    plane.call("PATCH", f"/apis/rbac.authorization.k8s.io/v1/namespaces/{ns.name}/roles/limited-{ns.name}",
               {"rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]}, MERGE_PATCH)
    eventually(db.replicas, 0)


@pytest.mark.parametrize("rules, missing", [
    ({"deployments": WRITE, "namespaces": "get"}, "list horizontalpodautoscalers"),
    ({"deployments horizontalpodautoscalers": WRITE}, "get namespaces/")])
def test_what_may_hide_an_exclusion_stops_sleeping_but_not_waking(ns, cli, account, rules, missing):
    awake = ns.create(deployment(downtime="always"))
    asleep = ns.create(deployment("asleep", 0, original_replicas=2))
    assert f"missing permission to {missing}" in cli("--once", "-n", ns.name, kubeconfig=account(rules), code=1).stderr
    assert (awake.replicas(), asleep.replicas()) == (3, 2)


def test_a_pod_forces_uptime_through_a_watch_of_metadata(ns, start, proxy, cli):
    web = ns.create(deployment())
    ns.night()
    daemon = start(kubeconfig=proxy.kubeconfig)
    eventually(web.replicas, 0)
    pod = ns.create(resource("v1", "Pod", "batch", pod_spec(), force_uptime="True"))
    eventually(web.replicas, 3)
    daemon.says(f"from pod {ns.name}/batch")
    assert " down " in cli("plan", "-n", ns.name, "--pod-force-uptime=false").stdout
    pod.patch({"status": {"phase": "Succeeded"}}, subresource="/status")
    eventually(web.replicas, 0)
    assert {"PartialObjectMetadata" in head for head in proxy.heads if "/pods?" in head} == {True}


def test_in_a_pod_it_never_scales_itself(ns, plane, start, token, tmp_path):
    own, web = ns.create(deployment("sleeper", 1)), ns.create(deployment())
    ns.night()
    mount_account(tmp_path, plane, token, ns.name)
    start(kubeconfig=None, command=in_pod(tmp_path, BINARY), env=pod_environment(plane, "sleeper-5d4f8c7b9-x2x7k"))
    eventually(web.replicas, 0)
    assert own.replicas() == 1
