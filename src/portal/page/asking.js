const longestReason = 160;
const daysWorthASecondLook = 30;

/** One opening of the dialog. Nothing is written before it is confirmed. */
class Question {
  /** @type {Question | null} An earlier one, whose last write is still on its way, must leave the dialog alone. */
  static shown = null;

  dialog = /** @type {HTMLDialogElement} */ (find("dialog"));
  form = /** @type {HTMLFormElement} */ (find("dialog form"));
  reason = /** @type {HTMLInputElement} */ (find("#why input"));
  also = /** @type {HTMLInputElement} */ (find("#also input"));
  confirm = /** @type {HTMLButtonElement} */ (find("#confirm"));
  sending = false;
  previews = 0;
  /** Settles when the latest preview is shown. */
  previewing = Promise.resolve();
  /** @type {Preview[]} What the dialog says now. A confirmation ends no wake but these. */
  previewed = [];
  /** A distant end that the viewer has been warned of. */
  warnedOf = "";
  /** Of a booking: the same in each namespace, so that it can be ended in all, and at each try, so that it is made once. */
  bookingId = `booking-${crypto.getRandomValues(new Uint32Array(1))[0].toString(16).padStart(8, "0").slice(0, 6)}`;

  /**
   * @param {ActionName} action
   * @param {Namespace[]} namespaces
   * @param {string} leftOut Says which of the chosen are not among them.
   * @param {Wake} [wake] The one that is to end.
   */
  constructor(action, namespaces, leftOut, wake) {
    this.wake = wake;
    this.action = action;
    this.namespaces = namespaces;
    this.leftOut = leftOut;
    /** The others that the wake to end was booked with. */
    this.bookedWith = wake ? namespacesBookedWith(wake, namespaces[0]) : [];
    const subject = namespaces.length > 1 ? counted(namespaces.length, "namespace") : namespaces[0].name;
    const [title, verb] = {
      wake: namespaces.every(({state}) => state === "up") ? [`Keep ${subject} awake`, "Keep awake"] : [`Wake ${subject}`, "Wake"],
      extend: [`Keep ${subject} awake for longer`, "Extend"],
      shorten: [`Shorten your wake of ${subject}`, "Shorten"],
      book: [`Book ${subject} ahead`, "Book"],
      end: [`End ${wake && !isNamed(wake.id) ? nameOfWake(wake) : `“${wake?.id}”`} on ${subject}?`, "End it"],
      sleep: [`Put ${subject} to sleep?`, "Put to sleep"],
      cancel: [`Put ${subject} back on the schedule?`, "Back to schedule"],
    }[action];
    this.title = title;
    this.verb = verb;
    this.form.reset();
    this.limit = Math.min(...namespaces.map((ns) => (routeOf(action) === "wake" ? ns.limitSeconds : null) ?? Infinity));
    this.chosenEnd = action === "book" ? offerBooking(this.limit) : offerLengths(lengthsFor(action, namespaces), this.limit);
  }

  open() {
    Question.shown = this;
    const {action, limit} = this;
    if (action === "extend" || action === "shorten") this.reason.value = (ownWakeIn(this.namespaces[0]) ?? this.namespaces[0].request)?.reason ?? "";
    find("#question").textContent = this.title;
    find("#consequence").textContent = "Working out what this does…";
    find("#limit").textContent = limit < Infinity ? `The cluster's policy allows at most ${lengthOf(limit)} ${action === "book" ? "at a stretch" : "ahead"}.` : "";
    find("#objection").textContent = "";
    find("#why").hidden = routeOf(action) === "cancel";
    find("#booking").hidden = action !== "book";
    find("#lengths").hidden = find("#why").hidden || action === "book";
    find("#own-end").hidden ||= find("#lengths").hidden;
    this.offerAlso(this.bookedWith.length ? `Also end it in ${namesOf(this.bookedWith)}, where it was booked with this one.` : "");
    Object.assign(this.confirm, {textContent: this.verb, disabled: false});

    const opener = document.activeElement?.getAttribute("data-key") ?? "";
    const place = document.activeElement?.closest("li, #summary") ?? find("#chosen");
    this.dialog.onclose = () => {
      if (this.dialog.open) return;
      Question.shown = null;
      focusOn(opener, place.isConnected && !place.matches("[hidden]") ? place : find("main .heading"));
    };
    find("#dismiss").onclick = () => {
      Question.shown = null;
      this.dialog.close();
    };
    this.form.onchange = ({target}) => {
      if (target !== this.reason) this.previewing = this.showConsequence();
    };
    this.form.onsubmit = (event) => {
      event.preventDefault();
      this.submitOncePreviewed().catch((/** @type {Error} */ objection) => this.object(objection.message));
    };
    this.dialog.showModal();
    // Enter alone must not put anything down.
    find(routeOf(action) !== "wake" ? "#dismiss" : action === "book" ? "#booking input" : "#lengths :checked").focus();
    this.previewing = this.showConsequence();
  }

