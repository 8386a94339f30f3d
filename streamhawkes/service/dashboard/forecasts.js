// A key's forecast out to the distance that the reader picks.

import { ask } from "./answers.js";
import { el } from "./dom.js";
import { brief, mean, period, range } from "./format.js";
import { link } from "./place.js";

const HOUR = 3600;
const DAY = 24 * HOUR;
const ROUND_DISTANCES = [10, 60, 300, 900, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY, 90 * DAY];
const FURTHEST = 168; // horizons, the most that the service forecasts
const QUANTILES = "0.05,0.25,0.75,0.95";
const SHARES = [0.25, 0.5, 0.75, 1]; // of a distance, at which the chart has a point

/** The links that pick a distance. */
export function distanceLinks(view) {
  const chosen = distance(view);
  const option = (ahead) =>
    el("a", { href: link({ ahead }), "aria-current": ahead === chosen && "true" }, brief(ahead));
  return distances(view).map(option);
}

/**
 * The events expected from now until each step, as `{ seconds, mean, low, lowQuartile, highQuartile, high }`.
 * All distances are fetched together, so the reader can pick another on a paused page. Without an answer for the
 * page's moment, the steps are the row's own, which end after one horizon and have no quartiles.
 */
export function forecastSteps(view, kind, row) {
  const all = new Set(distances(view).flatMap((seconds) => SHARES.map((share) => share * seconds)));
  const ahead = [...all].sort((a, b) => a - b);
  const { segment, snapshot } = view;
  const answer = ask("v1/forecast", { kind, key: row.key, segment, ahead, quantiles: QUANTILES, at: snapshot.at });
  const forecasts = answer?.status === 200 && !answer.isLate && answer.body.forecasts;
  if (!forecasts || !forecasts[0].quantiles) return row.path.map(pathStep);
  return forecasts.map(forecastStep).filter((step) => step.seconds <= distance(view));
}

/** Such as "Expect about 35 more in the next hour, most likely 22 to 49." */
export function expectation(view, steps) {
  const last = steps.at(-1);
  return [
    "Expect ",
    el("b", {}, `about ${mean(last.mean)}`),
    ` more in the next ${period(last.seconds)}, most likely ${range(last.low, last.high, " to ")}.`,
    view.isPaused && last.seconds < distance(view) && " Resume to look further ahead.",
  ];
}

/** In seconds. By default it is the first distance beyond the horizon. */
export function distance(view) {
  const offered = distances(view);
  return offered.includes(view.ahead) ? view.ahead : (offered[1] ?? offered[0]);
}

function distances({ snapshot: { horizon_seconds: horizon } }) {
  return [horizon, ...ROUND_DISTANCES.filter((seconds) => seconds >= 2 * horizon && seconds <= FURTHEST * horizon)];
}

function forecastStep({ ahead_seconds, mean, quantiles: [low, lowQuartile, highQuartile, high] }) {
  return { seconds: ahead_seconds, mean, low, lowQuartile, highQuartile, high };
}

function pathStep({ seconds, forecast, forecast_low, forecast_high }) {
  return { seconds, mean: forecast, low: forecast_low, high: forecast_high };
}
