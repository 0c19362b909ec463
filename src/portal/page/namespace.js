/**
 * @typedef {object} Autoscaler
 * @property {string} kind
 * @property {string} name
 * @property {number | null} [minReplicas]
 * @property {number | null} [maxReplicas]
 * @property {number | null} [savedMinReplicas]
 * @property {number | null} [savedMaxReplicas]
 * @typedef {object} Workload
 * @property {string} kind
 * @property {string} name
 * @property {string} state
 * @property {Phase} phase
 * @property {string} reason
 * @property {{cause: string, fix: string, failed: boolean} | null} obstacle
 * @property {number | null} readyReplicas
 * @property {string | null} nextChange
 * @property {number | null} replicas
 * @property {number | null} savedReplicas
 * @property {Autoscaler[]} autoscalers
 * @property {number} [wakeAheadSeconds]
 * @property {{key: string, value: string, source: string}[]} settings
 * @property {{message: string, fix: string}[]} [warningDetails]
 * @property {{from: string, until: string, state: string, asleep: boolean}[]} week
 */

const explained = {name: "", due: false, busy: false, week: ""};
/** @type {Set<string>} The workloads whose settings are unfolded. */
const unfolded = new Set();

/** @param {Autoscaler} autoscaler */
function autoscalerInWords({kind, name, minReplicas, maxReplicas, savedMinReplicas, savedMaxReplicas}) {
  if (maxReplicas === undefined) return `${kind} ${name}`;
  const byDay = savedMinReplicas === null ? "" : `; ${savedMinReplicas} to ${savedMaxReplicas ?? maxReplicas} by day`;
  return `HPA ${name}: ${minReplicas ?? 1} to ${maxReplicas}${byDay}`;
}

/** @param {string} message @param {string} fix @param {string} look */
const noticeOf = (message, fix, look) =>
  element("p", [...prose(sentence(message)), ...(fix ? [" ", element("b", ["Fix: "]), ...prose(`${fix}.`)] : [])], {class: look});

/** @param {Workload} workload */
function workloadItem(workload) {
  const {kind, name, state, phase, obstacle, replicas, savedReplicas, nextChange} = workload;
  const badge = element("span", [phaseNames[phase]], {class: `phase ${obstacle?.failed ? "failed" : phase}`});
  const plan = {up: "Planned to be up", down: "Planned to be down", hold: "Held as it is"}[state] ?? sentence(state).slice(0, -1);
  const warnings = (workload.warningDetails ?? []).filter(({message}) => message !== obstacle?.cause);
  const key = nameOf(workload);
  const ready = workload.phase === "waking" && workload.readyReplicas !== null && replicas ? `, ${workload.readyReplicas} ready` : "";
  const size = replicas === null ? "" : counted(replicas, "replica") + ready + (savedReplicas === null ? "" : `; ${savedReplicas} by day`);
  const settings = element("details", [
    element("summary", ["Settings and their sources"], {"data-key": key}),
    element("dl", workload.settings.flatMap((setting) => [
      element("dt", [setting.key]), element("dd", [setting.value, element("small", [setting.source])]),
    ])),
  ], unfolded.has(key) ? {open: ""} : {});
  settings.addEventListener("toggle", () => (settings.hasAttribute("open") ? unfolded.add(key) : unfolded.delete(key)));
  return element("li", [
    element("div", [element("h3", [name, " ", element("small", [kind])]), element("p", [badge, " ", size])], {class: "heading"}),
    ...(obstacle ? [noticeOf(obstacle.cause, obstacle.fix, obstacle.failed ? "failure" : "obstacle")] : []),
    ...workload.autoscalers.map((autoscaler) => element("p", [autoscalerInWords(autoscaler)])),
    element("p", [element("b", [`${plan}${nextChange ? ` ${until(nextChange)}` : ""}: `]), ...prose(workload.reason)]),
    ...(workload.wakeAheadSeconds ? [element("p", [`It wakes ${timeToReady(workload.wakeAheadSeconds)} ahead.`])] : []),
    ...warnings.map(({message, fix}) => noticeOf(message, fix, "caution")),
    settings,
  ]);
}

