// The ranked list, and the switches above it.

import { byId, el, fill } from "./dom.js";
import { brief, count, mean, period, range, score } from "./format.js";
import { KINDS, link } from "./place.js";
import { isNews, keyLink, nameOf } from "./rows.js";

const LABELS = { items: "Items", topics: "Topics", terms: "Terms", rising: "Rising", forecast: "Popular" };
const SOURCES = { items: "an item, such as an article or a product", topics: "a text", terms: "a text" };
const SPARK = { step: 4, height: 22 };

export function showSwitches({ snapshot, kind, by }) {
  const option = (value, changes, ...extra) => {
    const isCurrent = value === kind || value === by;
    return el(
      "a",
      { href: link({ ...changes, key: null }), "aria-current": isCurrent && "true" },
      LABELS[value],
      ...extra,
    );
  };
  const dot = (each) =>
    snapshot[each].some(isNews) && el("span", { class: "dot", role: "img", "aria-label": "has news" });
  fill(
    byId("kinds"),
    KINDS.map((each) => option(each, { kind: each }, dot(each))),
  );
  fill(
    byId("rankings"),
    ["rising", "forecast"].map((each) => option(each, { by: each })),
  );
  byId("search").placeholder = `Search ${kind}`;
}

/** `rows` is null while a search is under way, and `problem` says why one failed. */
export function showList(view, rows, openKey, problem) {
  const body = rows?.length
    ? table(view, rows, openKey)
    : el("p", { class: "nothing" }, problem ?? whyEmpty(view, rows));
  fill(byId("list"), el("h2", { id: "list-title" }, title(view)), body);
}

function title({ snapshot, kind, by, search }) {
  if (search) return [`${LABELS[kind]} that contain “`, el("bdi", {}, search), "”"];
  const horizon = period(snapshot.horizon_seconds);
  return by === "rising"
    ? `Furthest above usual in the last ${horizon}`
    : `Most events expected in the next ${horizon}`;
}

function whyEmpty({ snapshot, kind, search }, rows) {
  if (!rows) return "Searching…";
  if (search) return `None of the tracked ${kind} matches. Try part of a word, or another tab.`;
  if (!snapshot.events) return "No event has had this segment.";
  return `No ${kind} so far. They come from events that have ${SOURCES[kind]}.`;
}

function table({ snapshot, kind }, rows, openKey) {
  const horizon = brief(snapshot.horizon_seconds);
  const columns = [
    ["name", LABELS[kind].slice(0, -1)],
    ["trend", `Last ${brief(24 * snapshot.horizon_seconds)}`],
    ["recent", `Last ${horizon}`],
    ["usual", "Usual"],
    ["forecast", `Next ${horizon}`],
    ["score", "Rising score"],
  ];
  const head = el(
    "tr",
    {},
    columns.map(([name, label]) => el("th", { class: name, scope: "col" }, label)),
  );
  const lines = rows.map((row) => line(kind, row, String(row.key) === openKey));
  return el("table", { "aria-labelledby": "list-title" }, el("thead", {}, head), el("tbody", {}, lines));
}

function line(kind, row, isOpen) {
  return el(
    "tr",
    { class: isNews(row) && "news" },
    el(
      "th",
      { class: "name", scope: "row" },
      keyLink(kind, row.key, nameOf(row), { "aria-current": isOpen && "true" }),
    ),
    el("td", { class: "trend" }, sparkline(row.history)),
    el("td", { class: "recent" }, count(row.recent)),
    el("td", { class: "usual" }, mean(row.usual)),
    el("td", { class: "forecast" }, mean(row.forecast), el("small", {}, range(row))),
    el("td", { class: "score" }, el("span", {}, isNews(row) && "▲\u00a0", score(row.rising_score))),
  );
}

function sparkline(history) {
  const { step, height } = SPARK;
  const highest = Math.max(...history, 1);
  const bars = history.map(
    (value, index) => `M${step * index + step / 2} ${height}v-${(1 + ((height - 1) * value) / highest).toFixed(1)}`,
  );
  return el(
    "svg",
    { viewBox: `0 0 ${step * history.length} ${height}`, "aria-hidden": "true" },
    el("path", { d: bars.join("") }),
  );
}
