/**
 * @typedef {object} HistoryEntry
 * @property {string} at
 * @property {"slept" | "woke" | "ready" | "late" | "kept-up" | "refused" | "paused" | "resumed"} event
 * @property {string} reason
 * @property {string} by
 * @property {string[]} workloads
 * @property {number} [moreWorkloads]
 * @typedef {{from: number, until: number, count: number}} Sleep So many workloads are asleep for that time.
 */

const weekLong = 168 * hourLong;
const eventNames = {
  "slept": "Slept", "woke": "Woke", "ready": "Ready", "late": "Late", "kept-up": "Kept up", "refused": "Refused",
  "paused": "Paused", "resumed": "Resumed",
};
/** @type {WeakMap<Element, string>} What each map shows. */
const drawnWeeks = new WeakMap();

/**
 * A week of hours, each with the share of the workloads that sleep in the part of it that is known.
 * @param {HTMLElement} place
 * @param {number} start Within its first hour.
 * @param {{from: number, until: number}} known
 * @param {Sleep[]} sleeps
 * @param {number} workloads
 */
function drawHours(place, start, known, sleeps, workloads) {
  const first = start - new Date(start).getMinutes() * 60_000 - start % 60_000;
  const begins = Array.from({length: 168}, (_, index) => first + index * hourLong);
  const values = begins.map((begin) => {
    const [from, end] = [Math.max(begin, known.from), Math.min(begin + hourLong, known.until)];
    if (end <= from) return {share: 0, words: "not recorded", isUnknown: true};
    const asleep = sleeps.reduce((sum, sleep) => sum + sleep.count * Math.max(Math.min(sleep.until, end) - Math.max(sleep.from, from), 0), 0);
    const share = Math.min(Math.round((100 * asleep) / (end - from) / (workloads || 1)), 100);
    return {share, words: `${share}% of the workloads asleep`};
  });
  const content = JSON.stringify([first, values]);
  if (place.children.length && drawnWeeks.get(place) === content) return;
  drawnWeeks.set(place, content);
  const zoneFormat = new Intl.DateTimeFormat("en", {timeZoneName: "short"});
  makeHeatMap(place, begins.map((begin) => new Date(begin)).map((date) => ({
    day: `${weekdayFormat.format(date)} ${date.getDate()}`, hour: date.getHours(), zone: zoneFormat.format(date).split(" ").pop() ?? "",
  })))(values);
}

/** @param {Workload[]} workloads @param {number} start */
function drawComingWeek(workloads, start) {
  const phases = workloads.flatMap(({week}) => week).map((phase) => ({...phase, from: Date.parse(phase.from), until: Date.parse(phase.until), count: 1}));
  const sleeps = phases.filter(({asleep}) => asleep);
  const edges = [...new Set(phases.map(({from}) => from))].filter((time) => time > start).sort((a, b) => a - b);
  /** @param {number} time */
  const sleepersAt = (time) => sleeps.filter(({from, until: end}) => from <= time && time < end).length;
  const changes = edges.filter((time) => sleepersAt(time) !== sleepersAt(time - 1)).slice(0, 4).map((time) => {
    const count = sleepersAt(time) - sleepersAt(time - 1);
    return `${sentence(moment(time)).slice(0, -1)}: ${counted(Math.abs(count), "workload")} to ${count > 0 ? "sleep" : "wake"}`;
  });
  if (phases.some(({state}) => state === "unknown")) changes.push("The rest is not known.");
  redraw(find("#changes"), changes.map((words) => element("li", [words])));
  drawHours(find("#week"), start, {from: start, until: Infinity}, sleeps, workloads.length);
}

/** @param {HistoryEntry} entry */
const sizeOf = ({workloads, moreWorkloads}) => workloads.length + (moreWorkloads ?? 0);

/**
 * It counts back from the present, since the history may begin in the middle of a night.
 * @param {HistoryEntry[]} entries The latest first.
 * @param {number} asleep
 * @param {number} now
 */
function sleepsBefore(entries, asleep, now) {
  /** @type {Sleep[]} */
  const sleeps = [];
  let [count, end] = [asleep, now];
  for (const entry of entries) {
    sleeps.push({from: Date.parse(entry.at), until: end, count});
    if (entry.event === "woke") count += sizeOf(entry);
    if (entry.event === "slept") count = Math.max(count - sizeOf(entry), 0);
    end = Date.parse(entry.at);
  }
  return sleeps;
}

/** @param {HistoryEntry} entry */
function entryItem(entry) {
  const {at, event, reason, by, workloads} = entry;
  const rest = sizeOf(entry) - Math.min(workloads.length, 3);
  return element("li", [
    element("p", [element("b", [eventNames[event]], {class: event}), " ", element("time", [moment(at)], {datetime: at})]),
    element("p", [workloads.slice(0, 3).join(", "), rest ? ` and ${amount(rest)} more` : ""]),
    element("p", [sentence(`${inLocalTime(reason)}${by && `, asked by ${by}`}`)], {class: "note"}),
  ]);
}

/** @param {HistoryEntry[]} entries The oldest first. @param {Namespace} ns */
function drawPastWeek(entries, ns) {
  const mostUnfolded = 5;
  const now = serverNow();
  const latestFirst = [...entries].reverse();
  const items = latestFirst.filter(({at}) => Date.parse(at) > now - weekLong).map(entryItem);
  redraw(find("#entries"), items.length ? items.slice(0, mostUnfolded) : [element("li", ["The daemon has recorded nothing in the past week."])]);
  redraw(find("#earlier ul"), items.slice(mostUnfolded));
  find("#earlier").hidden = items.length <= mostUnfolded;
  if (!entries.length) return find("#past").replaceChildren();
  const known = {from: Date.parse(entries[0].at), until: now + 1000};
  drawHours(find("#past"), now - weekLong + hourLong, known, sleepsBefore(latestFirst, ns.asleep, known.until), ns.workloads);
}
