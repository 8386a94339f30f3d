// Which rows the list and the detail show: the snapshot's, or what the service answers to a search or a look-up.

import { showDetail } from "./detail.js";
import { byId, fill } from "./dom.js";
import { showGroups } from "./groups.js";
import { showList, showSwitches } from "./list.js";
import { KINDS } from "./place.js";
import { findRow, ranked } from "./rows.js";
import { Question } from "./service.js";
import { showTiles } from "./status.js";

const ROWS = { few: 12, many: 50 };
const HOLD_MS = 2000; // for which the list keeps its order after the pointer moves, so that a click hits its target

const search = new Question("v1/search", 3000, draw);
const lookup = new Question("v1/forecast", 500, draw);
let view,
  order = [],
  heldUntil = 0,
  isLong = false;

byId("list").addEventListener("pointermove", () => (heldUntil = performance.now() + HOLD_MS));
byId("more").addEventListener("click", () => {
  [isLong, heldUntil] = [!isLong, 0];
  draw();
});

export function showBoard(snapshot, status, place) {
  const kind = place.kind ?? KINDS.find((each) => snapshot[each].length) ?? KINDS[0];
  const next = { ...place, kind, snapshot, status, search: place.search.trim() };
  if (["kind", "by", "segment", "search"].some((name) => next[name] !== view?.[name])) heldUntil = 0;
  view = next;
  draw();
}

function draw() {
  const { rows, problem } = listed(view);
  const shown = rows && steadied(rows).slice(0, isLong ? ROWS.many : ROWS.few);
  const { row, absence } = opened(view, rows);
  showTiles(view.snapshot, view.status);
  showSwitches(view);
  showList(view, shown, row && String(row.key), problem);
  showDetail(view, row, absence);
  showGroups(view);
  byId("more").hidden = !(rows?.length > ROWS.few);
  fill(byId("more"), isLong ? "Show fewer" : "Show more");
}

function listed({ snapshot, kind, by, segment, search: text }) {
  if (!text) return { rows: ranked(snapshot[kind], by) };
  const answer = search.ask({ kind, text, segment, limit: ROWS.many });
  if (answer?.status === 200) return { rows: ranked(answer.body.rows, by) };
  return { rows: null, problem: answer && `The search failed: ${answer.body.error ?? "the service does not answer"}.` };
}

function steadied(rows) {
  if (performance.now() >= heldUntil) order = rows.map((row) => row.key);
  const place = ({ key }) => (order.includes(key) ? order.indexOf(key) : order.length);
  return rows.toSorted((a, b) => place(a) - place(b));
}

function opened({ snapshot, kind, segment, key }, rows) {
  if (key == null)
    return { row: rows && steadied(rows)[0], absence: "The history and forecast of what you pick appear here." };
  const row = findRow([...snapshot[kind], ...(rows ?? [])], key);
  if (row) return { row };
  const answer = lookup.ask({ kind, key, segment });
  if (!answer) return { absence: "Looking it up…" };
  const isUnknown = [404, 422].includes(answer.status);
  const absence = isUnknown
    ? `“${key}” is not among the tracked ${kind}${segment ? " of this segment" : ""}.`
    : "The service does not answer.";
  return { row: answer.body.row, absence };
}
