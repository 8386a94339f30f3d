// The span of time whose stories are listed.

import { el } from "./dom.js";
import { moment } from "./format.js";
import { link } from "./place.js";

const DAY_MS = 86_400_000;
const PERIODS = {
  now: { label: "Now", length: 0, words: "that are going on" },
  today: { label: "Today", length: DAY_MS, words: "of the last 24 hours" },
  week: { label: "This week", length: 7 * DAY_MS, words: "of the last 7 days" },
  all: { label: "All", length: Infinity, words: "of all time" },
};
const LEAST_HORIZONS = 100; // in the period that the page opens with

/** Its `name`, `words`, and `since` and `until` in epoch milliseconds. A search is of all time by default. */
export function chosenPeriod({ period, since, until, find, snapshot, status }) {
  const now = Date.parse(snapshot.at);
  if (since && since < until) {
    const time = (value) => moment(value, status.timezone, (until - since) / 1000 / 50);
    const words = `from ${time(since)} to ${time(until)}`;
    return { name: `${+since} ${+until}`, words, since: +since, until: +until, isPicked: true };
  }
  const names = Object.keys(PERIODS);
  const least = find ? Infinity : 1000 * LEAST_HORIZONS * snapshot.horizon_seconds;
  const name = names.includes(period) ? period : names.find((each) => PERIODS[each].length >= least);
  const { words, length } = PERIODS[name];
  return { name, words, since: now - length, until: now };
}

export function periodLinks(period) {
  return Object.entries(PERIODS).map(([name, { label }]) => {
    const href = link({ period: name, since: null, until: null });
    return el("a", { href, "aria-current": name === period.name && "true" }, label);
  });
}

export function spanLink(since, until) {
  return link({ period: null, since: new Date(since), until: new Date(until) });
}
