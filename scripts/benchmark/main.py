"""Runs the parts of the benchmark that are named, or all."""

import sys

import on_real_server
import on_replay
from load import deployment, deployments_path, namespace_of
from plane import Plane


def main(parts: list[str]) -> None:
    if unknown := set(parts) - {"real", "replay"}:
        sys.exit(f"usage: scripts/bench [real] [replay]; not {unknown}")
    with Plane(CONTROLLERS="") as plane:
        plane.call("POST", "/api/v1/namespaces", {"metadata": {"name": namespace_of(0)}})
        recorded = plane.call("POST", deployments_path(0) + "?dryRun=All", deployment(0))
        if "real" in parts:
            on_real_server.measure(plane)
    if "replay" in parts:
        on_replay.measure(recorded)


if __name__ == "__main__":
    main(sys.argv[1:] or ["real", "replay"])
