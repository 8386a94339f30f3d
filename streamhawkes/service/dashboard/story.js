// All about one story.

import { curveChart, fanChart } from "./charts.js";
import { exampleList, readingRows } from "./detail.js";
import { byId, el, fill, isolated } from "./dom.js";
import { distanceLinks, expectation, forecastSteps } from "./forecasts.js";
import { chance, count, moment, plural, roughly, score } from "./format.js";
import { lookUpName } from "./lookups.js";
import { KINDS, LABELS, link } from "./place.js";
import { goesOn, keyLink, stateOf, storyLink } from "./rows.js";
import { tile } from "./tiles.js";

const drawCurve = curveChart(byId("curve"));
const drawFan = fanChart(byId("story-fan"));

/** Without a `story`, `absence` says why. */
export function showStory(view, story, absence) {
  const isPage = view.story != null;
  const back = isPage && el("a", { class: "back", href: link({ story: null }) }, "All stories");
  byId("story").hidden = !story && !isPage;
  byId("story-charts").hidden = !story;
  document.title = isPage && story ? `${story.title} · streamhawkes` : "streamhawkes";
  if (!story) return fill(byId("story-about"), back, el("p", { class: "nothing" }, absence));
  const time = (value) => moment(value, view.status.timezone, view.status.horizon_seconds / 4);
  fill(
    byId("story-about"),
    back,
    el("p", { class: "note" }, dates(view, story, time)),
    el("h2", {}, isPage ? isolated(story.title) : storyLink(story, "panel")),
    el("p", { class: goesOn(story) ? "story-size growing" : "story-size" }, size(story)),
    exampleList(story.examples.filter((text) => text !== story.title)),
    isPage && [figures(story, time), ...KINDS.map((kind) => members(view, story, kind))],
  );
  byId("future").hidden = !goesOn(story);
  const readings = [...drawCurve(view, story), ...(goesOn(story) ? showFuture(view, story) : [])];
  fill(byId("story-numbers"), isPage && readingRows(readings));
}

function dates(view, story, time) {
  if (!goesOn(story)) return `${time(story.began)} to ${time(story.ended)}`;
  return [stateOf(view, story), ` since ${time(story.began)}`];
}

function size(story) {
  const final = story.final_size;
  return [
    el("b", { class: "size" }, plural(count(story.events), "event")),
    story.users > 0 && ` from ${plural(count(story.users), "user")}`,
    goesOn(story) ? " so far." : ".",
    ...(final ? [" Expect ", el("b", {}, `about ${count(final.mean)}`), ` in the end, ${chance(final.low, final.high)}.`] : []),
  ];
}

function figures(story, time) {
  const delay = story.alerted && Math.round((Date.parse(story.alerted) - Date.parse(story.began)) / 1000);
  const alert = story.alerted ? [time(story.alerted), `${roughly(Math.max(delay, 0))} after it began`] : ["None", ""];
  return el(
    "dl",
    { class: "figures" },
    tile("Busiest", time(story.peak), ""),
    tile("Alert", ...alert),
    tile("News score", score(story.score), ""),
  );
}

/** A topic that is no longer kept has no name, and is left out. */
function members(view, story, kind) {
  const links = story.members
    .filter((member) => member.kind === kind)
    .map(({ key }) => ({ key, name: lookUpName(view, kind, key) }))
    .filter(({ name }) => name)
    .map(({ key, name }) => keyLink({ kind, key, search: null }, name));
  const label = LABELS[kind];
  return links.length > 0 && el("div", { class: "chips", role: "group", "aria-label": label }, el("h3", {}, label), links);
}

/** The series ends with the story's newest event, and the forecast starts now. */
function showFuture(view, story) {
  const steps = forecastSteps(view, "stories", { key: story.id, path: [] });
  const start = (Date.parse(story.began) - Date.parse(view.snapshot.at)) / 1000;
  const ends = story.series.map((_, index) => Math.min(start + (index + 1) * story.step_seconds, 0));
  fill(byId("story-distances"), distanceLinks(view));
  fill(byId("story-expectation"), expectation(view, steps));
  return drawFan(view, view.snapshot.at, [start, ...ends, 0], [...story.series, 0], steps);
}
