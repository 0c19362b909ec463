"""Runs the tutorial's commands as they stand. No container runs, so the daemon runs here, with the chart's settings."""

import os
import re
import subprocess
import time

from daemon import Daemon
from kubelet import Kubelet
from objects import BINARY
from plane import ROOT, Plane
from pod import in_pod, mount_account, pod_environment


def start_daemon(plane):
    container = plane.call("GET", "/apis/apps/v1/namespaces/downscaler/deployments/downscaler")["spec"]["template"]["spec"]["containers"][0]
    variables = plane.call("GET", "/api/v1/namespaces/downscaler/configmaps/" + container["envFrom"][0]["configMapRef"]["name"])["data"]
    account = mount_account(plane.folder / "account", plane, plane.token_of("downscaler", "downscaler"), "downscaler")
    daemon = Daemon(in_pod(account, BINARY, *container.get("args", []), "--health-port=0", "--metrics=false"),
                    pod_environment(plane) | variables)
    daemon.says("synced; watching")
    return daemon


def reader(plane):
    plane.run("kubectl", "create", "serviceaccount", "reader")
    plane.call("POST", "/apis/rbac.authorization.k8s.io/v1/clusterroles",
               {"metadata": {"name": "reader"}, "rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]})
    plane.run("kubectl", "create", "clusterrolebinding", "reader", "--clusterrole=reader", "--serviceaccount=default:reader")
    return plane.write_kubeconfig({"token": plane.token_of("default", "reader")})


def test_the_tutorial(tmp_path):
    text = (ROOT / "docs/getting-started.md").read_text().partition("\n## 2.")[2]
    steps = re.findall(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", text, re.MULTILINE | re.DOTALL)
    (tmp_path / "downscaler").symlink_to(BINARY)
    daemon = None
    with Plane() as plane, Kubelet(plane, with_addresses=False):
        read_only = reader(plane)
        for commands, sample in steps:
            kubeconfig = read_only if daemon is None and commands.startswith("downscaler") else plane.kubeconfig
            done = subprocess.run(["bash", "-ec", commands.replace("REGISTRY", "example.com")], cwd=ROOT, text=True, capture_output=True,
                                  env={
                "PATH": f"{tmp_path}:{os.environ['PATH']}", "HOME": str(tmp_path), "KUBECONFIG": str(kubeconfig), "TZ": "Europe/Berlin"})
            print(f"$ {commands}{done.stderr}{done.stdout}")
            assert done.returncode == 0
            # Times and states depend on the hour at which this runs, and the headings do not.
            for heading in re.findall(r"^[A-Z][A-Z %/-]+  [A-Z %/-]+$", sample, re.MULTILINE):
                assert " ".join(heading.split()) in " ".join(done.stdout.split())
            if commands.startswith("helm install"):
                daemon = start_daemon(plane)
            time.sleep(1.5)
        assert plane.call("GET", "/apis/apps/v1/namespaces/shop/deployments/web")["status"]["readyReplicas"] == 3
        daemon.stop()
        assert [len(daemon.lines(f"scale {way} Deployment shop/web")) for way in ["down", "up"]] == [1, 1] and not daemon.lines("WARNING")
