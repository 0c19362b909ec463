"""What would take a real API server hours: ten times the size, and many cycles."""

import contextlib
import json
import pathlib
import tempfile
import time
from collections.abc import Iterator

from load import WORKLOADS
from plane import Json, wait_for
from replay import Replay
from subject import Daemon, show


@contextlib.contextmanager
def asleep(recorded: Json, size: int) -> Iterator[tuple[Replay, Daemon]]:
    replay = Replay(recorded, size)
    with tempfile.TemporaryDirectory() as folder:
        kubeconfig = pathlib.Path(folder, "kubeconfig")
        kubeconfig.write_text(json.dumps({"current-context": "it", "contexts": [{"name": "it", "context": {"cluster": "it"}}],
                                          "clusters": [{"name": "it", "cluster": {"server": replay.url}}]}))
        with Daemon(kubeconfig, "--default-downtime=Mon-Sun 00:00-24:00 Europe/Berlin") as daemon:
            wait_for(lambda: replay.patches == size, "the wave", 900)
            yield replay, daemon


def measure(recorded: Json) -> None:
    for size in [WORKLOADS, 10 * WORKLOADS]:
        began = time.monotonic()
        with asleep(recorded, size) as (_, daemon):
            show(f"Replayed: the daemon lists, watches and puts down {size} workloads",
                 f"{time.monotonic() - began:.1f} s, {daemon.cpu_seconds():.2f} s CPU, {daemon.megabytes():.1f} MB")
    sizes = []
    with asleep(recorded, WORKLOADS) as (replay, daemon):
        for cycle in range(1, 21):
            for wave, awake in enumerate([True, False]):
                replay.force_uptime(awake)
                wait_for(lambda: replay.patches == (2 * cycle + wave) * WORKLOADS, "the wave", 300)
            replay.expire_watch()
            wait_for(lambda: replay.lists > cycle, "the list")
            time.sleep(3)
            sizes.append(daemon.megabytes("VmRSS"))
    show("Replayed: memory after cycles 1, 5, 10 and 20 of up, down and a relist",
         ", ".join(f"{sizes[cycle - 1]:.1f}" for cycle in [1, 5, 10, 20]) + " MB")
