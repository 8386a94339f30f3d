// The top stories of the period that the reader picks.

import { byId, el, fill, isolated } from "./dom.js";
import { count, moment, plural } from "./format.js";
import { sparkline } from "./list.js";
import { lookUpStories, lookUpStory } from "./lookups.js";
import { chosenPeriod, periodLinks } from "./periods.js";
import { link } from "./place.js";
import { goesOn, storyLink } from "./rows.js";
import { showStory } from "./story.js";
import { showTimeline } from "./timeline.js";

const ROWS = { few: 7, many: 100 };

let isLong = false;

export function toggleStories() {
  isLong = !isLong;
}

/** The panel takes the very row that the list has. With a story in the address, the panel is the whole page. */
export function showStories(view) {
  if (view.story != null) return showOpened(view);
  const period = chosenPeriod(view);
  const { stories, failure } = lookUpStories(view, period, ROWS.many);
  const ordered = period.isLatest && !view.find ? stories.toSorted((a, b) => isBreaking(b) - isBreaking(a)) : stories;
  const cards = ordered.slice(0, isLong ? ROWS.many : ROWS.few).map((story) => card(view, story));
  const going = view.snapshot.stories.filter(isBreaking).length;
  fill(byId("story-count"), going > 0 && `${count(going)} breaking${view.status.ended ? " at the end" : ""}`);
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

const isBreaking = (story) => goesOn(story) && story.alerted != null;

function whyEmpty({ find }, period) {
  const wider = period.name !== "all" && el("a", { href: link({ period: "all", since: null, until: null }) }, "Look at all time");
  if (find) return ["No story matches. ", wider];
  return ["No story. One appears when something rises far above its usual. ", wider];
}

function card({ status }, story) {
  const began = moment(story.began, status.timezone, status.horizon_seconds / 8);
  const size = el("b", { class: "size" }, plural(count(story.events), "event"));
  const state = goesOn(story) ? [el("b", { class: "news" }, "▲ Going on"), ` since ${began}`] : began;
  const final = story.final_size && `, and about ${count(story.final_size.mean)} in the end`;
  return el(
    "li",
    { class: goesOn(story) && "news" },
    el("div", {}, storyLink(story), el("p", { class: "note" }, state, " · ", size, final)),
    sparkline(story.series),
  );
}
