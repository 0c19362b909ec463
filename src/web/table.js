/**
 * @typedef {{key: string, title: string, adds: boolean, isMoney: boolean, ratioOf?: number[]}} Column A table leaves out one with no title.
 * @typedef {Labelled & {values: number[], cluster?: string, month?: string, note?: string}} Row A value is NaN or null where it is not known.
 * @typedef {Figures & {month: string, gaps: string, droppedLabels: string[], removal: string[]}} Month
 * @typedef {{columns: Column[], rows: Row[], caveats?: string[]}} Figures
 */

/**
 * Hours overlap, and so give their largest, unless the rows are of different months.
 * @param {Figures} figures
 */
function sumOf({columns, rows}, addsHours = false) {
  const sums = columns.map(({adds}, index) => rows.reduce((sum, {values}) => (adds || addsHours ? sum + (values[index] ?? NaN) : Math.max(sum, values[index])), 0));
  return columns.map(({ratioOf}, index) => {
    if (!ratioOf) return sums[index];
    return sums[ratioOf[1]] === 0 ? 0 : (100 * sums[ratioOf[0]]) / sums[ratioOf[1]];
  });
}

/**
 * Cards for the baseline, and for each resource beside CPU and memory.
 * @param {Figures} figures
 * @param {string | null} currency Null with no prices.
 */
function costCardsOf(figures, currency) {
  const sums = sumOf(figures);
  return figures.columns.flatMap(({key, title}, index) => {
    const sum = sums[index];
    if (key === "baselineMoney") return [[Number.isNaN(sum) ? "Unknown" : `${money(sum)} ${currency}`, "with no sleep"]];
    if (key === "percent" && currency !== null && !Number.isNaN(sum)) return [[`${Math.round(sum)}%`, "of that cost freed"]];
    const isResource = key === "hourlyCostFreed" || key.startsWith("resourceHoursFreed");
    if (!isResource || sum === 0) return [];
    if (key === "hourlyCostFreed") return [[Number.isNaN(sum) ? "Unknown" : `${money(sum)} ${currency ?? ""}`, "of hourly-cost freed"]];
    return [[Number.isNaN(sum) ? "Unknown" : amount(sum), `${title} freed`]];
  });
}

/** @param {{cpuCoreHour: number, memoryGiBHour: number, resourceHour?: Record<string, number>}} prices @param {string} currency */
function pricesInWords({cpuCoreHour, memoryGiBHour, resourceHour}, currency) {
  const others = Object.entries(resourceHour ?? {}).map(([name, price]) => ` An hour of ${name} costs ${price} ${currency}.`);
  return `At ${cpuCoreHour} ${currency} a core-hour and ${memoryGiBHour} ${currency} a GiB-hour.${others.join("")}`;
}

/** @param {Row[]} rows @param {(row: Row) => string} keyOf */
function partition(rows, keyOf) {
  /** @type {Map<string, Row[]>} */
  const parts = new Map();
  for (const row of rows) parts.get(keyOf(row))?.push(row) ?? parts.set(keyOf(row), [row]);
  return [...parts];
}

/** @param {{name: string, cluster?: string}} row */
const fullNameOf = ({name, cluster}) => (cluster ? `${cluster}/${name}` : name);

/**
 * A namespace has a row for each ledger that it is in, with the labels that it had there. So this comes after a filter.
 * @param {Figures} figures
 * @returns {Row[]}
 */
function byNamespace({columns, rows}) {
  return partition(rows, fullNameOf).map(([name, its]) => {
    const months = partition(its, ({month}) => month ?? "").map(([, some]) => ({name, labels: {}, values: sumOf({columns, rows: some})}));
    return {name, labels: {}, values: sumOf({columns, rows: months}, true)};
  });
}

/** @param {Figures} figures @param {string} label @returns {Row[]} */
function groupedBy({columns, rows}, label) {
  return partition(rows, ({labels}) => (Object.keys(labels).includes(label) && labels[label]) || "(none)")
      .map(([name, members]) => ({name, labels: {}, values: sumOf({columns, rows: byNamespace({columns, rows: members})})}));
}

/** @param {Month} month @param {string[]} labels In lower case; `*` stands for any. */
const lacksLabel = ({droppedLabels}, labels) => droppedLabels.some((label) => labels.includes(label.toLowerCase()) || labels.includes("*"));

/** @param {Month} month @param {string[]} labels That the filter goes by. @returns {Row} */
function rowOfMonth(month, labels) {
  const dropped = month.droppedLabels.length ? `labels that did not fit: ${month.droppedLabels.join(", ")}` : "";
  const values = sumOf(month).map((value) => (lacksLabel(month, labels) ? NaN : value));
  return {name: month.month, note: [month.gaps, dropped].filter(Boolean).join("; "), labels: {}, values};
}

