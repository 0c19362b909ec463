"""The portal's dialogs do what they say, and its page tells of the past week. In a real browser, with a running daemon."""

import re
import time

import pytest
from selenium.webdriver import ActionChains, Keys

from installation import ADMIN, TESTER, stopping
from plane import timestamp
from portal_page import HOSTILE, crowd, end_of, row
from proxy import Proxy, delaying
from space import eventually


def book(page, start, end):
    """In hours from now."""
    page.browser.execute_script("""for (const [name, hours] of Object.entries(arguments[0])) {
        const input = document.querySelector(`#booking [name=${name}]`);
        input.value = onLocalClock(Date.now() + hours * 36e5);
        input.dispatchEvent(new Event("change", {bubbles: true}))}""", {"from": start, "until": end})
    return page


def test_the_past_week_is_drawn_and_its_entries_stay_text(installed, page):
    team = installed.team()
    page.open(TESTER, f"?namespace={team.name}").says("#entries", "Slept")
    installed.portal.call(f"namespaces/{team.name}/wake", ADMIN, {"for": "1h", "reason": HOSTILE})
    page.says("#entries", f"A wake: {HOSTILE}, asked by admin@example.com").says("#entries", "Ready")
    assert page.text("img") == "" and page.find("#past").rect["y"] < page.find("#week").rect["y"] and page.find("#past").rect["height"] > 50
    items = installed.portal.call(f"namespaces/{team.name}/history", TESTER)["items"]
    assert [item["event"] for item in items] == ["slept", "woke", "ready"]


def test_a_length_past_the_limit_gets_its_objection_at_once(installed, page):
    team = installed.team(limit="brief")
    installed.portal.call(f"namespaces/{team.name}/wake", ADMIN, {"id": "release", "from": timestamp(2 * 3600), "for": "2h"})
    page.open(TESTER, f"?namespace={team.name}").says("#summary", "release").act(team, "wake")
    page.says("#objection", "Together with “release” by admin@example.com")
    assert not re.search(r"\d{4}-\d\d-\d\dT", page.text("dialog")) and page.text("#consequence") == ""
    page.end_in(hours=5).says("#objection", "3 hours")
    page.submit()
    assert len(team.wakes()) == 1


def test_a_confirmation_ends_no_wake_that_it_did_not_show(installed, page):
    team = installed.team()
    installed.portal.call(f"namespaces/{team.name}/wake", ADMIN, {"for": "1h"})
    page.open(ADMIN, f"?namespace={team.name}").says("#summary", "Awake").act(team, "cancel")
    page.says("#consequence", "1 workload will be put down")
    installed.portal.call(f"namespaces/{team.name}/wake", TESTER, {"for": "2h"})
    page.submit()
    eventually(lambda: bool(page.text("#toasts") + page.text("#objection")), True)
    assert "tester@example.com" in [wake["by"] for wake in team.wakes()] and team.created[0].replicas() == 3


def test_a_wake_that_is_confirmed_before_its_preview_is_made_once(installed, page):
    team = installed.team()
    page.open(TESTER, f"?namespace={team.name}").hold_previews().act(team, "wake")
    page.press(Keys.ARROW_LEFT, Keys.TAB, "quick", Keys.ENTER, Keys.ENTER)
    page.says("#confirm", "Wake…").pass_previews().says("#toasts", f"Asked for {team.name} to be awake")
    assert end_of(team) == pytest.approx(time.time() + 3600, abs=90) and team.wakes()[0]["reason"] == "quick"
    assert page.text("#toasts").count("Asked for") == 1


def test_nothing_is_put_down_by_a_confirmation_that_came_before_the_preview(installed, page):
    team = installed.team(asleep=False)
    page.open(ADMIN, f"?namespace={team.name}").hold_previews().act(team, "sleep")
    page.find("#confirm").click()
    page.pass_previews().says("#objection", "Read what this does").says("#consequence", "1 workload will be put down")
    assert team.writes("namespaces") == []
    page.confirm()
    eventually(team.created[0].replicas, 0)


def test_an_early_confirmation_is_taken_back_by_cancel_or_by_another_choice(installed, page):
    team = installed.team()
    page.open(TESTER, f"?namespace={team.name}").hold_previews().act(team, "wake")
    page.press(Keys.ENTER)
    page.find("#dismiss").click()
    page.act(team, "wake")
    page.press(Keys.ENTER, Keys.ARROW_RIGHT)
    page.pass_previews().says("#consequence", "1 workload will wake now").says("#objection", "Nothing was saved yet")
    assert page.text("#confirm") == "Wake" and team.wakes() == []


