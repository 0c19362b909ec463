"use strict";
// The page asks in the background. A reload would lose the keyboard's focus, and could end on a proxy's error page.

/** What a proxy answers while the Service leads nowhere, as when the downscaler restarts. */
const proxyErrors = [404, 502, 503, 504];
const content = /** @type {HTMLElement} */ (document.getElementById("content"));
const noAnswer = /** @type {HTMLElement} */ (document.getElementById("no-answer"));
let timer = 0;

function showLocalTimes() {
  for (const time of document.querySelectorAll("time")) {
    const when = new Date(time.dateTime);
    const near = when.getTime() - Date.now() < 6 * 24 * 3600 * 1000;
    time.textContent = when.toLocaleString(undefined, {
      weekday: "short", hour: "2-digit", minute: "2-digit", ...(near ? {} : {day: "numeric", month: "short"}),
    });
  }
}

/** @param {string} method @param {string} header @returns {Promise<Response>} */
function ask(method, header) {
  return fetch(location.href, {method, redirect: "manual", cache: "no-store", headers: {[header]: "1", Accept: "text/html"}});
}

/** @param {string} html */
function showNewerPage(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  document.title = page.title;
  document.body.className = page.body.className;
  Object.assign(document.body.dataset, page.body.dataset);
  content.replaceChildren(...page.getElementById("content")?.childNodes ?? []);
  showLocalTimes();
}

function openApplication() {
  if (!document.getElementById("lost-form")) return location.reload();
  // A reload would send the form without being asked to.
  document.title = "It is awake";
  document.body.className = "waking";
  content.replaceChildren(Object.assign(document.createElement("h1"), {textContent: document.title}));
}

/** @param {string} header @returns {Promise<"waiting" | "awake" | "no answer">} */
async function poll(header) {
  // A HEAD is harmless if the application gets it. Some have no route for one, though.
  let reply = await ask("HEAD", header);
  const version = reply.headers.get("X-Downscaler-Page");
  if (version === document.body.dataset.version) return "waiting";
  if (version !== null || reply.status === 404) reply = await ask("GET", "X-Downscaler-Page");
  if (!reply.headers.has("X-Downscaler-Page")) return proxyErrors.includes(reply.status) ? "no answer" : "awake";
  showNewerPage(await reply.text());
  return "waiting";
}

/** @param {string} header */
async function keepTrying(header = "X-Downscaler-Page") {
  const state = await poll(header).catch(() => "no answer");
  clearTimeout(timer);
  noAnswer.hidden = state !== "no answer";
  if (state === "awake") return openApplication();
  timer = setTimeout(keepTrying, state === "waiting" ? Number(document.body.dataset.refresh) * 1000 : 2000);
}

content.addEventListener("submit", event => {
  event.preventDefault();
  keepTrying("X-Downscaler-Wake");
});
showLocalTimes();
timer = setTimeout(keepTrying, Number(document.body.dataset.refresh) * 1000);
