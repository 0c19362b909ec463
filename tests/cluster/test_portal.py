"""The portal's API, with the chart's account and real RBAC. test_portal_page.py has the page."""

import concurrent.futures
import json
import socket

import pytest

from dump import changed
from gateway import gateway, http_route, install_gateway_api
from installation import ADMIN, POLICY, STRANGER, TESTER, VIEWER, Portal, next_event, stopping
from objects import OFFICE, definition, deployment, hpa, resource, run, statefulset
from plane import timestamp
from proxy import Proxy, delaying, refusal
from reports import ledger
from space import Live, Space, eventually, install, refusing_zero

TWO_HOURS = {"for": "2h", "reason": "a demo"}


@pytest.fixture
def portal(installed):
    return installed.portal


def command(installed, *arguments):
    done = run(*arguments, "-o", "json", env={"KUBECONFIG": str(installed.plane.kubeconfig)})
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def newcomer(who, name):
    """With the same rights, and none of them cached."""
    return who | {"X-Forwarded-Email": f"{name}@example.com"}


def test_each_sees_and_does_what_rbac_allows(installed, portal):
    own, other = installed.team(), installed.team()
    installed.kubectl(f"-n {other.name} delete rolebinding wakers")
    rights = {name: {space.name: [item[key] for key in ("mayWake", "maySleep")] for space in (own, other)
                     if (item := portal.listed(who).get(space.name))}
              for name, who in {"admin": ADMIN, "viewer": VIEWER, "tester": TESTER, "stranger": STRANGER}.items()}
    assert rights == {"admin": {own.name: [True, True], other.name: [True, True]}, "tester": {own.name: [True, False]},
                      "viewer": {own.name: [False, False], other.name: [False, False]}, "stranger": {}}
    for who, route in [(VIEWER, f"{own.name}/wake"), (VIEWER, f"{own.name}/cancel"), (TESTER, f"{own.name}/sleep"),
                       (TESTER, f"{other.name}/wake"), (STRANGER, f"{own.name}/wake")]:
        assert portal.status(f"namespaces/{route}", who, TWO_HOURS) == 403, route
    assert [portal.status(f"namespaces/{name}", who) for who in (STRANGER, ADMIN) for name in (own.name, "none")] == [403, 403, 200, 404]
    assert own.writes("namespaces") == other.writes("namespaces") == []

    portal.call(f"namespaces/{own.name}/wake", TESTER, TWO_HOURS)
    portal.shows(own.name, TESTER, phase="awake", state="up", ready=1)
    assert own.created[0].replicas() == 3 and own.wakes()[0]["by"] == "tester@example.com"
    assert portal.listed()[own.name]["request"] == {"action": "wake", "scope": "namespace", "by": "tester@example.com",
                                                    "reason": "a demo", "until": own.wakes()[0]["until"]}
    portal.call(f"namespaces/{own.name}/cancel", TESTER, {})
    portal.shows(own.name, phase="asleep", state="down", request=None)
    assert own.wakes() == []

    installed.kubectl(f"-n {own.name} delete rolebinding wakers")
    eventually(lambda: portal.status(f"namespaces/{own.name}/cancel", TESTER, {}), 403, seconds=5)


def test_who_may_only_put_it_to_sleep_cannot_end_a_wake(installed, portal):
    team, sleeper = installed.team(asleep=False), {"X-Forwarded-User": "sleeper"}
    installed.kubectl(f"-n {team.name} create role sleeper --verb=sleep --resource=namespaces")
    installed.kubectl(f"-n {team.name} create rolebinding sleeper --role=sleeper --user=sleeper")
    portal.call(f"namespaces/{team.name}/sleep", sleeper, {"until": timestamp(600)})
    portal.shows(team.name, sleeper, phase="asleep", mayWake=False, maySleep=True)
    portal.call(f"namespaces/{team.name}/cancel", sleeper, {})
    portal.shows(team.name, phase="awake", request=None)
    portal.call(f"namespaces/{team.name}/wake", TESTER, TWO_HOURS)
    eventually(lambda: portal.listed()[team.name]["request"] is None, False)
    assert [portal.status(f"namespaces/{team.name}/{action}", sleeper, TWO_HOURS) for action in ("cancel", "wake", "sleep")] == [403] * 3
    assert team.wakes()


