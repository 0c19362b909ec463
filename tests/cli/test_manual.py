"""The manual's links, flags and example files. tests/node/test_getting_started.py runs its tutorial."""

import json
import pathlib
import re

import pytest

from dump import as_list, changed
from objects import deployment, run, statefulset
from reports import placed, team

ROOT = pathlib.Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [block for page in PAGES for block in re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)]


def anchors_of(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere_and_the_readme_lists_the_page(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors_of(target)), f"{path}#{anchor}"
    assert page.name == "README.md" or f"({page.relative_to(ROOT)})" in PAGES[0].read_text()


def test_each_policy_and_kinds_file_is_sound(tmp_path):
    checked = []
    for block in blocks("yaml"):
        for flag, pattern in [("--policy", r"^(rules|schedules):"), ("--kinds-file", r"^ *- resource:")]:
            if re.search(pattern, block, re.MULTILINE):
                (tmp_path / "file.yaml").write_text(block)
                done = run("lint", flag, tmp_path / "file.yaml", "-f", "-", stdin="{kind: Namespace, apiVersion: v1, metadata: {name: a}}")
                assert (done.returncode, done.stdout) == (0, ""), block + done.stderr
                checked.append(flag)
    assert set(checked) == {"--policy", "--kinds-file"}


@pytest.mark.parametrize("page, shipped", [("README.md", "policy.recommended.yaml"), ("docs/policy.md", "policy.example.yaml")])
def test_the_policy_on_the_page_is_the_shipped_one(page, shipped):
    assert re.sub(r"\A#.*\n", "", (ROOT / "manifests" / shipped).read_text()) in (ROOT / page).read_text()


def test_each_flag_in_an_example_exists():
    known = set(re.findall(r"--[\w-]+", "".join(run(*command, "--help").stdout for command in [[], *(
        [name] for name in ["status", "wake", "sleep", "plan", "doctor", "report", "suggest", "ui", "restore"])])))
    lines = [line for block in blocks("sh") for line in re.findall(r"(?:^|\| )downscaler [^|\n]*", block.replace("\\\n", ""), re.MULTILINE)]
    assert len(lines) > 30 and {flag for line in lines for flag in re.findall(r" (--[\w-]+)", line)} <= known


def test_each_warning_code_has_its_line():
    codes = re.findall(r'\{Code::\w+, "([\w-]+)"', (ROOT / "src/support/notice.cpp").read_text())
    page = (ROOT / "docs/troubleshooting.md").read_text()
    rows = re.findall(r"^\| `([\w-]+)` \|", page.partition("## Warning codes")[2], re.MULTILINE)
    assert len(codes) > 40 and sorted(rows) == sorted(codes)


def test_the_recipe_for_several_time_zones_keeps_the_database_up_for_each(tmp_path):
    recipe = (ROOT / "docs/recipes.md").read_text().partition("## Several time zones")[2]
    (tmp_path / "policy.yaml").write_text(recipe.split("```")[1].removeprefix("yaml"))
    objects = [placed(statefulset("postgres"), "data"), team("data", ""),
               *[item for name in ["eu", "us"]
                 for item in [changed(team(name, ""), metadata__labels={"region": name}), placed(deployment(), name)]]]
    for hour, up in [("08", ["data", "eu"]), ("20", ["data", "us"]), ("03", [])]:
        done = run("plan", "-f", "-", "--policy", tmp_path / "policy.yaml", "--include-resources=deployments,statefulsets", "-o", "json",
                   f"--at=2027-01-13T{hour}:00:00Z", stdin=json.dumps(as_list(*objects)))
        assert [item["namespace"] for item in json.loads(done.stdout)["items"] if item["state"] == "up"] == up
    assert "opt-out" not in run("doctor", "-f", "-", "--policy", tmp_path / "policy.yaml", "--include-resources=deployments,statefulsets",
                                stdin=json.dumps(as_list(*objects))).stdout
