/**
 * Replaces the children only if they differ, and keeps the focus on the control with the same `data-key`.
 * @param {Element} place
 * @param {(Node | string)[]} children
 */
function redraw(place, children) {
  const fresh = element("div", children);
  if (fresh.innerHTML === place.innerHTML) return;
  const focused = place.contains(document.activeElement) ? document.activeElement?.getAttribute("data-key") : null;
  place.replaceChildren(...Array.from(fresh.childNodes));
  if (focused) focusOn(focused, place);
}

/**
 * A button may have gone with the state that it was for.
 * @param {string} key
 * @param {Element} place
 */
function focusOn(key, place) {
  const next = place.querySelector(`[data-key="${CSS.escape(key)}"]`) ?? place.querySelector("button, a") ?? find("h1");
  /** @type {HTMLElement} */ (next).focus({preventScroll: true});
}

/**
 * @param {string} text
 * @param {() => void} onClick
 * @param {Record<string, string>} attributes
 */
function button(text, onClick, attributes) {
  const made = element("button", [text], {type: "button", ...attributes});
  made.addEventListener("click", onClick);
  return made;
}

/**
 * A failure stays until it is closed.
 * @param {string} text
 * @param {boolean} failed
 */
function toast(text, failed = false) {
  const note = element("p", [element("span", prose(text))], {class: failed ? "failed" : ""});
  note.append(button("×", () => note.remove(), {"aria-label": "Close this message"}));
  const place = find("#toasts");
  place.append(note);
  place.scrollTop = place.scrollHeight;
  if (!failed) setTimeout(() => note.remove(), 8000);
}

/** @param {string} name */
const parameter = (name) => new URLSearchParams(location.search).get(name) ?? "";

/**
 * This page's URL with other parameters; an empty one is left out.
 * @param {Record<string, string>} changes
 */
function urlWith(changes) {
  const all = {...Object.fromEntries(/** @type {any} */ (new URLSearchParams(location.search))), ...changes};
  const query = new URLSearchParams(Object.entries(all).filter(([, value]) => value)).toString();
  return (query ? `?${query}` : "./") + location.hash;
}
