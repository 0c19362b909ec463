/** @type {Set<string>} */
const chosen = new Set();
/** @type {Map<string, Element>} By name. */
let drawnRows = new Map();
/** @type {Namespace[]} */
let listed = [];
let mostRows = 50;
/** @type {Set<string>} They stay in sight until the viewer changes the filter. */
const actedOn = new Set();

/** @type {Record<Phase, string>} */
const phaseGroups = {
  "awake": "awake", "waking": "waking", "falling-asleep": "asleep", "partly-asleep": "asleep", "asleep": "asleep", "paused": "paused",
};

/** @param {Namespace} ns */
const isChoosable = (ns) => actionsIn(ns).some((action) => mayDo(action, ns));

/** @param {Namespace} ns */
function cellsOf(ns) {
  const box = element("input", [], {
    "type": "checkbox", "aria-label": `Choose ${ns.name}`, "data-key": `${ns.name} choose`, ...(isChoosable(ns) ? {} : {disabled: ""}),
  });
  box.addEventListener("change", () => {
    chosen.delete(ns.name) || chosen.add(ns.name);
    drawList();
  });
  const link = element("a", [ns.name], {"href": `?namespace=${encodeURIComponent(ns.name)}`, "data-route": "", "data-key": `${ns.name} open`});
  const warnings = ns.warnings ? [" ", element("span", [counted(ns.warnings, "warning")], {class: "warnings"})] : [];
  return [element("label", [box]), element("div", [element("h2", [link]), ...warnings, labelsOf(ns, 3)], {class: "name"}), statusOf(ns, false), buttonsFor(ns, false)];
}

/** Rows stay in place, so that a change disturbs neither the focus nor a screen reader. */
function drawRows() {
  const place = find("#rows");
  const shown = listed.filter(({name}, index) => index < mostRows || paper.now || failures.has(name));
  const rows = new Map(shown.map(({name}) => [name, drawnRows.get(name) ?? element("li", [], {"data-name": name})]));
  for (const [name, row] of drawnRows) if (!rows.has(name)) row.remove();
  drawnRows = rows;
  shown.forEach((ns, index) => {
    const row = /** @type {Element} */ (rows.get(ns.name));
    redraw(row, cellsOf(ns));
    /** @type {HTMLInputElement} */ (row.querySelector("input")).checked = chosen.has(ns.name);
    if (place.children[index] !== row) place.insertBefore(row, place.children[index] ?? null);
  });
  place.hidden = !shown.length;
  const showMore = () => {
    mostRows += 100;
    drawList();
  };
  redraw(find("#more"), listed.length > shown.length ? [button(`Show more of the ${amount(listed.length)}`, showMore, {"data-key": "more"})] : []);
}

/** @param {Namespace[]} matching */
function drawPhases(matching) {
  redraw(find("#phases"), ["", "awake", "waking", "asleep", "paused"].flatMap((group) => {
    const count = matching.filter((ns) => !group || (ns.workloads && phaseGroups[ns.phase] === group)).length;
    const on = parameter("phase") === group;
    const choose = () => {
      history.replaceState(null, "", urlWith({phase: group}));
      actedOn.clear();
      drawList();
    };
    const title = group ? phaseNames[/** @type {Phase} */ (group)] : "All";
    return count || on || !group ? [button(`${title} ${amount(count)}`, choose, {"aria-pressed": `${on}`, "data-key": `only ${group}`})] : [];
  }));
}

function drawChosen() {
  // Nothing is done to what is out of sight.
  const choosable = new Set(listed.filter(isChoosable).map(({name}) => name));
  for (const name of chosen) if (!choosable.has(name)) chosen.delete(name);
  Object.assign(find("#choose-all"), {
    checked: chosen.size > 0 && chosen.size === choosable.size, indeterminate: chosen.size > 0 && chosen.size < choosable.size,
    disabled: !choosable.size,
  });
  /** @param {string} text @param {ActionName} action */
  const forAll = (text, action) => button(text, () => ask(action, [...chosen]), {
    "data-key": `all ${action}`, "class": action === "wake" ? "primary" : "", ...(isStale() ? {disabled: ""} : {}),
  });
  find("#chosen").hidden = !chosen.size;
  redraw(find("#chosen"), [
    element("b", [`${amount(chosen.size)} chosen`]), forAll("Wake", "wake"), forAll("Book ahead", "book"), forAll("Sleep now", "sleep"), forAll("Back to schedule", "cancel"),
  ]);
}

function chooseAll() {
  const wanted = /** @type {HTMLInputElement} */ (find("#choose-all")).checked;
  for (const {name} of listed) wanted ? chosen.add(name) : chosen.delete(name);
  drawList();
}

function drawList() {
  const all = [...live.namespaces.values()];
  const filter = parseFilter(parameter("q"), new Set(live.namespaces.keys()));
  const matching = all.filter(filter.matches);
  const group = parameter("phase");
  /** @param {Namespace} ns */
  const rank = (ns) => (ns.workloads ? Number(ns.state === "excluded") : 2);
  listed = matching.filter((ns) => !group || actedOn.has(ns.name) || (ns.workloads && phaseGroups[ns.phase] === group))
      .sort((a, b) => rank(a) - rank(b) || (a.name < b.name ? -1 : 1));

  const none = all.length ? filter.hint || "No namespace matches." : "There is no namespace that you may see. Ask for the role `downscaler-waker` in yours.";
  const found = listed.length ? "" : whyNothingIsShown(none);
  redraw(find("#found"), found ? prose(found) : []);
  find("#checking").hidden = !listed.length || !live.cluster?.checking;
  find("#part").textContent = [parameter("q") && `that match “${parameter("q")}”`, group && `that are ${group}`].filter(Boolean).join(" and ");
  find(".tools").hidden = !all.length;
  drawPhases(matching);
  drawChosen();
  drawRows();
}
