"""The settings that the daemon publishes, and the morning after someone has broken one of its files."""

import json

import pytest

from daemon import Daemon, free_port, stop_all
from objects import BINARY, deployment, run
from plane import ROOT, ApiError, timestamp, wait_for
from pod import in_pod, mount_account, pod_environment
from space import Live, Space, eventually

GOOD = "# Ask at https://wiki.example.com\nrules:\n  - name: dev\n    set: {downtime: until %s, holidays: office}\n"
MISSPELT = "rules:\n  - name: dev\n    set: {uptime: Mon-Fri 08:00-18:00 Europe/Berln}\n"
CALENDAR = "BEGIN:VCALENDAR\nVERSION:2.0\nBEGIN:VEVENT\nUID:1\nDTSTART;VALUE=DATE:%s\nEND:VEVENT\nEND:VCALENDAR\n" % (
    timestamp(40 * 86400)[:10].replace("-", ""))


class Release:
    """The chart in the test's namespace. Its pod runs here, with the files that the kubelet would mount."""

    def __init__(self, ns, folder):
        self.ns, self.plane, self.folder = ns, ns.plane, folder
        self.apps = Space(self.plane)
        self.settings = Live(self.plane, f"{ns.path}/configmaps/downscaler-settings")
        self.files = Live(self.plane, f"{ns.path}/configmaps/night-downscaler-files")
        self.daemons = []

    def install(self, **values):
        values = {"arguments": ["--grace-period=0"], "constrainedNamespaces": [self.apps.name], "restoreOnUninstall": False,
                  "calendars": {"office": CALENDAR}, "policy": {"rules": []}} | values
        self.plane.run("helm", "upgrade", "--install", "night", ROOT / "manifests/chart", "-n", self.ns.name, "-f", "-",
                       stdin=json.dumps(values))
        for name, content in self.files.get()["data"].items():
            self.mount(name, content)

    def mount(self, name, content):
        (self.folder / "next").write_text(content)
        (self.folder / "next").replace(self.folder / name)

    def edit(self, name, content):
        self.files.patch({"data": {name: content}}, manager="helm")
        self.mount(name, content)

    def start(self, *arguments, port=None):
        pod = wait_for(self.ns.pods)[0].get()
        container = pod["spec"]["containers"][0]
        variables = self.plane.call("GET", f"{self.ns.path}/configmaps/{container['envFrom'][0]['configMapRef']['name']}")["data"]
        account = mount_account(self.folder / "account", self.plane, self.plane.token_of(self.ns.name, "night-downscaler"), self.ns.name)
        words = [word.replace("/etc/downscaler", str(self.folder)) for word in container["args"]]
        port = port or free_port()
        daemon = Daemon(in_pod(account, BINARY, *words, "--health-port=0", f"--metrics-port={port}", "--bind-address=127.0.0.1",
                               *arguments), variables | pod_environment(self.plane, pod["metadata"]["name"]))
        daemon.port = port
        self.daemons.append(daemon)
        return daemon

    def entries(self):
        return [json.loads(entry) for entry in self.settings.get().get("data", {}).values()]

    def ask(self, *arguments, code=0):
        done = run(*arguments, "-n", self.apps.name, f"--daemon={self.ns.name}/night-downscaler",
                   env={"KUBECONFIG": str(self.plane.kubeconfig)})
        assert done.returncode == code, done.stdout + done.stderr
        return done


@pytest.fixture
def release(ns, tmp_path):
    made = Release(ns, tmp_path)
    yield made
    for daemon in made.daemons:
        print(daemon.log())
    stop_all([daemon for daemon in made.daemons if daemon.process.poll() is None])
    made.plane.run("helm", "uninstall", "night", "-n", ns.name, "--ignore-not-found")
    made.apps.empty()


