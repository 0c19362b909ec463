/**
 * @typedef {{kind: string, namespace: string, name: string}} Named
 * @typedef {Named & {check: string, severity: string, message: string, fix: string}} Finding
 * @typedef {Named & {cpuCores: number, memoryGiB: number, reason: string}} Sleepless
 * @typedef {object} Week Its series are in the order of the table's rows.
 * @property {string} start
 * @property {Hour[]} hours
 * @property {number[][]} requested
 * @property {number[][]} asleep
 * @property {Sleepless[]} sleepless
 * @property {[string, string[]][]} pinnedBy Each node, and the namespaces that keep it.
 * @typedef {object} Report
 * @property {Figures} table
 * @property {Week | null} week
 * @property {string} [month]
 * @property {string} [gaps]
 * @property {string[]} [removal]
 * @property {Record<string, number | null>} total
 * @property {Month[]} months
 * @property {Mornings[]} mornings
 * @property {string} [onlyFor]
 * @property {string[]} unreadMonths
 * @property {string} currency
 * @property {{cpuCoreHour: number, memoryGiBHour: number}} [prices]
 * @property {string} [groupBy]
 * @property {string[]} [whatIf]
 * @property {string} settingsFrom
 * @property {{method: string, total: number, couldEmpty: string[], couldEmptyWithoutSleep: string[]} | null} nodes
 * @property {Finding[]} findings
 * @property {string[]} notChecked
 */

/** @type {Report} */
const report = JSON.parse(find("#data").textContent ?? "");
const {table, week, months, groupBy} = report;
const filterField = /** @type {HTMLInputElement} */ (find("#filter"));
const knownNames = new Set([table, ...months].flatMap(({rows}) => rows.map(({name}) => name)));
const rowsByName = new Map(table.rows.map((row) => [row.name, row]));
const namespaceCount = new Set(table.rows.map(fullNameOf)).size;
const pinnedBy = new Map(week?.pinnedBy);

const drawNamespaces = makeTable(find("#namespaces"), "Namespace", table.columns);
const drawGroups = makeTable(find("#groups"), groupBy ?? "", table.columns);
const monthColumns = months[0]?.columns.map((column) => (column.adds ? column : {...column, title: ""}));
const drawMonths = monthColumns && makeTable(find("#months"), "Month", monthColumns, "name", Boolean(week));
const drawHeatMap = week && makeHeatMap(find("#heat"), week.hours);

/** @param {Named} object */
const nameOf = ({kind, namespace, name}) => `${kind} ${namespace ? namespace + "/" : ""}${name}`;
/** @param {number[]} values */
const addedUp = (values) => values.reduce((sum, value) => sum + value, 0);

/** @param {boolean} isNarrowed */
function drawRemoval(isNarrowed) {
  const {total, prices, currency} = report;
  /** @param {string} part */
  const figureOf = (part) => {
    const value = total[`${prices ? "money" : "cpuCoreHours"}${part}`];
    return isNarrowed || typeof value !== "number" ? "Unknown" : prices ? `${money(value)} ${currency}` : `${amount(value)} core-hours`;
  };
  const cards = [["Really removed", "Removed"], ["Still paid for", "StillPaid"]]
      .map(([label, part]) => element("div", [label, element("b", [figureOf(part)])], {class: "card"}));
  const notes = isNarrowed ? ["Nodes are shared, so these two are known only for the whole cluster, with no filter."] : report.removal ?? [];
  find("#removal").replaceChildren(...cards, element("p", prose(notes.join(" ")), {class: "note"}));
}

