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

/** The namespace whose page is shown. */
const explained = {name: ""};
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
    element("p", [element("b", [`${plan}${nextChange ? ` ${until(nextChange)}` : ""}: `]), ...prose(inLocalTime(workload.reason))]),
    ...(workload.wakeAheadSeconds ? [element("p", [`It wakes ${timeToReady(workload.wakeAheadSeconds)} ahead.`])] : []),
    ...warnings.map(({message, fix}) => noticeOf(message, fix, "caution")),
    settings,
  ]);
}

/**
 * Gives a function that fetches something of the shown namespace, however often it is called, at that pace at most.
 * @param {string} route After the namespace's own.
 * @param {number} milliseconds
 * @param {string} list Where a failure is told.
 * @param {(answer: any, ns: Namespace) => void} show
 */
function fetcherOf(route, milliseconds, list, show) {
  let [isDue, isBusy] = [false, false];
  return async () => {
    isDue = true;
    if (isBusy) return;
    for (isBusy = true; isDue && explained.name; await pause(milliseconds)) {
      const {name} = explained;
      isDue = false;
      try {
        const answer = await (await callApi(`namespaces/${encodeURIComponent(name)}${route}`)).json();
        const ns = live.namespaces.get(name);
        if (ns && name === explained.name) show(answer, ns);
      } catch (error) {
        // The banner tells of an outage, and what was shown is still the best that is known.
        if (!find(list).children.length) redraw(find(list), [element("li", [sentence(wordsOf(error))], {class: "failure"})]);
      }
    }
    isBusy = false;
  };
}

const fetchWorkloads = fetcherOf("", 500, "#workloads", (/** @type {{at: string, items: Workload[]}} */ {at, items}) => {
  redraw(find("#workloads"), items.length ? items.map(workloadItem) : [element("li", ["None of a kind that the daemon scales."])]);
  drawComingWeek(items, Date.parse(at));
});
const fetchHistory = fetcherOf("/history", 1500, "#entries", ({items}, ns) => drawPastWeek(items, ns));

/** @param {string} name @param {boolean} changed */
function drawNamespace(name, changed) {
  const ns = live.namespaces.get(name);
  find(".columns").hidden = !ns;
  if (!ns) return redraw(find("#summary"), [element("p", [whyNothingIsShown("There is no such namespace, or you may not see it.")])]);
  redraw(find("#summary"), [labelsOf(ns, 20), element("div", [statusOf(ns, true), buttonsFor(ns, true)], {class: "card"})]);
  if (explained.name !== name) {
    for (const id of ["#workloads", "#week", "#changes", "#past", "#entries", "#earlier ul"]) find(id).replaceChildren();
    explained.name = name;
    unfolded.clear();
  } else if (!changed) {
    return;
  }
  fetchWorkloads();
  fetchHistory();
}
