// The row of figures on the service as a whole.

import { byId, el, fill } from "./dom.js";
import { brief, count, mean, percent, period } from "./format.js";

export function showTiles({ snapshot, status }) {
  const rate = `${mean(status.events_per_second)} a second${snapshot.segment ? " in all segments" : ""}`;
  fill(
    byId("tiles"),
    tile("Events", count(snapshot.events), rate),
    tile("Lag", ...lag(status)),
    tile("Past forecasts", ...accuracy(status)),
    tile("Past forecasts in alerts", ...alertAccuracy(status)),
  );
}

export function tile(label, value, note) {
  return el("div", {}, el("dt", {}, label), el("dd", { class: "value" }, value), el("dd", { class: "note" }, note));
}

function lag({ catching_up, lag_seconds, backlog, backlog_unit, ended, latest, at }) {
  if (backlog == null) return ["Unknown", "The source cannot be reached"];
  if (catching_up) return [brief(Math.round(lag_seconds)), `${count(backlog)} ${backlog_unit} wait to be read`];
  if (ended) return ["None", "The whole log has been read"];
  const quietMinutes = Math.floor((Date.parse(at) - Date.parse(latest)) / 60_000);
  return ["None", quietMinutes > 0 ? `No event in the last ${period(60 * quietMinutes)}` : "Up to date"];
}

function accuracy({ forecast_error, coverage }) {
  if (coverage == null) return ["Too early", "None of 5 events or more has come due"];
  return [`${percent(coverage)} in range`, `The aim is 90%. Typical miss: ${percent(forecast_error)}`];
}

function alertAccuracy({ story_coverage }) {
  if (story_coverage == null) return ["Too early", "No alerted story has ended"];
  return [`${percent(story_coverage)} in range`, "The aim is 90%"];
}