/** @param {Row[]} rows @param {number} [percentFreed] */
function drawFigures(rows, percentFreed) {
  const sums = sumOf({columns: table.columns, rows});
  /** @param {string} key */
  const total = (key) => sums[table.columns.findIndex((column) => column.key === key)];
  /** @param {string} key */
  const priced = (key) => `${money(total(key))} ${report.currency}`;
  /** @param {string} part @param {string} words */
  const cost = (part, words) => (report.prices ? [priced(`money${part}`), `went to ${words}`] :
                                                 [amount(total(`cpuCoreHours${part}`)), `core-hours went to ${words}`]);
  const figures = [
    ...(report.prices ? [[priced("money"), `${week ? "a week" : "saved"}, if nodes follow`]] : []),
    ...costCardsOf({columns: table.columns, rows}, report.prices ? report.currency : null),
    ...(week ? [[`${percentFreed}%`, "of CPU requests freed"]] : []),
    [amount(total("cpuCoreHoursFreed")), "core-hours freed"],
    [amount(total("memoryGiBHoursFreed")), "GiB-hours freed"],
    ...(week ? [[`${amount(total("sleepingWorkloads"))} / ${amount(total("workloads"))}`, "workloads sleep"]] :
               [cost("Woken", "wake-ups"), cost("OptedOut", "opt-outs")]),
  ];
  find("#figures").replaceChildren(...figures.map(([value, label]) => element("div", [element("b", [value]), label], {class: "card"})));
}

/**
 * Returns the percentage freed.
 * @param {Week} week
 * @param {boolean[]} chosen By row.
 */
function drawSeries({hours, requested, asleep}, chosen) {
  /** @param {number[][]} all */
  const sum = (all) => hours.map((_, hour) => all.reduce((cores, series, row) => cores + (chosen[row] ? series[hour] : 0), 0));
  const [running, sleeping] = [sum(requested), sum(asleep)];
  const whole = running.map((cores, hour) => cores + sleeping[hour]);
  /** @param {number} part @param {number} of */
  const percent = (part, of) => Math.round(of && (100 * part) / of);
  drawChart(find("#chart"), hours, {area: running, line: whole, label: "Requested CPU over the week"});
  drawHeatMap?.(hours.map((_, hour) => {
    const share = percent(sleeping[hour], whole[hour]);
    return {share, words: `${share}% asleep, ${amount(running[hour])} cores requested`};
  }));
  return percent(addedUp(sleeping), addedUp(whole));
}

/** @param {Week} week @param {(namespace: string) => boolean} isChosen */
function drawSleepless({sleepless}, isChosen) {
  const lines = sleepless.filter(({namespace}) => isChosen(namespace)).slice(0, 10)
      .map((item) => [[nameOf(item)], [amount(item.cpuCores)], [amount(item.memoryGiB)], prose(item.reason)]);
  find("#awake tbody").replaceChildren(...(lines.length ? lines : [[["None."], [], [], []]])
      .map((cells) => element("tr", cells.map((cell) => element("td", cell)))));
}

/** @param {(namespace: string) => boolean} isChosen @param {boolean} filtered */
function drawFindings(isChosen, filtered) {
  const concerning = report.findings.filter(({kind, namespace, name}) =>
    !filtered || (kind === "Node" ? pinnedBy.get(name)?.some(isChosen) : !namespace || isChosen(namespace)));
  drawFolded(concerning, 20, find("#more-findings"), (some) => find("#findings").replaceChildren(...some.map((finding) => element("article", [
    element("b", [`${finding.severity}: ${finding.check}`]), nameOf(finding), filtered && !finding.namespace ? " (cluster-wide)" : "",
    element("p", prose(finding.message)), element("p", ["Fix: ", ...prose(finding.fix)], {class: "note"}),
  ], {class: finding.severity})), some.length ? "" : "None."));
}

function drawNodes() {
  if (!report.nodes) return find("#nodes").replaceChildren("There is no estimate without every node and pod.");
  const {couldEmpty, couldEmptyWithoutSleep, total, method} = report.nodes;
  const anyway = new Set(couldEmptyWithoutSleep);
  /** @param {string[]} names @param {string} words */
  const list = (names, words) => (names.length ?
    element("details", [element("summary", [`${names.length} ${words}`]), element("p", [names.join(", ")])],
            names.length <= 8 || paper.now ? {open: ""} : {}) : element("p", [`None ${words}`]));
  find("#nodes").replaceChildren(
      element("b", [`${couldEmpty.length} of ${total}`]), list(couldEmpty.filter((name) => !anyway.has(name)), "thanks to sleep"),
      list(couldEmptyWithoutSleep, "without any sleep"), element("p", [method], {class: "note"}));
}

