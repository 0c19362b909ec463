"""The portal's page in a real browser, with a running daemon."""

import base64
import json
import subprocess
import time
import urllib.parse

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By

from dump import changed
from installation import ADMIN, STRANGER, TESTER, VIEWER, Portal, stopping
from issuer import Issuer
from objects import deployment, hpa, resource, statefulset
from plane import timestamp, wait_for
from portal_page import HOSTILE, crowd, end_of, row
from proxy import Proxy, delaying, refusal
from relay import Relay
from reports import ledger
from space import eventually


def test_a_tester_wakes_extends_and_goes_back_by_keyboard(installed, page):
    ingress = resource("networking.k8s.io/v1", "Ingress", "web", {"rules": [{"host": "a.example"}]})
    team = installed.team(deployment(), statefulset(), ingress, limit="brief", team="keys")
    page.browser.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Kolkata"})
    page.browser.get_log("performance")
    page.open(TESTER, "?q=team%3Dkeys").says(row(team), "Asleep")
    installed.kubelet.stuck.add(team.name)
    page.press("/")
    wait_for(lambda: page.press(Keys.TAB) or page.focused() == f"Wake: {team.name}", "the button", 10)
    page.press(Keys.ENTER)
    page.says("dialog", "allows at most 3 hours")
    assert page.focused() == "2 hours" and page.text("#lengths :disabled + span") == "4 hours|8 hours|1 day"
    page.says("#consequence", "2 workloads will wake now").press(Keys.ARROW_LEFT, Keys.TAB, HOSTILE, Keys.ENTER)

    page.says(row(team), "Waking 0 of 2 ready").says(row(team), "Wake requested by tester@example.com, until")
    installed.kubelet.stuck.clear()
    page.says("#toasts", f"{team.name} is ready").says(row(team), HOSTILE).says(row(team), "You may wake it, but not put it to sleep")
    local = time.gmtime(end_of(team) + 5.5 * 3600)
    assert f"{(local.tm_hour - 1) % 12 + 1}:{local.tm_min:02}" in page.text(row(team))
    assert end_of(team) == pytest.approx(time.time() + 3600, abs=90)
    assert page.find(row(team) + " .links a").get_attribute("href") == "http://a.example/" and page.text("img") == ""

    first_end = end_of(team)
    assert page.focused().endswith(team.name)
    page.act(team, "extend")
    assert page.focused() == "+ 2 hours"
    page.confirm()
    assert end_of(team) == first_end + 7200
    page.act(team, "cancel")
    page.says("dialog", "2 workloads will be put down at once").confirm()
    page.says(row(team), "Asleep")
    messages = [json.loads(entry["message"])["message"] for entry in page.browser.get_log("performance")]
    urls = {message["params"]["request"]["url"] for message in messages if message["method"] == "Network.requestWillBeSent"}
    assert {url for url in urls if not url.startswith((page.portal.url, "data:"))} == set() and len(urls) > 4


def test_a_wake_that_fails_shows_its_cause(installed, page):
    broken = deployment("api")
    broken["spec"]["template"]["spec"]["containers"][0]["image"] = "missing:1"
    team = installed.team(deployment(), broken)
    page.open(TESTER, f"?namespace={team.name}").act(team, "wake")
    page.confirm()
    page.says("#summary", "Failing to wake 1 of 2 ready").says("#summary .failure", "ImagePullBackOff: Back-off pulling image missing:1")
    page.says("#toasts .failed", "is failing to wake").says("#workloads .failed", "Waking")
    page.says("#workloads .failure", "Fix: check the image")


def test_a_viewer_and_a_stranger_are_told_before_any_click(installed, page):
    team = installed.team()
    page.open(VIEWER).says(row(team), "ask for the role downscaler-waker")
    assert page.text("#rows button") == "" and not page.find("#choose-all").is_enabled()
    page.open(STRANGER).says("#found", "no namespace that you may see")
    page.says("#identity", "stranger@example.com, with the groups staff, strangers")
    page.open(STRANGER, f"?namespace={team.name}").says("#summary", "you may not see it")


