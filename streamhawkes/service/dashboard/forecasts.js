// A key's or a story's forecast out to the distance that the reader picks.

import { ask } from "./answers.js";
import { el } from "./dom.js";
import { brief, chance, mean, period } from "./format.js";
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
  return distances(view.snapshot).map(option);
}

/** All distances are fetched together, so the reader can pick another on a paused page. */
export function askForecast(snapshot, kind, key, isKept) {
  const all = new Set(distances(snapshot).flatMap((seconds) => SHARES.map((share) => share * seconds)));
  const parameters = { kind, key, segment: snapshot.segment, ahead: [...all].sort((a, b) => a - b) };
  return ask("v1/forecast", { ...parameters, quantiles: QUANTILES }, { times: { at: snapshot.at }, isKept });
}

/**
 * The events expected from now until each step, as `{ seconds, mean, low, lowQuartile, highQuartile, high }`.
 * A row's own `path` ends after one horizon, and has no quartiles. It serves for that distance, so that the chart
 * agrees with the list, and wherever there is no answer for the page's moment.
 */
export function forecastSteps(view, kind, { key, path }) {
  const answer = askForecast(view.snapshot, kind, key);
  const forecasts = answer?.status === 200 && !answer.isLate && answer.body.forecasts;
  if (!forecasts || !forecasts[0].quantiles || path.at(-1)?.seconds >= distance(view)) return path.map(pathStep);
  return forecasts.map(forecastStep).filter((step) => step.seconds <= distance(view));
}

/** Such as "Expect about 35 more in the next hour, with a 90% chance of 22 to 49." */
export function expectation(view, steps) {
  const last = steps.at(-1);
  if (!last) return view.isPaused ? "This forecast was not kept at the pause. Resume to see it." : "Forecasting…";
  return [
    "Expect ",
    el("b", {}, `about ${mean(last.mean)}`),
    ` more in the next ${period(last.seconds)}, ${chance(last.low, last.high)}.`,
    view.isPaused && last.seconds < distance(view) && " Resume to look further ahead.",
  ];
}

/** In seconds. By default it is the first distance beyond the horizon. */
export function distance(view) {
  const offered = distances(view.snapshot);
  return offered.includes(view.ahead) ? view.ahead : (offered[1] ?? offered[0]);
}

function distances({ horizon_seconds: horizon }) {
  return [horizon, ...ROUND_DISTANCES.filter((seconds) => seconds >= 2 * horizon && seconds <= FURTHEST * horizon)];
}

function forecastStep({ ahead_seconds, mean, quantiles: [low, lowQuartile, highQuartile, high] }) {
  return { seconds: ahead_seconds, mean, low, lowQuartile, highQuartile, high };
}

function pathStep({ seconds, forecast, forecast_low, forecast_high }) {
  return { seconds, mean: forecast, low: forecast_low, high: forecast_high };
}