/** @param {Workload[]} workloads @param {number} start */
function drawWeek(workloads, start) {
  const phases = workloads.flatMap(({week}) => week).map((phase) => ({...phase, from: Date.parse(phase.from), until: Date.parse(phase.until)}));
  const sleeps = phases.filter(({asleep}) => asleep);
  const first = start - new Date(start).getMinutes() * 60_000 - start % 60_000;
  const begins = Array.from({length: 168}, (_, index) => first + index * hourLong);
  const values = begins.map((begin) => {
    const [from, end] = [Math.max(begin, start), begin + hourLong];
    const asleep = sleeps.reduce((sum, sleep) => sum + Math.max(Math.min(sleep.until, end) - Math.max(sleep.from, from), 0), 0);
    const share = Math.round((100 * asleep) / (end - from) / (workloads.length || 1));
    return {share, words: `${share}% of the workloads asleep`};
  });
  const edges = [...new Set(phases.map(({from}) => from))].filter((time) => time > start).sort((a, b) => a - b);
  /** @param {number} time */
  const sleepersAt = (time) => sleeps.filter(({from, until: end}) => from <= time && time < end).length;
  const changes = edges.filter((time) => sleepersAt(time) !== sleepersAt(time - 1)).slice(0, 4).map((time) => {
    const count = sleepersAt(time) - sleepersAt(time - 1);
    return `${sentence(moment(time)).slice(0, -1)}: ${counted(Math.abs(count), "workload")} to ${count > 0 ? "sleep" : "wake"}`;
  });
  if (phases.some(({state}) => state === "unknown")) changes.push("The rest is not known without the daemon's settings.");
  redraw(find("#changes"), changes.map((words) => element("li", [words])));

  const week = JSON.stringify([first, values]);
  if (explained.week === week) return;
  explained.week = week;
  const zoneFormat = new Intl.DateTimeFormat("en", {timeZoneName: "short"});
  makeHeatMap(find("#week"), begins.map((begin) => new Date(begin)).map((date) => ({
    day: `${weekdayFormat.format(date)} ${date.getDate()}`, hour: date.getHours(), zone: zoneFormat.format(date).split(" ").pop() ?? "",
  })))(values);
}

/** Fetches the workloads, at most twice a second however fast they change. */
async function explain() {
  explained.due = true;
  if (explained.busy) return;
  for (explained.busy = true; explained.due && explained.name; await pause(500)) {
    const {name} = Object.assign(explained, {due: false});
    try {
      /** @type {{at: string, items: Workload[]}} */
      const {at, items} = await (await callApi(`namespaces/${encodeURIComponent(name)}`)).json();
      if (name !== explained.name) continue;
      redraw(find("#workloads"), items.length ? items.map(workloadItem) : [element("li", ["None of a kind that the daemon scales."])]);
      drawWeek(items, Date.parse(at));
    } catch (error) {
      // The banner tells of an outage, and what was shown is still the best that is known.
      if (!explained.week) redraw(find("#workloads"), [element("li", [sentence(wordsOf(error))], {class: "failure"})]);
    }
  }
  explained.busy = false;
}

/** @param {string} name @param {boolean} changed */
function drawNamespace(name, changed) {
  const ns = live.namespaces.get(name);
  find(".columns").hidden = !ns;
  if (!ns) return redraw(find("#summary"), [element("p", [whyNothingIsShown("There is no such namespace, or you may not see it.")])]);
  redraw(find("#summary"), [labelsOf(ns, 20), element("div", [statusOf(ns, true), buttonsFor(ns, true)], {class: "card"})]);
  if (explained.name !== name) {
    for (const id of ["#workloads", "#week", "#changes"]) find(id).replaceChildren();
    Object.assign(explained, {name, week: ""});
    unfolded.clear();
  } else if (!changed) {
    return;
  }
  explain();
}
