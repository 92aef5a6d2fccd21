// What each key does. An action that throws leaves the page on its image, with the draft kept.

import { choose, fromCells, setSize, toCells } from "./draft.js";
import { say, showImage } from "./view.js";

export const state = { grid: false, patch: true, pointer: { x: 0.5, y: 0.5 }, hovered: null };
const undoable = [];

const address = (path) => `/job/${state.job.key}/${path}`;
const same = (first, second) => JSON.stringify(first) === JSON.stringify(second);

export async function ask(url, body) {
  const post = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(url, body ? post : {}).catch(() => {
    throw new Error(
      `The annotate command has stopped. Start it again with --port ${location.port}, then go on here.`,
    );
  });
  const reply = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok)
    throw Object.assign(new Error(reply.error), { conflict: response.status === 409 });
  return reply;
}

export function isChanged() {
  const { job, row, draft } = state;
  const plain = ({ given }) => toCells(job, { given, chosen: null });
  return !same(plain(draft), plain(fromCells(job, row.cells)));
}

function take(row) {
  Object.assign(state.job.bounds, row.bounds);
  state.row = row;
}

export async function visit(index, draft = null) {
  const row = await ask(address(`visit/${index}`), {});
  state.visible = await showImage(address(`image/${index}`));
  take(row);
  state.draft = draft ?? fromCells(state.job, row.cells);
  if (row.next !== null) new Image().src = address(`image/${row.next}`);
  if (!state.visible) await ask(address(`image/${index}`)); // Its error says why.
}

async function write(index, seen, cells) {
  try {
    return await ask(address(`save/${index}`), { seen, cells });
  } catch (error) {
    throw Object.assign(error, { message: `Not saved. ${error.message}` });
  }
}

async function save() {
  const { job, row, draft } = state;
  const cells = toCells(job, draft);
  if (!state.visible) throw new Error("This image cannot be shown. Press → to skip it.");
  if (draft.chosen !== null && draft.given[draft.chosen] === null && cells[draft.chosen] === "0") {
    throw new Error(`Give ${job.classes[draft.chosen]} a size, or press - if it is absent.`);
  }
  if (cells.every((cell) => cell === "0"))
    throw new Error("Choose a class first, or press → to skip this image.");
  try {
    take(await write(row.index, row.cells, cells));
  } catch (error) {
    if (!error.conflict) throw error;
    await visit(row.index);
    state.draft = draft;
    const theirs = state.row.cells.flatMap((cell, i) =>
      cell && cell !== "0" ? `${job.classes[i]} ${cell}` : [],
    );
    // Undo then leads to the other answer, and saving again replaces it knowingly.
    undoable.push({ index: row.index, draft: fromCells(job, state.row.cells) });
    throw new Error(
      `${error.message} It now has: ${theirs.join(", ") || "no sizes"}. Enter saves yours; Backspace keeps that.`,
    );
  }
  undoable.push({ index: row.index, draft, before: row.cells, after: state.row.cells });
  say("status", `Saved ${row.name}`);
}

async function saveAndGoOn() {
  await save();
  if (state.row.next !== null) return visit(state.row.next);
  state.draft = fromCells(state.job, state.row.cells);
  say(
    "finished",
    `Every image is labelled and saved in ${state.job.table}. You can close this page, or review with ← and →.`,
  );
}

async function step(by) {
  if (isChanged() && state.visible) await save();
  await visit((state.row.index + by + state.job.count) % state.job.count);
}

async function undo() {
  const last = undoable.at(-1);
  if (!last) return say("status", "Nothing to undo");
  if (last.before) {
    await write(last.index, last.after, last.before).catch((error) => {
      if (error.conflict) undoable.length = 0;
      throw error;
    });
    say("status", "Took back the last answer");
  }
  undoable.pop();
  if (last.before || last.index !== state.row.index) await visit(last.index, last.draft);
  else state.draft = last.draft;
}

function edit(draft) {
  undoable.push({ index: state.row.index, draft: state.draft });
  state.draft = draft;
}

export const chooseClass = (index) => edit(choose(state.draft, index));

function moveChoice(by) {
  const count = state.job.classes.length;
  chooseClass(((state.draft.chosen ?? (by > 0 ? -1 : 0)) + by + count) % count);
}

function giveSize(cell) {
  if (state.draft.chosen === null) throw new Error("Choose a class first, by its letter.");
  edit(setSize(state.draft, cell));
}

async function settleLost(action) {
  const kept = isChanged() ? state.draft : null;
  await ask(address(`lost/${action}`), {});
  await visit(state.row.index, kept);
}

const COMMANDS = new Map(
  Object.entries({
    Enter: saveAndGoOn,
    " ": saveAndGoOn,
    Backspace: undo,
    ArrowLeft: () => step(-1),
    ArrowRight: () => step(1),
    ArrowUp: () => moveChoice(-1),
    ArrowDown: () => moveChoice(1),
    ".": () => (state.grid = !state.grid),
    ",": () => (state.patch = !state.patch),
    restore: () => settleLost("restore"),
    forget: () => settleLost("forget"),
  }),
);

export function actionFor(key) {
  const size = state.job.sizeKeys.find((entry) => entry.key === key);
  if (size) return () => giveSize(size.cell);
  // The second spelling lets the keys work with Caps Lock on.
  const index = [key, key.toLowerCase()]
    .map((k) => state.job.classKeys.indexOf(k))
    .find((i) => i >= 0);
  return index === undefined ? COMMANDS.get(key) : () => chooseClass(index);
}
