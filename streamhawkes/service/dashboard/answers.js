// What the page asks of the service beside the stream. Drawing never waits: it takes the last answer, and is repeated
// when a new one comes. A question is put once for each snapshot, so a paused page keeps the answers that it has.

import { query } from "./place.js";
import { request } from "./service.js";

const FINAL = [200, 404, 422]; // any other status is a passing failure, which leaves the last answer in place

const questions = new Map(); // by name
let pausedAt = null; // the `at` of the snapshot at which the page was paused

/** It has an "answer" event for each answer, or "locked" if the service wants its token. */
export const answered = new EventTarget();

/**
 * The last answer, as `{ status, body, isLate }`, or undefined while the first is awaited. The service keeps no earlier
 * states, so `isLate` marks figures from after the page was paused. The options are:
 * - `times`, more parameters, which move with the snapshots and leave it the same question, known by its `name`;
 * - `version`, for a question that is put again only when this has changed;
 * - `isKept`, for one that is put at the pause, and so is not late.
 */
export function ask(path, parameters, { times, name = "", version, isKept } = {}) {
  const address = `${path}?${query(parameters)}#${name}`;
  const question = questions.get(address) ?? { isDue: true };
  questions.set(address, question);
  question.isUsed = true;
  const isSettled = version != null && version === question.version && FINAL.includes(question.answer?.status);
  if (question.isDue && !question.isPending && !isSettled) {
    question.version = version;
    put(question, `${path}?${query({ ...parameters, ...times })}`, isKept ? null : pausedAt);
  }
  return question.answer;
}

/** A new snapshot has come. The questions that were not asked for the last one are dropped. */
export function renewAnswers() {
  pausedAt = null;
  for (const [address, question] of questions) {
    if (!question.isUsed) questions.delete(address);
    Object.assign(question, { isDue: true, isUsed: false });
  }
}

export function holdAnswers(at) {
  pausedAt = at;
  for (const [address, question] of questions) {
    if (!question.isUsed) questions.delete(address);
    Object.assign(question, { isDue: false, isHeld: question.isPending && question.answer !== undefined });
  }
}

async function put(question, url, lateAfter) {
  Object.assign(question, { isDue: false, isPending: true, isHeld: false });
  const { status, body } = await request(url);
  const isLate = lateAfter !== null && Date.parse(body.at) > Date.parse(lateAfter);
  if (!question.isHeld && (FINAL.includes(status) || !question.answer)) question.answer = { status, body, isLate };
  question.isPending = false;
  answered.dispatchEvent(new Event(status === 401 ? "locked" : "answer"));
}
