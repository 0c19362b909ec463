/** @param {Namespace} ns */
const canSleep = (ns) => ns.state !== "excluded" && ns.phase !== "paused";

/**
 * The viewer's, if it is in force on the whole namespace.
 * @param {Namespace} ns
 */
const ownWakeIn = (ns) => ns.wakes.find(({id, scope}) => id === live.cluster?.ownWake && (scope === "namespace" || (scope === "workloads" && !live.cluster?.user)));

/**
 * The actions that would do something there, whoever may ask for them.
 * @param {Namespace} ns
 * @returns {ActionName[]}
 */
function actionsIn(ns) {
  const own = ns.request?.scope !== "cluster" && ns.request?.action !== "pause" ? ns.request : null;
  // A wake of only some workloads, or one that the policy ignores, is nothing to build on.
  const isIgnored = own !== null && Date.parse(own.until) > serverNow() + 1000 * ((ns.limitSeconds ?? Infinity) + 60);
  const canExtend = own?.action === "wake" && !isIgnored && (own.scope === "namespace" || (!live.cluster?.user && !ns.asleep));
  /** @type {(ActionName | false)[]} */
  const actions = [
    canSleep(ns) && (canExtend ? "extend" : "wake"),
    canSleep(ns) && Boolean(ownWakeIn(ns)) && "shorten",
    canSleep(ns) && "book",
    canSleep(ns) && ns.phase !== "asleep" && own?.action !== "sleep" && "sleep",
    // The portal's own account can take back only what is on the Namespace.
    own !== null && (own.scope === "namespace" || !live.cluster?.user) && "cancel",
  ];
  return /** @type {ActionName[]} */ (actions.filter(Boolean));
}

/** @param {ActionName} action @param {Namespace} ns */
const mayDo = (action, ns) => {
  if (routeOf(action) === "wake" || action === "end") return ns.mayWake;
  const endsAWake = ns.request?.action === "wake" && ns.request.scope === "namespace";
  if (action === "sleep") return ns.maySleep && (ns.mayWake || !endsAWake);
  return ns.mayWake || (ns.maySleep && !endsAWake);
};

/** @param {Namespace} ns */
function missingRightIn(ns) {
  const missing = actionsIn(ns).filter((action) => !mayDo(action, ns));
  if (!missing.length) return "";
  if (ns.mayWake) return "You may wake it, but not put it to sleep.";
  return live.cluster?.user ? "To wake it, ask for the role `downscaler-waker` here." : "To wake it, you need the right to patch its workloads.";
}

/** @param {Namespace} ns @param {boolean} whole For its own page. */
function buttonsFor(ns, whole) {
  const asleep = ns.phase !== "awake" && ns.phase !== "waking";
  const labels = {wake: asleep ? "Wake" : "Keep awake", extend: "Extend", shorten: "Shorten", book: "Book ahead", sleep: "Sleep now", cancel: "Back to schedule", end: "End"};
  const buttons = actionsIn(ns).filter((action) => mayDo(action, ns) && (whole || action !== "book")).map((action) => button(labels[action], () => ask(action, [ns.name]), {
    "aria-label": `${labels[action]}: ${ns.name}`, "data-key": `${ns.name} ${action}`,
    "class": action === "wake" && asleep ? "primary" : "", ...(isStale() ? {disabled: ""} : {}),
  }));
  const missing = missingRightIn(ns);
  return element("div", [...buttons, ...(missing ? [element("p", prose(missing), {class: "note"})] : [])], {class: "actions"});
}

/**
 * The workloads that are not as its phase suggests, or do not do as asked.
 * @param {Namespace} ns
 * @param {number} most
 */
