"""Runs the program under measurement, and prints figures."""

import dataclasses
import datetime
import pathlib
import re
import resource
import signal
import socket
import subprocess
import tempfile
import urllib.request
from collections.abc import Callable

from plane import ROOT, wait_for

BINARY = ROOT / "build/downscaler"


def show(what: str, figure: str) -> None:
    print(f"| {what} | {figure} |", flush=True)


@dataclasses.dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float
    log: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.cpu_seconds:.2f} s CPU, {self.megabytes:.1f} MB"


def run(kubeconfig: pathlib.Path, *arguments: str, code: int | None = 0) -> Cost:
    """With no `code`, it may also exit with 1, as `doctor` does when it has findings."""
    # A child of ours would inherit our own peak memory, so `time` stands in between. Its own clock is too coarse.
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(["/usr/bin/time", "-f", "%e %M", BINARY, *arguments], check=False, text=True,
                          env={"KUBECONFIG": str(kubeconfig)}, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode not in ([0, 1] if code is None else [code]):
        raise RuntimeError(done.stderr[-2000:])
    seconds, kibibytes = map(float, done.stderr.splitlines()[-1].split())
    return Cost(seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, kibibytes * 1024 / 1e6, done.stderr)


class Daemon:
    """Or with `ui` first, the portal."""

    def __init__(self, kubeconfig: pathlib.Path, *arguments: str, on_start: Callable[[int], None] = lambda port: None) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._log = tempfile.NamedTemporaryFile()
        portal = arguments[:1] == ("ui",)
        usual = [f"--port={self.port}"] if portal else [
            "--grace-period=0", "--bind-address=127.0.0.1", "--health-port=0", f"--metrics-port={self.port}"]
        self._process = subprocess.Popen([BINARY, *usual, *arguments], stdout=self._log, stderr=self._log,
                                         env={"KUBECONFIG": str(kubeconfig), "TZ": "UTC"})
        self._reader = open(self._log.name, encoding="utf-8")
        self._text = ""
        on_start(self.port)
        wait_for(lambda: (f":{self.port}/" if portal else "synced") in self.log(), "the daemon to sync", 300)

    def __enter__(self) -> "Daemon":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(signal.SIGTERM)

    def stop(self, sign: int) -> None:
        self._process.send_signal(sign)
        self._process.wait()

    def log(self) -> str:
        self._text += self._reader.read()
        return self._text

    def times_of(self, pattern: str) -> list[float]:
        """A write is logged when its reply has come."""
        stamps = re.findall(rf"^(.{{23}}) INFO: {pattern}", self.log(), re.MULTILINE)
        return [datetime.datetime.fromisoformat(stamp.replace(",", ".") + "+00:00").timestamp() for stamp in stamps]

    def metric(self, name: str) -> float:
        """Summed over its labels."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        page = opener.open(f"http://127.0.0.1:{self.port}/metrics").read().decode()
        return sum(float(value) for value in re.findall(rf"^kubedownscaler_{name}\b\S* (\S+)$", page, re.MULTILINE))

    def megabytes(self, field: str = "VmHWM") -> float:
        status = pathlib.Path(f"/proc/{self._process.pid}/status").read_text()
        return int(status.partition(field + ":")[2].split()[0]) * 1024 / 1e6

    def cpu_seconds(self) -> float:
        return int(pathlib.Path(f"/proc/{self._process.pid}/schedstat").read_text().split()[0]) / 1e9