function draw() {
  const text = filterField.value.trim();
  const {matches, hint, labels} = parseFilter(text, knownNames);
  const chosen = table.rows.map(matches);
  const rows = table.rows.filter((_, index) => chosen[index]);
  const namespaces = byNamespace({columns: table.columns, rows});
  /** @param {string} name */
  const isChosen = (name) => matches(rowsByName.get(name) ?? {name, labels: {}});

  const noMatch = text !== "" && !rows.length;
  find("#shown").textContent = noMatch ? `No namespace matches “${text}”. ${hint}` :
                                         text && `${namespaces.length} of ${namespaceCount} namespaces, by the filter “${text}”.`;
  find("main").hidden = noMatch;
  find("#part").textContent = partInWords(report.onlyFor, text);
  const dropped = droppedLabelsInWords(months, [...labels, ...(report.month && groupBy ? [groupBy] : [])]);
  Object.assign(find("#dropped"), {textContent: dropped, hidden: !dropped});
  const earlier = months.map((month) => ({...month, rows: month.rows.filter(matches)}));
  find("#history").hidden = noMatch && earlier.every((month) => !month.rows.length);
  drawMonths?.(earlier.map((month) => rowOfMonth(month, labels)));
  const mornings = morningsMatching(report.mornings, matches);
  /** @type {HTMLElement} */ (find("#mornings").parentElement).hidden = noMatch && !mornings.length;
  drawMornings(find("#mornings"), mornings);
  if (noMatch) return;

  drawFigures(rows, week ? drawSeries(week, chosen) : undefined);
  if (!week) drawRemoval(Boolean(text || report.onlyFor));
  find("#remarks").replaceChildren(...(table.caveats ?? []).map((remark) => element("p", prose(remark))));
  drawNamespaces(namespaces);
  if (groupBy) drawGroups(groupedBy({columns: table.columns, rows}, groupBy));
  if (!week) return;
  drawSleepless(week, isChosen);
  drawFindings(isChosen, text !== "");
}

function drawWhatNoFilterChanges() {
  const period = report.month?.includes("..") ? "period" : "month";
  const unread = !week && report.unreadMonths.length ? `The total is partial. Not read: ${report.unreadMonths.join("; ")}.` : "";
  const gaps = [unread, report.gaps && `This ${period} is ${report.gaps}.`].filter(Boolean).join(" ");
  const caveat = report.whatIf?.length ? `A what-if, and not what is installed: ${report.whatIf.join(" ")}` : gaps;
  Object.assign(find("#caveat"), {textContent: caveat, hidden: !caveat});
  if (!week) find("#title").textContent = `What sleeping saved in ${report.month}`;
  find("#subtitle").textContent = week ? `A forecast of the week from ${week.start}. Settings: ${report.settingsFrom}.` :
                                         "Requests that were really asleep, from the daemon's ledger.";
  const {prices, currency} = report;
  find("#prices").textContent = prices ? pricesInWords(prices, currency) : "";
  const groups = /** @type {HTMLElement} */ (find("#groups").parentElement);
  groups.hidden = !groupBy;
  groups.children[0].textContent = `By ${groupBy}`;
  if (!months.length) find("#months").append("No ledger was found. The daemon writes its first within an hour of its start.");
  find("#history").append(...report.unreadMonths.map((what) => element("p", [`Not read: ${what}`], {class: "note"})));
  for (const part of document.querySelectorAll(".week")) part.toggleAttribute("hidden", !week);
  if (!week) return;
  find("#limits").append(...report.notChecked.map((note) => element("p", ["Not checked: ", ...prose(note)])));
  drawNodes();
}

drawWhatNoFilterChanges();
keepInUrl(filterField, draw);
drawForPaper(() => {
  draw();
  if (week) drawNodes();
});
let drawnWidth = innerWidth;
addEventListener("resize", () => {
  // A phone's height changes as it scrolls, which must not fold the lists again.
  if (drawnWidth !== innerWidth) draw();
  drawnWidth = innerWidth;
});