def test_several_go_to_sleep_once_that_is_confirmed(installed, page):
    one, two, other = (installed.team(asleep=False, team=name) for name in ["many", "many", "other"])
    page.open(ADMIN).find("#search").send_keys("team=many")
    assert page.text("#rows h2").split("|") == sorted([one.name, two.name]) and "q=team%3Dmany" in page.browser.current_url
    page.find("#choose-all").click()
    page.find("[data-key='all sleep']").click()
    page.says("dialog", "Put 2 namespaces to sleep?").press(Keys.ENTER)
    assert not page.find("dialog").is_displayed() and one.writes("namespaces") == []
    page.find("[data-key='all sleep']").click()
    page.confirm()
    page.says(row(one), "Asleep until").says(row(two), "Sleep requested by admin@example.com")
    assert [space.created[0].replicas() for space in (one, two, other)] == [0, 0, 3]

    page.find(row(one) + " h2 a").click()
    page.says("h1", one.name).browser.back()
    assert page.says("h1", "Namespaces").find("#search").get_attribute("value") == "team=many" and not page.text(row(other))


def test_cancel_stops_a_bulk_action_and_says_how_many_were_done(installed, page):
    spaces, proxy = crowd(installed, 6, "halted"), Proxy(installed.plane)
    proxy.rule = delaying("PATCH ", 1)
    with stopping(installed.another_portal(server=proxy.url)) as portal:
        page.open(ADMIN, "?q=halted", portal.url).says(row(spaces[-1]), "Asleep").choose_all("wake").submit().says("#confirm", "1 of 6")
        page.find("#dismiss").click()
        page.act(spaces[-1], "wake")
        page.says("#toasts", "Stopped. The request is on 2 of 6 namespaces. Not tried: 4.")
        assert page.text("#question") == f"Wake {spaces[-1].name}" and page.find("dialog").is_displayed()
    assert [bool(space.wakes()) for space in spaces] == [True] * 2 + [False] * 4


def test_each_failed_row_keeps_its_error_and_messages_cover_no_button(installed, page):
    good, *refused = crowd(installed, 3, "mixed")
    page.browser.set_window_size(400, 700)
    page.open(TESTER, "?q=mixed&phase=asleep").says(row(refused[-1]), "Asleep").choose_all("wake").says("#consequence", "3 workloads")
    for space in refused:
        installed.kubectl(f"-n {space.name} delete rolebinding wakers")
        installed.kubectl(f"-n {space.name} create rolebinding viewers --clusterrole=viewer --group=testers")
    page.confirm()
    page.says("#toasts", "on 1 of 3 namespaces. Failed: 2.").says(row(good), "Awake until")
    assert [page.text(row(space) + " .refused").startswith("You may not do that") for space in refused] == [True, True]
    assert page.find("#toasts").rect["y"] >= page.find("#page").rect["y"] + page.find("#page").rect["height"] - 1
    page.find(row(refused[0]) + " .refused button").send_keys(Keys.ENTER)
    assert len(page.text(".refused").split("|")) == 1


def test_the_end_and_the_reason_are_checked_and_a_failed_save_keeps_them(installed, page):
    team = installed.team()
    page.open(TESTER, f"?namespace={team.name}").act(team, "wake")
    page.pick("Until…")
    assert page.find("[type=time]").get_attribute("value")
    page.find("[type=date]").send_keys("01")
    page.submit().says("#objection", "Complete the date")
    page.browser.execute_script("document.querySelector('[type=date]').value = '2036-01-07'")
    page.submit().says("#objection", "days away")
    page.find("[type=date]").send_keys(Keys.BACKSPACE)
    page.pick("4 hours")
    page.find("#why input").send_keys("é" * 81)
    page.submit().says("#objection", "162 bytes, and the limit is 160")
    page.find("#why input").send_keys(Keys.BACKSPACE)
    page.browser.execute_cdp_cmd("Network.setExtraHTTPHeaders", {"headers": {}})
    page.submit().says("#objection", "Sign in again in a new tab")
    assert team.writes("namespaces") == []
    page.browser.execute_cdp_cmd("Network.setExtraHTTPHeaders", {"headers": TESTER})
    page.confirm()
    assert end_of(team) == pytest.approx(time.time() + 4 * 3600, abs=90) and team.wakes()[0]["reason"] == "é" * 80