/** @param {Month[]} months @param {string[]} labels That the page goes by. */
function droppedLabelsInWords(months, labels) {
  const lacking = months.filter((month) => lacksLabel(month, labels.map((label) => label.toLowerCase())));
  if (!lacking.length) return "";
  const dropped = [...new Set(lacking.flatMap((month) => month.droppedLabels))].join(", ");
  return `The ledger of ${lacking.map(({month}) => month).join(", ")} had no room for these labels: ${dropped}. Its figures cannot be split by them.`;
}

/**
 * A table that sorts by any column. What was saved and the GPUs come first, so that a phone shows them.
 * @param {HTMLElement} place
 * @param {string} heading Of the names.
 * @param {Column[]} columns
 * @param {string} [sortedBy] A column's key, or `name`, until the viewer chooses another.
 * @returns {(rows: Row[]) => void} Draws it.
 */
function makeTable(place, heading, columns, sortedBy, hasTotal = true) {
  const usualOrder = columns.some(({key}) => key === "money") ? "money" : "cpuCoreHoursFreed";
  /** @param {Column} column */
  const rankOf = ({key}) => (key === usualOrder ? 2 : Number(key.startsWith("resourceHoursFreed")));
  const shown = columns.map((column, index) => ({...column, index})).filter(({title}) => title)
      .sort((a, b) => rankOf(b) - rankOf(a));
  const parameter = `sort-${place.id}`;
  const orderInUrl = () => {
    const [, minus, key] = fromFragment(parameter).match(/^(-?)(.*)$/s) ?? [];
    if (key === "name" || shown.some((column) => column.key === key)) return {key, descending: minus === "-"};
    return {key: sortedBy ?? usualOrder, descending: true};
  };
  const [body, foot, more] = [element("tbody"), element("tfoot"), element("div", [], {id: `more-${place.id}`})];
  let scrolledTo = "";
  /** @type {Row[]} */
  let latest = [];

  /** @param {string} name @param {number[]} values @param {{note?: string, isTotal?: boolean}} extras */
  const line = (name, values, {note, isTotal}) => element("tr", [
    element("td", [name, ...(note ? [element("small", [note])] : [])]),
    ...shown.map(({index, isMoney, adds}) => element("td", [isTotal && !adds ? "" : Number.isNaN(values[index] ?? NaN) ? "unknown" : (isMoney ? money : amount)(values[index])])),
  ]);
  const headings = [{key: "name", title: heading}, ...shown].map(({key, title}) => {
    // A resource's name breaks best after its slash.
    const slash = title.indexOf("/") + 1;
    const words = [title.slice(0, slash), element("wbr"), title.slice(slash)];
    const cell = element("th", [element("button", words)], {"data-key": key, "scope": "col"});
    cell.addEventListener("click", () => {
      const order = orderInUrl();
      const descending = order.key === key ? !order.descending : key !== "name";
      keepInFragment(parameter, descending ? `-${key}` : key);
      draw(latest);
    });
    return cell;
  });

  /** @param {Row[]} rows */
  function draw(rows) {
    latest = rows;
    const order = orderInUrl();
    const index = columns.findIndex(({key}) => key === order.key);
    /** @param {Row} a @param {Row} b */
    const compare = (a, b) => (index < 0 ? Number(a.name > b.name) - Number(a.name < b.name) : a.values[index] - b.values[index]);
    const sorted = [...rows].sort((a, b) => (order.descending ? compare(b, a) : compare(a, b)));
    drawFolded(sorted, 50, more, (some) => body.replaceChildren(...some.map((row) => line(row.name, row.values, row))));
    if (hasTotal) foot.replaceChildren(line("Total", sumOf({columns, rows}), {isTotal: true}));
    for (const cell of headings) {
      cell.removeAttribute("aria-sort");
      if (cell.dataset.key !== order.key) continue;
      cell.setAttribute("aria-sort", order.descending ? "descending" : "ascending");
      // On a phone the table is wider than the screen.
      if (scrolledTo !== order.key) scroller.scrollLeft += cell.getBoundingClientRect().right - scroller.getBoundingClientRect().right;
      scrolledTo = order.key;
    }
  }

  const table = element("table", [element("thead", [element("tr", headings)]), body, foot], {class: "figures"});
  const scroller = element("div", [table], {"class": "scroll", "tabindex": 0, "role": "region", "aria-label": `By ${heading}`});
  place.replaceChildren(scroller, more);
  return draw;
}
