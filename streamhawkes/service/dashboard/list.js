// The ranked list, and the switches above it.

import { byId, el, fill, isolated, svg } from "./dom.js";
import { brief, count, mean, period, range, score } from "./format.js";
import { KINDS, link } from "./place.js";
import { isNews, keyLink, nameOf } from "./rows.js";

const LABELS = { items: "Items", topics: "Topics", terms: "Terms", rising: "Rising", forecast: "Popular" };
const SOURCES = { items: "an item, such as an article or a product", topics: "a text", terms: "a text" };
const HISTORY = 24; // horizons
const SPARK = { step: 4, height: 22 };

export function showSwitches({ snapshot, kind, by, search }) {
  const option = (value, changes, extra) => {
    const isCurrent = value === kind || value === by;
    return el(
      "a",
      { href: link({ ...changes, key: null }), "aria-current": isCurrent && "true" },
      LABELS[value],
      extra,
    );
  };
  const dot = () => el("span", { class: "dot", role: "img", "aria-label": "has news" });
  const kinds = KINDS.map((each) => option(each, { kind: each }, snapshot[each].some(isNews) && dot()));
  fill(byId("kinds"), kinds);
  fill(byId("rankings"), option("rising", { by: "rising" }), option("forecast", { by: "forecast" }));
  byId("rankings").inert = Boolean(search);
  byId("search").placeholder = `Search ${kind}`;
}

/** `note` is a sentence on a search. */
export function showList(view, rows, openRow, note) {
  const remark = note || (!rows.length && whyEmpty(view));
  fill(
    byId("list"),
    el("h2", { id: "list-title" }, title(view)),
    rows.length > 0 && table(view, rows, openRow),
    remark && el("p", { class: "nothing" }, remark),
  );
}

function title({ snapshot, kind, by, search }) {
  if (search) return [`${LABELS[kind]} that match “`, isolated(search), "”, best first"];
  const horizon = period(snapshot.horizon_seconds);
  if (by === "rising") return `Furthest above usual in the last ${horizon}`;
  return `Most events expected in the next ${horizon}`;
}

function whyEmpty({ snapshot, status, kind }) {
  if (status.stale) return `No event is from the last ${period(HISTORY * snapshot.horizon_seconds)}.`;
  if (!snapshot.events) return "No event has had this segment.";
  return `No ${kind} so far. They come from events that have ${SOURCES[kind]}.`;
}

function table({ snapshot, kind }, rows, openRow) {
  const horizon = brief(snapshot.horizon_seconds);
  const columns = {
    name: LABELS[kind].slice(0, -1),
    trend: `Last ${brief(HISTORY * snapshot.horizon_seconds)}`,
    recent: `Last ${horizon}`,
    usual: "Usual",
    forecast: `Next ${horizon}`,
    score: "Rising score",
  };
  const head = Object.entries(columns).map(([name, label]) => el("th", { class: name, scope: "col" }, label));
  const lines = rows.map((row) => line(kind, row, row === openRow));
  return el("table", { "aria-labelledby": "list-title" }, el("thead", {}, el("tr", {}, head)), el("tbody", {}, lines));
}

function line(kind, row, isOpen) {
  const name = keyLink({ kind, key: row.key }, nameOf(kind, row), { "aria-current": isOpen && "true" });
  return el(
    "tr",
    { class: isNews(row) && "news" },
    el("th", { class: "name", scope: "row" }, name),
    el("td", { class: "trend" }, sparkline(row.history)),
    el("td", { class: "recent" }, count(row.recent)),
    el("td", { class: "usual" }, mean(row.usual)),
    el("td", { class: "forecast" }, mean(row.forecast), el("small", {}, range(row.forecast_low, row.forecast_high))),
    el("td", { class: "score" }, el("span", {}, isNews(row) && "▲\u00a0", score(row.rising_score))),
  );
}

function sparkline(history) {
  const { step, height } = SPARK;
  const highest = Math.max(...history, 1);
  const length = (value) => (1 + ((height - 1) * value) / highest).toFixed(1);
  const bars = history.map((value, index) => `M${step * (index + 0.5)} ${height}v-${length(value)}`);
  const viewBox = `0 0 ${step * history.length} ${height}`;
  return svg("svg", { viewBox, "aria-hidden": "true" }, svg("path", { d: bars.join("") }));
}
