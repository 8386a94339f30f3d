// What the panels need to know about a snapshot's rows and stories.

import { el, isolated } from "./dom.js";
import { link } from "./place.js";

const NEWS = 3;
const BREAKING_HORIZONS = 4; // after its alert

export const isNews = (row) => row.rising_score >= NEWS;

export const goesOn = (story) => story.ended == null;

export function isBreaking({ snapshot }, story) {
  const age = Date.parse(snapshot.at) - Date.parse(story.alerted);
  return goesOn(story) && age < 1000 * BREAKING_HORIZONS * snapshot.horizon_seconds;
}

/** Of a story that goes on. */
export function stateOf(view, story) {
  return isBreaking(view, story) ? el("b", { class: "news" }, "▲ Breaking") : el("b", {}, "Going on");
}

export const findRow = (rows, key) => rows.find((row) => String(row.key) === String(key));

export function nameOf(kind, { key, title }) {
  if (kind === "watches" && key === "*") return "All events";
  return title || (kind === "topics" ? `Topic ${key}` : key);
}

/** Highest first, in the order of /v1/trending. */
export function ranked(rows, by) {
  const [first, second] = by === "rising" ? ["rising_score", "forecast"] : ["forecast", "rising_score"];
  return rows.toSorted((a, b) => b[first] - a[first] || b[second] - a[second] || (a.key < b.key ? -1 : 1));
}

/** A link that opens the `key` of a `kind`, and may change more of the place. */
export function keyLink(changes, text, attributes = {}) {
  const name = `${changes.kind} ${changes.key}`;
  return el("a", { href: link({ ...changes, story: null }), "data-focus": name, ...attributes }, isolated(text));
}

/** `where` tells apart two links to one story. */
export function storyLink({ id, title }, where = "list") {
  return el("a", { href: link({ story: id, key: null }), "data-focus": `${where} ${id}` }, isolated(title));
}
