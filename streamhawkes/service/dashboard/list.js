// The ranked list, and the switches above it.

import { byId, el, fill, isolated, svg } from "./dom.js";
import { brief, count, mean, period, range, score } from "./format.js";
import { KINDS, LABELS, NOUNS, link } from "./place.js";
import { isNews, keyLink, nameOf } from "./rows.js";

const RANKINGS = { rising: "Rising", forecast: "Popular" };
const SOURCES = { items: "an item, such as an article or a product", topics: "a text", terms: "a text" };
const HISTORY = 24; // horizons
const SPARK_HEIGHT = 22;
const NO_WATCHES = "To count words, hashtags or items of your own, start the service with --watchlist FILE.";

export function showSwitches({ snapshot, kind, by, search }) {
  const option = (value, changes, extra) => {
    const isCurrent = value === kind || value === by;
    return el(
      "a",
      { href: link({ ...changes, key: null }), "aria-current": isCurrent && "true" },
      LABELS[value] ?? RANKINGS[value],
      extra,
    );
  };
  const dot = () => el("span", { class: "dot", role: "img", "aria-label": "has news" });
  const kinds = KINDS.map((each) => option(each, { kind: each }, snapshot[each].some(isNews) && dot()));
  fill(byId("kinds"), kinds);
  fill(byId("rankings"), option("rising", { by: null }), option("forecast", { by: "forecast" }));
  byId("rankings").inert = Boolean(search);
  byId("search").placeholder = `Search ${kind}`;
}

/** `note` is a sentence on a search. */
export function showList(view, rows, openRow, note) {
  const remark = note || (!rows.length && whyEmpty(view)) || (rows.length === 1 && isUnwatched(view) && NO_WATCHES);
  fill(
    byId("list"),
    el("h2", { id: "list-title" }, title(view)),
    rows.length > 0 && table(view, rows, openRow),
    remark && el("p", { class: "nothing" }, remark),
  );
}

const isUnwatched = ({ kind, snapshot }) => kind === "watches" && snapshot.watches.every(({ key }) => key === "*");

function title({ snapshot, kind, by, search }) {
  if (search) return [`${LABELS[kind]} that match “`, isolated(search), "”, best first"];
  const horizon = period(snapshot.horizon_seconds);
  if (by === "rising") return `Furthest above usual in the last ${horizon}`;
  return `Most events expected in the next ${horizon}`;
}

function whyEmpty({ snapshot, kind }) {
  if (snapshot[kind].length) return `None has had an event in the last ${period(HISTORY * snapshot.horizon_seconds)}.`;
  if (!snapshot.events) return "No event has had this segment.";
  if (kind === "watches") return NO_WATCHES;
  return `No ${kind} so far. They come from events that have ${SOURCES[kind]}.`;
}

function table({ snapshot, kind }, rows, openRow) {
  const horizon = brief(snapshot.horizon_seconds);
  const columns = {
    name: NOUNS[kind],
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

/** A small bar for each count, stretched to the room that there is. */
export function sparkline(counts) {
  const highest = Math.max(...counts, 1);
  const length = (value) => (1 + ((SPARK_HEIGHT - 1) * value) / highest).toFixed(1);
  const bars = counts.map((value, index) => `M${index + 0.5} ${SPARK_HEIGHT}v-${length(value)}`);
  const box = { viewBox: `0 0 ${counts.length} ${SPARK_HEIGHT}`, preserveAspectRatio: "none" };
  return svg("svg", { class: "spark", ...box, "aria-hidden": "true" }, svg("path", { d: bars.join("") }));
}
