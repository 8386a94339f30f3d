// What the page asks of the service beside the stream. Drawing never waits: it takes the last answer, and is repeated
// when a new one comes. A question is put once for each snapshot, so a paused page keeps the answers that it has.

import { query } from "./place.js";
import { request } from "./service.js";

const FINAL = [200, 404, 422]; // any other status is a passing failure, which leaves the last answer in place

const questions = new Map(); // by address
let pause = null; // the status at which the page was paused

export const answered = new EventTarget();

/**
 * The last answer, as `{ status, body, isLate }`, or undefined while the first is awaited. `at` asks for the figures
 * of that time, but the service keeps no earlier states: `isLate` marks figures from after the page was paused.
 * With `once`, the question is not put again for later snapshots.
 */
export function ask(path, { at, once, ...parameters }) {
  const address = `${path}?${query(parameters)}`;
  const question = questions.get(address) ?? { isDue: true };
  questions.set(address, question);
  question.isUsed = true;
  const isSettled = once && FINAL.includes(question.answer?.status);
  if (question.isDue && !question.isPending && !isSettled) put(question, `${path}?${query({ ...parameters, at })}`);
  return question.answer;
}

/** A new snapshot has come. The questions that were not asked for the last one are dropped. */
export function renewAnswers() {
  pause = null;
  for (const [address, question] of questions) {
    if (!question.isUsed) questions.delete(address);
    Object.assign(question, { isDue: true, isUsed: false });
  }
}

export function holdAnswers(status) {
  pause = status;
  for (const [address, question] of questions) {
    if (!question.isUsed) questions.delete(address);
    question.isDue = false;
  }
}

async function put(question, url) {
  const paused = pause;
  Object.assign(question, { isDue: false, isPending: true });
  const { status, body } = await request(url);
  const isLate = paused !== null && (body.at !== paused.at || body.events !== paused.events);
  if (FINAL.includes(status) || !question.answer) question.answer = { status, body, isLate };
  question.isPending = false;
  answered.dispatchEvent(new Event("answer"));
}
