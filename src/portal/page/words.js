const phaseNames = {
  "awake": "Awake", "waking": "Waking", "falling-asleep": "Going to sleep", "partly-asleep": "Partly asleep",
  "asleep": "Asleep", "paused": "Paused",
};
const clockFormat = new Intl.DateTimeFormat([], {hour: "numeric", minute: "2-digit"});
const weekdayFormat = new Intl.DateTimeFormat("en", {weekday: "short"});
const dateFormat = new Intl.DateTimeFormat("en-GB", {day: "numeric", month: "short", year: "numeric"});

/** @param {number} count @param {string} noun */
const counted = (count, noun) => `${amount(count)} ${noun}${count === 1 ? "" : "s"}`;
/** @param {string} text */
const sentence = (text) => `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
/** @param {{kind: string, name: string}} object */
const nameOf = ({kind, name}) => `${kind} ${name}`;

/**
 * In the viewer's time, and no more exact than it has to be.
 * @param {string | number} time
 */
function moment(time) {
  const date = new Date(time);
  const days = Math.round((new Date(time).setHours(0, 0, 0, 0) - new Date().setHours(0, 0, 0, 0)) / 86_400_000);
  const day = ["yesterday ", "", "tomorrow "][days + 1] ?? `${(days > 0 && days < 7 ? weekdayFormat : dateFormat).format(date)} `;
  return day + clockFormat.format(date);
}

/** @param {string} text The server's, whose times are in UTC. */
const inLocalTime = (text) => text.replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ/g, (time) => (Date.parse(time) ? moment(time) : time));

/** @param {string} end */
const until = (end) => (end === "forever" ? "until it is resumed" : `until ${moment(end)}`);

/** @param {number} seconds */
function lengthOf(seconds) {
  /** @type {[number, string][]} */
  const units = [[86_400, "day"], [3600, "hour"], [60, "minute"], [1, "second"]];
  const [size, unit] = units.find(([length]) => seconds % length === 0) ?? units[3];
  return counted(seconds / size, unit);
}

/** @param {{name: string}[]} namespaces */
const namesOf = (namespaces) => namespaces.slice(0, 4).map(({name}) => name).join(", ") +
    (namespaces.length > 4 ? ` and ${amount(namespaces.length - 4)} more` : "");

/** @param {Namespace} ns */
const hasFailed = (ns) => ns.phase === "waking" && ns.notReady.some(({failed}) => failed);

/** @param {Namespace} ns */
const failsToSleep = (ns) => ns.phase === "falling-asleep" && ns.running.some(({failed}) => failed);

/** @param {Namespace} ns */
function phaseName(ns) {
  if (hasFailed(ns)) return "Failing to wake";
  if (failsToSleep(ns)) return "Failing to sleep";
  return ns.workloads ? phaseNames[ns.phase] : "Empty";
}

/**
 * What follows the name of the phase.
 * @param {Namespace} ns
 */
function outlookOf(ns) {
  const readiness = `${ns.ready} of ${ns.meantToBeUp} ready`;
  if (ns.phase === "waking") return readiness;
  if (ns.phase === "falling-asleep" || ns.phase === "partly-asleep") return `${ns.asleep} of ${counted(ns.workloads, "workload")}`;
  if (ns.phase === "paused" && ns.request) return `${until(ns.request.until)}${ns.asleep ? `; ${ns.asleep} of ${ns.workloads} asleep` : ""}`;
  if (!ns.workloads) return "nothing to put to sleep";
  if (ns.states.invalid) return "a setting is invalid";
  if (ns.stopped.length) return "nothing runs here, even by day";
  const open = ns.phase === "asleep" ? "with no waking planned" : ns.state === "unknown" ? "its schedule is not known" : "no sleep planned";
  return ns.nextChange ? until(ns.nextChange) : open;
}

/** @param {string} id Of a wake. Each person's own has one that nobody chose. */
const isNamed = (id) => id !== "" && !id.startsWith("user-");

/** @param {Wake} wake */
const nameOfWake = ({id, by}) => (isNamed(id) ? id : `the wake${by && ` by ${by}`}`);

/** @param {Wake} wake */
function wakeInWords({id, scope, from, until: end, by, reason}) {
  const isBooked = from !== null && Date.parse(from) > serverNow();
  const where = {namespace: "", workloads: " of workloads", cluster: " of the whole cluster"}[scope];
  const what = isBooked ? "Booking" : "Wake";
  return `${what}${where}${isNamed(id) ? ` “${id}”` : ""}${by && ` by ${by}`}, ${isBooked ? `from ${moment(from)} ` : ""}${until(end)}${reason && `: “${reason}”`}`;
}

/** @param {ActiveOverride} request */
function requestInWords({action, scope, until: end, by, reason}) {
  const what = {wake: "Wake", sleep: "Sleep", pause: "Pause"}[action];
  const where = {namespace: "", workloads: " of workloads", cluster: " of the whole cluster"}[scope];
  return `${what}${where} requested${by ? ` by ${by}` : ""}, ${until(end)}${reason ? `: “${reason}”` : ""}`;
}
