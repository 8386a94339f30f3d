// The charts of a key and of a story. Each fills a <figure>, and follows its width and the colour scheme.

import uPlot from "./vendor/uplot-1.6.32/uPlot.esm.js";
import { el, fill } from "./dom.js";
import { brief, count, mean, moment, plural, range, roughly } from "./format.js";

const FONT = "12px system-ui, sans-serif";
const WHOLE_STEPS = Array.from({ length: 13 }, (_, power) => [1, 2, 5].map((digit) => digit * 10 ** power)).flat();
const NO_POINTS = { points: { show: false } };
const BARS = { ...NO_POINTS, fill: colour("--accent"), width: 0, paths: uPlot.paths.bars({ size: [0.78], radius: 0.14 }) };
const LEAST_LABEL_GAP = 0.15; // as a share of the x axis

/** A bar for each past horizon. The returned function draws a row, and gives each bar's `[when, what]`. */
export function historyChart(figure) {
  const usual = { ...NO_POINTS, stroke: colour("--text"), dash: [4, 4] };
  const draw = chart(figure, 130, [BARS, usual], []);
  return (view, row) => {
    const horizon = view.snapshot.horizon_seconds;
    const ends = row.history.map((_, index) => horizon * (index + 1 - row.history.length));
    const readings = row.history.map((value, index) => [
      `${brief(horizon)} to ${timeAt(view, row.at, ends[index])}`,
      `about ${plural(count(value), "event")}`,
    ]);
    const data = [ends.map((end) => end - horizon / 2), row.history, ends.map(() => row.usual)];
    const ticks = [-24, -16, -8, 0].map((horizons) => horizons * horizon);
    const legend = { solid: `Events in each ${brief(horizon)}, estimated`, dashed: "Usual now" };
    draw(data, { ticks, labels: timeLabels(ticks), readings, legend });
    return readings;
  };
}

/** A bar for each step of a story's life. The returned function draws a story, and gives each bar's `[when, what]`. */
export function curveChart(figure) {
  const draw = chart(figure, 130, [BARS], []);
  return ({ status }, { began, series, step_seconds }) => {
    const step = step_seconds || 1; // all of its events may have one time
    const time = (steps, gap = step) => moment(Date.parse(began) + 1000 * step * steps, status.timezone, gap);
    const readings = series.map((value, index) => [`From ${time(index)}`, plural(count(value), "event")]);
    const ticks = [0, 0.22, 0.78, 1].map((share) => share * series.length); // a date has no room at either end
    const labels = ["", ...ticks.slice(1, 3).map((tick) => time(tick, (step * series.length) / 8)), ""];
    const legend = { solid: `Events in each ${roughly(step)}` };
    draw([series.map((_, index) => index + 0.5), series], { ticks, labels, readings, legend });
    return readings;
  };
}

/**
 * A running total of events, which fans out into the forecast. The returned function draws the `counts` between some
 * `times`, which are in seconds from `at`, and then the forecast's `steps`. It gives each step's `[when, what]`.
 */
export function fanChart(figure) {
  const line = { ...NO_POINTS, stroke: colour("--accent"), width: 2 };
  const edge = { ...NO_POINTS, stroke: "transparent" };
  const band = (high, low) => ({ series: [high, low], fill: colour("--accent-faint") });
  const series = [line, { ...line, dash: [5, 4] }, edge, edge, edge, edge];
  const draw = chart(figure, 140, series, [band(6, 3), band(5, 4)]);
  return (view, at, times, counts, steps) => {
    const totals = counts.reduce((sums, value) => [...sums, sums.at(-1) + value], [0]);
    const total = totals.at(-1);
    const ahead = (name) => [...counts.map(() => null), total, ...steps.map((step) => sum(total, step[name]))];
    const data = [
      [...times, ...steps.map((step) => step.seconds)],
      [...totals, ...steps.map(() => null)],
      ...["mean", "low", "lowQuartile", "highQuartile", "high"].map(ahead),
    ];
    const past = totals.map((value, index) => [`By ${timeAt(view, at, times[index])}`, plural(count(value), "event")]);
    const future = steps.map((step) => [
      `Within ${brief(step.seconds)}`,
      `about ${mean(step.mean)} more (90%: ${range(step.low, step.high)})`,
    ]);
    const ranges = steps[0]?.lowQuartile == null ? "90% range" : "50% and 90% ranges";
    const ticks = [times[0], 0, steps.at(-1)?.seconds ?? 1];
    const legend = { solid: "Running total", soft: ranges };
    draw(data, { ticks, labels: timeLabels(ticks), readings: [...past, ...future], legend });
    return future;
  };
}

/** The x axis spans its ticks. The caption is the legend, or the reading of the point under the pointer. */
function chart(figure, height, series, bands) {
  const box = el("div", { class: "chart", "aria-hidden": "true" });
  const caption = el("figcaption", {});
  figure.append(box, caption);
  let shown = { ticks: [0, 1], labels: [], readings: [], legend: {} };

  function showCaption({ cursor }) {
    const marks = Object.entries(shown.legend).map(([mark, text]) => el("span", { class: `mark ${mark}` }, text));
    fill(caption, shown.readings[cursor.idx]?.join(": ") ?? marks);
  }

  const axis = { stroke: colour("--muted"), font: FONT, ticks: { show: false } };
  const options = {
    width: 0,
    height,
    series: [{}, ...series],
    bands,
    padding: [10, 28, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    scales: {
      x: { time: false, range: () => [shown.ticks[0], shown.ticks.at(-1)] },
      y: { range: (_, low, high) => [0, Math.max(1.08 * high, 1)] },
    },
    axes: [
      { ...axis, size: 26, grid: { show: false }, splits: () => shown.ticks, values: () => shown.labels },
      {
        ...axis,
        size: 48,
        grid: { stroke: colour("--line"), width: 1 },
        incrs: WHOLE_STEPS,
        values: (_, ticks) => ticks.map(count),
      },
    ],
    hooks: { setCursor: [showCaption], setData: [showCaption] },
  };
  const plot = new uPlot(options, [[], ...series.map(() => [])], box);
  new ResizeObserver(() => plot.setSize({ width: box.clientWidth, height })).observe(box);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plot.redraw());
  return (data, annotations) => {
    shown = annotations;
    plot.setData(data);
  };
}

/** Ticks are in seconds from now. A label that would run into "now" is left out. */
function timeLabels(ticks) {
  const span = ticks.at(-1) - ticks[0];
  return ticks.map((seconds) => {
    if (Math.abs(seconds) < LEAST_LABEL_GAP * span) return seconds ? "" : "now";
    return seconds < 0 ? `${roughly(-seconds)} ago` : `+${brief(seconds)}`;
  });
}

function timeAt({ snapshot, status }, at, seconds) {
  return moment(Date.parse(at ?? snapshot.at) + 1000 * seconds, status.timezone, snapshot.horizon_seconds);
}

function sum(total, more) {
  return more == null ? null : total + more;
}

/** A function, so that uPlot asks again at each drawing. */
function colour(name) {
  return () => getComputedStyle(document.body).getPropertyValue(name);
}
