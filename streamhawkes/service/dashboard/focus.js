// The keyboard, and where the focus and the scroll position go when a key or a story is opened or closed.

import { byId, focusLink } from "./dom.js";
import { link } from "./place.js";

let opener = null; // the section and the link from which the open key or story was reached

addEventListener("click", ({ target }) => {
  const name = target.closest("[data-focus]")?.dataset.focus;
  const isFromList = !target.closest("#detail, .reading");
  if (name && isFromList) opener = { section: target.closest("section"), name, top: scrollY };
});

export function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const isTyping = event.target.matches("input, select");
  const stops = [byId("search"), ...byId("list").querySelectorAll("a")];
  const step = stops.includes(event.target) && { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) stops[stops.indexOf(event.target) + step]?.focus();
  else if (event.key === "/" && !isTyping) byId("search").focus();
  else if (event.key === "Escape" && !isTyping) location.hash = link({ key: null, story: null });
  else return;
  event.preventDefault();
}

export function followMove(before, place) {
  if (place.story != null && place.story !== before.story) revealStory();
  else if (place.key != null && place.key !== before.key) revealDetail();
  else if ((place.key ?? place.story) == null && (before.key ?? before.story) != null) returnToOpener();
}

function revealStory() {
  byId("story").focus({ preventScroll: true });
  scrollTo(0, 0);
}

/** Beside the list, the focus stays where it is, so that one can go on down the rows. */
function revealDetail() {
  const isBesideList = byId("trends").offsetParent !== null;
  if (isBesideList && byId("trends").contains(document.activeElement)) return;
  byId("detail").focus({ preventScroll: true });
  if (isBesideList) byId("detail").scrollIntoView({ block: "nearest" });
  else scrollTo(0, 0); // where the notices and the way back are
}

function returnToOpener() {
  if (!opener || byId("trends").contains(document.activeElement)) return;
  scrollTo(0, opener.top);
  focusLink(opener.section, opener.name);
}
