/**
 * What the server's planner says that a request would do to one namespace.
 * @typedef {object} Preview
 * @property {string} name
 * @property {number} waking
 * @property {number} sleeping
 * @property {Cause[]} holdouts
 * @property {Wake[]} longerWakes Those without a name that would outlast it, but for the viewer's own beside a wake.
 * @property {Wake} [ownLongerWake]
 * @property {{from: string, until: string, others: Wake[]}} [longStretch] What it would join, past the limit.
 * @property {string[]} withdraws Stands for all that it would end.
 */

/** @param {ActionName} action @param {Namespace[]} namespaces @param {object} body */
async function previewsOf(action, namespaces, body) {
  const inOneRequest = 50;
  /** @type {Preview[]} */
  const previews = [];
  for (let first = 0; first < namespaces.length; first += inOneRequest) {
    const names = namespaces.slice(first, first + inOneRequest).map(({name}) => name);
    const response = await callApi("preview", {body: {action: routeOf(action), namespaces: names, body}});
    previews.push(...(await response.json()).items);
  }
  return previews;
}

/** @param {Preview[]} previews With a longer wake. */
function longerWakesInWords(previews) {
  if (previews.length > 1) return `the wakes of ${namesOf(previews)}`;
  const [{name, longerWakes}] = previews;
  return longerWakes.map(({until: end, by, reason}) => `the wake of ${name} ${until(end)}${by && `, by ${by}`}${reason && ` (“${reason}”)`}`).join(", and ");
}

/**
 * Empty if the policy allows it.
 * @param {Preview[]} previews
 * @param {number} limit In seconds.
 */
function objectionTo(previews, limit) {
  const {name, longStretch} = previews.find((one) => one.longStretch) ?? {};
  if (!longStretch) return "";
  const others = longStretch.others.slice(0, 3).map((wake) => `${isNamed(wake.id) ? `“${wake.id}”${wake.by && ` by ${wake.by}`}` : nameOfWake(wake)}, ${
    wake.from ? `from ${moment(wake.from)} ` : ""}${until(wake.until)}`);
  return `Together with ${others.join(", and ") || "your earlier wake"}, ${name} would be up from ${moment(longStretch.from)} ${
    until(longStretch.until)}. The cluster's policy allows at most ${lengthOf(limit)} at a stretch.`;
}

/**
 * Until when one namespace is then awake, where that is worth saying.
 * @param {ActionName} action
 * @param {Preview} preview
 * @param {string} end As it was chosen.
 * @param {boolean} endsOthers
 */
function endInWords(action, {ownLongerWake, longerWakes}, end, endsOthers) {
  const staying = [...(endsOthers ? [] : longerWakes), ...(ownLongerWake && action !== "shorten" ? [ownLongerWake] : [])];
  const [longest] = staying.sort((a, b) => Date.parse(b.until) - Date.parse(a.until));
  const own = action === "shorten" ? `Your wake will last only ${until(end)}. ` : "";
  if (!longest) return own || (action === "extend" ? `It will be awake ${until(end)}. ` : "");
  if (longest === ownLongerWake) return `Your wake already lasts ${until(longest.until)}, and stays so. To end it sooner, use “Shorten”. `;
  return `${own}It stays awake ${until(longest.until)}, for ${nameOfWake(longest)}. `;
}

/** @param {ActionName} action @param {Preview[]} previews */
function consequenceOf(action, previews) {
  if (live.cluster?.dryRun || live.cluster?.daemon === "stopped") return "The request is saved, but nothing follows it until the daemon scales again.";
  const waking = action === "book" ? 0 : previews.reduce((sum, one) => sum + one.waking, 0);
  const sleeping = previews.reduce((sum, one) => sum + one.sleeping, 0);
  const holdouts = previews.flatMap((one) => one.holdouts);
  const ended = routeOf(action) === "wake" ? [] : previews.filter(({longerWakes}) => longerWakes.length);
  let idle = action === "wake" && !holdouts.length ? "Everything is up already, and will stay up for that long." : "Nothing is scaled now.";
  if (action === "book") idle = "Nothing is scaled now. It begins to wake at the start, so allow for the time that takes.";
  return [
    waking && `${counted(waking, "workload")} will wake now.`,
    sleeping && `${counted(sleeping, "workload")} will be put down at once, even if someone is using ${sleeping > 1 ? "them" : "it"}.`,
    !waking && !sleeping && idle,
    ended.length && `This ends ${longerWakesInWords(ended)}.`,
    holdouts.length && `${nameOf(holdouts[0])} will not follow: ${inLocalTime(holdouts[0].reason)}.`,
    holdouts.length > 1 && `Nor will ${amount(holdouts.length - 1)} more.`,
  ].filter(Boolean).join(" ");
}
