// The stories along a time axis, to look back through. A bar spans a story's time, and is taller for more events.

import { byId, el, fill, svg } from "./dom.js";
import { count, moment, plural } from "./format.js";
import { link } from "./place.js";

const LEAST_SPAN = 24; // horizons
const LABELS = 4;

/** `shown` are the stories that have cards. The axis ends now if `reachesNow`, and else with the last story. */
export function showTimeline({ snapshot, status }, stories, shown, reachesNow) {
  const now = Date.parse(snapshot.at);
  const start = (story) => Date.parse(story.started);
  const end = (story) => Math.max(story.state === "rising" ? now : Date.parse(story.at), start(story));
  const to = Math.max(...stories.map(end), reachesNow ? now : -Infinity);
  const from = Math.min(...stories.map(start), to - 1000 * LEAST_SPAN * snapshot.horizon_seconds);
  const share = (duration) => `${((100 * duration) / (to - from)).toFixed(2)}%`;
  const date = (time) => moment(time, status.timezone, (to - from) / 1000 / 8);
  const most = Math.max(...stories.map((story) => story.events), 1);

  function bar(story) {
    const height = Math.round(10 + 90 * Math.sqrt(story.events / most));
    const width = share(Math.max(end(story) - start(story), (to - from) / 2000)); // a width of 0 is not drawn
    const current = shown.includes(story) && "true";
    return svg(
      "a",
      { href: link({ story: story.id }), class: story.state, "aria-current": current, tabindex: -1 },
      svg("title", {}, `${story.title}: ${plural(count(story.events), "event")}, ${date(story.started)}`),
      svg("rect", { x: share(start(story) - from), y: `${100 - height}%`, width, height: `${height}%` }),
    );
  }

  const bars = stories.toSorted((a, b) => b.events - a.events).map(bar); // small ones on top, where a click finds them
  const times = Array.from({ length: LABELS }, (_, index) => from + ((to - from) * index) / (LABELS - 1));
  const labels = times.map((time) => el("span", {}, time === now ? "now" : date(time)));
  fill(byId("timeline"), svg("svg", {}, bars), el("p", {}, labels));
}
