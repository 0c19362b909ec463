"""The page of `report --html`, in a real browser."""

import json

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.common.by import By

from browser import chromium
from dump import as_list, bare_pod, changed, node, pods
from objects import OFFICE, deployment, hpa
from reports import API, CLUSTER, HOSTILE, MONTHS, QUARTER, TEAMS, WEB, placed, report

PRICES = ["--cpu-price=0.04", "--memory-price=0.005", "--currency=EUR"]
NAMES = "#namespaces tbody td:first-child"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


def texts(browser, selector):
    return browser.execute_script("return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)


def test_the_page(browser, tmp_path):
    report("--html", tmp_path / "week.html")
    browser.get("about:blank")
    browser.get_log("performance")
    browser.get((tmp_path / "week.html").as_uri())
    assert texts(browser, NAMES) == ["shop", HOSTILE, "finance"]
    assert browser.title == "Downscaler report" and not browser.find_elements(By.TAG_NAME, "img")
    assert "node-pinned" in texts(browser, "#findings")[0] and "2 of 3" in texts(browser, "#nodes")[0]

    browser.find_element(By.CSS_SELECTOR, "#namespaces th[data-key=cpuCores] button").click()
    assert texts(browser, NAMES) == ["shop", "finance", HOSTILE]
    browser.find_element(By.CSS_SELECTOR, "#namespaces th[data-key=cpuCores] button").click()
    assert texts(browser, NAMES)[0] == HOSTILE

    browser.find_element(By.ID, "filter").send_keys("SHO")
    cells = [cell.get_attribute("title") for cell in browser.find_elements(By.CSS_SELECTOR, "#heat i")]
    assert texts(browser, NAMES) == ["shop"] and len(cells) == 168
    assert cells[5:7] == ["Fri 08 Jan 17:00: 0% asleep, 5 cores requested", "Fri 08 Jan 18:00: 80% asleep, 1 cores requested"]
    assert browser.find_element(By.CSS_SELECTOR, "#chart .requested").size["width"] > 100

    messages = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    urls = [message["params"]["request"]["url"] for message in messages if message["method"] == "Network.requestWillBeSent"]
    assert [url for url in urls if url.startswith(("http", "file"))] == [(tmp_path / "week.html").as_uri()]
    assert browser.get_log("browser") == []


@pytest.mark.parametrize("size", [0, 700])
def test_the_page_at_other_sizes_in_light_and_dark(browser, tmp_path, size):
    report("--html", tmp_path / "week.html", cluster=as_list([placed(WEB, f"team-{number}") for number in range(size)]))
    browser.get((tmp_path / "week.html").as_uri())
    assert len(texts(browser, NAMES)) == min(size, 50) and "NaN" not in browser.find_element(By.TAG_NAME, "body").text
    backgrounds = set()
    for scheme in ["light", "dark"]:
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
        backgrounds.add(browser.find_element(By.TAG_NAME, "body").value_of_css_property("background-color"))
    assert len(backgrounds) == 2 and browser.get_log("browser") == []


@pytest.fixture
def page(browser, tmp_path):
    def show(*arguments, **more):
        report("--html", tmp_path / "page.html", *arguments, **more)
        browser.get("about:blank")
        browser.get((tmp_path / "page.html").as_uri())
        return browser

    yield show
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
    assert browser.get_log("browser") == []


def narrow_to(browser, words):
    field = browser.find_element(By.ID, "filter")
    field.send_keys(Keys.CONTROL, "a")
    field.send_keys(words)


def seen(browser, selector):
    return browser.find_element(By.CSS_SELECTOR, selector).text


def resize(browser, width):
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": True})


def overflowing(browser, selector):
    return browser.execute_script("""return [...document.querySelectorAll(arguments[0])]
        .filter(e => e.getBoundingClientRect().right > document.documentElement.clientWidth).map(e => e.textContent)""", selector)


def test_a_filter_shows_the_namespaces_own_workloads_and_the_nodes_that_it_pins(page):
    large = [placed(deployment(f"large-{number}", cpu="2"), "big") for number in range(12)]
    small = placed(deployment("tiny", 1, cpu="10m"), "small")
    browser = page(cluster=as_list(large, small, node("a"), node("b"), placed(bare_pod(), "small")))
    assert "tiny" not in seen(browser, "#awake")
    narrow_to(browser, "small")
    assert "Deployment small/tiny" in seen(browser, "#awake")
    assert "node-pinned" in seen(browser, "#findings") and "Node a (cluster-wide)" in seen(browser, "#findings")
    assert "for the whole cluster" in seen(browser, "section:has(#nodes) h2")
    narrow_to(browser, "big")
    assert seen(browser, "#findings") == "None."


def test_the_filter_is_in_the_url_and_comes_back(page):
    browser = page(cluster=as_list(TEAMS))
    narrow_to(browser, "team=shop, *2")
    link = browser.current_url
    for come_back in [browser.back, lambda: browser.get(link)]:
        browser.get("about:blank")
        come_back()
        assert browser.find_element(By.ID, "filter").get_attribute("value") == "team=shop, *2"
        assert texts(browser, NAMES) == ["shop-dev2"]


def test_lists_patterns_and_labels_give_their_total(page):
    browser = page(*PRICES, "--group-by=team", cluster=as_list(TEAMS))
    assert texts(browser, "#groups tbody td:first-child") == ["(none)", "pay", "shop"]
    for words, cores in [("shop-dev, payments-dev", 15), ("shop-*", 9), ("team=shop", 9),
                         ("Team = shop, team=pay", 21), ("team!=shop", 36)]:
        narrow_to(browser, words)
        assert f"{cores * 118:,}\ncore-hours freed" in seen(browser, "#figures"), words
    narrow_to(browser, "<b>nothing")
    assert "No namespace matches \u201c<b>nothing\u201d" in seen(browser, "body") and "0.00 " not in seen(browser, "body")


def test_a_peak_hides_no_sleep(page):
    rush = placed(deployment(replicas=2, cpu="1", uptime=OFFICE, peak="Mon-Fri 09:00-17:00 UTC", peak_replicas=12), "a")
    batch = placed(deployment("batch", 8, cpu="1", uptime="Mon-Fri 18:00-23:00 UTC"), "b")
    browser = page(cluster=as_list(rush, batch), at="2027-01-12T12:00:00Z")
    assert browser.find_element(By.CSS_SELECTOR, "#heat i").get_attribute("title") == "Tue 12 Jan 12:00: 40% asleep, 12 cores requested"
    assert seen(browser, "#figures b") == f"{round(100 * (2 * 118 + 8 * 143) / (10 * 168 + 10 * 40))}%"
    line, area = (browser.find_element(By.CSS_SELECTOR, "#chart ." + name).rect for name in ["sleepless", "requested"])
    assert line["y"] < area["y"]


def test_nothing_moves_onto_a_cordoned_node_and_what_needs_no_sleep_is_told_apart(page):
    light, heavy = deployment("light", 1, cpu="1"), deployment("heavy", 1, cpu="1500m")
    sleeper = deployment("sleeper", 1, cpu="3500m", uptime=OFFICE)
    browser = page(cluster=as_list(light, heavy, node("live"), changed(node("cordoned"), spec__unschedulable=True),
                                   pods(light, "live"), pods(heavy, "cordoned")))
    assert texts(browser, "#nodes details") == ["1 without any sleepcordoned"] and "None thanks to sleep" in seen(browser, "#nodes")
    browser = page(cluster=as_list(sleeper, node("full"), node("empty"), pods(sleeper, "full")))
    assert texts(browser, "#nodes details") == ["1 thanks to sleepfull", "1 without any sleepempty"]


def test_it_is_legible_on_a_phone(page, browser):
    resize(browser, 390)
    page(*PRICES, cluster=as_list(CLUSTER["items"], MONTHS))
    assert texts(browser, "#namespaces th")[:2] == ["Namespace", "EUR"]
    assert overflowing(browser, "section, header, #awake td, #namespaces td:nth-child(-n+2), article") == []
    assert min(label.rect["height"] for label in browser.find_elements(By.CSS_SELECTOR, "#chart text")) >= 12
    assert min(browser.find_element(By.CSS_SELECTOR, "#heat i").size.values()) >= 23


def test_paper_gets_the_whole_report(page, browser):
    resize(browser, 718)
    page(*PRICES, cluster=as_list([placed(WEB, f"team-{number}") for number in range(60)], MONTHS))
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print",
                                                           "features": [{"name": "prefers-color-scheme", "value": "dark"}]})
    browser.execute_script("dispatchEvent(new Event('beforeprint'))")
    assert len(texts(browser, NAMES)) == 60 and overflowing(browser, "td, th, svg, #heat i") == []
    assert browser.find_element(By.CSS_SELECTOR, "#heat i").value_of_css_property("print-color-adjust") == "exact"
    assert browser.find_element(By.TAG_NAME, "body").value_of_css_property("background-color") == "rgba(255, 255, 255, 1)"