def test_a_right_of_every_authenticated_user_counts(installed, portal):
    team = installed.team()
    installed.kubectl(f"-n {team.name} create rolebinding all --clusterrole=downscaler-waker --group=system:authenticated")
    reply = portal.call("namespaces", newcomer(STRANGER, "anyone"))
    installed.kubectl(f"-n {team.name} delete rolebinding all")
    assert [item["name"] for item in reply["items"]] == [team.name] and reply["cluster"]["groups"] == ["staff", "strangers"]


def test_ones_own_namespace_and_a_write_wait_for_no_other_review(installed):
    team, others, proxy = installed.team(), [Space(installed.plane) for _ in range(30)], Proxy(installed.plane)
    proxy.rule = delaying("subjectaccessreviews", 0.3)
    with stopping(installed.another_portal(server=proxy.url)) as portal:
        installed.kubectl(f"-n {team.name} create rolebinding own --clusterrole=downscaler-waker --user=solo")
        eventually(lambda: portal.status(f"namespaces/{others[-1].name}", ADMIN), 200)
        solo = {"X-Forwarded-User": "solo"}
        with portal.open("events", solo) as stream:
            first = next_event(stream, lambda event: event["items"])
            assert [item["name"] for item in first["items"]] == [team.name] and first["cluster"]["checking"]
            portal.call(f"namespaces/{team.name}/wake", solo, TWO_HOURS)
            with portal.open("events", solo) as later:
                assert next_event(later, lambda event: True)["cluster"]["checking"]
            assert not next_event(stream)["cluster"]["checking"]


def test_links_keep_the_path_and_tls_of_every_sort_of_route(installed):
    team = installed.team()
    install_gateway_api(installed.plane)
    install(installed.plane, definition("route.openshift.io", "v1", "Route", "routes"))
    team.create(changed(gateway(443), spec__listeners=[{"name": "web", "protocol": "HTTPS", "hostname": "*.example"}]))
    team.create(http_route("b.example", "/cart"))
    team.create(resource("route.openshift.io/v1", "Route", "web", {"host": "c.example", "path": "/app", "tls": {"termination": "edge"}}))
    path = {"path": "/shop(/|$)(.*)", "pathType": "ImplementationSpecific", "backend": {"service": {"name": "web", "port": {"number": 80}}}}
    team.create(resource("networking.k8s.io/v1", "Ingress", "web", {
        "tls": [{"secretName": "any"}], "rules": [{"host": "a.example", "http": {"paths": [path]}}]}))
    with stopping(installed.another_portal()) as portal:
        portal.shows(team.name, links=["https://a.example/shop", "https://b.example/cart", "https://c.example/app"])


def test_a_second_portal_says_the_same_of_a_morning_that_fails(installed, portal):
    body = deployment(replicas=1)
    body["spec"]["template"]["spec"]["containers"][0]["image"] = "missing:1"
    team = installed.team(body)
    team.day()
    portal.shows(team.name, phase="waking", ready=0)
    eventually(lambda: team.created[0].get()["status"].get("replicas"), 1)
    with stopping(installed.another_portal()) as second:
        second.shows(team.name, phase="waking", ready=0)
        eventually(lambda: [cause["failed"] for cause in second.listed()[team.name]["notReady"]], [True])


def test_a_sleeping_namespace_says_what_runs_and_when_it_wakes(installed, portal):
    team, morning = installed.team(), timestamp(7200)
    team.annotate(downtime=f"until {morning}")
    team.create(deployment("kept", exclude_until=timestamp(600)))
    portal.shows(team.name, phase="asleep", nextChange=morning, workloads=2)
    assert [(one["name"], one["reason"].split()[0]) for one in portal.listed()[team.name]["running"]] == [("kept", "exclude-until")]


def test_a_refused_sleep_shows_the_daemons_warning(installed, portal):
    team = installed.team(asleep=False)
    with refusing_zero(team):
        team.night()
        eventually(lambda: [("keep one" in one["reason"], "admission policies" in one.get("fix", ""))
                            for one in portal.listed()[team.name]["running"]], [(True, True)])
        portal.shows(team.name, phase="falling-asleep")
    portal.shows(team.name, phase="asleep", running=[])


