/** @typedef {{name: string, labels: Record<string, string>}} Labelled */

/**
 * Without a regular expression, which some patterns would make slow.
 * @param {string} pattern
 * @param {string} text
 */
function matchesGlob(pattern, text) {
  const parts = pattern.split("*");
  const last = parts.length > 1 ? parts.pop() ?? "" : null;
  if (last === null) return pattern === text;
  let from = 0;
  for (const [index, part] of parts.entries()) {
    const at = text.indexOf(part, from);
    if (at < 0 || (index === 0 && at > 0)) return false;
    from = at + part.length;
  }
  return text.endsWith(last) && text.length - last.length >= from;
}

const filterHint = "That cannot be read. Write names like shop-*, or labels like team=shop, env!=prod or team in (shop,payments).";

/**
 * Turns `team in (a,b)` into `team=a team=b`, and `!team` into `team!=*`.
 * @param {string} text
 */
const termsOf = (text) => text.toLowerCase()
  .replace(/([^\s,;()]+)\s+(in|notin)\s*\(([^()]*)\)/g, (_, key, operator, /** @type {string} */ values) =>
    values.split(",").map((value) => `${key}${operator === "in" ? "=" : "!="}${value.trim()}`).join(" "))
  .replace(/\s*(!=|==?)\s*/g, "$1").split(/[\s,;]+/).filter(Boolean)
  .map((term) => term.replace(/^!([^=]+)$/, "$1!=*"));

/**
 * Any of the words, and for each label any of its values. A word is part of a name or the whole value of a label. In a
 * list a whole name is only itself, so that the total is of just those.
 * @param {string} text Like `shop-*, payments-dev, east, team=shop, env notin (prod,demo)`.
 * @param {Set<string>} known The names that there are.
 * @returns {{matches: (item: Labelled) => boolean, hint: string, labels: string[]}} With a hint, nothing matches.
 */
function parseFilter(text, known) {
  const terms = termsOf(text);
  /** @param {string} term @param {number} index */
  const isUnreadable = (term, index) => !/^[\w.*/:@+-]+((!=|==?)[\w.*/:@+-]*)?$/.test(term) || (index > 0 && /^(not)?in$/.test(term));
  if (terms.some(isUnreadable)) return {matches: () => false, hint: filterHint, labels: []};
  /** @type {((item: Labelled) => boolean)[]} */
  const words = [];
  /** @type {Map<string, {wanted: string[], unwanted: string[]}>} */
  const labels = new Map();
  for (const term of terms) {
    const [key, operator, value] = term.split(/(!=|==?)/);
    if (operator === undefined) {
      const isOnlyAName = term.includes("*") || (terms.length > 1 && known.has(term));
      words.push((item) => matchesGlob(isOnlyAName ? term : `*${term}*`, item.name.toLowerCase()) ||
        (!isOnlyAName && Object.values(item.labels).some((one) => one.toLowerCase() === term)));
      continue;
    }
    const values = labels.get(key) ?? {wanted: [], unwanted: []};
    values[operator === "!=" ? "unwanted" : "wanted"].push(value);
    labels.set(key, values);
  }
  /** @param {Labelled} item */
  const matches = (item) => (!words.length || words.some((word) => word(item))) &&
    [...labels].every(([key, {wanted, unwanted}]) => {
      const value = Object.entries(item.labels).find(([name]) => name.toLowerCase() === key)?.[1].toLowerCase();
      /** @param {string} pattern */
      const has = (pattern) => value !== undefined && matchesGlob(pattern, value);
      return (!wanted.length || wanted.some(has)) && !unwanted.some(has);
    });
  // A word may be the value of any label.
  return {matches, hint: "", labels: [...labels.keys(), ...(terms.some((term) => /^[\w.-]+$/.test(term) && !known.has(term)) ? ["*"] : [])]};
}

/**
 * For the heading of what covers only a part of the cluster.
 * @param {string | undefined} onlyFor
 * @param {string} filter
 */
function partInWords(onlyFor, filter) {
  const parts = [onlyFor, filter.trim() && `what matches “${filter.trim()}”`].filter(Boolean);
  return parts.length ? `only for ${parts.join(", and there ")}` : "";
}

/**
 * Keeps the field and the URL's fragment equal, so that a link or Back shows what was seen.
 * @param {HTMLInputElement} field
 * @param {() => void} draw
 */
function keepInUrl(field, draw) {
  const restore = () => {
    field.value = fromFragment("filter");
    draw();
  };
  field.addEventListener("input", () => {
    draw();
    keepInFragment("filter", field.value);
  });
  addEventListener("hashchange", restore);
  addEventListener("pageshow", restore);
  restore();
}
