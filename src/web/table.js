/**
 * @typedef {{key: string, title: string, adds: boolean, isMoney: boolean, ratioOf?: number[]}} Column A table leaves out one with no title.
 * @typedef {Labelled & {values: number[], note?: string}} Row A value is NaN or null where it is not known.
 * @typedef {Figures & {month: string, gaps: string, droppedLabels: string[], removal: string[]}} Month
 * @typedef {{columns: Column[], rows: Row[], caveats?: string[]}} Figures
 */

/**
 * What does not add up gives its largest.
 * @param {Figures} figures
 */
function sumOf({columns, rows}) {
  const sums = columns.map(({adds}, index) => rows.reduce((sum, {values}) => (adds ? sum + (values[index] ?? NaN) : Math.max(sum, values[index])), 0));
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
    if (key === "hourlyCostFreed" && sum) return [[`${money(sum)} ${currency ?? ""}`, "of hourly-cost freed"]];
    return key.startsWith("resourceHoursFreed") && sum ? [[amount(sum), `${title} freed`]] : [];
  });
}

/** @param {{cpuCoreHour: number, memoryGiBHour: number, resourceHour?: Record<string, number>}} prices @param {string} currency */
function pricesInWords({cpuCoreHour, memoryGiBHour, resourceHour}, currency) {
  const others = Object.entries(resourceHour ?? {}).map(([name, price]) => ` An hour of ${name} costs ${price} ${currency}.`);
  return `At ${cpuCoreHour} ${currency} a core-hour and ${memoryGiBHour} ${currency} a GiB-hour.${others.join("")}`;
}

/** @param {Figures} figures @param {string} label @returns {Row[]} */
function groupedBy({columns, rows}, label) {
  /** @type {Map<string, Row[]>} */
  const groups = new Map();
  for (const row of rows) {
    const name = Object.keys(row.labels).includes(label) && row.labels[label] || "(none)";
    groups.get(name)?.push(row) ?? groups.set(name, [row]);
  }
  return [...groups].map(([name, members]) => ({name, labels: {}, values: sumOf({columns, rows: members})}));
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
 * A table that sorts by any column, and ends with a total. The money saved comes first, so that a phone shows it.
 * @param {HTMLElement} place
 * @param {string} heading Of the names.
 * @param {Column[]} columns
 * @param {string} [sortedBy] A column's key, or `name`, until the viewer chooses another.
 * @returns {(rows: Row[]) => void} Draws it.
 */
function makeTable(place, heading, columns, sortedBy) {
  const shown = columns.map((column, index) => ({...column, index})).filter(({title}) => title)
      .sort((a, b) => Number(b.key === "money") - Number(a.key === "money"));
  const parameter = `sort-${place.id}`;
  const orderInUrl = () => {
    const [, minus, key] = fromFragment(parameter).match(/^(-?)(.*)$/s) ?? [];
    if (key === "name" || shown.some((column) => column.key === key)) return {key, descending: minus === "-"};
    return {key: sortedBy ?? (shown[0]?.key === "money" ? "money" : "cpuCoreHoursFreed"), descending: true};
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
    const cell = element("th", [element("button", [title])], {"data-key": key, "scope": "col"});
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
    foot.replaceChildren(line("Total", sumOf({columns, rows}), {isTotal: true}));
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
