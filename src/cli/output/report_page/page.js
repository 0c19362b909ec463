"use strict";

/**
 * @typedef {{key: string, title: string, adds: boolean}} Column
 * @typedef {{check: string, severity: string, kind: string, namespace: string, name: string, message: string, fix: string}} Finding
 * @typedef {{kind: string, namespace: string, name: string, cpuCores: number, memoryGiB: number, reason: string}} Awake
 * @typedef {{name: string, figures: Record<string, number>, cores: number[]}} Row
 * @typedef {object} Report
 * @property {string} start
 * @property {string} settingsFrom
 * @property {string} currency
 * @property {Column[]} columns
 * @property {{day: string, hour: number}[]} hours
 * @property {(Record<string, number> & {namespace: string})[]} namespaces
 * @property {number[][]} cores
 * @property {Awake[]} neverAsleep
 * @property {{method: string, total: number, couldEmpty: string[]} | null} nodes
 * @property {Finding[]} findings
 * @property {string[]} notChecked
 */

/** @param {string} selector */
const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** @type {Report} */
const report = JSON.parse(find("#data").textContent ?? "");
/** @type {Row[]} */
const allRows = report.namespaces.map((figures, index) => ({name: figures.namespace, figures, cores: report.cores[index]}));
const filter = /** @type {HTMLInputElement} */ (find("#filter"));
const order = {key: "cpuCoreHoursFreed", descending: true};

/**
 * Strings become text nodes, so a name from the cluster is never markup.
 * @param {string} tag
 * @param {(Node | string)[]} children
 * @param {Record<string, string>} attributes
 */
