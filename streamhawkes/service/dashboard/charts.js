// A key's two charts. Each follows its box's width and the colour scheme, and tells `onPoint` what the pointer is over.

import uPlot from "./vendor/uplot-1.6.32/uPlot.esm.js";
import { brief, count } from "./format.js";

const FONT = "12px system-ui, sans-serif";
const WHOLE_STEPS = Array.from({ length: 13 }, (_, power) => [1, 2, 5].map((digit) => digit * 10 ** power)).flat();
const NO_POINTS = { points: { show: false } };

/** A bar for each past horizon and one for the next. x counts horizons from now. */
export function historyChart(box, onPoint) {
  let horizon;
  const bars = (fill) => ({
    ...NO_POINTS,
    fill: colour(fill),
    width: 0,
    paths: uPlot.paths.bars({ size: [0.78], radius: 0.14 }),
  });
  const unseen = { ...NO_POINTS, paths: () => null };
  const plot = chart(box, 190, onPoint, {
    series: [{}, bars("--accent"), bars("--accent-soft"), unseen, unseen, unseen],
    range: (_, low, high) => [low - 0.5, high + 0.5],
    splits: () => [-24, -16, -8, 0],
    label: (x) => (x ? `${brief(-x * horizon)} ago` : "now"),
    draw: [drawRangeAndUsual],
  });
  return (row, horizonSeconds) => {
    horizon = horizonSeconds;
    const times = [...row.history, null].map((_, index) => index - row.history.length + 0.5);
    const next = (value) => [...row.history.map(() => null), value];
    plot.setData([
      times,
      [...row.history, null],
      ...[row.forecast, row.forecast_low, row.forecast_high, row.usual].map(next),
    ]);
  };
}

/** The events expected from now until each step of the horizon. x is in seconds. */
export function pathChart(box, onPoint) {
  const edge = { ...NO_POINTS, stroke: "transparent" };
  const plot = chart(box, 130, onPoint, {
    series: [{}, { ...NO_POINTS, stroke: colour("--accent"), width: 2 }, edge, edge],
    bands: [{ series: [3, 2], fill: colour("--accent-soft") }],
    range: (_, low, high) => [low, high],
    splits: (_, axis, low, high) => [0, high / 2, high],
    label: (x) => (x ? `+${brief(x)}` : "now"),
  });
  const columns = ["seconds", "forecast", "forecast_low", "forecast_high"];
  return (row) => plot.setData(columns.map((name) => [0, ...row.path.map((step) => step[name])]));
}

function chart(box, height, onPoint, { series, bands, range, splits, label, draw = [] }) {
  const axis = { stroke: colour("--muted"), font: FONT, ticks: { show: false } };
  const options = {
    width: 0,
    height,
    series,
    bands,
    padding: [10, 28, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    scales: { x: { time: false, range }, y: { range: (_, low, high) => [0, Math.max(1.08 * high, 1)] } },
    axes: [
      { ...axis, size: 26, grid: { show: false }, splits, values: (_, ticks) => ticks.map(label) },
      {
        ...axis,
        size: 48,
        grid: { stroke: colour("--line"), width: 1 },
        incrs: WHOLE_STEPS,
        values: (_, ticks) => ticks.map(count),
      },
    ],
    hooks: { draw, setCursor: [({ cursor }) => onPoint(cursor.idx)] },
  };
  const plot = new uPlot(
    options,
    series.map(() => []),
    box,
  );
  new ResizeObserver(() => plot.setSize({ width: box.clientWidth, height })).observe(box);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plot.redraw());
  return plot;
}

function drawRangeAndUsual(plot) {
  if (!plot.data[0].length) return;
  const { ctx, bbox } = plot;
  const [time, , , low, high, usual] = plot.data.map((column) => column.at(-1));
  const x = (offset) => plot.valToPos(time + offset, "x", true);
  const y = (value) => plot.valToPos(value, "y", true);
  const stroke = (path, dashes) => {
    ctx.setLineDash(dashes.map((length) => length * uPlot.pxRatio));
    ctx.stroke(new Path2D(path));
  };
  ctx.save();
  Object.assign(ctx, { strokeStyle: colour("--text")(), lineWidth: 1.25 * uPlot.pxRatio });
  stroke(`M${x(0)} ${y(low)}V${y(high)}M${x(-0.2)} ${y(low)}H${x(0.2)}M${x(-0.2)} ${y(high)}H${x(0.2)}`, []);
  if (usual != null) stroke(`M${bbox.left} ${y(usual)}H${x(-0.5)}`, [4, 4]);
  ctx.restore();
}

/** A function, so that uPlot asks again at each drawing. */
function colour(name) {
  return () => getComputedStyle(document.body).getPropertyValue(name);
}
