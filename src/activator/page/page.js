"use strict";
// The page asks in the background. A reload would lose the keyboard's focus, and could end on a proxy's error page.

/** What a proxy answers while the Service leads nowhere, as when the downscaler restarts. */
const proxyErrors = [404, 502, 503, 504];
const content = /** @type {HTMLElement} */ (document.getElementById("content"));
const noAnswer = /** @type {HTMLElement} */ (document.getElementById("no-answer"));
const longestRestart = 45_000;
let timer = 0;
let notFoundSince = 0;
/** A daemon that restarts forgets a visit or a press, so for a while the page repeats it. After that it wakes nothing. */
let wakesUntil = document.body.className === "waking" ? Date.now() + 2 * longestRestart : 0;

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
function ask(method, header, url = location.href) {
  return fetch(url, {method, redirect: "manual", cache: "no-store", headers: {[header]: "1", Accept: "text/html"}});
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

/** A proxy has the same answer for every path, and not for long. */
async function isTheApplicationsNotFound() {
  notFoundSince ||= Date.now();
  if (Date.now() - notFoundSince > longestRestart) return true;
  const root = await ask("HEAD", "X-Downscaler-Page", "/");
  return !root.headers.has("X-Downscaler-Page") && !proxyErrors.includes(root.status);
}

/** @returns {Promise<"waiting" | "awake" | "no answer">} */
async function poll() {
  // A HEAD is harmless if the application gets it. Some have no route for one, though.
  const wakes = Date.now() < wakesUntil && content.querySelector("button") !== null;
  let reply = await ask("HEAD", wakes ? "X-Downscaler-Wake" : "X-Downscaler-Page");
  const version = reply.headers.get("X-Downscaler-Page");
  if (version !== document.body.dataset.version && (version !== null || reply.status === 404)) reply = await ask("GET", "X-Downscaler-Page");
  if (reply.status !== 404) notFoundSince = 0;
  if (!reply.headers.has("X-Downscaler-Page")) {
    return !proxyErrors.includes(reply.status) || (reply.status === 404 && await isTheApplicationsNotFound()) ? "awake" : "no answer";
  }
  if (version !== document.body.dataset.version) showNewerPage(await reply.text());
  return "waiting";
}

async function keepTrying() {
  const state = await poll().catch(() => "no answer");
  clearTimeout(timer);
  noAnswer.hidden = state !== "no answer";
  if (state === "awake") return openApplication();
  const isIdle = state === "waiting" && Date.now() >= wakesUntil;
  timer = setTimeout(keepTrying, isIdle ? Number(document.body.dataset.refresh) * 1000 : 2000);
}

content.addEventListener("submit", event => {
  event.preventDefault();
  wakesUntil = Date.now() + 2 * longestRestart;
  keepTrying();
});
showLocalTimes();
timer = setTimeout(keepTrying, Number(document.body.dataset.refresh) * 1000);