  /** @param {...(Node | string)} words */
  object(...words) {
    find("#objection").replaceChildren(...words);
  }

  /** @param {string} words For the box that widens the request; empty hides it. */
  offerAlso(words) {
    find("#also").hidden = !words;
    find("#also span").textContent = words;
  }

  /** Those that it is for, as the dialog stands. */
  chosen() {
    return this.also.checked ? [...this.namespaces, ...this.bookedWith] : this.namespaces;
  }

  /**
   * As the API takes it. Throws an objection.
   * @returns {{for?: string, until?: string, id?: string, keepLonger?: boolean}}
   */
  end() {
    if (routeOf(this.action) === "cancel") return this.wake ? {id: this.wake.id} : {};
    if (this.action === "book") return {...this.chosenEnd(), id: this.bookingId};
    const end = this.chosenEnd();
    if (this.action === "shorten" && !(timeOf(end) < Date.parse(ownWakeIn(this.namespaces[0])?.until ?? ""))) {
      throw new Objection("Your wake does not last beyond that. Choose an earlier time.");
    }
    return this.action === "sleep" || this.action === "shorten" ? end : {...end, keepLonger: true};
  }

  /** Whether it ends everyone's wakes without being told to. */
  endsWakes() {
    return this.action === "sleep" || this.action === "cancel";
  }

  /** @param {Preview[]} previews @param {{for?: string, until?: string}} end */
  describe(previews, end) {
    const {action, wake} = this;
    const objection = objectionTo(previews, this.limit);
    if (objection) throw new Objection(objection);
    if (routeOf(action) === "wake") {
      const longer = action === "book" ? [] : previews.filter(({longerWakes}) => longerWakes.length);
      this.offerAlso(longer.length ? `Also end ${longerWakesInWords(longer)}.` : "");
    }
    const isOneWake = routeOf(action) === "wake" && action !== "book" && previews.length === 1;
    const first = wake ? `${wakeInWords(wake)}. ` : isOneWake ? endInWords(action, previews[0], timestampOf(timeOf(end)), this.also.checked) : "";
    const names = previews.length > 1 ? `${namesOf(previews)}: ` : "";
    find("#consequence").replaceChildren(...prose(`${names}${first}${consequenceOf(action, previews)} ${this.leftOut}`));
  }

  async showConsequence() {
    const turn = ++this.previews;
    const isLatest = () => Question.shown === this && turn === this.previews && !this.sending;
    find("#consequence").ariaBusy = "true";
    try {
      const end = this.end();
      const previews = await previewsOf(this.action, this.chosen(), {...end, replace: this.endsWakes()});
      if (!isLatest()) return;
      this.previewed = previews;
      this.describe(previews, end);
      this.object();
    } catch (error) {
      if (!isLatest()) return;
      find("#consequence").textContent = "";
      // What is still being typed gets its objection when it is confirmed.
      if (error instanceof Objection) this.object(error.message);
      if (error instanceof Refused || error instanceof TypeError) this.object(...adviceOn(error));
    }
    find("#consequence").ariaBusy = "false";
  }

  /** A confirmation may come before its preview. It counts, unless the choice has changed since, or it would end something unread. */
  async submitOncePreviewed() {
    const told = () => `${find("#consequence").textContent} ${find("#also").textContent}`;
    const [turn, read] = [this.previews, told()];
    this.confirm.textContent = `${this.verb}…`;
    for (let awaited; awaited !== this.previewing;) await (awaited = this.previewing);
    if (Question.shown !== this || this.sending) return;
    this.confirm.textContent = this.verb;
    const onlyAdds = ["wake", "extend", "book"].includes(this.action) && !this.also.checked;
    if (turn === this.previews && (onlyAdds || told() === read)) return this.submit();
    if (!find("#objection").textContent) this.object(`Nothing was saved yet. Read what this does, and press “${this.verb}” again.`);
  }

