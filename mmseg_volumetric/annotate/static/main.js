// Starting the page, and turning keys and clicks into actions.

import { actionFor, ask, chooseClass, isChanged, state, visit } from "./actions.js";
import { classKeys, sizeKeys } from "./keys.js";
import { build, element, render, renderPatch, say } from "./view.js";

const waiting = [];

/** Run actions in turn, so that keys typed during a save go to the next image. */
async function perform(action) {
  if (waiting.push(action) > 1) return;
  document.body.ariaBusy = true;
  while (waiting.length) {
    try {
      say("error", "");
      say("finished", "");
      await waiting[0]();
      waiting.shift();
    } catch (error) {
      say("error", error.message);
      waiting.length = 0; // The keys typed ahead were meant for another image.
    }
    if (state.row) render(state, isChanged());
  }
  document.body.ariaBusy = false;
}

function onKey(event) {
  const command = event.metaKey || (event.ctrlKey && !event.altKey); // Ctrl+Alt is AltGr.
  const key = command ? event.key === "z" && "Backspace" : !event.altKey && event.key;
  const presses = ["Enter", " "].includes(key) && event.target.closest("button");
  const action = key && !presses && actionFor(key);
  if (!action) return;
  event.preventDefault();
  // A held Enter would label image after image as empty.
  if (!event.repeat || (key.startsWith("Arrow") && !waiting.length)) perform(action);
}

function onClick(event) {
  const button = event.target.closest("button");
  if (!button) return;
  if (event.detail) button.blur(); // After a click, Enter must save and not press it again.
  const { key, index } = button.dataset;
  perform(key ? actionFor(key) : () => chooseClass(Number(index)));
}

function onPointer(event) {
  const { left, top, width, height } = element("frame").getBoundingClientRect();
  if (event.target.closest("#frame")) {
    state.pointer = { x: (event.clientX - left) / width, y: (event.clientY - top) / height };
  }
  state.hovered = event.target.closest("#sizes button")?.dataset.cell ?? null;
  renderPatch(state);
}

perform(async () => {
  const job = (state.job = await ask("/job"));
  Object.assign(job, { classKeys: classKeys(job), sizeKeys: sizeKeys(job) });
  build(job);
  // Until an image's row has come, keys would have nothing to act on.
  const listen = (type, handler) =>
    document.addEventListener(type, (event) => state.row && handler(event));
  listen("keydown", (event) => {
    state.hovered = null;
    onKey(event);
  });
  listen("click", onClick);
  listen("pointermove", onPointer);
  addEventListener("beforeunload", (event) => state.row && isChanged() && event.preventDefault());
  await visit(job.start);
});
