// The listed stories along a time axis. A bar spans a story's time, and is taller for more events.

import { byId, el, fill, svg } from "./dom.js";
import { count, moment, plural } from "./format.js";
import { spanLink } from "./periods.js";
import { link } from "./place.js";
import { goesOn } from "./rows.js";

const LEAST_HORIZONS = 6;
const LABELS = 4;
const LEAST_DRAG = 6; // pixels; less is a click

const track = byId("track");
let axis; // its `from` and `to`, in epoch milliseconds
let dragStart = null;

/** The axis starts no earlier than the first story, unless the reader has picked its span. */
export function showTimeline({ snapshot, status }, period, stories) {
  const now = Date.parse(snapshot.at);
  const start = (story) => Date.parse(story.began);
  const end = (story) => (goesOn(story) ? now : Date.parse(story.ended));
  const first = Math.min(...stories.map(start), now - 1000 * LEAST_HORIZONS * snapshot.horizon_seconds);
  const to = period.until;
  const from = period.isPicked ? period.since : Math.max(period.name === "now" ? first : period.since, first);
  const share = (duration) => `${((100 * duration) / (to - from)).toFixed(2)}%`;
  const date = (time) => moment(time, status.timezone, (to - from) / 1000 / 8);
  const most = Math.max(...stories.map((story) => story.events), 1);

  function bar(story) {
    const height = Math.round(10 + 90 * Math.sqrt(story.events / most));
    const left = Math.max(start(story), from);
    const width = share(Math.max(Math.min(end(story), to) - left, (to - from) / 400));
    return svg(
      "a",
      { href: link({ story: story.id }), class: goesOn(story) && "news", tabindex: -1 },
      svg("title", {}, `${story.title}: ${plural(count(story.events), "event")}, ${date(story.began)}`),
      svg("rect", { x: share(left - from), y: `${100 - height}%`, width, height: `${height}%` }),
    );
  }

  axis = { from, to };
  const bars = stories.toSorted((a, b) => b.events - a.events).map(bar); // small ones on top, where a click finds them
  const times = Array.from({ length: LABELS }, (_, index) => from + ((to - from) * index) / (LABELS - 1));
  fill(byId("bars"), bars);
  fill(byId("ticks"), times.map((time) => el("span", {}, time === now ? "now" : date(time))));
  fill(
    byId("spans"),
    el("a", { href: period.name !== "all" && spanLink(2 * from - to, from) }, "Earlier"),
    el("a", { href: to < now && spanLink(to, Math.min(2 * to - from, now)) }, "Later"),
  );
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