  async submit() {
    const end = this.end();
    const objection = objectionTo(this.previewed, this.limit);
    if (objection) throw new Objection(objection);
    const size = new Blob([this.reason.value.trim()]).size;
    if (size > longestReason) throw new Error(`The reason takes ${size} bytes, and the limit is ${longestReason}. Most letters take one.`);
    const days = Math.round((Date.parse(end.until ?? "") - serverNow()) / 86_400_000);
    if (days > daysWorthASecondLook && this.warnedOf !== end.until) {
      this.warnedOf = end.until ?? "";
      throw new Error(`That is ${counted(days, "day")} away, on ${moment(this.warnedOf)}. If you mean that, press “${this.verb}” again.`);
    }
    const body = routeOf(this.action) === "cancel" ? end : {...end, reason: this.reason.value};
    const endsOthers = this.endsWakes() || (this.also.checked && !this.wake);
    /** @param {string} name */
    const bodyFor = (name) => {
      const preview = this.previewed.find((one) => one.name === name);
      return {...body, ends: (endsOthers && preview?.longerWakes.map(({id}) => id)) || [], shown: preview?.withdraws};
    };
    this.namespaces = this.chosen();
    if (this.also.checked) this.bookedWith = [];
    const total = this.namespaces.length;
    this.sending = this.confirm.disabled = true;
    this.object();
    // Not to Cancel, which a second Enter would press.
    find("#question").focus();
    const results = await send(this.action, this.namespaces, bodyFor, (done) => {
      if (Question.shown === this && total > 1) this.confirm.textContent = `${done} of ${total}…`;
      return Question.shown === this;
    });
    this.sending = false;
    this.finish(results);
    // It may have become ready while the daemon's answer was on its way.
    draw(results.flatMap(({name}) => live.namespaces.get(name ?? "") ?? []));
  }

  async showObjection() {
    const objection = objectionTo(await previewsOf(this.action, this.namespaces, this.end()).catch(() => []), this.limit);
    if (objection && Question.shown === this) this.object(objection);
  }

  /** @param {Result[]} results */
  finish(results) {
    const total = this.namespaces.length;
    const last = results[results.length - 1];
    const isShown = Question.shown === this;
    if (isShown && last.sort === "failed" && (total === 1 || isGeneral(last.error))) {
      this.namespaces = this.namespaces.slice(results.length - 1);
      Object.assign(this.confirm, {textContent: this.verb, disabled: false}).focus();
      const fate = mayHaveBeenSaved(last.error) ? `It may have been saved${total > 1 ? ` in ${last.name}` : ""}, and trying again does no harm. ` : "";
      const summary = results.length > 1 ? `${summaryOf(this.action, results, total)} ` : fate ? "" : "Nothing was saved. ";
      this.object(summary, fate, ...adviceOn(last.error));
      // Someone has booked beside it since the preview.
      return last.error instanceof Refused && last.error.status === 422 ? this.showObjection() : undefined;
    }
    if (isShown) this.dialog.close();
    toast(total > 1 ? summaryOf(this.action, results, total) : last.words, results.some(({sort}) => sort !== "done" && sort !== "kept"));
  }
}

/** @param {Wake} wake @param {Namespace} beside */
function namespacesBookedWith(wake, beside) {
  /** @param {Wake} other */
  const isTheSame = (other) => other.id === wake.id && other.by === wake.by && other.from === wake.from && other.scope === "namespace";
  return [...live.namespaces.values()].filter((ns) => ns.name !== beside.name && isNamed(wake.id) && mayDo("end", ns) && ns.wakes.some(isTheSame));
}

/** @param {ActionName} action @param {string[]} names */
function ask(action, names) {
  const all = names.flatMap((name) => live.namespaces.get(name) ?? []);
  const useful = all.filter((ns) => actionsIn(ns).some((one) => one === action || (action === "wake" && one === "extend")));
  const namespaces = useful.filter((ns) => mayDo(action, ns));
  const leftOut = [
    {some: all.filter((ns) => !useful.includes(ns)), why: "It would change nothing in"},
    {some: useful.filter((ns) => !namespaces.includes(ns)), why: "You may not do this in"},
  ].filter(({some}) => some.length).map(({some, why}) => `${why} ${namesOf(some)}.`).join(" ");
  if (!namespaces.length) return toast(leftOut);
  new Question(action, namespaces, leftOut).open();
}
