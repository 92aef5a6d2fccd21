// Drawing the page. Names only ever go into textContent and attributes, so they stay text.

import { REST, boundsOf, toCells, total } from "./draft.js";

export const element = (id) => document.getElementById(id);
const percent = (share) => Number((share * 100).toFixed(1));
const range = ([low, high]) => `${[...new Set([low, high].map(percent))].join("-")}%`;

export function say(id, text) {
  element(id).textContent = text;
  element(id).hidden = !text;
}

function button(data, ...parts) {
  const made = document.createElement("button");
  Object.assign(made.dataset, data);
  for (const [tag, text, className = ""] of parts) {
    made.append(Object.assign(document.createElement(tag), { textContent: text, className }));
  }
  return made;
}

export function build(job) {
  job.classes.forEach((name, index) => {
    const parts = [
      ["kbd", job.classKeys[index]],
      ["span", name, "name"],
      ["span", "", "size"],
    ];
    element("classes").append(Object.assign(button({ index }, ...parts), { title: name }));
  });
  for (const { key, cell, text } of job.sizeKeys) {
    element("sizes").append(button({ key, cell }, ["kbd", key], ["span", text]));
  }
}

/** Show an image once it is decoded, so that no key is taken for one that cannot be seen yet. */
export async function showImage(address) {
  const image = element("image");
  image.src = address;
  element("frame").hidden = !(await image.decode().then(
    () => true,
    () => false,
  ));
  element("frame").style.setProperty("--aspect", image.naturalWidth / image.naturalHeight || 1);
  return !element("frame").hidden;
}

export function render(state, changed) {
  const { job, row, draft } = state;
  const cells = toCells(job, draft);
  const saved = row.cells.some(Boolean);
  say("name", row.name);
  document.title = `${row.name} - Label sizes`;
  say("position", `Image ${row.index + 1} of ${job.count}`);
  say("state", changed ? "Not saved yet" : saved ? "Saved" : "Not labelled");
  element("state").className = changed ? "changed" : saved ? "saved" : "";
  say("done", `${row.labelled} labelled`);
  Object.assign(element("progress"), { max: job.count, value: row.labelled });
  say("prompt", prompt(job, draft, cells));
  renderNotices(job, row, cells);

  [...element("classes").children].forEach((item, index) => {
    const [cell, chosen] = [cells[index], index === draft.chosen];
    const [low, high] = boundsOf(job, cells, cell);
    const text = cell === REST ? `rest: ${range([low, high])}` : cell;
    item.lastChild.textContent = cell === "0" ? "" : text;
    item.classList.toggle("present", high > 0 || cell === REST);
    item.style.setProperty("--share", `${high - low === 1 ? 0 : 50 * (low + high)}%`);
    item.ariaPressed = chosen;
    if (chosen) item.scrollIntoView({ block: "nearest" });
  });
  for (const item of element("sizes").children) {
    item.ariaPressed = item.dataset.cell === draft.given[draft.chosen];
  }
  element("grid").hidden = !state.grid;
  element("grid-switch").ariaPressed = state.grid;
  element("patch-switch").ariaPressed = state.patch;
  renderPatch(state);
}

function prompt(job, draft, cells) {
  if (draft.chosen === null)
    return "Press the letter of a class that you see, then a digit for its size.";
  const name = job.classes[draft.chosen];
  if (draft.given[draft.chosen] !== null) return "Press another class's letter, or Enter to save.";
  if (cells[draft.chosen] === REST)
    return `Press a digit for ${name}, or Enter to give it the rest.`;
  return `Press a digit: how much of the image is ${name}?`;
}

function renderNotices(job, row, cells) {
  const [least, most] = total(job, cells);
  const short = most > 0 && most < 0.98 && !cells.includes(REST);
  const over = least > 1.02 && `These add up to at least ${percent(least)}%.`;
  say("sum", over || (short ? `${percent(1 - most)}% or more has no class yet.` : ""));

  // The list is ranked, and past the first few its entries are near misses.
  const doubts = row.doubts.slice(0, 3).map(
    (doubt) =>
      `${doubt.class} was labelled ${doubt.stated || "?"}, but the model sees ${doubt.predicted || "?"}`,
  );
  say(
    "doubts",
    doubts.length ? `Doubtful ${row.index + 1} of ${job.doubtful}: ${doubts.join("; ")}.` : "",
  );

  element("lost").hidden = !row.lost.length;
  const examples = row.lost.slice(0, 3).join(", ") + (row.lost.length > 3 ? ", ..." : "");
  say(
    "lost-text",
    `Another program undid ${row.lost.length} of your answers in ${job.table}: ${examples}`,
  );
}

/** The patch has the image's shape. Its outline is the most that a size means, its tint the least. */
export function renderPatch({ job, draft, patch, pointer, hovered }) {
  const cells = toCells(job, draft);
  const cell = hovered ?? cells[draft.chosen] ?? "0";
  const [low, high] = boundsOf(job, cells, cell);
  element("patch").hidden = !patch || high === 0 || high - low === 1;
  const side = Math.sqrt(high);
  const place = (centre) => `${100 * Math.min(Math.max(centre - side / 2, 0), 1 - side)}%`;
  const [outer, inner] = [`${100 * side}%`, `${100 * Math.sqrt(low / high)}%`];
  Object.assign(element("patch").style, {
    width: outer,
    height: outer,
    left: place(pointer.x),
    top: place(pointer.y),
  });
  Object.assign(element("patch-least").style, { width: inner, height: inner });
  // A small patch would be hidden by its own caption.
  element("patch-text").hidden = side < 0.12;
  element("patch-text").textContent = range([low, high]);
}
