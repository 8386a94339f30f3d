// Where a key's row comes from: the snapshot if it lists the key, and else the service or what was kept at a pause.

import { ask } from "./answers.js";
import { count } from "./format.js";
import { findRow, nameOf } from "./rows.js";

const KEPT = 1000; // keys of each ranking, the most that the service gives
const KEPT_SEGMENTS = 10;

/** Fetch what a paused page may be asked to show. */
export function keepForPause({ segments }, segment) {
  ask("v1/snapshot", { segment, top: KEPT });
  for (const other of [null, ...segments.slice(0, KEPT_SEGMENTS)]) if (other !== segment) keptSnapshot(other);
}

/** A segment that was not kept at the pause is fetched now, so its `at` may be later. */
export function keptSnapshot(segment) {
  const answer = ask("v1/snapshot", { segment });
  return answer?.status === 200 ? answer.body : undefined;
}

/** `{ row }`, or `{ absence }`, a sentence that says why there is none. */
export function lookUp(view, kind, key) {
  const { snapshot, segment } = view;
  const row = snapshotRow(view, kind, key);
  if (row) return { row };
  const answer = ask("v1/forecast", { kind, key, segment, at: snapshot.at });
  if (!answer) return { absence: "Looking it up…" };
  if ([404, 422].includes(answer.status))
    return { absence: `“${key}” is not among the tracked ${kind}${segment ? " of this segment" : ""}.` };
  if (answer.status !== 200) return { absence: failure(answer) };
  if (answer.isLate) return { absence: `“${key}” was not among the leading ${kind} at the pause. Resume to see it.` };
  return { row: dated(answer.body.row, answer) };
}

/** A key's title. It seldom changes, so the service is asked for it only once. */
export function lookUpName({ snapshot, segment }, kind, key) {
  const fetched = () => ask("v1/forecast", { kind, key, segment, fields: "title", once: true })?.body.row;
  return nameOf(kind, findRow(snapshot[kind], key) || fetched() || { key });
}

/** `{ rows, note }`, with the best match first. */
export function search(view, limit) {
  const { snapshot, kind, segment, search: text } = view;
  const answer = ask("v1/search", { kind, text, segment, limit, at: snapshot.at });
  if (answer?.status !== 200) return { rows: [], note: answer ? failure(answer) : "Searching…" };
  const rows = answer.body.rows
    .map((row) => snapshotRow(view, kind, row.key) ?? (!answer.isLate && dated(row, answer)))
    .filter(Boolean);
  const unseen = answer.body.rows.length - rows.length;
  if (unseen) return { rows, note: `Resume to see ${count(unseen)} more, whose figures were not kept at the pause.` };
  return { rows, note: !rows.length && `None of the tracked ${kind} matches. Try part of a word, or another tab.` };
}

function snapshotRow({ snapshot, segment, isPaused }, kind, key) {
  if (segment !== snapshot.segment) return undefined;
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
