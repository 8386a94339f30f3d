// Where a row comes from: the snapshot if it lists the key or story, and else the service or what was kept at a pause.
// Each has one source at a time, so every part of the page shows the same figures for it.

import { ask } from "./answers.js";
import { askForecast } from "./forecasts.js";
import { count } from "./format.js";
import { findRow, goesOn, nameOf } from "./rows.js";

const KEPT = 1000; // keys of each ranking, the most that the service gives
const KEPT_SEGMENTS = 10;
const KEPT_FORECASTS = 5; // of each list's stories
const STORIES_MS = 5000; // between costly questions for a period's stories, unless one begins or ends

/** Fetch what a paused page may be asked to show. A list's stories are known only once that list has come. */
export function keepForPause({ segments }, snapshot) {
  const others = [null, ...segments.slice(0, KEPT_SEGMENTS)].filter((segment) => segment !== snapshot.segment);
  ask("v1/snapshot", { segment: snapshot.segment, top: KEPT }, { isKept: true });
  for (const each of [snapshot, ...others.map(keptSnapshot)])
    for (const { id } of each?.stories.slice(0, KEPT_FORECASTS) ?? []) askForecast(each, "stories", id, true);
}

/** A segment that was not kept at the pause is fetched now, so its `at` may be later. */
export function keptSnapshot(segment) {
  const answer = ask("v1/snapshot", { segment, stories: true });
  return answer?.status === 200 ? answer.body : undefined;
}

/** `{ stories, failure }`: the best of a period, as they were at the snapshot's time. */
export function lookUpStories({ snapshot, segment, find: text }, { name, since, until }, limit) {
  const times = { since: Number.isFinite(since) ? new Date(since) : null, until: new Date(until) };
  const version = [Math.floor(Date.now() / STORIES_MS), ...snapshot.stories.map((story) => story.id).sort()].join();
  const answer = ask("v1/stories", { segment, text, limit }, { times, name, version });
  if (answer?.status !== 200) return { stories: [], failure: answer ? failure(answer) : "Loading…" };
  const ids = new Set(answer.body.stories.map((story) => story.id));
  const isListed = (story) => (text ? ids.has(story.id) : Date.parse(story.began) <= until);
  const stories = [...snapshot.stories.filter(isListed), ...answer.body.stories.filter((each) => isOver(snapshot, each))];
  const isExact = (story) => story.title === text;
  return { stories: stories.sort((a, b) => isExact(b) - isExact(a) || b.score - a.score).slice(0, limit) };
}

/** `{ story }`, or `{ absence }`, a sentence that says why there is none. The id may be that of a merged story. */
export function lookUpStory({ snapshot, isPaused }, id) {
  const listed = (wanted) => snapshot.stories.find((story) => story.id === wanted);
  if (listed(id)) return { story: listed(id) };
  const answer = ask(`v1/stories/${encodeURIComponent(id)}`, {});
  if (answer?.status === 404) return { absence: "There is no such story, or it is no longer kept." };
  if (answer && answer.status !== 200) return { absence: failure(answer) };
  const found = answer?.body.story;
  const story = found && (found.segment !== snapshot.segment || isOver(snapshot, found) ? found : listed(found.id));
  return { story, absence: found && isPaused ? "This story is from after the pause. Resume to see it." : "Loading…" };
}

/** `{ row }`, or `{ absence }`. */
export function lookUp(view, kind, key) {
  const { snapshot, segment } = view;
  const row = snapshotRow(view, kind, key);
  if (row) return { row };
  const answer = ask("v1/forecast", { kind, key, segment }, { times: { at: snapshot.at } });
  if (!answer) return { absence: "Looking it up…" };
  if ([404, 422].includes(answer.status))
    return { absence: `“${key}” is not among the tracked ${kind}${segment ? " of this segment" : ""}.` };
  if (answer.status !== 200) return { absence: failure(answer) };
  if (answer.isLate) return { absence: `“${key}” was not among the leading ${kind} at the pause. Resume to see it.` };
  return { row: dated(answer.body.row, answer) };
}

/** An item's or a topic's title. It seldom changes, so the service is asked for it only once. */
export function lookUpName({ snapshot, segment }, kind, key) {
  if (kind === "terms" || kind === "watches") return nameOf(kind, { key });
  const fetched = () => ask("v1/forecast", { kind, key, segment, fields: "title" }, { version: 0 })?.body.row;
  const row = findRow(snapshot[kind], key) ?? fetched();
  return row ? nameOf(kind, row) : kind === "items" && key;
}

/** `{ rows, note }`, with the best match first. */
export function search(view, limit) {
  const { snapshot, kind, segment, search: text } = view;
  const answer = ask("v1/search", { kind, text, segment, limit }, { times: { at: snapshot.at } });
  if (answer?.status !== 200) return { rows: [], note: answer ? failure(answer) : "Searching…" };
  const rows = answer.body.rows
    .map((row) => snapshotRow(view, kind, row.key) ?? (!answer.isLate && dated(row, answer)))
    .filter(Boolean);
  const unseen = answer.body.rows.length - rows.length;
  if (unseen) return { rows, note: `Resume to see ${count(unseen)} more, whose figures were not kept at the pause.` };
  return { rows, note: !rows.length && `None of the tracked ${kind} matches. Try part of a word, or another tab.` };
}

/** A story that had ended by the snapshot's time is the same whenever it is fetched. */
function isOver(snapshot, story) {
  const wentOn = snapshot.stories.some(({ id }) => id === story.id);
  return !wentOn && !goesOn(story) && Date.parse(story.ended) <= Date.parse(snapshot.at);
}

function snapshotRow({ snapshot, segment, isPaused }, kind, key) {
  const listed = findRow(snapshot[kind], key);
  if (listed || !isPaused) return listed;
  const answer = ask("v1/snapshot", { segment, top: KEPT });
  const kept = answer?.status === 200 && !answer.isLate && findRow(answer.body[kind], key);
  return kept ? dated(kept, answer) : undefined;
}

/** A row without an `at` is the snapshot's own. */
function dated(row, answer) {
  return { ...row, at: answer.body.at };
}

function failure({ body }) {
  return body.error ? `The service says: ${body.error}.` : "The service does not answer.";
}
