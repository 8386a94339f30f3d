// What the panels need to know about a snapshot's rows.

import { el } from "./dom.js";
import { link } from "./place.js";

const NEWS = 3;
const NAMING_WORDS = 4;

export const isNews = (row) => row.rising_score >= NEWS;

export const findRow = (rows, key) => rows.find((row) => String(row.key) === String(key));

export function nameOf(row) {
  if (!("words" in row)) return row.title || row.key;
  return row.words?.slice(0, NAMING_WORDS).join(" · ") || `Topic ${row.key}`;
}

/** Highest first, in the order of /v1/trending. */
export function ranked(rows, by) {
  const [first, second] = by === "rising" ? ["rising_score", "forecast"] : ["forecast", "rising_score"];
  return rows.toSorted((a, b) => b[first] - a[first] || b[second] - a[second] || (a.key < b.key ? -1 : 1));
}

/** A link that opens a key. <bdi> keeps right-to-left text from reordering its neighbours. */
export function keyLink(kind, key, text, attributes = {}) {
  return el("a", { href: link({ kind, key }), "data-focus": `${kind} ${key}`, ...attributes }, el("bdi", {}, text));
}