def test_a_slow_write_holds_up_no_other(installed):
    slow, quick = installed.team(), installed.team()
    proxy, write = Proxy(installed.plane), f"PATCH {slow.path}?"
    proxy.rule = lambda link, head: setattr(link, "silent", head.startswith(write))
    with stopping(installed.another_portal("--api-server-timeout=5", server=proxy.url)) as portal:
        first = concurrent.futures.ThreadPoolExecutor().submit(portal.status, f"namespaces/{slow.name}/wake", TESTER, TWO_HOURS)
        eventually(lambda: any(head.startswith(write) for head in proxy.heads), True)
        portal.call(f"namespaces/{quick.name}/wake", ADMIN, TWO_HOURS)
        assert not first.done() and first.result() == 502


def test_it_agrees_with_the_commands(installed, portal):
    team = installed.team(deployment(), hpa(), statefulset(downtime_replica=1), limit="brief")
    team.annotate(downtime=None, uptime=OFFICE, sleep_until=timestamp(7200))
    eventually(lambda: "sleep" in portal.listed()[team.name]["reason"], True)
    eventually(lambda: [(item["changes"], item["phase"]) for item in portal.call(f"namespaces/{team.name}", VIEWER)["items"]],
               [([], "asleep")] * 2)
    ours, theirs = portal.call(f"namespaces/{team.name}", VIEWER), command(installed, "explain", f"namespace/{team.name}")
    for item in ours["items"] + theirs["items"]:
        del item["week"][0]["from"], item["week"][-1]["until"]
    assert ours["items"] == theirs["items"] and ours["items"][1]["warningDetails"][0]["code"] == "unknown-key"
    summary = next(one for one in command(installed, "status", "namespaces")["namespaces"] if one["name"] == team.name)
    portal.shows(team.name, limitSeconds=3 * 3600, warnings=1, **{key: summary[key] for key in summary.keys() - {"name"}})

    route = f"namespaces/{team.name}/wake"
    assert "rule brief allows at most 3h" in portal.call(route, TESTER, {"for": "4h"}, status=422)["error"]
    later = portal.call(route, ADMIN, TWO_HOURS)["items"][0]["until"]
    [theirs] = portal.call(route, TESTER, {"for": "10m"})["items"][0]["otherWakes"]
    assert (theirs["until"], theirs["by"]) == (later, "admin@example.com")
    portal.call(route, TESTER, {"for": "10m", "replace": True})
    assert [wake["by"] for wake in team.wakes()] == ["tester@example.com"]


def test_a_request_that_nothing_follows_says_so(installed, portal):
    team = installed.team(deployment(exclude="true"), asleep=False)
    outcome = portal.call(f"namespaces/{team.name}/sleep", ADMIN, TWO_HOURS)
    assert outcome["items"][0]["inVain"] and "exclude" in outcome["holdouts"][0]["reason"]
    portal.shows(team.name, phase="awake", state="excluded")


def test_savings_are_those_of_what_one_may_see(installed, portal):
    team = installed.team(deployment(cpu="1"))
    month = ledger("2026-11", 720, "2026-12-01", **{team.name: ("shop", 10, 1, 0), "gone": ("shop", 4, 0, 0)})
    installed.plane.call("POST", "/api/v1/namespaces/downscaler/configmaps", month)

    def saved(who, part):
        reply = portal.call("savings", who)
        table = reply["week"] if part == "week" else next((one for one in reply["months"] if one["month"] == part), {"rows": []})
        return {row["name"]: dict(zip([column["key"] for column in table["columns"]], row["values"]))["money"] for row in table["rows"]}

    eventually(lambda: saved(VIEWER, "2026-11"), {team.name: 5, "gone": 2})
    assert saved(TESTER, "2026-11") == {team.name: 5} and saved(STRANGER, "2026-11") == saved(STRANGER, "week") == {}
    report = command(installed, "report", "-n", team.name, "--cpu-price=0.5")
    assert saved(TESTER, "week")[team.name] == pytest.approx(report["total"]["money"]) == 3 * 168 * 0.5


