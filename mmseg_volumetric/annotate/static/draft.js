// The answer that is being given for one image. A draft is never changed in place, so that undo
// can keep the earlier ones.

export const REST = "rest";

/** Start from a table's row. `given` is null for a class that is absent or filled in unasked. */
export function fromCells(job, cells) {
  const given = cells.map((cell) => (cell.toLowerCase() === REST ? REST : cell || null));
  const takesRest = given.includes(REST);
  return {
    chosen: null,
    given: given.map((cell, index) => {
      if (index !== job.remainder) return cell === "0" ? null : cell;
      return cell === REST || (takesRest && cell === "0") ? null : cell;
    }),
  };
}

export function choose(draft, index) {
  return { ...draft, chosen: index };
}

export function setSize(draft, cell) {
  const given = draft.given.map((other) => (cell === REST && other === REST ? null : other));
  given[draft.chosen] = cell;
  return { ...draft, given };
}

/** Return the row to save. The rest goes to the remainder, or to a class chosen with no size. */
export function toCells(job, draft) {
  const cells = [...draft.given];
  const taker = job.remainder ?? draft.chosen;
  if (taker !== null && cells[taker] === null && !cells.includes(REST)) cells[taker] = REST;
  return cells.map((cell) => cell ?? "0");
}

/** Return the least and the most that the cells other than `rest` cover together. */
export function total(job, cells) {
  const bounds = cells.filter((cell) => cell !== REST).map((cell) => job.bounds[cell] ?? [0, 1]);
  return [0, 1].map((end) => bounds.reduce((sum, pair) => sum + pair[end], 0));
}

export function boundsOf(job, cells, cell) {
  if (cell !== REST) return job.bounds[cell] ?? [0, 1];
  const [least, most] = total(job, cells);
  return [Math.max(0, 1 - most), Math.max(0, 1 - least)];
}
