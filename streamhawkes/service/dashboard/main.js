// Connects the stream, the address and the controls to the page.

import { answered, holdAnswers, renewAnswers } from "./answers.js";
import { showBoard } from "./board.js";
import { byId, el, fill, keepFocus } from "./dom.js";
import { followMove, onKey } from "./focus.js";
import { keepForPause, keptSnapshot } from "./lookups.js";
import { link, readPlace } from "./place.js";
import { follow, signIn, signOut } from "./service.js";
import { showStatus } from "./status.js";

const TYPING_MS = 200;
const BOXES = ["find", "search"];
const windows = new BroadcastChannel("sign-out");

let place = readPlace();
let connection; // "connecting", "live", "paused", "lost" or "locked"
let refusal; // the service's reason for a lost connection, if it gave one
let snapshot, status, typing, frame;
let stop = () => {};

function connect() {
  stop();
  stop = follow(place.segment, receive, setConnection);
  setConnection("connecting");
}

function receive(...data) {
  [snapshot, status] = data;
  renewAnswers();
  setConnection("live");
}

function pause() {
  stop();
  holdAnswers(snapshot.at);
  setConnection("paused");
}

/** Reloading leaves none of the figures in a page that is locked. */
function setConnection(state, reason) {
  if (state === "locked" && status) location.reload();
  connection = state;
  refusal = reason;
  if (state === "locked") snapshot = status = undefined;
  draw();
}

function draw() {
  const isPaused = connection === "paused";
  if (isPaused) keepForPause(status, snapshot);
  const shown = isPaused && place.segment !== snapshot.segment ? keptSnapshot(place.segment) : snapshot;
  const isOfPlace = shown?.segment === place.segment;
  document.body.dataset.connection = connection;
  byId("board").hidden = !status?.events;
  byId("board").classList.toggle("outdated", !(isOfPlace && (isPaused || connection === "live")));
  document.body.classList.toggle("opened", place.key != null && place.story == null);
  document.body.classList.toggle("reading", place.story != null);
  showStatus(connection, status && { ...status, at: shown?.at ?? status.at }, refusal);
  showSegments();
  if (status?.events && isOfPlace) keepFocus(() => showBoard({ ...place, snapshot: shown, status, isPaused }));
}

function showSegments() {
  const names = [...new Set([...(status?.segments ?? []), place.segment])].filter(Boolean).sort();
  const options = names.map((name) => el("option", { value: name }, name));
  byId("segments").hidden = !names.length || connection === "locked";
  fill(byId("segment"), el("option", { value: "" }, "All"), options);
  if (byId("segment").value !== (place.segment ?? "")) byId("segment").value = place.segment ?? "";
}

function move() {
  const before = place;
  place = readPlace();
  for (const box of BOXES) if (place[box] !== before[box]) byId(box).value = place[box];
  if (place.segment === before.segment || connection === "paused") draw();
  else connect();
  followMove(before, place);
}

addEventListener("hashchange", move);
addEventListener("keydown", onKey);

answered.addEventListener("answer", () => {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(draw);
});

answered.addEventListener("locked", () => setConnection("locked"));
windows.addEventListener("message", connect); // another window has signed out, perhaps of this service

// A browser allows six connections to one host, and streams in forgotten tabs would use them up.
document.addEventListener("visibilitychange", () => {
  if (document.hidden) stop();
  else if (connection !== "paused") connect();
});

byId("pause").addEventListener("click", () => (connection === "paused" ? connect() : pause()));

byId("segment").addEventListener("change", ({ target }) => {
  location.hash = link({ segment: target.value, story: null });
});

for (const box of BOXES) {
  byId(box).value = place[box];
  byId(box).addEventListener("input", ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(() => {
      history.replaceState(null, "", link({ [box]: target.value, key: null }));
      move();
    }, TYPING_MS);
  });
}

byId("sign-in").addEventListener("submit", async (event) => {
  event.preventDefault();
  fill(byId("refusal"));
  const failure = await signIn(byId("token").value.trim());
  if (failure) return fill(byId("refusal"), failure);
  byId("token").value = "";
  connect();
});

byId("sign-out").addEventListener("click", async () => {
  if (!(await signOut()))
    return alert("The service does not answer, so you are still signed in. Closing the browser also signs you out.");
  windows.postMessage(null);
  setConnection("locked");
});

fill(byId("address"), new URL("v1/events", location).href);
connect();
