// Talking to the service. Paths are relative, so the page also works under a proxy's prefix.

import { query } from "./place.js";

const RETRY_MS = 2000;
const SILENCE_MS = 20_000; // without a snapshot, after which a stream that looks open is taken for dead

/**
 * Follow the stream until the returned function is called. `onData` gets each snapshot with its status.
 * `onTrouble` gets "locked" if the service wants its token, and else "lost" before each new try.
 */
export function follow(segment, onData, onTrouble) {
  let source, timer, snapshot;
  let isStopped = false;

  function open() {
    source = new EventSource(`v1/stream?${query({ segment })}`);
    source.addEventListener("snapshot", (event) => (snapshot = JSON.parse(event.data)));
    source.addEventListener("status", (event) => {
      clearTimeout(timer);
      timer = setTimeout(recover, SILENCE_MS);
      if (snapshot) onData(snapshot, JSON.parse(event.data));
    });
    source.onerror = recover;
  }

  function close() {
    clearTimeout(timer);
    source.close();
  }

  // EventSource hides why it failed, and gives up for good on an error status such as a proxy's 502.
  async function recover() {
    close();
    const answer = await fetch("v1/status", { signal: AbortSignal.timeout(RETRY_MS) }).catch(() => null);
    if (isStopped) return;
    if (answer?.status === 401) return onTrouble("locked");
    timer = setTimeout(open, RETRY_MS);
    onTrouble("lost");
  }

  open();
  return () => {
    isStopped = true;
    close();
  };
}

/** Trade the token for a cookie, and say whether that worked. */
export async function signIn(token) {
  const request = { method: "POST", headers: { authorization: `Bearer ${token}` } };
  const answer = await fetch("v1/session", request).catch(() => null);
  return Boolean(answer?.ok);
}

/** The answer to a question that is put again and again. `onAnswer` is called when a new one has come. */
export class Question {
  #path;
  #freshMs;
  #onAnswer;
  #url;
  #answer;
  #asked;

  constructor(path, freshMs, onAnswer) {
    [this.#path, this.#freshMs, this.#onAnswer] = [path, freshMs, onAnswer];
  }

  /** The latest answer for these parameters, as `{ status, body }`, or undefined while the first is awaited. */
  ask(parameters) {
    const url = `${this.#path}?${query(parameters)}`;
    if (url !== this.#url) [this.#url, this.#answer, this.#asked] = [url, undefined, -Infinity];
    if (performance.now() - this.#asked > this.#freshMs) this.#fetch(url);
    return this.#answer;
  }

  async #fetch(url) {
    this.#asked = Infinity;
    const answer = await fetch(url, { signal: AbortSignal.timeout(SILENCE_MS) })
      .then(async (response) => ({ status: response.status, body: await response.json() }))
      .catch(() => ({ status: 0, body: {} }));
    if (url !== this.#url) return;
    if (answer.status || !this.#answer) this.#answer = answer;
    this.#asked = performance.now();
    this.#onAnswer();
  }
}
