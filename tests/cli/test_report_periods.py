"""What `report` says of several months and clusters, and of teams that change."""

import json

import pytest

from dump import as_list, changed
from objects import run
from reports import MONTHS, QUARTER, ledger, month_of, report

GPU = "nvidia.com/gpu"


def of(ledgers, *arguments):
    return json.loads(report("--cpu-price=1", "-o", "json", *arguments, cluster=as_list(ledgers), at=None))


def money(rows, key="name"):
    return {row[key]: row["money"] for row in rows}


def test_a_range_is_the_sum_of_its_months_under_any_grouping_or_filter():
    whole = of(QUARTER, "--month=2026-10..2026-12", "--group-by=team")
    assert money(whole["groups"]) == {"old": 5100, "new": 1590, "lab": 30}
    assert money(whole["namespaces"], "namespace") == {"shop": 6690, "lab": 30}
    assert [row["hoursAsleep"] for row in whole["groups"] + whole["namespaces"]] == [300, 100, 200, 300, 300]
    assert of(QUARTER, "--month=2026-10..2026-12", "-l", "team=old")["total"]["money"] == 5100


def test_two_dumps_keep_the_teams_of_a_namespace_of_the_same_name():
    dumps = [changed(month_of("2026-12", shop={"team": team, "cores": cores}), metadata__uid=team) for team, cores in [("a", 1), ("b", 2)]]
    result = of(dumps, "--month=2026-12", "--group-by=team")
    assert money(result["groups"]) == {"a": 1, "b": 2} and result["namespaces"][0]["hoursAsleep"] == 100
    done = run("report", "-f", "-", "--month=2026-12", "--cpu-price=1", "-o", "csv", stdin=json.dumps(as_list(dumps)))
    assert "Several ledgers are added up in 2026-12 (2)" in done.stderr


def test_what_an_earlier_release_did_not_record_is_unknown_everywhere():
    ledgers = [MONTHS[1], month_of("2027-01", shop_dev={"team": "shop", "cores": 1, "gpus": 5}, ml={"team": "ml", "cores": 1, "gpus": 7})]
    arguments = ["--month=2026-12..2027-01", "--group-by=team", f"--price={GPU}=2"]
    result = of(ledgers, *arguments)
    assert {row["name"]: row["resourceHoursFreed"] for row in result["groups"]} == {"": None, "shop": None, "ml": {GPU: 7}}
    assert result["total"]["resourceHoursFreed"] is None and any("2026-12" in one and "the money lacks" in one for one in result["caveats"])
    table = report(*arguments, cluster=as_list(ledgers), at=None)
    assert "unknown" in next(line for line in table.splitlines() if line.startswith("total"))


def test_a_month_that_is_missing_is_named():
    assert "it lacks all of 2026-09" in of(QUARTER, "--month=2026-09..2026-12")["gaps"]


def test_a_full_ledger_says_which_detail_it_gave_up():
    full = month_of("2026-12", shop={"team": "a", "cores": 9}, **{"": {"team": "a", "cores": 3}})
    result = of([full], "--month=2026-12", "--group-by=team")
    assert money(result["namespaces"], "namespace") == {"shop": 9, "(others)": 3} and money(result["groups"]) == {"a": 12}
    assert any("was full" in one for one in result["caveats"])


def test_mornings_go_by_a_namespaces_latest_team_and_have_their_date():
    def names(team):
        return [row["namespace"] for row in of(QUARTER, "--mornings", "-l", f"team={team}")["mornings"]]

    assert (names("old"), names("new")) == ([], ["shop"])
    assert "Tue 01 Dec" in report("--mornings", cluster=as_list(QUARTER), at=None)


@pytest.mark.parametrize("columns", [80, 120])
def test_the_table_shows_what_fits_and_only_the_groups(columns):
    def table(*arguments):
        done = run("report", "-f", "-", "--month=2026-12", "--cpu-price=1", "--group-by=team", *arguments,
                   stdin=json.dumps(as_list(QUARTER)), env={"COLUMNS": str(columns)})
        return done.stdout.partition("\nTEAM")[2].splitlines()

    assert max(map(len, table())) <= columns and GPU.upper() in table()[0] and "-o wide shows" in table()[-1]
    assert len(table("-o", "wide")[0]) > columns and [line.split()[0] for line in table("-o", "wide")[1:]] == ["lab", "new", "total"]


def test_a_ledger_of_format_one_that_is_damaged_beside_its_first_file_keeps_its_savings():
    old = ledger("2026-12", 744, "2027-01-01", shop=("a", 5, 0, 0))
    old["binaryData"] |= {"costs.json.gz": "AAAA", "mornings.json.gz": "AAAA"}
    assert of([old], "--month=2026-12")["total"]["money"] == 5
