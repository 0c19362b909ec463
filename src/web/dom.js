"use strict";
// The parts in this folder are shared by the pages. They hold no data, and draw into the element that they are given.

/** @param {string} selector */
const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/**
 * Strings become text nodes, so a name from the cluster is never markup.
 * @param {string} tag
 * @param {(Node | string)[]} children
 * @param {Record<string, string | number>} attributes
 */
function element(tag, children = [], attributes = {}) {
  const drawn = ["svg", "line", "path", "text"].includes(tag);
  const made = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  made.append(...children);
  for (const [name, value] of Object.entries(attributes)) {
    // A strict Content-Security-Policy refuses a style as an attribute.
    name === "style" ? (made.style.cssText = `${value}`) : made.setAttribute(name, `${value}`);
  }
  return made;
}

/**
 * Our messages put commands in backticks.
 * @param {string} text
 */
const prose = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", [part]) : part));

const amountFormat = new Intl.NumberFormat("en", {maximumFractionDigits: 2});
const moneyFormat = new Intl.NumberFormat("en", {minimumFractionDigits: 2});
/**
 * Both round as the terminal does.
 * @param {number} value
 */
const amount = (value) => amountFormat.format(value < 100 ? Math.round(value * 100) / 100 : Math.round(value));
/** @param {number} value */
const money = (value) => moneyFormat.format(Math.round(value * 100) / 100);

/** Whether the page is on its way to paper, where nothing is folded. */
const paper = {now: false};

/**
 * @param {() => void} draw Runs before and after printing.
 */
function drawForPaper(draw) {
  const media = matchMedia("print");
  /** @param {boolean} now */
  const change = (now) => {
    paper.now = now;
    draw();
  };
  addEventListener("beforeprint", () => change(true));
  addEventListener("afterprint", () => change(false));
  media.addEventListener("change", () => change(media.matches));
}

/**
 * The URL's fragment holds what a reload or a shared link must show again.
 * @param {string} name
 */
const fromFragment = (name) => new URLSearchParams(location.hash.slice(1)).get(name) ?? "";

/** @param {string} name @param {string} value An empty one is left out. */
function keepInFragment(name, value) {
  const fragment = new URLSearchParams(location.hash.slice(1));
  value ? fragment.set(name, value) : fragment.delete(name);
  history.replaceState(null, "", location.href.split("#")[0] + (`${fragment}` && `#${fragment}`));
}

/** @type {Set<string>} The ids of the lists that are shown whole. */
const shownWhole = new Set();

/**
 * Draws the first few of a long list, and a button for the rest.
 * @template Item
 * @param {Item[]} items
 * @param {number} most
 * @param {Element} foot Gets the button, and must have an id.
 * @param {(shown: Item[]) => void} draw
 */
function drawFolded(items, most, foot, draw) {
  const folded = items.length > most && !paper.now && !shownWhole.has(foot.id);
  // The one button stays in place, and so keeps the focus.
  const button = foot.querySelector("button") ?? foot.appendChild(document.createElement("button"));
  Object.assign(button, {className: "more", hidden: items.length <= most});
  button.textContent = folded ? `Show all ${amount(items.length)}` : `Show only the first ${most}`;
  button.onclick = () => {
    shownWhole.delete(foot.id) || shownWhole.add(foot.id);
    drawFolded(items, most, foot, draw);
  };
  draw(folded ? items.slice(0, most) : items);
}