def test_a_part_says_so_and_the_order_is_in_the_link_and_in_sight(page, browser):
    resize(browser, 390)
    assert "only for namespace lab" in seen(page("-n", "lab", cluster=as_list(TEAMS)), "h1")
    assert "only for what matches team=shop" in report("-l", "team=shop", cluster=as_list(TEAMS)).splitlines()[0]
    page(cluster=as_list(TEAMS))
    assert overflowing(browser, "#namespaces th[aria-sort]") == []
    browser.find_element(By.CSS_SELECTOR, "#namespaces th[data-key=name] button").click()
    narrow_to(browser, "team in (shop,pay)")
    browser.refresh()
    assert texts(browser, NAMES) == ["payments-dev", "shop-dev", "shop-dev2"] and "team in (shop,pay)" in seen(browser, "h1")


def test_long_lists_are_folded(page):
    browser = page(cluster=as_list([placed(WEB, f"team-{number}") for number in range(700)],
                                   [node(f"node-{n}") for n in range(247)], pods(API, "node-1")))
    assert "node-100" not in seen(browser, "#nodes") and texts(browser, "#namespaces tfoot td")[2] == "700"
    browser.find_element(By.CSS_SELECTOR, "#namespaces .more").click()
    assert len(texts(browser, NAMES)) == 700


