"""`suggest` against the real Prometheus, over four weeks in which Europe's and America's clocks change."""

import http.server
import json
import os
import pty
import subprocess
import threading
import time
import urllib.parse

import pytest
import yaml

from dump import as_list
from monitoring import ASK, Servers
from objects import BINARY, deployment, run
from past import FLAGS, backfill, during, seconds
from reports import placed, team

NOW = "2026-04-06T00:00:00Z"
START, END = seconds(NOW) - 28 * 86400, seconds(NOW)
BERLIN = during("Europe/Berlin", range(5), 8, 18)
OFFICE = "Mon-Fri 08:00-18:00 Europe/Berlin"


def between(start, end):
    return lambda time: seconds(start) <= time < seconds(end)


VISIT, OUTAGE = between("2026-03-21T09:00:00Z", "2026-03-21T10:30:00Z"), between("2026-03-17T06:00:00Z", "2026-03-18T12:00:00Z")
USE = {"shop": lambda time: BERLIN(time) or VISIT(time), "no": BERLIN, "sleeper": BERLIN, "probed": lambda time: 1,
       "unused": lambda time: 0,
       "york": during("America/New_York", range(5), 9, 17.5), "young": lambda time: BERLIN(time) if time > END - 5 * 86400 else None}
HOURS = {"york": "Mon-Fri 10:00-17:30 America/New_York", "sleeper": OFFICE}
CLUSTER = as_list(*[item for name in [*USE, "unnamed"] for item in [
    team(name, "web" if name in ["shop", "no"] else ""),
    placed(deployment(replicas=2, cpu="1", **({"uptime": HOURS[name]} if name in HOURS else {})), name)]])


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    server = Servers(tmp_path_factory.mktemp("past"))
    backfill(server.folder, {name: lambda time, use=use: None if OUTAGE(time) else use(time) for name, use in USE.items()}, START, END)
    yield "http://" + server("prometheus", {}, *FLAGS)
    server.kill()


def suggest(url, *arguments, query="visits", code=0):
    done = run("suggest", "-f", "-", f"--at={NOW}", f"--prometheus={url}", f"--activity-query={query}", "--default-timezone=Europe/Berlin",
               *arguments, stdin=json.dumps(CLUSTER), env={"TZ": "UTC"})
    assert done.returncode == code, done.stderr
    return done


def items(*arguments, **more):
    return {item["namespace"]: item for item in json.loads(suggest(*arguments, "-o", "json", **more).stdout)["items"]}


