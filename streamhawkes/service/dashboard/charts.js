// The two charts of a key. Each fills a <figure>, and follows its width and the colour scheme.

import uPlot from "./vendor/uplot-1.6.32/uPlot.esm.js";
import { el, fill } from "./dom.js";
import { brief, count, mean, moment, plural, range } from "./format.js";

const FONT = "12px system-ui, sans-serif";
const WHOLE_STEPS = Array.from({ length: 13 }, (_, power) => [1, 2, 5].map((digit) => digit * 10 ** power)).flat();
const NO_POINTS = { points: { show: false } };
const LEAST_LABEL_GAP = 0.15; // as a share of the x axis

/** A bar for each past horizon. The returned function draws a row, and gives each bar's `[when, what]`. */
export function historyChart(figure) {
  const paths = uPlot.paths.bars({ size: [0.78], radius: 0.14 });
  const bars = { ...NO_POINTS, fill: colour("--accent"), width: 0, paths };
  const usual = { ...NO_POINTS, stroke: colour("--text"), dash: [4, 4] };
  const draw = chart(figure, 130, [bars, usual], []);
  return (view, row) => {
    const horizon = view.snapshot.horizon_seconds;
    const ends = row.history.map((_, index) => horizon * (index + 1 - row.history.length));
    const readings = row.history.map((value, index) => [
      `${brief(horizon)} to ${timeAt(view, row, ends[index])}`,
      plural(count(value), "event"),
    ]);
    const data = [ends.map((end) => end - horizon / 2), row.history, ends.map(() => row.usual)];
    const ticks = [-24, -16, -8, 0].map((horizons) => horizons * horizon);
    draw(data, ticks, readings, { solid: `Events in each ${brief(horizon)}`, dashed: "Usual now" });
    return readings;
  };
}

/**
 * A running total of events, which fans out into the forecast. The returned function draws the last `seconds` of a
 * row and then its `steps`, and gives each step's `[when, what]`.
 */
export function fanChart(figure) {
  const line = { ...NO_POINTS, stroke: colour("--accent"), width: 2 };
  const edge = { ...NO_POINTS, stroke: "transparent" };
  const band = (high, low) => ({ series: [high, low], fill: colour("--accent-faint") });
  const series = [line, { ...line, dash: [5, 4] }, edge, edge, edge, edge];
  const draw = chart(figure, 140, series, [band(6, 3), band(5, 4)]);
  return (view, row, steps, seconds) => {
    const counts = row.history.slice(-Math.ceil(seconds / view.snapshot.horizon_seconds));
    const totals = counts.reduce((sums, value) => [...sums, sums.at(-1) + value], [0]);
    const times = totals.map((_, index) => view.snapshot.horizon_seconds * (index - counts.length));
    const total = totals.at(-1);
    const ahead = (name) => [...counts.map(() => null), total, ...steps.map((step) => sum(total, step[name]))];
    const data = [
      [...times, ...steps.map((step) => step.seconds)],
      [...totals, ...steps.map(() => null)],
      ...["mean", "low", "lowQuartile", "highQuartile", "high"].map(ahead),
    ];
    const past = totals.map((value, index) => [`By ${timeAt(view, row, times[index])}`, plural(count(value), "event")]);
    const future = steps.map((step) => [
      `Within ${brief(step.seconds)}`,
      `about ${mean(step.mean)} more (${range(step.low, step.high)})`,
    ]);
    const ranges = steps[0].lowQuartile == null ? "90% range" : "50% and 90% ranges";
    draw(data, [times[0], 0, steps.at(-1).seconds], [...past, ...future], { solid: "Running total", soft: ranges });
    return future;
  };
}

/** x is in seconds from now. The caption is the legend, or the reading of the point under the pointer. */
function chart(figure, height, series, bands) {
  const box = el("div", { class: "chart", "aria-hidden": "true" });
  const caption = el("figcaption", {});
  figure.append(box, caption);
  let shown = { ticks: [0, 1], readings: [], legend: {} };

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
      { ...axis, size: 26, grid: { show: false }, splits: () => shown.ticks, values: (_, ticks) => timeLabels(ticks) },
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
  return (data, ticks, readings, legend) => {
    shown = { ticks, readings, legend };
    plot.setData(data);
  };
}

/** A label that would run into "now" is left out. */
function timeLabels(ticks) {
  const span = ticks.at(-1) - ticks[0];
  return ticks.map((seconds) => {
    if (Math.abs(seconds) < LEAST_LABEL_GAP * span) return seconds ? "" : "now";
    return seconds < 0 ? `${brief(-seconds)} ago` : `+${brief(seconds)}`;
  });
}

function timeAt({ snapshot, status }, row, seconds) {
  return moment(Date.parse(row.at ?? snapshot.at) + 1000 * seconds, status.timezone, snapshot.horizon_seconds);
}

function sum(total, more) {
  return more == null ? null : total + more;
}

/** A function, so that uPlot asks again at each drawing. */
function colour(name) {
  return () => getComputedStyle(document.body).getPropertyValue(name);
}