def test_the_money_can_be_checked_and_equals_the_terminals(page):
    cluster = as_list([placed(deployment(replicas=1, cpu="1"), name) for name in "abc"])
    flags = ["--cpu-price=0.065831", "--currency=EUR", f"--default-uptime={OFFICE}"]
    for price in ["0.065831", "0.06583333"]:
        flags[0] = f"--cpu-price={price}"
        browser = page(*flags, cluster=cluster)
        total = next(line for line in report(*flags, cluster=cluster).splitlines() if line.startswith("total")).split()[-3]
        assert texts(browser, "#namespaces tfoot td")[:2] == ["Total", total] and seen(browser, "#figures b") == total + " EUR"
        assert f"At {price} EUR a core-hour" in seen(browser, "#prices")
    assert "what-if" in seen(browser, "#caveat") and OFFICE in seen(browser, "#caveat")
    assert seen(page(), "#caveat") == ""


def test_reasons_differ_and_have_no_backticks(page):
    browser = page(cluster=as_list(deployment("kept", uptime=OFFICE, downtime_replicas=1, downtime_max_replicas="keep"), hpa("kept"),
                                   deployment("twice", uptime=OFFICE), hpa("twice"), hpa("again", target="twice"),
                                   deployment("small", 1, uptime=OFFICE, downtime_replicas=1),
                                   deployment("off", uptime=OFFICE, exclude="true")))
    assert len(set(texts(browser, "#awake td:last-child"))) == 4 and "`" not in seen(browser, "body")


@pytest.mark.parametrize("at, words, halves, holes", [("2027-03-26", "CET to CEST: 2:00 does not exist", 0, 1),
                                                      ("2027-10-29", "CEST to CET: 2:00 comes twice", 2, 0)])
def test_the_heat_map_answers_to_keys_and_touch_and_explains_the_clocks(page, at, words, halves, holes):
    browser = page(at=at + "T12:00:00", zone="Europe/Berlin")
    assert words in seen(browser, "#heat") and "Hours are in CE" in seen(browser, "#heat")
    assert (len(texts(browser, "#heat :is(.first, .second)")), len(texts(browser, "#heat s"))) == (halves, holes)
    browser.find_element(By.ID, "filter").click()
    ActionChains(browser).send_keys(Keys.TAB, Keys.ARROW_DOWN, Keys.ARROW_RIGHT).perform()
    assert seen(browser, ".readout").startswith("Sat") and "13:00" in seen(browser, ".readout")
    finger = ActionBuilder(browser, mouse=PointerInput("touch", "finger"))
    finger.pointer_action.move_to(browser.find_elements(By.CSS_SELECTOR, "#heat i")[3]).pointer_down().pointer_up()
    finger.perform()
    assert seen(browser, ".readout").startswith("Fri") and "15:00" in seen(browser, ".readout")


