"""The real Prometheus and Alertmanager."""

import json
import subprocess
import urllib.request

from daemon import free_port
from plane import wait_for

ASK = urllib.request.build_opener(urllib.request.ProxyHandler({})).open

# Debian's Alertmanager wants its message templates in place, though it is only unpacked and sends no message.
WITH_TEMPLATES = ["unshare", "--map-root-user", "--mount", "sh", "-ec", """
    mount -t tmpfs none /usr/share
    mkdir -p /usr/share/prometheus/alertmanager
    touch /usr/share/prometheus/alertmanager/default.tmpl /usr/share/prometheus/alertmanager/email.tmpl
    exec "$@" """, "sh"]


class Servers:
    def __init__(self, folder):
        self.folder, self.started = folder, []

    def __call__(self, program, configuration, *flags):
        """Runs the program with that configuration, and gives its address."""
        address = f"127.0.0.1:{free_port()}"
        path = self.folder / f"{program}.yaml"
        path.write_text(json.dumps(configuration))
        self.started.append(subprocess.Popen(
            [*WITH_TEMPLATES, program, f"--config.file={path}", f"--web.listen-address={address}", *flags], cwd=self.folder))
        wait_for(lambda: subprocess.run(["curl", "-fs", "--noproxy", "*", f"http://{address}/-/ready"]).returncode == 0, program)
        return address

    def kill(self):
        for process in self.started:
            process.kill()
            process.wait()


def prometheus(server, port, target_labels=None, **more):
    """With `target_labels`, a series' own labels of those names get the prefix exported_, as under a ServiceMonitor."""
    every = {"scrape_interval": "1s", "evaluation_interval": "1s", "external_labels": {"cluster": "dev"}}
    scrape = {"job_name": "it", "honor_labels": not target_labels,
              "static_configs": [{"targets": [f"127.0.0.1:{port}"], "labels": target_labels or {}}]}
    return server("prometheus", {"global": every, "scrape_configs": [scrape]} | more, "--storage.tsdb.path=data",
                  "--rules.alert.resend-delay=2s")
