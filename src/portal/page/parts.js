/**
 * Replaces only the children that differ, and keeps the focus on the control with the same `data-key`.
 * @param {Element} place
 * @param {(Node | string)[]} children
 */
function redraw(place, children) {
  const focused = place.contains(document.activeElement) ? document.activeElement?.getAttribute("data-key") : null;
  replaceWhatDiffers(place, element("div", children));
  if (focused && !place.contains(document.activeElement)) focusOn(focused, place);
}

/**
 * A button that is replaced while it is held down loses the click. Only a div is entered, since no div has a listener.
 * @param {Node} place
 * @param {Node} fresh
 */
function replaceWhatDiffers(place, fresh) {
  const [olds, news] = [Array.from(place.childNodes), Array.from(fresh.childNodes)];
  news.forEach((node, index) => {
    const old = olds[index];
    if (!old) place.appendChild(node);
    else if (old.nodeName === "DIV" && old.cloneNode().isEqualNode(node.cloneNode())) replaceWhatDiffers(old, node);
    else if (!old.isEqualNode(node)) old.replaceWith(node);
  });
  for (const old of olds.slice(news.length)) old.remove();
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