def test_each_confirmation_says_what_the_write_then_does(installed, page):
    team, evening = installed.team(deployment(), statefulset(wake_until=timestamp(600)), asleep=False), timestamp(5 * 3600)
    team.annotate(downtime=f"from {evening}")
    page.open(ADMIN, f"?namespace={team.name}").act(team, "sleep")
    page.says("#consequence", "1 workload will be put down at once").says("#consequence", "StatefulSet db will not follow").confirm()
    eventually(lambda: [live.replicas() for live in team.created], [0, 2])
    page.says("#summary", "Sleep requested").act(team, "cancel")
    page.says("#consequence", "1 workload will wake now").confirm()
    team.created[1].annotate(wake_until=None)
    page.says("#summary", "Keep awake").act(team, "wake")
    page.confirm()
    assert team.wakes()[0]["until"] > evening


def test_a_search_that_cannot_be_read_gets_a_hint(installed, page):
    east, west = (installed.team(office=name, tier="search") for name in ["east", "west"])
    for words, names in [("east", [east]), ("office notin (east), tier=search", [west]), ("office in (east, west)", [east, west])]:
        page.open(ADMIN, "?" + urllib.parse.urlencode({"q": words})).says(row(names[-1]), "Asleep")
        assert page.text("#rows h2").split("|") == sorted(space.name for space in names)
    page.open(ADMIN, "?q=office+in+east").says("#found", "That cannot be read")


