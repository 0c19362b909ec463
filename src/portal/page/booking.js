/**
 * Draws the start and end of a booking, at first for the coming weekend.
 * @param {number} limit In seconds.
 * @returns {() => {from: string, until: string}} Gives them as the API takes them, or throws an objection.
 */
function offerBooking(limit) {
  const [from, end] = ["from", "until"].map((name) => /** @type {HTMLInputElement} */ (find(`#booking [name=${name}]`)));
  const saturday = new Date(serverNow());
  saturday.setHours(8, 0, 0, 0);
  while (saturday.getDay() !== 6 || saturday.getTime() <= serverNow()) saturday.setDate(saturday.getDate() + 1);
  from.value = onLocalClock(saturday.getTime());
  end.value = onLocalClock(saturday.getTime() + Math.min(36 * hourLong, limit * 1000));

  return () => {
    const [start, finish] = [from, end].map(({value}) => new Date(value).getTime());
    if (!start || !finish) throw new Error("Complete both dates and times.");
    if (start <= serverNow()) throw new Objection("Choose a start in the future.");
    if (finish <= start) throw new Objection("Choose an end after the start.");
    if (finish - start > limit * 1000) throw new Objection(`That is longer than ${lengthOf(limit)}. The latest end is ${moment(start + 1000 * limit)}.`);
    return {from: timestampOf(start), until: timestampOf(finish)};
  };
}
