// Connects the stream, the address and the controls to the page.

import { showBoard } from "./board.js";
import { byId, el, fill } from "./dom.js";
import { link, readPlace } from "./place.js";
import { follow, signIn } from "./service.js";
import { showConnection } from "./status.js";

const TYPING_MS = 200;

let place = readPlace();
let connection, snapshot, status, typing;
let stop = () => {};

function connect() {
  stop();
  const onData = (...data) => {
    [snapshot, status] = data;
    show("live");
  };
  stop = follow(place.segment, onData, show);
  show("connecting");
}

function show(state = connection) {
  connection = document.body.dataset.connection = state;
  const isOpen = connection !== "locked" && status !== undefined;
  showConnection(connection, status);
  byId("sign-in").hidden = connection !== "locked";
  byId("empty").hidden = !isOpen || status.events > 0;
  byId("board").hidden = !isOpen || status.events === 0;
  byId("board").classList.toggle("opened", place.key != null);
  if (isOpen) showSegments();
  if (!byId("board").hidden) showBoard(snapshot, status, place);
}

function showSegments() {
  const names = [...new Set([...status.segments, place.segment])].filter(Boolean).sort();
  byId("segments").hidden = !names.length;
  fill(
    byId("segment"),
    el("option", { value: "" }, "All"),
    names.map((name) => el("option", { value: name }, name)),
  );
  if (byId("segment").value !== (place.segment ?? "")) byId("segment").value = place.segment ?? "";
}

function move() {
  const before = place;
  place = readPlace();
  if (place.search !== before.search) byId("search").value = place.search;
  if (place.segment === before.segment) show();
  else connect();
  if (place.key != null && place.key !== before.key) revealDetail();
  else if (place.key == null && place.kind === before.kind && place.search === before.search) returnTo(before.key);
}

/** Beside the list, the focus stays where it is, so that one can go on down the rows. */
function revealDetail() {
  if (byId("trends").offsetParent && byId("trends").contains(document.activeElement)) return;
  byId("detail").focus({ preventScroll: true });
  byId("detail").scrollIntoView({ block: "nearest" });
}

function returnTo(key) {
  if (key == null || byId("trends").contains(document.activeElement)) return;
  byId("list")
    .querySelector(`[data-focus="${CSS.escape(`${place.kind} ${key}`)}"]`)
    ?.focus();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const isTyping = event.target.matches("input, select");
  const stops = [byId("search"), ...byId("list").querySelectorAll("a")];
  const step = stops.includes(event.target) && { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) stops[stops.indexOf(event.target) + step]?.focus();
  else if (event.key === "/" && !isTyping) byId("search").focus();
  else if (event.key === "Escape" && !isTyping) location.hash = link({ key: null });
  else return;
  event.preventDefault();
}

addEventListener("hashchange", move);
addEventListener("keydown", onKey);

// A browser allows six connections to one host, and streams in forgotten tabs would use them up.
document.addEventListener("visibilitychange", () => {
  if (document.hidden) stop();
  else if (connection !== "paused") connect();
});

byId("pause").addEventListener("click", () => {
  if (connection === "paused") return connect();
  stop();
  show("paused");
});

byId("segment").addEventListener("change", ({ target }) => (location.hash = link({ segment: target.value })));

byId("search").addEventListener("input", ({ target }) => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    history.replaceState(null, "", link({ search: target.value, key: null }));
    move();
  }, TYPING_MS);
});

byId("sign-in").addEventListener("submit", async (event) => {
  event.preventDefault();
  const isAccepted = await signIn(byId("token").value.trim());
  fill(byId("refusal"), !isAccepted && "The service did not accept that token.");
  if (!isAccepted) return;
  byId("token").value = "";
  connect();
});

byId("search").value = place.search;
fill(byId("address"), new URL("v1/events", location).href);
connect();
