/** @typedef {{label: string, seconds?: number, end?: number}} Length With neither, the viewer types an end. */

const hourLong = 3_600_000;

/** To a choice that is complete, and so is shown at once. */
class Objection extends Error {}

/** @param {{for?: string, until?: string}} end As the API takes it. */
const timeOf = (end) => (end.until ? Date.parse(end.until) : serverNow() + 1000 * parseInt(end.for ?? ""));

/** @param {number} time */
const timestampOf = (time) => new Date(time).toISOString().replace(/\.\d+/, "");
/**
 * Like `2027-01-08T19:00`, as a field takes it.
 * @param {number} time
 */
const onLocalClock = (time) => timestampOf(time - new Date(time).getTimezoneOffset() * 60_000).slice(0, 16);

/**
 * The first is chosen at the start, unless the limit is shorter.
 * @param {ActionName} action
 * @param {Namespace[]} namespaces
 * @returns {{lengths: Length[], usual: number}}
 */
function lengthsFor(action, namespaces) {
  const [first] = namespaces;
  const own = {label: "Until…"};
  const hours = action === "sleep" ? [1, 4, 12, 24] : [1, 2, 4, 8, 24];
  if (action === "extend") {
    const end = Date.parse(first.request?.until ?? "");
    return {lengths: [...hours.map((count) => ({label: `+ ${lengthOf(count * 3600)}`, end: end + count * hourLong})), own], usual: 1};
  }
  const lengths = hours.map((count) => ({label: lengthOf(count * 3600), seconds: count * 3600}));
  if (action === "shorten") {
    const left = (Date.parse(ownWakeIn(first)?.until ?? "") - serverNow()) / 1000;
    return {lengths: [...[{label: lengthOf(900), seconds: 900}, ...lengths].filter(({seconds}) => seconds < left - 60), own], usual: 0};
  }
  const [change] = namespaces.flatMap(({nextChange}) => (nextChange ? [Date.parse(nextChange)] : [])).sort((a, b) => a - b);
  if (action === "wake" && change && namespaces.every(({state}) => state === "up")) {
    // A wake that ends before its schedule does would change nothing.
    const later = [1, 2, 4, 8].map((count) => change + count * hourLong);
    return {lengths: [...later.map((end) => ({label: `Until ${moment(end)}`, end})), own], usual: 1};
  }
  if (action !== "sleep" || namespaces.length > 1 || first.request || !change) return {lengths: [...lengths, own], usual: 1};
  return {lengths: [{label: `Until its schedule takes over, ${moment(change)}`, end: change}, ...lengths, own], usual: 0};
}

/** The two fields under "Until…". With no date, the time is the next such time. */
const ownEnd = {
  time: /** @type {HTMLInputElement} */ (find("#own-end [type=time]")),
  date: /** @type {HTMLInputElement} */ (find("#own-end [type=date]")),

  /** @param {number} end */
  set(end) {
    const local = onLocalClock(end);
    this.time.value = local.slice(11, 16);
    this.date.value = end - serverNow() < 24 * hourLong ? "" : local.slice(0, 10);
  },

  /** Throws an objection. */
  get() {
    if (this.date.validity.badInput) throw new Error("Complete the date, or clear it.");
    if (!this.time.value) throw new Error("Give a time of day.");
    if (this.date.value) return new Date(`${this.date.value}T${this.time.value}`).getTime();
    const [hour, minute] = this.time.value.split(":").map(Number);
    const end = new Date(serverNow());
    end.setHours(hour, minute, 0, 0);
    return end.getTime() > serverNow() ? end.getTime() : end.setDate(end.getDate() + 1);
  },
};

/**
 * Draws the choice of an end.
 * @param {{lengths: Length[], usual: number}} offer
 * @param {number} limit In seconds.
 * @returns {() => {for?: string, until?: string}} Gives it as the API takes it, or throws an objection.
 */
function offerLengths({lengths, usual}, limit) {
  /** @param {Length} length */
  const secondsOf = ({seconds, end}) => seconds ?? (end ? (end - serverNow()) / 1000 : 0);
  /** @param {Length} length */
  const fits = (length) => secondsOf(length) <= limit;
  let picked = [lengths[usual], ...lengths].find(fits) ?? lengths[0];
  ownEnd.set(serverNow() + 1000 * (secondsOf(picked) || Math.min(limit, 7200)));
  find("#own-end").hidden = secondsOf(picked) > 0;
  find("#lengths").replaceChildren(element("legend", ["For how long"]), ...lengths.map((length) => {
    const radio = element("input", [], {type: "radio", name: "length", ...(length === picked ? {checked: ""} : fits(length) ? {} : {disabled: ""})});
    radio.addEventListener("change", () => {
      picked = length;
      find("#own-end").hidden = secondsOf(length) > 0;
    });
    return element("label", [radio, element("span", [length.label])]);
  }));
  return () => {
    if (picked.seconds) return {for: `${picked.seconds}s`};
    const end = picked.end ?? ownEnd.get();
    if (!(end > serverNow())) throw new Objection("Choose a time in the future.");
    if (!fits({label: "", end})) throw new Objection(`That is more than ${lengthOf(limit)} ahead. The latest end is ${moment(serverNow() + 1000 * limit)}.`);
    return {until: timestampOf(end)};
  };
}
