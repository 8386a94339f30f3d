// The open and recent alerts, a card for each.

import { ask } from "./answers.js";
import { fanChart } from "./charts.js";
import { exampleList } from "./detail.js";
import { byId, el, fill, isolated } from "./dom.js";
import { distance, distanceLinks, expectation, forecastSteps } from "./forecasts.js";
import { count, moment, plural } from "./format.js";
import { lookUp, lookUpName } from "./lookups.js";
import { KINDS, link } from "./place.js";
import { keyLink, nameOf } from "./rows.js";
import { showTimeline } from "./timeline.js";

const CARDS = 3;
const MEMBERS = 5; // on the card of a story that the reader has not picked
const RECENT = 100; // alerts on the timeline at a time
const ALL = 2000; // that the service keeps

// A chart is costly to make, so the cards stay and their stories change.
const cards = Array.from({ length: CARDS }, () => {
  const parts = { about: el("div", { class: "about" }), outlook: el("p", {}), figure: el("figure", {}) };
  const future = el("div", { class: "future" }, parts.outlook, parts.figure);
  const box = el("article", { class: "card story", hidden: "" }, parts.about, future);
  byId("story-cards").append(box);
  return { ...parts, box, drawFan: fanChart(parts.figure) };
});

let picked = null;

export function showStories(view) {
  const stories = fetchStories(view);
  const first = Math.max(indexOfPicked(view, stories ?? []), 0);
  const shown = stories?.slice(first, first + CARDS) ?? [];
  fill(byId("story-count"), stories ? tally(view, stories) : "Loading…");
  byId("story-controls").hidden = byId("timeline").hidden = !shown.length;
  cards.forEach((card, index) => showCard(view, card, shown[index]));
  if (view.story !== picked) byId("story-cards").scroll(0, 0);
  picked = view.story;
  if (!shown.length) return;
  fill(byId("story-distances"), distanceLinks(view));
  byId("story-pages").hidden = shown.length === stories.length;
  fill(byId("story-pages"), pageLinks(stories, first));
  const start = first - (first % RECENT);
  showTimeline(view, stories.slice(start, start + RECENT), shown, start === 0);
}

/** Open alerts come first, the largest in front, and then the others, newest first. Null until they have come. */
function fetchStories(view) {
  const fetched = (limit) => ask("v1/alerts", { limit })?.body.alerts;
  const recent = fetched(RECENT);
  if (!recent) return null;
  const stories = arranged(view, recent);
  const first = view.story ? indexOfPicked(view, stories) : 0;
  const hasNextCards = first >= 0 && first + 2 * CARDS <= stories.length;
  const hasAllOpen = recent.filter(isOpen).length >= view.status.rising;
  const isEnough = recent.length < RECENT || (hasNextCards && hasAllOpen);
  return isEnough ? stories : arranged(view, fetched(ALL) ?? recent);
}

function arranged({ segment }, alerts) {
  const own = alerts.filter((alert) => !segment || [null, segment].includes(alert.segment)).reverse();
  const open = own.filter(isOpen).sort((a, b) => b.events - a.events);
  return [...open, ...own.filter((alert) => !isOpen(alert))];
}

const isOpen = (story) => story.state === "rising";

const indexOfPicked = (view, stories) => stories.findIndex((story) => story.id === view.story);

function tally({ status }, stories) {
  const open = stories.filter(isOpen).length;
  if (open)
    return el("b", { class: "news" }, `${count(open)} rising${status.ended || status.stale ? " at the end" : ""}`);
  return stories.length ? "None is rising now" : "None so far. One appears here when something rises far above usual.";
}

function pageLinks(stories, first) {
  const later = first > 0 && link({ story: first > CARDS ? stories[first - CARDS].id : null });
  const earlier = first + CARDS < stories.length && link({ story: stories[first + CARDS].id });
  const newest = first > 0 && link({ story: null });
  return [
    el("a", { href: earlier }, "Earlier"),
    el("a", { href: later }, "Later"),
    el("a", { href: newest }, "Newest"),
  ];
}

function showCard(view, card, story) {
  card.box.hidden = !story;
  if (!story) return;
  const ownView = { ...view, segment: story.segment };
  card.box.classList.toggle("open", isOpen(story));
  card.box.classList.toggle("picked", story.id === view.story);
  fill(
    card.about,
    el("p", { class: "label" }, when(view, story)),
    el("h3", {}, storyLink(story, story, story.title)),
    el("p", { class: "note" }, size(view, story)),
    exampleList(story.examples),
    members(ownView, story),
  );
  showFuture(ownView, card, story);
}

function when({ status }, story) {
  const time = (value) => moment(value, status.timezone, status.horizon_seconds / 8);
  const segment = story.segment != null && [" · ", isolated(story.segment)];
  if (isOpen(story)) return [el("b", { class: "news" }, "▲ Rising"), ` since ${time(story.started)}`, segment];
  return [`${time(story.started)} to ${time(story.at)}`, segment];
}

function size({ status, segment }, story) {
  const events = `${plural(count(story.events), "event")}${isOpen(story) ? " so far" : ""}`;
  const scope = segment && story.segment == null ? " in all segments" : "";
  return `${events}${scope}, busiest at ${moment(story.peak, status.timezone, status.horizon_seconds / 8)}`;
}

function members(view, story) {
  const sorted = story.members.toSorted((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind));
  const listed = story.id === view.story ? sorted : sorted.slice(0, MEMBERS);
  const links = listed.map((member) => storyLink(story, member, lookUpName(view, member.kind, member.key)));
  const others = story.members.length - listed.length;
  const more = others > 0 && el("a", { class: "more", href: link({ story: story.id }) }, `and ${count(others)} more`);
  return links.length > 0 && el("div", { class: "chips", role: "group", "aria-label": "Members" }, links, more);
}

function storyLink(story, { kind, key }, text) {
  const changes = { kind, key, search: null, ...(story.segment != null && { segment: story.segment }) };
  return keyLink(changes, text, { "data-focus": `${story.id} ${kind} ${key}`, title: `${kind.slice(0, -1)}: ${text}` });
}

/** The chart is the leading key's, from before the story began if the key's history goes back so far. */
function showFuture(view, { outlook, figure, drawFan }, story) {
  const { row, absence } = view.status.stale ? {} : lookUp(view, story.kind, story.key);
  figure.hidden = !row;
  if (!row) return fill(outlook, absence);
  const steps = forecastSteps(view, story.kind, row);
  const subject = [`The ${story.kind.slice(0, -1)} “`, isolated(nameOf(story.kind, row)), "”"];
  const horizon = view.snapshot.horizon_seconds;
  const age = (Date.parse(view.snapshot.at) - Date.parse(story.started)) / 1000;
  const isOffChart = !isOpen(story) && age + horizon > horizon * row.history.length;
  fill(outlook, el("span", { class: "label" }, subject, isOffChart && " as it is now"), expectation(view, steps));
  drawFan(view, row, steps, isOffChart ? distance(view) : Math.max(age + horizon, distance(view) / 2));
}
