// The listed stories along a time axis. Their events are stacked, on a square-root scale so that small ones show.

import { byId, el, fill, svg } from "./dom.js";
import { count, moment, plural } from "./format.js";
import { spanLink } from "./periods.js";
import { link } from "./place.js";
import { isBreaking } from "./rows.js";

const LEAST_HORIZONS = 6;
const LABELS = 4;
const COLUMN_PIXELS = 6;
const LEAST_DRAG = 6; // pixels; less is a click

const track = byId("track");
let axis; // its `from` and `to`, in epoch milliseconds
let dragStart = null;

/** The axis starts no earlier than the first story, unless the reader has picked its span. */
export function showTimeline(view, period, stories) {
  const { snapshot, status } = view;
  const now = Date.parse(snapshot.at);
  const starts = stories.map((story) => Date.parse(story.began));
  const first = Math.min(...starts, now - 1000 * LEAST_HORIZONS * snapshot.horizon_seconds);
  const to = period.until;
  const from = period.isPicked ? period.since : Math.max(period.name === "now" ? first : period.since, first);
  const date = (time) => moment(time, status.timezone, (to - from) / 1000 / 8);
  axis = { from, to };

  const columns = Math.max(Math.round(track.clientWidth / COLUMN_PIXELS), 1);
  const counts = stories.map((story) => byColumn(story, columns));
  const totals = Array.from({ length: columns }, (_, column) => counts.reduce((sum, each) => sum + each[column], 0));
  const most = Math.max(...totals);
  const tops = totals.map(() => 100);

  function stacked(story, index) {
    const blocks = counts[index].map((events, column) => {
      if (!events) return "";
      const height = (100 * Math.sqrt(totals[column] / most) * events) / totals[column];
      tops[column] -= height;
      return `M${column} ${tops[column].toFixed(1)}h1v${height.toFixed(1)}h-1z`;
    });
    return svg(
      "a",
      { href: link({ story: story.id }), class: isBreaking(view, story) && "news", tabindex: -1 },
      svg("title", {}, `${story.title}: ${plural(count(story.events), "event")}, ${date(story.began)}`),
      svg("path", { d: blocks.join("") }),
    );
  }

  const times = Array.from({ length: LABELS }, (_, index) => from + ((to - from) * index) / (LABELS - 1));
  byId("bars").setAttribute("viewBox", `0 0 ${columns} 100`);
  fill(byId("bars"), stories.map(stacked));
  fill(byId("ticks"), times.map((time) => el("span", {}, time === now ? "now" : date(time))));
  fill(
    byId("spans"),
    el("a", { href: period.name !== "all" && spanLink(2 * from - to, from) }, "Earlier"),
    el("a", { href: to < now && spanLink(to, Math.min(2 * to - from, now)) }, "Later"),
  );
}

/** A story's events in each column of the axis. Those of one step are spread evenly over it. */
function byColumn({ began, series, step_seconds }, columns) {
  const perMs = columns / (axis.to - axis.from);
  const width = Math.max(1000 * step_seconds * perMs, 1e-6);
  const counts = Array(columns).fill(0);
  series.forEach((events, step) => {
    const left = (Date.parse(began) - axis.from) * perMs + step * width;
    for (let column = Math.max(Math.floor(left), 0); column < Math.min(left + width, columns); column++)
      counts[column] += (events * (Math.min(left + width, column + 1) - Math.max(left, column))) / width;
  });
  return counts;
}

/** The shares of the axis between which the pointer has been dragged, or null if it has hardly moved. */
function dragged({ clientX }) {
  if (dragStart === null || Math.abs(clientX - dragStart) < LEAST_DRAG) return null;
  const { left, width } = track.getBoundingClientRect();
  return [dragStart, clientX].map((x) => Math.min(Math.max((x - left) / width, 0), 1)).sort((a, b) => a - b);
}

function showBrush(shares) {
  const [from, to] = shares ?? [0, 0];
  Object.assign(byId("brush").style, { left: `${100 * from}%`, width: `${100 * (to - from)}%` });
}

function endDrag() {
  dragStart = null;
  showBrush(null);
}

track.addEventListener("pointerdown", ({ clientX }) => (dragStart = clientX));
track.addEventListener("dragstart", (event) => event.preventDefault()); // of a bar, which is a link
addEventListener("pointercancel", endDrag);

addEventListener("pointermove", (event) => {
  if (!dragged(event)) return;
  track.setPointerCapture(event.pointerId); // so that no bar takes the end of a drag for a click
  showBrush(dragged(event));
});

addEventListener("pointerup", (event) => {
  const shares = dragged(event);
  if (shares) location.hash = spanLink(...shares.map((share) => axis.from + share * (axis.to - axis.from)));
  endDrag();
});
