"""The daemon as a process."""

import os
import socket
import subprocess
import tempfile
import urllib.error
import urllib.request

from plane import wait_for


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Daemon:
    def __init__(self, command, env):
        self.output = tempfile.NamedTemporaryFile()
        environment = {"PATH": os.environ["PATH"], "HOME": "/nonexistent"} | env
        self.process = subprocess.Popen([str(word) for word in command], env=environment, stdin=subprocess.DEVNULL,
                                        stdout=self.output, stderr=self.output)
        self.port = None

    def log(self):
        with open(self.output.name, errors="replace") as file:
            return file.read()

    def lines(self, *parts):
        return [line for line in self.log().splitlines() if all(part in line for part in parts)]

    def says(self, *parts, seconds=40):
        wait_for(lambda: self.lines(*parts) or self.process.poll() is not None, f"a line with {parts}", seconds)
        assert self.lines(*parts), self.log()
        return self.lines(*parts)[0]

    def fetch(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"http://127.0.0.1:{self.port}{path}") as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def metric(self, name):
        samples = dict(line.rsplit(" ", 1) for line in self.fetch("/metrics")[1].splitlines() if line[0] != "#")
        return float(samples.get("kubedownscaler_" + name, "nan"))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        stop_all([self])


def stop_all(daemons):
    """SIGTERM must give exit code 0, which the sanitizers would change."""
    running = [daemon for daemon in daemons if daemon.process.returncode != -9]
    for daemon in running:
        daemon.process.terminate()
    for daemon in running:
        assert daemon.process.wait(20) == 0, daemon.log()[-5000:]