def test_commands_go_by_what_is_published_and_in_a_dry_run_by_the_pod_spec(ns, release):
    release.apps.create(deployment())
    release.install(policy={"rules": [{"name": "dev", "set": {"downtime": "always"}}]})
    daemon = release.start()
    wait_for(lambda: release.settings.get().get("data"))
    daemon.kill()
    release.edit("policy.yaml", "rules: []")
    done = release.ask("status", f"--at={timestamp(60)}")
    assert "from rule dev" in done.stdout and "(as published)" in done.stderr

    def give(flag):
        words = f"patch deploy night-downscaler -n {ns.name} --type=json -p".split()
        ns.plane.run("kubectl", *words, json.dumps([{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": flag}]))

    give("--dry-run")
    wait_for(lambda: "a dry run" in release.ask("status", f"--at={timestamp(60)}").stderr)
    assert "is awake" not in release.ask("wake", "--for=1h", "--timeout=1s", code=1).stdout
    release.ask("wake", "--cancel", "--timeout=0")
    give("--of-a-later-release")
    assert "from rule dev" in release.ask("status", f"--at={timestamp(60)}").stdout


def test_a_typo_at_night_and_a_moved_pod_do_not_cost_the_morning(ns, release):
    web, other = release.apps.create(deployment()), release.apps.create(deployment("other"))
    release.install()
    daemon = release.start()
    release.edit("policy.yaml", GOOD % timestamp(25))
    eventually(lambda: (web.replicas(), other.replicas()), (0, 0))

    release.edit("policy.yaml", MISSPELT)
    rejected = wait_for(lambda: release.entries()[0]["rejected"])[0]
    assert (rejected["name"], rejected["line"]) == ("policy", 3) and "Europe/Berln" in rejected["error"]
    assert daemon.metric('file_rejected{file="policy"}') == 1
    event = wait_for(lambda: ns.events("InvalidConfiguration"))[0]
    assert event["involvedObject"]["name"] == "night-downscaler" and "policy.yaml:3" in event["message"]
    daemon.kill()

    assert release.ask("status").stdout.count("from rule dev") == 2
    findings = json.loads(release.ask("doctor", "-o", "json", code=1).stdout)["findings"]
    assert ["Europe/Berln" in finding["message"] for finding in findings if finding["check"] == "rejected-file"] == [True]
    assert release.start("--once").process.wait(40) == 2

    daemon = release.start()
    daemon.says("WARNING", "using the last good policy")
    release.ask("wake", "deploy/other", "--for=1h")
    eventually(lambda: (web.replicas(), other.replicas()), (3, 3))
    assert daemon.metric('file_rejected{file="policy"}') == 1
    release.edit("policy.yaml", GOOD % timestamp(3600))
    eventually(lambda: (web.replicas(), release.entries()[0]["rejected"]), (0, []))
    assert daemon.metric('file_rejected{file="policy"}') == 0


def test_every_file_has_a_copy_and_without_one_the_daemon_exits(release):
    release.install(kinds=[{"resource": "pools.example.com", "field": "spec.size"}])
    names = sorted(release.files.get()["data"])
    assert len(names) == 3
    release.mount("policy.yaml", MISSPELT)
    refused = release.start()
    assert refused.process.wait(40) == 2 and "Europe/Berln" in refused.log()

    release.mount("policy.yaml", GOOD % timestamp(3600))
    daemon = release.start()
    good = wait_for(release.entries)[0]["files"]
    daemon.stop()
    for name in names:
        release.mount(name, "{")
    web = release.apps.create(deployment())
    release.start()
    eventually(web.replicas, 0)
    eventually(lambda: sorted(file["name"] for file in release.entries()[0]["rejected"]), ["calendar office", "kinds file", "policy"])
    assert release.entries()[0]["files"] == good


def test_what_is_published_who_reads_it_and_when_it_goes(ns, plane, release):
    def may_read(name):
        review = {"spec": {"user": "anyone", "groups": ["system:authenticated"],
                           "resourceAttributes": {"namespace": ns.name, "verb": "get", "resource": "configmaps", "name": name}}}
        return plane.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"]["allowed"]

    release.install(extraConfig="DEFAULT_UPTIME: Mon-Sun 00:00-24:00 UTC")
    release.mount("policy.yaml", GOOD % "2020-01-01T00:00:00Z")
    daemon = release.start(f"--prometheus=http://127.0.0.1:{free_port()}/sesame", "--prometheus-header=X-Key: sesame",
                           "--activity-query=sesame")
    entry = wait_for(release.entries)[0]
    assert (entry["format"], entry["deployment"]["name"], entry["deployment"]["revision"]) == (1, "night-downscaler", "1")
    assert {flag["name"]: flag["values"] for flag in entry["flags"]}["default-uptime"] == ["Mon-Sun 00:00-24:00 UTC"]
    assert entry["activityQuery"] and not [word for word in ["sesame", "http", "wiki"] if word in json.dumps(entry)]
    names = ["downscaler-settings", "downscaler-control", "night-downscaler-files"]
    assert [may_read(name) for name in names] == [False] * 3

    daemon.stop()
    version = release.settings.get()["metadata"]["resourceVersion"]
    daemon = release.start("--prometheus=http://127.0.0.1:1", "--activity-query=up", port=daemon.port)
    daemon.says("synced; watching")
    ns.stays(lambda: release.settings.get()["metadata"]["resourceVersion"], version, seconds=1)

    release.install(rbac={"settingsReaders": [{"apiGroup": "rbac.authorization.k8s.io", "kind": "Group", "name": "system:authenticated"}]})
    eventually(lambda: [may_read(name) for name in names], [True, True, False])
    assert release.entries() == [entry]
    daemon.stop()
    plane.run("helm", "uninstall", "night", "-n", ns.name)
    with pytest.raises(ApiError, match="404"):
        release.entries()


def test_each_scope_has_an_entry_and_a_dry_run_or_a_single_pass_has_none(ns, plane, start, cli):
    settings = Live(plane, "/api/v1/namespaces/downscaler/configmaps/downscaler-settings")
    settings.patch({"data": None})
    cli("--once", "--exclude-deployments=once")
    start("--dry-run", "--exclude-deployments=dry")
    start("--exclude-deployments=one")
    start("--exclude-deployments=two")
    ns.stays(lambda: sorted(json.loads(entry)["scope"].rpartition("=")[2] for entry in settings.get().get("data", {}).values()),
             ["one", "two"], seconds=1)


def test_a_standby_with_a_broken_file_takes_over_with_the_leaders_latest_policy(ns, plane, start, tmp_path):
    settings = Live(plane, "/api/v1/namespaces/downscaler/configmaps/downscaler-settings")
    policy = "rules: [{name: %s, set: {downtime: %s}}]"
    web = ns.create(deployment())
    (tmp_path / "leader").write_text(policy % ("earlier", "always"))
    (tmp_path / "standby").write_text("rules: [")
    admin = plane.write_kubeconfig({"token": plane.token})  # The default installation has no right to the Lease.
    leader = start("--leader-election", f"--policy={tmp_path}/leader", kubeconfig=admin)
    wait_for(lambda: "earlier" in json.dumps(settings.get()))
    standby = start("--leader-election", f"--policy={tmp_path}/standby", kubeconfig=admin)
    eventually(web.replicas, 0)

    (tmp_path / "leader").write_text(policy % ("later", "never"))
    wait_for(lambda: "later" in json.dumps(settings.get()))
    eventually(web.replicas, 3)
    leader.stop()
    standby.says("INFO: leading")
    wait_for(lambda: f"{tmp_path}/standby" in json.dumps(settings.get()))
    ns.stays(lambda: (web.replicas(), "later" in json.dumps(settings.get())), (3, True), seconds=1)
