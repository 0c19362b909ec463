"""Weeks of use, as the real Prometheus keeps them."""

import datetime
import functools
import pathlib
import subprocess
import zoneinfo
from collections.abc import Callable, Container, Mapping

STEP = 300
FLAGS = ["--storage.tsdb.path=data", "--storage.tsdb.retention.time=100y"]


def during(zone: str, days: Container[int], start: float, end: float) -> Callable[[int], bool]:
    """Tells whether a time is within those local hours. Monday is 0."""
    @functools.cache
    def holds(time: int) -> bool:
        local = datetime.datetime.fromtimestamp(time, zoneinfo.ZoneInfo(zone))
        return local.weekday() in days and start <= local.hour + local.minute / 60 < end

    return holds


def seconds(time: str) -> int:
    return int(datetime.datetime.fromisoformat(time).timestamp())


def backfill(folder: pathlib.Path, series: Mapping[str, Callable[[int], int | None]], start: int, end: int) -> None:
    """Writes the gauge `visits`, for a Prometheus that runs in that folder with FLAGS. A namespace's function gives None for no sample."""
    with (folder / "past.txt").open("w") as file:
        for namespace, value in series.items():
            # A sample tells of the minutes before it, as a rate does.
            samples = ((time, value(time - 1)) for time in range(start + STEP, end + 1, STEP))
            file.writelines(f'visits{{namespace="{namespace}"}} {int(one)} {time}\n' for time, one in samples if one is not None)
        file.write("# EOF\n")
    subprocess.run(["promtool", "tsdb", "create-blocks-from", "--quiet", "--max-block-duration=2000h", "openmetrics", "past.txt", "data"],
                   cwd=folder, check=True)
