/**
 * @typedef {object} Savings
 * @property {string} currency
 * @property {{cpuCoreHour: number, memoryGiBHour: number} | null} prices
 * @property {Figures} week
 * @property {Month[]} months
 * @property {Mornings[]} mornings
 * @property {string} onlyFor
 * @property {string[]} unreadMonths
 */

/** @type {Savings | null} */
let savings = null;

async function loadSavings() {
  savings = null;
  drawSavings();
  find("#savings-note").textContent = "Adding up…";
  try {
    savings = await (await callApi("savings")).json();
    drawSavings();
  } catch (error) {
    find("#savings-note").textContent = sentence(wordsOf(error));
    if (error instanceof Refused && error.status === 503) setTimeout(() => currentView() === "savings" && loadSavings(), 5000);
  }
}

/**
 * Returns the choice, which is kept in the URL under the field's id.
 * @param {string} id
 * @param {string} usual The title of the empty choice.
 * @param {string[]} others
 */
function offer(id, usual, others) {
  const field = /** @type {HTMLSelectElement} */ (find(`#${id}`));
  redraw(field, [element("option", [usual], {value: ""}), ...others.map((value) => element("option", [value]))]);
  field.onchange = () => {
    history.replaceState(null, "", urlWith({[id]: field.value}));
    drawSavings();
  };
  return (field.value = others.includes(parameter(id)) ? parameter(id) : "");
}

function drawSavings() {
  find("#savings-figures").hidden = true;
  if (!savings) return;
  const {prices, currency, unreadMonths} = savings;
  const {matches, hint, labels} = parseFilter(parameter("q"), new Set([savings.week, ...savings.months].flatMap(({rows}) => rows.map(({name}) => name))));
  const week = {...savings.week, rows: savings.week.rows.filter(matches)};
  const months = savings.months.map((month) => ({...month, rows: month.rows.filter(matches)})).reverse();
  const empty = [week, ...months].every(({rows}) => !rows.length);
  find("#savings-note").textContent = empty ? hint || "No namespace that you may see matches." : unreadMonths.map((what) => `Not read: ${what}.`).join(" ");
  find("#savings-figures").hidden = empty;
  find("#part").textContent = partInWords(savings.onlyFor, parameter("q"));
  const dropped = droppedLabelsInWords(months, [...labels, parameter("grouping")]);
  Object.assign(find("#dropped"), {textContent: dropped, hidden: !dropped});

  /** @param {Figures} figures @param {string} key */
  const total = (figures, key) => sumOf(figures)[figures.columns.findIndex((column) => column.key === key)];
  /** @param {Figures} figures @param {string} when */
  const saved = (figures, when) => (prices ? [`${money(total(figures, "money"))} ${currency}`, `${when}, if nodes follow`] :
                                             [amount(total(figures, "cpuCoreHoursFreed")), `core-hours ${when}`]);
  redraw(find("#totals"), [
    saved(week, "in the coming week"),
    ...costCardsOf(week, prices ? currency : null).map(([value, label]) => [value, `${label}, in that week`]),
    [`${amount(total(week, "sleepingWorkloads"))} of ${amount(total(week, "workloads"))}`, "workloads will sleep"],
    ...months.slice(0, 2).map((month) => (lacksLabel(month, labels)
      ? ["Unknown", `in ${month.month}`] : saved(month, `in ${month.gaps ? "part of " : ""}${month.month}`))),
  ].map(([value, label]) => element("p", [element("b", [value]), label], {class: "card"})));

  const period = offer("period", "The coming week", months.map(({month}) => month));
  const month = months.find((one) => one.month === period);
  const figures = month ?? week;
  const latest = month ?? months[0];
  const isWhole = latest?.removal.length && !parameter("q");
  const removal = !latest ? [] : [isWhole ? `Of what slept in ${latest.month}: ${latest.removal.join(" ")}` :
                                            "Nodes are shared, so what was really removed is known only for the whole cluster, with no filter."];
  redraw(find("#remarks"), [...removal, ...(figures.caveats ?? [])].map((remark) => element("p", prose(remark))));
  const keys = new Set(figures.rows.flatMap((row) => Object.keys(row.labels)));
  keys.delete("kubernetes.io/metadata.name");
  const label = offer("grouping", "Namespace", [...keys].sort());
  makeTable(find("#breakdown"), label || "Namespace", figures.columns)(label ? groupedBy(figures, label) : byNamespace(figures));
  const source = month ? `Requests that were really asleep, from the daemon's ledger. ${month.gaps && `This month is ${month.gaps}.`}` :
                         "A forecast by the pod templates. `downscaler report` also counts what admission adds to running pods.";
  redraw(find("#method"), prose(source + (prices ? ` ${pricesInWords(prices, currency)}` : "")));

  drawMornings(find("#mornings"), morningsMatching(savings.mornings, matches));
  if (!months.length) return redraw(find("#months"), ["There is no ledger yet. The daemon writes its first within an hour of its start."]);
  makeTable(find("#months"), "Month", months[0].columns.map((column) => (column.adds ? column : {...column, title: ""})), "name")(
      months.map((one) => rowOfMonth(one, labels)));
}
