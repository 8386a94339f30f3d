// Talking to the service. Paths are relative, so the page also works under a proxy's prefix.

import { query } from "./place.js";

const RETRY_MS = 2000;
const PATIENCE_MS = 5000; // for a reply that takes the service no work
const SILENCE_MS = 15_000; // without a status, after which a stream that looks open is taken for dead

/**
 * Follow the stream until the returned function is called. `onData` gets each snapshot with its status.
 * `onTrouble` gets "locked" if the service wants its token, and else "lost" or "connecting" before each new try.
 */
export function follow(segment, onData, onTrouble) {
  let source, timer, snapshot;
  let isStopped = false;

  function open() {
    source = new EventSource(`v1/stream?${query({ segment, stories: true })}`);
    source.addEventListener("snapshot", (event) => (snapshot = JSON.parse(event.data)));
    source.addEventListener("status", (event) => {
      schedule(recover, SILENCE_MS);
      if (snapshot) onData(snapshot, JSON.parse(event.data));
    });
    source.onerror = recover;
    schedule(recover, PATIENCE_MS);
  }

  function schedule(action, delay) {
    clearTimeout(timer);
    timer = setTimeout(action, delay);
  }

  function close() {
    clearTimeout(timer);
    source.close();
  }

  // EventSource hides why it failed, and gives up for good on an error status such as a proxy's 502.
  async function recover() {
    close();
    const { status, body } = await request(`v1/trending?${query({ segment, limit: 1 })}`, {}, RETRY_MS);
    if (isStopped) return;
    if (status === 401) return onTrouble("locked");
    schedule(open, RETRY_MS);
    if (status === 503 && body.error) onTrouble("connecting");
    else onTrouble("lost", body.error);
  }

  open();
  return () => {
    isStopped = true;
    close();
  };
}

/** Trade the token for a cookie. The result is why that failed, or null. */
export async function signIn(token) {
  const refusal = "The service did not accept that token.";
  if (!/^[!-~]+$/.test(token)) return refusal; // no token has other characters, and fetch would throw
  const headers = { authorization: `Bearer ${token}` };
  const { status, body } = await request("v1/session", { method: "POST", headers }, PATIENCE_MS);
  if (status === 204) return null;
  return status === 401 ? refusal : (body.error ?? "The service does not answer, so the token was not checked.");
}

/** Have the cookie deleted, and say whether that worked. */
export async function signOut() {
  return (await request("v1/sign-out", { method: "POST" }, PATIENCE_MS)).status === 204;
}

/** `{ status, body }`. The status is 0 if no reply came, and the body is empty unless it is JSON. */
export async function request(url, options = {}, patience = SILENCE_MS) {
  try {
    const response = await fetch(url, { ...options, signal: AbortSignal.timeout(patience) });
    const isJson = response.headers.get("content-type") === "application/json";
    return { status: response.status, body: isJson ? await response.json() : {} };
  } catch {
    return { status: 0, body: {} };
  }
}
