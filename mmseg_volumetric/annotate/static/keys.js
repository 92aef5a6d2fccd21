// Which key stands for which class and size.

import { REST } from "./draft.js";

const LETTERS = [..."abcdefghijklmnopqrstuvwxyz"];

/** Give each class a letter of its name where one is free, then any letter, then a capital. */
export function classKeys(job) {
  const free = new Set([...LETTERS, ...LETTERS.map((letter) => letter.toUpperCase())]);
  const keys = job.classes.map(() => "");
  const plain = (name) => [...name.normalize("NFD").toLowerCase()];
  for (const wishes of [(name) => plain(name).slice(0, 1), plain, () => [...free]]) {
    job.classes.forEach((name, index) => {
      // The remainder is seldom chosen, so it leaves the good letters to the others.
      if (keys[index] || index === job.remainder) return;
      keys[index] = wishes(name).find((letter) => free.delete(letter)) ?? "";
    });
  }
  if (job.remainder !== null) {
    const wishes = [...plain(job.classes[job.remainder]), ...free];
    keys[job.remainder] = wishes.find((letter) => free.has(letter)) ?? "";
  }
  return keys;
}

export function sizeKeys(job) {
  return [
    ...job.buckets.map((cell, index) => ({ key: String((index + 1) % 10), cell, text: cell })),
    { key: "-", cell: "0", text: "absent" },
    { key: "+", cell: "yes", text: "present" },
    { key: "?", cell: "?", text: "unsure" },
    { key: "=", cell: REST, text: "the rest" },
  ];
}