def test_only_its_own_page_on_a_listed_host_may_write(installed, portal):
    team = installed.team()
    route = f"namespaces/{team.name}/wake"
    for headers, status in [({"Origin": "https://elsewhere.example"}, 403), ({"Origin": "null"}, 403), ({"Host": "rebound.example"}, 403),
                            ({"Sec-Fetch-Site": "same-site"}, 403), ({"Content-Type": "text/plain"}, 415)]:
        assert portal.status(route, ADMIN | headers, TWO_HOURS) == status, headers
    for body, status in [("{", 400), ({}, 400), ({"for": "soon"}, 400), ({"for": "1h", "reason": "x" * 161}, 400), ("x" * 5000, 413)]:
        assert portal.status(route, ADMIN, body) == status, body
    assert portal.status(route, ADMIN) == 405 and portal.status("namespaces", ADMIN | {"Cookie": "x" * 40_000}) == 431
    assert portal.status("namespaces/..%2Fx/wake", ADMIN, TWO_HOURS) == 404 and team.writes("namespaces") == []
    assert portal.status(route, ADMIN | {"Host": "Portal.example.com", "Origin": "https://portal.example.com"}, TWO_HOURS) == 200
    assert "default-src 'none'; script-src 'self'" in portal.open("/", {}).headers["Content-Security-Policy"]


def test_names_come_from_the_proxy_without_the_systems_own(installed, portal):
    team = installed.team()
    assert portal.status("namespaces", {}) == portal.status("namespaces", {"X-Forwarded-User": "system:admin"}) == 401
    assert portal.listed({"X-Forwarded-User": "someone", "X-Forwarded-Groups": "system:masters"}) == {}
    with stopping(installed.another_portal("--user-prefix=oidc:", "--group-prefix=oidc:")) as prefixed:
        installed.kubectl(f"-n {team.name} create rolebinding prefixed --clusterrole=downscaler-waker --group=oidc:strangers")
        assert prefixed.listed(ADMIN) == {} and list(prefixed.listed(STRANGER)) == [team.name]
        prefixed.call(f"namespaces/{team.name}/wake", STRANGER, {"for": "1h", "reason": "a\nb"})
        assert team.wakes()[0]["by"] == "oidc:stranger@example.com"
        assert "a\\x0ab" in prefixed.says("oidc:stranger@example.com", "asks for namespace")


def test_a_stream_follows_changes_and_no_view_causes_a_list(installed, portal):
    team, hidden = installed.team(), Space(installed.plane)

    def lists():
        return [entry["requestURI"] for entry in installed.plane.audit()
                if entry["verb"] == "list" and entry["user"]["username"].endswith("portal")]

    before = lists()
    with portal.open("events", TESTER) as stream:
        assert next_event(stream, lambda event: event["begins"])["cluster"]["user"] == "tester@example.com"
        for route in ["namespaces", f"namespaces/{team.name}", "savings"]:
            portal.call(route, TESTER)
        assert [uri for uri in lists()[len(before):] if "/pods" not in uri or team.name in uri] == []

        hidden.create(deployment())
        team.create(resource("networking.k8s.io/v1", "Ingress", "web", {
            "tls": [{"hosts": ["*.shop.example"]}], "rules": [{"host": host} for host in ["a.shop.example", "b.example", "*.example"]]}))
        seen = []
        next_event(stream, lambda event: seen.extend(event["items"]) or any(item["links"] for item in event["items"]))
        assert seen[-1]["links"] == ["http://b.example/", "https://a.shop.example/"] and hidden.name not in [item["name"] for item in seen]

        team.empty()
        team.delete()
        installed.plane.call("PUT", team.path + "/finalize", team.get() | {"spec": {}})
        assert next_event(stream, lambda event: event["gone"])["gone"] == [team.name]


def test_an_open_page_loses_sight_when_the_right_goes(installed, portal):
    team, leaver = installed.team(), {"X-Forwarded-User": "leaver"}
    installed.kubectl(f"-n {team.name} create rolebinding leaver --clusterrole=downscaler-waker --user=leaver")
    with portal.open("events", leaver) as stream:
        assert [item["name"] for item in next_event(stream, lambda event: event["items"])["items"]] == [team.name]
        installed.kubectl(f"-n {team.name} delete rolebinding leaver")
        assert next_event(stream, lambda event: event["begins"])["items"] == []
    assert portal.listed(leaver) == {}


