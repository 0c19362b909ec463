/**
 * @typedef {object} Mornings
 * @property {string} namespace
 * @property {string} [cluster]
 * @property {Record<string, string>} labels
 * @property {string} dueAt Of the morning that `lastWorkload` and `cause` tell of.
 * @property {number} wakes
 * @property {number} late
 * @property {number | null} medianSeconds
 * @property {number | null} slowestSeconds
 * @property {string} lastWorkload
 * @property {string} cause
 */

/** @param {number | null} seconds */
function timeToReady(seconds) {
  if (seconds === null) return "not ready";
  return seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
}

/** @param {Mornings[]} all @param {(item: Labelled) => boolean} matches */
const morningsMatching = (all, matches) => all.filter(({namespace, labels}) => matches({name: namespace, labels}));

/** @param {Mornings} row */
function storyOf({dueAt, cause, lastWorkload}) {
  const date = new Date(dueAt).toLocaleDateString(undefined, {weekday: "short", day: "numeric", month: "short"});
  return `${date}: ${cause || lastWorkload}`;
}

/** @param {HTMLElement} place @param {Mornings[]} rows */
function drawMornings(place, rows) {
  if (!rows.length) return place.replaceChildren("No scheduled wake has been measured yet.");
  /** @param {"wakes" | "late"} key */
  const total = (key) => rows.reduce((sum, row) => sum + row[key], 0);
  const [body, more] = [element("tbody"), element("div", [], {id: `more-${place.id}`})];
  const headings = ["Namespace", "Wakes", "Late", "Median", "Slowest", "Came last, or why it was late"];
  const table = element("table", [element("thead", [element("tr", headings.map((title) => element("th", [title], {scope: "col"})))]), body], {class: "mornings"});
  place.replaceChildren(element("p", [`${amount(total("wakes") - total("late"))} of ${amount(total("wakes"))} recent mornings were ready on time.`]),
                        element("div", [table], {"class": "scroll", "tabindex": 0, "role": "region", "aria-label": "Mornings"}), more);
  drawFolded(rows, 20, more, (some) => body.replaceChildren(...some.map((row) => element("tr", [
    fullNameOf({name: row.namespace, cluster: row.cluster}), amount(row.wakes), amount(row.late), timeToReady(row.medianSeconds),
    timeToReady(row.slowestSeconds), storyOf(row),
  ].map((cell) => element("td", [cell]))))));
}
