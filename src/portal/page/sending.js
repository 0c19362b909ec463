/**
 * @typedef {"wake" | "extend" | "shorten" | "book" | "sleep" | "cancel" | "end"} ActionName
 * @typedef {object} Annotated
 * @property {string | null} until
 * @property {string} [from]
 * @property {boolean} [inVain]
 * @property {boolean} [confirmed] Whether the daemon has answered, where it can.
 * @property {string} [limitedTo]
 * @property {string} [keptFor]
 * @property {Wake[]} [otherWakes]
 * @property {{as: "wake" | "sleep" | "pause", until: string, reason: string}} [stillHeld]
 * @typedef {{items: Annotated[], holdouts: Cause[]}} Outcome
 * @typedef {{sort: "done" | "kept" | "in vain" | "unanswered" | "failed", words: string, error?: unknown, name?: string}} Result
 */

/** @type {Set<string>} Woken from this page, which tells how that ends. */
const awaited = new Set();
/** @type {Map<string, string>} By namespace. Each stays on its row until it is dismissed. */
const failures = new Map();

/** @param {ActionName} action */
const routeOf = (action) => ({wake: "wake", extend: "wake", shorten: "wake", book: "wake", sleep: "sleep", cancel: "cancel", end: "cancel"})[action];

/** @param {ActionName} action @param {string} name @param {Outcome} outcome @returns {Result} */
function resultOf(action, name, {items, holdouts}) {
  const [{from, until: end, limitedTo, keptFor, otherWakes, stillHeld}] = items;
  if (items.some(({confirmed}) => confirmed === false)) {
    return {sort: "unanswered", words: `The request for ${name} is saved, but no daemon has answered.`};
  }
  if (items.every(({inVain}) => inVain)) {
    return {sort: "in vain", words: `${name} is annotated, but nothing will follow it: ${inLocalTime(holdouts[0]?.reason ?? "no daemon scales anything")}.`};
  }
  if (!end && stillHeld && !otherWakes) {
    const state = stillHeld.as === "sleep" ? "asleep" : "up";
    const time = stillHeld.until === "forever" ? "" : ` ${until(stillHeld.until)}`;
    return {sort: "done", words: `That has ended, but ${name} stays ${state}${time}: ${inLocalTime(stillHeld.reason)}.`};
  }
  if (!end && (otherWakes || action === "end")) {
    return {sort: "done", words: `That has ended${otherWakes ? `, and ${name} still has ${counted(otherWakes.length, "other wake")}` : ""}.`};
  }
  if (!end) return {sort: "done", words: `${name} is back on its schedule.`};
  if (limitedTo) return {sort: "in vain", words: `The cluster's policy ends the request for ${name} early, at ${moment(limitedTo)}.`};
  if (from) return {sort: "done", words: `${name} is booked from ${moment(from)} ${until(end)}.`};
  if (items.every((item) => item.keptFor !== undefined)) {
    return {sort: "kept", words: `${name} already stays awake ${until(end)}${keptFor ? `, for ${keptFor}` : ""}.`};
  }
  return {sort: "done", words: `Asked for ${name} to ${action === "sleep" ? "sleep" : "be awake"} ${until(end)}.`};
}

/** @param {ActionName} action @param {string} name @param {object} body @returns {Promise<Result>} */
async function sendOne(action, name, body) {
  const post = () => callApi(`namespaces/${name}/${routeOf(action)}`, {body});
  try {
    const response = await post().catch((error) => (error.status === 429 ? pause(1000).then(post) : Promise.reject(error)));
    chosen.delete(name);
    return resultOf(action, name, await response.json());
  } catch (error) {
    return {sort: "failed", words: sentence(wordsOf(error)), error};
  }
}

/**
 * One after the other, which keeps to the server's pace. It ends early where no other would fare better.
 * @param {ActionName} action
 * @param {Namespace[]} namespaces
 * @param {(name: string) => object} bodyFor
 * @param {(done: number) => boolean} goesOn Is asked before each.
 */
async function send(action, namespaces, bodyFor, goesOn) {
  /** @type {Result[]} */
  const results = [];
  for (const {name} of namespaces) {
    if (!goesOn(results.length)) break;
    actedOn.add(name);
    const wasAwake = live.namespaces.get(name)?.phase === "awake";
    const result = await sendOne(action, name, bodyFor(name));
    results.push({...result, name});
    if (namespaces.length === 1 && action === "wake" && result.sort === "done" && !wasAwake) awaited.add(name);
    failures.delete(name);
    if (result.sort === "failed" && isGeneral(result.error)) break;
    if (namespaces.length > 1 && result.sort !== "done" && result.sort !== "kept") failures.set(name, result.words);
  }
  return results;
}

/** @param {ActionName} action @param {Result[]} results @param {number} total */
function summaryOf(action, results, total) {
  /** @param {Result["sort"]} sort */
  const count = (sort) => results.filter((result) => result.sort === sort).length;
  /** @type {[number, string][]} */
  const others = [
    [count("kept"), "Already awake for longer, and left as they are"],
    [count("in vain"), "Written, but nothing will follow"],
    [count("unanswered"), "Written, but no daemon has answered"],
    [count("failed"), "Failed"],
    [total - results.length, "Not tried"],
  ];
  const rest = others.filter(([number]) => number).map(([number, words]) => ` ${words}: ${amount(number)}.`).join("");
  // A row that has gone cannot show its error.
  const rowless = results.find(({sort, name}) => sort === "failed" && !live.namespaces.has(name ?? ""));
  const done = `${routeOf(action) === "cancel" ? "The requests are taken back in" : "The request is on"} ${amount(count("done"))} of ${amount(total)} namespaces.`;
  return `${results.length < total ? "Stopped. " : ""}${done}${rest}${rowless ? ` ${rowless.words}` : ""}`;
}

/** @param {Namespace[]} changed */
function announceWakings(changed) {
  for (const ns of changed) {
    if ((ns.phase !== "awake" && !hasFailed(ns)) || !awaited.delete(ns.name)) continue;
    toast(hasFailed(ns) ? `${ns.name} is failing to wake: ${ns.notReady[0].reason}` : `${ns.name} is ready.`, hasFailed(ns));
  }
}