def test_savings_print_whole_keep_their_order_and_warn_of_a_dropped_label(installed, page):
    teams = {f"old-{number:03}": ("", number, 0, 0) for number in range(120)}
    installed.plane.call("POST", "/api/v1/namespaces/downscaler/configmaps", ledger("2026-10", 744, "2026-11-01", ["team"], **teams))
    wait_for(lambda: "2026-10" in json.dumps(installed.portal.call("savings", VIEWER)))
    page.open(VIEWER, "?view=savings&period=2026-10").find("#breakdown .more").click()
    assert page.focused() == "Show only the first 50"
    page.find("#breakdown th[data-key=name] button").click()
    page.find("#search").send_keys("old")
    assert page.text("#breakdown tbody td:first-child").split("|") == sorted(teams)
    page.browser.refresh()
    assert page.says("#breakdown tbody", "old-000").text("#breakdown tbody tr:last-child").startswith("old-049")

    pdf = base64.b64decode(page.browser.print_page())
    sheets = subprocess.run(["pdftotext", "-layout", "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode().split("\f")
    assert "only for what matches “old”" in sheets[0] and all(name in "".join(sheets) for name in teams)
    assert ["Namespace" in sheet for sheet in sheets if "old-0" in sheet] in ([True] * count for count in range(2, 9))
    page.open(VIEWER, "?view=savings&q=team%3Dshop").says("#dropped", "2026-10 had no room for these labels: team")


class Streams:
    """What the page does about its event streams from now on."""

    def __init__(self, page, relay):
        self.run, self.relay = page.browser.execute_script, relay
        eventually(lambda: page.text("#banners"), "")
        self.run("""window.seen = {headlines: [], streams: 0, cluster: null};
            const note = () => seen.headlines.push(...[...banners.querySelectorAll("b")].map((one) => one.textContent));
            new MutationObserver(note).observe(banners, {childList: true});
            const plain = fetch;
            window.fetch = (url, options) => {
                if (url.endsWith("/events")) Object.assign(seen, {streams: seen.streams + 1, cluster: live.cluster});
                return plain(url, options);
            };""")

    def headlines(self):
        return set(self.run("return seen.headlines"))

    def cut(self, meanwhile=lambda: None):
        """Returns at the first event of the next stream."""
        before = self.run("return seen.streams")
        self.relay.cut()
        wait_for(lambda: self.run("return seen.streams") > before, "another stream")
        meanwhile()
        wait_for(lambda: self.run("return live.cluster !== seen.cluster"), "its first event")


def test_a_stream_that_is_cut_raises_no_banner_and_an_outage_keeps_the_page(installed, page):
    team, proxy = installed.team(), Proxy(installed.plane)
    with stopping(installed.another_portal(server=proxy.url)) as portal, Relay(portal.port) as relay:
        page.open(ADMIN, f"?namespace={team.name}", relay.url).says("#workloads", "Asleep")
        streams = Streams(page, relay)
        for _ in range(3):
            streams.cut()
        assert streams.headlines() == set()
        proxy.rule = lambda link, head: refusal(503)
        page.says("#banners", "has lost the cluster")
        for _ in range(2):
            streams.cut()
        wait_for(lambda: page.browser.execute_script("return !live.cluster.rightsKnown"), "the rights to run out", 70)
        assert "Asleep" in page.text("#summary") and "web" in page.text("#workloads")
        assert streams.headlines() - {"Your rights could not be checked."} == {"The portal has lost the cluster."}


def test_a_slow_next_stream_raises_no_banner_and_a_silent_one_does(installed, page):
    with Relay(installed.portal.port) as relay:
        streams = Streams(page.open(ADMIN, url=relay.url), relay)
        streams.cut()
        relay.passing.clear()
        streams.cut(meanwhile=lambda: (time.sleep(4.5), relay.passing.set()))
        assert streams.headlines() == set()
        relay.passing.clear()
        relay.cut()
        page.says("#banners", "The portal did not answer").says("#link", "Not live")
        relay.passing.set()
        page.says("#link", "Live")


def test_a_page_that_was_hidden_for_a_moment_raises_no_banner(installed, page):
    with Relay(installed.portal.port) as relay:
        streams = Streams(page.open(ADMIN, url=relay.url), relay)
        streams.run("""for (const value of [true, false]) {
            Object.defineProperty(document, "hidden", {value, configurable: true});
            document.dispatchEvent(new Event("visibilitychange"));
        }""")
        wait_for(lambda: streams.run("return seen.streams > 0 && live.link === 'open'"), "another stream")
        assert streams.headlines() == set()


def test_a_namespace_shows_its_week_rules_and_fixes_live(installed, page):
    team = installed.team(deployment(downtime_replicas=1), hpa(), statefulset(downtime_replica=HOSTILE))
    page.open(VIEWER, f"?namespace={team.name}").says("#workloads", "HPA web: 1 to 1; 2 to 10 by day")
    page.says("#workloads", "0 replicas; 2 by day").says(".caution", "Fix: the nearest is")
    page.find("#workloads summary").click()
    page.says("#workloads dl", f"always\nnamespace {team.name}")
    assert [cell.get_attribute("title").partition(": ")[2] for cell in page.browser.find_elements(By.CSS_SELECTOR, "#week i")[::50]] == [
        "100% of the workloads asleep"] * 4
    assert page.find("#week i").value_of_css_property("background-color") != "rgba(0, 0, 0, 0)"
    team.day()
    page.says("#workloads", "HPA web: 2 to 10\n").says("#workloads dl", "never")
    assert page.focused() == "Settings and their sources"


def test_savings_by_team_and_month(installed, page):
    team = installed.team(deployment(cpu="1"), team="savers")
    month = ledger("2026-11", 240, "2026-12-01", **{team.name: ("savers", 10, 2, 0), "gone": ("savers", 4, 0, 0)})
    installed.plane.call("POST", "/api/v1/namespaces/downscaler/configmaps", month)
    wait_for(lambda: "2026-11" in json.dumps(installed.portal.call("savings", VIEWER)))
    page.open(VIEWER, "?view=savings&q=team%3Dsavers&period=2026-11&grouping=team").says("#totals", "252.00 EUR")
    page.says("#totals", "7.00 EUR\nin part of 2026-11").says("#breakdown tbody", "savers\t7.00").says("#months", "only partly covered")
    page.open(TESTER, "?view=savings&q=team%3Dsavers").says("#totals", "5.00 EUR")


def test_stale_data_never_looks_fresh(installed, page):
    team = installed.team()
    with stopping(installed.another_portal()) as portal:
        page.open(ADMIN, url=portal.url)
        installed.kubectl("-n downscaler scale deployment downscaler --replicas=0")
        page.says("#banners", "The daemon is scaled to zero")
        installed.kubectl("-n downscaler create configmap downscaler-control")
        installed.kubectl("-n downscaler annotate configmap downscaler-control downscaler/paused-until=forever")
        page.says("#banners", "The whole cluster is paused").says(row(team), "Paused until it is resumed")
        installed.kubectl("-n downscaler delete configmap downscaler-control")
        installed.kubectl("-n downscaler scale deployment downscaler --replicas=1")
        eventually(lambda: page.text("#banners"), "")
    page.says("#banners", "What you see is from").says("#link", "Not live")
    assert not page.find(row(team) + " button").is_enabled() and "grayscale" in page.find("#rows").value_of_css_property("filter")
    team.day()
    with stopping(installed.another_portal(f"--port={portal.port}")):
        page.says(row(team), "Awake").says("#link", "Live")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_view_fits_a_phone_and_every_control_has_a_name(installed, page, scheme):
    team = installed.team(changed(deployment(), metadata__name="w" * 52), purpose="p" * 63)
    page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
    page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                 {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True})
    for query, last in [("", row(team)), (f"?namespace={team.name}", "#week i"), ("?view=savings", "#breakdown td")]:
        page.open(ADMIN, query).find(last)
        assert page.browser.execute_script("return [document.querySelector('#page').scrollWidth, innerWidth]") == [360, 360], query
        nodes = page.browser.execute_cdp_cmd("Accessibility.getFullAXTree", {})["nodes"]
        controls = [node for node in nodes if node.get("role", {}).get("value") in ("button", "link", "checkbox", "searchbox", "combobox")]
        assert len(controls) > 3 and all(node["name"]["value"] for node in controls), query
    assert (page.find("body").value_of_css_property("background-color") == "rgba(17, 20, 27, 1)") == (scheme == "dark")
    page.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_through_a_real_oauth2_proxy_a_forged_header_gets_nowhere(installed, page):
    team, issuer = installed.team(), Issuer.start(installed.plane.folder / "tls.key")
    issuer.claims = {"email": "tester@example.com", "email_verified": True, "groups": ["testers", "system:masters"]}
    with installed.behind_oauth2_proxy(issuer) as port:
        assert page.portal.status(f"namespaces/{team.name}/wake", ADMIN, {"for": "1h"}, port=port) == 401
        for path in ["/readyz/../api/v1/namespaces", "/api/v1/namespaces?/readyz"]:
            assert page.portal.status(path, ADMIN, port=port) in (301, 401)

        page.open(ADMIN, f"?namespace={team.name}", f"http://127.0.0.1:{port}/").says("#user", "tester@example.com")
        forged = page.browser.execute_script(
            "return fetch(arguments[0], {method: 'POST', headers: {'Content-Type': 'application/json'}, body: arguments[1]})"
            ".then((reply) => reply.status)", f"api/v1/namespaces/{team.name}/sleep", '{"for": "1h"}')
        assert forged == 403
        page.act(team, "wake")
        page.confirm()
        page.says("#summary", "Awake until")
        assert team.wakes()[0]["by"] == "tester@example.com"


def test_on_a_laptop_the_link_signs_in_and_leaves_the_url(installed, page):
    team = installed.team()
    with stopping(Portal(installed.plane.kubeconfig, "ui")) as portal:
        page.browser.get(portal.url)
        page.says("#banners", "Open the link that downscaler ui printed")
        page.open({}, url=portal.link).says(row(team), "Asleep")
        assert page.browser.current_url == portal.url
        page.open({}, url=portal.url).act(team, "wake")
        page.confirm()
        page.says(row(team), "Awake until")


def test_a_weekend_is_booked_and_each_wake_shows_its_owner_and_ends_alone(installed, page):
    team = installed.team()
    installed.portal.call(f"namespaces/{team.name}/wake", ADMIN, {"for": "1h", "id": "ci-7"})
    page.open(TESTER, f"?namespace={team.name}").says("#summary", "Wake “ci-7” by admin@example.com").act(team, "book")
    page.says("#consequence", "Nothing is scaled now").confirm()
    page.says("#summary", "” by tester@example.com, from ")
    [booking] = [wake for wake in installed.portal.listed()[team.name]["wakes"] if wake["id"] != "ci-7"]
    assert time.strptime(booking["from"], "%Y-%m-%dT%H:%M:%SZ").tm_wday == 5
    page.act(team, "end ci-7")
    page.says("#consequence", "1 workload will be put down").confirm()
    page.says("#toasts", "still has 1 other wake")
    installed.portal.shows(team.name, phase="asleep", wakes=[booking], nextChange=booking["from"])


def test_one_workloads_wake_or_pause_does_not_stand_for_the_namespace(installed, page):
    team = installed.team(deployment(), statefulset())
    team.created[1].annotate(wake_until=timestamp(3 * 86400))
    page.open(ADMIN, f"?namespace={team.name}").says("#summary", "Partly asleep").says("#summary .actions", "Wake")
    team.created[1].annotate(wake_until=None, paused_until=timestamp(3600))
    page.says("#summary", "Pause of workloads").says("#summary", "Partly asleep")