def test_rates_and_open_pages_are_limited(installed, portal):
    team, eager = installed.team(), newcomer(VIEWER, "eager")
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: portal.status(f"namespaces/{team.name}/wake", eager, TWO_HOURS), range(200))) == {403, 429}
    streams = [portal.open("events", newcomer(STRANGER, "hoarder")) for _ in range(251)]
    assert [stream.status for stream in streams] == [200] * 250 + [429] and portal.status("namespaces", ADMIN) == 200
    for stream in streams:
        stream.close()
    eventually(lambda: portal.status("events", newcomer(STRANGER, "hoarder")), 200)


def test_no_answer_is_no_and_a_lost_cluster_is_told(installed):
    team, proxy = installed.team(), Proxy(installed.plane)
    with stopping(installed.another_portal("--api-server-timeout=2", server=proxy.url)) as portal:
        for number, fault in enumerate([lambda link: refusal(500), lambda link: setattr(link, "silent", True)]):
            proxy.rule = lambda link, head: fault(link) if "subjectaccessreviews" in head else None
            reply = portal.call("namespaces", newcomer(ADMIN, f"unlucky-{number}"))
            assert (reply["items"], reply["cluster"]["rightsKnown"]) == ([], False)
            assert "could not be checked" in portal.call(f"namespaces/{team.name}/wake", ADMIN, TWO_HOURS, status=503)["error"]
        proxy.rule = lambda link, head: None
        portal.shows(team.name, phase="asleep")

        with portal.open("events", ADMIN) as stream:
            assert not next_event(stream)["cluster"]["lost"]
            proxy.rule = lambda link, head: setattr(link, "silent", True)
            proxy.silence()
            team.day()
            next_event(stream, lambda event: event["cluster"]["lost"])
            proxy.rule = lambda link, head: None
            next_event(stream, lambda event: not event["cluster"]["lost"])
        assert portal.listed()[team.name]["state"] == "up"


def test_it_follows_the_daemon_and_its_settings(installed, portal):
    team = installed.team(limit="brief")
    files = Live(installed.plane, "/api/v1/namespaces/downscaler/configmaps/downscaler-files")

    def cluster(key):
        return lambda: portal.call("namespaces", ADMIN)["cluster"][key]

    def mount(policy):
        (installed.plane.folder / "policy.yaml").write_text(policy)
        files.patch({"data": {"policy.yaml": policy}})

    mount(json.dumps(POLICY).replace("3h", "5h"))
    portal.shows(team.name, limitSeconds=5 * 3600)
    eventually(lambda: "5h" in installed.kubectl("-n downscaler get configmap downscaler-settings -o json"), True)
    mount("rules: 7")
    eventually(lambda: "rules" in cluster("settingsError")(), True)
    portal.call(f"namespaces/{team.name}/wake", TESTER, {"for": "4h"})
    mount(json.dumps(POLICY))
    eventually(cluster("settingsError"), "")

    for words, state in [("--replicas=0", "stopped"), ("--replicas=1", "running")]:
        installed.kubectl(f"-n downscaler scale deployment downscaler {words}")
        eventually(cluster("daemon"), state)
    command(installed, "pause", "-A")
    eventually(cluster("pausedUntil"), "forever")
    portal.shows(team.name, phase="paused")
    command(installed, "resume", "-A")
    eventually(cluster("pausedUntil"), None)


def test_its_deployment_is_never_scaled_even_under_a_lock(installed, portal):
    installed.plane.call("POST", "/apis/apps/v1/namespaces/downscaler/deployments", deployment("other", exclude="true"))
    installed.daemon.says("scale down", "downscaler/other")
    assert installed.deployment.replicas() == 1 and not installed.daemon.lines("scale down", "portal")
    states = {item["name"]: item["state"] for item in portal.call("namespaces/downscaler", ADMIN)["items"]}
    assert states == {"downscaler": "excluded", "downscaler-portal": "excluded", "other": "down"}