def test_no_wake_is_shortened_by_a_confirmation_that_came_before_the_preview(installed, page):
    team = installed.team()
    installed.portal.call(f"namespaces/{team.name}/wake", ADMIN, {"for": "20h"})
    page.open(ADMIN, f"?namespace={team.name}").hold_previews().act(team, "shorten")
    page.press(Keys.ENTER)
    page.pass_previews().says("#objection", "Nothing was saved yet").says("#consequence", "Your wake will last only")
    assert end_of(team) > time.time() + 19 * 3600


@pytest.mark.parametrize("view", ["namespace", "q"])
def test_a_click_survives_a_change_beside_its_button(installed, page, view):
    team = installed.team()
    button = page.open(TESTER, f"?{view}={team.name}").find(f"main > :not([hidden]) [data-key='{team.name} wake']")
    ActionChains(page.browser).click_and_hold(button).perform()
    team.annotate(downtime=f"until {timestamp(86400)}")
    page.says("main > :not([hidden]) .status", "Asleep until")
    ActionChains(page.browser).release(button).perform()
    page.says("dialog[open] #question", f"Wake {team.name}")


def test_the_summary_of_a_stopped_action_appears_beside_older_errors(installed, page):
    spaces, proxy = crowd(installed, 4, "noisy"), Proxy(installed.plane)
    proxy.rule = delaying("PATCH ", 1)
    with stopping(installed.another_portal(server=proxy.url)) as portal:
        page.open(ADMIN, "?q=noisy", portal.url).says(row(spaces[-1]), "Asleep")
        page.browser.execute_script("toast('First error.', true); toast('Second error.', true)")
        page.choose_all("wake").submit().says("#confirm", "1 of 4").find("#dismiss").click()
        page.says("#toasts", "Stopped.").says("#toasts", "First error.").says("#toasts", "Second error.")


def test_a_booking_whose_reply_is_lost_may_be_saved_and_is_made_once(installed, page):
    team = installed.team()
    page.open(TESTER, f"?namespace={team.name}").act(team, "book")
    page.browser.execute_script("""const real = window.fetch;
        window.fetch = async (url, ...rest) => {
          const response = await real(url, ...rest);
          if (!String(url).endsWith("/wake")) return response;
          window.fetch = real;
          throw new TypeError("Failed to fetch")}""")
    page.submit().says("#objection", "It may have been saved")
    page.confirm()
    assert len(team.wakes()) == 1


def test_your_own_wake_is_shortened_in_one_way_and_another_only_by_a_tick(installed, page):
    team = installed.team()
    installed.portal.call(f"namespaces/{team.name}/wake", ADMIN, {"for": "20h", "reason": "release"})
    page.open(ADMIN, f"?namespace={team.name}").says("#summary", "release").act(team, "shorten")
    page.end_in(hours=3).end_in(hours=2).says("#consequence", "Your wake will last only until").confirm()
    assert end_of(team) < time.time() + 2.1 * 3600 and team.wakes()[0]["reason"] == "release"

    one, two = crowd(installed, 2, "longer")
    installed.portal.call(f"namespaces/{one.name}/wake", TESTER, {"for": "20h", "reason": "demo"})
    page.open(ADMIN, "?q=longer").says(row(one), "demo").choose_all("wake").end_in(hours=2).says("#also", "Also end the wake of")
    page.find("#also input").click()
    assert page.end_in(hours=1).says("#also", "Also end").find("#also input").is_selected()
    page.confirm()
    assert max(end_of(one), end_of(two)) < time.time() + 2 * 3600


def test_a_booking_of_many_is_undone_in_one_dialog(installed, page):
    spaces = crowd(installed, 3, "weekend")
    page.open(TESTER, "?q=weekend").says(row(spaces[-1]), "Asleep").choose_all("book")
    book(page, 30, 40).says("#consequence", "Nothing is scaled now").confirm()
    [name] = {wake["id"] for space in spaces for wake in installed.portal.listed()[space.name]["wakes"]}
    page.says(row(spaces[-1]), name).act(spaces[0], f"end {name}")
    page.says("#also", "Also end it in").find("#also input").click()
    page.confirm()
    assert [space.wakes() for space in spaces] == [[], [], []]


def test_a_bulk_wake_stops_when_the_cluster_is_lost(installed, page):
    spaces, proxy = crowd(installed, 4, "cut"), Proxy(installed.plane)

    def lose_it_after_one(link, head):
        if spaces[0].wakes():
            link.close()

    with stopping(installed.another_portal(server=proxy.url)) as portal:
        page.open(ADMIN, "?q=cut", portal.url).says(row(spaces[-1]), "Asleep").choose_all("wake").says("#consequence", "4 workloads")
        proxy.rule = lose_it_after_one
        page.submit().says("#objection", "Stopped.").says("#objection", "cluster")
        assert "may not" not in page.text("body")
    assert [bool(space.wakes()) for space in spaces] == [True, False, False, False]