function causesIn(ns, most) {
  // What is on its way needs no explanation at first.
  const slow = serverNow() - Date.parse(ns.since) > 20_000;
  const notReady = ns.notReady.filter(({failed}) => failed || slow || most > 1 || ns.request);
  const running = ns.running.filter(({failed}) => failed || slow || ns.phase !== "falling-asleep")
      .filter((cause) => !ns.holdouts.some((holdout) => nameOf(holdout) === nameOf(cause)))
      .map((cause) => ({...cause, reason: `still runs: ${cause.reason}`}));
  const holdouts = ns.holdouts.map((cause) => ({...cause, reason: `does not follow the request: ${cause.reason}`}));
  return [...notReady, ...running, ...holdouts, ...ns.stopped].slice(0, most).map((cause) => element("p",
      [element("b", [nameOf(cause)]), " ", ...prose(inLocalTime(cause.reason)), ...(cause.fix ? prose(`; ${cause.fix}`) : [])],
      {class: cause.failed ? "failure" : "note"}));
}

/**
 * Those that its request does not already tell of.
 * @param {Namespace} ns
 * @param {number} most
 */
function wakesIn(ns, most) {
  const {request} = ns;
  const wakes = ns.wakes.filter(({id, scope, until: end, by}) =>
    isNamed(id) || request?.action !== "wake" || request.scope !== scope || request.until !== end || request.by !== by);
  const lines = wakes.slice(0, most).map((wake) => {
    const mayEnd = wake.id && mayDo("end", ns) && !isStale() && wake.scope === "namespace";
    const attributes = {"aria-label": `End ${nameOfWake(wake)}: ${ns.name}`, "data-key": `${ns.name} end ${wake.id}`};
    return element("p", [wakeInWords(wake), " ", ...(mayEnd ? [button("End", () => new Question("end", [ns], "", wake).open(), attributes)] : [])], {class: "note wake"});
  });
  return wakes.length > most ? [...lines, element("p", [`And ${counted(wakes.length - most, "more wake")}`], {class: "note"})] : lines;
}

/** @param {Namespace} ns */
function failureIn({name}) {
  const dismiss = () => {
    failures.delete(name);
    draw([]);
  };
  const attributes = {"aria-label": `Dismiss the error of ${name}`, "data-key": `${name} dismiss`};
  const words = failures.get(name);
  return words ? [element("p", [...prose(words), " ", button("Dismiss", dismiss, attributes)], {class: "failure refused"})] : [];
}

/**
 * @param {Namespace} ns
 * @param {boolean} whole For its own page.
 */
function statusOf(ns, whole) {
  const tone = hasFailed(ns) || failsToSleep(ns) ? "failed" : ns.workloads ? ns.phase : "";
  const links = ns.links.slice(0, whole ? undefined : 2).map((href) =>
    element("a", [href.replace(/^\w+:\/\/|\/$/g, "")], {href, "target": "_blank", "rel": "noreferrer", "data-key": `${ns.name} ${href}`}));
  return element("div", [
    element("p", [element("span", [phaseName(ns)], {class: `phase ${tone}`}), " ", outlookOf(ns)]),
    ...(ns.phase === "waking" ? [element("progress", [], {"max": ns.meantToBeUp, "value": ns.ready, "aria-label": "Workloads ready"})] : []),
    ...(ns.request ? [element("p", [requestInWords(ns.request)], {class: "note"})] : []),
    ...wakesIn(ns, whole ? Infinity : 2),
    ...((whole || ns.state === "hold") && !ns.request ? [element("p", prose(sentence(inLocalTime(ns.reason))), {class: "note"})] : []),
    ...causesIn(ns, whole ? 10 : 1),
    ...failureIn(ns),
    ...(links.length && (whole || ns.phase !== "asleep") ? [element("p", links, {class: "links"})] : []),
  ], {class: "status"});
}

/** @param {Namespace} ns @param {number} most */
const labelsOf = (ns, most) => element("p", Object.entries(ns.labels).filter(([key]) => key !== "kubernetes.io/metadata.name")
    .slice(0, most).flatMap(([key, value]) => [element("span", [`${key}=${value}`]), " "]), {class: "labels"});