@pytest.fixture
def relay(prometheus):
    """Makes a server that passes requests on. `change(parameters, answer)` gives the answer to send."""
    servers = []

    def make(change):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                parameters = dict(urllib.parse.parse_qsl(self.path.partition("?")[2]))
                body = json.dumps(change(parameters, json.load(ASK(prometheus + self.path)))).encode()
                self.send_response(200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        servers.append(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield make
    for server in servers:
        server.shutdown()


def test_hours_follow_each_teams_clock_and_ignore_one_visit(prometheus):
    found = items(prometheus)
    assert found["shop"]["suggested"] == {"uptime": OFFICE, "hoursAsleepPerWeek": 118, "cpuCoreHoursFreedPerWeek": 236, "missedHours": 1.5,
                                          "missed": [{"from": "2026-03-21T09:00:00Z", "until": "2026-03-21T10:30:00Z"}]}
    assert found["shop"]["present"] == {"hours": "none", "hoursAsleepPerWeek": 0, "cpuCoreHoursFreedPerWeek": 0, "missedHours": 0,
                                        "missed": []}
    assert found["shop"]["hoursOfUse"] == 20 * 10 - 15 + 1.5
    assert found["york"]["suggested"]["uptime"] == "Mon-Fri 09:00-17:30 America/New_York"
    assert (found["york"]["present"]["missedHours"], found["york"]["suggested"]["missedHours"]) == (19, 0)


def test_it_says_why_it_has_no_suggestion(prometheus):
    found = items(prometheus)
    for name, why in [("probed", "monitor"), ("unused", "no use"), ("young", "too short"), ("unnamed", "no data")]:
        assert found[name]["suggested"] is None and why in found[name]["why"]


def test_proposed_hours_are_tried_and_only_installed_ones_hide_use(prometheus):
    found = items(prometheus, "--default-uptime=Mon-Fri 08:15-18:00")
    assert (found["shop"]["present"]["hoursAsleepPerWeek"], found["shop"]["present"]["missedHours"]) == (119.25, 18 * 0.25 + 1.5)
    assert found["shop"]["unobserved"]["asleep"] == []
    assert found["sleeper"]["unobserved"]["asleep"][1] == {"from": "2026-03-09T17:00:00Z", "until": "2026-03-10T07:00:00Z"}
    assert found["sleeper"]["suggested"]["uptime"] == OFFICE


def test_the_text_draws_the_week(prometheus):
    done = suggest(prometheus, "-n", "shop")
    assert "  Mon " + "·" * 16 + "█" * 20 + "·" * 12 in done.stdout and "  Sat " + "·" * 20 + "░" * 3 + "·" * 25 in done.stdout
    assert f"Suggested uptime: {OFFICE}" in done.stdout and "Sat 21 Mar 10:00 CET, for 1h30m" in done.stdout
    assert "  Sun " + "z" * 48 in suggest(prometheus, "namespace/sleeper").stdout
    assert [line.split()[0] for line in suggest(prometheus, "-l", "team=web").stdout.splitlines()[-3:]] == ["NAMESPACE", "no", "shop"]


def test_the_policy_is_ready_to_use(prometheus, tmp_path):
    text = suggest(prometheus, "-o", "policy").stdout
    assert yaml.safe_load(text)["rules"][0] == {"name": "hours-1", "namespaces": ["no", "shop", "sleeper"], "set": {"uptime": OFFICE}}
    assert "# No rule for probed" in text and "Annotations in york set hours too" in text
    (tmp_path / "policy.yaml").write_text(text)
    assert run("lint", "--policy", tmp_path / "policy.yaml").stderr.endswith("0 errors, 0 warnings\n")
    tried = items(prometheus, "--policy", tmp_path / "policy.yaml", "--holidays=04-03")["shop"]
    assert tried["present"].pop("hours") == f"uptime {OFFICE}, from rule hours-1"
    assert tried["present"].items() <= tried["suggested"].items() and tried["present"]["missedHours"] == 11.5


def test_a_gap_and_a_short_retention_are_named(prometheus):
    done = suggest(prometheus, "--since=35d", "-o", "json")
    assert "Not seen: Mon 02 Mar 00:00 UTC to Mon 09 Mar 00:00 UTC: the data begins later" in done.stderr
    result = json.loads(done.stdout)
    assert [gap["until"] for gap in result["gaps"]] == ["2026-03-09T00:00:00Z", "2026-03-18T12:00:00Z"]
    assert {item["namespace"]: item for item in result["items"]}["shop"]["suggested"]["uptime"] == OFFICE


def test_a_query_that_leaves_out_the_quiet_ones(prometheus):
    assert items(prometheus, query="visits > 0")["shop"]["suggested"]["uptime"] == OFFICE
    done = suggest(prometheus, "-n", "shop", query='visits{namespace="shop"} > 0')
    assert "remove a filter" in done.stderr and "No suggestion: the data is too short" in done.stdout


def test_a_partial_answer_is_no_quiet(relay):
    def lose_weekdays(parameters, answer):
        if parameters["start"] < "2026-03-27":
            for series in answer["data"]["result"]:
                series["values"] = [[time, "0"] for time, _ in series["values"]]
            answer["warnings"] = ["a store is down"]
        return answer

    done = suggest(relay(lose_weekdays), "-n", "shop", code=1)
    assert "a store is down" in done.stderr and "No suggestion: the data is too short" in done.stdout


def test_an_answer_that_is_too_large_is_asked_for_in_parts(prometheus, relay):
    def refuse_days(parameters, answer):
        is_long = seconds(parameters["end"]) - seconds(parameters["start"]) > 12 * 3600
        return {"error": "query processing would load too many samples into memory"} if is_long else answer

    assert items(relay(refuse_days)) == items(prometheus)


def test_progress_shows_on_a_terminal(relay, tmp_path):
    (tmp_path / "cluster.json").write_text(json.dumps(CLUSTER))
    url, (screen, terminal) = relay(lambda _, answer: time.sleep(0.03) or answer), pty.openpty()
    subprocess.run([BINARY, "suggest", "-f", tmp_path / "cluster.json", f"--at={NOW}", f"--prometheus={url}", "--activity-query=visits"],
                   stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    assert b"Reading Prometheus: " in os.read(screen, 4000)


@pytest.mark.parametrize(("arguments", "query", "code", "cause"), [
    ([], "sum(visits)", 1, "no series has the label namespace"), ([], "absent_metric", 1, "returns nothing"),
    ([], "visits{", 1, "Prometheus says"), ([], "", 2, "--activity-query"), (["--since=28"], "visits", 2, "less than a day"),
    (["--since=900d"], "visits", 2, "at most 400 days"), (["deploy/web"], "visits", 2, "whole namespaces"),
    (["-n", "nowhere"], "visits", 1, "found no workload"),
    (["-n", "shop", "--exclude-namespaces=shop"], "visits", 1, "is excluded")])
def test_mistakes_are_named(prometheus, arguments, query, code, cause):
    assert cause in suggest(prometheus, *arguments, query=query, code=code).stderr


def test_nothing_is_called_unused_for_longer_than_the_data_reaches(prometheus):
    def unused(length):
        done = run("report", "-f", "-", f"--at={NOW}", f"--prometheus={prometheus}", "--activity-query=visits", f"--unused={length}",
                   "-o", "name", stdin=json.dumps(CLUSTER))
        return done.returncode, sorted(done.stdout.split())

    assert (unused("21d"), unused("60d")) == ((0, ["namespace/unnamed", "namespace/unused"]), (1, []))


def test_an_uptime_of_dated_spans_alone_gives_its_zone(prometheus):
    assert items(prometheus, "--default-uptime=last Sat 08:00-20:00 Asia/Tokyo")["shop"]["timeZone"] == "Asia/Tokyo"
