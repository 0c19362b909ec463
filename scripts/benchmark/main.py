"""Runs one part of the benchmark."""

import sys

import on_activator
import on_growth
import on_page
import on_portal
import on_real_server
import on_replay
import on_suggest
from load import deployment, deployments_path, namespace_of
from plane import Plane


def main(part: str) -> None:
    if part == "page":
        return on_page.measure()
    with Plane(CONTROLLERS="") as plane:
        plane.call("POST", "/api/v1/namespaces", {"metadata": {"name": namespace_of(0)}})
        recorded = plane.call("POST", deployments_path(0) + "?dryRun=All", deployment(0))
        if part != "replay":
            parts = {"real": on_real_server, "portal": on_portal, "activator": on_activator, "growth": on_growth, "suggest": on_suggest}
            parts[part].measure(plane)
    if part == "replay":
        on_replay.measure(recorded)


if __name__ == "__main__":
    main(sys.argv[1])
