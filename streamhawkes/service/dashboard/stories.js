// The top stories of the period that the reader picks.

import { byId, el, fill, isolated } from "./dom.js";
import { count, moment, plural } from "./format.js";
import { sparkline } from "./list.js";
import { lookUpStories, lookUpStory } from "./lookups.js";
import { chosenPeriod, periodLinks } from "./periods.js";
import { link } from "./place.js";
import { goesOn, isBreaking, stateOf, storyLink } from "./rows.js";
import { showStory } from "./story.js";
import { showTimeline } from "./timeline.js";

const ROWS = { first: 2, few: 7, many: 100 };

let isLong = false;

export function toggleStories() {
  isLong = !isLong;
}

/** The panel takes the very row that the list has. With a story in the address, the panel is the whole page. */
export function showStories(view) {
  if (view.story != null) return showOpened(view);
  const period = chosenPeriod(view);
  const { stories, failure } = lookUpStories(view, period, ROWS.many);
  const first = period.isPicked || view.find ? [] : stories.filter((each) => isBreaking(view, each)).slice(0, ROWS.first);
  const ordered = [...new Set([...first, ...stories])];
  const cards = ordered.slice(0, isLong ? ROWS.many : ROWS.few).map((story) => card(view, story));
  const going = view.snapshot.stories.length;
  fill(byId("story-count"), going > 0 && `${count(going)} going on${view.status.ended ? " at the end" : ""}`);
  fill(byId("periods"), periodLinks(period));
  fill(
    byId("story-list"),
    el("h3", {}, view.find ? ["Stories that match “", isolated(view.find), "”"] : "Top stories", ` ${period.words}`),
    cards.length ? el("ol", {}, cards) : el("p", { class: "nothing" }, failure ?? whyEmpty(view, period)),
  );
  byId("more-stories").hidden = stories.length <= ROWS.few;
  fill(byId("more-stories"), isLong ? "Show fewer" : "Show more");
  showTimeline(view, period, stories);
  showStory(view, ordered[0]);
}

/** A story belongs to one list, and the page moves to that one. */
function showOpened(view) {
  const { story, absence } = lookUpStory(view, view.story);
  if (story && story.segment !== view.segment) location.replace(link({ segment: story.segment }));
  else showStory(view, story, absence);
}

function whyEmpty({ find }, period) {
  const wider = period.name !== "all" && el("a", { href: link({ period: "all", since: null, until: null }) }, "Look at all time");
  if (find) return ["No story matches. ", wider];
  return ["No story. One appears when something rises far above its usual. ", wider];
}

function card(view, story) {
  const began = moment(story.began, view.status.timezone, view.status.horizon_seconds / 4);
  const size = el("b", { class: "size" }, plural(count(story.events), "event"));
  const state = goesOn(story) ? [stateOf(view, story), ` since ${began}`] : began;
  return el(
    "li",
    { class: isBreaking(view, story) && "news" },
    el("div", {}, storyLink(story), el("p", { class: "note" }, state, " · ", size)),
    sparkline(story.series),
  );
}
