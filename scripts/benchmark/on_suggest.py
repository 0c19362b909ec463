"""`suggest` and `plan --diff` for a whole cluster, with four weeks of use in the real Prometheus."""

import pathlib
import socket
import subprocess
import tempfile
import time

import on_real_server
import past
from load import NAMESPACES, WORKLOADS, namespace_of
from plane import Plane, wait_for
from subject import run, show

ZONES = ["Europe/Berlin", "America/New_York", "Asia/Kolkata"]


def measure(plane: Plane) -> None:
    on_real_server.fill(plane)
    kubeconfig, end = plane.kubeconfig, int(time.time()) // 1800 * 1800
    habits = [past.during(ZONES[number % 3], range(5), 7 + number % 4, 16 + number % 5) for number in range(60)]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        past.backfill(folder, {namespace_of(number): habits[number % 60] for number in range(NAMESPACES)}, end - 28 * 86400, end)
        (folder / "empty.yaml").write_text("{}")
        with subprocess.Popen(["prometheus", "--config.file=empty.yaml", f"--web.listen-address={address}", "--log.level=error",
                               *past.FLAGS], cwd=folder) as server:
            try:
                wait_for(lambda: subprocess.run(["curl", "-fs", "--noproxy", "*", f"http://{address}/-/ready"],
                                                stdout=subprocess.DEVNULL).returncode == 0, "Prometheus")
                asking = ["suggest", f"--prometheus=http://{address}", "--activity-query=visits", "--default-timezone=Europe/Berlin"]
                show(f"`suggest -A`, for {NAMESPACES} namespaces and {WORKLOADS} workloads", str(run(kubeconfig, *asking, "-A")))
                show("The same with proposed hours, and `-o json`",
                     str(run(kubeconfig, *asking, "-A", "-o", "json", "--default-uptime=Mon-Fri 09:00-17:00")))
                show("`suggest -n NAME`", str(run(kubeconfig, *asking, "-n", namespace_of(1))))
            finally:
                server.terminate()
        (folder / "policy.yaml").write_text('rules: [{name: all, set: {uptime: Mon-Fri 08:00-19:00 Europe/Berlin, holidays: 12-24}}]')
        show("`plan --diff`, for a rule that gives hours to all of them",
             str(run(kubeconfig, "plan", "--diff", f"--policy={folder}/policy.yaml")))
