"""The portal's page in a browser."""

import calendar
import time

from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from objects import deployment
from plane import wait_for
from space import eventually

HOSTILE = '<img src=x onerror="document.title=1">'


class Page:
    def __init__(self, browser, portal):
        self.browser, self.portal = browser, portal

    def open(self, who, query="", url=None):
        self.browser.execute_cdp_cmd("Network.setExtraHTTPHeaders", {"headers": who})
        self.browser.get((url or self.portal.url) + query)
        return self.says("#link", "Live")

    def text(self, selector):
        return self.browser.execute_script("return [...document.querySelectorAll(arguments[0])].map(e => e.innerText).join('|')", selector)

    def says(self, selector, words):
        eventually(lambda: words if words in self.text(selector) else self.text(selector), words)
        return self

    def find(self, selector):
        return wait_for(lambda: self.browser.find_elements(By.CSS_SELECTOR, selector), selector, 20)[0]

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def focused(self):
        return self.browser.switch_to.active_element.accessible_name

    def act(self, space, action):
        button = f"main > :not([hidden]) [data-key='{space.name} {action}']"
        # A row that changes is drawn anew, which may happen between finding its button and pressing it.
        patient = WebDriverWait(self.browser, 20, ignored_exceptions=[StaleElementReferenceException])
        patient.until(lambda _: self.find(button).click() or True)

    def hold_previews(self):
        """Until `pass_previews`, the dialog gets no answer about what it would do."""
        self.browser.execute_script("""const plain = fetch;
            const gate = new Promise((resolve) => window.passPreviews = resolve);
            window.fetch = (url, options) => (url.endsWith("/preview") ? gate.then(() => plain(url, options)) : plain(url, options));""")
        return self

    def pass_previews(self):
        self.browser.execute_script("passPreviews()")
        return self

    def submit(self):
        self.find("#consequence[aria-busy=false]")
        self.find("#confirm").click()
        return self

    def pick(self, label):
        self.browser.find_element(By.XPATH, f"//fieldset/label[span='{label}']/input").click()

    def end_in(self, hours):
        self.pick("Until…")
        self.browser.execute_script("""const time = document.querySelector("[type=time]");
            document.querySelector("[type=date]").value = "";
            time.value = new Date(Date.now() + arguments[0] * 36e5).toTimeString().slice(0, 5);
            time.dispatchEvent(new Event("change", {bubbles: true}))""", hours)
        return self

    def choose_all(self, action):
        self.find("#choose-all").click()
        self.find(f"[data-key='all {action}']").click()
        return self

    def confirm(self):
        self.submit()
        eventually(lambda: self.find("dialog").is_displayed(), False)


def row(space):
    return f"#rows [data-name={space.name}]"


def end_of(space):
    return calendar.timegm(time.strptime(space.wakes()[0]["until"], "%Y-%m-%dT%H:%M:%SZ"))


def crowd(installed, count, team, **labels):
    spaces = [installed.team(deployment(replicas=1), team=team, **labels) for _ in range(count)]
    return sorted(spaces, key=lambda space: space.name)
