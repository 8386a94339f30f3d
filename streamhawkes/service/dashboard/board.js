// Draws every panel from one view: the place, with the `snapshot`, the `status` and `isPaused`.

import { showDetail } from "./detail.js";
import { byId, fill, keepFocus } from "./dom.js";
import { showGroups } from "./groups.js";
import { showList, showSwitches } from "./list.js";
import { lookUp, search } from "./lookups.js";
import { KINDS } from "./place.js";
import { findRow, ranked } from "./rows.js";
import { showStories, toggleStories } from "./stories.js";
import { showTiles } from "./tiles.js";

const ROWS = { few: 12, many: 50 };
const HOLD_MS = 2000; // for which the list keeps its order after the pointer or a key moves, so that a click hits

let view;
let order = []; // of the keys, as last ranked
let shown = [];
let heldUntil = 0;
let isLong = false;

for (const type of ["pointermove", "keydown"])
  byId("list").addEventListener(type, () => (heldUntil = performance.now() + HOLD_MS));

byId("more").addEventListener("click", () => {
  isLong = !isLong;
  keepFocus(draw);
});

byId("more-stories").addEventListener("click", () => {
  toggleStories();
  keepFocus(draw);
});

export function showBoard(given) {
  const kind = given.kind ?? KINDS.find((each) => given.snapshot[each].length) ?? KINDS[0];
  const next = { ...given, kind, by: given.by ?? "rising", search: given.search.trim(), find: given.find.trim() };
  if (["kind", "by", "segment", "search"].some((name) => next[name] !== view?.[name])) {
    heldUntil = 0;
    shown = [];
  }
  view = next;
  draw();
}

function draw() {
  showStories(view);
  if (view.story != null) return;
  const { rows, note } = listed();
  shown = withFocused(steadied(rows).slice(0, isLong ? ROWS.many : ROWS.few), rows);
  const { row, absence } = opened([...shown, ...rows]);
  showTiles(view);
  showSwitches(view);
  showList(view, shown, row, note);
  showDetail(view, row, absence);
  showGroups(view);
  byId("more").hidden = rows.length <= ROWS.few;
  fill(byId("more"), isLong ? "Show fewer" : "Show more");
}

function listed() {
  if (view.search) return search(view, ROWS.many);
  const isActive = (row) => view.kind === "watches" || row.history.some(Boolean);
  return { rows: ranked(view.snapshot[view.kind].filter(isActive), view.by) };
}

function steadied(rows) {
  if (performance.now() >= heldUntil || !order.length) order = rows.map((row) => row.key);
  const place = ({ key }) => (order.includes(key) ? order.indexOf(key) : order.length);
  return rows.toSorted((a, b) => place(a) - place(b));
}

/** The row that has the focus stays, at the end, once it has dropped out of the first rows. */
function withFocused(first, rows) {
  const focused = shown[[...byId("list").querySelectorAll("a")].indexOf(document.activeElement)];
  if (!focused || findRow(first, focused.key)) return first;
  return [...first, findRow(rows, focused.key) ?? lookUp(view, view.kind, focused.key).row ?? focused];
}

/** The panel takes the very row that the list has, so the two agree. */
function opened(rows) {
  if (view.key == null) return { row: rows[0], absence: "The history and forecast of what you pick appear here." };
  const row = findRow(rows, view.key);
  return row ? { row } : lookUp(view, view.kind, view.key);
}