def test_the_months_before_and_what_wake_ups_and_opt_outs_cost(page):
    browser = page("--cpu-price=2", "--currency=EUR", cluster=as_list(TEAMS, MONTHS))
    assert texts(browser, "#months tbody tr:first-child td") == ["2026-12", "314.00", "157", "314", "5", "10.00", "3", "6.00", "unknown",
                                                                 "unknown"]
    assert "only partly covered" in seen(browser, "#months tbody tr:last-child")
    narrow_to(browser, "team=shop")
    assert texts(browser, "#months tfoot td")[1] == "320.00"

    browser = page("--month=2026-12", "--cpu-price=2", "--currency=EUR", "--group-by=team", cluster=as_list(MONTHS), at=None)
    assert "10.00 EUR\nwent to wake-ups" in seen(browser, "#figures") and "6.00 EUR\nwent to opt-outs" in seen(browser, "#figures")
    assert texts(browser, NAMES) == ["shop-dev", "gone", "lab"] and "Findings" not in seen(browser, "main")
    browser = page("--month=2026-11", cluster=as_list(MONTHS), at=None)
    assert "240 of its 720 hours" in seen(browser, "#caveat") and len(texts(browser, "#months tbody tr")) == 1


def quarter(page):
    return page("--month=2026-11..2026-12", "--cpu-price=1", "--price=nvidia.com/gpu=0", "--currency=EUR", "--group-by=team",
                cluster=as_list(QUARTER), at=None)


def test_a_period_begins_with_what_was_removed_and_has_one_total(page):
    browser = quarter(page)
    assert texts(browser, "main .card")[:2] == ["Really removed2.00 EUR", "Still paid for4,208.00 EUR"]
    assert set(texts(browser, "tfoot td:nth-child(2)")) == {"4,210.00"} and len(texts(browser, "#months tbody tr")) == 3
    assert texts(browser, "#groups tbody td:nth-child(-n+2)") == ["old", "2,600.00", "new", "1,590.00", "lab", "20.00"]
    assert texts(browser, "#namespaces tbody td:nth-child(-n+2)") == ["shop", "4,190.00", "lab", "20.00"]

    narrow_to(browser, "team=old")
    assert "only for the whole cluster" in seen(browser, "#removal") and texts(browser, "#namespaces tfoot td")[1] == "2,600.00"
    assert texts(browser, "#mornings tbody td:first-child") == []
    narrow_to(browser, "team=new")
    assert texts(browser, "#mornings tbody td:first-child") == ["shop"]
    assert "Dec 1: no room on any node" in seen(browser, "#mornings") and "never" not in seen(browser, "#mornings")


@pytest.mark.parametrize("width", [1280, 390])
def test_the_gpus_and_the_cause_of_a_late_morning_are_in_view(page, browser, width):
    resize(browser, width)
    quarter(page)
    assert "gpu" in seen(browser, "#namespaces th:nth-child(3)")
    assert overflowing(browser, "#namespaces th:nth-child(-n+3), #mornings td" + ", #namespaces th" * (width > 1000)) == []


def test_every_column_fits_on_a_laptop(browser, tmp_path):
    model = placed(deployment("model", cpu="1", uptime=OFFICE, hourly_cost="1"), "search-models")
    model["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {"nvidia.com/gpu": "4"}
    report("--html", tmp_path / "week.html", *PRICES, "--price=nvidia.com/gpu=2.5", cluster=as_list(model))
    browser.set_window_size(1280, 900)
    browser.get((tmp_path / "week.html").as_uri())
    assert len(texts(browser, "#namespaces th")) == 14
    assert browser.execute_script("const box = document.querySelector('#namespaces table').parentElement;"
                                  "return box.scrollWidth - box.clientWidth") == 0