def test_admission_limits_the_account_to_requests(installed):
    if installed.plane.minor < 30:
        pytest.skip("admission policies need Kubernetes 1.30")
    team = installed.team()
    kubeconfig = installed.plane.write_kubeconfig({"token": installed.token})
    for change in ["label {} pod-security.kubernetes.io/enforce=privileged", "annotate {} downscaler/exclude=true",
                   "annotate {} downscaler/downtime-", "annotate --overwrite {} downscaler/downtime=never"]:
        with pytest.raises(RuntimeError, match="only the annotations of a wake or a sleep"):
            installed.kubectl(f"--kubeconfig={kubeconfig} " + change.format(f"namespace/{team.name}"))
    with pytest.raises(RuntimeError, match="forbidden"):
        installed.kubectl(f"--kubeconfig={kubeconfig} -n {team.name} patch deployment web -p {{}}")


def test_on_a_laptop_it_takes_a_token_and_acts_with_one_role(installed):
    team, plane = installed.team(deployment(), statefulset()), installed.plane
    for words in ["serviceaccount dev", "role dev --verb=get,list,watch,patch --resource=deployments,statefulsets",
                  "role status --verb=get,list,watch --resource=configmaps --resource-name=downscaler-status",
                  *(f"rolebinding {role} --role={role} --serviceaccount={team.name}:dev" for role in ["dev", "status"])]:
        installed.kubectl(f"-n {team.name} create {words}")
    kubeconfig = plane.write_kubeconfig({"token": plane.token_of(team.name, "dev")}, namespace=team.name)
    with stopping(Portal(kubeconfig, "ui", "--debug")) as portal, stopping(Portal(plane.kubeconfig, "ui")) as second:
        me = {"Authorization": f"Bearer {portal.token}"}
        for who in [{}, ADMIN, {"Authorization": f"Bearer {second.token}"}, {"Authorization": "Bearer"}]:
            assert portal.status("namespaces", who) == 401
        assert list(portal.listed(me)) == [team.name] and portal.listed(me)[team.name]["state"] == "down"
        portal.shows(team.name, me, phase="asleep", mayWake=True)
        assert len(portal.call(f"namespaces/{team.name}/wake", me, TWO_HOURS)["items"]) == 2
        portal.shows(team.name, me, phase="awake", ready=2)
        assert portal.listed(me)[team.name]["request"]["scope"] == "workloads"
        portal.call(f"namespaces/{team.name}/cancel", me, {})
        portal.shows(team.name, me, phase="asleep", request=None)
        assert portal.lines(portal.token) == [portal.link]
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.2", portal.port))
    refused = run("ui", "--bind-address=0.0.0.0", env={"KUBECONFIG": str(kubeconfig)})
    assert refused.returncode == 2 and "only on loopback" in refused.stderr


def test_a_paused_namespace_with_an_hpa_whose_target_is_gone_is_explained(installed, portal):
    space = installed.team(deployment(downtime_replicas=1, downtime="always"), hpa(), deployment("other"))
    web, scaler, _ = space.created
    eventually(scaler.bounds, (1, 1))
    space.annotate(paused_until="forever")
    portal.shows(space.name, state="hold")
    web.delete()
    eventually(lambda: "HorizontalPodAutoscaler" in [unit["kind"] for unit in portal.call(f"namespaces/{space.name}", ADMIN)["items"]],
               True)
    assert "paused" in json.dumps(portal.call(f"namespaces/{space.name}", ADMIN))
    assert "paused" in json.dumps(command(installed, "explain", f"namespace/{space.name}"))


def test_the_preview_of_a_cancel_counts_what_is_up_only_for_a_dependent(installed, portal):
    team = installed.team()
    team.create(deployment("app", wake_after="deployment/web"))
    portal.call(f"namespaces/{team.name}/wake", TESTER, TWO_HOURS)
    eventually(team.created[0].replicas, 3)
    team.created[1].annotate(wake_after_timeout="1s")
    eventually(team.created[1].replicas, 3)
    asked = {"action": "cancel", "namespaces": [team.name], "body": {}}
    eventually(lambda: portal.call("preview", TESTER, asked)["items"][0]["sleeping"], 2)
