// The state of the service: the connection, notices, and the row of headline figures.

import { byId, el, fill } from "./dom.js";
import { brief, count, mean, moment, percent, period, plural } from "./format.js";
import { KINDS } from "./place.js";
import { isNews, keyLink, nameOf, ranked } from "./rows.js";

const CONNECTIONS = {
  connecting: "Connecting",
  live: "Live",
  paused: "Paused",
  lost: "Disconnected",
  locked: "Locked",
};

export function showConnection(connection, status) {
  const time = status?.at && `${moment(status.at, status.timezone, 1)} ${status.timezone}`;
  fill(byId("connection"), el("b", { class: connection }, CONNECTIONS[connection]), time && el("time", {}, time));
  fill(byId("pause"), connection === "paused" ? "Resume" : "Pause");
  fill(byId("notices"), notices(connection, status));
}

export function showTiles(snapshot, status) {
  fill(byId("tiles"), newsTile(snapshot), eventsTile(snapshot, status), lagTile(status), accuracyTile(status));
}

// Screen readers speak a notice whenever it changes, so none holds a running figure.
function notices(connection, status) {
  const notice = (title, text, tone = "") => el("p", { class: `notice ${tone}` }, el("b", {}, title), " ", text);
  if (connection === "locked") return [];
  if (connection === "lost") {
    const meanwhile = status ? "These are the last figures that came." : "Check that the service is running.";
    return [notice("The service does not answer.", `${meanwhile} The page keeps trying.`, "bad")];
  }
  if (!status) return [notice("Waiting for the service.", "Its very first start can take a minute.")];
  return [
    ...status.problems.map((problem) => notice("The service reports a problem.", problem, "bad")),
    status.catching_up && notice("Catching up.", "The figures are behind the source until its backlog is read."),
    status.events > 0 &&
      status.warming &&
      notice(
        "Warming up.",
        "Too little has been seen to know what is usual. Counts are right, but take rising scores and forecasts lightly.",
      ),
  ];
}

function tile(label, value, note, tone) {
  return el(
    "div",
    { class: "card" },
    el("dt", {}, label),
    el("dd", { class: `value ${tone ?? ""}` }, value),
    el("dd", { class: "note" }, note),
  );
}

function newsTile(snapshot) {
  const news = KINDS.map((kind) => [kind, ranked(snapshot[kind].filter(isNews), "rising")]).filter(
    ([, rows]) => rows.length,
  );
  if (!news.length)
    return tile(
      "Rising now",
      "Nothing",
      snapshot.warming ? "Still learning what is usual" : "No count is far above its usual level",
    );
  const [kind, [first]] = news[0];
  const counts = news.map(([kind, rows]) => plural(count(rows.length), kind.slice(0, -1)));
  return tile("Rising now", keyLink(kind, first.key, nameOf(first)), `In the lists: ${counts.join(", ")}`, "news");
}

function eventsTile(snapshot, status) {
  const rate = `${mean(status.events_per_second)} a second${snapshot.segment ? " in all segments" : ""}`;
  return tile(
    "Events",
    count(snapshot.events),
    status.rejected ? `${rate} · ${count(status.rejected)} rejected as damaged` : rate,
  );
}

function lagTile({ catching_up, lag_seconds, backlog, backlog_unit, latest, at }) {
  if (backlog == null) return tile("Lag", "Unknown", "The source cannot be reached");
  if (catching_up)
    return tile("Lag", brief(Math.round(lag_seconds)), `${count(backlog)} ${backlog_unit} wait to be read`);
  const quiet = Math.round((Date.parse(at) - Date.parse(latest)) / 60_000);
  return tile("Lag", "None", quiet ? `No event in the last ${period(60 * quiet)}` : "Up to date with the source");
}

function accuracyTile({ forecast_error, coverage }) {
  if (coverage == null) return tile("Past forecasts", "Too early", "No forecast of 5 events or more has come due");
  return tile(
    "Past forecasts",
    `${percent(coverage)} in range`,
    `The aim is 90%. Typical miss: ${percent(forecast_error)}`,
  );
}
