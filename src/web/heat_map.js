/**
 * @typedef {{day: string, hour: number, zone: string}} Hour
 * @typedef {{share: number, words: string, isUnknown?: boolean}} HeatValue The share is in percent.
 */

/**
 * What each change of the clocks does to the map.
 * @param {Hour[]} hours
 */
function clockChangesIn(hours) {
  return hours.slice(1).flatMap((after, index) => {
    const before = hours[index];
    const step = (after.hour - before.hour + 24) % 24;
    if (step === 1) return [];
    const hour = step === 0 ? after.hour : (before.hour + 1) % 24;
    const day = step === 0 || hour === 0 ? after.day : before.day;
    const effect = step === 0 ? "comes twice, so its cell is split" : "does not exist, so its cell is hatched";
    return [{day, hour, skipped: step !== 0, words: `On ${day} the clocks change from ${before.zone} to ${after.zone}: ${hour}:00 ${effect}.`}];
  });
}

/**
 * A cell for each hour. Pointing, touching or the arrow keys put a cell's value in a line below.
 * @param {HTMLElement} place
 * @param {Hour[]} hours
 * @returns {(values: HeatValue[]) => void} Draws it.
 */
function makeHeatMap(place, hours) {
  const days = [...new Set(hours.map(({day}) => day))];
  const changes = clockChangesIn(hours);
  /** @param {string} day @param {number} hour */
  const at = (day, hour) => `--day: ${days.indexOf(day) + 2}; --hour: ${hour + 2}`;
  /** @param {number} a @param {number} b */
  const isSameHour = (a, b) => hours[a]?.hour === hours[b]?.hour;
  const cells = hours.map(({day, hour}, index) => element("i", [], {
    style: at(day, hour), role: "img", tabindex: index ? -1 : 0,
    class: isSameHour(index, index + 1) ? "first" : isSameHour(index, index - 1) ? "second" : "",
  }));
  const readout = element("p", ["Point at an hour, or use the arrow keys."], {class: "readout"});
  let chosen = -1;

  /** @param {number} index */
  function choose(index) {
    if (!cells[index]) return;
    cells[Math.max(chosen, 0)].setAttribute("tabindex", "-1");
    cells[chosen]?.classList.remove("chosen");
    chosen = index;
    cells[index].setAttribute("tabindex", "0");
    cells[index].classList.add("chosen");
    readout.textContent = cells[index].getAttribute("title");
  }

  const grid = element("div", [
    ...[0, 3, 6, 9, 12, 15, 18, 21].map((hour) => element("span", [`${hour}`], {style: at("", hour)})),
    ...days.map((day) => element("span", [day], {style: at(day, -1), class: "day"})),
    ...changes.filter(({skipped}) => skipped).map(({day, hour, words}) => element("s", [], {style: at(day, hour), title: words})),
    ...cells,
  ], {"class": "heat", "role": "group", "aria-label": "The week, by day and hour"});
  for (const type of ["pointerover", "focusin"]) {
    grid.addEventListener(type, ({target}) => choose(cells.indexOf(/** @type {HTMLElement} */ (target))));
  }
  grid.addEventListener("keydown", (event) => {
    const daysAcross = getComputedStyle(grid).getPropertyValue("--turned") !== "";
    const [across, down] = daysAcross ? [24, 1] : [1, 24];
    const step = {ArrowRight: across, ArrowLeft: -across, ArrowDown: down, ArrowUp: -down}[/** @type {KeyboardEvent} */ (event).key];
    if (step === undefined) return;
    event.preventDefault();
    cells[chosen + step]?.focus();
  });
  const zones = [...new Set(hours.map(({zone}) => zone))].join(" and ");
  place.replaceChildren(grid, readout, element("p", [
    "None ", element("span", [], {class: "ramp"}), ` all asleep. Hours are in ${zones}. `, ...changes.map(({words}) => words),
  ], {class: "note"}));

  return (values) => {
    cells.forEach((cell, index) => {
      const {day, hour, zone} = hours[index];
      const label = `${day} ${hour}:00${changes.length ? ` ${zone}` : ""}: ${values[index].words}`;
      cell.style.setProperty("--share", `${values[index].share}%`);
      cell.classList.toggle("unknown", Boolean(values[index].isUnknown));
      cell.setAttribute("title", label);
    });
    choose(chosen);
  };
}
