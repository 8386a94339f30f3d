// All about one key.

import { historyChart, pathChart } from "./charts.js";
import { byId, el, fill } from "./dom.js";
import { brief, count, mean, moment, period, plural, range } from "./format.js";
import { memberLinks } from "./groups.js";
import { link } from "./place.js";
import { findRow, isNews, keyLink, nameOf } from "./rows.js";

const FELLOWS = 6; // of a key's group
const readings = { history: [], path: [] }; // [when, what] for each point of the two charts
const pointed = { history: null, path: null };
const drawHistory = historyChart(byId("history"), (index) => showCaption("history", index));
const drawPath = pathChart(byId("path"), (index) => showCaption("path", index));

/** Without a `row`, `absence` says why. */
export function showDetail(view, row, absence) {
  const back = view.key != null && el("a", { class: "back", href: link({ key: null }) }, "Back to the list");
  byId("charts").hidden = !row;
  if (!row) return fill(byId("about"), back, el("p", { class: "nothing" }, absence));
  fill(byId("about"), back, heading(view, row), el("p", { class: "summary" }, summary(view, row)));
  fill(byId("figures"), figures(view, row), relatives(view, row));
  Object.assign(readings, read(view, row));
  const lines = [...readings.history, ...readings.path.slice(1)];
  fill(
    byId("numbers"),
    el(
      "table",
      {},
      lines.map(([when, what]) => el("tr", {}, el("th", { scope: "row" }, when), el("td", {}, what))),
    ),
  );
  drawHistory(row, view.snapshot.horizon_seconds);
  drawPath(row);
  for (const name in pointed) showCaption(name, pointed[name]);
}

function heading({ kind, key }, row) {
  const id = nameOf(row) !== row.key && [" ", el("bdi", {}, String(row.key))];
  const label = el(
    "p",
    { class: "label" },
    el("span", {}, kind.slice(0, -1)),
    id,
    key == null && " · first in the list",
  );
  return [label, el("h2", {}, el("bdi", {}, nameOf(row)))];
}

function summary({ snapshot }, row) {
  const horizon = period(snapshot.horizon_seconds);
  const users = row.users >= 0.5 ? ` from ${plural(count(row.users), "user")}` : "";
  const usual = row.usual == null ? "" : `, where ${mean(row.usual)} is usual`;
  return [
    isNews(row) && el("b", { class: "news" }, "Rising. "),
    `${plural(count(row.recent), "event")}${users} in the last ${horizon}${usual}. Expect `,
    el("b", {}, `about ${mean(row.forecast)}`),
    ` in the next ${horizon}, and most likely ${range(row, " to ")}.`,
  ];
}

function figures({ status }, row) {
  const figure = (label, value, note) =>
    el("div", {}, el("dt", {}, label), el("dd", { class: "value" }, value), el("dd", { class: "note" }, note));
  const isLearned = row.branching != null;
  const endless = (value, note) =>
    !isLearned
      ? ["–", "Not learned yet"]
      : value == null
        ? ["∞", "It keeps itself going for now"]
        : [mean(value), note];
  return el(
    "dl",
    {},
    figure("Knock-on (N∞)", ...endless(row.cascade_size, "One event and all that follow from it")),
    figure("Still to come", ...endless(row.remaining, "Events to follow from those so far")),
    figure("All events", count(row.count), `Since ${moment(row.tracked_since, status.timezone, 86400)}`),
  );
}

function relatives({ snapshot, kind }, row) {
  const topic = row.topic != null && (findRow(snapshot.topics, row.topic) ?? { key: row.topic, words: [] });
  const group = snapshot.groups.find((each) => each.kind === kind && each.key === row.group);
  const chips = (label, links) => links.length > 0 && el("div", { class: "chips" }, el("h3", {}, label), links);
  return [
    chips(
      "Words",
      (row.words ?? []).map((word) => keyLink("terms", word, word)),
    ),
    chips("Topic", topic ? [keyLink("topics", topic.key, nameOf(topic))] : []),
    chips(`In group ${row.group} with`, group ? memberLinks(group, FELLOWS, String(row.key)) : []),
  ];
}

function read({ snapshot, status }, row) {
  const horizon = snapshot.horizon_seconds;
  const end = (index) => Date.parse(snapshot.at) + 1000 * horizon * (index + 1 - row.history.length);
  const past = row.history.map((value, index) => [
    `${brief(horizon)} to ${moment(end(index), status.timezone, horizon)}`,
    plural(count(value), "event"),
  ]);
  const expected = (step) => `about ${mean(step.forecast)} (${range(step)})`;
  return {
    history: [...past, [`Next ${brief(horizon)}`, expected(row)]],
    path: [["Now", "0"], ...row.path.map((step) => [`Within ${brief(step.seconds)}`, expected(step)])],
  };
}

function showCaption(name, index) {
  pointed[name] = index;
  const entry = (mark, text) => el("span", { class: `mark ${mark}` }, text);
  const legend =
    name === "history"
      ? [
          entry("solid", "Events"),
          entry("soft", "Forecast"),
          entry("whisker", "90% range"),
          entry("dashed", "Usual now"),
        ]
      : [entry("solid", "Events expected from now on"), entry("soft", "90% range")];
  fill(byId(`${name}-caption`), readings[name][index]?.join(": ") ?? legend);
}
