/**
 * @typedef {"awake" | "waking" | "falling-asleep" | "partly-asleep" | "asleep" | "paused"} Phase
 * @typedef {{kind: string, name: string, reason: string, fix?: string, failed: boolean}} Cause
 * @typedef {object} ActiveOverride
 * @property {"wake" | "sleep" | "pause"} action
 * @property {"namespace" | "workloads" | "cluster"} scope
 * @property {string} until
 * @property {string} by
 * @property {string} reason
 * @typedef {Omit<ActiveOverride, "action"> & {id: string, from: string | null}} Wake The unnamed one has an empty id.

 * @typedef {object} Namespace
 * @property {string} name
 * @property {Record<string, string>} labels
 * @property {string} state
 * @property {Record<string, number>} states
 * @property {Phase} phase
 * @property {string} since
 * @property {string | null} nextChange
 * @property {string} reason
 * @property {number} workloads
 * @property {number} asleep
 * @property {number} meantToBeUp
 * @property {number} ready
 * @property {Cause[]} notReady
 * @property {Cause[]} running
 * @property {Cause[]} stopped
 * @property {ActiveOverride | null} request
 * @property {Wake[]} wakes
 * @property {Cause[]} holdouts
 * @property {number | null} limitSeconds
 * @property {number} warnings
 * @property {string[]} links
 * @property {boolean} mayWake
 * @property {boolean} maySleep
 * @typedef {object} Cluster
 * @property {boolean} lost
 * @property {"running" | "not-ready" | "stopped" | "absent" | "unknown"} daemon
 * @property {string | null} pausedUntil
 * @property {boolean} dryRun
 * @property {boolean} settingsKnown
 * @property {string} settingsError
 * @property {string} user
 * @property {string} ownWake The id of the viewer's own.
 * @property {string[]} groups
 * @property {boolean} rightsKnown
 * @property {boolean} checking Whether more namespaces may follow, once the viewer's rights there are known.
 */

class Refused extends Error {
  /** @param {number} status @param {string} message @param {boolean} isPortals Or else a proxy has answered. */
  constructor(status, message, isPortals) {
    super(message);
    this.status = status;
    this.isPortals = isPortals;
  }
}

/** Takes the token out of the URL, so that neither the history nor a shared link has it. */
function keepToken() {
  const url = new URL(location.href);
  const token = url.searchParams.get("token");
  if (token === null) return;
  localStorage.setItem("token", token);
  url.searchParams.delete("token");
  history.replaceState(null, "", url);
}

/**
 * With a body it is a POST.
 * @param {string} route
 * @param {{body?: object, signal?: AbortSignal, headers?: Record<string, string>}} options
 */
async function callApi(route, {body, signal, headers} = {}) {
  const token = localStorage.getItem("token");
  const response = await fetch(`api/v1/${route}`, {
    method: body ? "POST" : "GET",
    headers: {"Content-Type": "application/json", "Accept": "application/json", ...headers, ...(token ? {Authorization: `Bearer ${token}`} : {})},
    body: body && JSON.stringify(body),
    redirect: "manual",
    signal,
  });
  if (response.ok) return response;
  // A proxy sends those whose session has ended to its sign-in page.
  const status = response.type === "opaqueredirect" ? 401 : response.status;
  const usual = status === 401 ? "your session has ended" : `the server answered ${status}`;
  const words = (await response.json().catch(() => null))?.error;
  throw new Refused(status, words ?? usual, Boolean(words));
}

/** @param {unknown} error */
const wordsOf = (error) => (error instanceof Refused ? inLocalTime(error.message) : "the portal did not answer");

/**
 * Whether a request for any other namespace would fail too.
 * @param {unknown} error
 */
const isGeneral = (error) => !(error instanceof Refused) || error.status === 401 || error.status >= 503 || (error.status === 502 && isStale());

/**
 * Whether only the reply may have been lost.
 * @param {unknown} error
 */
const mayHaveBeenSaved = (error) => !(error instanceof Refused) || (error.status >= 500 && !(error.isPortals && error.status === 503));

/**
 * What went wrong with a write, and what to do about it.
 * @param {unknown} error
 */
function adviceOn(error) {
  const status = error instanceof Refused ? error.status : 503;
  const words = prose(sentence(wordsOf(error)));
  if (status !== 401 || !live.cluster?.user) return [...words, status >= 500 || status === 429 ? " Try again in a moment." : ""];
  return [...words, " ", element("a", ["Sign in again in a new tab"], {href: "./", target: "_blank"}), ", then come back and confirm."];
}

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