function element(tag, children = [], attributes = {}) {
  const drawn = ["line", "path", "text"].includes(tag);
  const made = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  made.append(...children);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/** @param {number} value */
const shown = (value) => value.toLocaleString("en", {maximumFractionDigits: value < 100 ? 2 : 0});
/** @param {number} value */
const money = (value) => value.toLocaleString("en", {minimumFractionDigits: 2, maximumFractionDigits: 2});
/** @param {Row[]} rows @param {string} key */
const total = (rows, key) => rows.reduce((sum, row) => sum + row.figures[key], 0);
/** @param {{kind: string, namespace: string, name: string}} object */
const nameOf = ({kind, namespace, name}) => `${kind} ${namespace ? namespace + "/" : ""}${name}`;
/** @param {string[]} cells */
const tableRow = (cells) => element("tr", cells.map((cell) => element("td", [cell])));
/** @param {string} name */
const isChosen = (name) => name.toLowerCase().includes(filter.value.trim().toLowerCase());

/** @param {Row[]} rows */
function drawFigures(rows) {
  const possible = total(rows, "cpuCores") * report.hours.length;
  const figures = [
    [`${Math.round(possible && (100 * total(rows, "cpuCoreHoursFreed")) / possible)}%`, "of CPU requests freed"],
    [shown(total(rows, "cpuCoreHoursFreed")), "core-hours freed"],
    [shown(total(rows, "memoryGiBHoursFreed")), "GiB-hours freed"],
    [`${shown(total(rows, "sleepingWorkloads"))} / ${shown(total(rows, "workloads"))}`, "workloads sleep"],
  ];
  if (report.columns.some(({key}) => key === "money")) {
    figures.push([`${shown(total(rows, "money"))} ${report.currency}`, "a week, if nodes follow"]);
  }
  find("#figures").replaceChildren(...figures.map(([value, label]) => element("div", [element("b", [value]), label])));
}

/** @param {number[]} cores @param {number} daytime */
function drawHeatMap(cores, daytime) {
  const days = [...new Set(report.hours.map(({day}) => day))];
  /** @param {number} row @param {number} column */
  const place = (row, column) => `grid-area: ${row + 2} / ${column + 2}`;
  find("#heat").replaceChildren(
      ...[0, 3, 6, 9, 12, 15, 18, 21].map((hour) => element("span", [`${hour}`], {style: place(-1, hour)})),
      ...days.map((day, row) => element("span", [day], {style: place(row, -1)})),
      ...report.hours.map(({day, hour}, index) => {
        const share = Math.round(daytime && 100 * Math.max(0, 1 - cores[index] / daytime));
        return element("i", [], {style: `${place(days.indexOf(day), hour)}; --share: ${share}%`,
                                 title: `${day} ${hour}:00: ${share}% asleep, ${shown(cores[index])} cores requested`});
      }));
}

/** @param {number[]} cores @param {number} daytime */
function drawChart(cores, daytime) {
  const [left, right, top, bottom] = [44, 556, 8, 218];
  const most = Math.max(daytime, ...cores) || 1;
  const magnitude = 10 ** Math.floor(Math.log10(most / 4));
  const step = magnitude * ([1, 2, 5].find((factor) => factor * magnitude * 5 > most) ?? 10);
  const steps = Math.floor(most / step) + 1;
  /** @param {number} index */
  const x = (index) => left + ((right - left) * index) / cores.length;
  /** @param {number} value */
  const y = (value) => bottom - ((bottom - top) * value) / (step * steps);
  /** @param {number} value @param {string} look */
  const level = (value, look) => element("line", [], {x1: `${left}`, x2: `${right}`, y1: `${y(value)}`, y2: `${y(value)}`, class: look});
  const parts = [];
  for (let index = 0; index <= steps; ++index) {
    const value = index * step;
    parts.push(level(value, ""), element("text", [shown(value)], {x: `${left - 6}`, y: `${y(value) + 4}`, "text-anchor": "end"}));
  }
  report.hours.forEach(({day, hour}, index) => {
    if (hour === 0) parts.push(element("line", [], {x1: `${x(index)}`, x2: `${x(index)}`, y1: `${top}`, y2: `${bottom}`}));
    if (hour === 12) parts.push(element("text", [day.slice(0, 3)], {x: `${x(index)}`, y: "234", "text-anchor": "middle"}));
  });
  const outline = cores.map((value, index) => `V${y(value)}H${x(index + 1)}`).join("");
  parts.push(element("path", [], {d: `M${left} ${bottom}${outline}V${bottom}`, class: "requested"}), level(daytime, "sleepless"));
  find("#chart").replaceChildren(...parts);
}

/** @param {Row[]} rows */
function drawTable(rows) {
  /** @param {Row} a @param {Row} b */
  const compare = (a, b) => (order.key === "namespace" ? a.name.localeCompare(b.name) : a.figures[order.key] - b.figures[order.key]);
  rows.sort((a, b) => (order.descending ? compare(b, a) : compare(a, b)));
  find("#namespaces tbody").replaceChildren(
      ...rows.map((row) => tableRow([row.name, ...report.columns.map(({key}) => (key === "money" ? money : shown)(row.figures[key]))])));
  for (const heading of document.querySelectorAll("#namespaces th")) {
    heading.removeAttribute("aria-sort");
    if (heading.getAttribute("data-key") === order.key) heading.setAttribute("aria-sort", order.descending ? "descending" : "ascending");
  }
  find("#shown").textContent = `${rows.length} of ${allRows.length} namespaces. Hours asleep are those in which anything in the namespace sleeps.`;
}

function drawLists() {
  const awake = report.neverAsleep.filter(({namespace}) => isChosen(namespace));
  find("#awake tbody").replaceChildren(
      ...awake.map((item) => tableRow([nameOf(item), shown(item.cpuCores), shown(item.memoryGiB), item.reason])));
  if (!awake.length) find("#awake tbody").append(tableRow(["None.", "", "", ""]));
  const findings = report.findings.filter(({namespace}) => isChosen(namespace)).map((finding) => element("article", [
    element("b", [`${finding.severity}: ${finding.check}`]), nameOf(finding),
    element("p", [finding.message]), element("p", [`Fix: ${finding.fix}`], {class: "note"}),
  ], {class: finding.severity}));
  find("#findings").replaceChildren(...(findings.length ? findings : ["None."]));
}

function draw() {
  const rows = allRows.filter(({name}) => isChosen(name));
  const cores = report.hours.map((_, index) => rows.reduce((sum, row) => sum + row.cores[index], 0));
  drawFigures(rows);
  drawHeatMap(cores, total(rows, "cpuCores"));
  drawChart(cores, total(rows, "cpuCores"));
  drawTable(rows);
  drawLists();
}

for (const {key, title} of [{key: "namespace", title: "Namespace"}, ...report.columns]) {
  const heading = element("th", [element("button", [title])], {"data-key": key});
  heading.addEventListener("click", () => {
    order.descending = order.key === key ? !order.descending : key !== "namespace";
    order.key = key;
    draw();
  });
  find("#namespaces thead tr").append(heading);
}
find("#subtitle").textContent = `The week from ${report.start}. Settings: ${report.settingsFrom}.`;
find("#limits").append(...report.notChecked.map((note) => element("p", [`Not checked: ${note}`])));
if (report.nodes) {
  const {couldEmpty, total: count, method} = report.nodes;
  find("#nodes").append(element("b", [`${couldEmpty.length} of ${count}`]), couldEmpty.length ? `: ${couldEmpty.join(", ")}` : "",
                        element("p", [method], {class: "note"}));
} else {
  find("#nodes").append("There is no estimate without every node and pod.");
}
filter.addEventListener("input", draw);
draw();
