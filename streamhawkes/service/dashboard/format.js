// Numbers, durations and times as people read them. What is not known is a dash.

const UNKNOWN = "–";
const UNITS = [
  ["day", "d", 86400],
  ["hour", "h", 3600],
  ["minute", "min", 60],
  ["second", "s", 1],
];
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export function count(value) {
  return value == null ? UNKNOWN : (value < 99_999.5 ? whole : compact).format(value);
}

/** With a decimal while that matters. */
export function mean(value) {
  if (value == null || Math.abs(value) >= 9.95) return count(value);
  return Math.abs(value) < 0.05 ? "0" : value.toFixed(1);
}

/** Rounded down, so that nothing short of news reads as 3.0. */
export function score(value) {
  return mean(value && Math.floor(10 * value) / 10);
}

export function percent(share) {
  return share == null ? UNKNOWN : `${whole.format(100 * share)}%`;
}

export function range(low, high, between = "–") {
  return count(low) === count(high) ? count(low) : count(low) + between + count(high);
}

/** A 90% range, to follow an expected count. */
export function chance(low, high) {
  return `with a 90% chance of ${high === 0 ? "none" : range(low, high, " to ")}`;
}

/** `text` is a formatted number: plural("1", "event") is "1 event". */
export function plural(text, noun) {
  return `${text} ${noun}${text === "1" ? "" : "s"}`;
}

/** Such as "15 min". */
export function brief(seconds) {
  const [amount, , symbol] = inUnits(seconds);
  return `${amount}\u00a0${symbol}`;
}

/** A measured duration, such as "2.6 min" or "17 min". */
export function roughly(seconds) {
  const [amount, , symbol] = inUnits(seconds, 2);
  return `${amount}\u00a0${symbol}`;
}

/** Such as "15 minutes" or "hour", to follow "the last" or "the next". */
export function period(seconds) {
  const [amount, unit] = inUnits(seconds);
  return amount === "1" ? unit : plural(amount, unit);
}

/** A date in the service's zone, with the parts of its time that tell apart times `step` seconds from each other. */
export function moment(time, timeZone, step) {
  const clock = { hour: "2-digit", minute: "2-digit", second: step < 60 ? "2-digit" : undefined };
  const date = { day: "numeric", month: "short", year: "numeric" };
  return new Date(time).toLocaleString("en-GB", { timeZone, ...date, ...(step < 86400 && clock) });
}

function inUnits(seconds, digits = 3) {
  const [unit, symbol, size] =
    UNITS.find(([, , size]) => seconds >= 2 * size || (seconds === size && size < 86400)) ?? UNITS.at(-1);
  const amount = seconds / size;
  return [amount < 100 ? String(Number(amount.toPrecision(digits))) : whole.format(amount), unit, symbol];
}
