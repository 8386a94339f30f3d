// All about one key.

import { fanChart, historyChart } from "./charts.js";
import { byId, el, fill, isolated } from "./dom.js";
import { distance, distanceLinks, expectation, forecastSteps } from "./forecasts.js";
import { chance, count, mean, moment, period, plural } from "./format.js";
import { memberLinks } from "./groups.js";
import { NOUNS, link } from "./place.js";
import { findRow, isNews, keyLink, nameOf } from "./rows.js";
import { tile } from "./tiles.js";

const GROUP_MEMBERS = 6;
const drawHistory = historyChart(byId("history"));
const drawFan = fanChart(byId("fan"));

/** Without a `row`, `absence` says why. */
export function showDetail(view, row, absence) {
  const back = view.key != null && el("a", { class: "back", href: link({ key: null }) }, "Back to the list");
  byId("charts").hidden = !row;
  if (!row) return fill(byId("about"), back, el("p", { class: "nothing" }, absence));
  const steps = forecastSteps(view, view.kind, row);
  fill(byId("about"), back, heading(view, row), el("p", { class: "summary" }, summary(view, row)));
  fill(byId("key-distances"), distanceLinks(view));
  fill(byId("expectation"), expectation(view, steps));
  fill(byId("figures"), figures(view, row), relatives(view, row));
  const horizon = view.snapshot.horizon_seconds;
  const counts = row.history.slice(-Math.ceil(distance(view) / horizon));
  const times = [0, ...counts].map((_, index) => horizon * (index - counts.length));
  fill(byId("numbers"), readingRows([...drawHistory(view, row), ...drawFan(view, row.at, times, counts, steps)]));
}

export function readingRows(readings) {
  return readings.map(([when, what]) => el("tr", {}, el("th", { scope: "row" }, when), el("td", {}, what)));
}

export function exampleList(texts) {
  const entries = texts.map((text) => el("li", { title: text }, isolated(text)));
  return texts.length > 0 && el("ul", { class: "examples", "aria-label": "Examples" }, entries);
}

function heading({ kind, key }, row) {
  const name = nameOf(kind, row);
  const id = kind !== "terms" && name !== row.key && [" ", isolated(row.key)];
  const label = [NOUNS[kind], id, key == null && " · first in the list"];
  return [el("p", { class: "label" }, label), el("h2", {}, isolated(name)), exampleList(row.examples ?? [])];
}

function summary({ snapshot }, row) {
  const horizon = period(snapshot.horizon_seconds);
  const users = row.users >= 0.5 ? ` from ${plural(count(row.users), "user")}` : "";
  const usual = row.usual == null ? "" : `, where ${mean(row.usual)} is usual`;
  return [
    isNews(row) && el("b", { class: "news" }, "Rising. "),
    `${plural(count(row.recent), "event")}${users} in the last ${horizon}${usual}. Expect `,
    el("b", {}, `about ${mean(row.forecast)}`),
    ` in the next ${horizon}, ${chance(row.forecast_low, row.forecast_high)}.`,
  ];
}

function figures({ status }, row) {
  const cascade = (value, note) => {
    if (row.branching == null) return ["–", "Not learned yet"];
    return value == null ? ["∞", "It keeps itself going for now"] : [mean(value), note];
  };
  return el(
    "dl",
    { class: "figures" },
    tile("Cascade size (N∞)", ...cascade(row.cascade_size, "One event and all that follow from it")),
    tile("Still to come", ...cascade(row.remaining, "Events to follow from those so far")),
    tile("All events", count(row.count), `Since ${moment(row.tracked_since, status.timezone, 86400)}`),
  );
}

function relatives({ snapshot, kind }, row) {
  const topic = row.topic != null && (findRow(snapshot.topics, row.topic) ?? { key: row.topic });
  const group = snapshot.groups.find((each) => each.kind === kind && each.key === row.group);
  const words = (row.words ?? []).map((key) => keyLink({ kind: "terms", key }, key));
  const chips = (label, links) => links.length > 0 && el("div", { class: "chips" }, el("h3", {}, label), links);
  return [
    chips("Words", words),
    chips("Topic", topic ? [keyLink({ kind: "topics", key: topic.key }, nameOf("topics", topic))] : []),
    chips("Moves together with", group ? memberLinks(group, GROUP_MEMBERS, String(row.key)) : []),
  ];
}
